// The drag of a gas, which draws a particle's velocity towards its own. Outside its bounds the air has its wind.
#pragma once
#include "../../../_forces/forces.cl"
#include "../../../volumes/sampling.cl"

INLINE void add_gas_drag(constant GasDrag *self, const System *system, const ForceInput *at, ForceSum *sum,
                         global const float4 *velocity) {
    GasGrid gas = gas_grid_of(vload16(0, self->layout));
    Vec positions = at->position, air;
    EACH_LANE(k) {
        float3 position = vec_get(&positions, k);
        vec_set(&air, k, is_in_gas(&gas, position) ? sample_gas(&gas, velocity, position).xyz : gas.wind);
    }
    sum->acceleration = vec_mad(sum->acceleration, air, self->drag);
    sum->drag += self->drag;
    sum->has_drag = true;
}
