// A ball, or the inside of one.
#pragma once
#include "collisions.cl"
#include "ellipsoid.cl"
#include "nearness.cl"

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

#define FLAT 1.1f  // an ellipsoid whose shortest axis is shorter than the others by this factor has two sides

static void sphere_walls(constant Sphere *self, Walls *walls, const Query *query) {
    float beyond = (length(query->own) - self->radius) * (self->inside ? -1 : 1);
    if (!(beyond > 0 && beyond < query->reach * length(own_per_metre(query)))) return;
    EllipsoidFoot foot = foot_on_ellipsoid(query->frame, self->radius, query->offset);
    float size = length(foot.normal) * (self->inside ? -1 : 1), gap = foot.height * size;
    float3 normal = foot.normal / size;
    report_face(walls, query, frame_vector(foot.axes, normal), gap * foot.unit);
    if (self->inside && foot.radii.y > FLAT)  // the far side is near too, and mirrors this one
        report_face(walls, query, frame_vector(foot.axes, (float3)(normal.xy, -normal.z)),
                    (gap - 2 * foot.point.z * normal.z) * foot.unit);
}

// Inside a sphere, every straight path along the wall leaves it. So a grazing particle is turned along the chord to
// where it would end. The reaction is perpendicular to that chord and does no work. Returns false if the particle is
// not grazing.
INLINE bool slide_in_sphere(const Sweep *sweep, const Hit *hit, const Surface *surface, RelativeMotion *relative,
                            float elapsed, float until) {
    float leaving = dot(relative->velocity, surface->normal);
    float3 along = relative->velocity - surface->normal * leaving, mean = along + 0.5f * relative->change;
    float3 end = sweep->position + (mean + surface->velocity + 0.5f * surface->change) * sweep->span;
    float3 last_inward = -normalize(to_own_space(hit->frames, hit->moves, until, end));
    if (!(dot(last_inward, hit->contact.normal) > 0.8f)) return false;
    float3 chord_normal = fast_normalize(world_normal(hit, until, hit->contact.normal + last_inward));
    float3 reaction = fast_normalize(world_normal(hit, 0.5f * (elapsed + until), hit->contact.normal + last_inward));
    float sinking = -dot(mean, chord_normal);
    bool grazes = leaving < 0.1f * fast_length(along) || leaving < -0.5f * dot(relative->change, surface->normal);
    if (!(grazes && leaving < sinking)) return false;
    relative->velocity = along;
    add_reaction(relative, reaction, 2 * sinking / dot(reaction, chord_normal), hit->friction);
    return true;
}

// The hooks of collisions.cl and nearness.cl.

INLINE void sphere_broad_phase(constant Sphere *self, const System *system, Vec start, Vec end, bool solids_only,
                               mask *near, int number) {
    *near |= sphere_near(self, own_start(system, number, start), own_end(system, number, end));
}

INLINE void sphere_narrow_phase(constant Sphere *self, const System *system, Path *path, int number) {
    int rank = solid_rank(system, number);
    if (may_stop(system, number, path, rank)
        && sphere_contact(self, path->from[number], path->to[number], &path->hit->contact))
        record_hit(system, number, path, rank);
}

INLINE void sphere_find_walls(constant Sphere *self, const System *system, const WallSearch *search, int number) {
    Query query;
    if (begin_query(system, number, search, &query)) sphere_walls(self, search->walls, &query);
}

INLINE void sphere_find_outline(constant Sphere *self, const System *system, int wanted, ColliderOutline *outline,
                                int number) {
    if (number != wanted) return;
    outline->kind = SPHERE_OUTLINE, outline->size = self->radius, outline->inside = self->inside;
}

// This hook is called once, however many spheres there are.
INLINE void follow_sphere(const System *system, const Sweep *sweep, const Hit *hit, const Surface *surface,
                          RelativeMotion *relative, float elapsed, float until, bool *rests) {
    if (hit->contact.concave) *rests = slide_in_sphere(sweep, hit, surface, relative, elapsed, until);
}
