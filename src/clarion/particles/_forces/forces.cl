// Each force adds to a Push. Drag is kept apart so that it can be integrated exactly.
#pragma once

typedef struct {
    Vec position, velocity;
    lane age, time;
} Probe;

typedef struct {
    Vec acceleration;
    lane drag;  // a further acceleration of -drag * velocity
} Push;

#ifdef HAS_GRAVITY
INLINE void gravity_push(constant Gravity *self, Probe *probe, Push *push) {
    push->acceleration = vec_add(push->acceleration, vec_of(self->acceleration));
}
#endif

#ifdef HAS_DRAG
INLINE void drag_push(constant Drag *self, Probe *probe, Push *push) {
    push->drag += self->linear + self->quadratic * vec_length(probe->velocity);
}
#endif

#ifdef HAS_WIND
INLINE void wind_push(constant Wind *self, Probe *probe, Push *push) {
    push->acceleration = vec_mad(push->acceleration, vec_of(self->velocity), self->drag);
    push->drag += self->drag;
}
#endif

#ifdef HAS_ATTRACTOR
INLINE void attractor_push(constant Attractor *self, Probe *probe, Push *push) {
    Vec inward = vec_sub(vec_of(self->position), probe->position);
    lane nearness = native_rsqrt(vec_dot(inward, inward) + self->radius * self->radius);
    push->acceleration = vec_mad(push->acceleration, inward, self->strength * nearness * nearness * nearness);
}
#endif

#ifdef HAS_VORTEX
INLINE void vortex_push(constant Vortex *self, Probe *probe, Push *push) {
    Vec axis = vec_of(self->axis), around = vec_cross(axis, vec_sub(probe->position, vec_of(self->position)));
    lane profile = native_divide((lane)(2 * self->radius), vec_dot(around, around) + self->radius * self->radius);
    push->acceleration = vec_mad(push->acceleration, around, self->strength * profile);
    push->acceleration = vec_mad(push->acceleration, vec_cross(axis, around), self->pull * profile);
}
#endif

#ifdef HAS_CURL_NOISE
#include "noise.cl"

INLINE void curl_noise_push(constant CurlNoise *self, Probe *probe, Push *push) {
    float frequency = self->frequency, strength = self->strength * 0.5f;  // the noise's own size is about 2
    for (uint octave = 0; octave < self->octaves; octave++) {
        // Octaves drift apart, so that the pattern changes and does not just slide.
        lane drift = probe->time * (octave % 2 ? -self->speed : self->speed) + 0.37f * (octave + 1);
        Vec p = vec_mad(vec(0.48f * drift, 0.6f * drift, -0.64f * drift), probe->position, frequency);
        push->acceleration = vec_mad(push->acceleration, curl_of_noise(p, clarion_hash(self->seed) + octave), strength);
        frequency *= 2.03f;
        strength *= 0.5f;
    }
}
#endif

// Gives a user's scalar function the form of the other forces.
#define USER_FORCE(name, Type)                                                                               \
    INLINE float3 name##_body(constant Type *self_, float3 p, float3 v, float age, float t);                 \
    INLINE void name##_push(constant Type *self, Probe *probe, Push *push) {                                 \
        Vec result;                                                                                          \
        EACH_LANE(k)                                                                                         \
            vec_set(&result, k, name##_body(self, vec_get(&probe->position, k), vec_get(&probe->velocity, k), \
                                            FLOAT_OF(probe->age, k), FLOAT_OF(probe->time, k)));             \
        push->acceleration = vec_add(push->acceleration, result);                                            \
    }
EACH_USER_FORCE(USER_FORCE)

// The change of velocity over `span` seconds, from the forces half way through them.
INLINE Vec velocity_change(constant Parameters *params, const Batch *batch, lane span, float end_time) {
    Probe probe = {vec_mad(batch->position, batch->velocity, 0.5f * span), batch->velocity,
                   batch->age - 0.5f * span, end_time - 0.5f * span};
    Push push = {vec(0.0f, 0.0f, 0.0f), (lane)0.0f};
#define APPLY(kind, field) kind##_push(&params->field, &probe, &push);
    EACH_FORCE(APPLY)
#if defined(HAS_DRAG) || defined(HAS_WIND)
    // (1 - exp(-d)) / d, with a series for exp(d) that cannot overshoot however large d is.
    lane d = lesser(push.drag * span, 1e6f), series = 1 + d * (1.0f / 2 + d * (1.0f / 6 + d * (1.0f / 24 + d * (1.0f / 120))));
    span *= native_divide(series, 1 + d * series);
    push.acceleration = vec_mad(push.acceleration, batch->velocity, -push.drag);
#endif
    return vec_scale(push.acceleration, span);
}
