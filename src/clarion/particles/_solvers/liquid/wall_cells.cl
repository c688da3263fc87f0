// How a liquid's cells behave beside walls. `up` is the unit vector against gravity, or 0 without any.
#pragma once
#include "../solids/flags.cl"
#include "cells.cl"

#define ENOUGH_CAPACITY 0.4f  // a cell with less holds too few particles to judge by
#define SURFACE_STEEPNESS 4   // the log odds of the fraction fall by this much over a cell, upwards through a surface

typedef struct {
    global const float *capacity;
    global const uchar *flags;
    global const half *offsets;
    global const uint *nearest;
} CellWalls;

static inline bool is_across_thin_wall(const CellWalls *walls, int index, int other) {
    return walls->flags[index] & NEAR_THIN
           && dot(wall_normal(walls->nearest[index]), wall_normal(walls->nearest[other])) < -0.2f;
}

// How far above a cell's centre the centroid of its kernel's free part lies, in cells.
static inline float centroid_height(const CellWalls *walls, int index, float3 up) {
    float distance = fmin(distance_in(walls->offsets, index), 1.0f);
    float out = distance > 0 ? (1 - distance) * (1 - distance) : 1 - 2 * distance;
    return out * (1.0f / 3) * dot(wall_normal(walls->nearest[index]), up);
}

// Beside a slope, a cell's particles lie above its centre, and so it looks too empty. Left alone, that would drive
// water up a beach for ever. So the fraction is carried down to the centre, as it would be under a level surface.
// `mass` counts in units of `full`.
static float fraction_by_wall(const Grid *grid, const CellWalls *walls, int index, global const int *mass, float full,
                              float3 up) {
    float room = walls->capacity[index], held = mass[index], lack = ENOUGH_CAPACITY - room;
    if (lack <= 0 && (held == 0 || distance_in(walls->offsets, index) >= 1)) return held / (full * room);
    float height = room * centroid_height(walls, index, up);
    if (lack > 0)
        for (int z = -1; z <= 1; z++) for (int y = -1; y <= 1; y++) for (int x = -1; x <= 1; x++) {
            int other = index + cell_index(grid, (int3)(x, y, z));
            if (walls->capacity[other] <= LEAST_CAPACITY || is_across_thin_wall(walls, index, other)) continue;
            float rise = dot(up, (float3)(x, y, z)) + centroid_height(walls, other, up);
            float weight = lack * (2 - abs(x)) * (2 - abs(y)) * (2 - abs(z)) / (8 + 32 * rise * rise);
            held += weight * mass[other], room += weight * walls->capacity[other];
            height += weight * walls->capacity[other] * rise;
        }
    float fraction = held / (full * room), odds = exp(SURFACE_STEEPNESS * clamp(height / room, 0.0f, 0.75f));
    return fraction < 1 ? fraction * odds / (1 + fraction * (odds - 1)) : fraction;
}

// A face that is nearly all in a solid may be out of every particle's reach. It takes the velocity of those round it.
static float velocity_around(const Grid *grid, const CellWalls *walls, int index, global const float *velocity,
                             global const float *weight, global const float *open) {
    float momentum = 0, total = 1e-9f;
    for (int z = -1; z <= 1; z++) for (int y = -1; y <= 1; y++) for (int x = -1; x <= 1; x++) {
        int other = index + cell_index(grid, (int3)(x, y, z));
        if (other >= grid->cells || is_across_thin_wall(walls, index, other)) continue;
        float share = weight[other] * open[other] * (2 - abs(x)) * (2 - abs(y)) * (2 - abs(z));
        momentum += share * velocity[other], total += share;
    }
    return momentum / total;
}

// The faces that a thin wall closes form stairs, which would slow the liquid and throw up spray. So the flow along the
// wall is let through them. Returns that inflow. It lags by a step, and so leaves out the `fall` that gravity has just
// added, which the pressure has yet to balance.
static float inflow_along_stairs(const Grid *grid, const CellWalls *walls, int index, global const float *velocity,
                                 global const float *weight, global const float *open,
                                 global const float *wall_velocity, global const uint *face_walls, float3 fall) {
    float3 normal = wall_normal(walls->nearest[index]), closed = 0, sliding = -fall;
    for (int k = 0; k < 6; k++) {
        size_t face = k / 2 * grid->cells + index + k % 2 * stride_along(grid, k / 2);
        if (fabs(dot(wall_normal(face_walls[face]), normal)) > 0.85f)
            closed += convert_float3(axis_step(k / 2)) * ((1 - open[face]) * (k % 2 ? -1 : 1));
    }
    if (dot(closed, closed) == 0) return 0;
    for (int axis = 0; axis < 3; axis++) {
        size_t plane = axis * grid->cells;
        float speed = velocity_around(grid, walls, index, velocity + plane, weight + plane, open + plane);
        sliding += convert_float3(axis_step(axis)) * (speed - wall_velocity[plane + index]);
    }
    return dot(closed, sliding - normal * (dot(sliding, normal) / dot(normal, normal)));
}

// A wall may push on a liquid, but a ceiling cannot hold it up. Where the last pressure there was negative, air is let
// in: this is what that adds to the cell's diagonal. The new pressure's sign then says whether the gap still grows.
// So each step is one round of an active-set method for the separating walls of Batty, Bertails and Bridson (2007).
static inline float ceiling_release(const Grid *grid, global const float *open, int index, float3 up) {
    global const float *x = open + index, *y = x + grid->cells, *z = y + grid->cells;
    float3 overhang = (float3)(x[0] - x[1], y[0] - y[grid->stride.y], z[0] - z[grid->stride.z]);
    return 2 * fmax(dot(overhang, up), 0.0f);
}
