// The second pass: how open each face is, and the wall nearest to it.
#pragma once
#include "distances.cl"

// A face's weight is its mean of a ramp across the surface. One ramp for all three axes keeps a flow along a slope free
// of divergence. Its width, in cells, makes weights continuous. At 1, a body's buoyancy has no steps at all.
#define WALL_BLUR 0.25f
#define BODY_BLUR 1.0f
#define LIFT 0.15f      // in cells; a chord this far above a gently curved surface stays clear of it
#define DETOUR 1.2f     // in cells along each of two normals; this clears a right-angled edge

INLINE float along_axis(float3 v, int axis) { return axis == 0 ? v.x : axis == 1 ? v.y : v.z; }

// The chance that `distance` plus three uniform offsets of these widths is positive: the volume of a box above a plane.
INLINE float share_above(float distance, float3 widths) {
    widths = max(widths, 0.03f);
    float depth = 0.5f * (widths.x + widths.y + widths.z) - fabs(distance);
    if (depth <= 0) return distance > 0;
    float4 near = depth - (float4)(0, widths.x, widths.y, widths.x + widths.y), far = max(near - widths.z, 0.0f);
    near = max(near, 0.0f);
    float4 cubes = near * near * near - far * far * far;
    float less = (cubes.x - cubes.y - cubes.z + cubes.w) / (6 * widths.x * widths.y * widths.z);
    less = clamp(1.004f * less - 0.002f, 0.0f, 0.5f);  // a mere sliver would only upset the pressure solve
    return distance > 0 ? 1 - less : less;
}

INLINE float open_in_tank(float3 tank, int3 cell, int axis) {
    float3 low = convert_float3(cell), inside = low < 1.0f ? (float3)0 : clamp(tank - low, 0.0f, 1.0f);
    if (along_axis(low, axis) < 2 || along_axis(inside, axis) == 0) return 0;
    return axis == 0 ? inside.y * inside.z : axis == 1 ? inside.x * inside.z : inside.x * inside.y;
}

// The nearest side's normal, and the distance to it in cells. The side that a face lies in wins at an edge.
INLINE float4 nearest_side(float3 tank, float3 point, int axis) {
    float3 gaps = min(point - 1, tank - point), ranks = gaps - 1e-3f * convert_float3(axis_step(axis));
    float3 along = ranks.x < min(ranks.y, ranks.z) ? (float3)(1, 0, 0)
                   : ranks.y < ranks.z ? (float3)(0, 1, 0) : (float3)(0, 0, 1);
    return (float4)(copysign(along, tank + 1 - 2 * point), bvh_smallest(gaps));
}

// A cell's nearest wall. Lengths are in cells.
typedef struct {
    float3 point, normal, travel;
    float distance;
    uint owner;
} Probe;

INLINE Probe probe_of(const Grid *grid, const Solids *solids, int3 cell) {
    int index = cell_index(grid, cell);
    float4 offsets = vload_half4(index, solids->wall_offsets);
    uint wall = solids->cell_walls[index];
    Probe probe = {probe_point(grid, cell), wall_normal(wall), offsets.xyz, offsets.w, wall_owner(wall)};
    return probe;
}

// A point in the open that stands for the cell: its centre, or a point just above the surface if that is in a solid.
INLINE float3 anchor_of(Probe probe, const Grid *grid) {
    return probe.distance < 0 ? probe.point + probe.normal * ((LIFT - probe.distance) * grid->cell) : probe.point;
}

// The same cell, measured against one collider.
INLINE Probe probe_for(const SolidShape *shape, uint number, const Grid *grid, Probe probe) {
    if (probe.owner == number) return probe;
    float3 point = anchor_of(probe, grid);
    Nearest nearest = nearest_on(shape, point, WALL_REACH * grid->cell);
    Probe own = {point, nearest.normal, nearest.travel * grid->per_cell, nearest.distance * grid->per_cell, number};
    return own;
}

// Two neighbouring cells stay joined only if a short path in the open leads from one to the other. So no wall leaks,
// however thin. The path may go round the edge of a solid, as a cut there would make the face's weight jump.
static bool cuts_link(const SolidShape *shape, uint number, const Grid *grid, Probe *low, Probe *high) {
    if (shape->outline.kind == PLANE_OUTLINE) return false;
    if (min(low->distance, high->distance) >= 0 && !is_between(shape, low->point, high->point)) return false;
    Probe a = probe_for(shape, number, grid, *low), b = probe_for(shape, number, grid, *high);
    float3 from = anchor_of(a, grid), to = anchor_of(b, grid);
    if (!is_between(shape, from, to)) return false;
    float3 bend = 0.5f * (from + to) + (a.normal + b.normal) * (DETOUR * grid->cell);
    bool is_cut = shape->is_sheet;
#pragma unroll 1
    for (int leg = 0; leg < 2 && !is_cut; leg++) is_cut = is_between(shape, leg ? to : from, bend);
    if (is_cut) *low = a, *high = b;
    return is_cut;
}

INLINE bool has_bit(ulong mask, uint number) { return number < 64 && mask >> number & 1; }

// `sheets` has a bit for each open mesh.
INLINE float open_beside(Probe low, Probe high, int axis, ulong sheets, ulong bodies) {
    bool has_low = low.owner != NO_WALL && !has_bit(sheets, low.owner);
    bool has_high = high.owner != NO_WALL && !has_bit(sheets, high.owner);
    if (!has_low && !has_high) return 1;
    if (min(low.distance, high.distance) <= -WALL_REACH) return 0;
    float rise = has_low && has_high ? high.distance - low.distance
                                     : along_axis(has_low ? low.normal : high.normal, axis);
    float distance = has_low ? low.distance + 0.5f * rise : high.distance - 0.5f * rise;
    // Normals jump inside an edge, but distances do not. So the normals only divide the slope across the face in two.
    float3 normals = fabs(low.normal) * (float)has_low + fabs(high.normal) * (float)has_high + 1e-3f;
    float2 across = axis == 0 ? normals.yz : axis == 1 ? normals.xz : normals.xy;
    across *= sqrt(max(1 - rise * rise, 0.0f) / (across.x * across.x + across.y * across.y));
    uint owner = low.distance < high.distance ? low.owner : high.owner;
    return share_above(distance, (float3)(across, has_bit(bodies, owner) ? BODY_BLUR : WALL_BLUR));
}

INLINE float3 surface_velocity(const System *system, const Grid *grid, float3 point, uint owner, float3 travel) {
    constant Collider *collider = collider_at(system, owner);
    travel *= grid->cell;
    if (collider->moves)
        travel += frame_velocity(collider->frames, 0, transform_point(collider->frames + FROM_WORLD_AT_START, point));
    return travel * system->params->uniforms.per_dt;
}

kernel void weigh_faces(SYSTEM_PARAMETERS, SOLID_PARAMETERS, float8 layout, global const uchar *dirty, MASK_PARAMETERS,
                        ulong sheets, float3 tank) {
    if (!dirty[get_group_id(0)]) return;
    const System system = SYSTEM;
    const Solids solids = SOLIDS;
    const Grid grid = grid_of(layout);
    int3 corner = tile_corner(&grid, get_group_id(0));
    ulong near = tile_colliders[get_group_id(0)].x;
    for (int k = get_local_id(0); k < TILE_CELLS; k += get_local_size(0)) {
        int3 cell = cell_in_tile(corner, k);
        int index = cell_index(&grid, cell);
        float3 centre = convert_float3(cell) + 0.5f;
        bool is_free = clearance[index] >= 3 && tank_distance(tank, centre) > WALL_REACH + 0.5f;
        uint links = 0;
#pragma unroll 1
        for (int axis = 0; axis < 3; axis++) {
            size_t face = axis * grid.cells + index;
            open[face] = 1, wall_velocity[face] = 0, walls[face] = packed_wall((float3)0, NO_WALL);
            if (is_free) continue;
            float3 place = centre - 0.5f * convert_float3(axis_step(axis));
            float in_tank = open_in_tank(tank, cell, axis), share = 1;
            float4 side = nearest_side(tank, place, axis);
            if (side.w < WALL_REACH) walls[face] = packed_wall(side.xyz, TANK_WALL);
            Probe low = probe_of(&grid, &solids, max(cell - axis_step(axis), (int3)0)), high = probe_of(&grid, &solids, cell);
            bool is_cut = false;
            if (COLLIDER_COUNT && in_tank > 0 && min(low.distance, high.distance) < WALL_REACH) {
                share = open_beside(low, high, axis, sheets, bodies);
                bool may_be_cut = share > 0 && low.distance + high.distance < 1.01f;
                for (ulong left = may_be_cut ? near : 0; left && !is_cut; left &= left - 1) {
                    SolidShape shape = shape_of(&system, lowest_collider(left), closed, containers);
                    is_cut = !shape.collider->kill && cuts_link(&shape, lowest_collider(left), &grid, &low, &high);
                }
                if (is_cut) share = 0;
                Probe wall = low.distance < high.distance ? low : high;
                if (low.owner == high.owner) {
                    wall.travel = 0.5f * (low.travel + high.travel);
                    if (bvh_dot(low.normal, high.normal) > 0) wall.normal = normalize(low.normal + high.normal);
                }
                if (share < 1 || (in_tank == 1 && 0.5f * (low.distance + high.distance) < side.w)) {
                    float3 point = grid.origin + place * grid.cell;
                    float speed = along_axis(surface_velocity(&system, &grid, point, wall.owner, wall.travel), axis);
                    // The part that the tank closes stands still.
                    wall_velocity[face] = in_tank < 1 ? speed * in_tank * (1 - share) / (1 - in_tank * share) : speed;
                    walls[face] = packed_wall(wall.normal, wall.owner);
                }
            }
            open[face] = share *= in_tank;
            links |= (is_cut ? CUT_LINK : share == 0 ? CLOSED_LINK : share < 1 ? NARROWED_LINK : OPEN_LINK) << 2 * axis;
        }
        wall_links[index] = links;
    }
}
