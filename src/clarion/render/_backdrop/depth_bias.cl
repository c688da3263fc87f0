// How far behind a surface its cutoff lies. The first four arguments are those of `pixel_rays`.
#pragma once

// A particle on the surface may be anywhere in the pixel, and so deeper than the surface is at its centre.
static inline float depth_bias(float3 eye, float3 across, float3 down, float pixel, float3 ray, float depth,
                               float3 normal) {
    float slope = (fabs(dot(normal, across)) + fabs(dot(normal, down))) / fmax(fabs(dot(normal, ray)), 0.01f);
    return depth * (0.75f * slope + 0.5f * pixel) + 4e-6f * length(eye);
}
