// The drag of a viscous liquid on a body: the shear between its surface and the liquid one cell away.
//
// The viscosity solve drags the liquid along, but holds the body fixed. So the reaction is taken here, by backward
// Euler. That adds to the body's inertia for the rest of the step.
#pragma once
#include "blocks.cl"

#define WITH_PRESSURE 1.5f  // in Stokes flow past a ball, the pressure adds half as much as the shear

// A block's sums are the liquid's velocity past the body and its moment, then the wet area and its second moment.
kernel void sum_shear(BLOCK_PARAMETERS, global const float *fraction, global const float *velocity,
                      global const half *wall_offsets, global const uint *cell_walls, float3 fall,
                      global float8 *sums) {
    local float8 scratch[CELL_GROUP];
    const Grid grid = grid_of(layout);
    Block block = own_block(&grid, spans, count);
    global const Body *body = bodies + block.body;
    float8 sum = 0;
    for (int k = get_local_id(0); k < BLOCK_CELLS && active[block.tile]; k += CELL_GROUP) {
        int3 cell = cell_of_block(block.corner, k);
        int index = cell_index(&grid, cell);
        if (!is_liquid(fraction[index]) || wall_owner(cell_walls[index]) != spans[block.body].first.w) continue;
        global const float *x = velocity + index, *y = x + grid.cells, *z = y + grid.cells;
        float3 flow = 0.5f * (float3)(x[0] + x[1], y[0] + y[grid.stride.y], z[0] + z[grid.stride.z]) - fall;
        float3 arm = cell_centre(&grid, cell) - body->centre.xyz, slip = flow - velocity_at(body->free, arm);
        float share = fmax(1 - fabs(distance_in(wall_offsets, index) - 1), 0.0f);
        sum += share * (float8)(slip, cross(arm, slip), 1, dot(arm, arm));
    }
    sum = group_sum(sum, scratch);
    if (get_local_id(0) == 0) sums[get_group_id(0)] = sum;
}

// A work-group takes a body. `grip` is the dynamic viscosity times a cell's side and the step.
kernel void drag_bodies(BLOCK_PARAMETERS, global const float8 *sums, float grip) {
    local float8 scratch[CELL_GROUP];
    float8 sum = body_sum(spans[get_group_id(0)], sums, scratch) * grip;
    if (get_local_id(0)) return;
    global Body *body = bodies + get_group_id(0);
    global float4 *rows = body->inverse_inertia;
    // The shell of liquid is larger than the body. These factors make up for that exactly if it is a ball.
    float shrinkage = fmax(1 - grid_of(layout).cell * sqrt(sum.s6 / fmax(sum.s7, 1e-30f)), 0.3f);
    sum.s0126 *= WITH_PRESSURE * shrinkage, sum.s3457 *= shrinkage * shrinkage * shrinkage;
    body->centre.w /= 1 + sum.s6 * body->centre.w;
    float easiest = fmax(length(rows[0].xyz), fmax(length(rows[1].xyz), length(rows[2].xyz)));
    for (int row = 0; row < 3; row++) rows[row] /= 1 + sum.s7 * easiest;
    Twist impulse = {sum.s012, sum.s345};
    body->motion = body->free = twist_sum(body->free, response_to(body, impulse), 1);
}
