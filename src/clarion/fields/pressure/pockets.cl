// Finds the pockets that no air touches. Their blocks of the matrix are singular, and have a solution only if the
// right-hand side sums to zero over each, so any excess is taken out of it.
//
// `labels` is a union-find forest (Jaiganesh and Burtscher 2018). A cell's label is a cell of lower index in the same
// pocket, or AIR. A root's label is negative. The order of the unions varies, but a pocket's root is its first cell.
#pragma once
#include "levels.cl"

#define AIR 0  // the grid's first cell, which is never an unknown
#define ROOT (-1)  // less the pocket's volume, once that is known

// A stale label is still an ancestor, so these races are harmless. Oclgrind cannot know that.
#ifdef NO_STALE_READS
#define READ_LABEL(cell) atomic_or(labels + (cell), 0)
#define WRITE_LABEL(cell, label) atomic_xchg(labels + (cell), label)
#else
#define READ_LABEL(cell) ((volatile global int *)labels)[cell]
#define WRITE_LABEL(cell, label) (((volatile global int *)labels)[cell] = (label))
#endif

#define LANE(mask, lane) ((const int *)&(mask))[lane]

// In sixteenths of a cell. A sliver beside a wall gets none of the excess, which would make a jet through its faces.
INLINE int volume_of(float diagonal) { return min(diagonal, 1.0f) * 16; }

INLINE Mask touches_air(const Level *level, int index, Around couplings) {
    return air_coupling(ROW_AT(level->diagonal, index), couplings) > 0;
}

// Links each cell to the air, or else to its first low neighbour. `pockets` counts the roots.
KERNEL void link_cells(LEVEL_PARAMETERS, global int *labels, global int *pockets) {
    Level level = LEVEL(0);
    int roots = 0;
    EACH_BLOCK(corner, &level, 1) {
        int index = index_of(&level, corner);
        Mask unknown = unknowns_at(&level, index), links = AIR;
        if (has_any(unknown)) {
            Around c = couplings_around(&level, index);
            Mask cells = index + LANES;
            links = select((Mask)ROOT, cells - level.slice, c.below > 0);
            links = select(links, cells - level.across, c.front > 0);
            // A row that is joined throughout links straight to the cell before it, which keeps the chains short.
            links = select(links, !has_any(c.left <= 0) ? (Mask)(index - 1) : cells - 1, c.left > 0);
            links = select((Mask)AIR, links, unknown & ~touches_air(&level, index, c));
            roots += LANE_SUM(where(links == ROOT, 1));
        }
        *(global Mask *)(labels + index) = links;
    }
    if (roots) atomic_add(pockets, roots);
}

// It halves the path on its way.
INLINE int find_root(global int *labels, int cell) {
    for (int parent; cell != AIR && (parent = READ_LABEL(cell)) >= 0;) {
        int next = READ_LABEL(parent);
        if (next < 0) return parent;
        WRITE_LABEL(cell, next);
        cell = next;
    }
    return cell;
}

static void unite(global int *labels, global int *pockets, int a, int b) {
    while ((a = find_root(labels, a)) != (b = find_root(labels, b)))
        if (atomic_cmpxchg(labels + max(a, b), ROOT, min(a, b)) == ROOT) {
            atomic_dec(pockets);
            return;
        }
}

// Unites across the faces that the links left out. A face is skipped where three earlier ones lead round it.
KERNEL void join_cells(LEVEL_PARAMETERS, global int *labels, global int *pockets) {
    Level level = LEVEL(0);
    global const float *along_x = couplings, *along_y = along_x + level.plane, *along_z = along_y + level.plane;
    EACH_BLOCK(corner, &level, 1) {
        int index = index_of(&level, corner);
        if (!has_any(unknowns_at(&level, index))) continue;
        Around c = couplings_around(&level, index);
        Mask aired = touches_air(&level, index, c), left = c.left > 0, front = c.front > 0, below = c.below > 0;
        Mask round_y = left & (ROW_AT(along_x, index - level.across) > 0) & (PRECEDED(c.front, along_y[index - 1]) > 0);
        Mask round_z = left & (ROW_AT(along_x, index - level.slice) > 0) & (PRECEDED(c.below, along_z[index - 1]) > 0);
        round_z |= front & (ROW_AT(along_y, index - level.slice) > 0) & (ROW_AT(along_z, index - level.across) > 0);
        Mask faces = (left & aired & 1) | (front & (aired | left) & ~round_y & 2)
                     | (below & (aired | left | front) & ~round_z & 4);
        if (!has_any(faces != 0)) continue;
        for (int lane = 0; lane < ROW; lane++)
            for (int axis = 0; axis < 3; axis++)
                if (LANE(faces, lane) >> axis & 1)
                    unite(labels, pockets, index + lane,
                          index + lane - (axis == 0 ? 1 : axis == 1 ? level.across : level.slice));
    }
}

// Labels each cell with its root, and each root with its pocket's volume.
KERNEL void measure_pockets(LEVEL_PARAMETERS, global int *labels, global int *pockets) {
    if (!*pockets) return;
    Level level = LEVEL(0);
    int pocket = AIR, volume = 0;
    EACH_BLOCK(corner, &level, 1) {
        int index = index_of(&level, corner);
        if (!has_any(unknowns_at(&level, index))) continue;
        for (int cell = index; cell < index + ROW; cell++) {
            int root = cell;
            for (int parent; root != AIR && (parent = READ_LABEL(root)) >= 0;) root = parent;
            if (root != cell) WRITE_LABEL(cell, root);
            if (root == AIR) continue;
            if (root != pocket && volume) atomic_sub(labels + pocket, volume), volume = 0;
            pocket = root, volume += volume_of(diagonal[cell]);
        }
    }
    if (volume) atomic_sub(labels + pocket, volume);
}

// A pocket's sum is a 64-bit integer, kept in two vectors at its root, so the order of the additions does not matter.
typedef struct {
    global uint *low, *high;
    float unit;
} PocketSums;

INLINE PocketSums pocket_sums(const Level *level, float rhs_norm) {
    PocketSums sums = {(global uint *)level->solution, (global uint *)level->spare, rhs_norm * 0x1p-44f};
    return sums;
}

INLINE void add_to_pocket(PocketSums sums, int root, long amount) {
    if (!amount) return;
    uint low = amount, carry = atomic_add(sums.low + root, low) + low < low;
    atomic_add(sums.high + root, (uint)(amount >> 32) + carry);
}

INLINE void sum_pockets(const Level *level, global const int *labels, PocketSums sums) {
    int pocket = AIR;
    long amount = 0;
    EACH_BLOCK(corner, level, 1) {
        int index = index_of(level, corner);
        if (!has_any(*(global const Mask *)(labels + index) != AIR)) continue;
        for (int cell = index; cell < index + ROW; cell++) {
            int root = labels[cell] < 0 ? cell : labels[cell];
            if (root == AIR) continue;
            if (root != pocket) add_to_pocket(sums, pocket, amount), amount = 0;
            pocket = root, amount += (long)(level->rhs[cell] / sums.unit);
        }
    }
    add_to_pocket(sums, pocket, amount);
}

// A cell's share of its pocket's sum.
INLINE float excess_at(const Level *level, global const int *labels, PocketSums sums, int cell) {
    int root = labels[cell] < 0 ? cell : labels[cell];
    if (root == AIR) return 0;
    int volume = ROOT - labels[root];
    float share = volume ? (float)volume_of(level->diagonal[cell]) / volume : cell == root;
    return share * sums.unit * (long)upsample(sums.high[root], sums.low[root]);
}
