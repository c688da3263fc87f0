// Finds where a point that the camera sees now was seen in the last frame.
#pragma once

// The rows of the matrix from this view's (column * depth, row * depth, depth, 1) to the first three in the last view.
#define REPROJECTION_PARAMETERS float4 reproject_x, float4 reproject_y, float4 reproject_z
#define REPROJECTION_ARGUMENTS reproject_x, reproject_y, reproject_z

static inline float3 reprojected(float4 seen, REPROJECTION_PARAMETERS) {
    return (float3)(dot(reproject_x, seen), dot(reproject_y, seen), dot(reproject_z, seen));
}

// The pixels by which the point at a pixel's centre has moved, or 0 if it came from behind the camera.
// `step` is its own movement in the world, times this view's matrix.
static inline float2 pixel_velocity(int column, int row, float depth, float3 step, REPROJECTION_PARAMETERS) {
    float2 at = (float2)(column + 0.5f, row + 0.5f);
    float3 before = reprojected((float4)((float3)(at, 1.0f) * depth - step, 1.0f), REPROJECTION_ARGUMENTS);
    float2 moved = at - before.xy / before.z;
    return before.z > 0.0f && all(isfinite(moved)) ? clamp(moved, -65504.0f, 65504.0f) : (float2)(0.0f);
}
