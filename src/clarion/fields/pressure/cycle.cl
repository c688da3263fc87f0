// The passes of a symmetric V-cycle, with red-black Gauss-Seidel smoothing. No pass reads a field that it writes.
#pragma once
#include "levels.cl"

#define RED 0
#define BLACK 1
#ifndef W0
#define W0 1.15f
#define W1 0.0f
#define W2 0.0f
#define W3 1.15f
#endif

INLINE Row relaxation(int3 cell, int colour) {
    return select((Row)(colour ? W2 : W1), (Row)(colour ? W3 : W0), ((LANES + cell.y + cell.z) & 1) == colour);
}

INLINE Row quotient(Row value, Row diagonal) { return where(diagonal > LEAST_DIAGONAL, native_divide(value, diagonal)); }

INLINE Row residual_at(const Level *level, int index, Row own, Around around) {
    return ROW_AT(level->rhs, index) - ROW_AT(level->diagonal, index) * own
           + weighted_sum(couplings_around(level, index), around);
}

INLINE Row relaxed(const Level *level, int index, Row weight, Row own, Around around) {
    Row diagonal = ROW_AT(level->diagonal, index);
    Row value = own + weight * native_divide(residual_at(level, index, own, around), diagonal);
    return where((diagonal > LEAST_DIAGONAL) & is_moderate(value), value);
}

// Relaxes the red cells from zero, and then the black ones.
INLINE void presmooth_level(const Level *level) {
    EACH_ROW(row, level) {
        int3 cell = block_corner(level, row, 1);
        int index = index_of(level, cell);
        if (!any(unknowns_at(level, index))) {
            // A finer level may read this: a sealed pocket that lies within one coarse cell is no unknown there.
            ROW_AT(level->solution, index) = ROW_AT(level->spare, index) = 0;
            continue;
        }
        Around b = values_around(level, level->rhs, index), d = values_around(level, level->diagonal, index);
        Row w = relaxation(cell + (int3)(0, 1, 0), RED);
        Around around = {w * quotient(b.left, d.left), w * quotient(b.right, d.right), w * quotient(b.front, d.front),
                         w * quotient(b.back, d.back), w * quotient(b.below, d.below), w * quotient(b.above, d.above)};
        Row own = relaxation(cell, RED) * quotient(ROW_AT(level->rhs, index), ROW_AT(level->diagonal, index));
        ROW_AT(level->solution, index) = relaxed(level, index, relaxation(cell, BLACK), own, around);
    }
}

// Sums the residuals of each eight cells into the coarser level's right-hand side.
INLINE void restrict_level(const Level *level, const Level *coarser) {
    EACH(block, level->tile_count * (128 / ROW)) {
        int3 corner = block_corner(level, block, 2);
        Row sum = 0;
        for (int k = 0; k < 4; k++) {
            int index = index_of(level, corner + (int3)(0, k & 1, k >> 1));
            Mask unknown = unknowns_at(level, index);
            if (!any(unknown)) continue;
            Around around = values_around(level, level->solution, index);
            sum += where(unknown, residual_at(level, index, ROW_AT(level->solution, index), around));
        }
        HALF_ROW_AT(coarser->rhs, index_of(coarser, corner >> 1)) = sum.even + sum.odd;
    }
}

// Adds the coarser level's solution, and relaxes the black cells. The result is in `spare`.
INLINE void prolong_level(const Level *level, const Level *coarser) {
    EACH_ROW(row, level) {
        int3 cell = block_corner(level, row, 1);
        int index = index_of(level, cell), parent = index_of(coarser, cell >> 1);
        if (!any(unknowns_at(level, index))) continue;
        global const float *error = coarser->solution + parent;
        Row own = DOUBLED(HALF_ROW_AT(error, 0));
        Around around = values_around(level, level->solution, index);
        around.left += PRECEDED(own, error[-1]);
        around.right += FOLLOWED(own, error[ROW / 2]);
        around.front += DOUBLED(HALF_ROW_AT(error, cell.y & 1 ? 0 : -coarser->across));
        around.back += DOUBLED(HALF_ROW_AT(error, cell.y & 1 ? coarser->across : 0));
        around.below += DOUBLED(HALF_ROW_AT(error, cell.z & 1 ? 0 : -coarser->slice));
        around.above += DOUBLED(HALF_ROW_AT(error, cell.z & 1 ? coarser->slice : 0));
        own += ROW_AT(level->solution, index);
        ROW_AT(level->spare, index) = relaxed(level, index, relaxation(cell, BLACK), own, around);
    }
}

// Relaxes the red cells. It returns this work-item's part of the solution's dot product with the right-hand side.
INLINE float postsmooth_level(const Level *level) {
    Row sum = 0;
    EACH_ROW(row, level) {
        int3 cell = block_corner(level, row, 1);
        int index = index_of(level, cell);
        if (!any(unknowns_at(level, index))) continue;
        Around around = values_around(level, level->spare, index);
        Row value = relaxed(level, index, relaxation(cell, RED), ROW_AT(level->spare, index), around);
        ROW_AT(level->solution, index) = value;
        sum += value * ROW_AT(level->rhs, index);
    }
    return LANE_SUM(sum);
}
