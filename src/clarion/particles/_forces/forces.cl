// Sums the forces on a batch. Drag is kept apart so that it can be integrated exactly.
#pragma once
#include "../_storage/batch.cl"

typedef struct {
    uint first;  // the slot of lane 0
    Vec position, velocity;
    lane age, time;
} ForceInput;

typedef struct {
    Vec acceleration;
    lane drag;      // a further acceleration of -drag * velocity
    bool has_drag;  // known at compile time, so that a system without drag pays nothing
    // The springs of goals: the sums of their accelerations, stiffnesses, and damping ratios weighted by stiffness.
    Vec pull;
    lane stiffness, damping;
    bool has_springs;
    // The sums from before a force that is limited to a region.
    Vec earlier_acceleration;
    lane earlier_drag;
} ForceSum;

HOOK void add_forces(const System *system, const ForceInput *at, ForceSum *sum);

// Springs add up to one spring. Its stiffness is limited to 1 / dt², at which it settles in a few steps. With the
// damping integrated as drag, that is stable for both the leapfrog method and the neighbour solvers' symplectic Euler.
INLINE void add_springs(ForceSum *sum, float per_dt) {
    lane stiffness = lesser(sum->stiffness, per_dt * per_dt), per_sum = native_recip(greater(sum->stiffness, 1e-20f));
    sum->acceleration = vec_mad(sum->acceleration, sum->pull, stiffness * per_sum);
    sum->drag += 2 * sum->damping * per_sum * native_sqrt(stiffness);
    sum->has_drag = true;
}

// The change of velocity over `span` seconds, from the forces half way through them.
INLINE Vec velocity_change(const System *system, const Batch *batch, lane span, float end_time) {
    ForceInput at = {batch->first, vec_mad(batch->position, batch->velocity, 0.5f * span), batch->velocity,
                     batch->age - 0.5f * span, end_time - 0.5f * span};
    ForceSum sum = {vec(0.0f, 0.0f, 0.0f), (lane)0.0f, false};
    add_forces(system, &at, &sum);
    if (sum.has_springs) add_springs(&sum, system->params->uniforms.per_dt);
    if (sum.has_drag) {
        // (1 - exp(-d)) / d, with a series for exp(d) that cannot overshoot however large d is.
        lane d = lesser(sum.drag * span, 1e6f);
        lane series = 1 + d * (1.0f / 2 + d * (1.0f / 6 + d * (1.0f / 24 + d * (1.0f / 120))));
        span *= native_divide(series, 1 + d * series);
        sum.acceleration = vec_mad(sum.acceleration, batch->velocity, -sum.drag);
    }
    return vec_scale(sum.acceleration, span);
}
