// Finding the points near a position, in a geometry.NeighbourGrid.
//
//     kernel void count(float16 layout, global const uint *starts, global const float4 *points, global uint *found) {
//         uint n = 0;
//         FOR_EACH_NEIGHBOUR(j, offset, layout, starts, points, points[get_global_id(0)].xyz) n++;
//         found[get_global_id(0)] = n;
//     }
//
// The macros are nested loops: `continue` works in them, but `break` does not leave them.
#ifndef CLARION_NEIGHBOURS_H
#define CLARION_NEIGHBOURS_H

// Cells run along X first, so a row of them is one range of points. `layout` is four float4s:
//     xyz: the low corner                       w: the radius
//     xyz: cells per unit of length             w: the radius, plus a margin for rounding
//     xyz: the number of cells                  w: unused
//     xyz: the periods, 0 where there is none   w: unused

static inline float3 neighbour_coordinates(float16 layout, float3 p) {
    float3 at = (p - layout.s012) * layout.s456, last = layout.s89a - 0.5f;
    at = at > 0.0f ? at : (float3)0;  // whatever lies outside belongs to the cells at the edge
    return at < last ? at : last;
}

static inline uint neighbour_cell(float16 layout, float3 p) {
    int3 cell = convert_int3(neighbour_coordinates(layout, p));
    return (cell.z * (int)layout.s9 + cell.y) * (int)layout.s8 + cell.x;
}

// How many points the grid holds: those that were finite.
static inline uint neighbour_total(float16 layout, global const uint *starts) {
    return starts[(int)layout.s8 * (int)layout.s9 * (int)layout.sa];
}

// The position moved into the bounds along each periodic axis.
static inline float3 neighbour_wrap(float16 layout, float3 p) {
    float3 period = layout.scde;
    if (!any(period > 0.0f)) return p;
    return period > 0.0f ? p - period * floor((p - layout.s012) / period) : p;
}

// What to add to a position to reach its image across each periodic edge that it is near; 0 on the other axes.
static inline float3 neighbour_crossing(float16 layout, float3 p) {
    float3 period = layout.scde, within = p - layout.s012;
    float3 shift = within < 0.5f * period ? period : -period;
    return fmin(within, period - within) < layout.s7 ? shift : (float3)0;
}

// The range of points in one of the nine rows around a position, cut to where the row meets its sphere.
static inline uint2 neighbour_run(float16 layout, global const uint *starts, float3 p, int row) {
    float3 at = neighbour_coordinates(layout, p);
    int step_y = row % 3 - 1, step_z = row / 3 - 1, y = (int)at.y + step_y, z = (int)at.z + step_z;
    float gap_y = step_y < 0 ? at.y - (int)at.y : step_y > 0 ? y - at.y : 0;
    float gap_z = step_z < 0 ? at.z - (int)at.z : step_z > 0 ? z - at.z : 0;
    // Cells are as deep as they are high.
    float left = layout.s7 * layout.s7 - (gap_y * gap_y + gap_z * gap_z) * native_recip(layout.s5 * layout.s5);
    if (left <= 0 || (uint)y >= (uint)layout.s9 || (uint)z >= (uint)layout.sa) return (uint2)0;
    float reach = native_sqrt(left) * layout.s4, low = at.x - reach, high = at.x + reach, last = layout.s8 - 0.5f;
    starts += (z * (int)layout.s9 + y) * (int)layout.s8;
    return (uint2)(starts[(int)(low > 0 ? low : 0)], starts[(int)(high < last ? high : last) + 1]);
}

// Candidates in ranges, for loops of your own: points run.x up to run.y, which may lie beyond the radius.
// It ignores periodic edges; put it inside FOR_EACH_IMAGE for those.
#define FOR_EACH_RUN(run, layout, starts, p)                                                              \
    for (int run##_row = 0; run##_row < 9; run##_row++)                                                   \
        for (uint2 run = neighbour_run(layout, starts, p, run##_row); run.x < run.y; run.y = 0)

// `image` is the position, and then each of its copies across the periodic edges that it is near.
#define FOR_EACH_IMAGE(image, layout, p)                                                                  \
    for (float4 image##_p = (float4)(neighbour_wrap(layout, p), 1); image##_p.w; image##_p.w = 0)         \
    for (float4 image##_shift = (float4)(neighbour_crossing(layout, image##_p.xyz), 1); image##_shift.w; image##_shift.w = 0) \
    for (int image##_all = (image##_shift.x != 0) | (image##_shift.y != 0) << 1 | (image##_shift.z != 0) << 2, \
             image##_axes = image##_all, image##_fresh = 1; image##_axes >= 0;                            \
         image##_axes = image##_axes ? (image##_axes - 1) & image##_all : -1, image##_fresh = 1)          \
    for (float3 image = image##_p.xyz + image##_shift.xyz                                                 \
                        * (float3)(image##_axes & 1, image##_axes >> 1 & 1, image##_axes >> 2);           \
         image##_fresh; image##_fresh = 0)

// Each sorted index `j` nearer to `p` than the radius, with the float3 `offset` from `p` to it. A point finds itself.
#define FOR_EACH_NEIGHBOUR(j, offset, layout, starts, points, p)                                          \
    FOR_EACH_IMAGE(j##_image, layout, p)                                                                  \
    FOR_EACH_RUN(j##_run, layout, starts, j##_image)                                                      \
    for (uint j = j##_run.x, j##_fresh = 1; j < j##_run.y; j++, j##_fresh = 1)                            \
    for (float3 offset = (points)[j].xyz - j##_image; j##_fresh && dot(offset, offset) < (layout).s3 * (layout).s3; \
         j##_fresh = 0)

#endif
