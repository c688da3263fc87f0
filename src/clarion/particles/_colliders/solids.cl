// The colliders' shapes, each in its own space. A shape has two functions:
//   *_near is a quick test, over all lanes, of whether the paths from a to b may hit it.
//   *_contact finds where one path first hits it. If that is before contact->when, it stores it and returns true.
#pragma once
#include "../_core/frames.cl"

// A collider's `frames` end with the inverses of its two transforms.
enum { FROM_WORLD_AT_START = SPIN + 3, FROM_WORLD_AT_END = FROM_WORLD_AT_START + 12 };

typedef struct {
    float when;  // the fraction of the path
    float3 point, normal;
    float3 last_normal;  // the normal at the end of the path, which differs if the surface deforms
    float3 drift;  // how far a deforming surface moves there over the whole path's time
    float3 ride;   // where a particle that stays on the surface ends up
    float lift;    // how much further from a mesh the particle should be; negative for a solid
    bool concave;  // whether the surface is the inside of a sphere
} Contact;

// Stores a contact with a solid if it is the earliest so far, and returns whether it is.
INLINE bool contact_at(Contact *contact, float when, float3 point, float3 normal) {
    if (!(when < contact->when)) return false;
    contact->when = when;
    contact->point = contact->ride = point;
    contact->drift = 0;
    contact->lift = -1;
    contact->normal = contact->last_normal = normal;
    contact->concave = false;
    return true;
}

INLINE mask span_overlaps(lane a, lane b, float reach) { return (lesser(a, b) <= reach) & (greater(a, b) >= -reach); }

INLINE mask path_overlaps(Vec a, Vec b, float3 reach) {
    return span_overlaps(a.x, b.x, reach.x) & span_overlaps(a.y, b.y, reach.y) & span_overlaps(a.z, b.z, reach.z);
}

#ifdef HAS_PLANE
INLINE mask plane_near(constant Plane *self, Vec a, Vec b) { return vec_dot(b, vec_of(self->normal)) < 0.0f; }

INLINE bool plane_contact(constant Plane *self, float3 a, float3 b, Contact *contact) {
    float3 normal = vload3(0, self->normal);
    float above = dot(a, normal), below = -dot(b, normal);
    if (!(below > 0)) return false;
    float when = above > 0 ? above / (above + below) : 0;
    float3 point = mix(a, b, when);
    return contact_at(contact, when, point - normal * dot(point, normal), normal);
}
#endif

#ifdef HAS_SPHERE
INLINE mask sphere_near(constant Sphere *self, Vec a, Vec b) {
    if (self->inside) return vec_dot(b, b) > self->radius * self->radius;
    return path_overlaps(a, b, (float3)self->radius);
}

INLINE bool sphere_contact(constant Sphere *self, float3 a, float3 b, Contact *contact) {
    float3 path = b - a;
    float radius = self->radius, squared = dot(path, path), outward = dot(a, path), from = length(a), when = 0;
    // The roots are measured from the closest approach, which keeps them accurate for a long path.
    float closest = squared > 0 ? -outward / squared : 0;
    float3 miss = a + path * closest;
    float half_chord = squared > 0 ? sqrt((radius * radius - dot(miss, miss)) / squared) : NAN;
    if (self->inside) {
        if (!(dot(b, b) > radius * radius)) return false;
        if (half_chord >= 0) when = clamp(closest + half_chord, 0.0f, 1.0f);
    } else if (from >= radius) {
        if (!(outward < 0 && closest - half_chord <= 1)) return false;
        when = max(closest - half_chord, 0.0f);
    } else if (from > 0 && dot(b, a) >= radius * from) {
        return false;  // it starts inside, but is leaving by the shortest way
    }
    float3 point = mix(a, b, when), out = any(point != 0.0f) ? normalize(point) : (float3)(0, 0, 1);
    if (!contact_at(contact, when, out * radius, self->inside ? -out : out)) return false;
    contact->concave = self->inside;
    return true;
}
#endif

#ifdef HAS_BOX
INLINE mask box_near(constant Box *self, Vec a, Vec b) {
    float3 reach = vload3(0, self->half_size);
    return self->inside ? !path_overlaps(b, b, reach) : path_overlaps(a, b, reach);
}

INLINE float3 axis_of_largest(float3 v) {
    return v.z >= v.x && v.z >= v.y ? (float3)(0, 0, 1) : v.y >= v.x ? (float3)(0, 1, 0) : (float3)(1, 0, 0);
}

INLINE bool box_contact(constant Box *self, float3 a, float3 b, Contact *contact) {
    float3 reach = vload3(0, self->half_size), path = b - a, out;
    float when = 0;
    if (self->inside) {
        if (!any(fabs(b) > reach)) return false;
        float3 leaves = fabs(b) > reach ? fmax((copysign(reach, b) - a) / path, 0.0f) : (float3)2;
        leaves = copysign((float3)1, b) * a > reach && fabs(b) > reach ? (float3)0 : leaves;
        float3 axis = axis_of_largest(-leaves);
        when = min(dot(axis, fmin(leaves, 2.0f)), 1.0f);
        out = copysign(axis, b);
    } else if (all(fabs(a) < reach)) {
        constant float *inverse = self->frames + FROM_WORLD_AT_END;
        float3 per_metre = (float3)(length(vload3(0, inverse)), length(vload3(0, inverse + 4)),
                                    length(vload3(0, inverse + 8)));
        float3 axis = axis_of_largest((fabs(a) - reach) / per_metre);
        out = copysign(axis, a);
        if (dot(b, out) >= dot(reach, axis)) return false;  // it is leaving by the nearest face
    } else {
        if (any(path == 0.0f && fabs(a) >= reach)) return false;
        float3 enters = path == 0.0f ? (float3)(-MAXFLOAT) : (-copysign(reach, path) - a) / path;
        float3 leaves = path == 0.0f ? (float3)MAXFLOAT : (copysign(reach, path) - a) / path;
        when = fmax(fmax(enters.x, enters.y), enters.z);
        if (!(when >= 0 && when <= 1 && when < fmin(fmin(leaves.x, leaves.y), leaves.z))) return false;
        out = copysign(axis_of_largest(enters), -path);
    }
    float3 point = mix(a, b, when);
    point += out * (dot(reach, fabs(out)) - dot(point, out));
    return contact_at(contact, when, point, self->inside ? -out : out);
}
#endif
