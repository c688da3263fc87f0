// Where an emitter or a collider is within a step. `elapsed` is a fraction of the step.
// `frames` holds its transforms at the step's start and end, each as three rows of four, and then arc.py's spin.
#pragma once
#include "simd.cl"

enum { TO_WORLD_AT_START = 0, TO_WORLD_AT_END = 12, SPIN = 24 };

// An object's axes and origin, in the world.
typedef struct { float3 x, y, z, origin; } Frame;

INLINE float3 matrix_column(constant float *m, int k) { return (float3)(m[k], m[k + 4], m[k + 8]); }

INLINE float3 axis_at(constant float *frames, int k, float elapsed) {
    float3 first = matrix_column(frames + TO_WORLD_AT_START, k);
    float3 chord = matrix_column(frames + TO_WORLD_AT_END, k) - first;
    return first + (chord - cross(vload3(0, frames + SPIN), chord) * (0.5f - 0.5f * elapsed)) * elapsed;
}

INLINE Frame frame_at(constant float *frames, float elapsed) {
    Frame frame = {axis_at(frames, 0, elapsed), axis_at(frames, 1, elapsed), axis_at(frames, 2, elapsed),
                   mix(matrix_column(frames + TO_WORLD_AT_START, 3), matrix_column(frames + TO_WORLD_AT_END, 3),
                       elapsed)};
    return frame;
}

INLINE float3 frame_vector(Frame frame, float3 v) { return frame.x * v.x + frame.y * v.y + frame.z * v.z; }

INLINE float3 frame_point(Frame frame, float3 p) { return frame.origin + frame_vector(frame, p); }

// The rows of the inverse, which also carry normals to the world.
INLINE Frame frame_dual(Frame frame) {
    float3 x = cross(frame.y, frame.z);
    float per_volume = 1 / dot(frame.x, x);
    Frame dual = {x * per_volume, cross(frame.z, frame.x) * per_volume, cross(frame.x, frame.y) * per_volume,
                  (float3)0};
    return dual;
}

// The velocity in the world of a point in the object's own space, in metres a step.
INLINE float3 frame_velocity(constant float *frames, float elapsed, float3 p) {
    constant float *start = frames + TO_WORLD_AT_START, *end = frames + TO_WORLD_AT_END;
    Frame change = {matrix_column(end, 0) - matrix_column(start, 0), matrix_column(end, 1) - matrix_column(start, 1),
                    matrix_column(end, 2) - matrix_column(start, 2), matrix_column(end, 3) - matrix_column(start, 3)};
    float3 chord = frame_vector(change, p);
    return change.origin + chord + cross(vload3(0, frames + SPIN), chord) * (elapsed - 0.5f);
}
