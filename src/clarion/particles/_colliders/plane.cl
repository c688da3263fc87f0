// An endless plane, with all that lies behind it solid.
#pragma once
#include "collisions.cl"
#include "nearness.cl"

INLINE mask plane_near(constant Plane *self, Vec a, Vec b) { return vec_dot(b, vec_of(self->normal)) < 0.0f; }

INLINE bool plane_contact(constant Plane *self, float3 a, float3 b, Contact *contact) {
    float3 normal = vload3(0, self->normal);
    float above = dot(a, normal), below = -dot(b, normal);
    if (!(below > 0)) return false;
    float when = above > 0 ? above / (above + below) : 0;
    float3 point = mix(a, b, when);
    return contact_at(contact, when, point - normal * dot(point, normal), normal);
}

INLINE void plane_walls(constant Plane *self, Walls *walls, const Query *query) {
    float3 normal = normalize(frame_vector(query->dual, vload3(0, self->normal)));
    report_face(walls, query, normal, dot(query->offset, normal));
}

// The hooks of collisions.cl and nearness.cl.

INLINE void plane_broad_phase(constant Plane *self, const System *system, Vec start, Vec end, bool solids_only,
                              mask *near, int number) {
    *near |= plane_near(self, own_start(system, number, start), own_end(system, number, end));
}

INLINE void plane_narrow_phase(constant Plane *self, const System *system, Path *path, int number) {
    int rank = solid_rank(system, number);
    if (may_stop(system, number, path, rank)
        && plane_contact(self, path->from[number], path->to[number], &path->hit->contact))
        record_hit(system, number, path, rank);
}

INLINE void plane_find_walls(constant Plane *self, const System *system, const WallSearch *search, int number) {
    Query query;
    if (begin_query(system, number, search, &query)) plane_walls(self, search->walls, &query);
}

INLINE void plane_find_outline(constant Plane *self, const System *system, int wanted, ColliderOutline *outline,
                               int number) {
    if (number != wanted) return;
    outline->kind = PLANE_OUTLINE, outline->size = vload3(0, self->normal);
}
