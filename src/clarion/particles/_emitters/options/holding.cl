// Keeps a delayed particle at its birthplace. `held` has the seconds that it must still wait.
#pragma once
#include "../../_storage/batch.cl"

// The time that a particle waits is taken from its motion and its age, so it leaves at the exact moment in the step.
INLINE void hold_until_release(const System *system, Batch *batch, Motion *motion) {
    lane held = LANES_AT(lane, system->held, batch->first);
    if (!ANY(held > 0.0f)) return;
    lane waited = lesser(held, motion->span), skipped = waited;
    if (system->params->uniforms.filling) {
        // A new pool's ages are staggered over a lifetime. To respawn steadily, they must be spread over the delay too.
        lane since_birth = greater(batch->age * (1 + held / batch->lifetime), 0.0f);
        waited = lesser(held, since_birth);
        skipped = greater(batch->age, 0.0f) - (since_birth - waited);
    } else {
        motion->span -= waited;
    }
    batch->age = greater(batch->age - skipped, 0.0f);
    LANES_AT(lane, system->held, batch->first) = held - waited;
}

// The stored velocity is the one that it will leave with.
INLINE void show_held_at_rest(const System *system, Batch *batch, bool only_finite) {
    batch->velocity = vec_choose(LANES_AT(lane, system->held, batch->first) > 0.0f, vec_zero(), batch->velocity);
}
