// A fluid's equation of state, and the attributes that follow from it.
#pragma once
#include "../neighbours/entries.cl"

// Density and pressure are both divided by the rest density.
// Pressure is never negative, as particles under tension would clump.
INLINE float fluid_pressure(constant Fluid *fluid, float density, float excess) {
    return fmax(fluid->stiffness * (density - excess - 1), 0.0f);
}

INLINE void describe_fluid(constant Fluid *self, const System *system, uint entry, Particle *particle) {
    float density = system->entry_velocities[entry].w;
    particle->density = density * self->density;
    particle->pressure = fluid_pressure(self, density, system->excess[entry]) * self->density;
}
