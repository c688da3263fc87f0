// Finds where a point that the camera sees now was seen in the last frame.
#pragma once

// The rows of a matrix from this view's (column * depth, row * depth, depth, 1) to how much greater the first three
// were in the last view. Working in differences keeps slow movement precise.
#define REPROJECTION_PARAMETERS float4 reproject_x, float4 reproject_y, float4 reproject_z
#define REPROJECTION_ARGUMENTS reproject_x, reproject_y, reproject_z

// The pixels by which the point at a pixel's centre has moved, or 0 if it came from behind the camera.
// `step` is its own movement in the world, times this view's matrix.
static inline float2 pixel_velocity(int column, int row, float depth, float3 step, REPROJECTION_PARAMETERS) {
    float2 at = (float2)(column + 0.5f, row + 0.5f);
    float4 before = (float4)((float3)(at, 1.0f) * depth - step, 1.0f);
    float3 change = (float3)(dot(reproject_x, before), dot(reproject_y, before), dot(reproject_z, before)) - step;
    float2 moved = (at * change.z - change.xy) / (depth + change.z);
    float2 largest_half = 65504.0f;
    if (!(depth + change.z > 0.0f && all(isfinite(moved)))) return 0.0f;
    return clamp(moved, -largest_half, largest_half);
}
