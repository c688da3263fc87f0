// What fluids and flocks share. A step reads the sorted `points` and `motions` of each particle's neighbours, and
// writes the entries of storage.cl anew in that order.
#pragma once
#include <clarion/neighbours.h>
#include "../../_core/batch.cl"
#include "../../_forces/forces.cl"
#if HAS_COLLIDERS
#include "../../_colliders/collisions.cl"
#include "../../_colliders/nearness.cl"
#endif

// Neighbours are taken WIDTH at a time. A CPU keeps each component in a plane of its own, so that loads are plain.
#if WIDTH == 1
typedef float wide;
typedef int wide_mask;
typedef struct { wide x, y, z, w; } Wide4;
#define PLANES ((global const float *)points)
INLINE Wide4 load_wide(global const float *restrict array, uint plane, uint j) {
    float4 v = ((global const float4 *)array)[j];
    Wide4 loaded = {v.x, v.y, v.z, v.w};
    return loaded;
}
INLINE void store_for_wide(global float *array, uint plane, uint j, float4 v) { ((global float4 *)array)[j] = v; }
INLINE float4 load_own(global const float *array, uint plane, uint j) { return ((global const float4 *)array)[j]; }
INLINE wide_mask before_end(uint j, uint end) { return 1; }
INLINE float total_of(wide v) { return v; }
#define SOME(m) (m)
#else
#define PLANES planes
typedef float8 wide;
typedef int8 wide_mask;
typedef struct { wide x, y, z, w; } Wide4;
INLINE Wide4 load_wide(global const float *array, uint plane, uint j) {
    array += j;
    Wide4 loaded = {vload8(0, array), vload8(0, array + plane), vload8(0, array + 2 * (size_t)plane),
                    vload8(0, array + 3 * (size_t)plane)};
    return loaded;
}
INLINE void store_for_wide(global float *array, size_t plane, uint j, float4 v) {
    array[j] = v.x, array[j + plane] = v.y, array[j + 2 * plane] = v.z, array[j + 3 * plane] = v.w;
}
INLINE float4 load_own(global const float *array, size_t plane, uint j) {
    return (float4)(array[j], array[j + plane], array[j + 2 * plane], array[j + 3 * plane]);
}
INLINE wide_mask before_end(uint j, uint end) { return (int8)(0, 1, 2, 3, 4, 5, 6, 7) < (int)(end - j); }
INLINE float total_of(wide v) {
    float4 four = v.lo + v.hi;
    return (four.x + four.y) + (four.z + four.w);
}
#define SOME(m) true  // testing would cost more than it saves
#endif

INLINE wide positive_part(wide v) { return v > 0.0f ? v : (wide)0.0f; }

// `planes` is null where WIDTH is 1.
#define SORTED_PARAMETERS                                                                                   \
    float16 layout, global const uint *restrict starts, global const float4 *restrict points,               \
    global const uint *restrict order, global float *planes, global float *motions, uint plane

// The part of the system's step that one substep covers.
typedef struct { float dt, from, until; } Substep;
INLINE Substep substep_of(float4 timing) { Substep part = {timing.x, timing.y, timing.z}; return part; }

// A newborn waits upstream of its emitter and only drifts, so that a stream enters at an even pace.
INLINE bool is_waiting(const Storage *storage, constant Parameters *params, uint tag, Substep part) {
    return (tag & FRESH) && storage->age[tag & ~FRESH] < params->uniforms.dt * (1 - part.from);
}

// The change of velocity that the system's forces bring about.
INLINE float3 forced_change(const Storage *storage, constant Parameters *params, float4 point, float3 velocity, Substep part) {
    float remaining = params->uniforms.dt * (1 - part.until);
    Batch batch;
    batch.position = vec(point.x, point.y, point.z);
    batch.velocity = vec(velocity.x, velocity.y, velocity.z);
    batch.age = storage->age[as_uint(point.w) & ~FRESH] - remaining;
    Vec change = velocity_change(params, &batch, part.dt, params->uniforms.time - remaining);
    return (float3)(change.x, change.y, change.z);
}

// Moves a particle at its new velocity, past the colliders. False if one kills it.
INLINE bool drift(float3 *position, float3 *velocity, constant Parameters *params, Substep part MESH_PARAMETERS) {
#if HAS_COLLIDERS
    Sweep sweep = {*position, *velocity, (float3)0, part.dt, (float3)0, (float3)0, (float3)0};
    bool lives = sweep_particle(&sweep, params, part.from, part.until, 1 MESH_ARGUMENTS);
    *position = sweep.position;
    *velocity = sweep.velocity;
    return lives;
#else
    *position += *velocity * part.dt;
    return true;
#endif
}

// Keeps a particle within a box, and takes away its speed into the walls. An infinite one becomes NaN, so it is noticed.
INLINE void confine(float3 *position, float3 *velocity, float3 low, float3 high) {
    *velocity = (*position < low && *velocity < 0.0f) || (*position > high && *velocity > 0.0f) ? 0.0f * *velocity : *velocity;
    *position = *position < low ? low : *position > high ? high : *position;
}

// `fastest` takes the bits of the greatest squared speed, among which those of a NaN are the greatest of all.
INLINE void store_entry(const Storage *storage, uint j, uint tag, bool lives, float3 position, float4 velocity,
                        constant Parameters *params, Substep part, global uint *free_counts, global uint *fastest) {
    uint slot = tag & ~FRESH, speed = as_uint(dot(velocity.xyz, velocity.xyz)) & 0x7fffffffu;
#ifndef NO_STALE_READS
    if (speed > *(volatile global uint *)fastest)  // it only grows, so a stale read costs an atomic and no more
#endif
        atomic_max(fastest, speed);
    if (!lives && storage->age[slot] >= 0) {
        storage->age[slot] = DEAD;
        if (slot >= params->uniforms.pool_end) atomic_inc(free_counts + slot / TILE);
    }
    storage->positions[j] = (float4)(lives ? position : (float3)NAN, as_float(part.until < 1 ? tag : slot));
    storage->velocities[j] = velocity;
}

// Puts each sorted particle's velocity, and on a CPU its position, where its neighbours will look.
kernel void gather_motions(STORAGE_PARAMETERS, SORTED_PARAMETERS, global float2 *state) {
    uint j = get_global_id(0);
    if (j >= neighbour_total(layout, starts)) return;
    if (WIDTH > 1) store_for_wide(planes, plane, j, points[j]);
    store_for_wide(motions, plane, j, entry_velocities[order[j]]);
    if (state) state[j].y = excess[order[j]];
}

// Empties the entries of particles that have died of age or were removed.
kernel void cull(STORAGE_PARAMETERS) {
    uint j = get_global_id(0);
    float4 entry = entry_positions[j];
    if (!isnan(entry.x) && age[as_uint(entry.w) & ~FRESH] < 0) entry_positions[j].x = NAN;
}

// After `gather_motions`: closes the gaps between entries, so that births can follow the last.
kernel void close_gaps(STORAGE_PARAMETERS, SORTED_PARAMETERS, global const float2 *state) {
    uint j = get_global_id(0), total = neighbour_total(layout, starts);
    if (j == 0) *appended = total;
    entry_positions[j] = j < total ? points[j] : (float4)NAN;
    if (j < total) entry_velocities[j] = load_own(motions, plane, j);
    if (state) excess[j] = j < total ? state[j].y : 0;
}
