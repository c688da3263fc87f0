// A work-group takes a block: one tile of the box of tiles round one body. The blocks of a body are consecutive.
#pragma once
#include "../../../_bodies/body.cl"
#include "../../solids/flags.cl"
#include "../cells.cl"

#define BLOCK_CELLS 512

// A body's tiles. `first`.w is its collider's number, and `size`.w its first block.
typedef struct { int4 first, size; } Span;

typedef struct {
    int body, tile;
    int3 corner;
} Block;

#define BLOCK_PARAMETERS \
    float8 layout, global const uint *active, global const Span *spans, int count, global Body *bodies

static inline int blocks_of(Span span) { return span.size.x * span.size.y * span.size.z; }

static inline Block own_block(const Grid *grid, global const Span *spans, int count) {
    int body = 0, block = get_group_id(0);
    while (body + 1 < count && spans[body + 1].size.w <= block) body++;
    int4 size = spans[body].size;
    int k = block - size.w;
    int3 corner = (spans[body].first.xyz + (int3)(k % size.x, k / size.x % size.y, k / (size.x * size.y))) * TILE_SIDE;
    Block found = {body, tile_of(grid, corner), corner};
    return found;
}

// The body's block at this corner, or -1.
static inline int block_at(Span span, int3 corner) {
    int3 at = corner / TILE_SIDE - span.first.xyz;
    if (any(at < 0) || any(at >= span.size.xyz)) return -1;
    return span.size.w + (at.z * span.size.y + at.y) * span.size.x + at.x;
}

static inline int3 cell_of_block(int3 corner, int k) { return corner + (int3)(k & 7, k >> 3 & 7, k >> 6); }

// Every work-item gets the sum, which is taken in a fixed order.
static inline float8 group_sum(float8 own, local float8 *scratch) {
#if CELL_GROUP > 1
    int item = get_local_id(0);
    scratch[item] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int width = CELL_GROUP / 2; width; width /= 2) {
        if (item < width) scratch[item] += scratch[item + width];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    own = scratch[0];
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    return own;
}

static inline float8 body_sum(Span span, global const float8 *sums, local float8 *scratch) {
    float8 sum = 0;
    for (int k = get_local_id(0); k < blocks_of(span); k += CELL_GROUP) sum += sums[span.size.w + k];
    return group_sum(sum, scratch);
}
