// Compiles response.cl for one particle, whatever LANES is. The SIMD layer's names stand for OpenCL's own float3
// arithmetic here, as that is what the code for one particle works in. A name that response.cl uses must be listed.
#pragma once
#include "../_core/simd.cl"

#define lane float
#define mask bool
#define Vec float3
#define any_lane(m) (m)
#define greater(a, b) fmax(a, b)
#define vec_zero() ((float3)0)
#define vec_choose(m, a, b) ((m) ? (a) : (b))
#define vec_add(a, b) ((a) + (b))
#define vec_sub(a, b) ((a) - (b))
#define vec_scale(a, s) ((a) * (s))
#define vec_mad(a, b, s) ((a) + (b) * (s))
#define vec_mix(a, b, t) mix(a, b, t)
#define vec_dot(a, b) dot(a, b)
#define vec_cross(a, b) cross(a, b)
#define vec_length(a) fast_length(a)

#define SIMD(name) name
#include "response.cl"

#undef lane
#undef mask
#undef Vec
#undef any_lane
#undef greater
#undef vec_zero
#undef vec_choose
#undef vec_add
#undef vec_sub
#undef vec_scale
#undef vec_mad
#undef vec_mix
#undef vec_dot
#undef vec_cross
#undef vec_length
