// What the neighbour solvers, for fluids and flocks, share. A step reads the `points` and `motions` of each particle's
// neighbours, which are sorted by cell, and rewrites the entries of entries.cl in that order.
#pragma once
#include <clarion/neighbours.h>
#include "../../_colliders/collisions.cl"
#include "../../_colliders/nearness.cl"
#include "../../_forces/forces.cl"
#include "entries.cl"

// A CPU takes several of one particle's neighbours at a time, in `wide_lane`, `wide_mask`, `wide_Vec` and so on.
#if SERIAL_TILES
#define NEIGHBOUR_LANES 8
#else
#define NEIGHBOUR_LANES 1
#endif
#define SIMD_WIDTH NEIGHBOUR_LANES
#define SIMD(name) wide_##name
#include "../../_core/simd_width.cl"

// The points, or the motions, of NEIGHBOUR_LANES consecutive particles.
typedef struct { wide_Vec xyz; wide_lane w; } Neighbours;

#if NEIGHBOUR_LANES == 1
// A GPU keeps a float4 for each particle.
#define PLANES ((global const float *)points)
INLINE float4 load_own(global const float *array, uint plane, uint j) { return ((global const float4 *)array)[j]; }
INLINE void store_own(global float *array, uint plane, uint j, float4 v) { ((global float4 *)array)[j] = v; }
INLINE Neighbours load_neighbours(global const float *restrict array, uint plane, uint j) {
    float4 v = load_own(array, plane, j);
    Neighbours loaded = {wide_vec_broadcast(v.xyz), v.w};
    return loaded;
}
INLINE wide_mask before_end(uint j, uint end) { return 1; }
#define CAN_SKIP(near) !(near)
#else
// A CPU keeps each component in an array of its own, `plane` floats after the last, so that loads are contiguous.
#define PLANES planes
INLINE float4 load_own(global const float *array, size_t plane, uint j) {
    return (float4)(array[j], array[j + plane], array[j + 2 * plane], array[j + 3 * plane]);
}
INLINE void store_own(global float *array, size_t plane, uint j, float4 v) {
    array[j] = v.x, array[j + plane] = v.y, array[j + 2 * plane] = v.z, array[j + 3 * plane] = v.w;
}
INLINE Neighbours load_neighbours(global const float *array, size_t plane, uint j) {
    array += j;
    Neighbours loaded = {{wide_lane_load(array), wide_lane_load(array + plane), wide_lane_load(array + 2 * plane)},
                         wide_lane_load(array + 3 * plane)};
    return loaded;
}
INLINE wide_mask before_end(uint j, uint end) {
    return JOIN(as_int, NEIGHBOUR_LANES)(wide_lane_indices()) < (int)(end - j);
}
#define CAN_SKIP(near) false  // the test would cost more than it saves
#endif

INLINE wide_lane positive_part(wide_lane v) { return wide_greater(v, 0.0f); }

// Adds to a sum in the lanes that hold a neighbour within range.
INLINE void add_where(wide_mask near, wide_Vec *sum, wide_Vec term) {
    *sum = wide_vec_add(*sum, wide_vec_choose(near, term, wide_vec_zero()));
}

// `planes` is null where NEIGHBOUR_LANES is 1.
#define SORTED_PARAMETERS                                                                                   \
    float16 layout, global const uint *restrict starts, global const float4 *restrict points,               \
    global const uint *restrict order, global float *planes, global float *motions, uint plane

// The part of the system's step that one substep covers.
typedef struct { float dt, from, until; } Substep;
INLINE Substep substep_of(float4 timing) { Substep part = {timing.x, timing.y, timing.z}; return part; }

// Until its time of birth, a new particle waits upstream of its emitter and moves at a constant velocity. That spaces
// the particles of a stream evenly.
INLINE bool is_waiting(const System *system, uint tag, Substep part) {
    return (tag & FRESH) && system->age[tag & ~FRESH] < system->params->uniforms.dt * (1 - part.from);
}

// Returns the change of velocity that the system's forces make in a substep.
INLINE float3 forced_change(const System *system, float4 point, float3 velocity, Substep part) {
    float remaining = system->params->uniforms.dt * (1 - part.until);
    Batch batch;
    batch.position = vec(point.x, point.y, point.z);
    batch.velocity = vec(velocity.x, velocity.y, velocity.z);
    batch.first = as_uint(point.w) & ~FRESH;
    batch.age = system->age[batch.first] - remaining;
    Vec change = velocity_change(system, &batch, part.dt, system->params->uniforms.time - remaining);
    return (float3)(change.x, change.y, change.z);
}

// Moves a particle at its new velocity, with continuous collision. Returns false if a collider kills it.
INLINE bool drift(const System *system, float3 *position, float3 *velocity, Substep part, Impact *impact) {
    if (!COLLIDER_COUNT) {
        *position += *velocity * part.dt;
        return true;
    }
    Sweep sweep = {*position, *velocity, (float3)0, part.dt, (float3)0, (float3)0, (float3)0};
    bool lives = sweep_particle(system, &sweep, part.from, part.until, 1, impact, 0);
    *position = sweep.position;
    *velocity = sweep.velocity;
    return lives;
}

// A wall's pressure stops a particle before it touches, so its contact is when it comes within `near` of one.
INLINE void note_arrival(const System *system, const Walls *walls, float3 position, float3 velocity, float near,
                         Substep part, Impact *impact) {
#ifdef HAS_IMPACTS
    for (int k = 0; k < walls->count + (walls->drain_gap < near); k++) {
        Wall wall = k < walls->count ? walls->at[k] : walls->drain;
        float speed = dot(wall.velocity - velocity, wall.away);
        bool arrives = wall.gap < near && wall.gap + speed * part.dt >= near;
        if (!arrives || wall.collider < 0 || speed <= impact->speed) continue;
        Impact harder = {position - wall.away * (0.99f * wall.gap), wall.away,
                         velocity + wall.away * ((1 + wall.bounce) * speed), speed,
                         system->params->uniforms.dt * (1 - part.from), wall.collider};
        *impact = harder;
    }
#endif
}

// Keeps a particle within a box, and takes away its speed into the walls.
// An infinite speed becomes NaN rather than zero, so that it is still noticed.
INLINE void confine(float3 *position, float3 *velocity, float3 low, float3 high) {
    int3 escapes = (*position < low && *velocity < 0.0f) || (*position > high && *velocity > 0.0f);
    *velocity = escapes ? 0.0f * *velocity : *velocity;
    *position = *position < low ? low : *position > high ? high : *position;
}

// Has the last word in each substep, as rules do. `until` is the fraction of the step that has passed.
HOOK void finish_entry(const System *system, uint entry, uint slot, float until, const Impact *impact, bool *lives,
                       float3 *position, float4 *velocity);

// `fastest` keeps the greatest squared speed. It is compared as bits, so a NaN outranks every number.
INLINE void raise_to(global uint *fastest, float3 velocity) {
    uint speed = as_uint(dot(velocity, velocity)) & 0x7fffffffu;
#ifndef NO_STALE_READS
    if (speed > *(volatile global uint *)fastest)  // it only grows, so a stale read costs an atomic and no more
#endif
        atomic_max(fastest, speed);
}

// Stores a particle at the end of a substep, and notes its speed for the CFL time step.
INLINE void store_entry(const System *system, uint j, uint tag, bool lives, float3 position, float4 velocity,
                        Substep part, const Impact *impact, global uint *fastest) {
    uint slot = tag & ~FRESH;
    finish_entry(system, j, slot, part.until, impact, &lives, &position, &velocity);
    raise_to(fastest, velocity.xyz);
    if (!lives) free_slot(system, slot);
    system->entry_positions[j] = (float4)(lives ? position : (float3)NAN, as_float(part.until < 1 ? tag : slot));
    system->entry_velocities[j] = velocity;
}

// Puts each sorted particle's velocity, and on a CPU its position, where its neighbours will look.
// `carried` may be an array of the model's own, by entry. It is put in order in the y of `sorted`, for `close_gaps`.
kernel void gather_motions(STORAGE_PARAMETERS, SORTED_PARAMETERS, global const float *carried, global float2 *sorted) {
    uint j = get_global_id(0);
    if (j >= neighbour_total(layout, starts)) return;
    if (NEIGHBOUR_LANES > 1) store_own(planes, plane, j, points[j]);
    store_own(motions, plane, j, entry_velocities[order[j]]);
    if (carried) sorted[j].y = carried[order[j]];
}

// Empties the entries of particles that have died of age or were removed.
kernel void cull(STORAGE_PARAMETERS) {
    uint j = get_global_id(0);
    float4 entry = entry_positions[j];
    if (!isnan(entry.x) && age[as_uint(entry.w) & ~FRESH] < 0) entry_positions[j].x = NAN;
}

// Compacts the entries, so that new particles can be appended. It must run after `gather_motions`.
kernel void close_gaps(STORAGE_PARAMETERS, SORTED_PARAMETERS, global float *carried, global const float2 *sorted) {
    uint j = get_global_id(0), total = neighbour_total(layout, starts);
    if (j == 0) *appended = total;
    entry_positions[j] = j < total ? points[j] : (float4)NAN;
    if (j < total) entry_velocities[j] = load_own(motions, plane, j);
    if (carried) carried[j] = j < total ? sorted[j].y : 0;
}
