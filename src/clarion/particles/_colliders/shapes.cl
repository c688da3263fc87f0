// What the colliders' shapes have in common. Each works in its own space, and has two functions:
//   *_near is a quick test, over all lanes, of whether the paths from a to b may hit it.
//   *_contact finds where one path first hits it. If that is before contact->when, it stores it and returns true.
#pragma once
#include "../_core/frames.cl"

// A collider's `frames` end with the inverses of its two transforms.
enum { FROM_WORLD_AT_START = SPIN + 3, FROM_WORLD_AT_END = FROM_WORLD_AT_START + 12 };

INLINE constant Collider *collider_at(const System *system, int number) { return system->params->colliders + number; }

// Points in a collider's own space, at the two ends of the step.
INLINE Vec own_start(const System *system, int number, Vec p) {
    return vec_transform(collider_at(system, number)->frames + FROM_WORLD_AT_START, p);
}

INLINE Vec own_end(const System *system, int number, Vec p) {
    return vec_transform(collider_at(system, number)->frames + FROM_WORLD_AT_END, p);
}

// A collider's shape as plain data, for code that handles every kind in one loop.
typedef struct {
    enum { PLANE_OUTLINE, SPHERE_OUTLINE, BOX_OUTLINE, MESH_OUTLINE } kind;
    float3 size;  // a plane's normal, a sphere's radius, or half the sides of a box or of a mesh's bounds
    bool inside;
    float3 centre;  // of a mesh's bounds
    float shape_from, shape_to;
    global const float4 *nodes, *triangles, *earlier;
} ColliderOutline;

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
