// The same acceleration everywhere.
#pragma once
#include "forces.cl"

INLINE void add_gravity(constant Gravity *self, const System *system, const ForceInput *at, ForceSum *sum) {
    sum->acceleration = vec_add(sum->acceleration, vec_of(self->acceleration));
}
