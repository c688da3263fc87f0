// Random numbers for kernels. They are repeatable, and not fit for cryptography.
#pragma once

// Two rounds of xor-shift and multiply, with the constants that Chris Wellons published as "lowbias32".
// It changes a uint variable, or a vector of them, in place.
#define CLARION_SCRAMBLE(x) (x ^= x >> 16, x *= 0x7feb352du, x ^= x >> 15, x *= 0x846ca68bu, x ^= x >> 16)

// No two inputs give the same result.
static inline uint clarion_hash(uint x) { return CLARION_SCRAMBLE(x); }

// The state of Melissa O'Neill's PCG32. Store it in a buffer to continue the sequence in a later launch.
typedef struct { ulong state, increment; } ClarionRandom;

// SplitMix64's output function.
static inline ulong clarion_hash64(ulong x) {
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ul;
    x = (x ^ x >> 27) * 0x94d049bb133111ebul;
    return x ^ x >> 31;
}

// Give each work-item its own stream. Both numbers are hashed, as PCG's neighbouring streams are otherwise correlated.
static inline ClarionRandom clarion_random(ulong seed, ulong stream) {
    ulong state = clarion_hash64(clarion_hash64(seed + 0x9e3779b97f4a7c15ul) + stream);
    ClarionRandom random = {state, clarion_hash64(state + seed) | 1};
    return random;
}

static inline uint clarion_random_bits(ClarionRandom *random) {
    ulong state = random->state;
    random->state = state * 6364136223846793005ul + random->increment;
    return rotate((uint)((state ^ state >> 18) >> 27), -(uint)(state >> 59));
}

// From 0 up to, but not including, 1, in steps of 2^-24.
static inline float clarion_random_uniform(ClarionRandom *random) {
    return (clarion_random_bits(random) >> 8) * 0x1p-24f;
}

// Each of 0 to bound - 1 is exactly as likely, by Daniel Lemire's multiply and reject. A bound of 0 gives 0.
static inline uint clarion_random_below(ClarionRandom *random, uint bound) {
    uint bits = clarion_random_bits(random);
    if (bits * bound < bound) {  // rarely true, so most calls skip the division
        uint surplus = -bound % bound;
        while (bits * bound < surplus) bits = clarion_random_bits(random);
    }
    return mul_hi(bits, bound);
}

// Two independent values of mean 0 and deviation 1, by the Box-Muller transform. They reach 6.76 at most.
static inline float2 clarion_random_gaussian2(ClarionRandom *random) {
    float above_zero = ((float)clarion_random_bits(random) + 0.5f) * 0x1p-32f;
    float radius = sqrt(fmax(-2 * log(above_zero), 0.0f));
    float half_turns = 2 * clarion_random_uniform(random);
    return radius * (float2)(cospi(half_turns), sinpi(half_turns));
}

static inline float clarion_random_gaussian(ClarionRandom *random) { return clarion_random_gaussian2(random).x; }
