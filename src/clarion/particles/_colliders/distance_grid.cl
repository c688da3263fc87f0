// A coarse grid round a mesh, in the mesh's own space, that shows most paths to be clear without a walk of its tree.
//
// A cell is occupied if the box of one of the tree's leaves comes within GRID_MARGIN of it. Each cell holds its
// chessboard distance, in cells, to the nearest occupied one. So a path that meets no occupied cell meets no leaf.
#pragma once
#include <clarion/bvh.h>

// In cells. The margin covers a path's padding, the overshoot that takes a march into its next cell, and rounding.
#define GRID_MARGIN 0.125f
#define GRID_MOST_PADDING 0.0625f
#define GRID_OVERSHOOT 0.03125f

#define GRID_FARTHEST 24  // greater distances are stored as this
#define GRID_MOST_STRIDES 16

// One buffer has this for each of a system's colliders, and then the cells of all its meshes.
typedef struct {
    float4 origin, per_cell;
    uint start;  // the byte of its first cell
    int side;    // cells along each axis
} DistanceGrid;

static inline int grid_cell_index(int3 cell, int side) { return (cell.z * side + cell.y) * side + cell.x; }

// Returns false only if the path from a to b stays more than `padding` from every leaf, along some axis.
static inline bool grid_may_meet(global const DistanceGrid *grids, int number, float3 a, float3 b, float padding) {
    DistanceGrid grid = grids[number];
    if (!(padding * bvh_largest(grid.per_cell.xyz) <= GRID_MOST_PADDING)) return true;
    global const uchar *distances = (global const uchar *)grids + grid.start;
    float3 from = (a - grid.origin.xyz) * grid.per_cell.xyz, way = (b - a) * grid.per_cell.xyz, per_way = 1.0f / way;
    int3 falls = way < 0.0f;
    float reached = 0;
#pragma unroll 1
    for (int stride = 0; stride < GRID_MOST_STRIDES; stride++) {
        int3 cell = clamp(convert_int3_sat(from + way * reached), 0, grid.side - 1);
        int clear = distances[grid_cell_index(cell, grid.side)];
        if (!clear) return true;
        // It goes on to a face of the empty cube round the cell. All is empty beyond a face on the grid's boundary.
        int3 face = falls ? cell + 1 - clear : cell + clear;
        int3 is_open = (falls ? face <= 0 : face >= grid.side) | (way == 0.0f);
        float3 exits = (convert_float3(face) + copysign((float3)GRID_OVERSHOOT, way) - from) * per_way;
        reached = bvh_smallest(is_open ? (float3)1 : exits);
        if (reached >= 1) return false;
    }
    return true;
}

#ifdef BUILDS_GRIDS
static inline int3 cell_at(int index, int side) { return (int3)(index % side, index / side % side, index / side / side); }

// The outermost cells stay empty. A flat mesh is given some depth, as very thin cells would have no room for padding.
static inline DistanceGrid grid_round(global const float4 *nodes, uint start, int side) {
    float3 low = fmin(nodes[0].xyz - nodes[1].xyz, nodes[2].xyz - nodes[3].xyz);
    float3 high = fmax(nodes[0].xyz + nodes[1].xyz, nodes[2].xyz + nodes[3].xyz);
    float3 cell = fmax(high - low, fmax(0.25f * bvh_largest(high - low), 1e-20f)) / (side - 2.5f);
    DistanceGrid grid = {(float4)(0.5f * (low + high - cell * side), 0), (float4)(1.0f / cell, 0), start, side};
    return grid;
}

static inline bool meets_leaf(global const float4 *nodes, float3 centre, float3 half_size) {
    int stack[BVH_STACK + 1], depth = 0;
    stack[depth++] = 0;
    while (depth) {
        global const float4 *child = nodes + 4 * stack[--depth];
        for (int k = 0; k < 2; k++, child += 2) {
            if (!all(fabs(child[0].xyz - centre) <= child[1].xyz + half_size)) continue;
            if (as_int(child[0].w) < BVH_INNER) return true;
            stack[depth++] = as_int(child[0].w) - BVH_INNER;
        }
    }
    return false;
}

kernel void mark_occupied(global const float4 *nodes, global void *grids, int number, uint start, int side,
                          global uchar *distances) {
    int index = get_global_id(0);
    if (index >= side * side * side) return;
    DistanceGrid grid = grid_round(nodes, start, side);
    if (!index) ((global DistanceGrid *)grids)[number] = grid;
    float3 cell = 1.0f / grid.per_cell.xyz;
    float3 centre = grid.origin.xyz + (convert_float3(cell_at(index, side)) + 0.5f) * cell;
    distances[index] = meets_leaf(nodes, centre, (0.5f + GRID_MARGIN) * cell) ? 0 : GRID_FARTHEST;
}

// The chessboard distance is separable, so this is run along each axis. Neighbours along it are `stride` apart.
kernel void spread_distances(global const uchar *from, uint from_start, global uchar *to, uint to_start, int side,
                             int stride) {
    int index = get_global_id(0), along = index / stride % side;
    if (index >= side * side * side) return;
    from += from_start;
    int least = from[index];
    for (int apart = 1; apart < least; apart++) {
        if (along >= apart) least = min(least, max(apart, (int)from[index - apart * stride]));
        if (along + apart < side) least = min(least, max(apart, (int)from[index + apart * stride]));
    }
    to[to_start + index] = least;
}
#endif
