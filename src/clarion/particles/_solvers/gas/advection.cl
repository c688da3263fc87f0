// Semi-Lagrangian advection, with a midpoint trace and limited cubic interpolation. It damps as little as MacCormack's
// method, but needs one pass and no trace forwards, and keeps its accuracy when a step crosses several cells.
#pragma once
#include "cells.cl"

#define MOST_STRIDES 64  // of a trace among walls

INLINE float8 pair_at(global const float4 *first) { return (float8)(first[0], first[1]); }

// The weights of a stencil of 32 cells: the eight round a point, and the next one beyond each along each axis. Along an
// axis it is Lagrange's cubic, and across the others linear, which is exact for every polynomial of the third degree.
typedef struct {
    int index;
    float3 near, far;     // the linear weights
    float3 bend, rebend;  // those of the second differences at the two cells
    float outside;        // the share that comes from beyond an open side
} Stencil;

INLINE float share_outside(float3 at, float3 inside) {
    float3 beyond = at - inside;
    float farthest = largest(GREATER(beyond, -beyond));
    return LESSER(farthest, 1.0f);
}

INLINE Stencil stencil_at(const GasGrid *gas, float3 at) {
    float3 inside = among_centres(gas, at);
    float3 far;
    int3 cell = split_coordinates(inside, &far);
    float3 near = 1 - far;
    float3 curve = (cell > gas->first) & (cell < gas->last - 1) ? near * far * (-1.0f / 6) : (float3)0;
    Stencil stencil = {cell_index(&gas->grid, cell), near, far, curve * (1 + near), curve * (1 + far),
                       share_outside(at, inside)};
    return stencil;
}

// The result is limited to the range of the eight nearest cells, so it makes no new extremes.
INLINE float4 cubic(const Grid *grid, global const float4 *field, const Stencil *at, bool is_mostly_empty) {
    int y = grid->stride.y, z = grid->stride.z;
    global const float4 *first = field + at->index;
    float8 a = pair_at(first), b = pair_at(first + y), c = pair_at(first + z), d = pair_at(first + y + z);
    float8 most = GREATER(GREATER(a, b), GREATER(c, d));
    float4 highest = GREATER(most.lo, most.hi);
    if (is_mostly_empty && largest(highest.xyz) == 0) return 0;
    float8 least = LESSER(LESSER(a, b), LESSER(c, d));
    float4 lowest = LESSER(least.lo, least.hi);

    float3 near = at->near, far = at->far, bend = at->bend, rebend = at->rebend;
    float3 nearer = rebend - 2 * bend, farther = bend - 2 * rebend;  // what the differences add to the linear weights
    float8 front = a * near.z + c * far.z, back = b * near.z + d * far.z;
    float8 line = front * near.y + back * far.y;
    float8 along_y = (pair_at(first - y) * near.z + pair_at(first - y + z) * far.z) * bend.y
                     + (pair_at(first + 2 * y) * near.z + pair_at(first + 2 * y + z) * far.z) * rebend.y;
    float8 along_z =
        (pair_at(first - z) * bend.z + pair_at(first + 2 * z) * rebend.z + (a * nearer.z + c * farther.z)) * near.y
        + (pair_at(first + y - z) * bend.z + pair_at(first + y + 2 * z) * rebend.z + (b * nearer.z + d * farther.z))
              * far.y;
    float8 sum = (line + front * nearer.y + back * farther.y) + (along_y + along_z);
#define ENDS(row) (float8)((row)[-1], (row)[2])
    float8 ends = (ENDS(first) * near.z + ENDS(first + z) * far.z) * near.y
                  + (ENDS(first + y) * near.z + ENDS(first + y + z) * far.z) * far.y;
#undef ENDS
    float4 value = (line.lo * nearer.x + line.hi * farther.x) + (ends.lo * bend.x + ends.hi * rebend.x)
                   + (sum.lo * near.x + sum.hi * far.x);
    value = value < lowest ? lowest : value;
    return value > highest ? highest : value;
}

INLINE int3 nearest_cell(float3 at) { return convert_int3(at + 0.5f); }

// Gas comes from at most a cell beyond an open side, and never from beyond a closed one.
INLINE float3 within_reach(const GasGrid *gas, float3 at) {
    float3 low = convert_float3(gas->first + gas->low_open), high = convert_float3(gas->last - gas->high_open);
    at = GREATER(at, low);
    return LESSER(at, high);
}

// Strides as far as the colliders are known to be. Next to them it goes cell by cell, and slides along closed faces.
static float3 trace_among_walls(const GasGrid *gas, const Walls *walls, float3 at, float3 way) {
    const Grid *grid = &gas->grid;
    float left = native_sqrt(squared(way));
    way *= native_recip(left + 1e-20f);
    for (int strides = 0; strides < MOST_STRIDES && left > 0; strides++) {
        int index = cell_index(grid, nearest_cell(at));
        float clear = walls->clearance[index], stride = LESSER(left, GREATER(clear, 0.9f));
        float3 next = within_reach(gas, at + way * stride);
        left -= stride;
        if (clear == 0) {
            int3 moves = nearest_cell(next) - nearest_cell(at);
#pragma unroll
            for (int axis = 0; axis < 3; axis++) {
                int offset = cell_index(grid, moves * axis_step(axis));
                if (offset && link_along(walls->links[index + max(offset, 0)], axis) >= CLOSED_LINK)
                    next = axis_step(axis) != 0 ? at : next;
                else index += offset;
            }
        }
        at = next;
    }
    return at;
}

INLINE float3 trace(const GasGrid *gas, const Walls *walls, int index, float3 at, float3 way) {
    float clear = HAS_WALLS ? walls->clearance[index] : 0;
    if (HAS_WALLS && !(squared(way) <= clear * clear)) return trace_among_walls(gas, walls, at, way);
    return within_reach(gas, at + way);
}

INLINE bool ends_near_wall(const GasGrid *gas, const Walls *walls, float3 at) {
    return is_near_wall(walls, cell_index(&gas->grid, nearest_cell(at)));
}

// Interpolates two fields linearly, among the cells that the walls leave joined to the nearest.
static float8 sample_beside_wall(const GasGrid *gas, const Walls *walls, global const float4 *one,
                                 global const float4 *other, float3 at) {
    at = among_centres(gas, at);
    int3 first = convert_int3(at), own = nearest_cell(at) - first;
    float3 far = at - convert_float3(first);
    uint joined = corners_joined_to(&gas->grid, walls->links, first, own.x + 2 * own.y + 4 * own.z);
    float8 sum = 0;
    float total = 0;
#pragma unroll
    for (int corner = 0; corner < 8; corner++) {
        float3 weights = corner_step(corner) != 0 ? far : 1 - far;
        float weight = joined >> corner & 1 ? weights.x * weights.y * weights.z : 0;
        int index = cell_index(&gas->grid, first + corner_step(corner));
        sum += (float8)(one[index], other[index]) * weight, total += weight;
    }
    return sum * native_recip(total);
}

// `carried` is the velocity with half of the last step's pressure impulse added again. Taking that half off after the
// advection centres the pressure on the path, without which every step would drain a vortex (Zehnder 2018).
KERNEL void advect(float16 layout, WALL_PARAMETERS, global const float4 *fields, global const float4 *velocity,
                   global const float4 *carried, global float4 *moved_fields, global float4 *moved_velocity,
                   global uint *active, float dt) {
    const GasGrid gas = gas_grid_of(layout);
    const Grid *grid = &gas.grid;
    const Walls walls = WALLS;
    float back = -dt * grid->per_cell;
    clear_tile_flags(grid, active);
    EACH_GAS_CELL(cell, &gas) {
        int index = cell_index(grid, cell);
        float3 centre = convert_float3(cell);
        float3 at = trace(&gas, &walls, index, centre, velocity[index].xyz * (0.5f * back));
        float4 midway = ends_near_wall(&gas, &walls, at) ? sample_beside_wall(&gas, &walls, velocity, velocity, at).lo
                                                         : trilinear(grid, velocity, among_centres(&gas, at));
        moved_velocity[index] = (float4)(trace(&gas, &walls, index, centre, midway.xyz * back), 0);
    }
    // Two short loops let a CPU work on several cells at once.
    EACH_GAS_CELL(cell, &gas) {
        int index = cell_index(grid, cell);
        float3 at = moved_velocity[index].xyz;
        Stencil stencil = stencil_at(&gas, at);
        float8 found = ends_near_wall(&gas, &walls, at)
            ? sample_beside_wall(&gas, &walls, fields, carried, at)
            : (float8)(cubic(grid, fields, &stencil, true), cubic(grid, carried, &stencil, false));
        found.hi += velocity[index] - carried[index];
        found += ((float8)((float4)0, gas.wind, 0) - found) * stencil.outside;
        moved_fields[index] = found.lo, moved_velocity[index] = found.hi;
    }
}
