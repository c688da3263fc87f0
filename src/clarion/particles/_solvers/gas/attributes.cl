// The smoke and the temperature that a gas's own particles read from its grid.
#pragma once
#include "../../volumes/sampling.cl"

INLINE GasGrid grid_of_gas(const System *system) { return gas_grid_of(vload16(0, system->params->model.layout)); }

INLINE void describe_gas(constant Gas *self, const System *system, uint slot, Particle *particle,
                         global const float4 *fields, global const float4 *velocity) {
    const GasGrid gas = grid_of_gas(system);
    float4 here = sample_gas(&gas, fields, particle->position);
    particle->smoke = here.x;
    particle->temperature = gas.ambient_temperature + here.y;
}
