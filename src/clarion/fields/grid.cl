// A staggered grid; see grid.py. CELL_GROUP is the number of work-items that share a tile of cells.
#pragma once

#define TILE_SIDE 8

typedef struct {
    float3 origin;
    float cell, per_cell;
    int3 shape;
    int3 stride;  // from a cell's index to that of the next along each axis
    size_t cells;  // from a face's index to that of the same cell's face along the next axis
} Grid;

static inline Grid grid_of(float8 layout) {
    int3 shape = convert_int3(layout.s456);
    Grid grid = {layout.s012, layout.s3, layout.s7, shape, (int3)(1, shape.x, shape.x * shape.y),
                 (size_t)shape.x * shape.y * shape.z};
    return grid;
}

static inline int cell_index(const Grid *grid, int3 cell) {
    return cell.x + cell.y * grid->stride.y + cell.z * grid->stride.z;
}

// Cell (0, 0, 0) reaches from 0 to 1 in these coordinates.
static inline float3 grid_coordinates(const Grid *grid, float3 position) {
    return (position - grid->origin) * grid->per_cell;
}

static inline float3 cell_centre(const Grid *grid, int3 cell) {
    return grid->origin + (convert_float3(cell) + 0.5f) * grid->cell;
}

static inline int3 axis_step(int axis) { return (int3)(axis == 0, axis == 1, axis == 2); }

static inline int stride_along(const Grid *grid, int axis) {
    return axis == 0 ? 1 : axis == 1 ? grid->stride.y : grid->stride.z;
}

// Whether a cell has all its 26 neighbours. The others lie outside the bounds, and their fields stay zero.
static inline bool is_inner_cell(const Grid *grid, int3 cell) {
    return (cell.x > 0) & (cell.y > 0) & (cell.z > 0) & (cell.x < grid->shape.x - 1) & (cell.y < grid->shape.y - 1)
           & (cell.z < grid->shape.z - 1);
}

// Tiles are numbered as cells are.
static inline int3 tile_corner(const Grid *grid, int tile) {
    int across = grid->shape.x / TILE_SIDE, deep = grid->shape.y / TILE_SIDE;
    return (int3)(tile % across, tile / across % deep, tile / (across * deep)) * TILE_SIDE;
}

static inline int tile_of(const Grid *grid, int3 cell) {
    int3 tile = cell / TILE_SIDE;
    return (tile.z * (grid->shape.y / TILE_SIDE) + tile.y) * (grid->shape.x / TILE_SIDE) + tile.x;
}

// The tile of this work-group. A CPU's threads each take a range of groups, and a liquid lies in the low tiles,
// so there the groups run upwards before they run along Y.
static inline int group_tile(const Grid *grid) {
#if CELL_GROUP == 1
    int3 tiles = grid->shape / TILE_SIDE;
    int group = get_group_id(0), row = group / tiles.x;
    return (row % tiles.z * tiles.y + row / tiles.z) * tiles.x + group % tiles.x;
#else
    return get_group_id(0);
#endif
}

// Loops over this work-item's share of its group's tile. `continue` works in it, but `break` does not leave it.
#define EACH_CELL_OF_TILE(cell, grid) EACH_CELL_FROM(cell, tile_corner(grid, group_tile(grid)))
#define EACH_CELL_FROM(cell, corner)                                                                       \
    for (int3 corner_ = corner; corner_.x >= 0; corner_.x = -1)                                            \
        for (int k_ = get_local_id(0), once_ = 1; k_ < 512; k_ += CELL_GROUP, once_ = 1)                   \
            for (int3 cell = corner_ + (int3)(k_ & 7, k_ >> 3 & 7, k_ >> 6); once_; once_ = 0)
