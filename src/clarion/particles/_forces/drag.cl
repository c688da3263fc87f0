// The drag of still air, linear and quadratic in speed.
#pragma once
#include "forces.cl"

INLINE void add_drag(constant Drag *self, const System *system, const ForceInput *at, ForceSum *sum) {
    sum->drag += self->linear + self->quadratic * vec_length(at->velocity);
    sum->has_drag = true;
}
