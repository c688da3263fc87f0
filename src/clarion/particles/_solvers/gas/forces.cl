// Applies the system's forces to a gas's cells, as if each were a particle of age 0.
#pragma once
#include "../../_forces/forces.cl"
#include "attributes.cl"

// The air's own pressure bears its weight, so gravity that acts everywhere is left to buoyancy.
INLINE void bear_weight(const System *system, const ForceInput *at, ForceSum *sum) {
    sum->acceleration = vec_sub(sum->acceleration, vec_of(system->params->model.gravity));
}

// A work-item has LANES cells of a row.
CLARION_ALREADY_VECTORISED kernel void push_gas(SYSTEM_PARAMETERS, global float4 *flow) {
    System system = SYSTEM;
    constant StepUniforms *uniforms = &system.params->uniforms;
    const GasGrid gas = grid_of_gas(&system);
    int3 counts = gas.last - gas.first + 1;
    int item = get_global_id(0), across = (counts.x + LANES - 1) / LANES;
    int3 cell = gas.first + (int3)(item % across * LANES, item / across % counts.y, item / across / counts.y);
    if (cell.z > gas.last.z) return;
    system.shift = item * LANES;  // gives each cell random numbers of its own
    flow += cell_index(&gas.grid, cell);
    Batch batch = {0};
    EACH_LANE(k) vec_set(&batch.velocity, k, flow[min(k, gas.last.x - cell.x)].xyz);
    Vec centres = vec_broadcast(cell_centre(&gas.grid, cell));
    centres.x += to_lane(lane_indices()) * gas.grid.cell;
    batch.position = vec_mad(centres, batch.velocity, -0.5f * uniforms->dt), batch.age = 0.5f * uniforms->dt;
    Vec after = vec_add(batch.velocity, velocity_change(&system, &batch, uniforms->dt, uniforms->time));
    EACH_LANE(k) if (cell.x + k <= gas.last.x) flow[k] = (float4)(vec_get(&after, k), 0);
}
