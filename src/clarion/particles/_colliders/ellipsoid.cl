// The nearest point of a sphere under any transform.
#pragma once
#include "../_core/frames.cl"

// A Jacobi rotation, which makes two conjugate radii of an ellipsoid square to each other. False if they already are.
INLINE bool square_up(float3 *a, float3 *b) {
    float aa = dot(*a, *a), bb = dot(*b, *b), ab = dot(*a, *b);
    if (ab * ab <= 1e-11f * aa * bb) return false;
    float cotangent = (bb - aa) / (2 * ab);
    float tangent = copysign(1.0f, cotangent) / (fabs(cotangent) + sqrt(1 + cotangent * cotangent));
    float cosine = rsqrt(1 + tangent * tangent);
    float3 turned = (*a - *b * tangent) * cosine;
    *b = (*b + *a * tangent) * cosine;
    *a = turned;
    return true;
}

INLINE void longer_first(float3 *a, float3 *b) {
    float3 first = *a;
    if (dot(first, first) < dot(*b, *b)) *a = *b, *b = first;
}

// Vectors are along `axes`, longest first, and lengths are in units of the shortest radius.
typedef struct {
    Frame axes;
    float unit;
    float3 radii, point;
    float3 normal;  // outwards; its length is not 1
    float height;   // of the point above the surface, in lengths of the normal
} EllipsoidFoot;

// A scaled sphere is an ellipsoid. On its axes, with radii r in units of the shortest, the normal at the point nearest
// to p is p / (r² - 1 + s), for the s at which r times that has a length of 1. Newton's method on the reciprocal of the
// length approaches s from below.
INLINE EllipsoidFoot foot_on_ellipsoid(Frame frame, float radius, float3 offset) {
    float3 x = frame.x, y = frame.y, z = frame.z;
    for (int sweep = 0; sweep < 6; sweep++)
        if (!(square_up(&x, &y) | square_up(&x, &z) | square_up(&y, &z))) break;
    longer_first(&x, &y), longer_first(&y, &z), longer_first(&x, &y);
    float3 radii = (float3)(length(x), length(y), length(z));
    Frame axes = {x / radii.x, y / radii.y, z / radii.z, (float3)0};
    float unit = radii.z * radius;
    radii /= radii.z;
    float3 p = (float3)(dot(offset, axes.x), dot(offset, axes.y), dot(offset, axes.z)) / unit;
    p.z = copysign(fmax(fabs(p.z), 1e-6f), p.z);
    float3 excess = (float3)(fmax(radii.xy * radii.xy - 1, 0.0f), 0);
    float3 bounds = radii * fabs(p) - excess, normal;
    float s = fmax(fmax(bounds.x, bounds.y), bounds.z);
    for (int round = 0; round < 40; round++) {
        normal = p / (excess + s);
        float3 scaled = radii * normal;
        float squared = dot(scaled, scaled);
        s += (sqrt(squared) - 1) * squared / dot(scaled, scaled / (excess + s));
        if (squared < 1 + 2e-6f) break;
    }
    EllipsoidFoot foot = {axes, unit, radii, p, normal, s - 1};
    return foot;
}
