// Two passes of cycle.cl in one launch, for a GPU's small levels, which take less time to run than to launch.
// A work-group keeps the first pass's result in local memory, for its tile and for the rows that border it.
#pragma once
#include "cycle.cl"

#define PATCH_ACROSS (8 / ROW + 2)  // rows
#define PATCH_ROWS (PATCH_ACROSS * 10 * 10)
#define TILE_ROWS (512 / ROW)

#define EACH_TILE(tile, level) for (int tile = get_group_id(0); tile < (level)->tile_count; tile += get_num_groups(0))
#define IN_GROUP(item, count) for (int item = get_local_id(0); item < (count); item += GROUP)

// Offsets are in cells from the tile's corner.
INLINE int3 offset_in_patch(int row) {
    return (int3)((row % PATCH_ACROSS - 1) * ROW, row / PATCH_ACROSS % 10 - 1, row / (PATCH_ACROSS * 10) - 1);
}

INLINE int3 offset_in_tile(int row) { return (int3)(row % (8 / ROW) * ROW, row / (8 / ROW) % 8, row / (64 / ROW)); }

INLINE int row_in_patch(int3 offset) {
    return offset.x / ROW + 1 + (offset.y + 1 + (offset.z + 1) * 10) * PATCH_ACROSS;
}

// Whether a stencil from the tile reaches this row, and the row's own stencil lies in memory. A row of an inactive tile
// gives some finite value, which no unknown is coupled to.
INLINE bool is_needed(const Level *level, int3 corner, int3 offset) {
    int3 cell = corner + offset, is_outside = offset < 0 | offset > 7;
    return is_outside.x + is_outside.y + is_outside.z >= -1 && cell.x >= 0 && cell.x < level->across && cell.y >= 0
           && cell.y * level->across < level->slice && cell.z >= level->lowest && cell.z <= level->highest;
}

INLINE Around patch_around(local const Row *row) {
    Around around = {PRECEDED(*row, ((local const float *)row)[-1]), FOLLOWED(*row, ((local const float *)row)[ROW]),
                     row[-PATCH_ACROSS], row[PATCH_ACROSS], row[-10 * PATCH_ACROSS], row[10 * PATCH_ACROSS]};
    return around;
}

// Presmooths into `spare`, and restricts.
INLINE void descend_level(const Level *level, const Level *coarser, local Row *patch, local HalfRow *residuals) {
    EACH_TILE(tile, level) {
        int3 corner = convert_int3(level->tiles[tile].xyz) * 8;
        IN_GROUP(row, PATCH_ROWS) {
            int3 offset = offset_in_patch(row);
            patch[row] = is_needed(level, corner, offset) ? presmoothed(level, index_of(level, corner + offset)) : 0;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        IN_GROUP(row, TILE_ROWS) {
            int index = index_of(level, corner + offset_in_tile(row));
            local const Row *own = patch + row_in_patch(offset_in_tile(row));
            Mask unknown = unknowns_at(level, index);
            Row residual = has_any(unknown) ? where(unknown, residual_at(level, index, *own, patch_around(own))) : 0;
            ROW_AT(level->spare, index) = *own;
            residuals[row] = residual.even + residual.odd;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        IN_GROUP(row, TILE_ROWS) {
            int3 offset = offset_in_tile(row);
            if ((offset.y | offset.z) & 1) continue;
            HALF_ROW_AT(coarser->rhs, index_of(coarser, (corner + offset) >> 1)) =
                residuals[row] + residuals[row + 8 / ROW] + residuals[row + 64 / ROW] + residuals[row + 72 / ROW];
        }
    }
}

// Prolongs and postsmooths. It returns what postsmooth_level does.
INLINE float ascend_level(const Level *level, const Level *coarser, local Row *patch) {
    Row sum = 0;
    EACH_TILE(tile, level) {
        int3 corner = convert_int3(level->tiles[tile].xyz) * 8;
        IN_GROUP(row, PATCH_ROWS) {
            int3 offset = offset_in_patch(row), cell = corner + offset;
            patch[row] = is_needed(level, corner, offset) ? corrected(level, coarser, level->spare, cell) : 0;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        IN_GROUP(row, TILE_ROWS) {
            int index = index_of(level, corner + offset_in_tile(row));
            local const Row *own = patch + row_in_patch(offset_in_tile(row));
            Row value = has_any(unknowns_at(level, index)) ? relaxed(level, index, GENTLE, *own, patch_around(own)) : 0;
            ROW_AT(level->solution, index) = value;
            sum += value * ROW_AT(level->rhs, index);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    return LANE_SUM(sum);
}
