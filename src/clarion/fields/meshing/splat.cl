// Finds the tiles near particles, and spreads the particles over their nodes. The sums are integers, so their order
// does not matter.
#pragma once
#include <clarion/neighbours.h>
#include "lattice.cl"

#define SORTED_PARAMETERS float16 layout, global const uint *starts, global const float4 *points

kernel void mark_tiles(LATTICE_PARAMETERS, SORTED_PARAMETERS, float margin) {
    if (get_global_id(0) >= neighbour_total(layout, starts)) return;
    Lattice lattice = THE_LATTICE;
    float3 at = node_coordinates(&lattice, points[get_global_id(0)].xyz), reach = margin / lattice.voxel;
    int3 low = max(max(convert_int3(at - reach), lattice.first - 2) >> 3, (int3)1);
    int3 high = min(min(convert_int3(at + reach), lattice.last + 1) >> 3, lattice.tiles - 2);
#ifndef NO_STALE_READS  // most find their tiles marked, and cores that write to one cache line hold each other up
    int3 span = high - low;
    if ((uint)(span.x | span.y | span.z) <= 1) {
        uint are_marked = 1;
#pragma unroll
        for (int k = 0; k < 8; k++)
            are_marked &= tile_numbers[tile_index(&lattice, k & 1 ? high.x : low.x, k & 2 ? high.y : low.y, k & 4 ? high.z : low.z)];
        if (are_marked) return;
    }
#endif
    for (int z = low.z; z <= high.z; z++)
        for (int y = low.y; y <= high.y; y++)
            for (int x = low.x; x <= high.x; x++) tile_numbers[tile_index(&lattice, x, y, z)] = 1;
}

// `ranks` is the inclusive scan of the marks.
kernel void number_tiles(LATTICE_PARAMETERS, global const uint *ranks, global int4 *tile_corners) {
    Lattice lattice = THE_LATTICE;
    int tile = get_global_id(0), across = lattice.tiles.x, deep = lattice.tiles.y;
    if (tile >= across * deep * lattice.tiles.z || !tile_numbers[tile]) return;
    tile_numbers[tile] = ranks[tile];
    tile_corners[ranks[tile]] = (int4)(tile % across, tile / across % deep, tile / (across * deep), 0) * TILE_SIDE;
}

// By a quadratic B-spline, whose variance is the same wherever the particle lies, so that a moving drop keeps its size.
// The first pass of the blur converts the sums to floats.
INLINE void splat_particle(const Lattice *lattice, float3 position, global uint *sums, bool is_alone) {
    float3 at = node_coordinates(lattice, position);
    int3 nearest = convert_int3(at + 0.5f), tiles[3], places[3];  // each axis's term of a tile's and a node's index
    float3 offset = at - convert_float3(nearest);
    float3 weights[3] = {0.5f * (0.5f - offset) * (0.5f - offset), 0.75f - offset * offset, 0.5f * (0.5f + offset) * (0.5f + offset)};
#pragma unroll
    for (int k = 0; k < 3; k++) {
        int3 node = mirrored(lattice, nearest + k - 1);
        tiles[k] = (node >> 3) * (int3)(1, lattice->tiles.x, lattice->tiles.x * lattice->tiles.y);
        places[k] = (node & 7) * (int3)(1, TILE_SIDE, TILE_ROWS);
        // A node on a wall gets as much again from the particle's mirror image.
        weights[k] *= (node == lattice->first) | (node == lattice->last) ? (float3)2 : (float3)1;
    }
    if (is_alone && nearest.x > lattice->first.x && nearest.x < lattice->last.x) {  // it adds whole rows
        for (int tile_x = tiles[0].x; tile_x <= tiles[2].x; tile_x++) {
            int8 step = tile_x * TILE_SIDE + LANE_INDICES - nearest.x;
            float8 along = step == -1 ? weights[0].x : step == 0 ? weights[1].x : step == 1 ? weights[2].x : (float8)0;
#pragma unroll
            for (int k = 0; k < 9; k++) {
                int y = k % 3, z = k / 3;
                uint row = lattice->tile_numbers[tiles[z].z + tiles[y].y + tile_x] * TILE_ROWS;
                ((global int8 *)sums)[row + (uint)(places[z].z + places[y].y) / TILE_SIDE] +=
                    convert_int8(PARTICLE_SUM * weights[z].z * weights[y].y * along + 0.5f);
            }
        }
        return;
    }
#pragma unroll
    for (int z = 0; z < 3; z++)
#pragma unroll
        for (int y = 0; y < 3; y++)
#pragma unroll
            for (int x = 0; x < 3; x++) {
                int share = PARTICLE_SUM * weights[z].z * weights[y].y * weights[x].x + 0.5f;
                uint tile = lattice->tile_numbers[tiles[z].z + tiles[y].y + tiles[x].x];
                global uint *sum = sums + (tile * TILE_ROWS * TILE_SIDE + places[z].z + places[y].y + places[x].x);
                if (is_alone) *sum += share;
                else atomic_add(sum, share);
            }
}

kernel void splat(LATTICE_PARAMETERS, SORTED_PARAMETERS, global float *field) {
    if (get_global_id(0) >= neighbour_total(layout, starts)) return;
    Lattice lattice = THE_LATTICE;
    splat_particle(&lattice, points[get_global_id(0)].xyz, (global uint *)field, false);
}

// The same sums for a CPU, whose atomics are slow. A work-item takes a block of `side` by `side` rows of the neighbour
// grid, and `parity` chooses every other block along Y and Z, so no two touch a node at once. Particles outside the tank
// count as on its walls, so the blocks begin at the `first` row in it, and those at the edges take what lies beyond.
kernel void splat_blocks(LATTICE_PARAMETERS, SORTED_PARAMETERS, global float *field, int2 first, int2 blocks, int side,
                         int2 parity) {
    Lattice lattice = THE_LATTICE;
    // Z runs first, so that each thread's range of groups has its share of a pool's depth.
    int2 block = 2 * (int2)(get_global_id(1), get_global_id(0)) + parity, rows = convert_int2(layout.s9a);
    if (any(block >= blocks)) return;
    int2 low = block == 0 ? (int2)0 : first + block * side, high = block == blocks - 1 ? rows : first + (block + 1) * side;
    for (int z = low.y; z < high.y; z++) {
        uint end = starts[(z * rows.x + high.x) * (int)layout.s8];
        for (uint j = starts[(z * rows.x + low.x) * (int)layout.s8]; j < end; j++)
            splat_particle(&lattice, points[j].xyz, (global uint *)field, true);
    }
}
