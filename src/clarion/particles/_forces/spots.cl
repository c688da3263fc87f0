// Gives each slot its spot on a goal's target. spots.py fills the tables.
//
// A Kronecker sequence spreads any run of slots evenly along a line. That line is laid over the target as a curve that
// fills it, so neighbours on the line are neighbours on the target, and the spots leave no clumps or gaps.
#include "../_core/simd.cl"
#include "../_emitters/mesh_colors.cl"
#include "../_storage/stripes.cl"
#include "spot_layout.cl"

// From one slot's place on the line to the next's, as a binary fraction. Every target has this step, so neighbours
// stay neighbours in a morph, which keeps it from dissolving into fog.
#define GOLDEN_STEP 0x9e3779b97f4a7c15ul

// A row is a triangle, a point of a cloud or a pixel. `bounds` is their cumulative distribution along the curve.
// `items` has each row's index in the mesh, or its pixel's index and colour.
typedef struct {
    uint rows, bounds, items;
    uint picture_columns, picture_rows;  // 0 for a mesh
    uint vertices, triangles;
    MeshColors coloring;
} TargetTable;

// Returns the row that holds this place on the line. `rest` is the place within that row, as a binary fraction.
INLINE uint row_at(global const uint *bounds, uint rows, uint place, uint *rest) {
    place = min(place, UINT_MAX - 1);
    uint low = 0, high = rows - 1;
    while (low < high) {
        uint middle = (low + high) / 2;
        if (place < bounds[middle]) high = middle;
        else low = middle + 1;
    }
    uint start = low ? bounds[low - 1] : 0;
    *rest = upsample(place - start, 0x80000000u) / (bounds[low] - start);
    return low;
}

// The barycentric weights of a point of Sierpinski's curve. Each bit chooses one half of what is left of the triangle.
INLINE float3 along_triangle(uint place) {
    float2 entry = (float2)(1, 0), apex = (float2)0, leaving = (float2)(0, 1);
    for (int bit = 31; bit >= 8; bit--) {
        float2 middle = 0.5f * (entry + leaving);
        float is_second = place >> bit & 1;  // the sums are exact, and a branch could not be predicted
        entry += (apex - entry) * is_second;
        leaving += (apex - leaving) * (1 - is_second);
        apex = middle;
    }
    float2 centre = (entry + apex + leaving) * (1.0f / 3);
    return (float3)(1 - centre.x - centre.y, centre);
}

// A square is two triangles.
INLINE float2 along_square(uint place) {
    float2 point = along_triangle(place << 1).yz;
    return place >> 31 ? 1 - point : point;
}

kernel void place_spots(global const uint *tables, uint stripe_bits, uint shard, uint shards, global float *spots) {
    global const TargetTable *target = (global const TargetTable *)tables;
    uint slot = get_global_id(0), whole = slot + stripe_shift(slot, stripe_bits, shard, shards), rest, rgba;
    uint place = (whole * GOLDEN_STEP >> 32) + 0x80000000u;
    uint row = row_at(tables + target->bounds, target->rows, place, &rest);
    float3 spot;
    if (target->picture_columns) {  // in pixels from its centre
        uint2 pixel = vload2(row, tables + target->items);
        uint columns = target->picture_columns;
        float2 at = (float2)(pixel.x % columns, pixel.x / columns) + along_square(rest);
        spot = (float3)(at.x - 0.5f * columns, 0.5f * target->picture_rows - at.y, 0);
        rgba = pixel.y;
    } else {
        uint item = tables[target->items + row];
        uint3 corners = target->triangles ? vload3(item, tables + target->triangles) : (uint3)item;
        float3 weights = target->triangles ? along_triangle(rest) : (float3)(1, 0, 0);
        global const float *vertices = (global const float *)tables + target->vertices;
        spot = weights.x * vload3(corners.x, vertices) + weights.y * vload3(corners.y, vertices)
               + weights.z * vload3(corners.z, vertices);
        rgba = as_uint(convert_uchar4_sat(mesh_color(tables, &target->coloring, item, corners, weights) * 255 + 0.5f));
    }
    spots[spot_index(slot, SPOT_X)] = spot.x;
    spots[spot_index(slot, SPOT_Y)] = spot.y;
    spots[spot_index(slot, SPOT_Z)] = spot.z;
    ((global uint *)spots)[spot_index(slot, SPOT_COLOR)] = rgba;
}
