// Blends each particle's colour towards those of its spots.
#pragma once
#include "../_rules/rules.cl"
#include "goal.cl"

HOOK void add_goal_colors(const System *system, uint slot, float3 position, GoalColorSum *sum);

INLINE void blend_goal_colors(const System *system, RuleParticle *p, RuleContext *context) {
    GoalColorSum sum = {(float4)0, 0, 0};
    add_goal_colors(system, p->slot - system->shift, p->position, &sum);
    if (sum.rate > 0) p->color = mix(sum.color / sum.rate, p->color, exp(-sum.rate / sum.strength * context->dt));
}
