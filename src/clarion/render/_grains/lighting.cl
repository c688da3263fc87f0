// The light that falls on a particle of a heap: the sun, with shadows, and as much of the sky as the heap leaves open.
#pragma once
#include "../_backdrop/daylight.cl"
#include "density.cl"
#include "sun_map.cl"

// What all the systems of a picture are lit by.
typedef struct {
    DensityLayout layout;
    ShadowView sun_view;
    Daylight daylight;
    int sun_side;  // of the particles' map, in pixels
} GrainLighting;

// Light that enters soft matter comes out bluer, as ice absorbs red first.
#define SCATTERED_TINT ((float3)(0.62f, 0.84f, 1.15f))

// Whether a thick layer of the heap lies between a point and the camera, which is `toward` it.
static inline bool is_buried(global const int *density, const GrainLighting *lighting, float3 point, float3 toward) {
    float3 step = toward * (1.2f / lighting->layout.per_cell);
    return density_at(density, &lighting->layout, 0, point + step) > 0.7f &&
           density_at(density, &lighting->layout, 0, point + 2.0f * step) > 0.7f;
}

// The heap's outward normal. It is taken a little toward `side`, since a thin sheet has no gradient in its middle.
// Lone particles have none at all, and face upward. Soft matter forms clumps, so it keeps more of the fine detail.
static inline float3 heap_normal(global const int *density, const GrainLighting *lighting, float3 point, float3 side,
                                 float softness) {
    float3 at = point + side * (0.6f / lighting->layout.per_cell);
    float3 fine = density_near(density, &lighting->layout, 0, at).xyz;
    float3 coarse = density_near(density, &lighting->layout, 1, at).xyz;
    return fast_normalize(0.04f * side - coarse - (0.3f + 0.5f * softness) * fine);
}

// The share of the sky that a point sees, by tracing one wide cone along its normal (Crassin et al. 2011).
static inline float heap_openness(global const int *density, const GrainLighting *lighting, float3 point,
                                  float3 normal) {
    float open = 1.0f, cell = 1.0f / lighting->layout.per_cell;
#pragma unroll
    for (int level = 0; level < DENSITY_LEVELS; level++) {
        float filled = density_at(density, &lighting->layout, level, point + normal * (cell * (0.8f + (1 << level))));
        open *= 1.0f - clamp(1.1f * (filled - 0.09f), 0.0f, 0.45f);  // a flat surface gives just under 0.09
    }
    return open;
}

// The share of the sun at a point. `collider_map` is null if there are no colliders.
static inline float sun_share(global const float *sun_map, global const float *collider_map,
                              const GrainLighting *lighting, float3 point, float reach) {
    const ShadowView *view = &lighting->sun_view;
    float3 seen = sun_project(view, point);
    float share = sun_map_light(sun_map, lighting->sun_side, seen, reach);
    return collider_map ? share * sun_map_light(collider_map, view->side, seen, 3.0f * view->pixel) : share;
}

// The light that a grain reflects, by Lambert's law. Sand lights its own hollows and shadows in its own colour.
// In soft matter the sun's light wraps round to the shaded side instead, and shadows glow.
static inline float3 grain_light(const Daylight *daylight, float3 albedo, float3 normal, float sun, float open,
                                 float softness) {
    float wrap = 0.12f * softness, direct = max(dot(normal, daylight->sun) + wrap, 0.0f) / (1.0f + wrap) * sun;
    float3 bounced = daylight->from_below * albedo * (1.0f - softness) * (1.4f - open);
    float3 glow = daylight->from_above * SCATTERED_TINT * (softness * (0.4f - 0.15f * open));
    return albedo * (daylight_ambient(daylight, normal) * open + bounced + glow + daylight->sunlight * direct);
}
