// Preconditioned conjugate gradients. A dot product is left as one partial sum for each work-group, and every group of
// the kernel that needs it adds those up for itself. So it takes no launch of its own, and no atomics.
#include "cycle.cl"
#include "fused.cl"
#include "hierarchy.cl"
#include "pockets.cl"
#include "thin_walls.cl"

// The dot products, in `sums`: residual with preconditioned, direction with product, and two squared norms.
enum { ALIGNMENT, CURVATURE, RESIDUAL_NORM, RHS_NORM };

typedef struct {
    float iterations, residual, tolerance;  // the host reads these three
    float is_done;
    float last_alignment;  // 0 before the first iteration
    float beta;  // the share of the last direction in the next
} Progress;

#define PARAMETERS LEVEL_PARAMETERS, global float *direction, global float *sums, global float *scalars, int groups
#define PROGRESS ((global Progress *)scalars)
#define SHARE(which, value) share(sums + (which) * groups, value, scratch)
#define TOTAL(which) total(sums + (which) * groups, groups, scratch)

INLINE void share(global float *parts, float value, local float *scratch) {
    value = group_sum(value, scratch);
    if (get_local_id(0) == 0) parts[get_group_id(0)] = value;
}

INLINE float total(global const float *parts, int count, local float *scratch) {
    float sum = 0;
    for (int part = get_local_id(0); part < count; part += GROUP) sum += parts[part];
    return group_sum(sum, scratch);
}

INLINE float ratio_or_zero(float above, float below) {
    return below > 0 && fabs(above / below) < 1e30f ? above / below : 0;
}

// Starts from zero, with the guess as the first direction. The step along it scales the guess to fit best, so a stale
// one does no harm.
KERNEL void begin(PARAMETERS, global const int *pockets, global const float *rhs, global float *x, int has_guess,
                  float tolerance) {
    local float scratch[SCRATCH_SIZE];
    Level level = LEVEL(0);
    Row alignment = 0, norm = 0;
    EACH_BLOCK(corner, &level, 1) {
        int index = index_of(&level, corner);
        Mask unknown = unknowns_at(&level, index);
        Row b = where(unknown, ROW_AT(rhs, index)), guess = has_guess ? ROW_AT(x, index) : 0;
        norm += b * b;
        b = where(is_moderate(b), b);
        guess = where(unknown & is_moderate(guess), guess);
        alignment += b * guess;
        ROW_AT(residual, index) = b;
        ROW_AT(direction, index) = guess;
        ROW_AT(x, index) = 0;
        if (*pockets) ROW_AT(preconditioned, index) = ROW_AT(product, index) = 0;  // for the pockets' sums
    }
    SHARE(ALIGNMENT, LANE_SUM(alignment));
    SHARE(RHS_NORM, LANE_SUM(norm));
    SHARE(RESIDUAL_NORM, LANE_SUM(norm));
    if (get_global_id(0) == 0) {
        Progress progress = {0, 0, tolerance, 0, 0, 0};
        *PROGRESS = progress;
    }
}

KERNEL void sum_excess(PARAMETERS, global const int *labels, global const int *pockets) {
    local float scratch[SCRATCH_SIZE];
    if (!*pockets) return;
    Level level = LEVEL(0);
    float given = TOTAL(RHS_NORM);
    if (isnormal(given)) sum_pockets(&level, labels, pocket_sums(&level, sqrt(given)));
}

KERNEL void remove_excess(PARAMETERS, global const int *labels, global const int *pockets) {
    local float scratch[SCRATCH_SIZE];
    if (!*pockets) return;
    Level level = LEVEL(0);
    float given = TOTAL(RHS_NORM);
    PocketSums excess = pocket_sums(&level, isnormal(given) ? sqrt(given) : 0);
    Row alignment = 0, norm = 0;
    EACH_BLOCK(corner, &level, 1) {
        int index = index_of(&level, corner);
        if (has_any(*(global const Mask *)(labels + index) != AIR))
            for (int cell = index; cell < index + ROW; cell++)
                residual[cell] -= excess_at(&level, labels, excess, cell);
        Row b = ROW_AT(residual, index);
        alignment += b * ROW_AT(direction, index);
        norm += b * b;
    }
    SHARE(ALIGNMENT, LANE_SUM(alignment));
    SHARE(RESIDUAL_NORM, LANE_SUM(norm));
}

// An iteration's first kernel, which is on the finest level, decides this. Once the residual is small enough it stays
// as it is, and all later kernels do nothing.
INLINE bool has_converged(global Progress *progress, global const float *sums, int groups, int depth,
                          local float *scratch) {
    float left = total(sums + RESIDUAL_NORM * groups, depth ? 0 : groups, scratch);
    float given = total(sums + RHS_NORM * groups, depth ? 0 : groups, scratch);
    if (depth > 0) return progress->is_done;
    bool is_done = !(sqrt(left) > progress->tolerance * sqrt(given));
    if (get_global_id(0) == 0) progress->is_done = is_done, progress->iterations += !is_done;
    return is_done;
}

KERNEL void presmooth(PARAMETERS, int depth) {
    local float scratch[SCRATCH_SIZE];
    Level level = LEVEL(depth);
    if (!has_converged(PROGRESS, sums, groups, depth, scratch)) presmooth_level(&level);
}

KERNEL void restrict_residual(PARAMETERS, int depth) {
    Level level = LEVEL(depth), coarser = LEVEL(depth + 1);
    if (!PROGRESS->is_done) restrict_level(&level, &coarser);
}

KERNEL void restrict_at_walls(PARAMETERS, int depth, int is_fused) {
    Level level = LEVEL(depth), coarser = LEVEL(depth + 1);
    if (!PROGRESS->is_done) amend_restriction(&level, &coarser, is_fused ? level.spare : level.solution);
}

KERNEL void prolong_at_walls(PARAMETERS, int depth, int is_fused) {
    Level level = LEVEL(depth), coarser = LEVEL(depth + 1);
    if (!PROGRESS->is_done) amend_prolongation(&level, &coarser, is_fused ? level.spare : level.solution);
}

// The cycle from level `first` to the single cell of level `last` and back, in one work-group.
KERNEL void cycle_coarsest(PARAMETERS, int first, int last, int minds_walls) {
    if (PROGRESS->is_done) return;
    for (int depth = first; depth <= last; depth++) {
        Level level = LEVEL(depth), coarser = LEVEL(min(depth + 1, last));
        presmooth_level(&level);
        barrier(CLK_GLOBAL_MEM_FENCE);
        if (depth < last) restrict_level(&level, &coarser);
        barrier(CLK_GLOBAL_MEM_FENCE);
        if (depth < last && minds_walls) amend_restriction(&level, &coarser, level.solution);
        barrier(CLK_GLOBAL_MEM_FENCE);
    }
    for (int depth = last - 1; depth >= first; depth--) {
        Level level = LEVEL(depth), coarser = LEVEL(depth + 1);
        if (minds_walls) amend_prolongation(&level, &coarser, level.solution);
        barrier(CLK_GLOBAL_MEM_FENCE);
        prolong_level(&level, &coarser);
        barrier(CLK_GLOBAL_MEM_FENCE);
        postsmooth_level(&level);
        barrier(CLK_GLOBAL_MEM_FENCE);
    }
}

KERNEL void prolong(PARAMETERS, int depth) {
    Level level = LEVEL(depth), coarser = LEVEL(depth + 1);
    if (!PROGRESS->is_done) prolong_level(&level, &coarser);
}

KERNEL void postsmooth(PARAMETERS, int depth) {
    local float scratch[SCRATCH_SIZE];
    if (PROGRESS->is_done) return;
    Level level = LEVEL(depth);
    float alignment = postsmooth_level(&level);
    if (depth == 0) SHARE(ALIGNMENT, alignment);
}

#if GROUP > 1
KERNEL void descend(PARAMETERS, int depth) {
    local float scratch[SCRATCH_SIZE];
    local Row patch[PATCH_ROWS];
    local HalfRow residuals[TILE_ROWS];
    Level level = LEVEL(depth), coarser = LEVEL(depth + 1);
    if (has_converged(PROGRESS, sums, groups, depth, scratch)) level.tile_count = 0;
    descend_level(&level, &coarser, patch, residuals);
}

KERNEL void ascend(PARAMETERS, int depth) {
    local float scratch[SCRATCH_SIZE];
    local Row patch[PATCH_ROWS];
    Level level = LEVEL(depth), coarser = LEVEL(depth + 1);
    if (PROGRESS->is_done) level.tile_count = 0;
    float alignment = group_sum(ascend_level(&level, &coarser, patch), scratch);
    if (depth == 0 && get_local_id(0) == 0) sums[ALIGNMENT * groups + get_group_id(0)] = alignment;
}
#endif

// The new direction is the preconditioned residual, plus beta times the old one. `multiply` and `advance` can each work
// that out as they go, so this runs only when a caller's kernels must see it.
KERNEL void turn(PARAMETERS) {
    local float scratch[SCRATCH_SIZE];
    if (PROGRESS->is_done) return;
    Level level = LEVEL(0);
    float beta = ratio_or_zero(TOTAL(ALIGNMENT), PROGRESS->last_alignment);
    EACH_BLOCK(corner, &level, 1) {
        int index = index_of(&level, corner);
        if (!has_any(unknowns_at(&level, index))) continue;
        Row value = ROW_AT(preconditioned, index) + beta * ROW_AT(direction, index);
        ROW_AT(direction, index) = where(is_moderate(value), value);
    }
}

// Differences are taken first, so that a deep pool's large pressures do not drown their small gradients in rounding.
KERNEL void multiply(PARAMETERS, int must_turn) {
    local float scratch[SCRATCH_SIZE];
    if (PROGRESS->is_done) return;
    Level level = LEVEL(0);
    float beta = ratio_or_zero(TOTAL(ALIGNMENT), PROGRESS->last_alignment);
    if (get_global_id(0) == 0) PROGRESS->beta = beta;
    Row curvature = 0;
    EACH_BLOCK(corner, &level, 1) {
        int index = index_of(&level, corner);
        Mask unknown = unknowns_at(&level, index);
        if (!has_any(unknown)) continue;
        Row own = ROW_AT(direction, index);
        Around a = values_around(&level, direction, index), weights = couplings_around(&level, index);
        if (must_turn) {
            own = ROW_AT(preconditioned, index) + beta * own;
            a = plus_scaled(values_around(&level, preconditioned, index), beta, a);
        }
        Around drops = {own - a.left, own - a.right, own - a.front, own - a.back, own - a.below, own - a.above};
        Row value = weighted_sum(weights, drops) + air_coupling(ROW_AT(diagonal, index), weights) * own;
        value = where(unknown & is_moderate(value), value);
        ROW_AT(product, index) = value;
        curvature += value * own;
    }
    SHARE(CURVATURE, LANE_SUM(curvature));
}

// Runs after a caller's kernels have added to the product, perhaps outside the unknowns too.
KERNEL void measure_curvature(PARAMETERS) {
    local float scratch[SCRATCH_SIZE];
    Level level = LEVEL(0);
    Row curvature = 0;
    EACH_BLOCK(corner, &level, 1) {
        int index = index_of(&level, corner);
        Row value = ROW_AT(product, index);
        ROW_AT(product, index) = value = where(unknowns_at(&level, index) & is_moderate(value), value);
        curvature += value * ROW_AT(direction, index);
    }
    SHARE(CURVATURE, LANE_SUM(curvature));
}

KERNEL void advance(PARAMETERS, int must_turn, global float *x) {
    local float scratch[SCRATCH_SIZE];
    if (PROGRESS->is_done) return;
    Level level = LEVEL(0);
    float alignment = TOTAL(ALIGNMENT), alpha = ratio_or_zero(alignment, TOTAL(CURVATURE));
    // A guess that is nearly constant in a sealed pocket has no curvature to speak of.
    if (PROGRESS->iterations == 0) alpha = clamp(alpha, 0.0f, 4.0f);
    float beta = PROGRESS->beta;
    Row norm = 0;
    EACH_BLOCK(corner, &level, 1) {
        int index = index_of(&level, corner);
        if (!has_any(unknowns_at(&level, index))) continue;
        Row way = ROW_AT(direction, index);
        if (must_turn) ROW_AT(direction, index) = way = ROW_AT(preconditioned, index) + beta * way;
        Row moved = ROW_AT(x, index) + alpha * way;
        Row left = ROW_AT(residual, index) - alpha * ROW_AT(product, index);
        ROW_AT(x, index) = where(is_moderate(moved), moved);
        ROW_AT(residual, index) = left;
        norm += left * left;
    }
    SHARE(RESIDUAL_NORM, LANE_SUM(norm));
    if (get_global_id(0) == 0 && PROGRESS->iterations > 0) PROGRESS->last_alignment = alignment;
}

// One work-group. A right-hand side that is not finite is reported as the largest residual.
KERNEL void report(PARAMETERS) {
    local float scratch[SCRATCH_SIZE];
    float left = TOTAL(RESIDUAL_NORM), given = TOTAL(RHS_NORM);
    if (get_global_id(0) == 0)
        PROGRESS->residual = isfinite(left) && isfinite(given) ? ratio_or_zero(sqrt(left), sqrt(given)) : FLT_MAX;
}
