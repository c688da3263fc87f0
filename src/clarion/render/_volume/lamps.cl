// The lamps that stand for a gas's flame where it lights other things, and their shadow maps.
//
// A texel of a map has the point at which a ray from the lamp meets a collider, and its distance.
// Directions lie on an octahedron (Engelhardt and Dachsbacher, 2008), with straight down in the middle.
#pragma once

// Eight balls of light. Their colours are intensities.
typedef struct {
    float8 x, y, z, radius, red, green, blue;
} Lamps;

#define OF_LAMP(field, k) (((global const float *)&(field))[k])

static inline float3 lamp_position(global const Lamps *lamps, int k) {
    return (float3)(OF_LAMP(lamps->x, k), OF_LAMP(lamps->y, k), OF_LAMP(lamps->z, k));
}

static inline float2 octahedral_fold(float2 at) { return copysign(1.0f - fabs(at.yx), at); }

static inline float3 lamp_map_direction(float2 texel, int side) {
    float2 at = texel * (2.0f / (side - 1)) - 1.0f;
    float down = 1.0f - fabs(at.x) - fabs(at.y);
    return normalize((float3)(down < 0.0f ? octahedral_fold(at) : at, -down));
}

static inline float2 lamp_map_texel(float3 way, int side) {
    float2 at = way.xy * native_recip(fabs(way.x) + fabs(way.y) + fabs(way.z) + 1e-20f);
    return ((way.z > 0.0f ? octahedral_fold(at) : at) + 1.0f) * (0.5f * (side - 1));
}
