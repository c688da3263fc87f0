// Low-discrepancy numbers for one pixel's samples, and directions made from them.

#include <clarion/random.h>

typedef struct {
    uint sample, seed;
} Sampler;

static uint reversed_bits(uint x) {
    x = (x & 0x55555555u) << 1 | (x >> 1 & 0x55555555u);
    x = (x & 0x33333333u) << 2 | (x >> 2 & 0x33333333u);
    x = (x & 0x0f0f0f0fu) << 4 | (x >> 4 & 0x0f0f0f0fu);
    return as_uint(as_uchar4(x).wzyx);
}

// A permutation in which each bit depends only on those below it, as in Laine and Karras's Owen scrambling (2011).
static uint scrambled_upward(uint x, uint seed) {
    for (int round = 0; round < 3; round++) {
        seed = clarion_hash(seed + 1);
        x += seed;
        x ^= x * (0x9e3779b9u << (round + 1));
    }
    return x;
}

// The next two numbers in [0, 1). Over a pixel's samples, each such pair is a shifted lattice that covers the square
// evenly at every power of two. Each pair takes its points in its own order, so that pairs are independent.
static float2 next_2d(Sampler *sampler) {
    uint seed = sampler->seed = clarion_hash(sampler->seed + 0x9e3779b9u);
    uint step = scrambled_upward(reversed_bits(sampler->sample), seed);  // its leading bits change fastest
    uint2 point = (uint2)(step, step * 182667u) + (uint2)(seed, clarion_hash(~seed));
    return convert_float2(point >> 8) * 0x1p-24f;
}

// A point of the unit disc at right angles to a unit axis.
static float3 on_disc(float3 axis, float2 u) {
    float3 first = normalize(cross(axis, fabs(axis.z) < 0.7f ? (float3)(0, 0, 1) : (float3)(1, 0, 0)));
    float angle = 2 * M_PI_F * u.y;
    return sqrt(u.x) * (native_cos(angle) * first + native_sin(angle) * cross(axis, first));
}

// Distributed as the cosine to the normal.
static float3 cosine_sample(float3 normal, float2 u) {
    return on_disc(normal, u) + sqrt(1 - u.x) * normal;
}

// The normal of a facet of a rough surface, distributed as GGX of width alpha.
static float3 ggx_sample(float3 normal, float alpha, float2 u) {
    return normalize(alpha * on_disc(normal, u) + sqrt(1 - u.x) * normal);
}
