// The nodes' sums of momentum and mass, and the list of the blocks that have any.
#pragma once
#include "../../_core/simd.cl"
#include "blocks.cl"

// Their fixed-point forms of 1. A speed is at most a cell in a substep, and usually under half of that.
#define MOMENTUM_ONE 0x1p24f
#define MASS_ONE 0x1p22f

// With colliders, the nodes and their blocks are followed by as many ghosts; see walls.cl.
typedef struct {
    global int *nodes;  // four for each
    global uint *is_touched, *touched, *touched_count;
} Sums;

INLINE int4 fixed_point(float4 value) {
#if CELL_GROUP == 1
    int4 sum = convert_int4(value + copysign((float4)0.5f, value));  // PoCL is slow at convert_int_rte
#else
    int4 sum = convert_int4_rte(value);
#endif
    sum.w = max(sum.w, 1);  // a node with no mass would keep an old velocity
    return sum;
}

INLINE void touch_block(const Sums *sums, int block) {
#ifndef NO_STALE_READS
    if (((volatile global uint *)sums->is_touched)[block]) return;  // it is only ever set, so a stale read costs an atomic
#endif
    if (!atomic_xchg(sums->is_touched + block, 1)) sums->touched[atomic_inc(sums->touched_count)] = block;
}

INLINE void add_to_grid(const Grid *grid, const Sums *sums, int3 cell, bool is_ghost, float4 value) {
    int4 sum = fixed_point(value);
    global int *node = sums->nodes + 4 * (cell_index(grid, cell) + (is_ghost ? grid->cells : 0));
    atomic_add(node, sum.x), atomic_add(node + 1, sum.y), atomic_add(node + 2, sum.z), atomic_add(node + 3, sum.w);
    touch_block(sums, block_of(grid, cell) + (is_ghost ? grid->cells / 64 : 0));
}
