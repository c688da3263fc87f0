// Chooses a point of a triangle by its mesh's mask. masks.py makes the tables.
#pragma once
#include "mesh_births.cl"

// A density that is linear between the corners is a mixture of three, each of which peaks at one corner.
INLINE float3 sample_by_vertex_weights(RandomState *rng, float3 at_corners) {
    float choice = sample_uniform(rng) * (at_corners.x + at_corners.y + at_corners.z);
    float peak = sample_uniform(rng), second = sample_uniform(rng), third = sample_uniform(rng);
    // The density 6 w (1 - w) of the peak's own coordinate is that of the median of three uniform numbers.
    peak = clamp(peak, min(second, third), max(second, third));
    float split = (1 - peak) * sample_uniform(rng);
    float3 weights = (float3)(peak, split, 1 - peak - split);
    return choice < at_corners.x ? weights : choice < at_corners.x + at_corners.y ? weights.yxz : weights.yzx;
}

// A cell's code has its column and row in the barycentric grid, and the number of times that the grid was halved.
INLINE float3 sample_in_cell(RandomState *rng, uint code) {
    uint column = code & 4095, row = code >> 12 & 4095, side = 1 << (code >> 24);
    float2 within;
    within.x = sample_uniform(rng);
    within.y = sample_uniform(rng);
    if (column + row + 1 == side && within.x + within.y > 1) within = 1 - within;
    float2 at = ((float2)(column, row) + within) / side;
    return (float3)(1 - at.x - at.y, at);
}

INLINE void sample_by_mask(RandomState *rng, global const uint *tables, global const MeshMask *masking, uint row,
                           uint3 corners, float3 *weights) {
    if (masking->vertex_weights) {
        global const float *values = (global const float *)tables + masking->vertex_weights;
        *weights = sample_by_vertex_weights(rng, (float3)(values[corners.x], values[corners.y], values[corners.z]));
    } else if (masking->cells) {
        uint first = tables[masking->first_cells + row], count = tables[masking->first_cells + row + 1] - first;
        uint cell = first + sample_row(rng, tables + masking->cell_bounds + first, count);
        *weights = sample_in_cell(rng, tables[masking->cells + cell]);
    }
}
