// Transfers the particles' mass and momentum to the grid, by the affine particle-in-cell method (Jiang et al. 2015).
//
// A work-item sums its cell's particles in their sorted order, and adds the sums to the grid as fixed-point integers.
// So the result does not depend on timing. A CPU takes no two tiles that touch at once, and so needs no atomics.
#include <clarion/quirks.h>
#include "../neighbours/affine.cl"
#include "wall_cells.cl"

#define ONE 0x1p20f      // the fixed-point form of one particle's weight
#define MOST_SUMMED 64u  // of a cell's particles; more could overflow

// The faces hold integers until `normalise` has run.
#if CELL_GROUP == 1
#define ADD(target, value) (*(global int *)(target) += (int)((value) + copysign(0.5f, value)))  // PoCL is slow at convert_int_rte
#else
#define ADD(target, value) atomic_add((global int *)(target), convert_int_rte(value))
#endif

#define INLINE static inline __attribute__((always_inline))
#define EACH_OF_NINE(b, c) _Pragma("unroll") for (int c = 0; c < 3; c++) _Pragma("unroll") for (int b = 0; b < 3; b++)

// A float16 holds a value for each of 3 by 3 cells across an axis, at b + 4 c.
typedef union { float16 all; float at[16]; } Patch;

INLINE float16 along_b(float4 v) { return (float16)(v, v, v, v); }
INLINE float16 along_c(float4 v) { return (float16)(v.xxxx, v.yyyy, v.zzzz, v.wwww); }

// The linear weights of the centres of the cell before, this one and the next, for a place from 0 to 1 in this cell.
INLINE float4 centre_weights(float f) { return (float4)(fmax(0.5f - f, 0.0f), 1 - fabs(f - 0.5f), fmax(f - 0.5f, 0.0f), 0); }

// 1 for the centres of one layer that a particle sees, and 0 for the others. Layer 1 is that of its own cell.
static float16 visible_in_layer(uint visible, int axis, float3 f, int layer) {
    int3 first = -(f >= 0.5f), bit = ROTATED((int3)(1, 2, 4), axis);
    Patch seen = {(float16)0};
    EACH_OF_NINE(b, c) {
        int3 corner = (int3)(layer, b, c) - first;
        int3 bits = corner * bit;
        if (all(corner >= 0) && all(corner <= 1)) seen.at[b + 4 * c] = visible >> (bits.x + bits.y + bits.z) & 1;
    }
    return seen.all;
}

// The greatest speed, which scales the momenta. `top_speed` holds the bits of its square.
INLINE float speed_scale(global const uint *top_speed) { return fmax(sqrt(as_float(*top_speed)), 1e-12f); }

// Clears the tiles that particles have reached or left, and notes which are active now.
kernel void clear_tiles(float8 layout, global uint *wanted, global uint *active, global float *velocity,
                        global float *weight, global int *mass, global float *fraction, global float *pressure) {
    const Grid grid = grid_of(layout);
    uint tile = group_tile(&grid), is_wanted = wanted[tile], was_active = active[tile];
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (!is_wanted && !was_active) return;
    if (get_local_id(0) == 0) active[tile] = is_wanted, wanted[tile] = 0;
    EACH_CELL_OF_TILE(cell, &grid) {
        int index = cell_index(&grid, cell);
        for (int axis = 0; axis < 3; axis++) velocity[axis * grid.cells + index] = weight[axis * grid.cells + index] = 0;
        mass[index] = 0;
        if (!is_wanted) fraction[index] = pressure[index] = 0;
    }
}

// `parity` chooses every other tile along each axis, or all tiles if it is negative.
kernel void scatter(float8 layout, global const uint *active, int parity, global const uint *restrict starts,
                    global const float4 *restrict points, global const float4 *restrict motions,
                    global const ushort8 *restrict affine, global const uchar *restrict visible,
                    global const uchar *restrict wall_flags, global const uint *top_speed, global float *velocity,
                    global float *weight, global int *mass) {
    const Grid grid = grid_of(layout);
    int3 odd = tile_corner(&grid, group_tile(&grid)) / TILE_SIDE & 1;
    if (!active[group_tile(&grid)] || (parity >= 0 && odd.x + 2 * odd.y + 4 * odd.z != parity)) return;
    float fastest = speed_scale(top_speed);
    EACH_CELL_OF_TILE(cell, &grid) {
        int index = cell_index(&grid, cell);
        uint first = starts[index], end = starts[index + 1], skip = (end - first + MOST_SUMMED - 1) / MOST_SUMMED;
        if (first == end || !is_inner_cell(&grid, cell)) continue;
#if CELL_GROUP == 1  // affine velocities lie by slot, all over memory, so those of the next row are fetched now
        for (uint j = starts[index + grid.stride.y]; j < starts[index + grid.stride.y + 1]; j++)
            CLARION_PREFETCH_FOR_WRITE(affine + (as_uint(points[j].w) & ~FRESH_BIT));
#endif
        bool is_cut = wall_flags[index] & NEAR_THIN;
        float3 corner = convert_float3(cell);

#pragma unroll
        for (int axis = 0; axis < 3; axis++) {
            Patch weights[2] = {{(float16)0}, {(float16)0}}, momenta[2] = {{(float16)0}, {(float16)0}};
            for (uint j = first; j < end; j += skip) {
                float4 point = points[j], motion = motions[j];
                float3 f = ROTATED(clamp(grid_coordinates(&grid, point.xyz) - corner, 0.0f, 1.0f), axis);
                float3 slope = load_affine(affine, as_uint(point.w) & ~FRESH_BIT, motion.w).row[axis];
                slope = ROTATED(clamp(slope, -fastest, fastest), axis);
                const float4 centres = (float4)(-0.5f, 0.5f, 1.5f, 0);
                float16 across = along_b(centre_weights(f.y)) * along_c(centre_weights(f.z));
                if (is_cut) across *= visible_in_layer(visible[j], axis, f, 1);
                float16 value = along_b(ROTATED(motion, axis).x - slope.x * f.x + slope.y * (centres - f.y))
                                + along_c(slope.z * (centres - f.z));
                float16 low = across * (1 - f.x), high = across * f.x;
                weights[0].all += low, momenta[0].all += low * value;
                weights[1].all += high, momenta[1].all += high * (value + slope.x);
            }
            int3 stride = ROTATED(grid.stride, axis);
#pragma unroll
            for (int side = 0; side < 2; side++) {
                weights[side].all *= ONE, momenta[side].all *= ONE / fastest;
                EACH_OF_NINE(b, c) {
                    size_t face = axis * grid.cells + (index + side * stride.x + (b - 1) * stride.y + (c - 1) * stride.z);
                    if (CELL_GROUP > 1 && weights[side].at[b + 4 * c] == 0) continue;
                    ADD(weight + face, weights[side].at[b + 4 * c]);
                    ADD(velocity + face, momenta[side].at[b + 4 * c]);
                }
            }
        }

        Patch layers[3] = {{(float16)0}, {(float16)0}, {(float16)0}};
        for (uint j = first; j < end; j += skip) {
            float3 f = clamp(grid_coordinates(&grid, points[j].xyz) - corner, 0.0f, 1.0f);
            float16 across = along_b(centre_weights(f.y)) * along_c(centre_weights(f.z)) * ONE;
            float4 along = centre_weights(f.x);
#pragma unroll
            for (int layer = 0; layer < 3; layer++) {
                float16 share = across * (layer == 0 ? along.x : layer == 1 ? along.y : along.z);
                layers[layer].all += is_cut ? share * visible_in_layer(visible[j], 0, f, layer) : share;
            }
        }
#pragma unroll
        for (int layer = 0; layer < 3; layer++) EACH_OF_NINE(b, c) {
            if (CELL_GROUP > 1 && layers[layer].at[b + 4 * c] == 0) continue;
            ADD(mass + cell_index(&grid, cell + (int3)(layer, b, c) - 1), layers[layer].at[b + 4 * c]);
        }
    }
}

#define FULL_CELL (ONE * PARTICLES_IN_A_CELL)

// A cell that chance has left nearly empty, deep in the liquid, must not count as air.
#define MOST_BELOW_NEIGHBOURS 0.25f

// Turns the sums into floats, in place, and finds each cell's fraction.
kernel void normalise(float8 layout, global const uint *active, global const uint *top_speed, global float *velocity,
                      global float *weight, global const int *restrict mass, global const float *restrict open,
                      global const float *restrict capacity, global const uchar *restrict wall_flags,
                      global const half *restrict wall_offsets, global const uint *restrict cell_walls,
                      global float *restrict fraction, float3 up) {
    const Grid grid = grid_of(layout);
    if (!active[group_tile(&grid)]) return;
    const CellWalls walls = {capacity, wall_flags, wall_offsets, cell_walls};
    float fastest = speed_scale(top_speed);
    EACH_CELL_OF_TILE(cell, &grid) {
        int index = cell_index(&grid, cell);
#pragma unroll
        for (int axis = 0; axis < 3; axis++) {
            size_t face = axis * grid.cells + index;
            float sum = as_int(weight[face]);
            velocity[face] = sum > 0 ? as_int(velocity[face]) * fastest / sum : 0;
            weight[face] = sum * (1 / ONE);
        }
        float own = 0, around = 0, openness = 0, closed = 0;
        // A cell on a drain is empty, so that the pressure drives liquid into it.
        if (is_inner_cell(&grid, cell) && !(wall_flags[index] & AT_DRAIN)) {
#pragma unroll
            for (int k = 0; k < 6; k++) {
                int stride = stride_along(&grid, k / 2), other = index + (k % 2 ? stride : -stride);
                float share = open[k / 2 * grid.cells + max(index, other)];
                around += share > 0 ? min(mass[other] / (FULL_CELL * max(capacity[other], 0.05f)), 1.0f) : 0;
                openness += share, closed += share == 0;
            }
        }
        if (openness > 0) {
            own = capacity[index] < 1 ? fraction_by_wall(&grid, &walls, index, mass, FULL_CELL, up) : mass[index] / FULL_CELL;
            own = fmax(own, (around + closed * own) * (1.0f / 6) - MOST_BELOW_NEIGHBOURS);
        }
        fraction[index] = own;
    }
}
