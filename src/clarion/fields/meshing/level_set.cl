// Makes the level set from the share of space that the particles fill, blurred by a Gaussian of BLUR units.
// A unit is the particles' spacing, or a voxel if that is longer. A level is 0 in the air, 0.5 on the surface and about
// 1 in the liquid.
#pragma once
#include "blur.cl"
#include "derivatives.cl"

#define SQRT_2_PI 2.5066283f
#define LEVEL_PER_UNIT (1 / (SQRT_2_PI * BLUR))  // the slope of the fraction through a flat surface

#define SPARSEST 0.05f  // a fraction just under that at a lone drop's surface
#define SHEET_SHARPENING 0.33f  // fitted to the volumes of sheets that are 3 to 6 particles thick

#define FAR_FROM_LIQUID 0.005f  // a blurred fraction that is too low for any slope that is smoothed

// The built-in `any` tests one lane after another on PoCL.
INLINE bool has_any(int8 mask) { return as_ulong(convert_char8(mask)) != 0; }

// Fitted to the volumes of sheets, threads and drops. `thin_axes` is 1, 2 and 3 in those. It is negative in a gap between
// two parts, where the particles' mean lies in the air.
INLINE float8 thin_radius(float8 fraction, float8 thin_axes) {
    float8 one_thick = min(0.41f + 0.115f * thin_axes, 1.5f * thin_axes);
    return max(one_thick, min(fraction * (2.5f * thin_axes - 1.0f), 1.0f));
}

// Half the fraction is the surface of deep liquid, with the right volume, but drops and sheets never reach it. Their
// surface lies at a radius from the weighted mean of the nearby particles (Zhu and Bridson 2005). For a Gaussian, the
// offset to that mean is the gradient of the fraction's logarithm, so no neighbours need be visited.
kernel void find_levels(LATTICE_PARAMETERS, global const int4 *tile_corners, global const float8 *fractions,
                        global const float8 *logarithms, float unit, global float8 *levels) {
    Lattice lattice = THE_LATTICE;
    int3 node = row_start(tile_corners, own_row());
    float8 fraction = fractions[own_row()], level = 0;
    if (row_is_in_tank(&lattice, node)) {
        Derivatives logarithm = derivatives_at(&lattice, logarithms, node, unit / lattice.voxel);
        float8 offset = BLUR * BLUR * sqrt(slope_squared(&logarithm));
        float8 radius = thin_radius(fraction, min(-BLUR * BLUR * laplacian(&logarithm), 3.0f));
        float8 depth = min(radius - offset, BLUR * (logarithm.value - log(SPARSEST / LEAST_FRACTION)));
        level = max(fraction, 0.5f + LEVEL_PER_UNIT * depth);
    }
    levels[own_row()] = level;
}

// Replaces the level by that of a wider blur, of `width` units in all, where that shows a similar, deep surface.
kernel void smooth_levels(LATTICE_PARAMETERS, global const int4 *tile_corners, global const float8 *blurred, float unit,
                          float width, float2 tolerance, global float8 *levels) {
    Lattice lattice = THE_LATTICE;
    int3 node = row_start(tile_corners, own_row());
    if (!row_is_in_tank(&lattice, node) || !has_any(blurred[own_row()] > FAR_FROM_LIQUID)) return;
    float3 per_voxel = width * unit / lattice.voxel;
    Derivatives wide = derivatives_at(&lattice, blurred, node, per_voxel);
    float8 steepness = SQRT_2_PI * sqrt(slope_squared(&wide));  // 1 at a deep liquid's surface, and low at a sheet's
    float8 share = smoothstep(0.4f, 0.65f, steepness);
    // Chance gaps between particles would flicker as bubbles, so those deep in the liquid are filled.
    float8 level = max(levels[own_row()], smoothstep(0.6f, 0.9f, wide.value) * wide.value);
    levels[own_row()] = level;
    if (!has_any(share > 0.0f)) return;
    // Blurring moves a surface by its curvature, and thins a sheet. These terms undo both, which keeps the volume.
    float8 across = second_along_gradient(&lattice, blurred, node, per_voxel, &wide);
    float8 excess = (wide.value - 0.5f - SHEET_SHARPENING * across) / (1 + SHEET_SHARPENING);
    excess -= (0.25f + 0.25f / clamp(steepness, 0.4f, 1.0f)) * (laplacian(&wide) - across);
    float8 smooth = 0.5f + excess * (width / BLUR);
    // A large change would remove a drop or close a gap.
    share *= 1.0f - smoothstep(tolerance.x, tolerance.y, fabs(clamp(smooth, 0.1f, 0.9f) - clamp(level, 0.1f, 0.9f)));
    levels[own_row()] = mix(level, smooth, share);
}
