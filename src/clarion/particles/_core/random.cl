// Random numbers as a hash of seed, slot and generation: no state is stored, and no split of the work changes them.
#pragma once

#include <clarion/random.h>

typedef struct { uint particle, draw; } RandomState;

static inline RandomState random_state(uint seed, uint slot, uint generation) {
    RandomState rng = {clarion_hash(slot + clarion_hash(seed)), clarion_hash(generation + clarion_hash(~seed))};
    return rng;
}

static inline uint sample_bits(RandomState *rng) { return clarion_hash(rng->particle ^ clarion_hash(rng->draw++)); }

// From 0 up to, but not including, 1.
static inline float sample_uniform(RandomState *rng) { return (sample_bits(rng) >> 8) * 0x1p-24f; }

static inline float sample_signed(RandomState *rng) { return 2 * sample_uniform(rng) - 1; }
