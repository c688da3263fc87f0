// A particle's density and pressure, from what strain.cl keeps.
#pragma once
#include "../neighbours/entries.cl"
#include "materials.cl"

INLINE void describe_continuum(constant Continuum *self, const System *system, uint entry, Particle *particle) {
    float8 kept = system->strain[particle->slot];
    Strain strain = {symmetric(kept.s0, kept.s1, kept.s2, kept.s3, kept.s4, kept.s5), kept.s6};
    Gradient still = gradient(vec_zero(), vec_zero(), vec_zero());
    particle->density = self->density * kept.s7;
    particle->pressure = trace(stress_of(material_of(vload8(0, self->constants)), strain, still, 0)) * (-1.0f / 3);
}
