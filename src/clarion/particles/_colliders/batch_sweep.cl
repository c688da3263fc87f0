// Continuous collision for a CPU's whole batch, among colliders that stand still. It takes each particle through its
// first few contacts with meshes. A lane that meets anything else is handed back to `sweep_particle` of collisions.cl.
#pragma once
#include "batch_collisions.cl"
#include "mesh_lanes.cl"

#define SIMD(name) batch_##name
#include "response.cl"

// Each lane's earliest contact, and the material of the mesh that made it.
typedef struct {
    LaneContact contact;  // its normal is in the space of the last mesh that was tested
    Vec normal;  // in the world; its length is the mesh's own units of height in a metre
    lane bounce, friction;
    mask kills, collider;
} Hits;

INLINE batch_Surface still_surface(const Hits *hits) {
    Vec zero = vec_zero(), normal = vec_unit(hits->normal);
    batch_Surface surface = {
        .normal = normal, .last_normal = normal, .velocity = zero, .change = zero,
        .depth = hits->contact.lift / vec_dot(hits->normal, normal), .bounce = hits->bounce, .friction = hits->friction,
        .buried = (mask)0, .moves = (mask)0, .is_mesh = (mask)-1,
    };
    return surface;
}

INLINE batch_Sweep sweep_at_contact(const Sweeps *sweeps, const Hits *hits, Vec end) {
    batch_Sweep next = {sweeps->position, sweeps->velocity, sweeps->change, sweeps->span, sweeps->lift, vec_zero(),
                        sweeps->support, (mask)0, (mask)0};
    batch_advance_to_contact(&next, end, hits->contact.when);
    return next;
}

// As `note_impact` in collisions.cl.
INLINE void note_impacts(Sweeps *sweeps, mask active, const Hits *hits, Vec end) {
#ifdef HAS_IMPACTS
    batch_Surface surface = still_surface(hits);
    batch_Sweep at = sweep_at_contact(sweeps, hits, end);
    Impacts *kept = &sweeps->impacts;
    lane speed = greater(-vec_dot(at.velocity, surface.normal), 0.0f);
    mask harder = active & ((speed > kept->speed) | hits->kills);
    kept->position = vec_choose(harder, vec_mad(at.position, surface.normal, surface.depth), kept->position);
    kept->normal = vec_choose(harder, surface.normal, kept->normal);
    kept->velocity = vec_choose(harder, batch_rebound(&at, &surface).velocity, kept->velocity);
    kept->speed = harder ? speed : kept->speed;
    kept->early = harder ? at.span : kept->early;
    kept->collider = harder ? hits->collider : kept->collider;
#endif
}

// Moves the lanes in `active` to their contacts, and sets them on their next paths.
INLINE void respond_in_lanes(Sweeps *sweeps, mask active, const Hits *hits, Vec end, int contacts) {
    batch_Surface surface = still_surface(hits);
    batch_Sweep next = sweep_at_contact(sweeps, hits, end);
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

// Clears `usable` if a mesh cannot be met in lanes.
HOOK void check_lanes(const System *system, bool *usable);
// Records the paths' contacts with each mesh. Lanes that are too hard for it are added to `unsettled`.
HOOK void narrow_phase_lanes(const System *system, Vec start, Vec end, mask active, Hits *hits, mask *unsettled);

INLINE void mesh_check_lanes(constant Mesh *self, const System *system, bool *usable, int number, MESH_BUFFERS) {
    if (!wide) *usable = false;
}

INLINE void mesh_narrow_phase_lanes(constant Mesh *self, const System *system, Vec start, Vec end, mask active,
                                    Hits *hits, mask *unsettled, int number, MESH_BUFFERS) {
    constant Collider *collider = collider_at(system, number);
    Vec a = own_start(system, number, start), b = own_start(system, number, end);
    mask near = active & mesh_near(self, a, b);
    if (!ANY(near)) return;
    mask hit = mesh_contacts(self, &a, &b, near, &hits->contact, unsettled, (global const WideTree *)wide, triangles);
    if (!ANY(hit)) return;
    hits->normal = vec_choose(hit, still_normals(collider->frames, hits->contact.normal), hits->normal);
    hits->bounce = hit ? (lane)collider->bounce : hits->bounce;
    hits->friction = hit ? (lane)collider->friction : hits->friction;
    hits->kills = hit ? (mask)-(collider->kill != 0) : hits->kills;
    hits->collider = hit ? (mask)number : hits->collider;
}

// Sweeps the `unfinished` lanes to the end of the step, and writes them to the batch. It leaves those that it cannot.
INLINE void sweep_batch(const System *system, Sweeps *sweeps, Batch *batch, mask *unfinished) {
    bool still = true;
    EACH_COLLIDER(k) still &= !collider_at(system, k)->moves;
    check_lanes(system, &still);
    if (!still) return;
    mask active = *unfinished, unsettled = 0;
#pragma unroll 1
    for (int contacts = 1; contacts <= FREE_CONTACTS && ANY(active); contacts++) {
        Vec mean = vec_mad(sweeps->velocity, sweeps->change, 0.5f);
        Vec end = vec_add(sweeps->position, vec_mad(sweeps->lift, mean, sweeps->span));
        Hits hits = {{(lane)2.0f}};
        mask near_solids = 0;
        broad_phase(system, sweeps->position, end, true, &near_solids);
        unsettled |= active & near_solids;
        narrow_phase_lanes(system, sweeps->position, end, active, &hits, &unsettled);
        active &= !unsettled;
        mask lands = active & (hits.contact.when > 1.0f);
        batch->position = vec_choose(lands, end, batch->position);
        batch->velocity = vec_choose(lands, vec_add(sweeps->velocity, sweeps->change), batch->velocity);
        if (ANY(active & !lands)) note_impacts(sweeps, active & !lands, &hits, end);
        batch->alive &= !(active & hits.kills);
        active &= !lands & !hits.kills;
        if (!ANY(active)) break;
        respond_in_lanes(sweeps, active, &hits, end, contacts);
    }
    *unfinished = active | unsettled;
}
