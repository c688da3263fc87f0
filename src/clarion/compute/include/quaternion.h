// Quaternions as float4: x, y and z are the imaginary parts, and w is the real one. Angles are in radians.
// The built-in +, -, dot, length and normalize work on them as they are.
#pragma once

#include "matrix.h"

static inline float4 clarion_quat_identity(void) { return (float4)(0, 0, 0, 1); }

// Anticlockwise, seen from the tip of the axis, which may have any length but 0.
static inline float4 clarion_quat_from_axis_angle(float3 axis, float angle) {
    return (float4)(normalize(axis) * sin(0.5f * angle), cos(0.5f * angle));
}

// As a rotation, the product applies b and then a.
static inline float4 clarion_quat_multiply(float4 a, float4 b) {
    return (float4)(a.w * b.xyz + b.w * a.xyz + cross(a.xyz, b.xyz), a.w * b.w - dot(a.xyz, b.xyz));
}

static inline float4 clarion_quat_conjugate(float4 q) { return (float4)(-q.xyz, q.w); }

static inline float4 clarion_quat_inverse(float4 q) { return clarion_quat_conjugate(q) / dot(q, q); }

// The functions below take quaternions of length 1.

static inline float3 clarion_quat_rotate(float4 q, float3 v) {
    return v + 2 * cross(q.xyz, cross(q.xyz, v) + q.w * v);
}

// From a at t = 0 to the rotation b at 1, at a steady rate and the short way round.
static inline float4 clarion_quat_slerp(float4 a, float4 b, float t) {
    if (dot(a, b) < 0) b = -b;
    float angle = 2 * atan2(length(a - b), length(a + b));  // acos would lose small angles
    if (angle < 1e-4f) return normalize(a + t * (b - a));
    return (sin((1 - t) * angle) * a + sin(t * angle) * b) / sin(angle);
}

static inline float16 clarion_quat_to_mat3(float4 q) {
    float4 back = clarion_quat_conjugate(q);  // a rotation's rows are where its inverse takes the axes
    return clarion_mat3_from_rows(clarion_quat_rotate(back, (float3)(1, 0, 0)),
                                  clarion_quat_rotate(back, (float3)(0, 1, 0)),
                                  clarion_quat_rotate(back, (float3)(0, 0, 1)));
}

// The matrix must be a rotation.
static inline float4 clarion_quat_from_mat3(float16 m) {
    // Each of these is the quaternion times four times one of its own parts. The longest has the least rounding.
    float4 x = (float4)(1 + m.s0 - m.s5 - m.sa, m.s1 + m.s4, m.s2 + m.s8, m.s9 - m.s6);
    float4 y = (float4)(x.y, 1 - m.s0 + m.s5 - m.sa, m.s6 + m.s9, m.s2 - m.s8);
    float4 z = (float4)(x.z, y.z, 1 - m.s0 - m.s5 + m.sa, m.s4 - m.s1);
    float4 w = (float4)(x.w, y.w, z.w, 1 + m.s0 + m.s5 + m.sa);
    return normalize(fmax(x.x, y.y) > fmax(z.z, w.w) ? (x.x > y.y ? x : y) : (z.z > w.w ? z : w));
}
