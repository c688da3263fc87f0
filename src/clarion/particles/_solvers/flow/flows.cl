// Models in which velocity is a field.
#pragma once

#ifdef HAS_LORENZ
INLINE Vec field(constant Lorenz *self, Vec p, lane time) {
    return vec(self->sigma * (p.y - p.x), p.x * (self->rho - p.z) - p.y, p.x * p.y - self->beta * p.z);
}
#else
INLINE float3 flow_body(constant Flow *self_, float3 p, float t);

INLINE Vec field(constant Flow *self, Vec p, lane time) {
    Vec velocity;
    EACH_LANE(k) vec_set(&velocity, k, flow_body(self, vec_get(&p, k), FLOAT_OF(time, k)));
    return velocity;
}
#endif

// The mean velocity over the `span` seconds up to now, by fourth-order Runge-Kutta.
INLINE Vec mean_velocity(constant Parameters *params, Vec p, lane span) {
    lane now = params->uniforms.time, half_span = 0.5f * span;
    Vec a = field(&params->model, p, now - span);
    Vec b = field(&params->model, vec_mad(p, a, half_span), now - half_span);
    Vec c = field(&params->model, vec_mad(p, b, half_span), now - half_span);
    Vec d = field(&params->model, vec_mad(p, c, span), now);
    return vec_scale(vec_mad(vec_add(a, d), vec_add(b, c), 2.0f), 1.0f / 6);
}
