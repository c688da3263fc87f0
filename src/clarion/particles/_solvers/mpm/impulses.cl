// What the nodes give each rigid body in a substep: an impulse, its moment, their mass and its second moment.
// Each is a fixed-point sum of 64 bits, in two words, since not every device has atomics so wide.
#pragma once

#define IMPULSE_ONE 0x1p24f

static inline void add_impulse(global uint *impulses, int body, float3 arm, float mass, float3 change) {
    float values[8];
    vstore8((float8)(change, cross(arm, change), 1, dot(arm, arm)) * (mass * IMPULSE_ONE), 0, values);
    for (int k = 0; k < 8; k++) {
        global uint *words = impulses + 2 * (8 * body + k);
        long value = (long)values[k];
        uint low = value, high = (value >> 32) + (atomic_add(words, low) > ~low);
        if (high) atomic_add(words + 1, high);
    }
}

// Returns the sums, and clears them.
static inline float8 take_impulses(global uint *impulses, int body) {
    uint16 words = vload16(body, impulses);
    vstore16((uint16)0, body, impulses);
    return convert_float8(upsample(as_int8(words.odd), words.even)) * (1 / IMPULSE_ONE);
}
