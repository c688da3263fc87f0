// The last pass: each cell's flags and capacity, from the walls and links round it.
#pragma once
#include "faces.cl"

// A cell's kernel is summed over the octants of its 27 cells. These are their centres, from their own cell's.
#define OCTANT_X (float8)(-0.25f, 0.25f, -0.25f, 0.25f, -0.25f, 0.25f, -0.25f, 0.25f)
#define OCTANT_Y (float8)(-0.25f, -0.25f, 0.25f, 0.25f, -0.25f, -0.25f, 0.25f, 0.25f)
#define OCTANT_Z (float8)(-0.25f, -0.25f, -0.25f, -0.25f, 0.25f, 0.25f, 0.25f, 0.25f)

INLINE float8 octant_share(float8 distances) { return clamp(0.5f + 2 * distances, 0.0f, 1.0f); }

// The kernel's weights along one axis, times the shares that lie in the tank.
INLINE float8 octant_weights(float8 offsets, float centre, float high) {
    return 0.5f * max(1 - fabs(offsets), 0.0f) * octant_share(min(centre + offsets - 1, high - centre - offsets));
}

INLINE float8 octants_outside(float distance, float3 normal) {
    return octant_share(distance + normal.x * OCTANT_X + normal.y * OCTANT_Y + normal.z * OCTANT_Z);
}

INLINE float tank_capacity(float centre, float high) {
    float8 weights = octant_weights((float8)(-0.75f, -0.25f, 0.25f, 0.75f, 1, 1, 1, 1), centre, high);
    return sum_of_four(weights.lo);
}

// In a corner or a gap, a neighbour's nearest wall cuts this cell's kernel too. Returns the nearest such wall's normal,
// and its distance from this cell's centre, which is infinite if there is none.
INLINE float4 facing_wall(const Grid *grid, const Solids *solids, int index, uint joined) {
    float3 own_normal = wall_normal(solids->cell_walls[index]);
    float own_distance = wall_distance(solids, index);
    float4 nearest = (float4)(0, 0, 0, INFINITY);
    for (int z = -1; z <= 1; z++)
        for (int y = -1; y <= 1; y++)
            for (int x = -1; x <= 1; x++, joined >>= 1) {
                int other = index + cell_index(grid, (int3)(x, y, z));
                float3 normal = wall_normal(solids->cell_walls[other]), step = (float3)(x, y, z);
                if (bvh_dot(normal, own_normal) > 0.6f || !(joined & 1) || bvh_squared(normal) == 0) continue;
                float distance = wall_distance(solids, other) - bvh_dot(normal, step);
                if (bvh_dot(normal - own_normal, step) < 0 && distance > own_distance - 0.1f && distance < nearest.w)
                    nearest = (float4)(normal, distance);
            }
    return nearest;
}

// Each cell's nearest wall is taken as a plane within that cell.
INLINE float capacity_among_walls(const Grid *grid, const Solids *solids, int3 cell, float3 tank, bool is_near_thin) {
    uint joined = is_near_thin ? neighbours_joined_to(grid, solids->wall_links, cell) : ~0u;
    int index = cell_index(grid, cell);
    float own_distance = wall_distance(solids, index);
    float3 own_normal = wall_normal(solids->cell_walls[index]), centre = convert_float3(cell) + 0.5f;
    float4 facing = facing_wall(grid, solids, index, joined);
    float8 sum = 0;
    for (int z = -1; z <= 1; z++)
        for (int y = -1; y <= 1; y++) {
            float8 row = octant_weights(OCTANT_Z + z, centre.z, tank.z)
                         * octant_weights(OCTANT_Y + y, centre.y, tank.y);
            for (int x = -1; x <= 1; x++, joined >>= 1) {
                int other = index + cell_index(grid, (int3)(x, y, z));
                float distance = wall_distance(solids, other);
                float8 share = octants_outside(distance, wall_normal(solids->cell_walls[other]));
                float3 step = (float3)(x, y, z);
                // Of a cell beyond a thin wall, only what lies behind its own wall is on this side.
                if (!(joined & 1)) share = distance < -0.5f ? (float8)0 : 1 - share;
                if (!(joined & 1) || facing.w < 1)
                    share = min(share, octants_outside(own_distance + bvh_dot(own_normal, step), own_normal));
                if (facing.w < 1) share = min(share, octants_outside(facing.w + bvh_dot(facing.xyz, step), facing.xyz));
                sum += share * row * octant_weights(OCTANT_X + x, centre.x, tank.x);
            }
        }
    return sum_of_four(sum.lo + sum.hi);
}

INLINE uint flags_of_links(const Grid *grid, const Solids *solids, int index) {
    uint narrowed = 0, cut = 0;
    for (int z = -1; z <= 1; z++)
        for (int y = -1; y <= 1; y++)
            for (int x = -1; x <= 1; x++) {
                uint among = (x >= 0 ? 3 : 0) | (y >= 0 ? 12 : 0) | (z >= 0 ? 48 : 0);  // the links within the 27
                uint links = solids->wall_links[index + cell_index(grid, (int3)(x, y, z))] & among;
                narrowed |= links, cut |= links & links >> 1 & 21;
            }
    return (narrowed ? NEAR_WALL : 0) | (cut ? NEAR_THIN : 0);
}

kernel void survey_cells(SOLID_PARAMETERS, float8 layout, global const uchar *dirty, float3 tank) {
    if (!dirty[get_group_id(0)]) return;
    const Solids solids = SOLIDS;
    const Grid grid = grid_of(layout);
    int3 corner = tile_corner(&grid, get_group_id(0));
    for (int k = get_local_id(0); k < TILE_CELLS; k += get_local_size(0)) {
        int3 cell = cell_in_tile(corner, k);
        int index = cell_index(&grid, cell);
        float3 centre = convert_float3(cell) + 0.5f;
        float from_tank = tank_distance(tank, centre), distance = wall_distance(&solids, index);
        uint flags = min(from_tank, distance) < 0 ? IN_SOLID : 0;
        float share = 1;
        if (!is_inner_cell(&grid, cell) || distance <= -WALL_REACH) {
            flags |= NEAR_WALL, share = 0;
        } else if (clearance[index] < 2 || from_tank < WALL_REACH) {
            flags |= flags_of_links(&grid, &solids, index);
            share = capacity && distance < 2 * CELL_RADIUS
                ? capacity_among_walls(&grid, &solids, cell, tank, flags & NEAR_THIN)
                : tank_capacity(centre.x, tank.x) * tank_capacity(centre.y, tank.y) * tank_capacity(centre.z, tank.z);
        }
        wall_flags[index] |= flags;
        if (capacity) capacity[index] = max(share, LEAST_CAPACITY);
    }
}
