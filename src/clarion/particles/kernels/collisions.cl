// Continuous collision. A path is tested in each collider's own space, so a moving collider sweeps particles too.
#pragma once
#include "solids.cl"
#ifdef HAS_MESH
#include "mesh_contact.cl"
#endif

// After FREE_CONTACTS in a step, a particle only keeps up with the surface and eases away from what hems it in.
// After MOST_CONTACTS it stays where it is on the surface.
#define FREE_CONTACTS 10
#define MOST_CONTACTS 16

// The matrices in a collider's `frames`.
enum { TO_WORLD_AT_START = 0, TO_WORLD_AT_END = 12, FROM_WORLD_AT_START = 24, FROM_WORLD_AT_END = 36 };

// A collider's axes and origin part of the way through the step.
typedef struct { float3 x, y, z, origin; } Frame;

INLINE Frame frame_at(constant float *frames, float elapsed) {
    float4 rows[3];
    for (int row = 0; row < 3; row++)
        rows[row] = mix(vload4(row, frames + TO_WORLD_AT_START), vload4(row, frames + TO_WORLD_AT_END), elapsed);
    Frame frame = {(float3)(rows[0].x, rows[1].x, rows[2].x), (float3)(rows[0].y, rows[1].y, rows[2].y),
                   (float3)(rows[0].z, rows[1].z, rows[2].z), (float3)(rows[0].w, rows[1].w, rows[2].w)};
    return frame;
}

INLINE float3 frame_vector(Frame frame, float3 v) { return frame.x * v.x + frame.y * v.y + frame.z * v.z; }

// The rows of the inverse, which also carry normals to the world.
INLINE Frame frame_dual(Frame frame) {
    float3 x = cross(frame.y, frame.z);
    float per_volume = 1 / dot(frame.x, x);
    Frame dual = {x * per_volume, cross(frame.z, frame.x) * per_volume, cross(frame.x, frame.y) * per_volume, (float3)0};
    return dual;
}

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
    float3 lift;     // moves the end of the path clear of a mesh, and is no part of the velocity
    float3 carried;  // the velocity of the surface that it last touched
    float3 support;  // the normal of what it has just come to rest on, or zero
} Flight;

typedef struct {
    Touch touch;
    constant float *frames;
    float bounce, friction;
    uint kill, moves;
} Hit;

// The velocity after a bounce, relative to the surface. Friction may stop the sliding but never reverses it.
INLINE float3 rebound(float3 velocity, float3 normal, float bounce, float friction) {
    float approach = -dot(velocity, normal);
    if (approach <= 0) return velocity;
    float3 sliding = velocity + normal * approach;
    float speed = fast_length(sliding), braking = friction * (1 + bounce) * approach;
    return sliding * (speed > braking ? 1 - native_divide(braking, speed) : 0) + normal * (bounce * approach);
}

// Moves the particle to the contact and turns it. Returns the fraction of the step that has then passed.
INLINE float respond(Flight *flight, const Hit *hit, float3 end, float elapsed, float until, int contacts, float per_dt) {
    const Touch *touch = &hit->touch;
    constant float *frames = hit->frames;
    float span = flight->span;
    flight->velocity += flight->change * touch->when;
    flight->change *= 1 - touch->when;
    flight->span *= 1 - touch->when;
    elapsed = mix(elapsed, until, touch->when);

    Frame frame = frame_at(frames, elapsed);
    float3 normal = fast_normalize(frame_vector(frame_dual(frame), touch->normal));
    float3 travel = transform_point(frames + TO_WORLD_AT_END, touch->point)
                    - transform_point(frames + TO_WORLD_AT_START, touch->point);
    float3 surface_velocity = travel * per_dt + frame_vector(frame, touch->drift) * native_recip(fmax(span, 1e-12f));
    // The trip to a mesh's space and back errs the same way each time, which would work a trapped particle through.
    flight->position = touch->lift >= 0 && (!hit->moves || touch->when == 0) ? mix(flight->position, end, touch->when)
                                                                             : frame.origin + frame_vector(frame, touch->point);
    flight->carried = surface_velocity;
    // A solid's contact is on its surface, and a skin a few roundings thick keeps the particle outside.
    if (touch->lift < 0)
        flight->position += normal * (1e-6f * (fast_length(flight->position) + fast_length(touch->point)) + 1e-9f);
    if (contacts <= FREE_CONTACTS) flight->lift = 0;
    flight->lift += frame_vector(frame, touch->normal) * fmax(touch->lift, 0.0f);

    float3 relative = rebound(flight->velocity - surface_velocity, normal, hit->bounce, hit->friction);
    bool rests = hit->bounce == 0 || dot(relative + 0.5f * flight->change, normal) < 0;  // it would land again at once
    if (rests) {  // the surface bears the rest of the forces
        relative -= normal * fmin(dot(relative, normal), -0.5f * fmin(dot(flight->change, normal), 0.0f));
        flight->change = rebound(relative + flight->change, normal, 0, hit->friction) - relative;
        float3 crease = cross(flight->support, normal);
        if (dot(relative + 0.5f * flight->change, flight->support) < 0 && dot(crease, crease) > 1e-4f) {
            crease = fast_normalize(crease);  // held by two surfaces, it can only run along their meeting
            relative = crease * dot(relative, crease);
            flight->change = crease * dot(flight->change, crease);
        }
        // In a finely meshed hollow it would meet every facet, so it skims over them.
        if (contacts >= 3 && contacts < FREE_CONTACTS && touch->lift >= 0)
            flight->lift += normal * (0.005f * contacts * flight->span * fast_length(relative));
    }
    flight->support = rests ? normal : (float3)0;
    flight->velocity = relative + surface_velocity;
    return elapsed;
}

// The arguments that only a mesh's functions take.
#define NO_ARRAYS(field)
#define WITH_ARRAYS(field) , mesh_arrays(field##_nodes, field##_triangles, field##_earlier), elapsed, until

// Flies one particle from the fraction `elapsed` of the step to the fraction `until`. False if it is killed.
// `contacts` is the number of its next contact in the step, from 1.
INLINE bool fly(Flight *flight, constant Parameters *params, float elapsed, float until, int contacts MESH_PARAMETERS) {
#pragma unroll 1
    for (;; contacts++) {
        float3 start = flight->position;
        float3 pace = contacts > FREE_CONTACTS ? flight->carried : flight->velocity + 0.5f * flight->change;
        float3 end = start + (pace * flight->span + flight->lift);
        Hit hit;
        hit.touch.when = 2;
#define TEST(kind, field, extra)                                                                                    \
        if (kind##_contact(&params->field, to_own_space(params->field.frames, params->field.moves, elapsed, start), \
                           to_own_space(params->field.frames, params->field.moves, until, end),                     \
                           &hit.touch extra(field))) {                                                              \
            hit.frames = params->field.frames;                                                                      \
            hit.bounce = params->field.bounce;                                                                      \
            hit.friction = params->field.friction;                                                                  \
            hit.kill = params->field.kill, hit.moves = params->field.moves;                                                                         \
        }
        EACH_COLLIDER(TEST)
        if (hit.touch.when > 1) {
            flight->position = end;
            break;
        }
        if (hit.kill) return false;
        elapsed = respond(flight, &hit, end, elapsed, until, contacts, params->tick.per_dt);
        if (contacts == MOST_CONTACTS) {
            if (hit.moves || any(hit.touch.drift != 0.0f)) {
                Frame now = frame_at(hit.frames, elapsed), last = frame_at(hit.frames, until);
                flight->position += last.origin - now.origin
                                    + (frame_vector(last, hit.touch.ride) - frame_vector(now, hit.touch.point));
            }
            break;
        }
    }
    flight->velocity += flight->change;
    return true;
}

#if defined(HAS_MESH) && LANES >= 8
#include "lane_flights.cl"
#endif

// Corrects a batch that has flown freely from `start`. Only lanes near a collider take the scalar path.
INLINE void collide(Batch *batch, constant Parameters *params, Vec start, Vec velocity, Vec change,
                    lane span MESH_PARAMETERS) {
    mask near = 0;
    // A newborn starts part of the way through the step, when a moving collider is at neither of its ends.
    mask late = span < params->tick.dt;
#define NEAR(kind, field, extra)                                                                             \
    near |= kind##_near(&params->field, vec_transform(params->field.frames + FROM_WORLD_AT_START, start),    \
                        vec_transform(params->field.frames + FROM_WORLD_AT_END, batch->position));           \
    if (params->field.moves) near |= late;
    EACH_COLLIDER(NEAR)
    near &= batch->alive;
    if (!ANY(near) || params->tick.dt == 0) return;
#if defined(HAS_MESH) && LANES >= 8
    Vec zero = vec(0.0f, 0.0f, 0.0f);
    Flights flights = {start, velocity, change, zero, zero, span, (mask)1};
    near = fly_lanes(&flights, near, batch, params MESH_ARGUMENTS);
    if (!ANY(near)) return;
    Flights left = flights;
#endif
    Batch struck = *batch;  // indexing a copy leaves the batch itself in registers
    EACH_LANE(k) {
        if (!UINT_OF(near, k)) continue;
#if defined(HAS_MESH) && LANES >= 8
        Flight flight = {vec_get(&left.position, k), vec_get(&left.velocity, k), vec_get(&left.change, k),
                         FLOAT_OF(left.span, k), vec_get(&left.lift, k), (float3)0, vec_get(&left.support, k)};
        int contacts = UINT_OF(left.contacts, k);
#else
        Flight flight = {vec_get(&start, k), vec_get(&velocity, k), vec_get(&change, k), FLOAT_OF(span, k),
                         (float3)0, (float3)0, (float3)0};
        int contacts = 1;
#endif
        float elapsed = flight.span < params->tick.dt ? 1 - flight.span * params->tick.per_dt : 0;
        if (!fly(&flight, params, elapsed, 1, contacts MESH_ARGUMENTS)) UINT_OF(struck.alive, k) = 0;
        vec_set(&struck.position, k, flight.position);
        vec_set(&struck.velocity, k, flight.velocity);
    }
    *batch = struck;
}
