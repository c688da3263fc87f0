// How colliders hold the nodes and the particles in a substep.
//
// A node in a solid may not move into it, and slides with Coulomb's friction. A thin wall has no node in it. So each node
// has a ghost, which stands in for it to the particles beyond such a wall, and to them lies in a solid.
#pragma once
#include "../../_core/simd.cl"
#include "../solids/flags.cl"
#include "blocks.cl"
#include "impulses.cl"

#define EASING 0.1f  // the slope at which sliding particles return to the stand-off
#define ROUND_AN_EDGE 0.22f  // a particle that is so far behind a wall's plane is beside the wall
#define NEAR_SURFACE 0x80000000u
#define TWO_SIDED 0x40000000u
#define ALL_NODES 0x7ffffffu

// A vector that varies linearly with position, as three rows.
typedef struct { float4 x, y, z; } AffineField;

// A collider. After s substeps, a point of it has moved by `travel` plus s times `velocity`.
typedef struct {
    AffineField velocity, travel;
    float3 centre;  // of a rigid body's mass
    float friction;
    int body;  // its number among the rigid bodies, or -1
} MovingWall;

// `sides` has, for each cell, a bit for each of its 27 nodes whose ghost a particle uses: in x if the particle is in
// front of the cell's nearest wall, and in y if it is behind. The top bits of x are NEAR_SURFACE and TWO_SIDED.
#define WALL_PARAMETERS                                                                             \
    global const half *restrict wall_offsets, global const uint *restrict cell_walls,              \
        global const uint2 *restrict sides, global const MovingWall *restrict moving_walls,                \
        global uint *impulses, float per_substeps, float tank_friction, float stand_off
#define GRID_WALLS {wall_offsets, cell_walls, sides, moving_walls, impulses, per_substeps, stand_off}

typedef struct {
    global const half *offsets;
    global const uint *nearest;
    global const uint2 *sides;
    global const MovingWall *moving;
    global uint *impulses;
    float per_substeps;
    float stand_off;  // how far particles keep from a wall
} GridWalls;

INLINE float dot3(float3 a, float3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

INLINE float3 field_at(global const AffineField *field, float3 point) {
    return (float3)(dot3(field->x.xyz, point) + field->x.w, dot3(field->y.xyz, point) + field->y.w,
                    dot3(field->z.xyz, point) + field->z.w);
}

INLINE AffineField field_of_columns(float3 x, float3 y, float3 z, float3 at_zero) {
    AffineField field = {(float4)(x.x, y.x, z.x, at_zero.x), (float4)(x.y, y.y, z.y, at_zero.y), (float4)(x.z, y.z, z.z, at_zero.z)};
    return field;
}

typedef struct {
    float distance;
    float3 normal, velocity;
    global const MovingWall *wall;
} NodeWall;

// The wall nearest to a node, after so many substeps. Returns false if there is none in reach.
INLINE bool find_node_wall(const GridWalls *walls, int index, float3 point, int substep, NodeWall *found) {
    uint nearest = walls->nearest[index];
    if (!(nearest & 0xffffff)) return false;
    float4 offsets = vload_half4(index, walls->offsets);
    float3 normal = wall_normal(nearest);
    found->wall = walls->moving + wall_owner(nearest);
    found->normal = normal * native_rsqrt(dot3(normal, normal));
    found->velocity = field_at(&found->wall->velocity, point) + offsets.xyz * walls->per_substeps;
    found->distance = offsets.w - dot3(found->normal, field_at(&found->wall->travel, point) + found->velocity * (float)substep);
    return true;
}

// Adds `push` along the normal to a velocity relative to a surface, and takes friction's share from the rest.
INLINE float3 sliding(float3 velocity, float3 normal, float push, float friction) {
    float3 across = normal * dot3(velocity, normal), along = velocity - across;
    return across + normal * push + along * max(1 - friction * push * native_rsqrt(dot3(along, along) + 1e-30f), 0.0f);
}

typedef struct {
    float3 at;        // from its block's corner
    float3 velocity;  // by which it has just moved
    float3 held;      // what walls have added to that, along their normals, but for rigid bodies
    float mass;       // that rigid bodies feel
} Mover;

// The nodes feel a wall only to within a cell. This keeps a particle from creeping up to it, and returns its ghost nodes.
// The particle stays between `low` and `high`.
INLINE uint meet_walls(const Grid *grid, const GridWalls *walls, int3 corner, float3 low, float3 high, int substep,
                       Mover *mover) {
#pragma unroll 1
    for (bool has_moved = substep > 0;; has_moved = false) {
        float3 own = floor(mover->at);
        int3 cell = corner + convert_int3(own);
        int index = cell_index(grid, cell);
        uint2 sides = walls->sides[index];
        NodeWall wall;
        if (!sides.x || !find_node_wall(walls, index, convert_float3(cell) + 0.5f, substep, &wall)) return 0;
        float3 relative = has_moved ? mover->velocity - wall.velocity : (float3)0;
        float gap = wall.distance + dot3(wall.normal, mover->at - own - 0.5f), before = gap - dot3(wall.normal, relative);
        float side = before < 0 && sides.x & TWO_SIDED ? -1 : 1;
        gap *= side, before *= side;
        // One that slides is eased out again, since the plane only stands for a curved wall. One at rest is left alone.
        float wanted = min(before + EASING * native_sqrt(dot3(relative, relative)), walls->stand_off);
        if (has_moved && gap < wanted && before > -ROUND_AN_EDGE) {
            float3 normal = wall.normal * side;
            float stopped = max(min(before, walls->stand_off) - gap, 0.0f);
            float3 change = sliding(relative, normal, stopped, wall.wall->friction) - relative;
            float3 eased = change + normal * (wanted - gap - dot3(change, normal));
            mover->velocity += change;
            if (wall.wall->body < 0) mover->held += normal * stopped;
            else if (stopped > 0 && mover->mass > 0)
                add_impulse(walls->impulses, wall.wall->body, convert_float3(corner) + mover->at - wall.wall->centre, mover->mass, -change);
            mover->at = clamp(mover->at + eased, low, high);
            if (any(floor(mover->at) != own)) continue;
        }
        return (side > 0 ? sides.x : sides.y) & ALL_NODES;
    }
}
