// Particles that a velocity field carries.
#pragma once
#include "../_storage/batch.cl"

HOOK void sample_field(const System *system, const Batch *batch, Vec position, lane time, Vec *velocity);

INLINE Vec field_at(const System *system, const Batch *batch, Vec position, lane time) {
    Vec velocity;
    sample_field(system, batch, position, time, &velocity);
    return velocity;
}

// The classical fourth-order Runge-Kutta method.
INLINE void integrate_field(const System *system, Batch *batch, Motion *motion) {
    Vec p = motion->start;
    lane now = system->params->uniforms.time, span = motion->span, half_span = 0.5f * span;
    Vec a = field_at(system, batch, p, now - span);
    Vec b = field_at(system, batch, vec_mad(p, a, half_span), now - half_span);
    Vec c = field_at(system, batch, vec_mad(p, b, half_span), now - half_span);
    Vec d = field_at(system, batch, vec_mad(p, c, span), now);
    motion->velocity = vec_scale(vec_mad(vec_add(a, d), vec_add(b, c), 2.0f), 1.0f / 6);
    motion->change = vec(0.0f, 0.0f, 0.0f);
    batch->position = vec_mad(p, motion->velocity, span);
}

// The next step removes a particle where the field is not finite. Until then, it is shown at rest.
INLINE void show_field_velocity(const System *system, Batch *batch, bool only_finite) {
    Vec v = field_at(system, batch, batch->position, system->params->uniforms.time);
    mask known = only_finite ? finite_lanes(v) : (mask)-1;
    batch->velocity = vec(known ? v.x : (lane)0.0f, known ? v.y : (lane)0.0f, known ? v.z : (lane)0.0f);
}
