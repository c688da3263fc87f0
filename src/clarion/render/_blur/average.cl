// Averages the passes of a blurred frame in linear light, and writes the result to a film.
#if LIQUID
#include "../_liquid/liquid_tone.h"
#endif
#include "../_film/film.cl"

// Adds the share `weight` of a pass. `shown` sums the picture's light, with its background, and `sums` the film's.
// `unmapped` has that light from before a tone curve with a shoulder, and is null where the curve only clips.
kernel void add_pass(uint pixels, float weight, int is_first, global const uchar4 *pass_picture,
                     global const float4 *unmapped, global const float4 *pass_color, global float4 *shown,
                     global float4 *sums) {
    uint pixel = get_global_id(0);
    if (pixel >= pixels) return;
    float3 light = unmapped ? unmapped[pixel].xyz : clarion_decode_gamma(from_bytes(pass_picture[pixel]));
    shown[pixel] = (float4)(light * weight, 0.0f) + (is_first ? (float4)(0.0f) : shown[pixel]);
    if (FILM_LINEAR) sums[pixel] = pass_color[pixel] * weight + (is_first ? (float4)(0.0f) : sums[pixel]);
}

// Depths cannot be averaged, so a linear film takes those of a sharp pass.
kernel void develop(uint pixels, global const float4 *shown, global const float4 *sums,
                    global const float *sharp_depth, FILM_PARAMETERS) {
    uint pixel = get_global_id(0);
    if (pixel >= pixels) return;
    FilmSample sample = EMPTY_SAMPLE;
    if (FILM_LINEAR) {
        float4 sum = sums[pixel];
        // Weights that add up to 1 may not quite do so in floats.
        sample = (FilmSample){sum.xyz, sum.w > 0.99995f ? 1.0f : sum.w, sharp_depth[pixel]};
    }
    film_store(FILM, pixel, sample, tone_map(shown[pixel].xyz, 1.0f, (float3)(0.0f)));
}

// Copies a pass's cutoffs into some of the planes that additive.cl describes. Blur moves both a particle that rests on
// a surface and the surface itself by up to their circle of confusion, so the bias that keeps it in view must grow.
kernel void keep_cutoffs(uint pixels, global const float *depth, global const float *cutoff, float2 lens, int2 planes,
                         global float *cutoffs) {
    uint pixel = get_global_id(0);
    if (pixel >= pixels) return;
    float limit = cutoff[pixel], surface = depth[pixel];
    if (limit < 1e30f) limit += fmax(limit - surface, 0.0f) * (1.0f + 2.0f * lens.x * fabs(lens.y - 1.0f / surface));
    for (int plane = planes.x; plane < planes.y; plane++) cutoffs[(size_t)pixel * CUTOFF_PLANES + plane] = limit;
}
