// Weakly compressible SPH (Monaghan 1994), with density by summation and a kernel support of two spacings.
// Pressure and walls derive from an energy of density, and surface tension from a pair potential, so none adds energy.
#include "../neighbours/neighbours.cl"
#include "../neighbours/overlaps.cl"
#include "fluid_walls.cl"
#include "pressure.cl"

// The cubic spline kernel (Monaghan and Lattanzio 1985) and the magnitude of its gradient, at the fraction q of the
// support. Both are 0 beyond it.
INLINE wide_lane kernel_value(wide_lane q) {
    wide_lane outer = positive_part(1 - q), inner = positive_part(0.5f - q);
    return 2 * outer * outer * outer - 8 * inner * inner * inner;
}

INLINE wide_lane kernel_gradient(wide_lane q) {
    wide_lane outer = positive_part(1 - q), inner = positive_part(0.5f - q);
    return 6 * outer * outer - 24 * inner * inner;
}

// The attraction between two particles. Its integral against q^4 is 1, which makes a new surface cost `tension`.
// It acts mostly at long range: a shorter one, or one with a repulsive core, freezes the fluid into a crystal.
INLINE wide_lane cohesion(wide_lane q) { return 72 * q * q * q * (1 - q); }

// A particle's volume times the kernel's normalisation, which is the share of the rest density that it adds at q = 0.
#define KERNEL_NORM M_1_PI_F

// A run is a range of sorted particles in adjacent cells. Only a fluid that has blown up, or is far too much for its
// tank, has one longer than `longest_run`. Cutting it short keeps the time of a launch from growing quadratically.
#define FOR_EACH_BOUNDED_RUN(run, p) \
    FOR_EACH_RUN(run, layout, starts, p) if ((run.y = min(run.y, run.x + longest_run)))

// Densities are shares of the rest density from here on, and pressures are divided by it.
// Where particles are born too close together, the extra density is recorded as an `excess`, which exerts no pressure
// and fades. That keeps them from bursting apart.
kernel void find_density(SYSTEM_PARAMETERS, SORTED_PARAMETERS, float4 timing, uint longest_run, uint after_births,
                         float bulk_viscosity, global float2 *state) {
    const System system = SYSTEM;
    uint i = get_global_id(0);
    if (i >= neighbour_total(layout, starts)) return;
    constant Fluid *fluid = &params->model;
    float4 own = points[i];
    float per_support = fluid->per_support;
    wide_lane sum = 0;
    FOR_EACH_BOUNDED_RUN(run, own.xyz) {
        for (uint j = run.x; j < run.y; j += NEIGHBOUR_LANES) {
            wide_Vec offset = wide_vec_sub(wide_vec_broadcast(own.xyz), load_neighbours(PLANES, plane, j).xyz);
            wide_lane weight = kernel_value(wide_vec_length(offset) * per_support);
            sum += before_end(j, run.y) ? weight : (wide_lane)0.0f;
        }
    }
    Cover cover = tank_cover(own.xyz, fluid);
    Walls walls;
    float slopes[MOST_WALLS];
    list_walls(&system, &walls, own.xyz, timing.y, false);
    if (walls.count) cover = walls_cover(&walls, 2 * per_support, slopes);
    // Walls hide part of the neighbourhood. Scaling by `gain` makes up for most of it, in the forces too, and the
    // square keeps a full lattice at exactly 1. Dividing by `open` would do both, but is too stiff in corners.
    float walled = 1 - cover.open, gain = 1 + walled;
    float density = wide_lane_sum(sum) * KERNEL_NORM * gain + walled * walled;

    uint source = order[i];
    float own_excess = excess[source] * timing.w;
    if (after_births) {
        float from_newborns = density;
        if (!(as_uint(own.w) & FRESH)) {
            from_newborns = 0;
            FOR_EACH_BOUNDED_RUN(run, own.xyz) for (uint j = run.x; j < run.y; j++) {
                if (!(as_uint(points[j].w) & FRESH)) continue;
                wide_lane q = length(points[j].xyz - own.xyz) * per_support;  // the same in every lane
                from_newborns += wide_lane_sum(kernel_value(q)) * (KERNEL_NORM / NEIGHBOUR_LANES * gain);
            }
        }
        own_excess += clamp(density - own_excess - 1, 0.0f, from_newborns);
    }
    own_excess = fmin(own_excess, fmax(density - 1, 0.0f));
    // Bulk viscosity acts on the change of density since the last substep. It damps sound waves, but not shear.
    float4 motion = entry_velocities[source];
    float bulk_term = after_births ? 0 : bulk_viscosity * (fmax(density, 1.0f) - fmax(motion.w, 1.0f));
    float pressure = fluid_pressure(fluid, fmax(density, 1.0f) + bulk_term, own_excess);
    float per_density = native_recip(fmax(density, 1.0f));
    store_own(motions, plane, i, (float4)(motion.xyz, pressure * per_density * per_density * gain));
    state[i] = (float2)(density, own_excess);
}

kernel void move_fluid(SYSTEM_PARAMETERS, SORTED_PARAMETERS, float4 timing, uint longest_run, uint high_water,
                       global const float2 *state, global uint *fastest) {
    const System system = SYSTEM;
    uint i = get_global_id(0);
    if (i >= neighbour_total(layout, starts)) {
        if (i < high_water) entry_positions[i].x = NAN, excess[i] = 0;
        return;
    }
    constant Fluid *fluid = &params->model;
    Substep part = substep_of(timing);
    float4 own = points[i], motion = load_own(motions, plane, i);
    float per_support = fluid->per_support, support = 2 * fluid->spacing, softening = 0.01f * support * support;
    float damping = fluid->damping * support * native_sqrt(fluid->stiffness);
    float viscosity = 10 * fluid->viscosity, tension = fluid->tension * per_support;
    wide_Vec pushes = wide_vec_zero();
    FOR_EACH_BOUNDED_RUN(run, own.xyz) {
        for (uint j = run.x; j < run.y; j += NEIGHBOUR_LANES) {
            wide_Vec offset = wide_vec_sub(wide_vec_broadcast(own.xyz), load_neighbours(PLANES, plane, j).xyz);
            wide_lane squared = wide_vec_dot(offset, offset);
            wide_mask near = before_end(j, run.y) & (squared < support * support);
            if (CAN_SKIP(near)) continue;
            Neighbours other = load_neighbours(motions, plane, j);
            wide_lane closing = wide_vec_dot(wide_vec_sub(other.xyz, wide_vec_broadcast(motion.xyz)), offset);
            // Physical viscosity, and an artificial one between particles that approach each other (Monaghan 1992).
            wide_lane viscous =
                native_divide(viscosity * closing + damping * positive_part(closing), squared + softening);
            wide_lane per_distance = native_rsqrt(squared + 1e-12f * softening);
            wide_lane q = squared * per_distance * per_support;
            wide_lane push = (motion.w + other.w + viscous) * kernel_gradient(q) - tension * cohesion(q);
            add_where(near, &pushes, wide_vec_scale(offset, push * per_distance));
        }
    }

    uint tag = as_uint(own.w);
    float3 position = own.xyz, velocity = motion.xyz;
    float2 own_state = state[i];
    bool lives = true;
    Impact impact = no_impact();
    if (is_waiting(&system, tag, part)) {
        position += velocity * part.dt;
    } else {
        float3 acceleration = wide_vec_sum(pushes) * (KERNEL_NORM * per_support);
        float margin = 0.5f * WALL_MARGIN * support, wall_push = 0;
        Walls walls;
        float slopes[MOST_WALLS];
        list_walls(&system, &walls, position, part.from, true);
        note_arrival(&system, &walls, position, velocity, ARRIVAL_DISTANCE * fluid->spacing, part, &impact);
        Cover cover;
        if (walls.count) cover = walls_cover(&walls, 2 * per_support, slopes);
        if (motion.w > 0) {
            if (!walls.count) cover = tank_cover(position, fluid);
            float walled = 1 - cover.open, per_gain = native_recip(1 + walled);
            float sum = (own_state.x - walled * walled) * per_gain;
            wall_push = cover.open * (sum + 2 * walled) * motion.w * per_gain;
            acceleration += cover.slope * wall_push;
        }
        velocity += acceleration * part.dt + forced_change(&system, own, velocity, part);
        if (walls.count)
            velocity = apply_wall_contacts(&walls, slopes, wall_push * part.dt, motion.xyz, velocity, margin, part.dt);
        lives = !is_drained(&walls, position, fluid);
        lives &= drift(&system, &position, &velocity, part, &impact);
        confine(&position, &velocity, vload3(0, fluid->low) + margin, vload3(0, fluid->high) - margin);
    }
    excess[i] = own_state.y;
    store_entry(&system, i, tag, lives, position, (float4)(velocity, own_state.x), part, &impact, fastest);
}
