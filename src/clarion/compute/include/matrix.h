// Matrices as float16, row by row. They act on column vectors, so a product applies its right factor first.
// A 3x3 matrix takes slots 0-2, 4-6 and 8-10. The mat3 functions ignore the other slots, and return 0 in them.
#pragma once

static inline float16 clarion_mat3_from_rows(float3 a, float3 b, float3 c) {
    return (float16)(a, 0.0f, b, 0.0f, c, 0.0f, (float4)(0.0f));
}

static inline float16 clarion_mat3_identity(void) {
    return clarion_mat3_from_rows((float3)(1, 0, 0), (float3)(0, 1, 0), (float3)(0, 0, 1));
}

static inline float16 clarion_mat3_transpose(float16 m) { return clarion_mat3_from_rows(m.s048, m.s159, m.s26a); }

static inline float3 clarion_mat3_apply(float16 m, float3 v) {
    return (float3)(dot(m.s012, v), dot(m.s456, v), dot(m.s89a, v));
}

static inline float16 clarion_mat3_multiply(float16 a, float16 b) {
    return clarion_mat3_from_rows(a.s0 * b.s012 + a.s1 * b.s456 + a.s2 * b.s89a,
                                  a.s4 * b.s012 + a.s5 * b.s456 + a.s6 * b.s89a,
                                  a.s8 * b.s012 + a.s9 * b.s456 + a.sa * b.s89a);
}

static inline float clarion_mat3_determinant(float16 m) { return dot(m.s012, cross(m.s456, m.s89a)); }

// A singular matrix gives infinities or NaNs, or huge numbers where rounding hides that it is singular.
static inline float16 clarion_mat3_inverse(float16 m) {
    float3 a = m.s048, b = m.s159, c = m.s26a;
    float scale = 1 / dot(a, cross(b, c));
    return clarion_mat3_from_rows(cross(b, c) * scale, cross(c, a) * scale, cross(a, b) * scale);
}

static inline float16 clarion_mat4_identity(void) { return (float16)(1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1); }

// Scales along the axes, then turns by a 3x3 matrix, then moves.
static inline float16 clarion_mat4_compose(float3 position, float16 rotation, float3 scale) {
    return (float16)(rotation.s012 * scale, position.x, rotation.s456 * scale, position.y,
                     rotation.s89a * scale, position.z, (float4)(0, 0, 0, 1));
}

static inline float16 clarion_mat4_transpose(float16 m) { return m.s048c159d26ae37bf; }

static inline float4 clarion_mat4_apply(float16 m, float4 v) {
    return (float4)(dot(m.s0123, v), dot(m.s4567, v), dot(m.s89ab, v), dot(m.scdef, v));
}

// It divides by w, so projections work too. For a direction, use clarion_mat3_apply.
static inline float3 clarion_mat4_apply_point(float16 m, float3 point) {
    float4 moved = clarion_mat4_apply(m, (float4)(point, 1.0f));
    return moved.xyz / moved.w;
}

static inline float16 clarion_mat4_multiply(float16 a, float16 b) {
    return (float16)(a.s0 * b.s0123 + a.s1 * b.s4567 + a.s2 * b.s89ab + a.s3 * b.scdef,
                     a.s4 * b.s0123 + a.s5 * b.s4567 + a.s6 * b.s89ab + a.s7 * b.scdef,
                     a.s8 * b.s0123 + a.s9 * b.s4567 + a.sa * b.s89ab + a.sb * b.scdef,
                     a.sc * b.s0123 + a.sd * b.s4567 + a.se * b.s89ab + a.sf * b.scdef);
}

// The vector whose dot product with any v is the determinant of the rows v, a, b and c.
static inline float4 clarion_cross4(float4 a, float4 b, float4 c) {
    float3 across = cross(b.xyz, c.xyz);
    return (float4)(a.w * across + cross(a.xyz, c.w * b.xyz - b.w * c.xyz), -dot(a.xyz, across));
}

static inline float clarion_mat4_determinant(float16 m) {
    return dot(m.s0123, clarion_cross4(m.s4567, m.s89ab, m.scdef));
}

// As for clarion_mat3_inverse, the matrix must not be singular.
static inline float16 clarion_mat4_inverse(float16 m) {
    float4 a = m.s048c, b = m.s159d, c = m.s26ae, d = m.s37bf;
    float16 adjugate = (float16)(clarion_cross4(b, c, d), -clarion_cross4(a, c, d),
                                 clarion_cross4(d, a, b), -clarion_cross4(c, a, b));
    return adjugate * (1 / dot(a, adjugate.s0123));
}
