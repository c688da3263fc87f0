// Lays the meshes' samples over the colliders' layer, and makes a layer of the two.
#include "../_film/film.cl"
#include "../_splat/accumulation.cl"

#define PAIRS 8
#define REACH 0.035f  // of the farthest taps, as a share of the picture's height

// How steeply the meshes rise toward the camera from a pixel to another, from -1 to 1.
// `scale` turns a change of inverse depth into a slope.
static inline float rise(global const ulong *samples, int2 size, int2 to, float inverse_depth, float scale) {
    to = clamp(to, (int2)(0), size - 1);
    float slope = (accum_inverse_depth(samples[4 * (size_t)to.y * size.x + 2 * to.x]) - inverse_depth) * scale;
    return native_divide(slope, 2.0f + fabs(slope));
}

// Screen-space ambient occlusion, which gives a cloud of meshes its depth. Opposite taps cancel on a flat surface.
static inline float openness(global const ulong *samples, int2 size, int2 at, float depth, float focal) {
    float hollow = 0.0f, inverse_depth = native_recip(depth);
    float2 direction = (float2)(1.0f, 0.0f);
#pragma unroll
    for (int pair = 1; pair <= PAIRS; pair++) {
        float span = 1.0f + REACH * size.y * (pair * pair) * (1.0f / (PAIRS * PAIRS));
        float scale = native_divide(focal * depth, span);
        int2 offset = convert_int2(direction * (span + 0.5f));
        float ahead = rise(samples, size, at + offset, inverse_depth, scale);
        float behind = rise(samples, size, at - offset, inverse_depth, scale);
        hollow += larger(larger(ahead, -0.5f) + larger(behind, -0.5f), 0.0f);
        direction = direction.x * (float2)(-0.7374f, 0.6755f) + direction.y * (float2)(-0.6755f, -0.7374f);
    }
    float open = 1.0f - hollow * (0.38f / PAIRS);
    return open * open;
}

// `focal` is in pixels. The colliders' three buffers are null if there are none.
kernel void resolve(global const ulong *samples, int2 size, float focal, float gain, float3 background,
                    global const uchar4 *collider_picture, global const float *collider_depth,
                    global const float *collider_cutoff, global float *depth, global float *cutoff, FILM_PARAMETERS) {
    int x = get_global_id(0), y = get_global_id(1), index = y * size.x + x;
    if (x >= size.x || y >= size.y) return;
    float limit = collider_cutoff ? collider_cutoff[index] : FLT_MAX, nearest = FLT_MAX, farthest = 0.0f;
    float alpha = 0.0f, weighted_depth = 0.0f;
    float3 light = 0.0f;
    for (int k = 0; k < 4; k++) {
        ulong key = samples[(size_t)(2 * y + k / 2) * (2 * size.x) + 2 * x + k % 2];
        if (!key) continue;
        float own = native_recip(accum_inverse_depth(key));
        if (own > limit) continue;
        light += 0.25f * clarion_decode_gamma(accum_color(key));
        alpha += 0.25f;
        weighted_depth += 0.25f * own;
        nearest = fmin(nearest, own);
        farthest = fmax(farthest, own);
    }
    // Other particles are hidden in whole pixels, so they are hidden in those that are at least half covered.
    bool hides = alpha >= 0.5f;
    depth[index] = hides ? nearest : collider_depth ? collider_depth[index] : FLT_MAX;
    cutoff[index] = hides ? farthest : limit;
    float3 behind = collider_picture ? from_bytes(collider_picture[index]) : background;
    if (alpha == 0.0f) {
        film_store(FILM, index, EMPTY_SAMPLE, to_levels((float4)(behind, 1.0f)));
        return;
    }
    light *= gain * openness(samples, size, (int2)(x, y), weighted_depth / alpha, focal);
    film_write(FILM, index, (FilmSample){light, alpha, nearest}, clarion_decode_gamma(behind));
}
