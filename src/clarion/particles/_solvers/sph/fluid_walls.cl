// The boundary conditions of a fluid: its tank and the colliders.
// A wall takes the place of a layer of particles that mirrors this one. It pushes along its normal and never pulls.
#pragma once
#include "../neighbours/neighbours.cl"

#define WALL_MARGIN 0.25f      // in spacings; a particle is kept this far away, as the push weakens again nearer in
#define CONTACT_DISTANCE 0.6f  // in spacings; a particle at rest lies half a spacing from a wall
#define ARRIVAL_DISTANCE 0.9f  // in spacings; the wall has not yet slowed a particle that has come this near

// How much of a particle's neighbourhood the walls cover.
typedef struct {
    float open;    // the share of the neighbourhood that no wall fills
    float3 slope;  // the gradient of log(open)
} Cover;

// Returns the kernel integrated over a plane at twice this distance, and the magnitude of that integral's gradient.
INLINE float2 mirrored_layer(float spacings) {
    float q = fmax(spacings, 0.0f), outer = 1 - q, inner = fmax(0.5f - q, 0.0f);
    float outer3 = outer * outer * outer, inner3 = inner * inner * inner;
    return (float2)(0.8f * outer3 * outer * (1 + 4 * q) - 3.2f * inner3 * inner * (0.5f + 4 * q),
                    16 * q * (outer3 - 4 * inner3));
}

INLINE void cover_side(Cover *cover, float3 away, float spacings, float per_spacing) {
    if (spacings >= 1) return;
    float2 layer = mirrored_layer(spacings);
    cover->open *= 1 - layer.x;
    cover->slope += away * native_divide(layer.y * per_spacing, 1 - layer.x);
}

INLINE Cover tank_cover(float3 position, constant Fluid *fluid) {
    float per_spacing = 2 * fluid->per_support;
    Cover cover = {1, (float3)0};
    float3 above = (position - vload3(0, fluid->low)) * per_spacing;
    float3 below = (vload3(0, fluid->high) - position) * per_spacing;
    if (any(above < 1.0f || below < 1.0f)) {
        float3 gap = fmin(above, below), side = above < below ? (float3)1 : (float3)-1;
        cover_side(&cover, (float3)(side.x, 0, 0), gap.x, per_spacing);
        cover_side(&cover, (float3)(0, side.y, 0), gap.y, per_spacing);
        cover_side(&cover, (float3)(0, 0, side.z), gap.z, per_spacing);
    }
    return cover;
}

INLINE float3 tank_gaps(float3 position, constant Fluid *fluid) {
    return fmin(position - vload3(0, fluid->low), vload3(0, fluid->high) - position);
}

// Lists the walls within a spacing. Those of the tank are listed only if a collider's wall is near too.
INLINE void list_walls(const System *system, Walls *walls, float3 position, float elapsed, bool drains) {
    constant Fluid *fluid = &system->params->model;
    float reach = fluid->spacing;
    clear_walls(walls);
    WallSearch search = {walls, position, reach, elapsed, drains, ALL_COLLIDERS};
    find_walls(system, &search);
    if (!walls->count) return;
    float3 gaps = fmax(tank_gaps(position, fluid), 1e-6f * reach);
    float3 inward = copysign((float3)1, vload3(0, fluid->low) + vload3(0, fluid->high) - 2 * position);
    for (int k = 0; k < 3; k++) {
        float3 axis = (float3)(k == 0, k == 1, k == 2);
        Wall side = {inward * axis, (float3)0, dot(gaps, axis), 0, 0, true, true, -1}, set_back = side;
        set_back.gap *= 1.01f;  // a collider that lines the tank takes its place, so that its friction acts
        if (side.gap < reach && !is_hidden(walls, &set_back)) add_wall(walls, &side);
    }
}

// Walls at right angles multiply their shares of `open`, as the tank's do.
// `slopes` receives each wall's part of the slope.
static Cover walls_cover(const Walls *walls, float per_spacing, float *slopes) {
    float wanted[MOST_WALLS], pushes[MOST_WALLS];
    for (int k = 0; k < walls->count; k++) {
        float2 layer = mirrored_layer(walls->at[k].gap * per_spacing);
        wanted[k] = sqrt(fmax(-log(1 - layer.x), 1e-12f));
        slopes[k] = layer.y * per_spacing / (1 - layer.x);
    }
    float depth = share_pushes(walls, wanted, pushes);
    float3 slope = 0;
    for (int k = 0; k < walls->count; k++) {
        slopes[k] *= pushes[k] / wanted[k];
        slope += walls->at[k].away * slopes[k];
    }
    Cover cover = {exp(-depth), slope};
    return cover;
}

// Bounces a particle that comes within the margin, and applies Coulomb friction to each wall's whole impulse.
// `arrival` is its velocity before this substep's forces, and the walls' pressure has added `kick` times their slopes.
static float3 apply_wall_contacts(const Walls *walls, const float *slopes, float kick, float3 arrival,
                                  float3 velocity, float margin, float dt) {
    for (int k = 0; k < walls->count; k++) {
        const Wall *wall = walls->at + k;
        float3 relative = velocity - wall->velocity;
        float leaving = dot(relative, wall->away), impact = 0;
        if (leaving < 0 && wall->gap + leaving * dt < margin)
            impact = wall->bounce * fmax(dot(wall->velocity - arrival, wall->away), 0.0f) - leaving;
        velocity += wall->away * impact;
        float3 sliding = relative - wall->away * leaving;
        float braking = wall->friction * (kick * slopes[k] + impact);
        if (braking > 0) velocity -= sliding * (braking / fmax(length(sliding), braking));
    }
    return velocity;
}

// A drain is a collider that kills. A wall keeps particles from reaching a drain that is flush with it, so contact
// with the wall there is enough.
INLINE bool is_drained(const Walls *walls, float3 position, constant Fluid *fluid) {
    if (!(walls->drain_gap < CONTACT_DISTANCE * fluid->spacing)) return false;
    float3 gaps = tank_gaps(position, fluid);
    float gap = fmin(fmin(gaps.x, gaps.y), gaps.z);
    for (int k = 0; k < walls->count; k++) gap = fmin(gap, walls->at[k].gap);
    return gap < CONTACT_DISTANCE * fluid->spacing && walls->drain_gap < 1.01f * gap;
}
