// What colour and size may follow besides life and speed. appearance_inputs.py generates the calls.
#pragma once
#include "appearance.cl"

enum { COLOR_STREAM, SIZE_STREAM, SPREAD_STREAM };

// From 0 up to 1. It is the same throughout a particle's life, and independent for each stream.
INLINE lane lifelong_random(const System *system, const Batch *batch, uint stream) {
    ulane bits = generations(system, batch->first) + clarion_hash(clarion_hash(system->params->uniforms.seed) + stream);
    CLARION_SCRAMBLE(bits);
    bits ^= slots_from(batch->first + system->shift);
    CLARION_SCRAMBLE(bits);
    return to_lane(WIDE(as_int)(bits >> 8)) * 0x1p-24f;
}

// Sets `value` to an expression of `particle`, in each live lane. The compiler drops the fields that it does not read.
#define FROM_EACH_PARTICLE(value, expression)                        \
    {                                                                \
        ShownBatch shown = {*batch, generations(system, batch->first)}; \
        EACH_LANE(k) {                                               \
            if (!UINT_OF(shown.batch.alive, k)) continue;            \
            Particle particle = particle_in_lane(system, &shown, k); \
            FLOAT_OF(value, k) = expression;                         \
        }                                                            \
    }

// `range` has the value at the first stop, and the inverse of the way from there to the last.
INLINE lane progress_in(constant float *range, lane value) { return (value - range[0]) * range[1]; }

INLINE void spread_size(const System *system, const Batch *batch, lane *size) {
    *size *= 1.0f + system->params->appearance.size_spread * (2.0f * lifelong_random(system, batch, SPREAD_STREAM) - 1.0f);
}
