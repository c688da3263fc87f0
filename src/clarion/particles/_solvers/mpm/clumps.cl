// Snow is born packed in clumps, with weak seams between them, as in Stomakhin et al. (2013). Even snow would burst
// into nothing but powder. The clumps are the cells of Worley's (1996) noise.
#pragma once

#define CLUMP_PACKING 0.5f  // the most volume that a clump counts as having lost
#define SEAM_LOOSENESS 0.08f

// A newborn's plastic volume.
INLINE float clump_volume(constant Parameters *params, float3 position, float3 velocity) {
    float lumpiness = params->model.constants[6], per_clump = params->model.constants[7];
    if (lumpiness == 0) return 0;
    // Snow that is poured meets new clumps as time goes on.
    float3 place = (position - velocity * params->uniforms.time) * per_clump;
    place += 0.1f * sin(8.1f * place.yzx + 4.3f * place.zxy) + 0.05f * sin(17.3f * place.zxy - 9.7f * place);  // ragged
    float3 whole = floor(place);
    float nearest = 3, second = 3, strength = 0;
#pragma unroll 1
    for (int k = 0; k < 27; k++) {
        float3 cell = whole + (float3)(k % 3 - 1, k / 3 % 3 - 1, k / 9 - 1);
        uint3 bits = as_uint3(convert_int3_sat(cell));
        RandomState rng = random_state(params->uniforms.seed, bits.x + 0x9E3779B9u * bits.y, bits.z);
        cell.x += sample_uniform(&rng), cell.y += sample_uniform(&rng), cell.z += sample_uniform(&rng);
        float away = distance(place, cell);
        second = fmin(second, fmax(away, nearest));
        if (away < nearest) nearest = away, strength = 0.3f + 0.7f * sample_uniform(&rng);
    }
    float inside = smoothstep(0.04f, 0.16f, second - nearest);
    return lumpiness * mix(SEAM_LOOSENESS, -CLUMP_PACKING * strength, inside);
}
