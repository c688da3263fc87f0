// The depth of the nearest particle on each of the sun's rays. It has the view of the colliders' map, but finer pixels.
#pragma once
#include "../_backdrop/shadow_view.cl"

// The place in the map, from 0 to 1 across it, and the depth.
static inline float3 sun_project(const ShadowView *view, float3 point) {
    float4 whole = (float4)(point, 1.0f);
    float depth = dot(view->to_depth, whole);
    return (float3)((float2)(dot(view->to_x, whole), dot(view->to_y, whole)) / (depth * view->side), depth);
}

// Adds a disc that faces the sun. `radius` is a share of the map's side. Positive floats compare as their bits do.
static inline void sun_map_add(global float *map, int side, float3 seen, float radius) {
    if (!(seen.x > 0.0f && seen.x < 1.0f && seen.y > 0.0f && seen.y < 1.0f && seen.z > 0.0f)) return;
    float2 at = seen.xy * side;
    radius *= side;
    int2 first = max(convert_int2(at - radius + 0.5f), (int2)(0)), end = min(convert_int2(at + radius + 0.5f), side);
    for (int row = first.y; row < end.y; row++) {
        for (int column = first.x; column < end.x; column++) {
            float x = column + 0.5f - at.x, y = row + 0.5f - at.y;
            if (x * x + y * y > radius * radius) continue;
            global uint *nearest = (global uint *)map + row * side + column;
#ifndef NO_STALE_READS
            if (as_uint(seen.z) >= *nearest) continue;  // depths only fall, so a stale read costs an atomic and no more
#endif
            atomic_min(nearest, as_uint(seen.z));
        }
    }
}

// The share of the sun that reaches a point, by percentage-closer filtering (Reeves et al. 1987).
// Light fades out over `reach` metres behind what the map holds.
static inline float sun_map_light(global const float *map, int side, float3 seen, float reach) {
    float2 at = seen.xy * side - 1.5f;
    if (!(at.x >= 0.0f && at.y >= 0.0f && at.x < side - 3 && at.y < side - 3 && seen.z > 0.0f)) return 1.0f;
    int2 first = convert_int2(at);
    float2 part = at - convert_float2(first);
    float4 across = (float4)(1.0f - part.x, 2.0f - part.x, 1.0f + part.x, part.x), hidden = 0.0f;
    float4 down = (float4)(1.0f - part.y, 2.0f - part.y, 1.0f + part.y, part.y);
    global const float *row = map + first.y * side + first.x;
    for (int k = 0; k < 4; k++, row += side, down = down.yzwx) {
        float4 behind = seen.z - vload4(0, row);
        behind = behind > 0.0f ? behind : (float4)(0.0f);
        hidden += (behind < reach ? behind : (float4)(reach)) * down.x;
    }
    return 1.0f - dot(hidden, across) / (16.0f * reach);
}
