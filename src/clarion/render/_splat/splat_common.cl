// What the visitors that draw discs and streaks share: their parameters, the projection, dither and shading.
#pragma once
#include <clarion/quirks.h>

#include "../../color/color.cl"
#include "../_volume/slices.cl"
#include "accumulation.cl"

// splat_x, splat_y and splat_z are the rows of View.matrix. splat_radii is, in pixels: the radius of a particle of
// size 0, the largest radius, and the radius of a particle 1 m across at a depth of 1 m. With SPLAT_BACKDROP,
// splat_cutoff has the depth in each pixel beyond which colliders hide things. With SPLAT_STAGING, see staging.cl,
// and with SPLAT_PRIVATE_PLANES, private_planes.cl.
#if SPLAT_STAGING
#include "staging.cl"
#define STAGING_PARAMETERS , global ulong *splat_staging, uint splat_staging_mask, uint splat_flushes_below
#define STAGING_ARGUMENTS , splat_staging, splat_staging_mask, splat_flushes_below
#elif SPLAT_PRIVATE_PLANES
#include "private_planes.cl"
#define STAGING_PARAMETERS \
    , global ulong *splat_words, global uchar *splat_marks, global uint *splat_holders, uint splat_planes
#define STAGING_ARGUMENTS , splat_words, splat_marks, splat_holders, splat_planes
#else
#define STAGING_PARAMETERS
#define STAGING_ARGUMENTS
#endif
// Whoever adds to the accumulation buffer beside private planes must mark the pixel's stretch too.
#if SPLAT_PRIVATE_PLANES
#define SPLAT_MARK(index) splat_marks[(index) / STRETCH] = 1
#else
#define SPLAT_MARK(index)
#endif
// With SPLAT_DEPTH, additive particles also keep their nearest depth in a linear film's buffer.
#if SPLAT_DEPTH
#define DEPTH_PARAMETERS , global float *splat_depth
#define DEPTH_ARGUMENTS , splat_depth
#define SPLAT_KEEP_DEPTH(index, depth) atomic_min((global uint *)splat_depth + (index), as_uint(depth))
#else
#define DEPTH_PARAMETERS
#define DEPTH_ARGUMENTS
#define SPLAT_KEEP_DEPTH(index, depth)
#endif
// With SPLAT_GAIN, splat_gain multiplies the light of particles that have no size.
#if SPLAT_GAIN
#define GAIN_PARAMETERS , float splat_gain
#define GAIN_ARGUMENTS , splat_gain
#else
#define GAIN_PARAMETERS
#define GAIN_ARGUMENTS
#define splat_gain 1.0f
#endif
// With SPLAT_BLUR, additive light is blurred by the shutter and the lens.
#if SPLAT_BLUR
#include "../_blur/additive.cl"
#else
#define BLUR_PARAMETERS
#define BLUR_ARGUMENTS
#define SPLAT_CUTOFF(index, seed) splat_cutoff[index]
#endif
#define SPLAT_PARAMETERS                                                                                    \
    global ulong *splat_accum, int2 splat_size, float4 splat_x, float4 splat_y, float4 splat_z,             \
    float3 splat_radii, float splat_unit, uint splat_plane, int splat_pass, global const float *splat_cutoff \
    STAGING_PARAMETERS DEPTH_PARAMETERS GAIN_PARAMETERS BLUR_PARAMETERS GAS_PARAMETERS
#define SPLAT_ARGUMENTS                                                                                   \
    splat_accum, splat_size, splat_x, splat_y, splat_z, splat_radii, splat_unit, splat_plane, splat_pass, \
    splat_cutoff STAGING_ARGUMENTS DEPTH_ARGUMENTS GAIN_ARGUMENTS BLUR_ARGUMENTS GAS_ARGUMENTS

// A disc of a smaller radius could miss every pixel's centre.
#define SPLAT_SMALLEST_DISC (SPLAT_OPAQUE ? 0.75f : 1.0f)
// Particles much smaller than a pixel dim with their area, but never vanish.
#define SPLAT_FAINTEST 0.25f

static inline float splat_row(float4 row, float3 at) {
    return mad(row.x, at.x, mad(row.y, at.y, mad(row.z, at.z, row.w)));
}

// Column times depth, row times depth, and depth.
static inline float3 splat_project(float4 x, float4 y, float4 z, float3 at) {
    return (float3)(splat_row(x, at), splat_row(y, at), splat_row(z, at));
}

// Dither keeps faint light right on average after truncation. The golden ratio's multiples cost one multiply.
#define SPLAT_GOLDEN 0x9E3779B9u
static inline float splat_dither(uint index) { return (float)(int)(index * SPLAT_GOLDEN >> 16) * 0x1p-16f; }

static inline uint3 splat_quantize(float3 light, uint index) {
    return as_uint3(convert_int3(light + splat_dither(index)));
}

// A ball lit from above the viewer's left shoulder. The normal is (right, down, toward the viewer).
static inline float3 splat_shade(float3 color, float3 normal) {
    float diffuse = fmax(dot(normal, (float3)(-0.42f, -0.62f, 0.66f)), 0.0f);
    float shine = fmax(dot(normal, (float3)(-0.23f, -0.34f, 0.91f)), 0.0f);
    for (int i = 0; i < 5; i++) shine *= shine;
    return fmin(color * native_sqrt(0.16f - 0.08f * normal.y + 0.8f * diffuse) + 0.25f * shine, 1.0f);
}
