// The particles of LANES neighbouring slots, in registers.
#pragma once
#include "storage.cl"

typedef struct {
    uint first;  // the slot of lane 0
    mask alive;
    Vec position, velocity;
    lane age, lifetime;
    float density, excess;  // of a fluid
} Batch;

// `sum` where the vector is finite, and NaN elsewhere. Chaining these tests many numbers at one instruction each.
INLINE lane nan_unless_finite(Vec v, lane sum) { return v.x * 0.0f + (v.y * 0.0f + (v.z * 0.0f + sum)); }

INLINE mask finite_lanes(Vec v) { return nan_unless_finite(v, 0.0f) == 0.0f; }

// In a clocked pool, the slot before the cursor is the youngest and the slot at the cursor the oldest.
INLINE ulane births_since(constant Clock *clock, ulane slot) {
    return clock->cursor - 1 - slot + (slot < clock->cursor ? (ulane)0 : (ulane)clock->size);
}

INLINE ulane generations(const Storage *storage, constant Clock *clock, uint first) {
    if (storage->age) return LANES_AT(ulane, storage->generation, first);
    return clock->lap + (slots_from(first + storage->shift) < clock->cursor ? (ulane)1 : (ulane)0);
}

#ifdef HAS_FLUID
// Over the rest density. It is never negative, as particles under tension would clump.
INLINE float fluid_pressure(constant Parameters *params, float density, float excess) {
    return fmax(params->uniforms.stiffness * (density - excess - 1), 0.0f);
}
#endif

#if CROWD
// The particle in an entry, if there is one.
INLINE bool load_batch(Batch *batch, const Storage *storage, constant Parameters *params, uint entry, float elapsed,
                       bool known_full) {
    float4 position = storage->positions[entry], velocity = storage->velocities[entry];
    if (isnan(position.x)) return false;
    batch->first = as_uint(position.w) & ~FRESH;
    batch->age = storage->age[batch->first];
    batch->lifetime = storage->lifetime ? storage->lifetime[batch->first] : params->uniforms.lifetime;
    batch->position = vec(position.x, position.y, position.z);
    batch->velocity = vec(velocity.x, velocity.y, velocity.z);
    batch->density = velocity.w;
    batch->excess = storage->excess ? storage->excess[entry] : 0;
    return batch->alive = batch->age >= 0;
}
#else
// The batch `elapsed` seconds older than it is stored. False, with the rest unread, if all of it is dead.
INLINE bool load_batch(Batch *batch, const Storage *storage, constant Parameters *params, uint first, float elapsed,
                       bool known_full) {
    batch->first = first;
    if (storage->age) {
        batch->age = LANES_AT(lane, storage->age, first) + elapsed;
        batch->alive = batch->age >= 0.0f;
        if (!ANY(batch->alive)) return false;
    } else {
        constant Clock *clock = &params->clock;
        uint whole = first + storage->shift;
        if (!known_full && whole >= clock->size) return false;
        lane births = to_lane(WIDE(as_int)(births_since(clock, slots_from(whole))));
        batch->age = births * clock->interval + clock->youngest;
        batch->alive = known_full ? (mask)-1 : slots_from(whole) < clock->size;
    }
    batch->lifetime = storage->lifetime ? LANES_AT(lane, storage->lifetime, first) : (lane)params->uniforms.lifetime;
    batch->position = vec(LANES_AT(lane, storage->x, first), LANES_AT(lane, storage->y, first),
                          LANES_AT(lane, storage->z, first));
#if HAS_INERTIA
    batch->velocity = vec(LANES_AT(lane, storage->vx, first), LANES_AT(lane, storage->vy, first),
                          LANES_AT(lane, storage->vz, first));
#endif
    return true;
}

INLINE void store_batch(const Batch *batch, const Storage *storage) {
    uint first = batch->first;
    LANES_AT(lane, storage->x, first) = batch->position.x;
    LANES_AT(lane, storage->y, first) = batch->position.y;
    LANES_AT(lane, storage->z, first) = batch->position.z;
#if HAS_INERTIA
    LANES_AT(lane, storage->vx, first) = batch->velocity.x;
    LANES_AT(lane, storage->vy, first) = batch->velocity.y;
    LANES_AT(lane, storage->vz, first) = batch->velocity.z;
#endif
    if (storage->age) LANES_AT(lane, storage->age, first) = batch->alive ? batch->age : (lane)DEAD;
}
#endif
