// Places the births that potentials.cl has counted. `model_births` holds their running sum over the cells.
#pragma once
#include "../../_emitters/births.cl"
#include "flow.cl"
#include "kinds.cl"

#define SCATTER 0.25f  // of a newborn's speed, at the most: in any direction,
#define THROW 0.45f    // and out of the liquid

INLINE void count_whitewater(const System *system, uint *births) {
    if (system->params->uniforms.dt > 0) *births += *system->model_total;
}

INLINE int3 cell_of_birth(const System *system, const Grid *grid, uint birth) {
    int low = 0, high = grid->cells - 1;
    while (low < high) {
        int middle = (low + high) / 2;
        if (birth < system->model_births[middle]) high = middle;
        else low = middle + 1;
    }
    return (int3)(low % grid->shape.x, low / grid->stride.y % grid->shape.y, low / grid->stride.z);
}

// It is born as spray, and its first move finds what it is.
INLINE void spawn_whitewater(const System *system, Tile *tile, uint slot, uint birth) {
    constant Whitewater *self = &system->params->model;
    const Grid grid = grid_of_whitewater(system);
    uint generation = system->generation[slot] + 1;
    RandomState rng = random_state(system->params->uniforms.seed, slot, generation);
    int3 cell = cell_of_birth(system, &grid, birth);
    float3 centre = cell_centre(&grid, cell), offset;
    offset.x = sample_signed(&rng), offset.y = sample_signed(&rng), offset.z = sample_signed(&rng);
    offset *= 0.5f * grid.cell;
    LocalFlow flow = flow_at(system, &grid, centre + offset);
    float when = sample_uniform(&rng);
    // Beside a thin wall, only the cell's centre is known to lie on the liquid's side.
    if (system->model_wall_flags[cell_index(&grid, cell)] & NEAR_THIN)
        offset = select(offset, (float3)0, closed_faces(system, &grid, cell_index(&grid, cell), offset > 0.0f));
    when = fmax(when, self->lead * system->params->uniforms.per_dt);  // no earlier than the moment that the grid shows

    float strength = sample_uniform(&rng), span = sample_uniform(&rng);
    Newborn born = {within_tank(system, &grid, centre + offset)};
    float3 outward = -flow.slope / (length(flow.slope) + 0.05f);
    float3 kick = sample_cap(&rng, (float3)(0, 0, 1), 2) * SCATTER + outward * (THROW * strength);
    born.velocity = flow.velocity + kick * (strength * length(flow.velocity));
    born.age = -when * system->params->uniforms.dt;
    born.lifetime = self->lifetime * (0.25f + 2.25f * span * span);  // most go soon, and a few linger
    born.color = UINT_MAX;
    finish_birth(system, slot, admit_newborn(system, slot, generation, born), when);
}
