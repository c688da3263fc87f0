// Fields on the nodes of sparse tiles; see lattice.py.
//
// `tile_numbers` gives each tile of the lattice its place in the fields. Number 0 stands for all the tiles that are far
// from any particle, and its values are always 0. A row is a tile's 8 nodes along X, and is the work of one work-item.
#pragma once

#define INLINE static inline __attribute__((always_inline))
#define TILE_SIDE 8
#define TILE_ROWS 64
#define LANE_INDICES (int8)(0, 1, 2, 3, 4, 5, 6, 7)

#define LATTICE_PARAMETERS float16 lengths, int16 counts, global uint *tile_numbers
#define THE_LATTICE {lengths.s012, lengths.s345, lengths.s678, lengths.s9ab, counts.s012, counts.s345, counts.s678, tile_numbers}

typedef struct {
    float3 origin, voxel;
    float3 low, high;  // the tank
    int3 tiles;
    int3 first, last;  // the nodes on its walls
    global uint *tile_numbers;
} Lattice;

INLINE int3 axis_step(int axis) { return (int3)(axis == 0, axis == 1, axis == 2); }

INLINE float3 node_coordinates(const Lattice *lattice, float3 position) {
    float3 at = (position - lattice->origin) / lattice->voxel;
    return clamp(at, convert_float3(lattice->first), convert_float3(lattice->last));
}

INLINE uint tile_index(const Lattice *lattice, int x, int y, int z) {
    return (z * lattice->tiles.y + y) * lattice->tiles.x + x;
}

INLINE uint row_at(const Lattice *lattice, int3 node) {
    uint tile = lattice->tile_numbers[tile_index(lattice, node.x >> 3, node.y >> 3, node.z >> 3)];
    return tile * TILE_ROWS + (node.z & 7) * TILE_SIDE + (node.y & 7);
}

INLINE uint node_index(const Lattice *lattice, int3 node) { return row_at(lattice, node) * TILE_SIDE + (node.x & 7); }

// The first node of a row.
INLINE int3 row_start(global const int4 *tile_corners, uint row) {
    return tile_corners[row / TILE_ROWS].xyz + (int3)(0, row & 7, row >> 3 & 7);
}

INLINE uint own_row(void) { return TILE_ROWS + get_global_id(0); }

INLINE bool row_is_in_tank(const Lattice *lattice, int3 node) {
    return (node.y >= lattice->first.y) & (node.y <= lattice->last.y) & (node.z >= lattice->first.z)
           & (node.z <= lattice->last.z);
}

// Fields are mirrored in the walls, so that the liquid does not thin out towards them.
#define MIRRORED(node, first, last) max(min(max(node, 2 * (first) - (node)), 2 * (last) - (node)), first)

INLINE int3 mirrored(const Lattice *lattice, int3 node) { return MIRRORED(node, lattice->first, lattice->last); }

// The row that lies some steps along Y or Z from a node's.
INLINE float8 row_beside(const Lattice *lattice, global const float8 *field, int3 node, int3 steps) {
    return field[row_at(lattice, (int3)(node.x, mirrored(lattice, node + steps).yz))];
}
