// Takes the velocity to the faces, where the pressure makes its divergence exact, and back to the cells' centres.
// Both ways interpolate with cubics, as linear means would blur the flow in every step.
#pragma once
#include "../../volumes/deposits.cl"
#include "cells.cl"

#define CARRIED_SHARE 0.5f  // of the pressure's impulse; see `advect`
#define SLIVER 0.4f         // of a face

// The pressure is zero a fifth of a cell beyond the last centre before an open side. Multigrid's coarse cells overhang
// the sides, which moves their zero outwards; with it a whole cell away, a solve takes half as many iterations again.
INLINE float3 per_gap(int3 is_at_side) { return is_at_side ? (float3)5 : (float3)1; }

KERNEL void build_matrix(float16 layout, WALL_PARAMETERS, global float *couplings, global float *diagonal) {
    const GasGrid gas = gas_grid_of(layout);
    const Walls walls = WALLS;
    EACH_GAS_CELL(cell, &gas) {
        int index = cell_index(&gas.grid, cell);
        Apertures faces = apertures_of(&gas, &walls, cell, index);
        float3 inner = cell > gas.first ? faces.low : (float3)0;
        float3 both = faces.low * per_gap(cell == gas.first) + faces.high * per_gap(cell == gas.last);
        couplings[index] = inner.x;
        couplings[gas.grid.cells + index] = inner.y;
        couplings[2 * gas.grid.cells + index] = inner.z;
        diagonal[index] = both.x + both.y + both.z;
    }
}

// The value between `b` and `c`. It is linear where `a` or `d` lies beyond a side or a wall.
INLINE float3 between(float3 a, float3 b, float3 c, float3 d, int3 is_smooth) {
    float3 inner = b + c;
    return 0.5f * inner + (is_smooth ? (inner - (a + d)) * (1.0f / 16) : (float3)0);
}

INLINE int3 is_clear(const Grid *grid, const Walls *walls, int index, int steps) {
    return faces_along(grid, walls->open + index, steps) == 1.0f;
}

// `faces` receives the velocities at each cell's low faces; a closed face has its wall's. `inflow` holds the swelling.
KERNEL void to_faces(float16 layout, WALL_PARAMETERS, global const float4 *velocity, global float4 *faces,
                     global float *inflow, global uint *deposits) {
    const GasGrid gas = gas_grid_of(layout);
    const Grid *grid = &gas.grid;
    const Walls walls = WALLS;
    clear_tile_flags(grid, deposit_flags(grid, deposits));
    EACH_GAS_CELL(cell, &gas) {
        int index = cell_index(grid, cell);
        global const float4 *centres = velocity + index;
        int3 has_low = cell > gas.first, has_high = cell < gas.last, is_inner = has_low & has_high;
        int3 low_is_smooth = is_inner & (cell > gas.first + 1), high_is_smooth = is_inner & (cell < gas.last - 1);
        float3 own = centres->xyz, low_wall = 0, high_wall = 0;
        float3 before = has_low ? vectors_along(grid, centres, -1) : own;
        float3 after = has_high ? vectors_along(grid, centres, 1) : own;
        Apertures share = apertures_of(&gas, &walls, cell, index);
        if (is_near_wall(&walls, index)) {
            int3 is_open = (share.low == 1.0f) & (share.high == 1.0f);
            low_is_smooth &= is_open & is_clear(grid, &walls, index, -1);
            high_is_smooth &= is_open & is_clear(grid, &walls, index, 2);
            low_wall = has_low | gas.low_open ? faces_along(grid, wall_velocity + index, 0) : (float3)0;
            high_wall = has_high | gas.high_open ? faces_along(grid, wall_velocity + index, 1) : (float3)0;
        }
        float3 low = between(vectors_along(grid, centres, -2), before, own, after, low_is_smooth);
        float3 high = between(before, own, after, vectors_along(grid, centres, 2), high_is_smooth);
        float3 net = (low_wall + share.low * (low - low_wall)) - (high_wall + share.high * (high - high_wall));
        inflow[index] += net.x + net.y + net.z;
        faces[index] = (float4)(share.low > 0.0f ? low : low_wall, 0);
        high = share.high > 0.0f ? high : high_wall;
        if (!has_high.x) faces[index + 1].x = high.x;
        if (!has_high.y) faces[index + grid->stride.y].y = high.y;
        if (!has_high.z) faces[index + grid->stride.z].z = high.z;
    }
}

// Gas that is squeezed through a sliver of a face is very fast, but too little to move the whole cell.
INLINE void discount_slivers(float3 open, float3 wall, float3 *velocity, float3 *push) {
    float3 counted = (open > 0.0f) & (open < SLIVER) ? open * (1 / SLIVER) : (float3)1;
    *velocity += (wall - *velocity) * (1 - counted), *push *= counted;
}

// `top_speed` is raised to the bits of the greatest squared speed, among which a NaN is the greatest.
KERNEL void to_centres(float16 layout, WALL_PARAMETERS, global const float4 *faces, global const float *pressure,
                       global float4 *velocity, global float4 *carried, global uint *top_speed) {
    const GasGrid gas = gas_grid_of(layout);
    const Grid *grid = &gas.grid;
    const Walls walls = WALLS;
    uint fastest = 0;
    EACH_GAS_CELL(cell, &gas) {
        int index = cell_index(grid, cell);
        Apertures share = apertures_of(&gas, &walls, cell, index);
        int3 is_smooth = (cell > gas.first + 1) & (cell < gas.last - 1);
        global const float *own = pressure + index;
        global const float4 *face = faces + index;
        float3 before = values_along(grid, own, -1), after = values_along(grid, own, 1);
        float3 low = face->xyz, low_push = share.low > 0.0f ? before - *own : (float3)0;
        float3 high = vectors_along(grid, face, 1), high_push = share.high > 0.0f ? *own - after : (float3)0;
        low_push *= per_gap(cell == gas.first), high_push *= per_gap(cell == gas.last);
        if (is_near_wall(&walls, index)) {
            is_smooth &= (share.low == 1.0f) & (share.high == 1.0f) & is_clear(grid, &walls, index, -1)
                         & is_clear(grid, &walls, index, 2);
            discount_slivers(share.low, faces_along(grid, wall_velocity + index, 0), &low, &low_push);
            discount_slivers(share.high, faces_along(grid, wall_velocity + index, 1), &high, &high_push);
        }
        float3 push = between(values_along(grid, own, -2) - before, low_push, high_push,
                              after - values_along(grid, own, 2), is_smooth);
        float3 flow = push + between(vectors_along(grid, face, -1), low, high, vectors_along(grid, face, 2), is_smooth);
        velocity[index] = (float4)(flow, 0);
        carried[index] = (float4)(flow + CARRIED_SHARE * push, 0);
        uint bits = as_uint(squared(flow)) & INT_MAX;
        fastest = GREATER(fastest, bits);
    }
    raise_word(top_speed, fastest);
}
