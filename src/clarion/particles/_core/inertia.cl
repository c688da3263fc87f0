// Particles that keep their velocity. The forces are taken half way through the step, which is the leapfrog method.
#pragma once
#include "../_forces/forces.cl"

INLINE void integrate_forces(const System *system, Batch *batch, Motion *motion) {
    motion->velocity = batch->velocity;
    motion->change = velocity_change(system, batch, motion->span, system->params->uniforms.time);
    batch->position = vec_mad(motion->start, vec_mad(motion->velocity, motion->change, 0.5f), motion->span);
    batch->velocity = vec_add(motion->velocity, motion->change);
}
