// Surface tension, as the pressure that the surface's curvature puts on the liquid (Kang, Fedkiw and Liu 2000).
//
// The curvature is that of the level sets of the fraction, smoothed over 7 by 7 by 7 cells. Cells in solids are left
// out of the mean (normalised convolution), so the surface tends to meet a wall at a right angle.
#include "../solids/flags.cl"
#include "cells.cl"

#define MOST_CURVATURE 1.0f  // per cell; the grid shows nothing sharper
#define LEAST_CAPACITY 0.25f
#define BUMP_STIFFNESS 0.05f  // per cell squared, on a flat surface; more sheds particles
#define VARIANCE 1.5f         // of the filter, in cells squared
#define STEEPEST 0.3f         // the slope of a flat surface's smoothed fraction, per cell

// The binomial filter, and its first and second derivatives.
constant float SMOOTH[8] = {1, 6, 15, 20, 15, 6, 1, 0};
constant float SLOPE[8] = {-2, -8, -10, 0, 10, 8, 2, 0};
constant float BEND[8] = {4, 8, -4, -16, -4, 8, 4, 0};

// Sums over Y and Z, for each X: the field, and its derivatives.
typedef struct { float8 value, y, z, yy, yz, zz; } Columns;

typedef struct {
    float value;
    float3 gradient, straight, mixed;  // the second derivatives are xx, yy, zz and yz, zx, xy
} Derivatives;

static inline void add_row(Columns *sums, float8 row, int y, int z) {
    sums->value += SMOOTH[y] * SMOOTH[z] * row, sums->yz += SLOPE[y] * SLOPE[z] * row;
    sums->y += SLOPE[y] * SMOOTH[z] * row, sums->z += SMOOTH[y] * SLOPE[z] * row;
    sums->yy += BEND[y] * SMOOTH[z] * row, sums->zz += SMOOTH[y] * BEND[z] * row;
}

static inline float filtered(float8 row, constant float *filter) {
    float8 weights = vload8(0, filter);
    return (dot(row.lo, weights.lo) + dot(row.hi, weights.hi)) * 0x1p-18f;
}

static inline Derivatives derivatives_of(const Columns *sums) {
    Derivatives all = {
        filtered(sums->value, SMOOTH),
        (float3)(filtered(sums->value, SLOPE), filtered(sums->y, SMOOTH), filtered(sums->z, SMOOTH)),
        (float3)(filtered(sums->value, BEND), filtered(sums->yy, SMOOTH), filtered(sums->zz, SMOOTH)),
        (float3)(filtered(sums->yz, SMOOTH), filtered(sums->z, SLOPE), filtered(sums->y, SLOPE))};
    return all;
}

// The curvature of the level sets of held / room.
static inline float curvature_of(Derivatives held, Derivatives room) {
    float mean = held.value / fmax(room.value, 1e-6f);
    float3 g = held.gradient - mean * room.gradient, rise = room.gradient / fmax(room.value, 1e-6f);
    float3 straight = held.straight - mean * room.straight - 2 * g * rise;
    float3 mixed = held.mixed - mean * room.mixed - g.yzx * rise.zxy - g.zxy * rise.yzx;
    float squared = dot(g, g) + 1e-8f;
    float bend = dot(straight, g.yzx * g.yzx + g.zxy * g.zxy) - 2 * dot(mixed, g.yzx * g.zxy);
    float curvature = clamp(-bend * rsqrt(squared) / squared, -MOST_CURVATURE, MOST_CURVATURE);
    // A bump that the filter hides reaches out to a flatter level set, where less pressure would make it grow. So its
    // height counts as curvature too. Smoothing alone draws a surface in by its curvature times half the variance.
    float height = (SURFACE_FRACTION - mean) / STEEPEST - 0.5f * VARIANCE * curvature;
    return curvature + height * (BUMP_STIFFNESS + fmin(curvature * curvature, 0.5f));
}

// `tension` turns a curvature per cell into the pressure's units. Only cells beside the surface are written.
kernel void find_surface_pressure(float8 layout, global const uint *active, float tension,
                                  global const float *restrict fraction, global const float *restrict capacity,
                                  global const uchar *restrict wall_flags, global const half *wall_offsets,
                                  global const uint *restrict cell_walls, global float *restrict surface_pressure) {
    const Grid grid = grid_of(layout);
    if (!active[group_tile(&grid)]) return;
    const float8 offsets = (float8)(-3, -2, -1, 0, 1, 2, 3, 4);
    EACH_CELL_OF_TILE(cell, &grid) {
        int index = cell_index(&grid, cell), unlike = 0;
        if (!is_inner_cell(&grid, cell)) continue;
#pragma unroll
        for (int k = 0; k < 6; k++)
            unlike |= is_liquid(fraction[index + (k % 2 ? 1 : -1) * stride_along(&grid, k / 2)]) != is_liquid(fraction[index]);
        if (!unlike) continue;

        // A thin wall hides what lies beyond its plane.
        float gap = vload_half(4 * (size_t)index + 3, wall_offsets);
        bool is_by_thin = wall_flags[index] & NEAR_THIN;
        float3 normal = is_by_thin ? convert_float3(as_char4(cell_walls[index]).xyz) * (1.0f / 127) : 0;
        int8 in_grid = (offsets >= (float)-cell.x) & (offsets < (float)(grid.shape.x - cell.x));
        Columns held = {0, 0, 0, 0, 0, 0}, room = held;
        for (int z = max(-3, 1 - cell.z); z <= min(3, grid.shape.z - 2 - cell.z); z++)
            for (int y = max(-3, 1 - cell.y); y <= min(3, grid.shape.y - 2 - cell.y); y++) {
                int first = index + cell_index(&grid, (int3)(-3, y, z));
                float8 weight = select((float8)0, max(vload8(0, capacity + first) - LEAST_CAPACITY, 0.0f), in_grid);
                if (is_by_thin) weight *= clamp(0.5f + gap + normal.x * offsets + normal.y * y + normal.z * z, 0.0f, 1.0f);
                add_row(&held, weight * min(vload8(0, fraction + first), 1.0f), y + 3, z + 3);
                add_row(&room, weight, y + 3, z + 3);
            }
        surface_pressure[index] = tension * curvature_of(derivatives_of(&held), derivatives_of(&room));
    }
}
