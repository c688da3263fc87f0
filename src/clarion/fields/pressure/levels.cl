// The matrix at each level of the multigrid hierarchy, and its seven-point stencil. See hierarchy.py.
#pragma once
#include "rows.cl"

#define LEAST_DIAGONAL 1e-12f  // a cell with less is no unknown
#define ROUNDING 1e-6f  // the share of a diagonal that may be no more than the rounding of its couplings' sum

// Plain sums are twice too stiff for a smooth error, as a coarse level's centres are twice as far apart.
#define COARSE_SCALE 0.5f

typedef struct {
    int across, deep, high;  // in cells, and whole tiles
    int start;  // of its first field in `coarse`
    int plane;  // from one field to the next
    int first_tile;  // of its part of `tiles`
    int tile_count;  // of the tiles that are listed there, which are the active ones
} Layout;

typedef struct {
    global float *couplings, *diagonal, *rhs, *solution, *spare;
    global float *moves;  // on coarse levels; see thin_walls.cl
    global ushort4 *tiles;
    int across, slice, tile_count;
    int lowest, highest;  // the slices that may hold unknowns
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
    Level level = {couplings, diagonal, residual, preconditioned, product, 0, tiles + layout.first_tile,
                   layout.across, layout.across * layout.deep, layout.tile_count,
                   depth == 0, layout.high - 1 - (depth == 0), plane};
    if (depth > 0) {
        level.couplings = coarse + layout.start;
        level.diagonal = level.couplings + 3 * plane;
        level.rhs = level.couplings + 4 * plane;
        level.solution = level.couplings + 5 * plane;
        level.spare = level.couplings + 6 * plane;
        level.moves = level.couplings + 7 * plane;
    }
    return level;
}

INLINE int index_of(const Level *level, int3 cell) { return cell.x + cell.y * level->across + cell.z * level->slice; }

// Loops over this work-item's share of the active tiles, in blocks of ROW by `side` by `side` cells. `corner` is a
// block's first cell. A CPU goes along whole runs of neighbouring tiles, so that it reads memory in order.
#if GROUP == 1
INLINE int run_length(const Level *level, int tile, int end) {
    global const ulong *packed = (global const ulong *)level->tiles + tile;
    int length = 1;
    while (tile + length < end && packed[length] == packed[0] + as_ulong((ushort4)(length, 0, 0, 0))) length++;
    return length;
}

#define EACH_BLOCK(corner, level, side)                                                                            \
    for (int tile_ = share_start((level)->tile_count, 0), end_ = share_start((level)->tile_count, 1), length_;     \
         tile_ < end_ && (length_ = run_length(level, tile_, end_)); tile_ += length_)                             \
        for (int line_ = 0; line_ < 64 / (side * side); line_++)                                                   \
            for (int x_ = (level)->tiles[tile_].x * 8, stop_ = x_ + 8 * length_,                                   \
                     y_ = (level)->tiles[tile_].y * 8 + line_ * side % 8,                                          \
                     z_ = (level)->tiles[tile_].z * 8 + line_ * side / 8 * side; x_ < stop_; x_ += ROW)            \
                for (int3 corner = (int3)(x_, y_, z_), once_ = 1; once_.x; once_.x = 0)
#else
// Neighbouring work-items take the same row of ABREAST tiles. Where most tiles are active, those are one run of memory.
INLINE bool find_block(const Level *level, uint block, uint side, int3 *corner) {
    uint along = 8 / ROW, up = 8 / side, line = block / (along * ABREAST);
    uint tile = line / (up * up) * ABREAST + block / along % ABREAST;
    if (tile >= level->tile_count) return false;
    *corner = convert_int3(level->tiles[tile].xyz) * 8
              + (int3)(block % along * ROW, line % up * side, line / up % up * side);
    return true;
}

#define EACH_BLOCK(corner, level, side)                                                      \
    for (int3 corner, block_ = get_global_id(0); find_block(level, block_.x, side, &corner); \
         block_.x += get_global_size(0))
#endif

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

INLINE Around plus_scaled(Around a, float scale, Around b) {
    Around sum = {a.left + scale * b.left, a.right + scale * b.right, a.front + scale * b.front,
                  a.back + scale * b.back, a.below + scale * b.below, a.above + scale * b.above};
    return sum;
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
