// Moves a gas's own particles. Forces reach them only through the gas.
#pragma once
#include "../../_storage/batch.cl"
#include "attributes.cl"

INLINE void drift_with_gas(const System *system, Batch *batch, Motion *motion) {
    motion->velocity = batch->velocity, motion->change = vec_zero();
    const GasGrid gas = grid_of_gas(system);
    float drag = system->params->model.particle_drag;
    float3 low = gas.grid.origin + convert_float3(gas.first) * gas.grid.cell;
    float3 high = gas.grid.origin + convert_float3(gas.last + 1) * gas.grid.cell;
    Batch moved = *batch;  // indexing a copy leaves the batch itself in registers
    lane spans = motion->span;
    EACH_LANE(k) {
        float span = FLOAT_OF(spans, k);
        if (!UINT_OF(moved.alive, k) || span <= 0) continue;
        float3 start = vec_get(&moved.position, k), velocity = vec_get(&moved.velocity, k);
        float3 flow = sample_gas(&gas, system->model_velocity, start + velocity * (0.5f * span)).xyz;
        float followed = -expm1(-drag * span);
        float3 end = start + flow * span + (velocity - flow) * (followed / drag);
        velocity += (flow - velocity) * followed;
        int3 is_low = end < low, is_high = end > high;
        if (any((is_low & gas.low_open) | (is_high & gas.high_open))) FLOAT_OF(moved.lifetime, k) = 0;
        vec_set(&moved.position, k, is_low ? low : is_high ? high : end);
        vec_set(&moved.velocity, k, is_low | is_high ? (float3)0 : velocity);
    }
    *batch = moved;
    // Colliders see a steady acceleration that ends at the same place and speed.
    Vec mean = vec_scale(vec_sub(batch->position, motion->start), 1.0f / greater(spans, 1e-20f));
    motion->change = vec_choose(spans > 0.0f, vec_scale(vec_sub(batch->velocity, mean), 2.0f), vec_zero());
    motion->velocity = vec_sub(batch->velocity, motion->change);
}
