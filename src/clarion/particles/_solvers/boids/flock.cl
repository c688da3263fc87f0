// Boids (Reynolds 1987). Each steers by separation, alignment and cohesion with the others within its sight, and also
// towards a goal and away from obstacles.
#include "../neighbours/neighbours.cl"

INLINE float3 limit_length(float3 v, float limit) {
    float size = length(v);
    return size > limit ? v * (limit / size) : v;
}

#define MOST_SEEN 1024  // in one run
#define SAMPLES_OF_A_RUN 32
#define MOST_DUPLICATE_CHECKS 128

// A run is a range of sorted boids in adjacent cells. A boid in a dense cluster looks at only a random part of each,
// so that the time does not grow quadratically. A run that is long only because the cells are coarse is left whole.
static uint2 subsample_run(uint2 run, global const float4 *points, float3 p, float sight, uint random) {
    uint length = run.y - run.x, stride = length / SAMPLES_OF_A_RUN, hits = 0;
    for (uint k = 0; k < SAMPLES_OF_A_RUN; k++) {
        float3 offset = points[run.x + k * stride].xyz - p;
        hits += dot(offset, offset) < sight;
    }
    uint kept = hits > 1 ? min(length, MOST_SEEN * SAMPLES_OF_A_RUN / hits) : length;
    return (uint2)(0, kept) + (run.x + random % (length - kept + 1));
}

// Whether an earlier boid has the same place and velocity, so that no rule could separate them.
// A new boid checks the earlier ones in its cell. Any other checks only the one before it.
INLINE bool has_duplicate(uint i, float16 layout, global const uint *starts, global const float4 *points,
                          global const float *motions, uint plane) {
    float4 own = points[i];
    uint checks = 1;
    if (as_uint(own.w) & FRESH) checks = min(i - starts[neighbour_cell(layout, own.xyz)], (uint)MOST_DUPLICATE_CHECKS);
    for (uint j = i - min(i, checks); j < i; j++)
        if (all(points[j].xyz == own.xyz) && all(load_own(motions, plane, j).xyz == load_own(motions, plane, i).xyz))
            return true;
    return false;
}

INLINE float3 random_heading(constant Parameters *params, uint slot) {
    RandomState rng = random_state(params->uniforms.seed, slot, 0x80000000u);
    float3 heading;
    heading.x = sample_signed(&rng), heading.y = sample_signed(&rng);
    heading.z = params->model.planar ? 0 : sample_signed(&rng);
    return heading;
}

// Returns a vector away from one collider's walls, which is longer the nearer they are.
static float3 wall_avoidance(const Walls *walls, float reach) {
    float wanted[MOST_WALLS], pushes[MOST_WALLS];
    for (int k = 0; k < walls->count; k++) wanted[k] = 1 - walls->at[k].gap / reach;
    share_pushes(walls, wanted, pushes);
    float3 away = 0;
    for (int k = 0; k < walls->count; k++) away += walls->at[k].away * pushes[k];
    return away;
}

kernel void move_flock(SYSTEM_PARAMETERS, SORTED_PARAMETERS, float4 timing, uint high_water, global uint *fastest) {
    const System system = SYSTEM;
    uint i = get_global_id(0);
    if (i >= neighbour_total(layout, starts)) {
        if (i < high_water) entry_positions[i].x = NAN;
        return;
    }
    constant Flock *flock = &params->model;
    Substep part = substep_of(timing);
    float4 own = points[i];
    float3 position = own.xyz, velocity = load_own(motions, plane, i).xyz;
    float sight = flock->radius * flock->radius, per_space = 1 / flock->personal_space;

    // The sums include the boid itself, which adds nothing but 1 to `seen` and its own velocity.
    wide_lane seen = 0;
    wide_Vec offsets = wide_vec_zero(), velocities = wide_vec_zero(), repulsions = wide_vec_zero();
    bool sees_itself = true;
    FOR_EACH_IMAGE(image, layout, position) FOR_EACH_RUN(run, layout, starts, image) {
        if (run.y - run.x > MOST_SEEN) {
            uint2 whole = run;
            uint random = clarion_hash(i + clarion_hash(as_uint(params->uniforms.time)));
            run = subsample_run(whole, points, image, sight, random);
            if (whole.x <= i && i < whole.y && all(image == position)) sees_itself = run.x <= i && i < run.y;
        }
        for (uint j = run.x; j < run.y; j += NEIGHBOUR_LANES) {
            wide_Vec offset = wide_vec_sub(load_neighbours(PLANES, plane, j).xyz, wide_vec_broadcast(image));
            wide_lane squared = wide_vec_dot(offset, offset);
            wide_mask near = before_end(j, run.y) & (squared < sight);
            if (CAN_SKIP(near)) continue;
            wide_lane repulsion = positive_part(native_rsqrt(squared + 1e-12f * sight) - per_space);
            seen += near ? (wide_lane)1.0f : (wide_lane)0.0f;
            add_where(near, &offsets, offset);
            add_where(near, &velocities, load_neighbours(motions, plane, j).xyz);
            add_where(near, &repulsions, wide_vec_scale(offset, -repulsion));
        }
    }

    uint tag = as_uint(own.w);
    bool lives = true, is_duplicate = has_duplicate(i, layout, starts, points, motions, plane);
    Impact impact = no_impact();
    if (is_waiting(&system, tag, part)) {
        position += velocity * part.dt;
        if (is_duplicate && any(velocity != 0.0f))
            velocity += random_heading(params, tag & ~FRESH) * (0.01f * flock->max_speed);
    } else {
        // Each rule asks for a change of velocity, and its weight is the rate, per second, at which that is applied.
        float others = wide_lane_sum(seen) - sees_itself, speed = flock->max_speed;
        float3 steering = wide_vec_sum(repulsions) * (speed * flock->separation);
        if (others > 0) {
            float3 heading = (wide_vec_sum(velocities) - (sees_itself ? velocity : (float3)0)) / others;
            float3 centre = wide_vec_sum(offsets) / others;
            steering += (heading - velocity) * flock->alignment + centre * (speed / flock->radius * flock->cohesion);
        }
        float3 to_goal = vload3(0, flock->goal) - position;
        if (flock->seeking != 0 && any(to_goal != 0.0f)) steering += normalize(to_goal) * (speed * flock->seeking);

        float reach = flock->avoid_distance;
        float3 low = vload3(0, flock->low), high = vload3(0, flock->high), avoidance = 0;
        if (!flock->wrap)
            avoidance = fmax(1 - (position - low) / reach, 0.0f) - fmax(1 - (high - position) / reach, 0.0f);
#pragma unroll 1
        for (int number = 0; number < COLLIDER_COUNT; number++) {
            Walls walls;
            clear_walls(&walls);
            WallSearch search = {&walls, position, reach, part.from, false, number};
            find_walls(&system, &search);
            if (walls.count) avoidance += wall_avoidance(&walls, reach);
        }
        steering += avoidance * (speed * flock->avoidance);

        velocity += limit_length(steering * part.dt, speed) + forced_change(&system, own, velocity, part);
        if (flock->planar) velocity.z = 0;
        if (all(velocity == 0.0f) && flock->min_speed > 0)  // it must set off in some direction
            velocity = random_heading(params, tag & ~FRESH) * (1e-3f * flock->min_speed);
        else if (is_duplicate)
            velocity += random_heading(params, tag & ~FRESH) * (0.01f * speed);
        float size = length(velocity);
        if (size > 0) velocity *= fmin(fmax(size, flock->min_speed), speed) / size;
        lives = drift(&system, &position, &velocity, part, &impact);
        if (flock->wrap) position = neighbour_wrap(layout, position);
        else confine(&position, &velocity, low, high);
        if (flock->planar) position.z = own.z, velocity.z = 0;
    }
    store_entry(&system, i, tag, lives, position, (float4)(velocity, 0), part, &impact, fastest);
}
