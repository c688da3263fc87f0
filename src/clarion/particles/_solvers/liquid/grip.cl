// How walls hold back the liquid that slides along them, by Navier's slip condition. grip.py has the settings.
#pragma once
#include "../solids/flags.cl"
#include "cells.cl"

#define NEAREST_WALL 0.1f  // in cells; a face is taken to be no nearer

// A wall's grip is a float4: its viscosity over a cell's area, its slip length in cells, and its hold on particles.
#define GRIP_PARAMETERS                                                                                        \
    global const float *open, global const float *wall_velocity, global const uint *walls,                    \
        global const half *wall_offsets, global const uchar *wall_flags, global const float4 *grips, float3 tank, float dt
#define GRIP {open, walls, wall_offsets, grips, tank, dt}

typedef struct {
    global const float *open;
    global const uint *walls;
    global const half *wall_offsets;
    global const float4 *grips;
    float3 tank;  // its high corner, in grid coordinates
    float dt;
} Grip;

// From a face's centre to the nearest wall, in cells. It is negative in a solid.
static inline float face_gap(const Grid *grid, const Grip *grip, int axis, int3 cell) {
    size_t high = cell_index(grid, cell), low = cell_index(grid, max(cell - axis_step(axis), (int3)0));
    float3 place = convert_float3(cell) + 0.5f - 0.5f * convert_float3(axis_step(axis));
    float3 sides = fmin(place - 1, grip->tank - place);
    float colliders = 0.5f * (vload_half(4 * low + 3, grip->wall_offsets) + vload_half(4 * high + 3, grip->wall_offsets));
    return fmin(fmin(sides.x, sides.y), fmin(sides.z, colliders));
}

static inline float4 grip_at(const Grip *grip, size_t face) { return grip->grips[grip->walls[face] >> 24]; }

// The drag on a face that is full of liquid: the momentum that walls take in a step, over that of its motion past them.
// Each link to a face beyond a wall ends at the wall (Gibou et al. 2002), so a wall need not lie on the grid.
// Liquid that only comes near a wall must not be held. It touches if it fills the face, or if it weighs on the far one.
static float wall_drag(const Grid *grid, const Grip *grip, int axis, int3 cell, global const float *fraction,
                       global const float *weight, bool is_filled, float diffusion) {
    int index = cell_index(grid, cell), along = stride_along(grid, axis);
    size_t face = axis * grid->cells + index;
    float gap = face_gap(grid, grip, axis, cell), drag = 0, squeeze = 0;
    float4 own = grip_at(grip, face);
    if (gap <= 0) return grip->dt * own.x / (NEAREST_WALL + own.y);
    for (int k = 0; k < 6; k++) {
        int across = k / 2, side = k % 2 ? 1 : -1, step = side * stride_along(grid, across);
        float beyond = face_gap(grid, grip, axis, cell + side * axis_step(across));
        bool is_closed = grip->open[face + step] == 0;
        float share = is_closed || beyond <= 0, reach = fmax(gap / (gap + fabs(beyond)), NEAREST_WALL);
        if (across == axis) {
            if (share == 0 || !is_liquid(fraction[min(index, index + step)])) continue;
            if (beyond > 0) reach = 1;
            // Liquid is squeezed against a wall that it faces squarely, whether or not it slips.
            if (abs(ROTATED(as_char4(grip->walls[face + step]), axis).x) >= 126) {
                squeeze += 2 / reach;
                continue;
            }
        } else if (share == 0) {  // a thin wall may pass between them
            global const float *between = grip->open + across * grid->cells + max(index, index + step);
            share = 0.5f * ((between[0] == 0) + (between[-along] == 0));
        } else if (!is_filled && beyond <= 0 && reach > 0.4f && weight[face + step] == 0) {
            continue;
        }
        drag += share / (reach + own.y);
    }
    return grip->dt * own.x * drag + diffusion * squeeze;
}

// For a liquid whose own viscosity is negligible. `changes` is what the step has added to each face's velocity.
kernel void grip_walls(float8 layout, global const uint *active, GRIP_PARAMETERS, global const float *fraction,
                       global float *velocity, global float *changes) {
    const Grid grid = grid_of(layout);
    if (!active[group_tile(&grid)]) return;
    const Grip grip = GRIP;
    EACH_CELL_OF_TILE(cell, &grid) {
        int index = cell_index(&grid, cell);
        if (!(wall_flags[index] & NEAR_WALL) || !is_inner_cell(&grid, cell)) continue;
        for (int axis = 0; axis < 3; axis++) {
            size_t face = axis * grid.cells + index;
            if (open[face] == 0 || fraction[index] + fraction[index - stride_along(&grid, axis)] == 0) continue;
            float drag = wall_drag(&grid, &grip, axis, cell, fraction, 0, true, 0);
            float change = (wall_velocity[face] - velocity[face]) * drag / (1 + drag);
            velocity[face] += change, changes[face] += change;
        }
    }
}
