// The first pass: finds the tiles that changed colliders affect, and each of their cells' nearest wall and clearance.
#pragma once
#include "solids.cl"

#define MOST_CLEARANCE 6
#define TILE_CELLS 512
#define CELL_RADIUS 0.87f   // in cells, from a cell's centre to its corner
#define BLOCK_RADIUS 3.47f  // the same for a block of 4 by 4 by 4 cells
#define FLUSH 0.1f          // in cells; a drain may lie so far behind a wall

// A bit for each collider.
#define MASK_PARAMETERS ulong changed, ulong closed, ulong containers, ulong bodies

enum { FAR_FROM_TILE, NEAR_TILE, BURIES_TILE };

INLINE int3 cell_in_tile(int3 corner, int k) { return corner + (int3)(k & 7, k >> 3 & 7, k >> 6); }

// `tank` is the tank's high corner in grid coordinates. Its low corner is (1, 1, 1).
INLINE float tank_distance(float3 tank, float3 point) { return bvh_smallest(min(point - 1, tank - point)); }

INLINE float3 block_centre(const Grid *grid, int3 corner, int block) {
    return grid->origin + convert_float3(corner + 4 * corner_step(block) + 2) * grid->cell;
}

static int relation_to_tile(const SolidShape *shape, const Grid *grid, int3 corner) {
    float3 centre = grid->origin + convert_float3(corner + TILE_SIDE / 2) * grid->cell;
    const ColliderOutline *outline = &shape->outline;
    float distance = outline->kind != MESH_OUTLINE
        ? nearest_on(shape, centre, 0).distance
        : sqrt(squared_box_gap(shape, own_point(shape, centre), outline->centre, outline->size))
              * (outline->inside && !shape->is_sheet ? -1 : 1);
    float2 travel = travel_near(shape, centre);
    float least_gap = fabs(distance) * (1 - travel.y) - travel.x;
    if (!(least_gap > (2 * BLOCK_RADIUS + MOST_CLEARANCE) * grid->cell)) return NEAR_TILE;
    return distance < 0 ? BURIES_TILE : FAR_FROM_TILE;
}

// A lower bound on the distance in cells to the surface, negative in the solid. It spares most cells their own search.
static float rough_distance(const SolidShape *shape, const Grid *grid, float3 point) {
    if (shape->outline.kind != MESH_OUTLINE) return nearest_on(shape, point, 0).distance * grid->per_cell;
    float3 own = own_point(shape, point), foot;
    float distance = (BLOCK_RADIUS + MOST_CLEARANCE) * grid->cell;
    nearest_triangle(shape, own, 0.5f * grid->cell, &distance, &foot);
    return distance * (distance > 0 && is_in_mesh_solid(shape, own) ? -grid->per_cell : grid->per_cell);
}

// `dirty` receives whether the tile has been redone. With `everything`, all are.
kernel void measure_walls(SYSTEM_PARAMETERS, SOLID_PARAMETERS, float8 layout, global uchar *dirty, MASK_PARAMETERS,
                          int everything, float3 tank) {
    const System system = SYSTEM;
    const Grid grid = grid_of(layout);
    local uchar relations[COLLIDER_COUNT + 1];
    local float rough[8 * COLLIDER_COUNT + 1], least_distances[TILE_CELLS], least_gaps[TILE_CELLS],
        drain_distances[TILE_CELLS];
    int tile = get_group_id(0), item = get_local_id(0), items = get_local_size(0);
    int3 corner = tile_corner(&grid, tile);

    ulong2 before = tile_colliders[tile];
    for (int number = item; number < COLLIDER_COUNT; number += items) {
        if (!(changed >> number & 1)) continue;
        SolidShape shape = shape_of(&system, number, closed, containers);
        relations[number] = relation_to_tile(&shape, &grid, corner);
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    ulong near = everything ? 0 : before.x & ~changed, buried = everything ? 0 : before.y & ~changed;
    for (ulong left = changed; left; left &= left - 1) {
        int number = lowest_collider(left);
        near |= (ulong)(relations[number] == NEAR_TILE) << number;
        buried |= (ulong)(relations[number] == BURIES_TILE) << number;
    }
    bool is_dirty = everything || ((near | before.x) & changed) || buried != before.y;
    if (item == 0) tile_colliders[tile] = (ulong2)(near, buried), dirty[tile] = is_dirty;
    for (int k = item; is_dirty && k < 8 * COLLIDER_COUNT; k += items) {
        rough[k] = -MAXFLOAT;
        if (!(near >> k / 8 & 1)) continue;
        SolidShape shape = shape_of(&system, k / 8, closed, containers);
        rough[k] = rough_distance(&shape, &grid, block_centre(&grid, corner, k % 8));
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (!is_dirty) return;

    for (int k = item; k < TILE_CELLS; k += items) {
        int index = cell_index(&grid, cell_in_tile(corner, k));
        least_distances[k] = drain_distances[k] = WALL_REACH, least_gaps[k] = MOST_CLEARANCE;
        vstore_half4((float4)(0, 0, 0, WALL_REACH), index, wall_offsets);
        cell_walls[index] = packed_wall((float3)0, NO_WALL);
    }
    for (ulong left = near | buried; left; left &= left - 1) {
        int number = lowest_collider(left);
        SolidShape shape = shape_of(&system, number, closed, containers);
        float2 travels[8];
        for (int block = 0; block < 8; block++)
            travels[block] = travel_near(&shape, block_centre(&grid, corner, block));
        for (int k = item; k < TILE_CELLS; k += items) {
            int3 cell = cell_in_tile(corner, k);
            int index = cell_index(&grid, cell), block = (k >> 2 & 1) | (k >> 4 & 2) | (k >> 6 & 4);
            float aside = sqrt(bvh_squared(convert_float3(cell & 3) - 1.5f)), from_block = rough[8 * number + block];
            float gap = fabs(from_block) - aside;
            Nearest nearest = {copysign(WALL_REACH, from_block)};
            if (gap < WALL_REACH) {
                nearest = nearest_on(&shape, probe_point(&grid, cell), 1.001f * WALL_REACH * grid.cell);
                nearest.distance *= grid.per_cell;
                if (!shape.outline.earlier) gap = fmax(gap, fabs(nearest.distance));
                if (nearest.distance < -WALL_REACH) nearest.distance = -WALL_REACH, nearest.normal = 0;
            }
            // A body's motion is not final until the pressure has acted on it.
            float margin = CELL_RADIUS + 0.5f * (bodies >> number & 1);
            if (near >> number & 1) margin += travels[block].x * grid.per_cell + travels[block].y * (aside + fabs(gap));
            least_gaps[k] = min(least_gaps[k], nearest.distance < 0 ? 0 : gap - margin);
            if (shape.collider->kill) {
                drain_distances[k] = min(drain_distances[k], nearest.distance);
            } else if (nearest.distance < least_distances[k]) {
                least_distances[k] = nearest.distance;
                vstore_half4((float4)(nearest.travel * grid.per_cell, nearest.distance), index, wall_offsets);
                cell_walls[index] = packed_wall(nearest.normal, number);
            }
        }
    }
    for (int k = item; k < TILE_CELLS; k += items) {
        int3 cell = cell_in_tile(corner, k);
        int index = cell_index(&grid, cell);
        float from_wall = min(least_distances[k], tank_distance(tank, convert_float3(cell) + 0.5f));
        bool is_flush = from_wall < 1 && drain_distances[k] < from_wall + FLUSH;
        wall_flags[index] = (drain_distances[k] < 1 ? NEAR_DRAIN : 0) | (is_flush ? AT_DRAIN : 0);
        clearance[index] = (uchar)max(least_gaps[k], 0.0f);
    }
}
