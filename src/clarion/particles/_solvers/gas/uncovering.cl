// A wall that moves past a cell's centre puts that cell on its other side. The cell then takes the gas of that side,
// or smoke would leak through a thin wall, and a solid would leave a trail of clear air.
#pragma once
#include "cells.cl"

// A cell remembers its nearest wall as `packed_wall` does, with these bits in place of the owner.
enum { WAS_SHUT = 1, WAS_APPROACHED = 2, WAS_TO_BE_PASSED = 4 };

#define MOST_REFILL_STEPS 4

// `ways` receives the packed direction in which an uncovered cell finds its gas, and 0 for any other cell.
KERNEL void find_uncovered(float16 layout, WALL_PARAMETERS, global const uint *cell_walls,
                           global const half *wall_offsets, global uint *memory, global float *ways, float dt) {
    const GasGrid gas = gas_grid_of(layout);
    const Grid *grid = &gas.grid;
    const Walls walls = WALLS;
    EACH_GAS_CELL(cell, &gas) {
        int index = cell_index(grid, cell);
        uint was = wall_owner(memory[index]), is = 0, way = 0;
        bool has_wall = wall_owner(cell_walls[index]) != NO_WALL;
        ways[index] = 0;
        if (!was && !has_wall) continue;
        float3 normal = wall_normal(cell_walls[index]), old_normal = wall_normal(memory[index]);
        if (is_shut(&gas, &walls, cell, index)) {
            is = WAS_SHUT;
        } else {
            bool was_passed = has_wall ? was & WAS_APPROACHED && dot(normal, old_normal) < 0 : was & WAS_TO_BE_PASSED;
            if (was & WAS_SHUT || was_passed) way = packed_wall(has_wall ? normal : -old_normal, 1);
            if (has_wall) {
                float3 both = faces_along(grid, wall_velocity + index, 0) + faces_along(grid, wall_velocity + index, 1);
                float nearing = 0.5f * dot(both, normal) * dt * grid->per_cell;
                if (nearing > 0) is = WAS_APPROACHED | (nearing > distance_in(wall_offsets, index)) * WAS_TO_BE_PASSED;
            }
        }
        memory[index] = packed_wall(normal, is);
        ((global uint *)ways)[index] = way;
    }
}

// It reads only cells that it does not write.
KERNEL void refill_uncovered(float16 layout, WALL_PARAMETERS, global const float *ways, global float4 *fields) {
    const GasGrid gas = gas_grid_of(layout);
    global const uint *packed = (global const uint *)ways;
    EACH_GAS_CELL(cell, &gas) {
        int index = cell_index(&gas.grid, cell);
        if (!packed[index]) continue;
        float3 way = wall_normal(packed[index]);
        way /= largest(fabs(way)) + 1e-6f;
        float4 found = 0;
        for (int steps = 1; steps <= MOST_REFILL_STEPS; steps++) {
            int3 other = cell + convert_int3_rte(way * (float)steps);
            if (!is_gas_cell(&gas, other)) break;
            if (packed[cell_index(&gas.grid, other)]) continue;
            found = fields[cell_index(&gas.grid, other)];
            break;
        }
        fields[index] = found;
    }
}
