// The particles' part of a substep of MLS-MPM (Hu et al. 2018). It ends one substep, and begins the next in the same
// pass (Wang et al. 2020), so velocities and their gradients never go through memory. A work-group takes a block at a time.
#include "materials.cl"
#include "transfer.cl"
#include "walls.cl"

#define WALL_SQUEEZE 2.0f  // a particle is half a cell thick

#if CELL_GROUP == 1
#define WAIT_FOR_GROUP
#else
#define WAIT_FOR_GROUP barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#endif

// Up to LANES particles in a row.
typedef struct {
    global float *first;
    size_t plane;
    int count;
} Row;

#if LANES == 1
INLINE lane load_lane(Row row, int plane) { return row.first[plane * row.plane]; }
INLINE void store_lane(Row row, int plane, lane value) { row.first[plane * row.plane] = value; }
#else
__attribute__((noinline)) static void load_some(global const float *from, int count, float *to) {
    for (int k = 0; k < LANES; k++) to[k] = k < count ? from[k] : 0;
}

__attribute__((noinline)) static void store_some(global float *to, int count, const float *from) {
    for (int k = 0; k < count; k++) to[k] = from[k];
}

INLINE lane load_lane(Row row, int plane) {
    if (row.count == LANES) return lane_load(row.first + plane * row.plane);
    lane some;
    load_some(row.first + plane * row.plane, row.count, (float *)&some);
    return some;
}

INLINE void store_lane(Row row, int plane, lane value) {
    if (row.count == LANES) {
        WIDE(vstore)(value, 0, row.first + plane * row.plane);
    } else {
        lane some = value;
        store_some(row.first + plane * row.plane, row.count, (float *)&some);
    }
}
#endif

INLINE Vec load_vec(Row row, int plane) { return vec(load_lane(row, plane), load_lane(row, plane + 1), load_lane(row, plane + 2)); }

INLINE void store_vec(Row row, int plane, Vec v) {
    store_lane(row, plane, v.x), store_lane(row, plane + 1, v.y), store_lane(row, plane + 2, v.z);
}

INLINE Vec vec_clamp(Vec v, float3 low, float3 high) {
    return vec(lesser(greater(v.x, low.x), high.x), lesser(greater(v.y, low.y), high.y), lesser(greater(v.z, low.z), high.z));
}

INLINE lane held_between(lane at, lane speed, float low, float high) {
    return lesser(greater(speed, lesser(low - at, 0.0f)), greater(high - at, 0.0f)) - speed;
}

// What a velocity must gain so that the particle comes no nearer to the tank than the stand-off.
INLINE Vec held_by_tank(Vec at, Vec velocity, float3 low, float3 high) {
    return vec(held_between(at.x, velocity.x, low.x, high.x), held_between(at.y, velocity.y, low.y, high.y),
               held_between(at.z, velocity.z, low.z, high.z));
}

INLINE Vec after_contact(Vec velocity, Vec held, float friction) {
    velocity = vec_add(velocity, held);
    lane slowing = friction * native_sqrt(native_divide(vec_dot(held, held), vec_dot(velocity, velocity) + 1e-30f));
    return vec_scale(velocity, greater(1 - slowing, 0.0f));
}

// Sand that a wall has `held` back is squeezed by so much, or it would lose volume to the wall as it flows.
// A thin layer is spared, as it would spread for ever. `density` is 1 in deep matter, and a half for a lone grain.
INLINE Gradient with_wall_pressure(Material material, Gradient rate, Vec held, lane density) {
    lane depth = vec_dot(held, held);
    if (material.kind != SAND || !ANY(depth > 0.0f)) return rate;
    Vec squeeze = vec_scale(held, -WALL_SQUEEZE * saturated(8 * (density - 0.8f)) * native_rsqrt(depth + 1e-30f));
    return gradient(vec_mad(rate.x, squeeze, held.x), vec_mad(rate.y, squeeze, held.y), vec_mad(rate.z, squeeze, held.z));
}

// Grains that are loose, or at a surface, bear little stress. Each substep's gravity would nudge them downhill for ever,
// so they stay put below a `speed` of that order. The others follow those only very slowly.
INLINE mask is_resting(Vec velocity, Vec held, lane density, lane plastic, float speed) {
    mask is_unloaded = (density < 0.95f) | (vec_dot(held, held) > 0.0f) | (plastic > 0.0f);
    lane limit = is_unloaded ? (lane)speed : (lane)(0.05f * speed);
    return vec_dot(velocity, velocity) < limit * limit;
}

// The particles' own nodes, from the block's corner, and their offsets from them.
typedef struct { Vec node, offset; } Stencils;

INLINE Stencils stencils_at(Vec at) {
    Vec node = vec(floor(at.x), floor(at.y), floor(at.z));
    Stencils stencils = {node, vec_sub(vec_sub(at, node), vec(0.5f, 0.5f, 0.5f))};
    return stencils;
}

// A Linear for each lane, with the masses apart.
typedef struct {
    Vec value;
    Gradient slope;
    lane mass;
    Vec mass_slope;
} Linears;

INLINE Linears gather_lanes(const Grid *grid, global const float4 *restrict nodes, int3 corner, Stencils stencils, lane share,
                            ulane ghosts) {
    Linears all;
    EACH_LANE(k) {
        Linear one = {(float4)0, (float4)0, (float4)0, (float4)0};
        int own = cell_index(grid, corner + convert_int3(vec_get(&stencils.node, k)));
        float3 offset = vec_get(&stencils.offset, k);
        if (WALLS && UINT_OF(ghosts, k)) one = gather(grid, nodes, own, offset, UINT_OF(ghosts, k));
        else if (FLOAT_OF(share, k) > 0) one = gather(grid, nodes, own, offset, 0);
        vec_set(&all.value, k, one.value.xyz), FLOAT_OF(all.mass, k) = one.value.w;
        vec_set(&all.slope.x, k, one.x.xyz), vec_set(&all.slope.y, k, one.y.xyz), vec_set(&all.slope.z, k, one.z.xyz);
        vec_set(&all.mass_slope, k, (float3)(one.x.w, one.y.w, one.z.w));
    }
    // The least-squares slope of a quadratic spline is four times the moment about the particle.
    all.slope.x = vec_scale(vec_mad(all.slope.x, all.value, -stencils.offset.x), 4.0f);
    all.slope.y = vec_scale(vec_mad(all.slope.y, all.value, -stencils.offset.y), 4.0f);
    all.slope.z = vec_scale(vec_mad(all.slope.z, all.value, -stencils.offset.z), 4.0f);
    all.mass_slope = vec_scale(vec_mad(all.mass_slope, stencils.offset, -all.mass), 4.0f);
    return all;
}

// Near a surface, part of a particle's reach is empty. The terms in the slope are a fit that makes up for it.
INLINE lane packing_within(const Linears *found) {
    lane slope = vec_length(found->mass_slope) * (1.0f / PARTICLES_IN_A_CELL);
    return found->mass * (1.0f / PARTICLES_IN_A_CELL) + slope * (0.15f + lesser(slope, 0.6f));
}

// `substep` runs from 0, which only begins the first, to `substeps`, which only ends the last.
// `compliance` is 4 dt² over the density and a cell's side squared.
CLARION_ALREADY_VECTORISED kernel void move_blocks(
    float8 layout, float3 tank, float resting_speed, float8 constants, float dt, float compliance, int is_forced, global Block *blocks,
    global uint *counts, global float *planes, uint plane, global const float4 *restrict nodes, global int *node_sums,
    global uint *is_touched, global uint *touched, WALL_PARAMETERS, int substeps, int substep) {
    local TileSum tile[TILE_SIZE];
    const Grid grid = grid_of(layout);
    const Material material = material_of(constants);
    const GridWalls walls = GRID_WALLS;
    const Sums sums = {node_sums, is_touched, touched, counts + TOUCHED_BLOCKS + (substep & 1)};
    uint listed = counts[LISTED_BLOCKS];
    if (get_group_id(0) >= listed) return;
    for (int k = get_local_id(0); k < TILE_SIZE; k += get_local_size(0)) tile[k] = 0;

    for (uint number = get_group_id(0); number < listed; number += get_num_groups(0)) {
        int3 corner = blocks[number].corner;
        uint first = blocks[number].first, count = blocks[number].count;
        // The tile follows the block's middle particle, so that matter may move fast without straying from it.
        global const float *middle = planes + first + count / 2;
        float3 anchor = (float3)(middle[0], middle[plane], middle[2 * (size_t)plane]);
        int3 tile_start = convert_int3(floor(substep ? anchor - blocks[number].anchor + 0.5f : (float3)0)) - 2;
        if (!substep && !get_local_id(0)) blocks[number].anchor = anchor;
        float3 low = 1 + TANK_MARGIN - convert_float3(corner), high = tank - TANK_MARGIN - convert_float3(corner);
        WAIT_FOR_GROUP;

        for (uint done = get_local_id(0) * LANES; done < count; done += get_local_size(0) * LANES) {
            Row row = {planes + first + done, plane, min(count - done, (uint)LANES)};
            Vec at = load_vec(row, POSITION), normal = load_vec(row, ELASTIC), shear = load_vec(row, ELASTIC + 3), velocity;
            Strain strain = {symmetric(normal.x, normal.y, normal.z, shear.x, shear.y, shear.z), load_lane(row, PLASTIC)};
            lane share = load_lane(row, SHARE);
            ulane ghosts = 0;
            Gradient rate;
            lane packing = 1, density = 1;
            Vec held = vec_zero();
            if (substep) {
                if (WALLS) ghosts = WIDE(as_uint)(load_lane(row, GHOSTS));
                Linears found = gather_lanes(&grid, nodes, corner, stencils_at(at), share, ghosts);
                velocity = found.value, rate = found.slope, packing = packing_within(&found);
                held = held_by_tank(at, velocity, low + (stand_off - TANK_MARGIN), high - (stand_off - TANK_MARGIN));
                velocity = after_contact(velocity, held, tank_friction);
                density = found.mass * (1.0f / PARTICLES_IN_A_CELL);
                mask rests = is_resting(velocity, held, density, strain.plastic, resting_speed);
                at = vec_choose(rests, at, vec_clamp(vec_add(at, velocity), low, high));
            } else {
                velocity = load_vec(row, VELOCITY);
                rate = gradient(load_vec(row, GRADIENT), load_vec(row, GRADIENT + 3), load_vec(row, GRADIENT + 6));
            }
#if WALLS
            Stencils arrived = stencils_at(at);
            ghosts = 0;
            EACH_LANE(k) {
                if (!FLOAT_OF(share, k) || !sides[cell_index(&grid, corner + convert_int3(vec_get(&arrived.node, k)))].x) continue;
                Mover one = {vec_get(&at, k), vec_get(&velocity, k), vec_get(&held, k),
                             substep < substeps ? FLOAT_OF(share, k) : 0};  // the bodies have ended their step by then
                UINT_OF(ghosts, k) = meet_walls(&grid, &walls, corner, low, high, substep, &one);
                vec_set(&at, k, one.at), vec_set(&velocity, k, one.velocity), vec_set(&held, k, one.held);
            }
            store_lane(row, GHOSTS, WIDE(as_float)(ghosts));
#endif
            if (substep) {
                deform(material, &strain, with_wall_pressure(material, rate, held, density), packing, dt);
                store_vec(row, ELASTIC, vec(strain.elastic.xx, strain.elastic.yy, strain.elastic.zz));
                store_vec(row, ELASTIC + 3, vec(strain.elastic.xy, strain.elastic.yz, strain.elastic.zx));
                store_lane(row, PLASTIC, strain.plastic);
            }
            store_vec(row, POSITION, at);
            if (substep == substeps) {
                store_vec(row, VELOCITY, velocity), store_lane(row, PACKING, density);
                store_vec(row, GRADIENT, rate.x), store_vec(row, GRADIENT + 3, rate.y), store_vec(row, GRADIENT + 6, rate.z);
                continue;
            }

            if (is_forced) velocity = vec_add(velocity, load_vec(row, ACCELERATION));
            Gradient stress = columns_of(stress_of(material, strain, rate, 1 / dt));
            lane scale = share * MOMENTUM_ONE;
            Gradient slope = gradient(vec_scale(vec_mad(rate.x, stress.x, -compliance), scale),
                                      vec_scale(vec_mad(rate.y, stress.y, -compliance), scale),
                                      vec_scale(vec_mad(rate.z, stress.z, -compliance), scale));
            Stencils stencils = stencils_at(at);
            Vec value = vec_sub(vec_scale(velocity, scale), applied(slope, stencils.offset));
            EACH_LANE(k) {
                if (!FLOAT_OF(share, k)) continue;
                Linear field = {(float4)(vec_get(&value, k), FLOAT_OF(share, k) * MASS_ONE), (float4)(vec_get(&slope.x, k), 0),
                                (float4)(vec_get(&slope.y, k), 0), (float4)(vec_get(&slope.z, k), 0)};
                scatter(&grid, &sums, tile, corner + tile_start, convert_int3(vec_get(&stencils.node, k)) - tile_start,
                        vec_get(&stencils.offset, k), field, WALLS ? UINT_OF(ghosts, k) : 0);
            }
        }
        WAIT_FOR_GROUP;
        flush_tile(&grid, &sums, tile, corner + tile_start);
    }
}
