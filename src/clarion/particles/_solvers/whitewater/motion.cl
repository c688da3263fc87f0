// Moves whitewater. The liquid's fraction at a particle says what it is: spray flies, foam rides the surface, and a
// bubble follows the flow and rises. Speeds and lengths are in the units of solver.py.
#pragma once
#include "../../_core/random.cl"
#include "../../_forces/forces.cl"
#include "flow.cl"
#include "kinds.cl"

#define DRY 0.2f      // the fraction below which a particle is spray
#define SURFACE_LEVEL 0.5f
#define SUNK 0.8f     // and above which it is a bubble
#define RISE 0.16f    // the largest bubble's speed through the liquid
#define FALL 3.5f     // the largest drop's terminal speed
#define AGEING 0.3f   // how fast spray and bubbles use up their life, where foam's rate is 1
#define BAND 0.06f    // the half width of the bands that foam gathers in
#define MOST_CELLS_CROSSED 256

// One of Ihmsen's diffuse particles.
typedef struct {
    float3 position, velocity;
    float3 travel;  // where it is heading in this step
    int kind;
} Diffuse;

// Where the surface flow converges, it would squeeze foam into lines of no width. So each particle takes that flow from
// a point of its own beside it, which costs no drift where the flow is even. Returns the change to its velocity.
INLINE float3 spreading(const System *system, const Grid *grid, float3 position, const LocalFlow *flow, float rank) {
    RandomState rng = {as_uint(rank), 0};
    float3 aside, normal = flow->slope / (length(flow->slope) + 1e-3f);
    aside.x = sample_signed(&rng), aside.y = sample_signed(&rng), aside.z = sample_signed(&rng);
    aside *= sample_uniform(&rng) * fmax(BAND * system->params->model.unit_length, 1.6f * grid->cell);
    LocalFlow there = flow_at(system, grid, position + aside - normal * dot(aside, normal));
    float3 change = (there.velocity - flow->velocity) * smoothstep(0.1f, 0.4f, there.fraction);
    return change - normal * dot(change, normal);
}

// `pushed` is the change of velocity that the system's own forces would give it. `rank` is from `size_rank`.
INLINE void steer_diffuse(const System *system, const Grid *grid, Diffuse *p, float3 pushed, float rank, float span) {
    constant Whitewater *self = &system->params->model;
    // The grid shows the liquid part of the way through the step, so the particle is compared with it there.
    float lead = fmax(self->lead - (system->params->uniforms.dt - span), 0.0f);
    int own_cell = cell_index(grid, convert_int3(grid_coordinates(grid, p->position)));
    if (system->model_wall_flags[own_cell] & NEAR_THIN) lead = 0;
    float3 then = p->position + p->velocity * lead;
    LocalFlow flow = flow_at(system, grid, then);
    bool is_leaving = p->kind == SPRAY && dot(p->velocity - flow.velocity, flow.slope) < 0;
    p->kind = flow.fraction < (is_leaving ? SUNK : DRY) ? SPRAY : flow.fraction < SUNK ? FOAM : BUBBLE;

    float3 before = p->velocity;
    if (p->kind == SPRAY) {
        float terminal = FALL * (0.4f + 0.6f * rank), drag = length(before) / (terminal * terminal * self->unit_length);
        p->velocity = (before + vload3(0, self->gravity) * span + pushed) / (1 + drag * span);
        p->travel = 0.5f * (before + p->velocity) * span;
        return;
    }
    p->velocity = flow.velocity;
    if (p->kind == FOAM) p->velocity += spreading(system, grid, then, &flow, rank);
    else p->velocity -= vload3(0, self->down) * (RISE * (0.3f + 0.7f * rank) * self->unit_speed);
    p->travel = before * lead + p->velocity * (span - lead);
    if (p->kind == FOAM) {  // a damped Newton step to the surface
        float3 gap = flow.slope * ((SURFACE_LEVEL - flow.fraction) / (dot(flow.slope, flow.slope) + 0.05f));
        p->travel += gap * (grid->cell * fmin(20 * span * self->unit_speed / self->unit_length, 1.0f));
    }
}

// Takes the velocity into a wall away. Returns false for spray that has landed on it.
INLINE bool meet_wall(const System *system, Diffuse *p, float3 normal) {
    p->velocity -= normal * fmin(dot(p->velocity, normal), 0.0f);
    return p->kind != SPRAY || dot(normal, vload3(0, system->params->model.down)) > -0.3f;
}

// A thin wall lies anywhere between two cells' centres, so a particle stops at its own. It moves one axis after
// another.
INLINE bool slide_by_thin_walls(const System *system, const Grid *grid, Diffuse *p, float3 *at, float3 way) {
    bool lives = true;
    for (int axis = 0; axis < 3; axis++) {
        int3 moving = -axis_step(axis);
        float3 next = select(*at, *at + way, moving), centre = floor(*at) + 0.5f;
        int3 blocked = moving & closed_faces(system, grid, cell_index(grid, convert_int3(*at)), next > centre);
        *at = select(next, centre, blocked);
        if (any(blocked)) lives &= meet_wall(system, p, select((float3)0, sign(centre - next), blocked));
    }
    return lives;
}

// Within a cell, the nearest solid's surface is taken as a plane. A particle that enters a solid's cell keeps the plane
// of the cell that it came `from`, as the nearest surface in there may be a hidden one, such as a box's underside.
INLINE bool leave_solid(const System *system, const Grid *grid, Diffuse *p, int3 from, float3 *at) {
    int3 cell = convert_int3(*at);
    if (system->model_wall_flags[cell_index(grid, cell)] & IN_SOLID) cell = from;
    int index = cell_index(grid, cell);
    float distance = distance_in(system->model_wall_offsets, index);
    if (distance >= 1 || (distance >= 0 && system->model_wall_flags[index] & NEAR_THIN)) return true;
    float3 normal = wall_normal(system->model_cell_walls[index]);
    float depth = WALL_GAP - distance - dot(normal, *at - convert_float3(cell) - 0.5f);
    if (depth <= 0) return true;
    *at += normal * depth;
    return depth < 1.5f && meet_wall(system, p, normal);
}

// Moves it less than a cell at a time. Returns false if it has landed on dry ground, or is buried or drained.
INLINE bool slide_diffuse(const System *system, const Grid *grid, Diffuse *p) {
    float3 wanted = p->position + p->travel, end = within_tank(system, grid, wanted);
    float3 at = grid_coordinates(grid, p->position), way = grid_coordinates(grid, end) - at;
    float3 first = grid_coordinates(grid, within_tank(system, grid, -MAXFLOAT));
    float3 last = grid_coordinates(grid, within_tank(system, grid, MAXFLOAT));
    int parts = (int)fmin(fmax(fmax(fabs(way.x), fabs(way.y)), fabs(way.z)) * 1.5f, (float)MOST_CELLS_CROSSED) + 1;
    way = clamp(way / parts, -0.7f, 0.7f);
    bool lives = true, is_in_the_open = parts <= MOST_CELLS_CROSSED;
    for (int part = 0; part < parts && lives; part++) {
        int3 from = convert_int3(at);
        int flags = system->model_wall_flags[cell_index(grid, from)];
        float3 unhindered = at + way;
        if (flags & NEAR_THIN) lives &= slide_by_thin_walls(system, grid, p, &at, way);
        else at = unhindered;
        at = clamp(at, first, last);
        if (flags & NEAR_WALL) lives &= leave_solid(system, grid, p, from, &at);
        at = clamp(at, first, last);
        lives &= !(flags & NEAR_DRAIN), is_in_the_open &= all(at == unhindered);
    }
    p->position = is_in_the_open ? end : within_tank(system, grid, grid->origin + at * grid->cell);
    for (int axis = 0; axis < 3 && any(end != wanted); axis++)
        lives &= meet_wall(system, p, sign(end - wanted) * convert_float3(axis_step(axis)));
    return lives;
}

INLINE void move_whitewater(const System *system, Batch *batch, Motion *motion) {
    motion->velocity = batch->velocity, motion->change = vec_zero();
    if (system->params->uniforms.dt == 0) return;
    const Grid grid = grid_of_whitewater(system);
    Vec pushed = velocity_change(system, batch, motion->span, system->params->uniforms.time);
    lane ranks = size_rank(system, batch->first), spans = motion->span;
    Batch moved = *batch;  // indexing a copy leaves the batch itself in registers
    EACH_LANE(k) {
        uint slot = batch->first + k;
        float span = FLOAT_OF(spans, k);
        float3 start = vec_get(&moved.position, k);
        if (!UINT_OF(moved.alive, k) || span <= 0 || !is_finite(start)) continue;
        Diffuse p = {within_tank(system, &grid, start), vec_get(&moved.velocity, k), (float3)0, system->kind[slot]};
        steer_diffuse(system, &grid, &p, vec_get(&pushed, k), FLOAT_OF(ranks, k), span);
        if (!is_finite(p.travel)) p.position = NAN;
        else if (!slide_diffuse(system, &grid, &p)) FLOAT_OF(moved.lifetime, k) = 0;
        else if (p.kind != FOAM) system->lifetime[slot] = FLOAT_OF(moved.lifetime, k) += (1 - AGEING) * span;
        system->kind[slot] = p.kind;
        vec_set(&moved.position, k, p.position), vec_set(&moved.velocity, k, p.velocity);
    }
    *batch = moved;
    // The system's own colliders see a straight path.
    motion->velocity = vec_scale(vec_sub(batch->position, motion->start), 1.0f / greater(motion->span, 1e-20f));
}
