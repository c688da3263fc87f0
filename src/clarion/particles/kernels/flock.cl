// Boids: each steers by the others within its sight, towards a goal and away from obstacles.
#include "crowd.cl"

INLINE float3 at_most(float3 v, float limit) {
    float size = length(v);
    return size > limit ? v * (limit / size) : v;
}

kernel void move_flock(STORAGE_PARAMETERS, SORTED_PARAMETERS, constant Parameters *params, float4 timing, uint reach_of_slots,
                       global uint *vacant, global uint *fastest MESH_PARAMETERS) {
    const Storage storage = STORAGE;
    uint i = get_global_id(0);
    if (i >= neighbour_total(layout, starts)) {
        if (i < reach_of_slots) entry_positions[i].x = NAN;
        return;
    }
    constant Flock *flock = &params->model;
    Substep part = substep_of(timing);
    float4 own = points[i];
    float3 position = own.xyz, velocity = load_own(motions, plane, i).xyz;
    float sight = flock->radius * flock->radius, per_space = 1 / flock->personal_space;

    // The sums include the boid itself, which adds nothing but 1 to `seen` and its own velocity.
    wide seen = 0, centre_x = 0, centre_y = 0, centre_z = 0, heading_x = 0, heading_y = 0, heading_z = 0;
    wide apart_x = 0, apart_y = 0, apart_z = 0;
    FOR_EACH_IMAGE(image, layout, position) FOR_EACH_RUN(run, layout, starts, image) {
        for (uint j = run.x; j < run.y; j += WIDTH) {
            Wide4 other = load_wide(PLANES, plane, j);
            wide x = other.x - image.x, y = other.y - image.y, z = other.z - image.z, squared = x * x + y * y + z * z;
            wide_mask near = before_end(j, run.y) & (squared < sight);
            if (!SOME(near)) continue;
            other = load_wide(motions, plane, j);
            wide crowding = positive_part(native_rsqrt(squared + 1e-12f * sight) - per_space);
#define ADD(sum, value) sum += near ? (value) : (wide)0.0f
            ADD(seen, (wide)1.0f);
            ADD(centre_x, x), ADD(centre_y, y), ADD(centre_z, z);
            ADD(heading_x, other.x), ADD(heading_y, other.y), ADD(heading_z, other.z);
            ADD(apart_x, -x * crowding), ADD(apart_y, -y * crowding), ADD(apart_z, -z * crowding);
        }
    }

    uint tag = as_uint(own.w);
    bool lives = true;
    if (is_waiting(&storage, params, tag, part)) {
        position += velocity * part.dt;
    } else {
        // Each rule asks for a change of velocity, and its weight is how many times a second that is granted.
        float others = total_of(seen) - 1, speed = flock->max_speed;
        float3 steering = (float3)(total_of(apart_x), total_of(apart_y), total_of(apart_z)) * (speed * flock->separation);
        if (others > 0) {
            float3 heading = ((float3)(total_of(heading_x), total_of(heading_y), total_of(heading_z)) - velocity) / others;
            float3 centre = (float3)(total_of(centre_x), total_of(centre_y), total_of(centre_z)) / others;
            steering += (heading - velocity) * flock->alignment + centre * (speed / flock->radius * flock->cohesion);
        }
        float3 to_goal = vload3(0, flock->goal) - position;
        if (flock->seeking != 0 && any(to_goal != 0.0f)) steering += normalize(to_goal) * (speed * flock->seeking);

        float reach = flock->avoid_distance;
        float3 low = vload3(0, flock->low), high = vload3(0, flock->high), shun = 0;
        if (!flock->wrap) shun = fmax(1 - (position - low) / reach, 0.0f) - fmax(1 - (high - position) / reach, 0.0f);
#if HAS_COLLIDERS
        float elapsed = part.from, until = elapsed;
#define FEEL(away, gap) shun += (away) * (1 - (gap) / reach)
        EACH_COLLIDER(FEEL_COLLIDER)
#endif
        steering += shun * (speed * flock->avoidance);

        velocity += at_most(steering * part.dt, speed) + forced_change(&storage, params, own, velocity, part);
        if (flock->planar) velocity.z = 0;
        if (all(velocity == 0.0f) && flock->min_speed > 0) {  // it must set off in some direction
            Dice dice = dice_for(params->tick.seed, tag & ~FRESH, 0x80000000u);
            velocity.x = roll_signed(&dice), velocity.y = roll_signed(&dice);
            velocity.z = flock->planar ? 0 : roll_signed(&dice);
            velocity *= 1e-3f * flock->min_speed;
        }
        float size = length(velocity);
        if (size > 0) velocity *= fmin(fmax(size, flock->min_speed), speed) / size;
        lives = drift(&position, &velocity, params, part MESH_ARGUMENTS);
        if (flock->wrap) position = neighbour_wrap(layout, position);
        else confine(&position, &velocity, low, high);
        if (flock->planar) position.z = own.z, velocity.z = 0;
    }
    store_entry(&storage, i, tag, lives, position, (float4)(velocity, 0), params, part, vacant, fastest);
}
