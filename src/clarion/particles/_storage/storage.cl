// What every way of storing particles has in common. `System` holds the arrays, and some may be null:
//   age, generation   while a lone pool respawns in slot order (a clocked pool), as both follow from its clock
//   lifetime, color   while every particle has the same value
#pragma once
#include "stripes.cl"

#define DEAD (-INFINITY)  // the age of a free slot; adding a step leaves it dead

// A particle that is not finite is lost. These words follow the tiles' counts in `free_counts`.
// A clocked pool cannot free a slot. It hides such a particle, and counts it when its slot is born again.
// HAS_HIDDEN is set by any kernel that comes across one.
enum { LOST_LOW, LOST_HIGH, HAS_HIDDEN };

static inline void count_lost(global uint *losses, uint count) {
    if (atomic_add(losses + LOST_LOW, count) > UINT_MAX - count) atomic_inc(losses + LOST_HIGH);
}

static inline bool is_finite(float3 v) { return isfinite(v.x) & isfinite(v.y) & isfinite(v.z); }

typedef struct {
    float3 position, velocity;
    float age, lifetime;
    uint color;
    float delay;  // the seconds for which it is held before its release
    uint index;   // where its position has been stored
} Newborn;

// Each module that owns arrays gives a newborn its first values in them.
HOOK void on_birth(const System *system, uint slot, Newborn *born);

// One particle's motion, by the index where it is stored. A model that stores no velocity leaves that alone.
HOOK void read_motion(const System *system, uint index, float3 *position, float3 *velocity);
HOOK void write_position(const System *system, uint index, float3 position);
HOOK void write_velocity(const System *system, uint index, float3 velocity);

INLINE void write_motion(const System *system, uint index, float3 position, float3 velocity) {
    write_position(system, index, position);
    write_velocity(system, index, velocity);
}

// Returns the index where its position is stored.
INLINE uint store_newborn(const System *system, uint slot, uint generation, Newborn born) {
    born.index = slot;
    on_birth(system, slot, &born);
    if (system->age) {
        system->age[slot] = born.age;
        system->generation[slot] = generation;
    }
    if (system->lifetime) system->lifetime[slot] = born.lifetime;
    if (system->color) system->color[slot] = born.color;
    return born.index;
}

INLINE void free_slot(const System *system, uint slot) {
    if (system->age[slot] == DEAD) return;
    system->age[slot] = DEAD;
    if (slot >= system->params->uniforms.pool_end) atomic_inc(system->free_counts + slot / TILE);
}
