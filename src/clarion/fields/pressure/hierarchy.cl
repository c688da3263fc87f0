// Builds the coarse levels. Each cell stands for eight finer ones, and sums their coefficients, so a wall that closes
// faces stays closed. This is unsmoothed aggregation (Shao, Huang and Michels 2022).
#pragma once
#include "levels.cl"
#include "thin_walls.cl"

// Lists each level's active tiles in order, in one work-group. A coarse tile is active if one of its eight is.
KERNEL void list_tiles(global int *layouts, global ushort4 *tiles, global uint *flags, global int *pockets,
                       int level_count, global const uint *active) {
    local int counts[GROUP];
    int id = get_local_id(0);
    if (id == 0) *pockets = 0;
    int3 finer_shape = 0;
    global const uint *finer = active;
    for (int depth = 0; depth < level_count; depth++) {
        global Layout *layout = (global Layout *)layouts + depth;
        int3 shape = (int3)(layout->across, layout->deep, layout->high) / 8;
        int total = shape.x * shape.y * shape.z, run = (total + GROUP - 1) / GROUP;
        int first = id * run, end = min(first + run, total), count = 0;
        global uint *own = flags + layout->first_tile;
        for (int tile = first; tile < end; tile++) {
            uint flag = depth == 0 ? active[tile] : 0;
            int3 corner = 2 * (int3)(tile % shape.x, tile / shape.x % shape.y, tile / (shape.x * shape.y));
            for (int k = 0; k < 8 && depth > 0; k++) {
                int3 child = min(corner + (int3)(k & 1, k >> 1 & 1, k >> 2), finer_shape - 1);
                flag |= finer[(child.z * finer_shape.y + child.y) * finer_shape.x + child.x];
            }
            own[tile] = flag;
            count += flag != 0;
        }
        counts[id] = count;
        barrier(CLK_LOCAL_MEM_FENCE);
        int place = 0;
        for (int other = 0; other < id; other++) place += counts[other];
        for (int tile = first; tile < end; tile++)
            if (own[tile])
                tiles[layout->first_tile + place++] =
                    (ushort4)(tile % shape.x, tile / shape.x % shape.y, tile / (shape.x * shape.y), 0);
        if (id == GROUP - 1) layout->tile_count = place;
        finer = own, finer_shape = shape;
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    }
}

// Writes the whole of the coarser level, so that no coupling is left over from tiles that were active before.
INLINE void coarsen_level(const Level *fine, const Level *coarser, Layout layout, global const uint *flags) {
    int along = layout.across / ROW, deep = layout.deep / 2;
    EACH(block, along * deep * (layout.high / 2)) {
        int3 corner = (int3)(block % along * ROW, block / along % deep * 2, block / (along * deep) * 2);
        int tile = (corner.z / 8 * (layout.deep / 8) + corner.y / 8) * (layout.across / 8) + corner.x / 8;
        HalfRow x = 0, y = 0, z = 0, sum = 0;
        if (flags[layout.first_tile + tile])
            for (int k = 0; k < 4; k++) {
                int index = index_of(fine, corner + (int3)(0, k & 1, k >> 1));
                Mask unknown = unknowns_at(fine, index);
                if (!has_any(unknown)) continue;
                Around couplings = couplings_around(fine, index);
                Row air = where(unknown, air_coupling(ROW_AT(fine->diagonal, index), couplings));
                Row along_y = where(unknown, k & 1 ? couplings.back : couplings.front);
                Row along_z = where(unknown, k >> 1 ? couplings.above : couplings.below);
                HalfRow left = where(unknown, couplings.left).even, right = where(unknown, couplings.right).odd;
                x += left;
                if (!(k & 1)) y += along_y.even + along_y.odd;
                if (!(k >> 1)) z += along_z.even + along_z.odd;
                Row outward = along_y + along_z + air;
                sum += left + right + outward.even + outward.odd;
            }
        int index = index_of(coarser, corner / 2);
        HALF_ROW_AT(coarser->couplings, index) = COARSE_SCALE * x;
        HALF_ROW_AT(coarser->couplings + coarser->plane, index) = COARSE_SCALE * y;
        HALF_ROW_AT(coarser->couplings + 2 * coarser->plane, index) = COARSE_SCALE * z;
        HALF_ROW_AT(coarser->diagonal, index) = COARSE_SCALE * sum;
        HALF_ROW_AT(coarser->moves, index) = 0;
    }
}

KERNEL void coarsen(LEVEL_PARAMETERS, global const uint *flags, int depth) {
    Level fine = LEVEL(depth), coarser = LEVEL(depth + 1);
    coarsen_level(&fine, &coarser, ((global Layout *)layouts)[depth], flags);
}

KERNEL void find_walls(LEVEL_PARAMETERS, int depth) {
    Level fine = LEVEL(depth), coarser = LEVEL(depth + 1);
    choose_moves(&fine, &coarser);
}

KERNEL void coarsen_at_walls(LEVEL_PARAMETERS, int depth) {
    Level fine = LEVEL(depth), coarser = LEVEL(depth + 1);
    amend_matrix(&fine, &coarser);
}

// Makes the levels below `first`, down to `last`, in one work-group.
KERNEL void coarsen_coarsest(LEVEL_PARAMETERS, global const uint *flags, int first, int last, int minds_walls) {
    for (int depth = first; depth < last; depth++) {
        Level fine = LEVEL(depth), coarser = LEVEL(depth + 1);
        coarsen_level(&fine, &coarser, ((global Layout *)layouts)[depth], flags);
        barrier(CLK_GLOBAL_MEM_FENCE);
        if (minds_walls) choose_moves(&fine, &coarser);
        barrier(CLK_GLOBAL_MEM_FENCE);
        if (minds_walls) amend_matrix(&fine, &coarser);
        barrier(CLK_GLOBAL_MEM_FENCE);
    }
}
