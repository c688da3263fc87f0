// The particles of LANES neighbouring slots, in registers.
#pragma once
#include "storage.cl"

typedef struct {
    uint first;  // the slot of lane 0
    uint index;  // where lane 0 is stored; it is `first` unless particles are sorted
    mask alive;
    Vec position, velocity;
    lane age, lifetime;
} Batch;

INLINE global uint *losses_of(const System *system) { return system->free_counts + system->params->uniforms.tiles; }

INLINE lane lifetimes_at(const System *system, uint first) {
    return system->lifetime ? LANES_AT(lane, system->lifetime, first) : (lane)system->params->uniforms.lifetime;
}

// Returns `sum` where the vector is finite, and NaN elsewhere. A chain of these costs one instruction a number.
INLINE lane nan_unless_finite(Vec v, lane sum) { return v.x * 0.0f + (v.y * 0.0f + (v.z * 0.0f + sum)); }

INLINE mask finite_lanes(Vec v) { return nan_unless_finite(v, 0.0f) == 0.0f; }

INLINE mask lanes_not_finite(const Batch *batch) {
    return batch->alive & (nan_unless_finite(batch->velocity, nan_unless_finite(batch->position, 0.0f)) != 0.0f);
}

// A particle's hardest contact in a step. Rules see it as `contact`.
typedef struct {
    float3 position, normal;  // just clear of the surface, and out of it
    float3 velocity;          // as it leaves
    float speed;              // of its approach, along the normal and relative to the surface
    float early;              // the seconds from the contact to the step's end
    int collider;             // its place in the system's list; -1 if there was no contact
} Impact;

INLINE Impact no_impact(void) {
    Impact none = {.speed = -1, .collider = -1};
    return none;
}

#ifdef HAS_IMPACTS
typedef struct {
    Vec position, normal, velocity;
    lane speed, early;
    mask collider;
} Impacts;

INLINE Impact impact_in_lane(Impacts *all, int k) {
    Impact one = {vec_get(&all->position, k), vec_get(&all->normal, k), vec_get(&all->velocity, k),
                  FLOAT_OF(all->speed, k), FLOAT_OF(all->early, k), UINT_OF(all->collider, k)};
    return one;
}

INLINE void set_impact(Impacts *all, int k, Impact one) {
    vec_set(&all->position, k, one.position), vec_set(&all->normal, k, one.normal);
    vec_set(&all->velocity, k, one.velocity);
    FLOAT_OF(all->speed, k) = one.speed, FLOAT_OF(all->early, k) = one.early, UINT_OF(all->collider, k) = one.collider;
}
#else  // nothing uses contacts, so none is kept
typedef struct { float speed; int collider; } Impacts;
INLINE Impact impact_in_lane(Impacts *all, int k) { return no_impact(); }
INLINE void set_impact(Impacts *all, int k, Impact one) {}
#endif

// In the first pass of deferral.cl, a path is only checked against the meshes' distance grids.
typedef struct {
    global const void *grids;
    bool defers;  // whether the particle may touch a mesh, and so is left to the second pass
} Screening;

#ifdef HAS_DEFERRAL
INLINE bool is_deferred(const Screening *screening) { return screening && screening->defers; }
#else
INLINE bool is_deferred(const Screening *screening) { return false; }
#endif

// A batch's free motion over a step, before collisions are applied.
typedef struct {
    Vec start, velocity;  // at the start of the step
    Vec change;           // the change of velocity over the step
    lane span;            // seconds; less than the step for a newborn
    mask lost;            // the lanes that are no longer finite
    Impacts impacts;
    Screening *screening;  // null where contacts with meshes are to be found
} Motion;

INLINE Motion start_motion(const Batch *batch, float dt) {
    Motion motion;
    motion.start = batch->position;
    motion.span = batch->alive ? lesser(batch->age, dt) : (lane)0.0f;  // a newborn moves only since its birth
    motion.impacts.speed = -1;
    motion.impacts.collider = -1;
    motion.screening = 0;
    return motion;
}

// In a clocked pool, the slot before the cursor is the youngest and the slot at the cursor the oldest.
INLINE ulane births_since(constant Clock *clock, ulane slot) {
    return clock->cursor - 1 - slot + (slot < clock->cursor ? (ulane)0 : (ulane)clock->size);
}

// Whether the clock respawns any of `count` slots, the first of which is in the pool.
INLINE bool clock_respawns(constant Clock *clock, uint first, uint count) {
    uint last = min(first + count, clock->size) - 1;
    if (first < clock->cursor && clock->cursor <= last) return true;
    return clock->cursor - 1 - last + (last < clock->cursor ? 0 : clock->size) < clock->born;
}

INLINE ulane generations(const System *system, uint first) {
    if (system->age) return LANES_AT(ulane, system->generation, first);
    constant Clock *clock = &system->params->clock;
    return clock->lap + (slots_from(first + system->shift) < clock->cursor ? (ulane)1 : (ulane)0);
}
