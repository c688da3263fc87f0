// Continuous collision for a CPU's whole batch, among colliders that stand still. It takes each particle through its
// first few contacts with meshes. A lane that meets anything else is handed back to `sweep_particle` of collisions.cl.
#pragma once
#include "contact.cl"
#include "mesh_lanes.cl"

#define SIMD(name) batch_##name
#include "response.cl"

// The part of a Sweep that can change among still meshes.
typedef struct {
    Vec position, velocity, change, lift, support;
    lane span;
    mask contacts;  // the number of each lane's next contact, from 1
} Sweeps;

// Each lane's earliest contact, and the material of the mesh that made it.
typedef struct {
    LaneContact contact;  // its normal is in the space of the last mesh that was tested
    Vec normal;  // in the world; its length is the mesh's own units of height in a metre
    lane bounce, friction;
    mask kills;
} Hits;

// Moves the lanes in `active` to their contacts, and sets them on their next paths.
INLINE void respond_in_lanes(Sweeps *sweeps, mask active, const Hits *hits, Vec end, int contacts) {
    Vec zero = vec_zero(), normal = vec_unit(hits->normal);
    batch_Surface surface = {
        .normal = normal, .last_normal = normal, .velocity = zero, .change = zero,
        .depth = hits->contact.lift / vec_dot(hits->normal, normal), .bounce = hits->bounce, .friction = hits->friction,
        .buried = (mask)0, .moves = (mask)0, .is_mesh = (mask)-1,
    };
    batch_Sweep next = {sweeps->position, sweeps->velocity, sweeps->change, sweeps->span, sweeps->lift, zero,
                        sweeps->support, (mask)0, (mask)0};
    batch_advance_to_contact(&next, end, hits->contact.when);
    batch_leave_contact(&next, &surface, batch_rebound(&next, &surface), (mask)0, contacts);
#define TAKE(name) sweeps->name = vec_choose(active, next.name, sweeps->name)
    TAKE(position), TAKE(velocity), TAKE(change), TAKE(lift), TAKE(support);
    sweeps->span = active ? next.span : sweeps->span;
    sweeps->contacts -= active;  // a mask is -1 where it is set
}

INLINE Vec still_normals(constant float *frames, Vec normal) {
    constant float *inverse = frames + FROM_WORLD_AT_START;
    Vec partial = vec_mad(vec_scale(vec_of(inverse), normal.x), vec_of(inverse + 4), normal.y);
    return vec_mad(partial, vec_of(inverse + 8), normal.z);
}

INLINE void hit_mesh(constant Mesh *self, Vec a, Vec b, mask near, Hits *hits, mask *unsettled,
                     global const float4 *wide, global const float4 *triangles) {
    mask hit = mesh_contacts(self, &a, &b, near, &hits->contact, unsettled, (global const WideTree *)wide, triangles);
    if (!ANY(hit)) return;
    hits->normal = vec_choose(hit, still_normals(self->frames, hits->contact.normal), hits->normal);
    hits->bounce = hit ? (lane)self->bounce : hits->bounce;
    hits->friction = hit ? (lane)self->friction : hits->friction;
    hits->kills = hit ? (mask)-(self->kill != 0) : hits->kills;
}

#define IS_STILL_NO_ARRAYS(field) true
#define IS_STILL_WITH_ARRAYS(field) field##_wide
#define HIT_NO_ARRAYS(field) unsettled |= near
#define HIT_WITH_ARRAYS(field) hit_mesh(&params->field, a, b, near, &hits, &unsettled, field##_wide, field##_triangles)

// Sweeps the lanes in `active` to the end of the step, and writes them to the batch. Returns those that are unfinished.
INLINE mask sweep_batch(Sweeps *sweeps, mask active, Batch *batch, constant Parameters *params MESH_PARAMETERS) {
#define REQUIRE_STILL(kind, field, extra) if (params->field.moves || !(IS_STILL_##extra(field))) return active;
    EACH_COLLIDER(REQUIRE_STILL)
    mask unsettled = 0;
#pragma unroll 1
    for (int contacts = 1; contacts <= FREE_CONTACTS && ANY(active); contacts++) {
        Vec mean = vec_mad(sweeps->velocity, sweeps->change, 0.5f);
        Vec end = vec_add(sweeps->position, vec_mad(sweeps->lift, mean, sweeps->span));
        Hits hits = {{(lane)2.0f}};
#define TEST_LANES(kind, field, extra)                                                        \
    {                                                                                         \
        Vec a = vec_transform(params->field.frames + FROM_WORLD_AT_START, sweeps->position); \
        Vec b = vec_transform(params->field.frames + FROM_WORLD_AT_START, end);               \
        mask near = active & kind##_near(&params->field, a, b);                               \
        if (ANY(near)) HIT_##extra(field);                                                    \
    }
        EACH_COLLIDER(TEST_LANES)
        active &= !unsettled;
        mask lands = active & (hits.contact.when > 1.0f);
        batch->position = vec_choose(lands, end, batch->position);
        batch->velocity = vec_choose(lands, vec_add(sweeps->velocity, sweeps->change), batch->velocity);
        batch->alive &= !(active & hits.kills);
        active &= !lands & !hits.kills;
        if (!ANY(active)) break;
        respond_in_lanes(sweeps, active, &hits, end, contacts);
    }
    return active | unsettled;
}
