// The nearest point of each collider, for particles that feel a surface before they touch it.
// A shape's `nearest` takes a point and a reach in its own space, and is false if nothing is that near.
#pragma once
#include "collisions.cl"

#ifdef HAS_PLANE
INLINE bool plane_nearest(constant Plane *self, float3 p, float reach, float3 *found) {
    float3 normal = vload3(0, self->normal);
    *found = p - normal * dot(p, normal);
    return dot(p, normal) > 0;
}
#endif

#ifdef HAS_SPHERE
INLINE bool sphere_nearest(constant Sphere *self, float3 p, float reach, float3 *found) {
    float from = length(p);
    *found = p * (self->radius / from);
    return from > 0 && (from < self->radius) == (self->inside != 0);
}
#endif

#ifdef HAS_BOX
INLINE bool box_nearest(constant Box *self, float3 p, float reach, float3 *found) {
    float3 half_size = vload3(0, self->half_size);
    *found = self->inside ? mix(p, copysign(half_size, p), axis_of_largest(fabs(p) - half_size)) : clamp(p, -half_size, half_size);
    return all(fabs(p) < half_size) == (self->inside != 0);
}
#endif

#ifdef HAS_MESH
INLINE bool mesh_nearest(constant Mesh *self, float3 p, float reach, float3 *found, MeshArrays arrays, float elapsed,
                         float until) {
    if (any(fabs(p - vload3(0, self->centre)) > vload3(0, self->reach) + reach)) return false;
    bool any_found = false;
    BVH_WALK(walk, p, (float3)0, reach);
    for (int index; (index = bvh_next(&walk, arrays.nodes, 1)) >= 0;) {
        Corners corners = corners_at(arrays.triangles, index);
        if (arrays.earlier)
            corners = corners_between(corners_at(arrays.earlier, index), corners, mix(self->shape_from, self->shape_to, elapsed));
        float3 point = bvh_closest_on_triangle(p, corners.a, corners.b, corners.c);
        if (distance(p, point) < reach) reach = distance(p, point), *found = point, any_found = true;
    }
    return any_found;
}
#endif

// Calls FEEL(away, distance) for each collider within `reach` of `position`, other than those that kill.
#define FEEL_COLLIDER(kind, field, extra)                                                                   \
    if (!params->field.kill) {                                                                              \
        float3 found;                                                                                       \
        if (kind##_nearest(&params->field, to_own_space(params->field.frames, params->field.moves, elapsed, position), \
                           reach * params->field.per_metre, &found extra(field))) {                           \
            Frame frame = frame_at(params->field.frames, elapsed);                                          \
            float3 away = position - frame.origin - frame_vector(frame, found);                             \
            float gap = length(away);                                                                       \
            if (gap > 0 && gap < reach) FEEL(away / gap, gap);                                              \
        }                                                                                                   \
    }
