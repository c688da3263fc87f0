// What the kernels on a gas's grid share. The walls' fields are null, and never read, unless HAS_WALLS is 1.
#pragma once
#include <clarion/quirks.h>

#include "../../volumes/sampling.cl"
#include "../solids/flags.cl"
#include "../solids/links.cl"

#define INLINE static inline __attribute__((always_inline))
#define KERNEL kernel CLARION_ALREADY_VECTORISED __attribute__((reqd_work_group_size(CELL_GROUP, 1, 1)))

// The first cell of this work-group's brick. Bricks of these sides cover the bounds.
INLINE int3 brick_corner(const GasGrid *gas, int3 sides) {
    int3 counts = (gas->last - gas->first + sides) / sides;
    int brick = get_group_id(0);
    return gas->first + sides * (int3)(brick % counts.x, brick / counts.x % counts.y, brick / (counts.x * counts.y));
}

// Loops over this work-item's share of the cells in the bounds. A CPU's brick has whole rows, and a GPU's is BRICK.
#if CELL_GROUP == 1
#define EACH_GAS_CELL(cell, gas)                                                                          \
    for (int3 from_ = brick_corner(gas, (int3)((gas)->last.x, 8, 8)), to_ = min(from_ + 7, (gas)->last);  \
         from_.z <= to_.z; from_.z++)                                                                     \
        for (int y_ = from_.y; y_ <= to_.y; y_++)                                                         \
            for (int3 cell = (int3)(GAS_MARGIN, y_, from_.z); cell.x <= (gas)->last.x; cell += (int3)(1, 0, 0))
#else
INLINE int3 cell_in_brick(int k) {
    int3 sides = BRICK;
    return (int3)(k % sides.x, k / sides.x % sides.y, k / (sides.x * sides.y));
}

#define EACH_GAS_CELL(cell, gas)                                                                          \
    for (int3 from_ = brick_corner(gas, BRICK), k_ = get_local_id(0), cell;                               \
         cell = from_ + cell_in_brick(k_.x), k_.x < (BRICK).x * (BRICK).y * (BRICK).z; k_.x += CELL_GROUP) \
        if (is_gas_cell(gas, cell))
#endif

#define WALL_PARAMETERS                                                                             \
    global const float *open, global const float *wall_velocity, global const uchar *wall_flags,    \
        global const uchar *clearance, global const uchar *wall_links
#define WALLS {open, wall_velocity, wall_flags, clearance, wall_links}

typedef struct {
    global const float *open, *velocity;
    global const uchar *flags, *clearance, *links;
} Walls;

// Unlike the built-in functions, these are one instruction on a CPU.
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))

INLINE float largest(float3 v) { return GREATER(GREATER(v.x, v.y), v.z); }
INLINE float squared(float3 v) { return v.x * v.x + v.y * v.y + v.z * v.z; }

INLINE void clear_tile_flags(const Grid *grid, global uint *flags) {
    for (size_t tile = get_global_id(0); tile < grid->cells / 512; tile += get_global_size(0)) flags[tile] = 0;
}

// Each component comes from the cell that lies `steps` further along that component's own axis.
INLINE float3 vectors_along(const Grid *grid, global const float4 *own, int steps) {
    return (float3)(own[steps].x, own[steps * grid->stride.y].y, own[steps * grid->stride.z].z);
}

INLINE float3 values_along(const Grid *grid, global const float *own, int steps) {
    return (float3)(own[steps], own[steps * grid->stride.y], own[steps * grid->stride.z]);
}

INLINE float3 faces_along(const Grid *grid, global const float *own, int steps) {
    return (float3)(own[steps], (own + grid->cells)[steps * grid->stride.y],
                    (own + 2 * grid->cells)[steps * grid->stride.z]);
}

INLINE int3 solids_along(const Grid *grid, global const uchar *own, int steps) {
    return ((int3)(own[steps], own[steps * grid->stride.y], own[steps * grid->stride.z]) & IN_SOLID) != 0;
}

// Whether a stencil that reaches two cells from this one may meet a collider.
INLINE bool is_near_wall(const Walls *walls, int index) { return HAS_WALLS && walls->clearance[index] < 2; }

// How open a cell's three low faces and three high ones are.
typedef struct { float3 low, high; } Apertures;

INLINE Apertures apertures_of(const GasGrid *gas, const Walls *walls, int3 cell, int index) {
    Apertures open = {(float3)1, (float3)1};
    int3 low_closed = ~gas->low_open, high_closed = ~gas->high_open;
    if (is_near_wall(walls, index)) {
        open.low = faces_along(&gas->grid, walls->open + index, 0);
        open.high = faces_along(&gas->grid, walls->open + index, 1);
        // A solid that lies flush against an open side closes it.
        low_closed |= solids_along(&gas->grid, walls->flags + index, -1);
        high_closed |= solids_along(&gas->grid, walls->flags + index, 1);
    }
    open.low = (cell == gas->first) & low_closed ? (float3)0 : open.low;
    open.high = (cell == gas->last) & high_closed ? (float3)0 : open.high;
    return open;
}

// Whether it lies so deep in a solid that no gas can reach it.
INLINE bool is_shut(const GasGrid *gas, const Walls *walls, int3 cell, int index) {
    if (!is_near_wall(walls, index) || !(walls->flags[index] & IN_SOLID)) return false;
    Apertures open = apertures_of(gas, walls, cell, index);
    return largest(open.low + open.high) == 0;
}

// The offsets to a cell's six neighbours. One beyond a side or a wall is 0, so that the cell stands in for it.
typedef struct { int3 low, high; } Neighbours;

INLINE Neighbours neighbours_of(const GasGrid *gas, const Walls *walls, int3 cell, int index) {
    Neighbours next = {-gas->grid.stride & (cell > gas->first), gas->grid.stride & (cell < gas->last)};
    if (is_near_wall(walls, index)) {
        next.low &= faces_along(&gas->grid, walls->open + index, 0) > 0.0f;
        next.high &= faces_along(&gas->grid, walls->open + index, 1) > 0.0f;
    }
    return next;
}
