// How much of an effect a Region lets through at a point.
#pragma once
#include "../_core/simd.cl"

enum { BOX_REGION, SPHERE_REGION, PLANE_REGION };

// Region._words in region.py packs this. Its own space is scaled so that distances there are in metres too.
typedef struct {
    float to_local[12], half_size[3];
    float shape, per_falloff, invert;
} RegionShape;

INLINE lane distance_outside(const RegionShape *region, Vec p) {
    const float *m = region->to_local, *half_size = region->half_size;
    p = vec(m[0] * p.x + m[1] * p.y + m[2] * p.z + m[3], m[4] * p.x + m[5] * p.y + m[6] * p.z + m[7],
            m[8] * p.x + m[9] * p.y + m[10] * p.z + m[11]);
    if (region->shape == PLANE_REGION) return p.z;
    if (region->shape == BOX_REGION)
        return vec_length(vec(greater(fabs(p.x) - half_size[0], 0.0f), greater(fabs(p.y) - half_size[1], 0.0f),
                              greater(fabs(p.z) - half_size[2], 0.0f)));
    // An ellipsoid's implicit function over its slope. It is exact for a sphere, and along an ellipsoid's axes.
    float3 per_radius = native_recip((float3)(half_size[0], half_size[1], half_size[2]));
    Vec unit = vec(p.x * per_radius.x, p.y * per_radius.y, p.z * per_radius.z);
    lane radii = vec_length(unit);
    lane slope = vec_length(vec(unit.x * per_radius.x, unit.y * per_radius.y, unit.z * per_radius.z));
    return radii > 1.0f ? native_divide(radii * (radii - 1), slope) : (lane)0.0f;
}

// 1 inside, and falling smoothly to 0 at the end of the falloff. Region._weights computes the same on the host.
INLINE lane region_weight(RegionShape region, Vec position) {
    lane nearness = saturated(1 - distance_outside(&region, position) * region.per_falloff);
    lane weight = nearness * nearness * (3 - 2 * nearness);
    return region.invert != 0 ? 1 - weight : weight;
}
