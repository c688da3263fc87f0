// Transfers the particles' mass and momentum to the grid, by the affine particle-in-cell method (Jiang et al. 2015).
//
// A work-item sums its cell's particles in their sorted order, and adds the sums to the grid as fixed-point integers.
// So the result does not depend on timing. A CPU takes no two tiles that touch at once, and so needs no atomics.
#include <clarion/quirks.h>
#include "../neighbours/affine.cl"
#include "wall_cells.cl"

#define ONE 0x1p20f      // the fixed-point form of one particle's weight
#define MOST_SUMMED 64u  // of a cell's particles; more could overflow

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("unroll")
#define EACH_OF_NINE(b, c) UNROLLED for (int c = 0; c < 3; c++) UNROLLED for (int b = 0; b < 3; b++)

// A float16 holds a value for each of 3 by 3 cells across an axis, at b + 4 c.
typedef union { float16 all; float at[16]; } Patch;

#define ALONG_B(u, v, w) (float16)(u, v, w, 0, u, v, w, 0, u, v, w, 0, u, v, w, 0)
#define ALONG_C(u, v, w) (float16)(u, u, u, u, v, v, v, v, w, w, w, w, 0, 0, 0, 0)
#define CENTRES(ALONG) ALONG(-0.5f, 0.5f, 1.5f)

// The linear weights of the centres of the cell before, this one and the next, for a place from 0 to 1 in this cell.
// They are 0.5 - f, 1 - |f - 0.5| and f - 0.5, in a form that needs no shuffling of lanes.
#define CENTRE_WEIGHTS(ALONG, f) fmax(ALONG(0.5f, 1, -0.5f) + ALONG(-1, -1, 1) * fabs(f - ALONG(0, 0.5f, 0)), 0.0f)

INLINE float16 weights_across(float3 f) { return CENTRE_WEIGHTS(ALONG_B, f.y) * CENTRE_WEIGHTS(ALONG_C, f.z); }

// Adds a patch to the cells round `centre`. They hold integers until `normalise` has run.
INLINE void add_patch(global int *centre, int2 stride, float16 values) {
#if CELL_GROUP == 1
    union { int16 all; int at[16]; } rounded = {convert_int16(values + copysign(0.5f, values))};  // PoCL is slow at _rte
    EACH_OF_NINE(b, c) centre[(b - 1) * stride.x + (c - 1) * stride.y] += rounded.at[b + 4 * c];
#else
    Patch patch = {values};
    EACH_OF_NINE(b, c) if (patch.at[b + 4 * c] != 0)
        atomic_add(centre + ((b - 1) * stride.x + (c - 1) * stride.y), convert_int_rte(patch.at[b + 4 * c]));
#endif
}

// A CPU reads a particle once for all three axes. A GPU has too few registers for that.
#define AXES_AT_ONCE (CELL_GROUP == 1 ? 3 : 1)

// 1 for the centres of one layer that a particle sees, and 0 for the others. Layer 1 is that of its own cell.
INLINE float16 visible_in_layer(uint visible, int axis, float3 f, int layer) {
    int3 first = -(f >= 0.5f), bit = ROTATED((int3)(1, 2, 4), axis);
    int16 a = layer - first.x, b = convert_int16(ALONG_B(0, 1, 2)) - first.y, c = convert_int16(ALONG_C(0, 1, 2)) - first.z;
    int16 is_corner = ((a | b | c) & ~1) == 0;
    return convert_float16(is_corner & (int16)visible >> (a * bit.x + b * bit.y + c * bit.z) & 1);
}

// The greatest speed, which scales the momenta. `top_speed` holds the bits of its square.
INLINE float speed_scale(global const uint *top_speed) { return fmax(sqrt(as_float(*top_speed)), 1e-12f); }

// Clears the tiles that particles have reached or left, and notes which are active now.
kernel void clear_tiles(float8 layout, global uint *wanted, global uint *active, global float *velocity,
                        global float *weight, global int *mass, global float *fraction, global float *pressure,
                        global uint *taken) {
    const Grid grid = grid_of(layout);
    if (get_global_id(0) == 0) vstore8((uint8)0, 0, taken);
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

// Finds the group's next active tile, and returns false if none is left. A GPU's group has only its own.
// On a CPU, `parity` chooses every other tile along each axis. Few of those hold liquid, so the threads take them in
// turn, as counted in `taken`.
INLINE bool take_tile(const Grid *grid, global const uint *active, int parity, global uint *taken, bool is_first,
                      int3 *corner) {
#if CELL_GROUP == 1
    int3 odd = (int3)(parity, parity >> 1, parity >> 2) & 1, count = (grid->shape / TILE_SIDE + 1 - odd) / 2;
    for (int k; (k = atomic_inc(taken + parity)) < count.x * count.y * count.z;) {
        *corner = (2 * (int3)(k % count.x, k / count.x % count.y, k / (count.x * count.y)) + odd) * TILE_SIDE;
        if (active[tile_of(grid, *corner)]) return true;
    }
    return false;
#else
    *corner = tile_corner(grid, group_tile(grid));
    return is_first && active[group_tile(grid)];
#endif
}

kernel void scatter(float8 layout, global const uint *active, int parity, global uint *taken,
                    global const uint *restrict starts,
                    global const float4 *restrict points, global const float4 *restrict motions,
                    global const ushort8 *restrict affine, global const uchar *restrict visible,
                    global const uchar *restrict wall_flags, global const uint *top_speed, global float *velocity,
                    global float *weight, global int *mass) {
    const Grid grid = grid_of(layout);
    float fastest = speed_scale(top_speed);
    int3 tile;
    for (bool is_first = true; take_tile(&grid, active, parity, taken, is_first, &tile); is_first = false)
    EACH_CELL_FROM(cell, tile) {
        int index = cell_index(&grid, cell);
        uint first = starts[index], end = starts[index + 1], skip = (end - first + MOST_SUMMED - 1) / MOST_SUMMED;
        if (first == end || !is_inner_cell(&grid, cell)) continue;
#if CELL_GROUP == 1  // affine velocities lie by slot, all over memory, so those of the next row are fetched now
        for (uint j = starts[index + grid.stride.y]; j < starts[index + grid.stride.y + 1]; j++)
            CLARION_PREFETCH_FOR_WRITE(affine + (as_uint(points[j].w) & ~FRESH_BIT));
#endif
        bool is_cut = wall_flags[index] & NEAR_THIN;
        float3 corner = convert_float3(cell);

        UNROLLED for (int first_axis = 0; first_axis < 3; first_axis += AXES_AT_ONCE) {
            float16 weights[AXES_AT_ONCE][2] = {0}, momenta[AXES_AT_ONCE][2] = {0};
            for (uint j = first; j < end; j += skip) {
                float4 point = points[j], motion = motions[j];
                float3 place = clamp(grid_coordinates(&grid, point.xyz) - corner, 0.0f, 1.0f);
                Affine slopes = load_affine(affine, as_uint(point.w) & ~FRESH_BIT, motion.w);
                UNROLLED for (int k = 0; k < AXES_AT_ONCE; k++) {
                    int axis = first_axis + k;
                    float3 f = ROTATED(place, axis), slope = ROTATED(clamp(slopes.row[axis], -fastest, fastest), axis);
                    float16 across = weights_across(f);
                    if (is_cut) across *= visible_in_layer(visible[j], axis, f, 1);
                    float16 value = ROTATED(motion, axis).x - slope.x * f.x + slope.y * (CENTRES(ALONG_B) - f.y);
                    float16 rise = slope.z * (CENTRES(ALONG_C) - f.z), low = across * (1 - f.x), high = across * f.x;
                    value += rise;
                    weights[k][0] += low, momenta[k][0] += low * value;
                    weights[k][1] += high, momenta[k][1] += high * (value + slope.x);
                }
            }
            UNROLLED for (int k = 0; k < AXES_AT_ONCE; k++) UNROLLED for (int side = 0; side < 2; side++) {
                int3 stride = ROTATED(grid.stride, first_axis + k);
                size_t face = (first_axis + k) * grid.cells + (index + side * stride.x);
                add_patch((global int *)weight + face, stride.yz, weights[k][side] * ONE);
                add_patch((global int *)velocity + face, stride.yz, momenta[k][side] * (ONE / fastest));
            }
        }

        float16 layers[3] = {0};
        for (uint j = first; j < end; j += skip) {
            float3 f = clamp(grid_coordinates(&grid, points[j].xyz) - corner, 0.0f, 1.0f);
            float16 across = weights_across(f) * ONE;
            Patch along = {CENTRE_WEIGHTS(ALONG_B, f.x)};
            UNROLLED for (int layer = 0; layer < 3; layer++) {
                float16 share = across * along.at[layer];
                layers[layer] += is_cut ? share * visible_in_layer(visible[j], 0, f, layer) : share;
            }
        }
        UNROLLED for (int layer = 0; layer < 3; layer++) add_patch(mass + index + layer - 1, grid.stride.yz, layers[layer]);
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
