// Finds where a point that the camera sees now was seen in the last frame.
#pragma once

// The rows of a matrix from this view's (column * depth, row * depth, depth, 1) to how much greater the first three
// were in the last view. Working in differences keeps slow movement precise.
#define REPROJECTION_PARAMETERS float4 reproject_x, float4 reproject_y, float4 reproject_z
#define REPROJECTION_ARGUMENTS reproject_x, reproject_y, reproject_z

// How much greater a projected point was in the last frame. `step` is its own movement, times this view's matrix.
static inline float3 change_to_last_frame(float3 seen, float3 step, REPROJECTION_PARAMETERS) {
    float4 before = (float4)(seen - step, 1.0f);
    return (float3)(dot(reproject_x, before), dot(reproject_y, before), dot(reproject_z, before)) - step;
}

// The pixels by which the point at a pixel's centre has moved, or 0 if it came from behind the camera.
static inline float2 pixel_velocity(int column, int row, float depth, float3 step, REPROJECTION_PARAMETERS) {
    float2 at = (float2)(column + 0.5f, row + 0.5f), largest_half = 65504.0f;
    float3 change = change_to_last_frame((float3)(at, 1.0f) * depth, step, REPROJECTION_ARGUMENTS);
    float2 moved = (at * change.z - change.xy) / (depth + change.z);
    if (!(depth + change.z > 0.0f && all(isfinite(moved)))) return 0.0f;
    return clamp(moved, -largest_half, largest_half);
}
