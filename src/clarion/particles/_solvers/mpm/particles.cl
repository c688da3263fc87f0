// The two ends of a step: sorted particles are copied to the planes of blocks.cl, and back.
#include "../neighbours/affine.cl"
#include "../neighbours/confinement.cl"
#include "../neighbours/overlaps.cl"
#include "attributes.cl"
#include "clumps.cl"
#include "walls.cl"

#define MOST_IN_A_CELL 24.0f  // more share the mass of so many, which keeps the nodes' sums in range

#define DIFFUSIVITY 0.03f
#define LEAST_SHEAR 1.0f  // 1/s; slower sand is as good as at rest

#define PLANE_PARAMETERS                                                                                   \
    float8 layout, float3 tank, float substep_dt, global const uint *restrict starts,                     \
        global const float4 *restrict points, global const uint2 *restrict places, global float *restrict planes, \
        uint plane, global float4 *restrict motions, global uint *fastest

INLINE float3 load_three(global const float *own, size_t plane, int first) {
    return (float3)(own[first * plane], own[(first + 1) * plane], own[(first + 2) * plane]);
}

INLINE void store_three(global float *own, size_t plane, int first, float3 v) {
    own[first * plane] = v.x, own[(first + 1) * plane] = v.y, own[(first + 2) * plane] = v.z;
}

INLINE int3 cell_of_index(const Grid *grid, uint index) {
    return (int3)(index % grid->shape.x, index / grid->shape.x % grid->shape.y, index / grid->stride.z);
}

// `outside` receives how far the particle had to be moved to lie in the tank, in cells.
INLINE float3 place_in_block(const Grid *grid, float3 tank, float3 position, uint cell, float3 *outside) {
    float3 corner = convert_float3(cell_of_index(grid, cell) & -BLOCK_SIDE);
    float3 at = fma(position - grid->origin, (float3)grid->per_cell, -corner);
    float3 inside = fmin(fmax(at, 1 + TANK_MARGIN - corner), tank - TANK_MARGIN - corner);
    *outside = inside - at;
    return inside;
}

INLINE float3 within_one(float3 v) { return fmin(fmax(v, -1.0f), 1.0f); }

// With `is_forced`, each particle is given the forces' mean acceleration over the step.
kernel void fill_planes(SYSTEM_PARAMETERS, PLANE_PARAMETERS, global const uint *restrict order, int is_forced) {
    const System system = SYSTEM;
    const Grid grid = grid_of(layout);
    uint place = get_global_id(0);
    if (place >= starts[grid.cells]) return;
    uint j = places[place].x, cell = places[place].y;
    float4 point = points[j], motion = motions[place] = entry_velocities[order[j]];
    uint slot = as_uint(point.w) & ~FRESH;
    global float *own = planes + place;
    Substep part = whole_step(&system);
    float to_cells = substep_dt * grid.per_cell;
    float3 outside;
    store_three(own, plane, POSITION, place_in_block(&grid, tank, point.xyz, cell, &outside));
    bool waits = is_waiting(&system, as_uint(point.w), part);
    own[SHARE * (size_t)plane] = waits ? 0 : fmin(MOST_IN_A_CELL / (starts[cell + 1] - starts[cell]), 1.0f);

    float8 kept = strain[slot];
    if ((as_uint(point.w) & FRESH) && kept.s6 == 0) kept.s6 = clump_volume(system.params, point.xyz, motion.xyz);
    store_three(own, plane, ELASTIC, kept.s012), store_three(own, plane, ELASTIC + 3, kept.s345);
    own[PLASTIC * (size_t)plane] = kept.s6;
    store_three(own, plane, VELOCITY, within_one(motion.xyz * to_cells));
    Affine columns = load_affine(affine, slot, motion.w);
    for (int axis = 0; axis < 3; axis++) store_three(own, plane, GRADIENT + 3 * axis, within_one(columns.row[axis] * to_cells));
    if (is_forced) {
        float3 change = waits ? (float3)0 : forced_change(&system, point, motion.xyz, part);
        store_three(own, plane, ACCELERATION, within_one(change * (to_cells * substep_dt / part.dt)));
        motion.xyz += change;
    }
    raise_to(fastest, motion.xyz);  // before the speed is limited
}

// Grains that are sheared jostle each other, with a diffusivity of a few hundredths of the shear rate times their
// size squared (Utter and Behringer 2004). Without that, a steady flow would draw them out into strings.
INLINE float3 jostling(const System *system, uint slot, Affine columns, float3 travel, float cell, float dt) {
    float3 x = columns.row[0], y = columns.row[1], z = columns.row[2];
    Gradient rate = gradient(vec_broadcast(x), vec_broadcast(y), vec_broadcast(z));
    float shear = fmin((sqrt(2 * squared_norm(deviator(symmetric_part(rate)))) / cell - LEAST_SHEAR) * dt,
                       fmin(4 * fast_length(travel) / cell, 2.0f));
    if (!(shear > 0)) return 0;
    uint bits = clarion_hash(clarion_hash(slot + system->params->uniforms.seed) + system->params->uniforms.time_key);
    float3 uniform = convert_float3((uint3)(bits, bits >> 10, bits >> 20) & 1023) * (2.0f / 1023) - 1;
    return uniform * (system->params->model.spacing * sqrt(6 * DIFFUSIVITY * shear));
}

// The substeps know the colliders only through the grid. Here the whole step's path is swept, so that none leaks.
kernel void empty_planes(SYSTEM_PARAMETERS, PLANE_PARAMETERS, global const uchar *restrict wall_flags,
                         global const uchar *restrict clearance, global const half *restrict wall_offsets, uint high_water) {
    const System system = SYSTEM;
    const Grid grid = grid_of(layout);
    uint place = get_global_id(0);
    if (place >= starts[grid.cells]) {
        if (place < high_water) entry_positions[place].x = NAN;
        return;
    }
    uint j = places[place].x, cell = places[place].y;
    float4 point = points[j], motion = motions[place];
    uint tag = as_uint(point.w), slot = tag & ~FRESH;
    global const float *own = planes + place;
    float3 position = point.xyz, velocity = motion.xyz, shift;
    Substep part = whole_step(&system);
    float room = 0;  // how far it may go without meeting a collider
    bool lives = true;
    Impact impact = no_impact();

    if (is_waiting(&system, tag, part)) {
        float3 change = fly_from_birth(&system, point, &position, velocity, &part);
        velocity += change, shift = change * (-0.5f * part.dt);
    } else {
        float3 outside, start = place_in_block(&grid, tank, position, cell, &outside);
        float to_metres = grid.cell / substep_dt;
        float3 travel = (load_three(own, plane, POSITION) - start + outside) * grid.cell;
        velocity = load_three(own, plane, VELOCITY) * to_metres, shift = travel - velocity * part.dt;
        Affine columns;
        for (int axis = 0; axis < 3; axis++) columns.row[axis] = load_three(own, plane, GRADIENT + 3 * axis) * to_metres;
        motion.w = store_affine(affine, slot, columns);
        strain[slot] = (float8)(load_three(own, plane, ELASTIC), load_three(own, plane, ELASTIC + 3),
                                own[PLASTIC * (size_t)plane], own[PACKING * (size_t)plane]);
        if (COLLIDER_COUNT) {
            room = clearance[cell] * grid.cell;
            lives = !(wall_flags[cell] & AT_DRAIN);
            if (room < grid.cell + fast_length(travel))
                note_slowing(&system, position + travel, 1, motion.xyz, grid.cell, part, &impact);
        }
        float3 at = grid_coordinates(&grid, position + travel), gaps = fmin(at - 1, tank - at);
        bool is_by_wall = (COLLIDER_COUNT && distance_in(wall_offsets, cell) < 0.8f) || fmin(gaps.x, fmin(gaps.y, gaps.z)) < 0.5f;
        if (params->model.constants[0] == SAND && !is_by_wall) shift += jostling(&system, slot, columns, travel, grid.cell, part.dt);
    }
    lives &= travel_in_tank(&system, &position, &velocity, shift, part, room, TANK_MARGIN * grid.cell, &impact);
    store_entry(&system, j, tag, lives, position, (float4)(velocity, motion.w), whole_step(&system), &impact, fastest);
}

// Describes each collider's motion in this step. `move_bodies` then replaces that of the rigid bodies.
kernel void describe_walls(SYSTEM_PARAMETERS, float8 layout, float per_substeps, float least_friction,
                           global MovingWall *moving_walls) {
    const System system = SYSTEM;
    const Grid grid = grid_of(layout);
    int number = get_global_id(0);
    if (number >= COLLIDER_COUNT) return;
    constant Collider *collider = collider_at(&system, number);
    float3 samples[4] = {(float3)0, (float3)0, (float3)0, (float3)0}, sides = convert_float3(grid.shape);
    for (int k = 0; k < 4 && collider->moves; k++) {  // at three corners of the grid, and at its origin
        float3 point = grid.origin + convert_float3(axis_step(k)) * sides * grid.cell;
        float3 own = transform_point(collider->frames + FROM_WORLD_AT_START, point);
        samples[k] = frame_velocity(collider->frames, 0, own) * (per_substeps * grid.per_cell);
    }
    MovingWall wall = {field_of_columns((samples[0] - samples[3]) / sides.x, (samples[1] - samples[3]) / sides.y,
                                        (samples[2] - samples[3]) / sides.z, samples[3])};
    wall.friction = fmax(collider->friction, least_friction), wall.body = -1;
    moving_walls[number] = wall;
}
