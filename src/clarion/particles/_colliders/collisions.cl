// Continuous collision. A path is tested in each collider's own space, so a moving collider sweeps particles too.
// Each shape is a module, whose hooks are given the number of its collider.
#pragma once
#include "../_storage/batch.cl"
#include "contact.cl"

// Unrolling keeps a few colliders' paths in registers. Many would not fit there, and would take minutes to compile.
#if COLLIDER_COUNT <= 8
#define EACH_COLLIDER(number) _Pragma("unroll") for (int number = 0; number < COLLIDER_COUNT; number++)
#else
#define EACH_COLLIDER(number) _Pragma("unroll 1") for (int number = 0; number < COLLIDER_COUNT; number++)
#endif

// A particle's path up to its next contact.
typedef struct {
    float3 from[COLLIDER_COUNT + 1], to[COLLIDER_COUNT + 1];  // in each collider's own space; C has no empty arrays
    float elapsed, until;  // as fractions of the step
    int least_rank;        // the lowest rank of a collider that may stop it
    Hit *hit;              // the earliest so far
    Screening *screening;
} Path;

// Adds to `near` the lanes whose paths over the whole step may hit the shape.
HOOK void broad_phase(const System *system, Vec start, Vec end, bool solids_only, mask *near);
// Records where one path first hits the shape, if that is its earliest contact.
HOOK void narrow_phase(const System *system, Path *path);

// Where colliders leave a particle no room, the one of lower rank passes through it. What stands still outranks what
// moves, so a floor holds. A mesh outranks a solid, which can push the particle out again later.
#define STILL_MESH_RANK 1

INLINE int solid_rank(const System *system, int number) {
    return collider_at(system, number)->moves ? -1000 - number : 0;
}

INLINE bool may_stop(const System *system, int number, const Path *path, int rank) {
    return rank >= path->least_rank || collider_at(system, number)->kill;
}

INLINE void record_hit(const System *system, int number, Path *path, int rank) {
    constant Collider *collider = collider_at(system, number);
    Hit *hit = path->hit;
    hit->frames = collider->frames;
    hit->bounce = collider->bounce, hit->friction = collider->friction;
    hit->kill = collider->kill, hit->moves = collider->moves;
    hit->rank = rank, hit->number = number;
}

INLINE float3 in_own_space(const System *system, int number, float elapsed, float3 p) {
    return to_own_space(collider_at(system, number)->frames, collider_at(system, number)->moves, elapsed, p);
}

// How far a particle goes to stay where it is on a surface. Until time has passed it is taken to be at the contact:
// the trip to a mesh's space and back errs the same way each time, which would work a trapped particle through.
INLINE float3 ride_surface(const Sweep *sweep, const Hit *hit, float began, float elapsed, float until) {
    Frame now = frame_at(hit->frames, elapsed), last = frame_at(hit->frames, until);
    if (hit->contact.lift >= 0 && elapsed > began) return frame_point(last, hit->contact.ride) - sweep->position;
    float3 travel = last.origin - now.origin
                    + (frame_vector(last, hit->contact.ride) - frame_vector(now, hit->contact.point));
    return hit->contact.lift < 0 ? travel + sweep->lift : travel;
}

// Keeps the contact in `impact` if it is the hardest so far, or the particle's last.
INLINE void note_impact(const System *system, Sweep sweep, const Hit *hit, float3 end, float elapsed, float until,
                        Impact *impact) {
#ifdef HAS_IMPACTS
    constant StepUniforms *uniforms = &system->params->uniforms;
    float whole_span = sweep.span;
    advance_to_contact(&sweep, end, hit->contact.when);
    Surface surface = surface_at(hit, sweep.position, whole_span, mix(elapsed, until, hit->contact.when), until,
                                 uniforms->per_dt);
    float speed = fmax(dot(surface.velocity - sweep.velocity, surface.normal), 0.0f);
    if (speed <= impact->speed && !hit->kill) return;
    Impact harder = {sweep.position + surface.last_normal * surface.depth, surface.normal,
                     rebound(&sweep, &surface).velocity + surface.velocity, speed,
                     sweep.span + (1 - until) * uniforms->dt, hit->number};
    *impact = harder;
#endif
}

// Sweeps one particle from the fraction `elapsed` of the step to the fraction `until`. Returns false if it is killed
// or deferred. `contacts` is the number of its next contact in the step, from 1.
INLINE bool sweep_particle(const System *system, Sweep *sweep, float elapsed, float until, int contacts,
                           Impact *impact, Screening *screening) {
    // A path is straight in each collider's own space. It goes on from where it was cut there, and not from its place
    // in the world, which may be a little way through a collider that turns.
    Path path;
    EACH_COLLIDER(k) path.from[k] = in_own_space(system, k, elapsed, sweep->position);
    path.until = until, path.least_rank = INT_MIN, path.screening = screening;
    float began = elapsed;
#pragma unroll 1
    for (;; contacts++) {
        float3 mean = contacts > FREE_CONTACTS ? sweep->carried : sweep->velocity + 0.5f * sweep->change;
        float3 end = sweep->position + (mean * sweep->span + sweep->lift);
        Hit hit;
        hit.contact.when = 2;
        path.hit = &hit, path.elapsed = elapsed;
        EACH_COLLIDER(k) path.to[k] = in_own_space(system, k, until, end);
        narrow_phase(system, &path);
        if (is_deferred(screening)) return false;
        if (hit.contact.when > 1) {
            sweep->position = end;
            break;
        }
        note_impact(system, *sweep, &hit, end, elapsed, until, impact);
        if (hit.kill) return false;
        EACH_COLLIDER(k) path.from[k] = mix(path.from[k], path.to[k], hit.contact.when);
        elapsed = respond(system, sweep, &hit, end, elapsed, until, contacts);
        if (contacts > FREE_CONTACTS) path.least_rank = hit.rank;
        // A solid that it is buried in would push it through the other surface, so that surface comes last.
        if (contacts >= MOST_CONTACTS + sweep->buried) {
            if (hit.rank == STILL_MESH_RANK) break;
            sweep->lift = ride_surface(sweep, &hit, began, elapsed, until);
            sweep->carried = 0;
            path.least_rank++;  // Only a higher rank can stop it now, so the loop ends.
        }
    }
    sweep->velocity += sweep->change;
    return true;
}
