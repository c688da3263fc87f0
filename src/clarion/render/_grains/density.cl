// A pyramid of grids that hold the share of space that particles fill. Integers make the sums the same in any order.
// Its gradient is a heap's normal, and its coarse levels tell how much of the sky a point sees.
#pragma once

// These two are as in density.py.
#define DENSITY_LEVELS 4
#define DENSITY_MARGIN 2  // cells round each level
#define DENSITY_FULL 0x1p20f

typedef struct {
    int4 levels[DENSITY_LEVELS];  // the cells along each axis, and in w where the level starts
    float3 origin;
    float per_cell;  // of the finest level; each next one's cells are twice as wide
} DensityLayout;

// Whole numbers are the centres of cells.
static inline float3 density_place(const DensityLayout *layout, int level, float3 point) {
    return (point - layout->origin) * (layout->per_cell / (1 << level)) + (DENSITY_MARGIN - 0.5f);
}

static inline int density_index(int4 shape, int3 cell) {
    return shape.w + cell.x + shape.x * (cell.y + shape.y * cell.z);
}

static inline float3 density_clamped(float3 place, float3 low, float3 high) {
    place = place > low ? place : low;
    return place < high ? place : high;
}

// `share` is the part of a finest cell that the particle fills.
static inline void density_add(global int *cells, const DensityLayout *layout, float3 point, float share) {
    int4 shape = layout->levels[0];
    float3 place = density_place(layout, 0, point);
    if (!all(place >= 1.0f && place < convert_float3(shape.xyz - 2))) return;
    int3 first = convert_int3(place);
    float3 high = place - convert_float3(first), low = 1.0f - high;
    float4 rows = (float4)(low.y, high.y, low.y, high.y) * (float4)(low.zz, high.zz) * (share * DENSITY_FULL);
    int4 left = convert_int4(rows * low.x + 0.5f), right = convert_int4(rows * high.x + 0.5f);
    global int *at = cells + density_index(shape, first), *above = at + shape.x * shape.y;
    atomic_add(at, left.x), atomic_add(at + 1, right.x);
    atomic_add(at + shape.x, left.y), atomic_add(at + shape.x + 1, right.y);
    atomic_add(above, left.z), atomic_add(above + 1, right.z);
    atomic_add(above + shape.x, left.w), atomic_add(above + shape.x + 1, right.w);
}

// The density at a point, interpolated linearly.
static inline float density_at(global const int *cells, const DensityLayout *layout, int level, float3 point) {
    int4 shape = layout->levels[level];
    float3 place = density_clamped(density_place(layout, level, point), 0.0f, convert_float3(shape.xyz) - 1.01f);
    int3 first = convert_int3(place);
    float3 part = place - convert_float3(first);
    global const int *at = cells + density_index(shape, first), *above = at + shape.x * shape.y;
    float4 lower = convert_float4((int4)(vload2(0, at), vload2(0, at + shape.x)));
    float4 plane = lower + (convert_float4((int4)(vload2(0, above), vload2(0, above + shape.x))) - lower) * part.z;
    float2 row = plane.xy + (plane.zw - plane.xy) * part.y;
    return (row.x + (row.y - row.x) * part.x) * (1.0f / DENSITY_FULL);
}

// The density's gradient, for each cell of the level, and in w the density. Quadratic B-splines give both no jumps.
static inline float4 density_near(global const int *cells, const DensityLayout *layout, int level, float3 point) {
    int4 shape = layout->levels[level];
    float3 place = density_clamped(density_place(layout, level, point), 0.5f, convert_float3(shape.xyz) - 1.51f);
    int3 first = convert_int3(place - 0.5f);
    float3 t = place - convert_float3(first) - 0.5f, u = 1.0f - t;
    float3 weights[3] = {0.5f * u * u, 0.5f + t * u, 0.5f * t * t}, slopes[3] = {-u, u - t, t};
    float3 values = 0.0f, along_y = 0.0f, along_z = 0.0f;
    global const int *at = cells + density_index(shape, first);
#pragma unroll
    for (int k = 0; k < 9; k++) {
        int y = k % 3, z = k / 3;
        float3 row = convert_float3(vload3(0, at + shape.x * (y + shape.y * z)));
        values += row * (weights[y].y * weights[z].z);
        along_y += row * (slopes[y].y * weights[z].z);
        along_z += row * (weights[y].y * slopes[z].z);
    }
    float3 across = (float3)(weights[0].x, weights[1].x, weights[2].x) * (1.0f / DENSITY_FULL);
    float3 slope = (float3)(slopes[0].x, slopes[1].x, slopes[2].x) * (1.0f / DENSITY_FULL);
    return (float4)(dot(values, slope), dot(along_y, across), dot(along_z, across), dot(values, across));
}
