// Weakly compressible SPH: density by summation with the cubic spline, over a support of two spacings.
// Pressure and walls derive from an energy of density, and surface tension from one of pairs, so none feeds energy in.
#include "crowd.cl"

// The spline and the size of its slope at the fraction q of the support. Both are 0 beyond it.
INLINE wide spline(wide q) {
    wide outer = positive_part(1 - q), inner = positive_part(0.5f - q);
    return 2 * outer * outer * outer - 8 * inner * inner * inner;
}

INLINE wide spline_fall(wide q) {
    wide outer = positive_part(1 - q), inner = positive_part(0.5f - q);
    return 6 * outer * outer - 24 * inner * inner;
}

// The pull between two particles. Its integral against q^4 is 1, which makes parting a surface cost `tension`.
// It acts mostly at long range: a shorter one, or one with a core, freezes the fluid into a crystal.
INLINE wide cohesion(wide q) { return 72 * q * q * q * (1 - q); }

#define SPLINE_SHARE M_1_PI_F  // a particle's volume times the spline's norm: the share of density at q = 0

// A wall takes the place of a layer of particles that mirrors this one.
// It pushes only along its normal, so fluid slips freely.
typedef struct {
    float open;    // the share of the neighbourhood that no wall fills
    float3 slope;  // of log(open)
} Walls;

INLINE void feel_wall(Walls *walls, float3 away, float spacings, float per_spacing) {
    if (spacings >= 1) return;
    // The spline summed over a plane at twice this distance, and its slope.
    float q = fmax(spacings, 0.0f), outer = 1 - q, inner = fmax(0.5f - q, 0.0f);
    float outer3 = outer * outer * outer, inner3 = inner * inner * inner;
    float layer = 0.8f * outer3 * outer * (1 + 4 * q) - 3.2f * inner3 * inner * (0.5f + 4 * q);
    float fall = 16 * q * (outer3 - 4 * inner3);
    walls->open *= 1 - layer;
    walls->slope += away * native_divide(fall * per_spacing, 1 - layer);
}

INLINE Walls walls_at(float3 position, constant Parameters *params, float elapsed MESH_PARAMETERS) {
    constant Fluid *fluid = &params->model;
    float per_spacing = 2 * fluid->per_support;
    Walls walls = {1, (float3)0};
    float3 above = (position - vload3(0, fluid->low)) * per_spacing, below = (vload3(0, fluid->high) - position) * per_spacing;
    if (any(above < 1.0f || below < 1.0f)) {
        float3 gap = fmin(above, below), side = above < below ? (float3)1 : (float3)-1;
        feel_wall(&walls, (float3)(side.x, 0, 0), gap.x, per_spacing);
        feel_wall(&walls, (float3)(0, side.y, 0), gap.y, per_spacing);
        feel_wall(&walls, (float3)(0, 0, side.z), gap.z, per_spacing);
    }
#if HAS_COLLIDERS
    float reach = fluid->spacing, until = elapsed;
#define FEEL(away, gap) feel_wall(&walls, away, (gap) * per_spacing, per_spacing)
    EACH_COLLIDER(FEEL_COLLIDER)
#endif
    return walls;
}

// Densities are shares of the rest density from here on, and pressures are divided by it.
// A particle that is born crowded has an `excess` of density that exerts no pressure and fades, so it never bursts.
kernel void find_density(STORAGE_PARAMETERS, SORTED_PARAMETERS, constant Parameters *params, float4 timing, uint after_births,
                         float ringing, global float2 *state MESH_PARAMETERS) {
    uint i = get_global_id(0);
    if (i >= neighbour_total(layout, starts)) return;
    constant Fluid *fluid = &params->model;
    float4 own = points[i];
    float per_support = fluid->per_support;
    wide sum = 0;
    FOR_EACH_RUN(run, layout, starts, own.xyz) {
        for (uint j = run.x; j < run.y; j += WIDTH) {
            Wide4 other = load_wide(PLANES, plane, j);
            wide x = own.x - other.x, y = own.y - other.y, z = own.z - other.z;
            wide weight = spline(native_sqrt(x * x + y * y + z * z) * per_support);
            sum += before_end(j, run.y) ? weight : (wide)0.0f;
        }
    }
    // Making up for walls mostly by scaling gives their neighbours' forces the missing share too; the square keeps
    // a full lattice at exactly 1. Dividing by `open` would do both, but is too stiff in corners.
    float walled = 1 - walls_at(own.xyz, params, timing.y MESH_ARGUMENTS).open, gain = 1 + walled;
    float density = total_of(sum) * SPLINE_SHARE * gain + walled * walled;

    uint source = order[i];
    float forgiven = excess[source] * timing.w;
    if (after_births) {
        float sudden = density;
        if (!(as_uint(own.w) & FRESH)) {
            sudden = 0;
            FOR_EACH_NEIGHBOUR(j, offset, layout, starts, points, own.xyz)
                if (as_uint(points[j].w) & FRESH)
                    sudden += total_of(spline((wide)(length(offset) * per_support))) * (SPLINE_SHARE / WIDTH * gain);
        }
        forgiven += clamp(density - forgiven - 1, 0.0f, sudden);
    }
    forgiven = fmin(forgiven, fmax(density - 1, 0.0f));
    // Bulk viscosity, from the change since the last substep. It silences sound, and leaves shear alone.
    float4 motion = entry_velocities[source];
    float squeeze = after_births ? 0 : ringing * (fmax(density, 1.0f) - fmax(motion.w, 1.0f));
    float pressure = fluid_pressure(params, fmax(density, 1.0f) + squeeze, forgiven);
    float per_density = native_recip(fmax(density, 1.0f));
    store_for_wide(motions, plane, i, (float4)(motion.xyz, pressure * per_density * per_density * gain));
    state[i] = (float2)(density, forgiven);
}

kernel void move_fluid(STORAGE_PARAMETERS, SORTED_PARAMETERS, constant Parameters *params, float4 timing, uint reach,
                       global const float2 *state, global uint *vacant,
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
    float damping = fluid->damping * support * native_sqrt(params->tick.stiffness), viscosity = 10 * fluid->viscosity;
    float tension = fluid->tension * per_support;
    wide push_x = 0, push_y = 0, push_z = 0;
    FOR_EACH_RUN(run, layout, starts, own.xyz) {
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
            wide push = ((motion.w + other.w + friction) * spline_fall(q) - tension * cohesion(q)) * nearness;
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
        if (motion.w > 0) {
            Walls walls = walls_at(position, params, part.from MESH_ARGUMENTS);
            float walled = 1 - walls.open, per_gain = native_recip(1 + walled);
            float sum = (own_state.x - walled * walled) * per_gain;
            acceleration += walls.slope * (walls.open * (sum + 2 * walled) * motion.w * per_gain);
        }
        velocity += acceleration * part.dt + forced_change(&storage, params, own, velocity, part);
        lives = drift(&position, &velocity, params, part MESH_ARGUMENTS);
        float margin = 0.125f * support;  // nearer than this, a wall's push weakens again
        confine(&position, &velocity, vload3(0, fluid->low) + margin, vload3(0, fluid->high) - margin);
    }
    excess[i] = own_state.y;
    store_entry(&storage, i, tag, lives, position, (float4)(velocity, own_state.x), params, part, vacant, fastest);
}
