// The light of a sun and a sky on a matte surface. It is linear, and 1 makes a white surface white.
#pragma once

#define DAYLIGHT_KNEE 0.7f  // brighter light is compressed, so that sunlit white keeps its form

typedef struct {
    float3 sun;                     // the unit vector toward it
    float3 sunlight;                // on a surface that faces it
    float3 from_above, from_below;  // the rest of the light, on a surface that faces up and on one that faces down
} Daylight;

static inline float3 daylight_ambient(const Daylight *light, float3 normal) {
    return light->from_below + (light->from_above - light->from_below) * (0.5f + 0.5f * normal.z);
}

// The display-encoded colour of reflected light, with the shoulder of tone_map.cl.
static inline float3 daylight_shown(float3 reflected) {
    float3 low = reflected < DAYLIGHT_KNEE ? reflected : (float3)(DAYLIGHT_KNEE), excess = reflected - low;
    float3 scaled = excess * (1.0f / (1.0f - DAYLIGHT_KNEE));
    return native_sqrt(low + excess * native_rsqrt(scaled * scaled + 1.0f));
}
