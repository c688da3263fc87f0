// How a particle responds when its path meets a collider.
#pragma once
#include "solids.cl"

// After FREE_CONTACTS in a step, a particle only keeps up with the surface and eases away from what hems it in.
// After MOST_CONTACTS it stays where it is on the surface.
#define FREE_CONTACTS 10
#define MOST_CONTACTS 16

// Exactly undoes `frame_at`: blending the inverses would put a particle through a turning surface.
INLINE float3 to_own_space(constant float *frames, uint moves, float elapsed, float3 p) {
    if (!moves || elapsed == 0) return transform_point(frames + FROM_WORLD_AT_START, p);
    if (elapsed == 1) return transform_point(frames + FROM_WORLD_AT_END, p);
    Frame frame = frame_at(frames, elapsed), dual = frame_dual(frame);
    p -= frame.origin;
    return (float3)(dot(dual.x, p), dot(dual.y, p), dot(dual.z, p));
}

// What is left of a particle's step.
typedef struct {
    float3 position, velocity;
    float3 change;   // of velocity, still to come
    float span;      // seconds
    float3 lift;     // moves the end of the path clear of the surfaces, and is no part of the velocity
    float3 carried;  // the mean velocity, over the span, of the surface that it last touched
    float3 support;  // the normal of what it has just come to rest on, or zero
    bool buried;     // whether that contact found it deep in a solid
    bool driven;     // whether any collider has done work on it, by moving or by pushing it out
} Sweep;

typedef struct {
    Contact contact;
    constant float *frames;
    float bounce, friction;
    uint kill, moves;
    int rank;
} Hit;

// The surface at a contact, in the world, from now to the end of the path.
typedef struct {
    float3 normal, last_normal;
    float3 velocity, change;
    float depth;  // how far along `last_normal` the particle must go to be clear of it
    bool buried;  // whether that is more than roundings
} Surface;

// Of a collider that stands still, as the transpose of its inverse carries it.
INLINE float3 still_normal(constant float *frames, float3 normal) {
    constant float *inverse = frames + FROM_WORLD_AT_START;
    return vload3(0, inverse) * normal.x + vload3(0, inverse + 4) * normal.y + vload3(0, inverse + 8) * normal.z;
}

INLINE float3 world_normal(const Hit *hit, float elapsed, float3 normal) {
    return hit->moves ? frame_vector(frame_dual(frame_at(hit->frames, elapsed)), normal) : still_normal(hit->frames, normal);
}

// `span` is the time of the whole path that made the contact.
INLINE Surface surface_at(const Hit *hit, float3 position, float span, float elapsed, float until, float per_dt) {
    const Contact *contact = &hit->contact;
    constant float *frames = hit->frames;
    float3 last_normal = world_normal(hit, until, contact->last_normal), point;
    float metres = native_rsqrt(dot(last_normal, last_normal));  // in a unit of height above it, in its own space
    Surface surface = {fast_normalize(world_normal(hit, elapsed, contact->normal)), last_normal * metres, (float3)0, (float3)0};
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
    float skin = contact->lift >= 0 ? contact->lift * metres
                                  : 1e-6f * (fast_length(position) + fast_distance(point, matrix_column(frames, 3))) + 1e-9f;
    surface.depth = skin + fmax(dot(point - position, surface.last_normal), 0.0f);
    surface.buried = contact->lift < 0 && surface.depth > 16 * skin;
    return surface;
}

// The velocity after a bounce, relative to the surface. Friction may stop the sliding but never reverses it.
INLINE float3 rebound(float3 velocity, float3 normal, float bounce, float friction) {
    float approach = -dot(velocity, normal);
    if (approach <= 0) return velocity;
    float3 sliding = velocity + normal * approach;
    float speed = fast_length(sliding), braking = friction * (1 + bounce) * approach;
    return sliding * (speed > braking ? 1 - native_divide(braking, speed) : 0) + normal * (bounce * approach);
}

// Adds the surface's reaction, which changes the velocity by `load` along `normal`, and its friction. A particle that
// friction would stop within the span stops at once; otherwise it would creep over a surface that accelerates.
INLINE void add_reaction(float3 *relative, float3 *change, float3 normal, float load, float friction) {
    *change += normal * load;
    float3 sliding = *relative + *change;
    sliding -= normal * dot(sliding, normal);
    float speed = fast_length(sliding), braking = friction * load;
    if (speed < braking) *relative = *change = 0;
    else if (braking > 0) *change -= sliding * native_divide(braking, speed);
}

#ifdef HAS_SPHERE
// Inside a sphere, every straight path along the wall leaves it. So a grazing particle is turned along the chord to
// where it would end. The reaction is square to that chord and does no work. False if the particle is not grazing.
INLINE bool slide_in_sphere(const Sweep *sweep, const Hit *hit, const Surface *surface, float3 *relative, float3 *change,
                            float elapsed, float until) {
    float leaving = dot(*relative, surface->normal);
    float3 along = *relative - surface->normal * leaving, mean = along + 0.5f * *change;
    float3 end = sweep->position + (mean + surface->velocity + 0.5f * surface->change) * sweep->span;
    float3 last_inward = -normalize(to_own_space(hit->frames, hit->moves, until, end));
    if (!(dot(last_inward, hit->contact.normal) > 0.8f)) return false;
    float3 chord_normal = fast_normalize(world_normal(hit, until, hit->contact.normal + last_inward));
    float3 reaction = fast_normalize(world_normal(hit, 0.5f * (elapsed + until), hit->contact.normal + last_inward));
    float sinking = -dot(mean, chord_normal);
    bool grazes = leaving < 0.1f * fast_length(along) || leaving < -0.5f * dot(*change, surface->normal);
    if (!(grazes && leaving < sinking)) return false;
    *relative = along;
    add_reaction(relative, change, reaction, 2 * sinking / dot(reaction, chord_normal), hit->friction);
    return true;
}
#else
#define slide_in_sphere(sweep, hit, surface, relative, change, elapsed, until) false
#endif

// Held by two surfaces, a particle can only run along their crease. If they close at the speed `closing`, it is also
// squeezed out from between them, though at no more than four times that speed.
INLINE void follow_crease(float3 *relative, float3 *change, float3 normal, float3 support, float closing) {
    float3 crease = cross(support, normal);
    float sine = fast_length(crease);
    if (!(dot(*relative + 0.5f * *change, support) < closing && sine > 0.01f)) return;
    crease *= native_recip(sine);
    *relative = crease * dot(*relative, crease) + cross(normal, crease) * native_divide(closing, fmax(sine, 0.25f));
    *change = crease * dot(*change, crease);
}

// Moves the particle along its path to the contact, and turns it. Returns the fraction of the step that has then passed.
// Any other correction of its position goes into `lift`, so that it is tested against every collider.
INLINE float respond(Sweep *sweep, const Hit *hit, float3 end, float elapsed, float until, int contacts, float per_dt) {
    float when = hit->contact.when, whole_span = sweep->span;
    sweep->position = mix(sweep->position, end, when);
    sweep->velocity += sweep->change * when;
    sweep->change *= 1 - when;
    sweep->lift *= 1 - when;
    sweep->span *= 1 - when;
    elapsed = mix(elapsed, until, when);

    Surface surface = surface_at(hit, sweep->position, whole_span, elapsed, until, per_dt);
    float3 normal = surface.normal, carried = surface.velocity + 0.5f * surface.change;
    float3 relative = rebound(sweep->velocity - surface.velocity, normal, hit->bounce, hit->friction);
    float3 change = sweep->change - surface.change;
    bool rests = hit->contact.concave && slide_in_sphere(sweep, hit, &surface, &relative, &change, elapsed, until);
    if (!rests && dot(relative + 0.5f * change, surface.last_normal) < 0) {  // it would land again at once
        relative -= normal * dot(relative, normal);
        add_reaction(&relative, &change, normal, fmax(-dot(change, normal), 0.0f), hit->friction);
        rests = true;
    }
    rests |= hit->bounce == 0;
    if (rests) follow_crease(&relative, &change, normal, sweep->support, dot(sweep->carried - carried, sweep->support));
    if (contacts > FREE_CONTACTS) relative = change = 0;  // It is hemmed in, so it moves as the surface does.

    // In a finely meshed hollow it would meet every facet, so it skims over them.
    if (rests && contacts >= 3 && contacts < FREE_CONTACTS && hit->contact.lift >= 0)
        surface.depth += 0.005f * contacts * sweep->span * fast_length(relative);
    // A surface that turns tilts into the path of a particle that slides along it.
    bool moves = hit->moves || any(hit->contact.drift != 0.0f);
    if (moves) surface.depth += sweep->span * fmax(-dot(relative + 0.5f * change, surface.last_normal), 0.0f);
    sweep->lift += surface.last_normal * fmax(surface.depth - dot(sweep->lift, surface.last_normal), 0.0f);
    sweep->support = rests ? normal : (float3)0;
    sweep->carried = carried;
    sweep->buried = surface.buried;
    sweep->driven |= moves || surface.buried;
    sweep->velocity = relative + surface.velocity;
    sweep->change = change + surface.change;
    return elapsed;
}
