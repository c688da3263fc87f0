// Moves whitewater. The liquid's fraction at a grain says what it is: spray flies, foam rides the surface, and a bubble
// follows the flow and rises. Speeds and lengths are in the units of solver.py.
#pragma once
#include "../../_forces/forces.cl"
#include "flow.cl"
#include "grains.cl"

#define DRY 0.2f      // the fraction below which a grain is spray
#define SURFACE_LEVEL 0.5f
#define SUNK 0.8f     // and above which it is a bubble
#define RISE 0.16f    // the largest bubble's speed through the liquid
#define FALL 3.5f     // the largest drop's terminal speed
#define AGEING 0.3f   // how fast spray and bubbles use up their life, where foam's rate is 1
#define MOST_CELLS_CROSSED 256

typedef struct {
    float3 position, velocity;
    float3 travel;  // where it is heading in this step
    int kind;
} Grain;

// `pushed` is the change of velocity that the system's own forces would give it. `rank` is from `grain_rank`.
INLINE void steer_grain(const System *system, const Grid *grid, Grain *grain, float3 pushed, float rank, float span) {
    constant Whitewater *self = &system->params->model;
    // The grid shows the liquid part of the way through the step, so the grain is compared with it there.
    float lead = fmax(self->lead - (system->params->uniforms.dt - span), 0.0f);
    int own_cell = cell_index(grid, convert_int3(grid_coordinates(grid, grain->position)));
    if (system->model_wall_flags[own_cell] & NEAR_THIN) lead = 0;
    LocalFlow flow = flow_at(system, grid, grain->position + grain->velocity * lead);
    bool is_leaving = grain->kind == SPRAY && dot(grain->velocity - flow.velocity, flow.slope) < 0;
    grain->kind = flow.fraction < (is_leaving ? SURFACE_LEVEL : DRY) ? SPRAY : flow.fraction < SUNK ? FOAM : BUBBLE;

    float3 before = grain->velocity;
    if (grain->kind == SPRAY) {
        float terminal = FALL * (0.4f + 0.6f * rank), drag = length(before) / (terminal * terminal * self->unit_length);
        grain->velocity = (before + vload3(0, self->gravity) * span + pushed) / (1 + drag * span);
        grain->travel = 0.5f * (before + grain->velocity) * span;
        return;
    }
    grain->velocity = flow.velocity;
    if (grain->kind == BUBBLE) grain->velocity -= vload3(0, self->down) * (RISE * (0.3f + 0.7f * rank) * self->unit_speed);
    grain->travel = before * lead + grain->velocity * (span - lead);
    if (grain->kind == FOAM) {  // a damped Newton step to the surface
        float3 gap = flow.slope * ((SURFACE_LEVEL - flow.fraction) / (dot(flow.slope, flow.slope) + 0.05f));
        grain->travel += gap * (grid->cell * fmin(20 * span * self->unit_speed / self->unit_length, 1.0f));
    }
}

// Moves it up to a cell at a time, one axis after another, and slides it along closed faces. A thin wall lies anywhere
// between two cells' centres, so there it stops at its own. Returns false if it has landed on dry ground, or is drained.
INLINE bool slide_grain(const System *system, const Grid *grid, Grain *grain) {
    float3 wanted = grain->position + grain->travel, end = within_tank(system, grid, wanted);
    float3 at = grid_coordinates(grid, grain->position), way = grid_coordinates(grid, end) - at;
    int3 stopped = end != wanted;
    int parts = (int)fmin(fmax(fmax(fabs(way.x), fabs(way.y)), fabs(way.z)) * 1.01f, (float)MOST_CELLS_CROSSED) + 1;
    way = clamp(way / parts, -0.995f, 0.995f);
    bool is_deflected = parts > MOST_CELLS_CROSSED, is_drained = false;
    for (int part = 0; part < parts; part++) {
        int flags = system->model_wall_flags[cell_index(grid, convert_int3(at))];
        is_drained |= (flags & NEAR_DRAIN) != 0;
        if (!(flags & (NEAR_WALL | NEAR_THIN))) {
            at += way;
            continue;
        }
        float room = flags & NEAR_THIN ? 0.0f : 0.49f;
        for (int axis = 0; axis < 3; axis++) {
            int3 moving = -axis_step(axis);
            float3 next = select(at, at + way, moving), centre = floor(at) + 0.5f;
            int3 closed = closed_faces(system, grid, cell_index(grid, convert_int3(at)), next > centre);
            int3 blocked = moving & closed & (fabs(next - centre) > room);
            at = select(next, centre + copysign((float3)room, next - centre), blocked);
            stopped |= blocked, is_deflected |= any(blocked);
        }
    }
    grain->position = is_deflected ? within_tank(system, grid, grid->origin + at * grid->cell) : end;
    float3 lost = select((float3)0, sign(grain->travel), stopped);
    grain->velocity = select(grain->velocity, (float3)0, stopped);
    return !is_drained && !(grain->kind == SPRAY && dot(lost, vload3(0, system->params->model.down)) > 0.3f);
}

INLINE void move_whitewater(const System *system, Batch *batch, Motion *motion) {
    motion->velocity = batch->velocity, motion->change = vec_zero();
    if (system->params->uniforms.dt == 0) return;
    const Grid grid = grid_of_whitewater(system);
    Vec pushed = velocity_change(system, batch, motion->span, system->params->uniforms.time);
    lane ranks = grain_rank(system, batch->first), spans = motion->span;
    Batch moved = *batch;  // indexing a copy leaves the batch itself in registers
    EACH_LANE(k) {
        uint slot = batch->first + k;
        float span = FLOAT_OF(spans, k);
        float3 start = vec_get(&moved.position, k);
        if (!UINT_OF(moved.alive, k) || span <= 0 || !is_finite(start)) continue;
        Grain grain = {within_tank(system, &grid, start), vec_get(&moved.velocity, k), (float3)0, system->kind[slot]};
        steer_grain(system, &grid, &grain, vec_get(&pushed, k), FLOAT_OF(ranks, k), span);
        if (!is_finite(grain.travel)) grain.position = NAN;
        else if (!slide_grain(system, &grid, &grain)) FLOAT_OF(moved.lifetime, k) = 0;
        else if (grain.kind != FOAM) system->lifetime[slot] = FLOAT_OF(moved.lifetime, k) += (1 - AGEING) * span;
        system->kind[slot] = grain.kind;
        vec_set(&moved.position, k, grain.position), vec_set(&moved.velocity, k, grain.velocity);
    }
    *batch = moved;
    // The system's own colliders see a straight path.
    motion->velocity = vec_scale(vec_sub(batch->position, motion->start), 1.0f / greater(motion->span, 1e-20f));
}
