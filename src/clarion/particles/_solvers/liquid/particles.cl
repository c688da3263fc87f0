// The two passes over a liquid's particles in a step: before the transfer to the grid, and after the projection.
#include "../neighbours/confinement.cl"
#include "../neighbours/overlaps.cl"
#include "attributes.cl"
#include "wall_motion.cl"

#define REACH 3            // cells; the kernels of the grid look this far from a particle's cell
#define TANK_MARGIN 0.07f  // in spacings; a wider gap adds to the volume, and a narrower one takes from it

// Puts the velocities in sorted order with the forces added, and marks the tiles that the particles reach.
kernel void prepare_liquid(SYSTEM_PARAMETERS, SOLID_PARAMETERS, global const uint *restrict starts,
                           global const float4 *restrict points, global const uint *restrict order,
                           global float4 *restrict motions, global uchar *restrict visible, global uint *wanted,
                           global uint *top_speed) {
    const System system = SYSTEM;
    const Grid grid = grid_of_liquid(&params->model);
    uint j = get_global_id(0);
    if (j >= starts[grid.cells]) return;
    float4 point = points[j], motion = entry_velocities[order[j]];
    Substep part = whole_step(&system);
    if (!is_waiting(&system, as_uint(point.w), part)) motion.xyz += forced_change(&system, point, motion.xyz, part);
    motions[j] = motion;
    raise_to(top_speed, motion.xyz);

    float3 at = fmin(fmax(grid_coordinates(&grid, point.xyz), 0.0f), convert_float3(grid.shape) - 0.5f);
    int3 cell = convert_int3(at);
    int index = cell_index(&grid, cell);
    const Solids solids = SOLIDS;
    if (COLLIDER_COUNT && wall_flags[index] & NEAR_THIN) visible[j] = visible_corners(&system, &grid, &solids, point.xyz);
    if (j != starts[index]) return;
    int3 low = max(cell - REACH, (int3)0), high = min(cell + REACH, grid.shape - 1);
    for (int k = 0; k < 8; k++) wanted[tile_of(&grid, select(low, high, (int3)(k & 1, k & 2, k & 4) != 0))] = 1;
}

kernel void move_liquid(SYSTEM_PARAMETERS, SOLID_PARAMETERS, global const uint *restrict starts,
                        global const float4 *restrict points, global const float4 *restrict motions,
                        global const uchar *restrict visible, global const float *restrict face_velocity,
                        global const float *restrict face_change, global const float *restrict face_shift, float flip,
                        float freedom, uint high_water, global uint *fastest, global uint *top_speed) {
    const System system = SYSTEM;
    constant Liquid *liquid = &params->model;
    const Grid grid = grid_of_liquid(liquid);
    uint j = get_global_id(0);
    if (j == 0) *top_speed = 0;
    if (j >= starts[grid.cells]) {
        if (j < high_water) entry_positions[j].x = NAN;
        return;
    }
    float4 point = points[j], motion = motions[j];
    float3 position = point.xyz, velocity = motion.xyz, shift = 0, at = grid_coordinates(&grid, position);
    uint tag = as_uint(point.w), slot = tag & ~FRESH;
    Substep part = whole_step(&system);
    float room = 0;  // how far it may go without meeting a collider
    bool lives = true;
    Impact impact = no_impact();

    if (is_waiting(&system, tag, part)) {  // it goes to its birthplace, and flies freely from there
        float3 change = freedom * fly_from_birth(&system, point, &position, velocity, &part);  // a thick liquid holds it back
        velocity += change, shift = change * (-0.5f * part.dt);
    } else if (all(at >= 1.0f) && all(at < convert_float3(grid.shape - 1))) {
        int index = cell_index(&grid, convert_int3(at));
        uint flags = wall_flags[index];
        bool is_drop = !is_liquid(model_fraction[index]);
        GridMotion found;
        if (flags & (NEAR_WALL | NEAR_THIN)) {
            const Solids solids = SOLIDS;
            uint seen = COLLIDER_COUNT && flags & NEAR_THIN ? visible[j] : 255;
            int3 home = home_cell(at, seen);
            int own = cell_index(&grid, home);
            if (COLLIDER_COUNT && seen && wall_flags[own] & AT_DRAIN) lives = false;
            is_drop = !seen || !is_liquid(model_fraction[own]);
            float hold = vload4(wall_owner(walls[own]), model_grips).z;
            WallContact contact = {seen, home, is_drop, is_drop || model_pressure[own] < 0, hold};
            found = motion_by_walls(&grid, face_velocity, face_change, &solids, &contact, at, velocity);
            if (seen) shift = shift_by_walls(&grid, face_shift, &solids, home, at) * grid.cell;
        } else {
            found = motion_in_the_open(&grid, face_velocity, face_change, at, velocity);
            shift = shift_at(&grid, face_shift, at) * grid.cell;
        }
        velocity = found.velocity + flip * found.detail;
        motion.w = store_affine(affine, slot, found.affine);
        if (!is_drop) shift -= found.detail * (flip * part.dt);  // it goes with the grid's flow
        if (COLLIDER_COUNT) room = clearance[index] * grid.cell;
        if (room < grid.cell) note_slowing(&system, position, 0, motion.xyz, grid.cell, part, &impact);
    }

    lives &= travel_in_tank(&system, &position, &velocity, shift, part, room, TANK_MARGIN * liquid->spacing, &impact);
    store_entry(&system, j, tag, lives, position, (float4)(velocity, motion.w), whole_step(&system), &impact, fastest);
}
