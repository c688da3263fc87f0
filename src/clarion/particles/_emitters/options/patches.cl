// A smooth random pattern, whose patches are about 1 wide.
#pragma once
#include "../../_core/random.cl"

// Value noise from 0 to 1.
INLINE float patch_octave(float3 p, uint seed) {
    float3 whole = floor(p), blend = smoothstep(0.0f, 1.0f, p - whole);
    uint3 cell = as_uint3(convert_int3_sat(whole));
    float value = 0;
#pragma unroll 1
    for (uint corner = 0; corner < 8; corner++) {
        uint3 side = (uint3)(corner, corner >> 1, corner >> 2) & 1, at = cell + side;
        float3 shares = side == 1 ? blend : 1 - blend;
        uint bits = clarion_hash(at.x + clarion_hash(at.y + clarion_hash(at.z + seed)));
        value += shares.x * shares.y * shares.z * bits * 0x1p-32f;
    }
    return value;
}

// Three octaves, each turned so that no lattice shows. Their sum stays near a half, so its contrast is raised.
INLINE float patch_pattern(float3 p, uint seed) {
    float sum = 0, weight = 4.0f / 7;
#pragma unroll 1
    for (uint octave = 0; octave < 3; octave++, weight /= 2, p *= 2.03f) {
        p = (2 * (p.x + p.y + p.z) - 3 * p.yzx) / 3;
        sum += weight * patch_octave(p, clarion_hash(seed + octave));
    }
    return smoothstep(0.1f, 0.9f, sum);
}
