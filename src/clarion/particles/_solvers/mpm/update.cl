// The grid's part of a substep: the nodes' velocities, from their sums, gravity and the walls.
#include "impulses.cl"
#include "nodes.cl"
#include "walls.cl"

#define MOST_MASS 250.0f         // 30 times that at rest; the sums overflow at twice this
#define OVERFLOW_REPORT 0x1p126f  // as in solver.py

INLINE float3 against_side(float3 velocity, float3 normal, float friction) {
    return sliding(velocity, normal, max(-dot3(velocity, normal), 0.0f), friction);
}

INLINE float3 held_by_tank(float3 velocity, float3 point, float3 tank, float friction) {
    if (point.x < 1 || point.x > tank.x) velocity = against_side(velocity, (float3)(point.x < 1 ? 1 : -1, 0, 0), friction);
    if (point.y < 1 || point.y > tank.y) velocity = against_side(velocity, (float3)(0, point.y < 1 ? 1 : -1, 0), friction);
    if (point.z < 1 || point.z > tank.z) velocity = against_side(velocity, (float3)(0, 0, point.z < 1 ? 1 : -1), friction);
    return velocity;
}

// The share of a node's spline that lies outside a flat wall at this distance.
INLINE float open_share(float distance) {
    float depth = max(1.5f - fabs(distance), 0.0f), past = max(depth - 1, 0.0f);
    float less = (depth * depth * depth - 3 * past * past * past) * (1.0f / 6);
    return distance > 0 ? 1 - less : less;
}

INLINE float open_share_in_tank(float3 point, float3 tank) {
    float3 gaps = min(point - 1, tank - point);
    return min(gaps.x, min(gaps.y, gaps.z)) < 1.5f ? open_share(gaps.x) * open_share(gaps.y) * open_share(gaps.z) : 1;
}

// Leaves each node's velocity, and in w its mass, as if solids were full of particles too.
// It clears the sums and the list for the next substep.
//
// A wall holds a node only once it has the share `touching` of the mass that matter against the wall would give it.
// Otherwise matter would stop as soon as it came within reach of the node, a cell short of the wall.
kernel void update_nodes(float8 layout, float3 tank, float3 fall, float touching, global uint *counts,
                         global float4 *restrict nodes, global int4 *restrict node_sums, global uint *restrict is_touched,
                         global const uint *restrict touched, global uint *fastest, WALL_PARAMETERS,
                         int substep) {
    const Grid grid = grid_of(layout);
    const GridWalls walls = GRID_WALLS;
    if (get_global_id(0) == 0) counts[TOUCHED_BLOCKS + (~substep & 1)] = 0;
    uint listed = counts[TOUCHED_BLOCKS + (substep & 1)], real_blocks = grid.cells / 64;
    for (uint number = get_group_id(0); number < listed; number += get_num_groups(0)) {
        uint block = touched[number];
        bool is_ghost = block >= real_blocks;
        int3 corner = block_corner(&grid, is_ghost ? block - real_blocks : block);
        if (get_local_id(0) == 0) is_touched[block] = 0;
        for (int k = get_local_id(0); k < 64; k += get_local_size(0)) {
            int3 cell = corner + cell_in_block(k);
            int index = cell_index(&grid, cell), node = index + (is_ghost ? grid.cells : 0);
            int4 sum = node_sums[node];
            if (!sum.w) continue;
            node_sums[node] = 0;
            float mass = (uint)sum.w * (1 / MASS_ONE);
            if (mass > MOST_MASS) atomic_max(fastest, as_uint(OVERFLOW_REPORT));
            float3 velocity = convert_float3(sum.xyz) * (1 / (mass * MOMENTUM_ONE)) + fall, point = convert_float3(cell) + 0.5f;
            float open = open_share_in_tank(point, tank);
            NodeWall wall;
            if (WALLS && find_node_wall(&walls, index, point, substep, &wall)) {
                if (is_ghost) {  // in a thin solid it stays inside, and behind a sheet it is inside until the sheet has passed it
                    wall.distance = distance_in(wall_offsets, index) < 0 ? -1 : -wall.distance;
                    wall.normal = -wall.normal;
                }
                open *= open_share(wall.distance);
                float3 relative = velocity - wall.velocity;
                if (wall.distance < 0 && mass > touching * PARTICLES_IN_A_CELL * open && dot3(relative, wall.normal) < 0) {
                    float3 change = against_side(relative, wall.normal, wall.wall->friction) - relative;
                    if (wall.wall->body >= 0) add_impulse(impulses, wall.wall->body, point - wall.wall->centre, mass, -change);
                    velocity += change;
                }
            }
            if (mass > touching * PARTICLES_IN_A_CELL * open) velocity = held_by_tank(velocity, point, tank, tank_friction);
            nodes[node] = (float4)(clamp(velocity, -1.0f, 1.0f), mass + (1 - open) * PARTICLES_IN_A_CELL);
        }
    }
}
