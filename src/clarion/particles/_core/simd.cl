// The SIMD layer. Code that is written over it handles one particle at a time where LANES is 1, as on a GPU, and a
// batch of LANES consecutive slots otherwise. The types and their arithmetic are in simd_width.cl.
#pragma once
#include <clarion/quirks.h>

#define INLINE static inline __attribute__((always_inline))
#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)

// Lane k of a variable.
#define FLOAT_OF(v, k) (((float *)&(v))[k])
#define UINT_OF(v, k) (((uint *)&(v))[k])

INLINE float sum_of_four(float4 v) { return (v.x + v.y) + (v.z + v.w); }

// The names for a batch of particles have no prefix: `lane`, `mask`, `Vec`, `vec_add` and so on.
#define SIMD_WIDTH LANES
#define SIMD(name) name
#include "simd_width.cl"

// The name of an OpenCL type or function at the batch's width, such as WIDE(as_int).
#if LANES == 1
#define WIDE(name) name
#else
#define WIDE(name) JOIN(name, LANES)
#endif

#define ANY(m) any_lane(m)
#define to_lane WIDE(convert_float)

// Buffers are aligned and padded to whole tiles, so a batch is one aligned access.
#define LANES_AT(type, array, slot) (*(global type *)((array) + (slot)))

// A GPU keeps lanes in registers only if their indices are constants. A CPU prefers the shorter code.
#if SERIAL_TILES
#define EACH_LANE(k) _Pragma("unroll 1") for (int k = 0; k < LANES; k++)
#else
#define EACH_LANE(k) _Pragma("unroll") for (int k = 0; k < LANES; k++)
#endif

// For a long function that takes one particle or a whole tile. Inlined, it may double the time of a CPU's build.
#if SERIAL_TILES
#define INLINE_ON_GPU static __attribute__((noinline))
#else
#define INLINE_ON_GPU INLINE
#endif

INLINE ulane slots_from(uint first) { return first + lane_indices(); }

// Matrices are three rows of four.
INLINE float3 transform_vector(constant float *m, float3 v) {
    return (float3)(dot(vload3(0, m), v), dot(vload3(0, m + 4), v), dot(vload3(0, m + 8), v));
}

INLINE float3 transform_point(constant float *m, float3 p) {
    return transform_vector(m, p) + (float3)(m[3], m[7], m[11]);
}
