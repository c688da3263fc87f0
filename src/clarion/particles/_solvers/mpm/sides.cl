// Finds which nodes lie beyond a thin wall from the particles of each cell. walls.cl says how they are used.
#include "../solids/links.cl"
#include "walls.cl"

#define NEAR 1.9f  // in cells; with a wall's travel in a step, it may come to cut a cell that is this near

INLINE uint2 sides_of(const Grid *grid, global const half *wall_offsets, global const uint *cell_walls,
                      global const uchar *wall_links, global const uchar *wall_flags, int3 cell) {
    int index = cell_index(grid, cell);
    float3 normal = wall_normal(cell_walls[index]);
    bool has_links = (wall_flags[index] & (NEAR_THIN | IN_SOLID)) == NEAR_THIN, has_back = false;
    uint joined = has_links ? neighbours_joined_to(grid, wall_links, cell) : ALL_NODES;
    uint2 ghosts = 0;
    for (int k = 0; k < 27; k++) {
        int3 step = (int3)(k % 3, k / 3 % 3, k / 9) - 1;
        int other = index + cell_index(grid, step);
        float3 other_normal = wall_normal(cell_walls[other]);
        float alike = dot3(normal, other_normal);
        bool faces_away = alike < -0.5f && dot3(other_normal - normal, convert_float3(step)) > 0;
        bool is_beyond = faces_away;
        if (distance_in(wall_offsets, other) < 0) {
            if (!faces_away) ghosts.y |= (uint)(alike > 0.5f) << k;
        } else {
            if (has_links && !(wall_flags[other] & IN_SOLID)) is_beyond = !(joined >> k & 1);
            ghosts.y |= (uint)!is_beyond << k;
            has_back |= is_beyond;
        }
        ghosts.x |= (uint)is_beyond << k;
    }
    ghosts.x |= NEAR_SURFACE | (has_back ? TWO_SIDED : 0);
    return ghosts;
}

// A work-group takes a tile, if the walls in it have changed.
kernel void find_sides(float8 layout, global const uchar *dirty, global const half *wall_offsets,
                       global const uint *cell_walls, global const uchar *wall_links, global const uchar *wall_flags,
                       global uint2 *sides) {
    const Grid grid = grid_of(layout);
    if (!dirty[group_tile(&grid)]) return;
    EACH_CELL_OF_TILE(cell, &grid) {
        int index = cell_index(&grid, cell);
        bool is_near = is_inner_cell(&grid, cell) && fabs(distance_in(wall_offsets, index)) < NEAR;
        sides[index] = is_near ? sides_of(&grid, wall_offsets, cell_walls, wall_links, wall_flags, cell) : 0;
    }
}
