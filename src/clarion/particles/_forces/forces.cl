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
} ForceSum;

HOOK void add_forces(const System *system, const ForceInput *at, ForceSum *sum);

// The change of velocity over `span` seconds, from the forces half way through them.
INLINE Vec velocity_change(const System *system, const Batch *batch, lane span, float end_time) {
    ForceInput at = {batch->first, vec_mad(batch->position, batch->velocity, 0.5f * span), batch->velocity,
                     batch->age - 0.5f * span, end_time - 0.5f * span};
    ForceSum sum = {vec(0.0f, 0.0f, 0.0f), (lane)0.0f, false};
    add_forces(system, &at, &sum);
    if (sum.has_drag) {
        // (1 - exp(-d)) / d, with a series for exp(d) that cannot overshoot however large d is.
        lane d = lesser(sum.drag * span, 1e6f);
        lane series = 1 + d * (1.0f / 2 + d * (1.0f / 6 + d * (1.0f / 24 + d * (1.0f / 120))));
        span *= native_divide(series, 1 + d * series);
        sum.acceleration = vec_mad(sum.acceleration, batch->velocity, -sum.drag);
    }
    return vec_scale(sum.acceleration, span);
}
