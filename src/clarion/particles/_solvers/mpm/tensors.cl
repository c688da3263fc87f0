// Tensors of 3 by 3, over the SIMD layer's lanes.
#pragma once
#include "../../_core/simd.cl"

typedef struct { Vec x, y, z; } Gradient;  // its columns: a vector's derivative along each axis
typedef struct { lane xx, yy, zz, xy, yz, zx; } Symmetric;

INLINE Gradient gradient(Vec x, Vec y, Vec z) { Gradient g = {x, y, z}; return g; }
INLINE Symmetric symmetric(lane xx, lane yy, lane zz, lane xy, lane yz, lane zx) { Symmetric s = {xx, yy, zz, xy, yz, zx}; return s; }
INLINE Gradient columns_of(Symmetric s) { return gradient(vec(s.xx, s.xy, s.zx), vec(s.xy, s.yy, s.yz), vec(s.zx, s.yz, s.zz)); }

INLINE Symmetric symmetric_scale(Symmetric s, lane k) { return symmetric(s.xx * k, s.yy * k, s.zz * k, s.xy * k, s.yz * k, s.zx * k); }
INLINE Symmetric symmetric_mad(Symmetric a, Symmetric b, lane k) {
    return symmetric(a.xx + b.xx * k, a.yy + b.yy * k, a.zz + b.zz * k, a.xy + b.xy * k, a.yz + b.yz * k, a.zx + b.zx * k);
}
INLINE Symmetric plus_identity(Symmetric s, lane k) { return symmetric(s.xx + k, s.yy + k, s.zz + k, s.xy, s.yz, s.zx); }

INLINE lane trace(Symmetric s) { return s.xx + s.yy + s.zz; }
INLINE Symmetric deviator(Symmetric s) { return plus_identity(s, trace(s) * (-1.0f / 3)); }
INLINE lane squared_norm(Symmetric s) {
    return s.xx * s.xx + s.yy * s.yy + s.zz * s.zz + 2 * (s.xy * s.xy + s.yz * s.yz + s.zx * s.zx);
}
INLINE lane determinant(Symmetric s) {
    Gradient c = columns_of(s);
    return vec_dot(c.x, vec_cross(c.y, c.z));
}

// det(I + s) - 1, without the rounding of that sum.
INLINE lane volume_change(Symmetric s) { return trace(s) + 0.5f * (trace(s) * trace(s) - squared_norm(s)) + determinant(s); }

INLINE Symmetric symmetric_part(Gradient g) {
    return symmetric(g.x.x, g.y.y, g.z.z, 0.5f * (g.x.y + g.y.x), 0.5f * (g.y.z + g.z.y), 0.5f * (g.z.x + g.x.z));
}
INLINE Gradient antisymmetric_part(Gradient g) {
    lane xy = 0.5f * (g.x.y - g.y.x), yz = 0.5f * (g.y.z - g.z.y), zx = 0.5f * (g.z.x - g.x.z);
    return gradient(vec(0.0f, xy, -zx), vec(-xy, 0.0f, yz), vec(zx, -yz, 0.0f));
}

INLINE Vec applied(Gradient g, Vec v) { return vec_mad(vec_mad(vec_scale(g.x, v.x), g.y, v.y), g.z, v.z); }
INLINE Gradient product(Gradient g, Symmetric s) {
    Gradient c = columns_of(s);
    return gradient(applied(g, c.x), applied(g, c.y), applied(g, c.z));
}

// a bᵀ, where that is known to be symmetric.
INLINE Symmetric times_transpose(Gradient a, Gradient b) {
    Vec x = applied(a, vec(b.x.x, b.y.x, b.z.x)), y = applied(a, vec(b.x.y, b.y.y, b.z.y)), z = applied(a, vec(b.x.z, b.y.z, b.z.z));
    return symmetric(x.x, y.y, z.z, x.y, y.z, z.x);
}

INLINE lane excess(lane value, lane low, lane high) { return value - lesser(greater(value, low), high); }

// What must be taken from a tensor to bring its eigenvalues within limits. A function of a tensor equals the polynomial
// that matches it at the eigenvalues, so this needs no eigenvectors, and has no branch.
INLINE Symmetric beyond_limits(Symmetric s, lane low, lane high) {
    Symmetric shear = deviator(s);
    lane size = native_sqrt(squared_norm(shear) * (1.0f / 6) + 1e-14f), mean = trace(s) * (1.0f / 3);
    lane skew = 0.5f * determinant(symmetric_scale(shear, native_recip(size)));
    size = skew < 0.0f ? -size : size, skew = lesser(fabs(skew), 1.0f);
    // The greatest root of x³ - 3 x - 2 skew, by a fit and one of Newton's steps. It stands apart from the other two.
    lane root = 1.7320508f + skew * (0.3137f - 0.04575f * skew);
    root -= native_divide(root * (root * root - 3) - 2 * skew, 3 * root * root - 3);
    lane gap = native_sqrt(greater(12 - 3 * root * root, 1e-6f)) * size;
    lane apart = mean + size * root, first = mean - 0.5f * (size * root + gap), second = first + gap;

    lane at_first = excess(first, low, high), at_second = excess(second, low, high);
    lane slope = saturated(native_divide(at_second - at_first, gap));
    lane next_slope = saturated(native_divide(excess(apart, low, high) - at_second, 0.5f * (3 * size * root - gap)));
    lane bend = native_divide(next_slope - slope, 0.5f * (3 * size * root + gap));
    Symmetric from_first = plus_identity(s, -first);
    Symmetric both = times_transpose(columns_of(from_first), columns_of(plus_identity(s, -second)));
    return plus_identity(symmetric_mad(symmetric_scale(from_first, slope), both, bend), at_first);
}
