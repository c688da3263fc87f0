// The drag of moving air, which draws a particle's velocity towards the air's.
#pragma once
#include "forces.cl"

INLINE void add_wind(constant Wind *self, const System *system, const ForceInput *at, ForceSum *sum) {
    sum->acceleration = vec_mad(sum->acceleration, vec_of(self->velocity), self->drag);
    sum->drag += self->drag;
    sum->has_drag = true;
}
