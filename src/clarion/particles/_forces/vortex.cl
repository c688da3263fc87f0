// A swirl about a line.
#pragma once
#include "forces.cl"

INLINE void add_vortex(constant Vortex *self, const System *system, const ForceInput *at, ForceSum *sum) {
    Vec axis = vec_of(self->axis), around = vec_cross(axis, vec_sub(at->position, vec_of(self->position)));
    lane profile = native_divide((lane)(2 * self->radius), vec_dot(around, around) + self->radius * self->radius);
    sum->acceleration = vec_mad(sum->acceleration, around, self->strength * profile);
    sum->acceleration = vec_mad(sum->acceleration, vec_cross(axis, around), self->pull * profile);
}
