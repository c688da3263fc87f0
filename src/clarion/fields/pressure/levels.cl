// The matrix at each level of the multigrid hierarchy, and its seven-point stencil. See hierarchy.py.
#pragma once
#include "rows.cl"

#define LEAST_DIAGONAL 1e-12f  // a cell with less is no unknown
#define ROUNDING 1e-6f  // the share of a diagonal that may be no more than the rounding of its couplings' sum

typedef struct {
    int across, deep, high;  // in cells, and whole tiles
    int start;  // of its first field in `coarse`
    int plane;  // from one field to the next
    int first_tile;  // of its part of `tiles`
    int tile_count;  // of the tiles that are listed there, which are the active ones
} Layout;

typedef struct {
    global float *couplings, *diagonal, *rhs, *solution, *spare;
    global ushort4 *tiles;
    int across, slice, tile_count;
    size_t plane;
} Level;

// The finest level takes the conjugate gradients' residual as its right-hand side, and borrows their product.
#define LEVEL_PARAMETERS                                                                                          \
    global float *couplings, global float *diagonal, global float *residual, global float *preconditioned,        \
        global float *product, global float *coarse, global int *layouts, global ushort4 *tiles
#define LEVEL(depth) level_at(couplings, diagonal, residual, preconditioned, product, coarse, layouts, tiles, depth)

INLINE Level level_at(LEVEL_PARAMETERS, int depth) {
    Layout layout = ((global Layout *)layouts)[depth];
    size_t plane = layout.plane;
    Level level = {couplings, diagonal, residual, preconditioned, product, tiles + layout.first_tile,
                   layout.across, layout.across * layout.deep, layout.tile_count, plane};
    if (depth > 0) {
        level.couplings = coarse + layout.start;
        level.diagonal = level.couplings + 3 * plane;
        level.rhs = level.couplings + 4 * plane;
        level.solution = level.couplings + 5 * plane;
        level.spare = level.couplings + 6 * plane;
    }
    return level;
}

INLINE int index_of(const Level *level, int3 cell) { return cell.x + cell.y * level->across + cell.z * level->slice; }

// The active tiles are divided into blocks of ROW by `side` by `side` cells. This gives a block's first cell.
INLINE int3 block_corner(const Level *level, uint block, uint side) {
    uint along = 8 / ROW, up = 8 / side;
    ushort4 tile = level->tiles[block / (along * up * up)];
    return (int3)(tile.x * 8 + block % along * ROW, tile.y * 8 + block / along % up * side,
                  tile.z * 8 + block / (along * up) % up * side);
}

#define EACH_ROW(row, level) EACH(row, (level)->tile_count * (512 / ROW))

INLINE Mask unknowns_at(const Level *level, int index) { return ROW_AT(level->diagonal, index) > LEAST_DIAGONAL; }

// A value for each of a row's six neighbours. Only a row that holds an unknown has them all in memory.
typedef struct {
    Row left, right, front, back, below, above;
} Around;

INLINE Around values_around(const Level *level, global const float *field, int index) {
    Row row = ROW_AT(field, index);
    Around around = {PRECEDED(row, field[index - 1]), FOLLOWED(row, field[index + ROW]),
                     ROW_AT(field, index - level->across), ROW_AT(field, index + level->across),
                     ROW_AT(field, index - level->slice), ROW_AT(field, index + level->slice)};
    return around;
}

INLINE Around couplings_around(const Level *level, int index) {
    global const float *x = level->couplings, *y = x + level->plane, *z = y + level->plane;
    Row left = ROW_AT(x, index);
    Around around = {left, FOLLOWED(left, x[index + ROW]), ROW_AT(y, index), ROW_AT(y, index + level->across),
                     ROW_AT(z, index), ROW_AT(z, index + level->slice)};
    return around;
}

INLINE Row sum_around(Around a) { return (a.left + a.right) + (a.front + a.back) + (a.below + a.above); }

INLINE Row weighted_sum(Around weights, Around a) {
    return (weights.left * a.left + weights.right * a.right) + (weights.front * a.front + weights.back * a.back)
           + (weights.below * a.below + weights.above * a.above);
}

// What a diagonal has beyond its couplings: the cell's coupling to the air, where the solution is zero.
INLINE Row air_coupling(Row diagonal, Around couplings) {
    Row excess = diagonal - sum_around(couplings);
    return where(excess > ROUNDING * diagonal, excess);
}
