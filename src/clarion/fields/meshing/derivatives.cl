// Central differences at the nodes of a row. `per_voxel` is the inverse of a voxel, in the caller's unit of length.
#pragma once
#include "lattice.cl"

typedef struct {
    float8 value;
    float8 x, y, z;
    float8 xx, yy, zz;
} Derivatives;

// The values one node before and after those of a row.
typedef struct {
    float8 before, after;
} Sides;

INLINE Sides sides_of(const Lattice *lattice, global const float8 *field, int3 node, int3 steps) {
    node.yz = mirrored(lattice, node + steps).yz;
    global const float *nodes = (global const float *)field;
    float8 own = field[row_at(lattice, node)];
    float8 before = (float8)(nodes[node_index(lattice, node - axis_step(0))], own.s0123, own.s456);
    float8 after = (float8)(own.s1234, own.s567, nodes[node_index(lattice, node + TILE_SIDE * axis_step(0))]);
    int8 x = node.x + LANE_INDICES;
    Sides sides = {x == lattice->first.x ? after : before, x == lattice->last.x ? before : after};
    return sides;
}

INLINE Derivatives derivatives_at(const Lattice *lattice, global const float8 *field, int3 node, float3 per_voxel) {
    float8 own = field[own_row()];
    Sides x = sides_of(lattice, field, node, (int3)0);
    Sides y = {row_beside(lattice, field, node, -axis_step(1)), row_beside(lattice, field, node, axis_step(1))};
    Sides z = {row_beside(lattice, field, node, -axis_step(2)), row_beside(lattice, field, node, axis_step(2))};
#define FIRST(axis) (axis.after - axis.before) * (0.5f * per_voxel.axis)
#define SECOND(axis) (axis.after + axis.before - 2.0f * own) * (per_voxel.axis * per_voxel.axis)
    Derivatives derivatives = {own, FIRST(x), FIRST(y), FIRST(z), SECOND(x), SECOND(y), SECOND(z)};
#undef FIRST
#undef SECOND
    return derivatives;
}

INLINE float8 slope_squared(const Derivatives *d) { return d->x * d->x + d->y * d->y + d->z * d->z; }

INLINE float8 laplacian(const Derivatives *d) { return d->xx + d->yy + d->zz; }

// The change along X of the change along Y or Z, over two voxels each.
INLINE float8 twist(const Lattice *lattice, global const float8 *field, int3 node, int axis) {
    Sides low = sides_of(lattice, field, node, -axis_step(axis)), high = sides_of(lattice, field, node, axis_step(axis));
    return (high.after - high.before) - (low.after - low.before);
}

// The second derivative along the gradient.
INLINE float8 second_along_gradient(const Lattice *lattice, global const float8 *field, int3 node, float3 per_voxel,
                                    const Derivatives *d) {
#define ROW(y, z) row_beside(lattice, field, node, (int3)(0, y, z))
    float8 yz = ((ROW(1, 1) - ROW(-1, 1)) - (ROW(1, -1) - ROW(-1, -1))) * (per_voxel.y * per_voxel.z);
#undef ROW
    float8 xy = twist(lattice, field, node, 1) * (per_voxel.x * per_voxel.y);
    float8 xz = twist(lattice, field, node, 2) * (per_voxel.x * per_voxel.z);
    float8 straight = d->x * d->x * d->xx + d->y * d->y * d->yy + d->z * d->z * d->zz;
    return (straight + 0.5f * (d->x * d->y * xy + d->x * d->z * xz + d->y * d->z * yz)) / (slope_squared(d) + 1e-12f);
}
