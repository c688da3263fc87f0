// What every way of storing particles has in common. `System` holds the arrays, and some may be null:
//   age, generation   while a lone pool respawns in slot order (a clocked pool), as both follow from its clock
//   lifetime, color   while every particle has the same value
#pragma once

#define DEAD (-INFINITY)  // the age of a free slot; adding a step leaves it dead

// A particle that is not finite is lost. These words follow the tiles' counts in `free_counts`.
// A clocked pool cannot free a slot. It hides such a particle, and counts it when its slot is born again.
// HAS_HIDDEN is set by any kernel that comes across one.
enum { LOST_LOW, LOST_HIGH, HAS_HIDDEN };

static inline void count_lost(global uint *losses, uint count) {
    if (atomic_add(losses + LOST_LOW, count) > UINT_MAX - count) atomic_inc(losses + LOST_HIGH);
}

static inline bool is_finite(float3 v) { return isfinite(v.x) & isfinite(v.y) & isfinite(v.z); }

// See stripes.py. Arrays are indexed by a shard's own slots. Ids, random numbers and the clock use the whole system's.
static inline uint stripe_shift(uint slot, uint stripe_bits, uint shard, uint shards) {
    return ((slot >> stripe_bits) * (shards - 1) + shard) << stripe_bits;
}

// The inverse: a shard's own number for a slot of the whole system that it holds.
static inline uint own_slot(uint whole, uint stripe_bits, uint shards) {
    uint stripe = whole >> stripe_bits;
    return whole - ((stripe - stripe / shards) << stripe_bits);
}

typedef struct {
    float3 position, velocity;
    float age, lifetime;
    uint color;
} Newborn;

// Each module that owns arrays gives a newborn its first values in them.
HOOK void on_birth(const System *system, uint slot, const Newborn *born);

INLINE void store_newborn(const System *system, uint slot, uint generation, Newborn born) {
    on_birth(system, slot, &born);
    if (system->age) {
        system->age[slot] = born.age;
        system->generation[slot] = generation;
    }
    if (system->lifetime) system->lifetime[slot] = born.lifetime;
    if (system->color) system->color[slot] = born.color;
}
