// How a particle's mesh is turned, for a visitor. orientation.py gives the macros, and computes the same on the host.
// ORIENTED_BY is the field of `Particle` that has a direction or, with ORIENTED_BY_QUATERNION, a quaternion.
#pragma once
#include <clarion/quaternion.h>
#include <clarion/random.h>

// `axis` is a unit vector. Angles here are in whole turns, which keeps an old particle's angle cheap to reduce.
static inline float4 turned_about(float3 axis, float turns) { return (float4)(axis * sinpi(turns), cospi(turns)); }

// Takes Z to the direction, and keeps Y as near to upward as it can be.
static inline float4 pointing_along(float3 direction) {
    float across = length(direction.xy);
    float heading = across > 0.0f ? atan2pi(direction.x, -direction.y) : 0.0f;
    float tilt = across > 0.0f ? atan2pi(across, direction.z) : direction.z < 0.0f;
    return clarion_quat_multiply(turned_about((float3)(0, 0, 1), 0.5f * heading),
                                 turned_about((float3)(1, 0, 0), 0.5f * tilt));
}

static inline float orientation_uniform(uint key, uint draw) { return (clarion_hash(key + draw) >> 8) * 0x1p-24f; }

static inline float2 on_circle(float turns) { return (float2)(sinpi(2 * turns), cospi(2 * turns)); }

// A unit quaternion. `spin` is in turns a second.
static inline float4 orientation_of(Particle p, uint seed, float spin) {
#ifdef ORIENTED_BY
#if ORIENTED_BY_QUATERNION
    float4 rest = any(p.ORIENTED_BY != 0.0f) ? normalize(p.ORIENTED_BY) : clarion_quat_identity();
#else
    float4 rest = pointing_along(p.ORIENTED_BY);
#endif
    float3 axis = (float3)(0, 0, 1);
#else
    // Uniform over all rotations (Shoemake, Uniform Random Rotations, 1992), and an axis that is uniform on a sphere.
    uint key = clarion_hash((uint)p.id ^ clarion_hash((uint)(p.id >> 32) ^ clarion_hash(seed)));
    float share = orientation_uniform(key, 0), height = 2 * orientation_uniform(key, 3) - 1;
    float4 rest = (float4)(sqrt(1 - share) * on_circle(orientation_uniform(key, 1)),
                           sqrt(share) * on_circle(orientation_uniform(key, 2)));
    float3 axis = (float3)(sqrt(1 - height * height) * on_circle(orientation_uniform(key, 4)), height);
#endif
    return clarion_quat_multiply(rest, turned_about(axis, spin * p.age));
}
