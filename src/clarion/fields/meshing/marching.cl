// Marching cubes. A node owns the three edges and the cube on its high side, and each crossed edge has one vertex.
// Vertices and triangles are numbered by a scan over the rows, so their order is fixed.
//
// The layer of nodes beyond a wall repeats that on the wall, and the next is air. Their vertices are pressed flat against
// the wall, and take its normal. So the liquid meets the wall at a sharp edge, with two rings of vertices along it.
#pragma once
#include "lattice.cl"

#define CASE_SIZE 16  // see cases.py
#define LEAST_SHARE 0.01f  // of an edge, between a vertex and a node, so that no two vertices coincide
#define WALL_LAYER 0.002f  // voxels between the layers that are pressed against a wall, for the same reason

INLINE float level_at(const Lattice *lattice, global const float *levels, int3 node) {
    return levels[node_index(lattice, mirrored(lattice, node))];
}

// Sets a bit for each node in the liquid.
kernel void classify(LATTICE_PARAMETERS, global const int4 *tile_corners, global const float8 *levels, float surface,
                     global uchar *insides) {
    Lattice lattice = THE_LATTICE;
    int3 node = row_start(tile_corners, own_row());
    int3 nearest = clamp(node, lattice.first, lattice.last);
    int8 x = node.x + LANE_INDICES;
    int8 bits = (levels[row_at(&lattice, (int3)(node.x, nearest.yz))] > surface) & (x >= lattice.first.x)
                & (x <= lattice.last.x) & ((int8)1 << LANE_INDICES);
    int4 folded = bits.lo | bits.hi;
    uint inside = folded.x | folded.y | folded.z | folded.w;
    uint low_ghost = lattice.first.x - 1 - node.x, high_ghost = lattice.last.x + 1 - node.x;
    if (low_ghost < TILE_SIDE) inside |= inside >> 1 & 1 << low_ghost;
    if (high_ghost < TILE_SIDE)
        inside |= (level_at(&lattice, (global const float *)levels, (int3)(lattice.last.x, nearest.yz)) > surface) << high_ghost;
    if (abs(node.y - nearest.y) > 1 || abs(node.z - nearest.z) > 1) inside = 0;
    // No work-item has the cubes of an absent tile, so a node that touches one is air. The surface then always closes.
    if (inside)
        for (int k = 0; k < 4; k++) {
            int3 below = node - (int3)(0, k & 1, k >> 1);
            if (row_at(&lattice, below) < TILE_ROWS) inside = 0;
            if (row_at(&lattice, below - axis_step(0)) < TILE_ROWS) inside &= ~1;
        }
    insides[own_row()] = inside;
}

// The bits of the 9 nodes along X, for each of the four rows round a row of cubes.
INLINE uint4 cube_corners(const Lattice *lattice, global const uchar *insides, int3 node) {
#define LINE(y, z) \
    (insides[row_at(lattice, node + (int3)(0, y, z))] | (insides[row_at(lattice, node + (int3)(TILE_SIDE, y, z))] & 1) << 8)
    return (uint4)(LINE(0, 0), LINE(1, 0), LINE(0, 1), LINE(1, 1));
#undef LINE
}

INLINE uint cube_case(uint4 corners, int x) {
    uint4 pairs = corners >> x & 3;
    return pairs.x | pairs.y << 2 | pairs.z << 4 | pairs.w << 6;
}

// `crossings` has bit x + 8 axis for each crossed edge. `totals` has the vertices below, and the triangles above, bit 32.
kernel void count_rows(LATTICE_PARAMETERS, global const int4 *tile_corners, global const uchar *insides,
                       global const uchar *cases, global uint *crossings, global ulong *totals) {
    Lattice lattice = THE_LATTICE;
    uint4 corners = cube_corners(&lattice, insides, row_start(tile_corners, own_row()));
    uint3 crossed = (corners.x ^ (uint3)(corners.x >> 1, corners.yz)) & 255;
    uint triangles = 0, edges = crossed.x | crossed.y << 8 | crossed.z << 16;
    if ((corners.x | corners.y | corners.z | corners.w) && (corners.x & corners.y & corners.z & corners.w) != 511)
        for (int x = 0; x < TILE_SIDE; x++) triangles += cases[CASE_SIZE * cube_case(corners, x)];
    crossings[own_row()] = edges;
    totals[get_global_id(0)] = upsample(triangles, popcount(edges));
}

// `totals` has been scanned. A vertex is noted as its row, and the bit of its edge.
kernel void connect_rows(LATTICE_PARAMETERS, global const int4 *tile_corners, global const uchar *insides,
                         global const uchar *cases, global const uint *crossings, global const ulong *totals,
                         global uint2 *vertex_edges, global uint *triangles) {
    ulong start = totals[get_global_id(0)];
    if (start == totals[get_global_id(0) + 1]) return;
    Lattice lattice = THE_LATTICE;
    vertex_edges += (uint)start, triangles += 3 * (start >> 32);
    for (uint edges = crossings[own_row()]; edges; edges &= edges - 1)
        *vertex_edges++ = (uint2)(own_row(), popcount(~edges & (edges - 1)));
    int3 node = row_start(tile_corners, own_row());
    uint4 corners = cube_corners(&lattice, insides, node);
    for (int x = 0; x < TILE_SIDE; x++) {
        global const uchar *edges = cases + CASE_SIZE * cube_case(corners, x);
        for (int k = 1, last = 3 * edges[0]; k <= last; k++) {
            int edge = edges[k];
            int3 owner = node + (int3)(x + (edge & 1), edge >> 1 & 1, edge >> 2 & 1);
            uint row = row_at(&lattice, owner), bit = 1u << ((edge & 24) + (owner.x & 7));
            *triangles++ = (uint)totals[row - TILE_ROWS] + popcount(crossings[row] & (bit - 1));
        }
    }
}

INLINE float3 gradient_at(const Lattice *lattice, global const float *levels, int3 node) {
#define DIFFERENCE(axis) (level_at(lattice, levels, node + axis_step(axis)) - level_at(lattice, levels, node - axis_step(axis)))
    return (float3)(DIFFERENCE(0), DIFFERENCE(1), DIFFERENCE(2)) / lattice->voxel;
#undef DIFFERENCE
}

kernel void place_vertices(LATTICE_PARAMETERS, global const int4 *tile_corners, global const uchar *insides,
                           global const float *levels, float surface, uint count, global const uint2 *vertex_edges,
                           global float *positions, global float *normals) {
    uint vertex = get_global_id(0);
    if (vertex >= count) return;
    Lattice lattice = THE_LATTICE;
    uint row = vertex_edges[vertex].x, x = vertex_edges[vertex].y & 7;
    int3 step = axis_step(vertex_edges[vertex].y >> 3), low = row_start(tile_corners, row) + (int3)(x, 0, 0);
    bool starts_inside = insides[row] >> x & 1;
    int3 inner = starts_inside ? low : low + step, outer = starts_inside ? low + step : low;
    int3 near = clamp(inner, lattice.first, lattice.last), far = clamp(outer, lattice.first, lattice.last);
    float from = level_at(&lattice, levels, near), to = level_at(&lattice, levels, far);
    float share = from == to ? 0.5f : clamp((surface - from) / (to - from), LEAST_SHARE, 1 - LEAST_SHARE);
    float3 outwards = convert_float3(outer - inner), normal = outwards;
    float3 position = lattice.origin + (convert_float3(inner) + share * outwards) * lattice.voxel;

    float3 beyond = convert_float3(outer - far), inset = (2.0f - fabs(beyond)) * WALL_LAYER * lattice.voxel;
    position = clamp(position, lattice.low + inset, lattice.high - inset);
    if (all(outer == far)) {
        float3 downhill = -mix(gradient_at(&lattice, levels, near), gradient_at(&lattice, levels, far), share);
        // Central differences can miss a part that is a voxel thin. The edge itself always knows which way is out.
        float least = (from - to) / fabs(dot(lattice.voxel, outwards));
        downhill += outwards * max(least - dot(downhill, outwards), 0.0f);
        if (dot(downhill, downhill) > 0) normal = normalize(downhill);
    } else if (any(near != far)) {
        normal = normalize(beyond);
    }
    vstore3(position, vertex, positions);
    vstore3(normal, vertex, normals);
}
