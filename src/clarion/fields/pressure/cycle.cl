// The passes of a symmetric V-cycle, with Chebyshev smoothing (Adams 2003). No pass reads a field that it writes.
#pragma once
#include "levels.cl"

// The weights of the two Jacobi steps. Together they shrink every error that the coarser level cannot see.
#define GENTLE 0.6f
#define STRONG 1.6f

INLINE Row first_step(Row rhs, Row diagonal) {
    return where(diagonal > LEAST_DIAGONAL, GENTLE * native_divide(rhs, diagonal));
}

INLINE Row residual_at(const Level *level, int index, Row own, Around around) {
    return ROW_AT(level->rhs, index) - ROW_AT(level->diagonal, index) * own
           + weighted_sum(couplings_around(level, index), around);
}

INLINE Row relaxed(const Level *level, int index, float weight, Row own, Around around) {
    Row diagonal = ROW_AT(level->diagonal, index);
    Row value = own + weight * native_divide(residual_at(level, index, own, around), diagonal);
    return where((diagonal > LEAST_DIAGONAL) & is_moderate(value), value);
}

// Takes both steps from zero. The first needs no neighbours, so it is worked out again for each.
INLINE Row presmoothed(const Level *level, int index) {
    if (!has_any(unknowns_at(level, index))) return 0;
    Around b = values_around(level, level->rhs, index), d = values_around(level, level->diagonal, index);
    Around around = {first_step(b.left, d.left), first_step(b.right, d.right), first_step(b.front, d.front),
                     first_step(b.back, d.back), first_step(b.below, d.below), first_step(b.above, d.above)};
    return relaxed(level, index, STRONG, first_step(ROW_AT(level->rhs, index), ROW_AT(level->diagonal, index)), around);
}

// Adds the coarser level's solution to `estimate`, and takes one step.
INLINE Row corrected(const Level *level, const Level *coarser, global const float *estimate, int3 cell) {
    int index = index_of(level, cell);
    if (!has_any(unknowns_at(level, index))) return 0;
    global const float *error = coarser->solution + index_of(coarser, cell >> 1);
    Row own = DOUBLED(HALF_ROW_AT(error, 0));
    Around around = values_around(level, estimate, index);
    around.left += PRECEDED(own, error[-1]);
    around.right += FOLLOWED(own, error[ROW / 2]);
    around.front += DOUBLED(HALF_ROW_AT(error, cell.y & 1 ? 0 : -coarser->across));
    around.back += DOUBLED(HALF_ROW_AT(error, cell.y & 1 ? coarser->across : 0));
    around.below += DOUBLED(HALF_ROW_AT(error, cell.z & 1 ? 0 : -coarser->slice));
    around.above += DOUBLED(HALF_ROW_AT(error, cell.z & 1 ? coarser->slice : 0));
    return relaxed(level, index, STRONG, own + ROW_AT(estimate, index), around);
}

// It writes rows with no unknown too. A finer level reads those where a sealed pocket lies within one coarse cell.
INLINE void presmooth_level(const Level *level) {
    EACH_BLOCK(cell, level, 1) {
        int index = index_of(level, cell);
        ROW_AT(level->solution, index) = presmoothed(level, index);
    }
}

// Sums the residuals of each eight cells into the coarser level's right-hand side.
INLINE void restrict_level(const Level *level, const Level *coarser) {
    EACH_BLOCK(corner, level, 2) {
        Row sum = 0;
        for (int k = 0; k < 4; k++) {
            int index = index_of(level, corner + (int3)(0, k & 1, k >> 1));
            Mask unknown = unknowns_at(level, index);
            if (!has_any(unknown)) continue;
            Around around = values_around(level, level->solution, index);
            sum += where(unknown, residual_at(level, index, ROW_AT(level->solution, index), around));
        }
        HALF_ROW_AT(coarser->rhs, index_of(coarser, corner >> 1)) = sum.even + sum.odd;
    }
}

INLINE void prolong_level(const Level *level, const Level *coarser) {
    EACH_BLOCK(cell, level, 1) {
        ROW_AT(level->spare, index_of(level, cell)) = corrected(level, coarser, level->solution, cell);
    }
}

// Takes the other step. It returns this work-item's part of the solution's dot product with the right-hand side.
INLINE float postsmooth_level(const Level *level) {
    Row sum = 0;
    EACH_BLOCK(cell, level, 1) {
        int index = index_of(level, cell);
        if (!has_any(unknowns_at(level, index))) continue;
        Around around = values_around(level, level->spare, index);
        Row value = relaxed(level, index, GENTLE, ROW_AT(level->spare, index), around);
        ROW_AT(level->solution, index) = value;
        sum += value * ROW_AT(level->rhs, index);
    }
    return LANE_SUM(sum);
}
