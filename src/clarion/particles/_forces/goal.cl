// A damped spring from each particle to its own spot. forces.cl integrates the springs of all goals together.
#pragma once
#include "../_regions/region.cl"
#include "forces.cl"
#include "spot_layout.cl"

INLINE lane goal_reach(constant GoalSpring *self, Vec position) {
    return self->has_region ? region_weight(*(constant RegionShape *)self->region, position) : (lane)1.0f;
}

INLINE void add_goal(constant GoalSpring *self, const System *system, const ForceInput *at, ForceSum *sum,
                     global const float *spots) {
    sum->has_springs = true;
    if (self->strength == 0) return;
    Vec spot = vec(LANES_AT(const lane, spots, spot_index(at->first, SPOT_X)),
                   LANES_AT(const lane, spots, spot_index(at->first, SPOT_Y)),
                   LANES_AT(const lane, spots, spot_index(at->first, SPOT_Z)));
    ulane bits = slots_from(at->first + system->shift) ^ 0x5bd1e995u;
    CLARION_SCRAMBLE(bits);
    lane stiffness = self->strength * (1 + self->strength_spread * 0x1p-31f * to_lane(WIDE(as_int)(bits)));
    stiffness *= goal_reach(self, at->position);
    sum->pull = vec_mad(sum->pull, vec_sub(vec_transform(self->to_world, spot), at->position), stiffness);
    sum->stiffness += stiffness;
    sum->damping += stiffness * self->damping;
}

// Goals share a particle's colour by their strengths, as they share its place. Each term is weighted by strength.
typedef struct {
    lane levels[4];  // RGBA from 0 to 255, also weighted by rate
    lane rate, strength;
} GoalColorSum;

INLINE lane byte_of(ulane rgba, int channel) { return to_lane(WIDE(as_int)(rgba >> 8 * channel & 255)); }

INLINE void add_color_of_goal(constant GoalSpring *self, const System *system, uint first, Vec position,
                              GoalColorSum *sum, global const float *spots) {
    if (self->strength == 0) return;
    lane reach = goal_reach(self, position), strength = self->strength * reach;
    lane rate = strength * reach * self->color_rate;
    ulane rgba = LANES_AT(const ulane, spots, spot_index(first, SPOT_COLOR));
#pragma unroll
    for (int channel = 0; channel < 4; channel++) sum->levels[channel] += byte_of(rgba, channel) * rate;
    sum->rate += rate;
    sum->strength += strength;
}
