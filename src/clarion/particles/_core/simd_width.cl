// The SIMD types and their arithmetic, at one width. Include this once for each width that a program needs, after
// defining SIMD_WIDTH (1, 4, 8 or 16) and SIMD(name), which gives that width's names their prefix.
//
// A `lane` holds one float for each lane, and a `Vec` one 3D vector for each. A `mask` is the result of a comparison.
// Combine masks with &, | and !, and choose with ?:, which mean the same for scalars and vectors.

#define lane SIMD(lane)
#define ulane SIMD(ulane)
#define mask SIMD(mask)
#define Vec SIMD(Vec)
#define vec SIMD(vec)

#if SIMD_WIDTH == 1
typedef float lane;
typedef uint ulane;
typedef int mask;
INLINE lane SIMD(lane_load)(global const float *array) { return *array; }
#else
typedef JOIN(float, SIMD_WIDTH) lane;
typedef JOIN(uint, SIMD_WIDTH) ulane;
typedef JOIN(int, SIMD_WIDTH) mask;
INLINE lane SIMD(lane_load)(global const float *array) { return JOIN(vload, SIMD_WIDTH)(0, array); }
#endif

#if SIMD_WIDTH == 1
INLINE ulane SIMD(lane_indices)(void) { return 0; }
INLINE float SIMD(lane_sum)(lane v) { return v; }
#elif SIMD_WIDTH == 4
INLINE ulane SIMD(lane_indices)(void) { return (uint4)(0, 1, 2, 3); }
INLINE float SIMD(lane_sum)(lane v) { return sum_of_four(v); }
#elif SIMD_WIDTH == 8
INLINE ulane SIMD(lane_indices)(void) { return (uint8)(0, 1, 2, 3, 4, 5, 6, 7); }
INLINE float SIMD(lane_sum)(lane v) { return sum_of_four(v.lo + v.hi); }
#else
INLINE ulane SIMD(lane_indices)(void) { return (uint16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15); }
INLINE float SIMD(lane_sum)(lane v) { return sum_of_four((v.lo + v.hi).lo + (v.lo + v.hi).hi); }
#endif

// PoCL's `any` tests a wide mask one lane at a time, with a branch for each. As bytes, it takes one test.
#if SIMD_WIDTH == 1
INLINE int SIMD(any_lane)(mask m) { return m; }
#elif SIMD_WIDTH == 4
INLINE int SIMD(any_lane)(mask m) { return any(m); }
#elif SIMD_WIDTH == 8
INLINE int SIMD(any_lane)(mask m) { return as_ulong(convert_char8(m < 0)) != 0; }
#else
INLINE int SIMD(any_lane)(mask m) {
    ulong2 bytes = as_ulong2(convert_char16(m < 0));
    return (bytes.x | bytes.y) != 0;
}
#endif

// Unlike fmin and fmax, these are one instruction on a CPU. A NaN in `a` gives `b`.
INLINE lane SIMD(lesser)(lane a, lane b) { return a < b ? a : b; }
INLINE lane SIMD(greater)(lane a, lane b) { return a > b ? a : b; }
INLINE lane SIMD(saturated)(lane a) { return SIMD(lesser)(SIMD(greater)(a, 0.0f), 1.0f); }

typedef struct { lane x, y, z; } Vec;

INLINE Vec vec(lane x, lane y, lane z) { Vec v = {x, y, z}; return v; }
INLINE Vec SIMD(vec_zero)(void) { return vec(0.0f, 0.0f, 0.0f); }
INLINE Vec SIMD(vec_of)(constant float *v) { return vec(v[0], v[1], v[2]); }
INLINE Vec SIMD(vec_broadcast)(float3 v) { return vec(v.x, v.y, v.z); }
INLINE Vec SIMD(vec_choose)(mask m, Vec a, Vec b) { return vec(m ? a.x : b.x, m ? a.y : b.y, m ? a.z : b.z); }
INLINE Vec SIMD(vec_add)(Vec a, Vec b) { return vec(a.x + b.x, a.y + b.y, a.z + b.z); }
INLINE Vec SIMD(vec_sub)(Vec a, Vec b) { return vec(a.x - b.x, a.y - b.y, a.z - b.z); }
INLINE Vec SIMD(vec_scale)(Vec a, lane s) { return vec(a.x * s, a.y * s, a.z * s); }
INLINE Vec SIMD(vec_mad)(Vec a, Vec b, lane s) { return vec(a.x + b.x * s, a.y + b.y * s, a.z + b.z * s); }
INLINE Vec SIMD(vec_mix)(Vec a, Vec b, lane t) { return SIMD(vec_mad)(a, SIMD(vec_sub)(b, a), t); }
INLINE lane SIMD(vec_dot)(Vec a, Vec b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
INLINE lane SIMD(vec_length)(Vec a) { return native_sqrt(SIMD(vec_dot)(a, a)); }

INLINE Vec SIMD(vec_cross)(Vec a, Vec b) {
    return vec(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x);
}

// Matrices are three rows of four.
INLINE Vec SIMD(vec_transform)(constant float *m, Vec p) {
    return vec(m[0] * p.x + m[1] * p.y + m[2] * p.z + m[3],
               m[4] * p.x + m[5] * p.y + m[6] * p.z + m[7],
               m[8] * p.x + m[9] * p.y + m[10] * p.z + m[11]);
}

// Adds up the vectors of all lanes.
INLINE float3 SIMD(vec_sum)(Vec v) { return (float3)(SIMD(lane_sum)(v.x), SIMD(lane_sum)(v.y), SIMD(lane_sum)(v.z)); }

// Reads and writes the vector of lane k.
INLINE float3 SIMD(vec_get)(Vec *v, int k) {
    return (float3)(FLOAT_OF(v->x, k), FLOAT_OF(v->y, k), FLOAT_OF(v->z, k));
}

INLINE void SIMD(vec_set)(Vec *v, int k, float3 value) {
    FLOAT_OF(v->x, k) = value.x;
    FLOAT_OF(v->y, k) = value.y;
    FLOAT_OF(v->z, k) = value.z;
}

#undef lane
#undef ulane
#undef mask
#undef Vec
#undef vec
#undef SIMD
#undef SIMD_WIDTH
