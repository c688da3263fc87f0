// A neighbour grid without bounds. Its cells share the buckets of a table by a linear hash, so a row of cells along X
// is one range of buckets, and so of sorted particles. Distant particles in a shared bucket fail the test of distance.
//
// `layout` is four float4s, as in <clarion/neighbours.h>:
//     xyz: the low corner of the periodic box    w: the radius
//     xyz: cells per unit of length              w: the radius, plus a margin for rounding
//     xyz: the cells in a period, or 0           w: unused
//     xyz: the periods, 0 where there is none    w: unused
// `table` is the strides along Y and Z, and the number of buckets, which is a power of two.
#pragma once
#include <clarion/neighbours.h>

typedef struct { float16 layout; uint4 table; bool is_periodic; } HashedGrid;

// A position as a cell, and fractions of that cell.
typedef struct { int3 cell; float3 within; } GridPoint;

INLINE float3 wrap_position(HashedGrid grid, float3 position) {
    return grid.is_periodic ? neighbour_wrap(grid.layout, position) : position;
}

// The fma recovers what the product rounded away, so the cell is exact however far it is from the origin. Beyond the
// range of an int, neighbours have equal coordinates, whose bits then number the cells.
INLINE GridPoint grid_point_of(HashedGrid grid, float3 position) {
    float3 from_corner = position - grid.layout.s012, whole = floor(from_corner * grid.layout.s456);
    float3 rest = fma(from_corner, grid.layout.s456, -whole), carry = floor(rest);
    int3 fits = fabs(whole) < 0x1p30f;
    GridPoint point = {fits ? convert_int3(whole) + convert_int3(carry) : as_int3(position) / 2,
                       fits ? rest - carry : (float3)0.5f};
    if (grid.is_periodic) {  // a wrapped position may still round to just outside the box
        int3 last = convert_int3(grid.layout.s89a) - 1;
        int3 below = last >= 0 && point.cell < 0, above = last >= 0 && point.cell > last;
        point.cell = below ? (int3)0 : above ? last : point.cell;
        point.within = below ? (float3)0 : above ? (float3)1 : point.within;
    }
    return point;
}

INLINE uint bucket_of(HashedGrid grid, int3 cell) {
    return ((uint)cell.x + (uint)cell.y * grid.table.x + (uint)cell.z * grid.table.y) & (grid.table.z - 1);
}

// A walk over the nine rows of cells around a position.
typedef struct {
    GridPoint centre;
    float3 position;
    int row, x, last_x;  // the row, and the cells that are left in it
    uint begin, end;     // the run: a range of sorted particles
    bool is_near_edge;   // of a periodic box
    float3 image;        // the position, moved by a period if the run is across an edge
} GridWalk;

INLINE GridWalk start_walk(HashedGrid grid, float3 position) {
    GridWalk walk = {grid_point_of(grid, position), position, -1, 1, 0};
    int3 cells = convert_int3(grid.layout.s89a), reach = (int3)(5, 1, 1), cell = walk.centre.cell;
    walk.is_near_edge = grid.is_periodic && any(cells > 0 && (cell < reach || cell >= cells - reach));
    return walk;
}

INLINE int2 row_step(int row) { return (int2)(row % 3 - 1, row / 3 - 1); }

// Cuts the row to where it meets the sphere around the position.
INLINE void open_row(HashedGrid grid, GridWalk *walk) {
    int2 step = row_step(walk->row);
    float3 within = walk->centre.within;
    float2 gap = (step < 0 ? within.yz : step > 0 ? 1 - within.yz : (float2)0) * native_recip(grid.layout.s56);
    float left = grid.layout.s7 * grid.layout.s7 - (gap.x * gap.x + gap.y * gap.y);
    float reach = native_sqrt(left > 0 ? left : 0) * grid.layout.s4;
    // A row spans less than 8 cells on each side, so these are rounded down.
    walk->x = walk->centre.cell.x + (int)(8 + within.x - reach) - 8;
    walk->last_x = left > 0 ? walk->centre.cell.x + (int)(within.x + reach) : walk->x - 1;
}

// Moves to the next run, which may be empty. A row is one run, unless it crosses a periodic edge or the table's end.
INLINE bool next_run(HashedGrid grid, global const uint *restrict starts, GridWalk *walk) {
    if (walk->x > walk->last_x) {
        if (++walk->row >= 9) return false;
        open_row(grid, walk);
    }
    int3 cell = (int3)(walk->x, walk->centre.cell.yz + row_step(walk->row));
    int length = walk->last_x - walk->x + 1;
    walk->image = walk->position;
    if (walk->is_near_edge) {
        int3 cells = convert_int3(grid.layout.s89a), turns = cell < 0 ? (int3)1 : cell >= cells ? (int3)-1 : (int3)0;
        cell += turns * cells;
        walk->image += convert_float3(turns) * grid.layout.scde;
        if (cells.x) length = min(length, max(cells.x - cell.x, 1));
    }
    uint bucket = bucket_of(grid, cell);
    length = min(length, (int)(grid.table.z - bucket));
    walk->x += length;
    walk->begin = starts[bucket];
    walk->end = starts[bucket + length];
    return true;
}
