// Reads the grid for a particle that is near a wall. `at` is its position in grid coordinates.
#pragma once
#include "from_grid.cl"

#define STAND_OFF 0.15f  // in cells; nearer particles are eased away from a collider, so that a film has some depth

// 1 for each face whose cell's centre, in the particle's own layer along the axis, is among the `visible` ones.
INLINE float8 visible_faces(uint visible, float3 at, int axis) {
    int bit = 1 << axis, own = ROTATED(at - floor(at), axis).x < 0.5f ? bit : 0;
    Corners8 seen;
#pragma unroll
    for (int k = 0; k < 8; k++) seen.at[k] = visible >> ((k & ~bit) | own) & 1;
    return seen.all;
}

// The cell that a particle counts as being in: its own, or the nearest on its side of a thin wall.
INLINE int3 home_cell(float3 at, uint visible) {
    int3 home = convert_int3(at), first = convert_int3(at - 0.5f);
    float least = INFINITY;
    for (int corner = 0; corner < 8 && visible != 255; corner++) {
        float gap = bvh_squared(convert_float3(first + corner_step(corner)) + 0.5f - at);
        if (visible >> corner & 1 && gap < least) least = gap, home = first + corner_step(corner);
    }
    return home;
}

typedef struct {
    uint visible;
    int3 home;
    bool is_drop;
    bool may_leave;  // whether it is free to part from the wall
    float stickiness;
} WallContact;

INLINE float3 unit_wall_normal(uint wall) {
    float3 normal = wall_normal(wall);
    return normal * native_rsqrt(fmax(bvh_squared(normal), 0.01f));
}

INLINE float3 wall_velocity_at(const Grid *grid, const Solids *solids, int index) {
    if (!COLLIDER_COUNT) return 0;
    global const float *x = solids->wall_velocity + index;
    return (float3)(x[0], x[grid->cells], x[2 * grid->cells]);
}

// A face in a wall, or beyond a thin one, has no velocity for this particle. It takes that of the open faces, less
// what heads into the wall, so the liquid slips.
INLINE GridMotion motion_by_walls(const Grid *grid, global const float *velocity, global const float *change,
                                  const Solids *solids, const WallContact *contact, float3 at, float3 own) {
    Corners8 values[3], usable[3];
    float means[3], changes[3];
    int home = cell_index(grid, contact->home);
#pragma unroll
    for (int axis = 0; axis < 3; axis++) {
        Stencil stencil = stencil_of(at, axis);
        values[axis].all = load_corners(grid, velocity + axis * grid->cells, stencil);
        // The pressure has little hold on a face that is mostly closed.
        usable[axis].all = min(2 * load_corners(grid, solids->open + axis * grid->cells, stencil), 1.0f);
        if (contact->visible != 255) usable[axis].all *= visible_faces(contact->visible, at, axis);
        // For when it sees no face at all, its own velocity counts a little. In liquid that is its home cell's instead,
        // since a particle that felt no pressure would slide down the wall, and stir the liquid for ever.
        float2 fallback = (float2)(ROTATED(own, axis).x, 0);
        if (contact->visible != 255 && !contact->is_drop) {
            size_t low = axis * grid->cells + home, high = low + stride_along(grid, axis);
            float2 shares = (float2)(solids->open[low], solids->open[high]);
            if (shares.x + shares.y > 0)
                fallback = ((float2)(velocity[low], change[low]) * shares.x
                            + (float2)(velocity[high], change[high]) * shares.y) / (shares.x + shares.y);
        }
        float per_weight = native_recip(interpolate(usable[axis].all, stencil.past).w + 1e-4f);
        float8 added = load_corners(grid, change + axis * grid->cells, stencil);
        means[axis] = (interpolate(values[axis].all * usable[axis].all, stencil.past).w + 1e-4f * fallback.x) * per_weight;
        changes[axis] = (interpolate(added * usable[axis].all, stencil.past).w + 1e-4f * fallback.y) * per_weight;
    }
    float3 mean = (float3)(means[0], means[1], means[2]);
    float3 side = contact->visible != 255 ? unit_wall_normal(solids->cell_walls[home]) : (float3)0;
    float3 detail = (own - mean + vload3(0, changes)) * (1 - contact->stickiness);
    float4 rows[3];
    float3 slipping = 0;
    ulong known = ULONG_MAX;  // the wall that `slipping` is for
#pragma unroll
    for (int axis = 0; axis < 3; axis++) {
        Stencil stencil = stencil_of(at, axis);
        int base = cell_index(grid, stencil.base);
#pragma unroll
        for (int k = 0; k < 8; k++) {
            if (usable[axis].at[k] == 1) continue;
            int index = base + cell_index(grid, corner_step(k));
            uint packed = solids->walls[axis * grid->cells + index];
            if (COLLIDER_COUNT || packed != known) {  // the faces on one side of a tank all give the same
                float3 normal = unit_wall_normal(known = packed);
                if (bvh_dot(normal, side) < -0.2f) normal = -normal;  // it is that of a thin wall's other side
                float3 wall = wall_velocity_at(grid, solids, index);
                detail -= normal * bvh_dot(detail, normal);
                float leaving = bvh_dot(mean - wall, normal);
                if (contact->may_leave) leaving = min(leaving, 0.0f);
                slipping = mix(mean - normal * leaving, wall, contact->stickiness);
            }
            values[axis].at[k] = mix(ROTATED(slipping, axis).x, values[axis].at[k], usable[axis].at[k]);
        }
        rows[axis] = interpolate(values[axis].all, stencil.past);
    }
    return motion_of_rows(rows, detail);
}

// The density correction and the stand-off, in cells.
INLINE float3 shift_by_walls(const Grid *grid, global const float *shift, const Solids *solids, int3 home, float3 at) {
    float3 corner = convert_float3(home), moved = shift_at(grid, shift, clamp(at, corner + 0.001f, corner + 0.999f));
    if (!COLLIDER_COUNT) return moved;
    int index = cell_index(grid, home);
    float3 normal = wall_normal(solids->cell_walls[index]);
    float gap = wall_distance(solids, index) + bvh_dot(normal, at - corner - 0.5f);
    // A particle that is well behind the wall's plane is round an edge from it.
    return gap > -STAND_OFF && gap < STAND_OFF ? moved + normal * (0.5f * (STAND_OFF - max(gap, 0.0f))) : moved;
}
