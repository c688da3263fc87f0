// Continuous collision. A path is tested in each collider's own space, so a moving collider sweeps particles too.
#pragma once
#include "solids.cl"

#define MOST_BOUNCES 8  // in a step; after that the particle waits at its last contact

// The matrices in a collider's `frames`.
enum { TO_WORLD_AT_START = 0, TO_WORLD_AT_END = 12, FROM_WORLD_AT_START = 24, FROM_WORLD_AT_END = 36 };

// What is left of a particle's step.
typedef struct {
    float3 position, velocity;
    float3 change;  // of velocity, still to come
    float span;     // seconds
} Flight;

typedef struct {
    Touch touch;
    constant float *frames;
    float bounce, friction;
    uint kill;
} Hit;

// The velocity after a bounce, relative to the surface. Friction may stop the sliding but never reverses it.
INLINE float3 rebound(float3 velocity, float3 normal, float bounce, float friction) {
    float approach = -dot(velocity, normal);
    if (approach <= 0) return velocity;
    float3 sliding = velocity + normal * approach;
    float speed = length(sliding), braking = friction * (1 + bounce) * approach;
    return sliding * (speed > braking ? 1 - braking / speed : 0) + normal * (bounce * approach);
}

INLINE void respond(Flight *flight, const Hit *hit, float dt) {
    constant float *frames = hit->frames;
    float when = hit->touch.when;
    flight->velocity += flight->change * when;
    flight->change *= 1 - when;
    flight->span *= 1 - when;

    float3 n = hit->touch.normal;
    float elapsed = 1 - flight->span / dt;
    constant float *early = frames + FROM_WORLD_AT_START, *late = frames + FROM_WORLD_AT_END;
    float3 normal = normalize(mix(n.x * vload3(0, early) + n.y * vload3(0, early + 4) + n.z * vload3(0, early + 8),
                                  n.x * vload3(0, late) + n.y * vload3(0, late + 4) + n.z * vload3(0, late + 8),
                                  elapsed));
    float3 first = transform_point(frames + TO_WORLD_AT_START, hit->touch.point);
    float3 travel = transform_point(frames + TO_WORLD_AT_END, hit->touch.point) - first;
    float3 surface_velocity = travel / dt, point = first + travel * elapsed;
    // A skin a few roundings thick keeps the particle on its own side.
    flight->position = point + normal * (1e-6f * (length(point) + length(hit->touch.point)) + 1e-9f);

    float3 relative = rebound(flight->velocity - surface_velocity, normal, hit->bounce, hit->friction);
    if (dot(relative + 0.5f * flight->change, normal) < 0) {
        // It would land again within the step, so it rests, and the surface bears the rest of the forces.
        relative -= normal * dot(relative, normal);
        flight->change = rebound(relative + flight->change, normal, 0, hit->friction) - relative;
    }
    flight->velocity = relative + surface_velocity;
}

// Flies one particle to the end of the step. False if it is killed.
INLINE bool fly(Flight *flight, constant Parameters *params) {
    float dt = params->tick.dt;
    for (int bounces = 0; bounces < MOST_BOUNCES; bounces++) {
        float3 start = flight->position, end = start + (flight->velocity + 0.5f * flight->change) * flight->span;
        float elapsed = 1 - flight->span / dt;
        Hit hit;
        hit.touch.when = 2;
#define TEST(kind, field)                                                                           \
        if (kind##_contact(&params->field,                                                          \
                           mix(transform_point(params->field.frames + FROM_WORLD_AT_START, start),  \
                               transform_point(params->field.frames + FROM_WORLD_AT_END, start), elapsed), \
                           transform_point(params->field.frames + FROM_WORLD_AT_END, end), &hit.touch)) { \
            hit.frames = params->field.frames;                                                      \
            hit.bounce = params->field.bounce;                                                      \
            hit.friction = params->field.friction;                                                  \
            hit.kill = params->field.kill;                                                          \
        }
        EACH_COLLIDER(TEST)
        if (hit.touch.when > 1) {
            flight->position = end;
            flight->velocity += flight->change;
            break;
        }
        if (hit.kill) return false;
        respond(flight, &hit, dt);
        if (bounces == MOST_BOUNCES - 2) {  // out of bounces: it rides the surface for the rest of the step
            flight->velocity = (transform_point(hit.frames + TO_WORLD_AT_END, hit.touch.point)
                                - transform_point(hit.frames + TO_WORLD_AT_START, hit.touch.point)) / dt;
            flight->change = 0;
        }
    }
    return true;
}

// Corrects a batch that has flown freely from `start`. Only lanes near a collider take the scalar path.
INLINE void collide(Batch *batch, constant Parameters *params, Vec start, Vec velocity, Vec change, lane span) {
    mask near = 0;
    lane elapsed = 1 - span * params->tick.per_dt;
#define NEAR(kind, field) {                                                                         \
        Vec early = vec_transform(params->field.frames + FROM_WORLD_AT_START, start);               \
        Vec late = vec_transform(params->field.frames + FROM_WORLD_AT_END, start);                  \
        near |= kind##_near(&params->field, vec_mad(early, vec_sub(late, early), elapsed),         \
                            vec_transform(params->field.frames + FROM_WORLD_AT_END, batch->position)); \
    }
    EACH_COLLIDER(NEAR)
    near &= batch->alive;
    if (!ANY(near) || params->tick.dt == 0) return;
    Batch struck = *batch;  // indexing a copy leaves the batch itself in registers
    EACH_LANE(k) {
        if (!UINT_OF(near, k)) continue;
        Flight flight = {vec_get(&start, k), vec_get(&velocity, k), vec_get(&change, k), FLOAT_OF(span, k)};
        if (!fly(&flight, params)) UINT_OF(struck.alive, k) = 0;
        vec_set(&struck.position, k, flight.position);
        vec_set(&struck.velocity, k, flight.velocity);
    }
    *batch = struck;
}
