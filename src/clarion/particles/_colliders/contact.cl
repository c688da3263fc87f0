// Handles one particle's contact with a collider: finds the surface in world space, and applies response.cl to it.
#pragma once
#include "shapes.cl"

// After FREE_CONTACTS in a step, a particle counts as trapped: it only moves with the surface and is lifted off it.
// After MOST_CONTACTS it stays where it is on the surface.
#define FREE_CONTACTS 10
#define MOST_CONTACTS 16

#include "scalar_response.cl"

// Takes a point from the world to a collider's own space. It inverts `frame_at` exactly, because blending the two
// stored inverses would put a particle through a turning surface.
INLINE float3 to_own_space(constant float *frames, uint moves, float elapsed, float3 p) {
    if (!moves || elapsed == 0) return transform_point(frames + FROM_WORLD_AT_START, p);
    if (elapsed == 1) return transform_point(frames + FROM_WORLD_AT_END, p);
    Frame frame = frame_at(frames, elapsed), dual = frame_dual(frame);
    p -= frame.origin;
    return (float3)(dot(dual.x, p), dot(dual.y, p), dot(dual.z, p));
}

// A contact, and the collider that made it.
typedef struct {
    Contact contact;
    constant float *frames;
    float bounce, friction;
    uint kill, moves;
    int rank, number;
} Hit;

// Takes a normal of a collider that stands still to the world, by the transpose of the inverse transform.
INLINE float3 still_normal(constant float *frames, float3 normal) {
    constant float *inverse = frames + FROM_WORLD_AT_START;
    return vload3(0, inverse) * normal.x + vload3(0, inverse + 4) * normal.y + vload3(0, inverse + 8) * normal.z;
}

INLINE float3 world_normal(const Hit *hit, float elapsed, float3 normal) {
    if (!hit->moves) return still_normal(hit->frames, normal);
    return frame_vector(frame_dual(frame_at(hit->frames, elapsed)), normal);
}

// `span` is the time of the whole path that made the contact.
INLINE Surface surface_at(const Hit *hit, float3 position, float span, float elapsed, float until, float per_dt) {
    const Contact *contact = &hit->contact;
    constant float *frames = hit->frames;
    float3 last_normal = world_normal(hit, until, contact->last_normal), point;
    float metres = native_rsqrt(dot(last_normal, last_normal));  // in one unit of height in the collider's own space
    Surface surface = {fast_normalize(world_normal(hit, elapsed, contact->normal)), last_normal * metres,
                       (float3)0, (float3)0};
    float3 drift = contact->drift * native_recip(fmax(span, 1e-12f));
    if (hit->moves) {
        point = frame_point(frame_at(frames, elapsed), contact->point);
        surface.velocity = frame_velocity(frames, elapsed, contact->point) * per_dt;
        surface.change = frame_velocity(frames, until, contact->point) * per_dt - surface.velocity;
        surface.velocity += frame_vector(frame_at(frames, until), drift);
    } else {
        point = contact->lift < 0 ? transform_point(frames + TO_WORLD_AT_START, contact->point) : position;
        surface.velocity = transform_vector(frames + TO_WORLD_AT_START, drift);
    }
    // A solid's contact is on its surface, and a skin a few roundings thick keeps the particle outside.
    float skin = contact->lift >= 0
        ? contact->lift * metres
        : 1e-6f * (fast_length(position) + fast_distance(point, matrix_column(frames, 3))) + 1e-9f;
    surface.depth = skin + fmax(dot(point - position, surface.last_normal), 0.0f);
    surface.buried = contact->lift < 0 && surface.depth > 16 * skin;
    surface.bounce = hit->bounce, surface.friction = hit->friction;
    surface.moves = hit->moves || any(contact->drift != 0.0f);
    surface.is_mesh = contact->lift >= 0;
    return surface;
}

// A shape that is hollow may turn the particle along its wall, and then sets `rests`.
HOOK void follow_concave(const System *system, const Sweep *sweep, const Hit *hit, const Surface *surface,
                         RelativeMotion *relative, float elapsed, float until, bool *rests);

// Moves the particle along its path to the contact, and sets it on its next path.
// Returns the fraction of the step that has then passed.
INLINE float respond(const System *system, Sweep *sweep, const Hit *hit, float3 end, float elapsed, float until,
                     int contacts) {
    float whole_span = sweep->span, per_dt = system->params->uniforms.per_dt;
    advance_to_contact(sweep, end, hit->contact.when);
    elapsed = mix(elapsed, until, hit->contact.when);
    Surface surface = surface_at(hit, sweep->position, whole_span, elapsed, until, per_dt);
    RelativeMotion relative = rebound(sweep, &surface);
    bool rests = false;
    follow_concave(system, sweep, hit, &surface, &relative, elapsed, until, &rests);
    leave_contact(sweep, &surface, relative, rests, contacts);
    return elapsed;
}
