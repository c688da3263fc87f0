// The lane types: one particle at a time where LANES is 1, and a vector of neighbouring slots otherwise.
// Combine masks with &, | and !, and choose with ?:, which mean the same for scalars and vectors.
#pragma once

// Intel's CPU runtime, which alone has this extension, gives only 12 bits in these. That would change a bounce's speed
// by a thousandth, and put particles in the wrong pixels.
#ifdef cl_intel_vec_len_hint
#define fast_distance distance
#define fast_length length
#define fast_normalize normalize
#define native_divide(a, b) ((a) / (b))
#define native_recip(x) (1.0f / (x))
#define native_rsqrt(x) (1.0f / sqrt(x))
#define native_sqrt(x) sqrt(x)
#endif

#define INLINE static inline __attribute__((always_inline))
#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)

#if LANES == 1
#define WIDE(name) name
#define ANY(m) (m)
#else
#define WIDE(name) JOIN(name, LANES)
#define ANY(m) any(m)
#endif

typedef WIDE(float) lane;
typedef WIDE(uint) ulane;
typedef WIDE(int) mask;
#define to_lane WIDE(convert_float)

// Buffers are aligned and padded to whole tiles, so a group of lanes is one aligned access.
#define LANES_AT(type, array, slot) (*(global type *)((array) + (slot)))
#define FLOAT_OF(v, k) (((float *)&(v))[k])
#define UINT_OF(v, k) (((uint *)&(v))[k])

// A GPU keeps lanes in registers only if their indices are constants. A CPU prefers the shorter code.
#if SERIAL_TILES
#define EACH_LANE(k) _Pragma("unroll 1") for (int k = 0; k < LANES; k++)
#else
#define EACH_LANE(k) _Pragma("unroll") for (int k = 0; k < LANES; k++)
#endif

INLINE ulane slots_from(uint first) {
#if LANES == 1
    return first;
#elif LANES == 4
    return first + (uint4)(0, 1, 2, 3);
#elif LANES == 8
    return first + (uint8)(0, 1, 2, 3, 4, 5, 6, 7);
#else
    return first + (uint16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
#endif
}

typedef struct { lane x, y, z; } Vec;

INLINE Vec vec(lane x, lane y, lane z) { Vec v = {x, y, z}; return v; }
INLINE Vec vec_of(constant float *v) { return vec(v[0], v[1], v[2]); }
INLINE Vec vec_add(Vec a, Vec b) { return vec(a.x + b.x, a.y + b.y, a.z + b.z); }
INLINE Vec vec_sub(Vec a, Vec b) { return vec(a.x - b.x, a.y - b.y, a.z - b.z); }
INLINE Vec vec_scale(Vec a, lane s) { return vec(a.x * s, a.y * s, a.z * s); }
INLINE Vec vec_mad(Vec a, Vec b, lane s) { return vec(a.x + b.x * s, a.y + b.y * s, a.z + b.z * s); }
INLINE Vec vec_mix(Vec a, Vec b, lane t) { return vec_mad(a, vec_sub(b, a), t); }
INLINE lane vec_dot(Vec a, Vec b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
INLINE lane vec_length(Vec a) { return native_sqrt(vec_dot(a, a)); }
INLINE Vec vec_cross(Vec a, Vec b) { return vec(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x); }

// Matrices are three rows of four.
INLINE Vec vec_transform(constant float *m, Vec p) {
    return vec(m[0] * p.x + m[1] * p.y + m[2] * p.z + m[3],
               m[4] * p.x + m[5] * p.y + m[6] * p.z + m[7],
               m[8] * p.x + m[9] * p.y + m[10] * p.z + m[11]);
}

INLINE float3 transform_vector(constant float *m, float3 v) {
    return (float3)(dot(vload3(0, m), v), dot(vload3(0, m + 4), v), dot(vload3(0, m + 8), v));
}

INLINE float3 transform_point(constant float *m, float3 p) {
    return transform_vector(m, p) + (float3)(m[3], m[7], m[11]);
}

INLINE float3 vec_get(Vec *v, int k) { return (float3)(FLOAT_OF(v->x, k), FLOAT_OF(v->y, k), FLOAT_OF(v->z, k)); }

INLINE void vec_set(Vec *v, int k, float3 value) {
    FLOAT_OF(v->x, k) = value.x;
    FLOAT_OF(v->y, k) = value.y;
    FLOAT_OF(v->z, k) = value.z;
}

// Unlike fmin and fmax, these are one instruction on a CPU. A NaN in `a` gives `b`.
INLINE lane lesser(lane a, lane b) { return a < b ? a : b; }
INLINE lane greater(lane a, lane b) { return a > b ? a : b; }
INLINE lane saturated(lane a) { return lesser(greater(a, 0.0f), 1.0f); }
