// The visitor that draws one particle as a streak, from where it is back along its velocity.
#include "../_blur/shutter.cl"
#include "stroke.cl"

#define VISIT_PARAMETERS STROKE_PARAMETERS, float streak_seconds SHUTTER_PARAMETERS
#define VISIT_ARGUMENTS STROKE_ARGUMENTS, streak_seconds SHUTTER_ARGUMENTS
#define VISITS_NOT_FINITE  // clipping drops what is not finite

STROKE_INLINE void streak_draw(Particle p, float streak_seconds, STROKE_PARAMETERS) {
    float4 color = fmin(fmax(p.color, 0.0f), 1.0f);
    float3 head = stroke_project(p.position, STROKE_ARGUMENTS);
    float3 tail = stroke_project(p.position - p.velocity * fmin(p.age, streak_seconds), STROKE_ARGUMENTS);
    StrokeEnd a, b;
    if (!(color.w > 0.0f && stroke_clip(head, tail, &a, &b, STROKE_ARGUMENTS))) return;
    a.radius = stroke_radius(p.size, a.inverse_depth, splat_radii);
    b.radius = stroke_radius(p.size, b.inverse_depth, splat_radii);
    float length = fast_distance(a.at, b.at), area = a.radius * b.radius;
    a.light = b.light = color.xyz;
    if (!SPLAT_OPAQUE) {
        area = p.size > 0.0f ? fmax(area, SPLAT_FAINTEST) : fmax(area, 1.0f) * splat_gain;
        float3 light = clarion_decode_gamma(color.xyz) * (color.w * splat_unit * area * (b.along - a.along));
        // A long streak's light is moved toward its head, which shows which way it flies.
        float ramp = native_divide(length, length + 4.0f * fmax(a.radius, 1.0f));
        a.light = light * (1.0f + ramp * (1.0f - 2.0f * a.along));
        b.light = light * (1.0f + ramp * (1.0f - 2.0f * b.along));
        DIM_BY_GAS(a.light, a.at, native_recip(a.inverse_depth));
        DIM_BY_GAS(b.light, b.at, native_recip(b.inverse_depth));
    }
    stroke_draw(a, b, length, (uint)p.id, STROKE_ARGUMENTS);
}

static inline void visit(Particle p, VISIT_PARAMETERS) {
#if SPLAT_BLUR
    // A streak slides along itself, so its own motion only lengthens it.
    int copies = stroke_copies(p.position, p.size, STROKE_ARGUMENTS);
    float share = 1.0f / copies;
    splat_unit *= share;
    BLUR_MOVE_CAMERA(stroke_first_time(copies, (uint)p.id, stroke_samples));
#pragma unroll 1
    for (int k = 1; k <= copies; k++, BLUR_MOVE_CAMERA(share)) {
        Particle head = shutter_moved(p, (k * share - 0.5f) * blur_seconds);
        streak_draw(head, streak_seconds + share * blur_seconds, STROKE_ARGUMENTS);
    }
#else
    streak_draw(AT_SHUTTER_TIME(p), streak_seconds, STROKE_ARGUMENTS);
#endif
}
