// Limits a force to a region. The force runs between these two functions, so it can be of any kind.
#pragma once
#include "../_regions/region.cl"
#include "forces.cl"

INLINE void begin_limit(const System *system, const ForceInput *at, ForceSum *sum) {
    sum->earlier_acceleration = sum->acceleration;
    sum->earlier_drag = sum->drag;
    sum->acceleration = vec_zero();
    sum->drag = 0.0f;
}

// A formula need not be finite outside its region, so it is left out there, and not multiplied by 0.
INLINE void end_limit(constant ForceLimit *self, const System *system, const ForceInput *at, ForceSum *sum) {
    lane weight = region_weight(*(constant RegionShape *)self->region, at->position);
    mask acts = weight > 0.0f;
    Vec earlier = sum->earlier_acceleration;
    sum->acceleration = vec_choose(acts, vec_mad(earlier, sum->acceleration, weight), earlier);
    sum->drag = acts ? sum->earlier_drag + sum->drag * weight : sum->earlier_drag;
}
