// What the gases show before any point of the picture, for the visitors of particles that are blended.
// With GAS_SLICES defined they take GAS_PARAMETERS. Without, there is no gas, and all of this compiles to nothing.
//
// For each column of pixels the buffer has GAS_SLICES values of light and transmittance, at even steps of depth.
// After those come the depth of the first, and the slices in a unit of depth.
// gas_columns is the number of columns across and down, and how many there are to a pixel.
#pragma once

#if GAS_SLICES
#define GAS_PARAMETERS , global const float4 *gas_slices, float3 gas_columns
#define GAS_ARGUMENTS , gas_slices, gas_columns

static inline float4 gas_in_column(global const float4 *slices, int column, float depth) {
    slices += column * (GAS_SLICES + 1);
    float place = fmin(fmax((depth - slices[GAS_SLICES].x) * slices[GAS_SLICES].y, 0.0f), GAS_SLICES - 1.001f);
    int slice = (int)place;
    return slices[slice] + (slices[slice + 1] - slices[slice]) * (place - slice);
}

static inline float4 gas_before(float2 pixel, float depth GAS_PARAMETERS) {
    float2 place = fmin(fmax(pixel * gas_columns.z - 0.5f, 0.0f), gas_columns.xy - 1.001f);
    int across = (int)gas_columns.x, left = (int)place.x, top = (int)place.y;
    float4 sum = 0.0f;
    for (int k = 0; k < 4; k++) {
        float x = place.x - left, y = place.y - top, weight = (k & 1 ? x : 1.0f - x) * (k & 2 ? y : 1.0f - y);
        sum += weight * gas_in_column(gas_slices, (top + k / 2) * across + left + k % 2, depth);
    }
    return sum;
}

#define DIM_BY_GAS(light, pixel, depth) (light) *= gas_before(pixel, depth GAS_ARGUMENTS).w
#else
#define GAS_PARAMETERS
#define GAS_ARGUMENTS
#define DIM_BY_GAS(light, pixel, depth)
#endif
