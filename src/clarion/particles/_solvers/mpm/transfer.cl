// One particle's transfers from and to the 27 nodes round it, with quadratic splines.
//
// The nodes' sums are fixed-point integers, so the result does not depend on timing. A work-group first sums its block
// in a tile of local memory, which leaves room for its particles to spread. Any that stray from it add to the grid itself.
#pragma once
#include "blocks.cl"
#include "nodes.cl"

#define SPAN 8  // nodes along each side of a tile

#if CELL_GROUP == 1
// One work-item sums in a fixed order, so floats will do.
typedef float4 TileSum;
#define TILE_PLANE (SPAN * SPAN)
#define TILE_SIZE (SPAN * TILE_PLANE)
INLINE void add_to_tile(local TileSum *tile, int node, float4 value) { tile[node] += value; }
#else
// The padding puts the nodes of half a block in different banks.
typedef int TileSum;
#define TILE_PLANE (SPAN * SPAN + 4)
#define TILE_COMPONENT (SPAN * TILE_PLANE + 8)
#define TILE_SIZE (4 * TILE_COMPONENT)
INLINE void add_to_tile(local TileSum *tile, int node, float4 value) {
    int4 sum = fixed_point(value);
    atomic_add(tile + node, sum.x), atomic_add(tile + node + TILE_COMPONENT, sum.y);
    atomic_add(tile + node + 2 * TILE_COMPONENT, sum.z), atomic_add(tile + node + 3 * TILE_COMPONENT, sum.w);
}
#endif

#define EACH_OF_THREE(k) _Pragma("unroll") for (int k = 0; k < 3; k++)

// A field's value at a particle's own node, and its change from one node to the next. Mass is in w.
typedef struct { float4 value, x, y, z; } Linear;

// For each axis, the weights of the node before the particle's own, of that one, and of the next.
typedef struct { float3 at[3]; } Weights;

// `offset` is from the particle's own node. No weight is 0, so that every node in reach counts as touched.
INLINE Weights weights_of(float3 offset) {
    float3 before = 0.5f - offset, after = 0.5f + offset;
    Weights weights = {{0.5f * before * before + 1e-9f, 0.75f - offset * offset, 0.5f * after * after + 1e-9f}};
    return weights;
}

// Returns the weighted sum of the nodes, and its first moments about the particle's own node.
INLINE Linear gather(const Grid *grid, global const float4 *restrict nodes, int own, float3 offset, uint ghosts) {
    Weights w = weights_of(offset);
    Linear sum = {(float4)0, (float4)0, (float4)0, (float4)0};
    EACH_OF_THREE(z) {
        float4 value = 0, along_x = 0, along_y = 0;
        EACH_OF_THREE(y) {
            global const float4 *row = nodes + (own + (y - 1) * grid->stride.y + (z - 1) * grid->stride.z - 1);
            float4 shares[3];
            EACH_OF_THREE(x) shares[x] = row[x + (ghosts >> (x + 3 * y + 9 * z) & 1 ? (int)grid->cells : 0)] * w.at[x].x;
            float4 line = (shares[0] + shares[1] + shares[2]) * w.at[y].y;
            value += line, along_x += (shares[2] - shares[0]) * w.at[y].y;
            if (y != 1) along_y += y ? line : -line;
        }
        value *= w.at[z].z;
        sum.value += value, sum.x += along_x * w.at[z].z, sum.y += along_y * w.at[z].z;
        if (z != 1) sum.z += z ? value : -value;
    }
    return sum;
}

INLINE void scatter_to_tile(local TileSum *tile, int3 own, float3 offset, Linear field) {
    Weights w = weights_of(offset);
    tile += own.x - 1 + (own.y - 1) * SPAN + (own.z - 1) * TILE_PLANE;
    EACH_OF_THREE(z) EACH_OF_THREE(y) {
        float4 middle = field.value;
        if (y != 1) middle += y ? field.y : -field.y;
        if (z != 1) middle += z ? field.z : -field.z;
        float across = w.at[y].y * w.at[z].z;
        EACH_OF_THREE(x) {
            float4 value = x == 1 ? middle : x ? middle + field.x : middle - field.x;
            add_to_tile(tile, x + y * SPAN + z * TILE_PLANE, value * (across * w.at[x].x));
        }
    }
}

// For a particle that has ghost nodes, or has strayed. `corner` is the tile's.
INLINE void scatter_anywhere(const Grid *grid, const Sums *sums, local TileSum *tile, int3 corner, int3 own, float3 offset,
                             Linear field, uint ghosts) {
    Weights w = weights_of(offset);
#pragma unroll 1
    for (int z = -1; z <= 1; z++)
#pragma unroll 1
        for (int y = -1; y <= 1; y++) {
            float across = (y < 0 ? w.at[0].y : y ? w.at[2].y : w.at[1].y) * (z < 0 ? w.at[0].z : z ? w.at[2].z : w.at[1].z);
            float4 middle = field.value + field.y * (float)y + field.z * (float)z;
            EACH_OF_THREE(x) {
                int3 node = own + (int3)(x - 1, y, z);
                float4 value = (middle + field.x * (float)(x - 1)) * (across * w.at[x].x);
                if (ghosts & 1 || (uint)(node.x | node.y | node.z) >= SPAN) add_to_grid(grid, sums, corner + node, ghosts & 1, value);
                else add_to_tile(tile, node.x + node.y * SPAN + node.z * TILE_PLANE, value);
                ghosts >>= 1;
            }
        }
}

INLINE void scatter(const Grid *grid, const Sums *sums, local TileSum *tile, int3 corner, int3 own, float3 offset,
                    Linear field, uint ghosts) {
    int3 room = (own - 1) | (SPAN - 2 - own);
    if (ghosts || (room.x | room.y | room.z) < 0) scatter_anywhere(grid, sums, tile, corner, own, offset, field, ghosts);
    else scatter_to_tile(tile, own, offset, field);
}

// Adds the tile to the grid, and clears it.
INLINE void flush_tile(const Grid *grid, const Sums *sums, local TileSum *tile, int3 corner) {
#if CELL_GROUP == 1
    for (int k = 0; k < TILE_SIZE; k++) {
        if (tile[k].w == 0) continue;
        add_to_grid(grid, sums, corner + (int3)(k & 7, k >> 3 & 7, k >> 6), false, tile[k]);
        tile[k] = 0;
    }
#else
    for (int k = get_local_id(0); k < 4 * SPAN * SPAN * SPAN; k += get_local_size(0)) {
        int3 node = (int3)(k >> 2 & 7, k >> 5 & 7, k >> 8);
        local int *sum = tile + (k & 3) * TILE_COMPONENT + node.x + node.y * SPAN + node.z * TILE_PLANE;
        if (!*sum) continue;
        atomic_add(sums->nodes + 4 * (size_t)cell_index(grid, corner + node) + (k & 3), *sum);
        if ((k & 3) == 3) touch_block(sums, block_of(grid, corner + node));
        *sum = 0;
    }
#endif
}
