// A system's arrays. A null array is an attribute that need not be stored:
//   vx, vy, vz        the model derives velocity from position
//   age, generation   one pool respawns in slot order, so both follow from the clock
//   lifetime, color   every particle has the same
#pragma once

#define DEAD (-INFINITY)  // the age of a free slot; adding a step leaves it dead

#if CROWD
// The particles of a fluid or a flock are entries, which are sorted by cell in every step:
//   entry_positions   xyz, and in w the bits of the slot; x is NaN where there is no particle
//   entry_velocities  xyz, and in w the density
//   excess            see fluid.cl
// Births follow the first `appended` entries.
#define FRESH 0x80000000u  // marks the slot in an entry that is in its first step
#define MOTION_PARAMETERS \
    global float4 *entry_positions, global float4 *entry_velocities, global float *excess, global uint *appended
#define MOTION entry_positions, entry_velocities, excess, appended
#else
#define MOTION_PARAMETERS \
    global float *x, global float *y, global float *z, global float *vx, global float *vy, global float *vz
#define MOTION x, y, z, vx, vy, vz
#endif

#define STORAGE_PARAMETERS \
    MOTION_PARAMETERS, global float *age, global uint *generation, global float *lifetime, global uint *color
#define STORAGE {MOTION, age, generation, lifetime, color}

typedef struct {
#if CROWD
    global float4 *positions, *velocities;
    global float *excess;
    global uint *appended;
#else
    global float *x, *y, *z, *vx, *vy, *vz;
#endif
    global float *age;
    global uint *generation;
    global float *lifetime;
    global uint *color;
    uint shift;  // from a slot of the present tile to its number in the whole system; 0 unless that is sharded
    global uint *losses;
} Storage;

// A particle that is not finite is lost. These words of `losses` follow the tiles' counts in `free_counts`.
// A clocked pool cannot free a slot. It hides such a particle, and counts it when its slot is born again.
// HAS_HIDDEN is set by any kernel that comes across one.
enum { LOST_LOW, LOST_HIGH, HAS_HIDDEN };

static inline void count_lost(global uint *losses, uint count) {
    if (atomic_add(losses + LOST_LOW, count) > UINT_MAX - count) atomic_inc(losses + LOST_HIGH);
}

static inline bool is_finite(float3 v) { return isfinite(v.x) & isfinite(v.y) & isfinite(v.z); }

// See _stripes.py. Arrays are indexed by a shard's own slots; ids, random numbers and the clock use the whole system's.
static inline uint stripe_shift(uint slot, uint stripe_bits, uint shard, uint shards) {
    return ((slot >> stripe_bits) * (shards - 1) + shard) << stripe_bits;
}

typedef struct {
    float3 position, velocity;
    float age, lifetime;
    uint color;
} Newborn;

static inline void store_newborn(const Storage *storage, uint slot, uint generation, Newborn born) {
#if CROWD
    uint entry = atomic_inc(storage->appended);
    storage->positions[entry] = (float4)(born.position + born.velocity * fmin(born.age, 0.0f), as_float(slot | FRESH));
    storage->velocities[entry] = (float4)(born.velocity, 1);
#else
    storage->x[slot] = born.position.x;
    storage->y[slot] = born.position.y;
    storage->z[slot] = born.position.z;
    if (storage->vx) {
        storage->vx[slot] = born.velocity.x;
        storage->vy[slot] = born.velocity.y;
        storage->vz[slot] = born.velocity.z;
    }
#endif
    if (storage->age) {
        storage->age[slot] = born.age;
        storage->generation[slot] = generation;
    }
    if (storage->lifetime) storage->lifetime[slot] = born.lifetime;
    if (storage->color) storage->color[slot] = born.color;
}
