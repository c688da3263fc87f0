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

// Returns `sum` where the vector is finite, and NaN elsewhere. A chain of these costs one instruction a number.
INLINE lane nan_unless_finite(Vec v, lane sum) { return v.x * 0.0f + (v.y * 0.0f + (v.z * 0.0f + sum)); }

INLINE mask finite_lanes(Vec v) { return nan_unless_finite(v, 0.0f) == 0.0f; }

INLINE mask lanes_not_finite(const Batch *batch) {
    return batch->alive & (nan_unless_finite(batch->velocity, nan_unless_finite(batch->position, 0.0f)) != 0.0f);
}

// A batch's free motion over a step, before collisions are applied.
typedef struct {
    Vec start, velocity;  // at the start of the step
    Vec change;           // the change of velocity over the step
    lane span;            // seconds; less than the step for a newborn
    mask lost;            // the lanes that are no longer finite
} Motion;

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
