// Lists the blocks that hold particles, and gives each sorted particle its place in the planes.
#include "blocks.cl"

// On a GPU neighbouring work-items take different cells, as their atomics would otherwise wait for each other.
#define INTERLEAVED_RANKS (CELL_GROUP > 1 ? 16 : 0)

// `places` receives the sorted particle at each place, and its cell.
// The order of the blocks varies, but no result depends on it.
kernel void arrange_blocks(float8 layout, global const uint *restrict starts, global Block *restrict blocks,
                           global uint *counts, global uint2 *restrict places) {
    const Grid grid = grid_of(layout);
    if (get_global_id(0) >= grid.cells / 64) return;
    Block block = {block_corner(&grid, get_global_id(0))};
    for (int k = 0; k < 64; k += BLOCK_SIDE) {
        int cell = cell_index(&grid, block.corner + cell_in_block(k));
        block.count += starts[cell + BLOCK_SIDE] - starts[cell];
    }
    if (!block.count) return;
    uint place = block.first = atomic_add(counts + PLACED_PARTICLES, block.count);
    blocks[atomic_inc(counts + LISTED_BLOCKS)] = block;
    for (uint rank = 0; rank <= INTERLEAVED_RANKS && place < block.first + block.count; rank++)
#pragma unroll 8
        for (int k = 0; k < 64; k++) {
            int cell = cell_index(&grid, block.corner + cell_in_block(k));
            uint j = starts[cell] + rank, end = starts[cell + 1];
            if (rank < INTERLEAVED_RANKS) end = min(end, j + 1);
            for (; j < end; j++) places[place++] = (uint2)(j, cell);
        }
}
