// `sweep_particle` of collisions.cl and `respond` of contact.cl for a CPU's whole batch, among colliders that stand still. A lane that meets
// anything but a few contacts with meshes is handed back, to go on by itself.
#pragma once
#include "mesh_lanes.cl"

typedef struct {
    Vec position, velocity, change, lift, support;
    lane span;
    mask contacts;  // the number of the next
} Sweeps;

typedef struct {
    LaneContact contact;  // its normal is in the space of the last mesh that was tested
    Vec normal;  // in the world; its length is the mesh's own units of height in a metre
    lane bounce, friction;
    mask kills;
} Hits;

INLINE Vec rebounds(Vec velocity, Vec normal, lane bounce, lane friction) {
    lane approach = -vec_dot(velocity, normal);
    Vec sliding = vec_mad(velocity, normal, approach);
    lane speed = vec_length(sliding), braking = friction * (1 + bounce) * approach;
    Vec slowed = vec_scale(sliding, speed > braking ? 1 - braking / speed : (lane)0.0f);
    return vec_choose(approach <= 0.0f, velocity, vec_mad(slowed, normal, bounce * approach));
}

INLINE Sweeps responses(Sweeps sweeps, const Hits *hits, Vec end, int contacts) {
    lane when = hits->contact.when;
    Vec zero = vec(0.0f, 0.0f, 0.0f);
    Vec normal = vec_unit(hits->normal), change = vec_scale(sweeps.change, 1 - when);
    Vec velocity = rebounds(vec_mad(sweeps.velocity, sweeps.change, when), normal, hits->bounce, hits->friction);
    sweeps.position = vec_mix(sweeps.position, end, when);
    sweeps.span *= 1 - when;
    mask lands = vec_dot(vec_mad(velocity, change, 0.5f), normal) < 0.0f, rests = lands | (hits->bounce == 0.0f);

    Vec held = vec_mad(velocity, normal, lands ? -vec_dot(velocity, normal) : (lane)0.0f);
    lane load = lands ? greater(-vec_dot(change, normal), 0.0f) : (lane)0.0f;
    Vec borne = vec_mad(change, normal, load), sliding = vec_add(held, borne);
    lane speed = vec_length(sliding), braking = hits->friction * load;
    mask sticks = speed < braking;
    borne = vec_choose(sticks, zero, vec_mad(borne, sliding, braking > 0.0f ? -braking / speed : (lane)0.0f));
    held = vec_choose(sticks, zero, held);
    if (contacts > 1) {
        Vec crease = vec_cross(sweeps.support, normal);
        mask creased = (vec_dot(vec_mad(held, borne, 0.5f), sweeps.support) < 0.0f) & (vec_dot(crease, crease) > 1e-4f);
        crease = vec_unit(crease);
        held = vec_choose(creased, vec_scale(crease, vec_dot(held, crease)), held);
        borne = vec_choose(creased, vec_scale(crease, vec_dot(borne, crease)), borne);
    }
    lane depth = hits->contact.lift / vec_dot(hits->normal, normal);
    if (contacts >= 3 && contacts < FREE_CONTACTS)
        depth += rests ? 0.005f * contacts * sweeps.span * vec_length(held) : (lane)0.0f;
    sweeps.lift = vec_scale(sweeps.lift, 1 - when);
    sweeps.lift = vec_mad(sweeps.lift, normal, greater(depth - vec_dot(sweeps.lift, normal), 0.0f));
    sweeps.support = vec_choose(rests, normal, zero);
    sweeps.velocity = vec_choose(rests, held, velocity);
    sweeps.change = vec_choose(rests, borne, change);
    return sweeps;
}

INLINE Vec still_normals(constant float *frames, Vec normal) {
    constant float *inverse = frames + FROM_WORLD_AT_START;
    return vec_mad(vec_mad(vec_scale(vec_of(inverse), normal.x), vec_of(inverse + 4), normal.y), vec_of(inverse + 8), normal.z);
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

// Flies the lanes in `active` and writes their ends to the batch. Returns those that have yet to finish.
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
        Sweeps next = responses(*sweeps, &hits, end, contacts);
#define TAKE(name) sweeps->name = vec_choose(active, next.name, sweeps->name)
        TAKE(position), TAKE(velocity), TAKE(change), TAKE(lift), TAKE(support);
        sweeps->span = active ? next.span : sweeps->span;
        sweeps->contacts -= active;
    }
    return active | unsettled;
}
