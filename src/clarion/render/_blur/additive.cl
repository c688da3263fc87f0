// What the visitors share that blur added light in one pass over the particles. splat_common.cl includes it.
//
// blur_x, blur_y and blur_z are how the rows of View.matrix change while the shutter is open, for blur_seconds.
// blur_lens is the lens's radius times the focal length in pixels, and 1 / the depth of the focus.
// splat_cutoff has CUTOFF_PLANES depths for each pixel, in order of time; see average.py.
#pragma once
#include <clarion/random.h>

#define BLUR_PARAMETERS \
    , float4 blur_x, float4 blur_y, float4 blur_z, float blur_seconds, float2 blur_lens, float blur_budget
#define BLUR_ARGUMENTS , blur_x, blur_y, blur_z, blur_seconds, blur_lens, blur_budget

// Any one of a pixel's cutoffs, so that what is partly hidden is right on average.
#define SPLAT_CUTOFF(index, seed) \
    splat_cutoff[(size_t)(index) * CUTOFF_PLANES + clarion_hash((index) + (seed) * SPLAT_GOLDEN) % CUTOFF_PLANES]

// Turns the view's rows into those of a time that is this share of the exposure later.
#define BLUR_MOVE_CAMERA(part) (splat_x += blur_x * (part), splat_y += blur_y * (part), splat_z += blur_z * (part))

// The radius of the circle of confusion, in pixels.
static inline float blur_confusion(float2 lens, float inverse_depth) { return lens.x * fabs(lens.y - inverse_depth); }

// The radius of a soft disc that has the variance of one of this radius, seen out of focus.
static inline float blur_widened(float radius, float confusion) {
    return native_sqrt(radius * radius + 2.0f * confusion * confusion);
}

// From 0 up to 1.
static inline float blur_fraction(uint bits) { return (float)(int)(bits >> 8) * 0x1p-24f; }
