// A pixel's nearest particle in 32 bits: its depth, then 5 bits of spray. Nearer is greater, and 0 is nothing.
#pragma once

static inline uint liquid_key(float depth, float spray) {
    return (~(as_uint(depth) << 1) & ~31u) | (uint)(int)(spray * 31.0f + 0.5f);
}

// Depth and spray; both are 0 for nothing.
static inline float2 liquid_unpack(uint key) {
    return key ? (float2)(as_float((~key & ~31u) >> 1), (int)(key & 31u) * (1.0f / 31.0f)) : (float2)(0.0f);
}
