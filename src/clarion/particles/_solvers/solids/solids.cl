// What a solver reads of the walls on its grid. solids.py describes the fields.
#pragma once
#include "../../../fields/grid.cl"
#include "flags.cl"
#include "links.cl"
#include "shapes.cl"

#define WALL_REACH 2.0f  // in cells; no distance is greater

#define SOLID_PARAMETERS                                                                                      \
    global float *open, global float *wall_velocity, global uint *walls, global float *capacity,             \
        global uchar *wall_flags, global uchar *clearance, global half *wall_offsets, global uint *cell_walls, \
        global uchar *wall_links, global ulong2 *tile_colliders
#define SOLIDS \
    {open, wall_velocity, walls, capacity, wall_flags, clearance, wall_offsets, cell_walls, wall_links, tile_colliders}

typedef struct {
    global float *open, *wall_velocity;
    global uint *walls;
    global float *capacity;
    global uchar *wall_flags, *clearance;
    global half *wall_offsets;
    global uint *cell_walls;
    global uchar *wall_links;
    global ulong2 *tile_colliders;  // a bit for each collider that is near a tile, and for each that buries it
} Solids;

INLINE float wall_distance(const Solids *solids, int index) { return distance_in(solids->wall_offsets, index); }

INLINE int lowest_collider(ulong colliders) { return 63 - clz(colliders & -colliders); }

// Walls are measured a little aside from a cell's centre, as one with round coordinates may pass right through that.
INLINE float3 probe_point(const Grid *grid, int3 cell) {
    return grid->origin + (convert_float3(cell) + (float3)(0.50061f, 0.50083f, 0.50047f)) * grid->cell;
}

INLINE uint joined_corners(const Grid *grid, const Solids *solids, int3 first, int start) {
    return corners_joined_to(grid, solids->wall_links, first, start);
}

// Whether a cell stands for the liquid at a position. A cell in a solid belongs to the side that it is nearest to.
INLINE bool sees_cell(const System *system, const Grid *grid, const Solids *solids, float3 position, int3 cell) {
    int index = cell_index(grid, cell);
    float3 centre = probe_point(grid, cell), offset = (position - centre) * grid->per_cell;
    float distance = wall_distance(solids, index);
    if (distance < 0) return bvh_dot(wall_normal(solids->cell_walls[index]), offset) > 0;
    if (bvh_squared(offset) < 0.99f * distance * distance) return true;
    for (ulong left = solids->tile_colliders[tile_of(grid, cell)].x; left; left &= left - 1) {
        SolidShape shape = shape_of(system, lowest_collider(left), 0, 0);
        if (!shape.collider->kill && is_between(&shape, position, centre)) return false;
    }
    return true;
}

// Returns a bit (x + 2 y + 4 z) for each of the 8 cell centres round a position that is on its side of thin walls.
// None is set in a crevice that holds no centre.
static uint visible_corners(const System *system, const Grid *grid, const Solids *solids, float3 position) {
    float3 at = grid_coordinates(grid, position) - 0.5f;
    int3 first = clamp(convert_int3(at), (int3)0, grid->shape - 2);
    float3 beyond = at - convert_float3(first);
    int own = (beyond.x >= 0.5f) | (beyond.y >= 0.5f) << 1 | (beyond.z >= 0.5f) << 2;
    for (uint hidden = 0, order = 0x76534210; hidden != 255; order >>= 4) {  // its own cell's neighbours come first
        int corner = own ^ (order & 7);
        if (hidden >> corner & 1) continue;
        uint joined = joined_corners(grid, solids, first, corner);
        if (joined == 255) return joined;
        int3 cell = first + corner_step(corner);
        bool is_shut = joined == 1u << corner && solids->wall_flags[cell_index(grid, cell)] & IN_SOLID;
        if (!is_shut && sees_cell(system, grid, solids, position, cell)) return joined;
        hidden |= joined;
    }
    return 0;
}
