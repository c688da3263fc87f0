// Weakly compressible SPH: density by summation with the cubic spline, over a support of two spacings.
// Pressure and walls derive from an energy of density, and surface tension from one of pairs, so none feeds energy in.
#include "../neighbours/neighbours.cl"
#include "fluid_walls.cl"
#include "overlaps.cl"

// The spline and the size of its slope at the fraction q of the support. Both are 0 beyond it.
INLINE wide kernel_value(wide q) {
    wide outer = positive_part(1 - q), inner = positive_part(0.5f - q);
    return 2 * outer * outer * outer - 8 * inner * inner * inner;
}

INLINE wide kernel_gradient(wide q) {
    wide outer = positive_part(1 - q), inner = positive_part(0.5f - q);
    return 6 * outer * outer - 24 * inner * inner;
}

// The pull between two particles. Its integral against q^4 is 1, which makes parting a surface cost `tension`.
// It acts mostly at long range: a shorter one, or one with a core, freezes the fluid into a crystal.
INLINE wide cohesion(wide q) { return 72 * q * q * q * (1 - q); }

#define SPLINE_SHARE M_1_PI_F  // a particle's volume times the spline's norm: the share of density at q = 0

// Only a fluid that has blown up, or is far too much for its tank, has a run longer than `longest_run`. Cutting it short
// keeps a launch from taking time in proportion to the square of the count.
#define FOR_EACH_BOUNDED_RUN(run, p) FOR_EACH_RUN(run, layout, starts, p) if ((run.y = min(run.y, run.x + longest_run)))

// Densities are shares of the rest density from here on, and pressures are divided by it.
// A particle that is born crowded has an `excess` of density that exerts no pressure and fades, so it never bursts.
kernel void find_density(STORAGE_PARAMETERS, SORTED_PARAMETERS, constant Parameters *params, float4 timing, uint longest_run,
                         uint after_births, float bulk_viscosity, global float2 *state MESH_PARAMETERS) {
    uint i = get_global_id(0);
    if (i >= neighbour_total(layout, starts)) return;
    constant Fluid *fluid = &params->model;
    float4 own = points[i];
    float per_support = fluid->per_support;
    wide sum = 0;
    FOR_EACH_BOUNDED_RUN(run, own.xyz) {
        for (uint j = run.x; j < run.y; j += WIDTH) {
            Wide4 other = load_wide(PLANES, plane, j);
            wide x = own.x - other.x, y = own.y - other.y, z = own.z - other.z;
            wide weight = kernel_value(native_sqrt(x * x + y * y + z * z) * per_support);
            sum += before_end(j, run.y) ? weight : (wide)0.0f;
        }
    }
    Cover cover = tank_cover(own.xyz, fluid);
#if HAS_COLLIDERS
    Walls walls;
    float slopes[MOST_WALLS];
    find_walls(&walls, own.xyz, params, timing.y, false MESH_ARGUMENTS);
    if (walls.count) cover = walls_cover(&walls, 2 * per_support, slopes);
#endif
    // Making up for walls mostly by scaling gives their neighbours' forces the missing share too; the square keeps
    // a full lattice at exactly 1. Dividing by `open` would do both, but is too stiff in corners.
    float walled = 1 - cover.open, gain = 1 + walled;
    float density = total_of(sum) * SPLINE_SHARE * gain + walled * walled;

    uint source = order[i];
    float forgiven = excess[source] * timing.w;
    if (after_births) {
        float sudden = density;
        if (!(as_uint(own.w) & FRESH)) {
            sudden = 0;
            FOR_EACH_BOUNDED_RUN(run, own.xyz) for (uint j = run.x; j < run.y; j++)
                if (as_uint(points[j].w) & FRESH)
                    sudden += total_of(kernel_value((wide)(length(points[j].xyz - own.xyz) * per_support))) * (SPLINE_SHARE / WIDTH * gain);
        }
        forgiven += clamp(density - forgiven - 1, 0.0f, sudden);
    }
    forgiven = fmin(forgiven, fmax(density - 1, 0.0f));
    // Bulk viscosity, from the change since the last substep. It silences sound, and leaves shear alone.
    float4 motion = entry_velocities[source];
    float squeeze = after_births ? 0 : bulk_viscosity * (fmax(density, 1.0f) - fmax(motion.w, 1.0f));
    float pressure = fluid_pressure(params, fmax(density, 1.0f) + squeeze, forgiven);
    float per_density = native_recip(fmax(density, 1.0f));
    store_for_wide(motions, plane, i, (float4)(motion.xyz, pressure * per_density * per_density * gain));
    state[i] = (float2)(density, forgiven);
}

kernel void move_fluid(STORAGE_PARAMETERS, SORTED_PARAMETERS, constant Parameters *params, float4 timing, uint longest_run,
                       uint reach, global const float2 *state, global uint *free_counts,
                       global uint *fastest MESH_PARAMETERS) {
    const Storage storage = STORAGE;
    uint i = get_global_id(0);
    if (i >= neighbour_total(layout, starts)) {
        if (i < reach) entry_positions[i].x = NAN, excess[i] = 0;
        return;
    }
    constant Fluid *fluid = &params->model;
    Substep part = substep_of(timing);
    float4 own = points[i], motion = load_own(motions, plane, i);
    float per_support = fluid->per_support, support = 2 * fluid->spacing, softening = 0.01f * support * support;
    float damping = fluid->damping * support * native_sqrt(params->uniforms.stiffness), viscosity = 10 * fluid->viscosity;
    float tension = fluid->tension * per_support;
    wide push_x = 0, push_y = 0, push_z = 0;
    FOR_EACH_BOUNDED_RUN(run, own.xyz) {
        for (uint j = run.x; j < run.y; j += WIDTH) {
            Wide4 other = load_wide(PLANES, plane, j);
            wide x = own.x - other.x, y = own.y - other.y, z = own.z - other.z, squared = x * x + y * y + z * z;
            wide_mask near = before_end(j, run.y) & (squared < support * support);
            if (!SOME(near)) continue;
            other = load_wide(motions, plane, j);
            wide closing = (other.x - motion.x) * x + (other.y - motion.y) * y + (other.z - motion.z) * z;
            wide friction = native_divide(viscosity * closing + damping * positive_part(closing), squared + softening);
            wide nearness = native_rsqrt(squared + 1e-12f * softening);
            wide q = squared * nearness * per_support;
            wide push = ((motion.w + other.w + friction) * kernel_gradient(q) - tension * cohesion(q)) * nearness;
            push_x += near ? push * x : (wide)0.0f;
            push_y += near ? push * y : (wide)0.0f;
            push_z += near ? push * z : (wide)0.0f;
        }
    }

    uint tag = as_uint(own.w);
    float3 position = own.xyz, velocity = motion.xyz;
    float2 own_state = state[i];
    bool lives = true;
    if (is_waiting(&storage, params, tag, part)) {
        position += velocity * part.dt;
    } else {
        float3 acceleration = (float3)(total_of(push_x), total_of(push_y), total_of(push_z)) * (SPLINE_SHARE * per_support);
        float margin = 0.5f * WALL_MARGIN * support, wall_push = 0;
#if HAS_COLLIDERS
        Walls walls;
        float slopes[MOST_WALLS];
        find_walls(&walls, position, params, part.from, true MESH_ARGUMENTS);
        Cover cover = walls.count ? walls_cover(&walls, 2 * per_support, slopes) : tank_cover(position, fluid);
#endif
        if (motion.w > 0) {
#if !HAS_COLLIDERS
            Cover cover = tank_cover(position, fluid);
#endif
            float walled = 1 - cover.open, per_gain = native_recip(1 + walled);
            float sum = (own_state.x - walled * walled) * per_gain;
            wall_push = cover.open * (sum + 2 * walled) * motion.w * per_gain;
            acceleration += cover.slope * wall_push;
        }
        velocity += acceleration * part.dt + forced_change(&storage, params, own, velocity, part);
#if HAS_COLLIDERS
        if (walls.count) velocity = meet_walls(&walls, slopes, wall_push * part.dt, motion.xyz, velocity, margin, part.dt);
        lives = !is_drained(&walls, position, fluid);
#endif
        lives &= drift(&position, &velocity, params, part MESH_ARGUMENTS);
        confine(&position, &velocity, vload3(0, fluid->low) + margin, vload3(0, fluid->high) - margin);
    }
    excess[i] = own_state.y;
    store_entry(&storage, i, tag, lives, position, (float4)(velocity, own_state.x), params, part, free_counts, fastest);
}
