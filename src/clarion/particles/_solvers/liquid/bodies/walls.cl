// Corrects the walls that the solids' fields give for bodies.
#pragma once
#include "blocks.cl"

#define LEAST_ROOM 0.05f  // the capacity below which a cell between a body and another wall is shut

// Gives the faces that a body owns its motion, with the `push` times this factor.
kernel void set_wall_velocity(BLOCK_PARAMETERS, global const uint *walls, global float *wall_velocity, float pushes) {
    const Grid grid = grid_of(layout);
    Block block = own_block(&grid, spans, count);
    global const Body *body = bodies + block.body;
    Twist motion = twist_sum(body->motion, body->push, pushes);
    uint owner = spans[block.body].first.w;
    for (int k = get_local_id(0); k < BLOCK_CELLS; k += CELL_GROUP) {
        int3 cell = cell_of_block(block.corner, k);
        float3 velocity = velocity_at(motion, cell_centre(&grid, cell) - body->centre.xyz);
        float speeds[] = {velocity.x, velocity.y, velocity.z};
        for (int axis = 0; axis < 3; axis++) {
            size_t face = axis * grid.cells + cell_index(&grid, cell);
            if (walls[face] >> 24 == owner) wall_velocity[face] = speeds[axis];
        }
    }
}

static inline bool is_crevice(const Grid *grid, int3 cell, uint owner, global const uint *walls,
                              global const float *capacity) {
    int index = cell_index(grid, cell);
    if (!is_inner_cell(grid, cell) || capacity[index] >= LEAST_ROOM) return false;
    for (int k = 0; k < 6; k++) {
        uint other = walls[k / 2 * grid->cells + index + k % 2 * stride_along(grid, k / 2)] >> 24;
        if (other != owner && other != NO_WALL) return true;
    }
    return false;
}

// A body's blurred surface leaves a gap where it lies on something. No particle fits in it, so it would be a leak.
kernel void shut_crevices(BLOCK_PARAMETERS, global const uint *walls, global const float *capacity,
                          global float *open) {
    const Grid grid = grid_of(layout);
    Block block = own_block(&grid, spans, count);
    uint owner = spans[block.body].first.w;
    for (int k = get_local_id(0); k < BLOCK_CELLS; k += CELL_GROUP) {
        int3 cell = cell_of_block(block.corner, k);
        for (int axis = 0; axis < 3; axis++) {
            size_t face = axis * grid.cells + cell_index(&grid, cell);
            if (walls[face] >> 24 != owner || open[face] == 0 || open[face] == 1) continue;
            if (is_crevice(&grid, cell, owner, walls, capacity)
                || is_crevice(&grid, cell - axis_step(axis), owner, walls, capacity))
                open[face] = 0;
        }
    }
}
