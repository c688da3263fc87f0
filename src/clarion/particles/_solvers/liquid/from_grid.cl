// Reads a particle's velocity, and how that changes around it, from the grid.
#pragma once
#include "../solids/solids.cl"
#include "../neighbours/affine.cl"
#include "cells.cl"

// The values at the eight faces round a particle are a float8, at x + 2 y + 4 z.
typedef union { float8 all; float at[8]; } Corners8;

typedef struct {
    int3 base;    // the cell of the first face
    float3 past;  // how far the particle is past that face, in cells
} Stencil;

INLINE Stencil stencil_of(float3 at, int axis) {
    float3 place = at - 0.5f + 0.5f * convert_float3(axis_step(axis));
    int3 base = convert_int3(place);
    Stencil stencil = {base, place - convert_float3(base)};
    return stencil;
}

INLINE float8 load_corners(const Grid *grid, global const float *faces, Stencil stencil) {
    faces += cell_index(grid, stencil.base);
    int y = grid->stride.y, z = grid->stride.z;
    return (float8)(vload2(0, faces), vload2(0, faces + y), vload2(0, faces + z), vload2(0, faces + y + z));
}

// Returns the trilinear interpolant's gradient, and in w its value.
INLINE float4 interpolate(float8 corners, float3 past) {
    float4 rise_z = corners.hi - corners.lo, plane = corners.lo + rise_z * past.z;
    float2 rise_y = plane.hi - plane.lo, line = plane.lo + rise_y * past.y;
    float2 slope_z = rise_z.lo + (rise_z.hi - rise_z.lo) * past.y;
    return (float4)(line.y - line.x, mix(rise_y.x, rise_y.y, past.x), mix(slope_z.x, slope_z.y, past.x),
                    mix(line.x, line.y, past.x));
}

typedef struct {
    float3 velocity;
    Affine affine;
    float3 detail;  // what the particle's own velocity had that the grid could not hold; FLIP keeps it
} GridMotion;

INLINE GridMotion motion_of_rows(const float4 *rows, float3 detail) {
    GridMotion motion = {(float3)(rows[0].w, rows[1].w, rows[2].w), {{rows[0].xyz, rows[1].xyz, rows[2].xyz}}, detail};
    return motion;
}

// `change` is what this step's pressure has added to each face's velocity.
INLINE GridMotion motion_in_the_open(const Grid *grid, global const float *velocity, global const float *change,
                                     float3 at, float3 own) {
    float4 rows[3];
    float before[3];
#pragma unroll
    for (int axis = 0; axis < 3; axis++) {
        Stencil stencil = stencil_of(at, axis);
        rows[axis] = interpolate(load_corners(grid, velocity + axis * grid->cells, stencil), stencil.past);
        before[axis] = rows[axis].w - interpolate(load_corners(grid, change + axis * grid->cells, stencil), stencil.past).w;
    }
    return motion_of_rows(rows, own - vload3(0, before));
}

// The density correction, in cells, from the faces of the particle's own cell.
INLINE float3 shift_at(const Grid *grid, global const float *shift, float3 at) {
    int3 cell = convert_int3(at);
    global const float *x = shift + cell_index(grid, cell), *y = x + grid->cells, *z = y + grid->cells;
    float3 moved = mix((float3)(x[0], y[0], z[0]), (float3)(x[1], y[grid->stride.y], z[grid->stride.z]),
                       at - convert_float3(cell));
    return fmin(fmax(moved, -1.0f), 1.0f);
}
