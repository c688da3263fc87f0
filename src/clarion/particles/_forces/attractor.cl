// An inverse-square pull towards a point, with Plummer's softening.
#pragma once
#include "forces.cl"

INLINE void add_attractor(constant Attractor *self, const System *system, const ForceInput *at, ForceSum *sum) {
    Vec inward = vec_sub(vec_of(self->position), at->position);
    lane nearness = native_rsqrt(vec_dot(inward, inward) + self->radius * self->radius);
    sum->acceleration = vec_mad(sum->acceleration, inward, self->strength * nearness * nearness * nearness);
}
