// Continuous collision. A path is tested in each collider's own space, so a moving collider sweeps particles too.
#pragma once
#include "contact.cl"
#ifdef HAS_MESH
#include "mesh_contact.cl"
#endif

// The arguments that only a mesh's functions take.
#define NO_ARRAYS(field)
#define WITH_ARRAYS(field) , mesh_arrays(field##_nodes, field##_triangles, field##_earlier), elapsed, until

// Where colliders leave a particle no room, that of the lower rank passes over it. What stands still outranks what
// moves, so a floor holds. A mesh outranks a solid, which can push the particle out again later.
#define STILL_MESH_RANK 1
#define RANK_NO_ARRAYS(field, index) (params->field.moves ? -1000 - (index) : 0)
#define RANK_WITH_ARRAYS(field, index) (params->field.moves || field##_earlier ? -1 - (index) : STILL_MESH_RANK)

// How far a particle goes to stay where it is on a surface. Until time has passed it is taken to be at the contact:
// the trip to a mesh's space and back errs the same way each time, which would work a trapped particle through.
INLINE float3 ride_surface(const Sweep *sweep, const Hit *hit, float began, float elapsed, float until) {
    Frame now = frame_at(hit->frames, elapsed), last = frame_at(hit->frames, until);
    if (hit->contact.lift >= 0 && elapsed > began) return frame_point(last, hit->contact.ride) - sweep->position;
    float3 travel = last.origin - now.origin + (frame_vector(last, hit->contact.ride) - frame_vector(now, hit->contact.point));
    return hit->contact.lift < 0 ? travel + sweep->lift : travel;
}

// Flies one particle from the fraction `elapsed` of the step to the fraction `until`. False if it is killed.
// `contacts` is the number of its next contact in the step, from 1.
INLINE bool sweep_particle(Sweep *sweep, constant Parameters *params, float elapsed, float until, int contacts MESH_PARAMETERS) {
    // A path is straight in each collider's own space. It goes on from where it was cut there, and not from its place
    // in the world, which may be a little way through a collider that turns.
#define BEGIN_PATH(kind, field, extra) \
    float3 field##_from = to_own_space(params->field.frames, params->field.moves, elapsed, sweep->position);
    EACH_COLLIDER(BEGIN_PATH)
    float began = elapsed;
    int least_rank = INT_MIN;
#pragma unroll 1
    for (;; contacts++) {
        float3 mean = contacts > FREE_CONTACTS ? sweep->carried : sweep->velocity + 0.5f * sweep->change;
        float3 end = sweep->position + (mean * sweep->span + sweep->lift);
        Hit hit;
        hit.contact.when = 2;
        int index = 0;
#define TEST(kind, field, extra)                                                             \
        float3 field##_to = to_own_space(params->field.frames, params->field.moves, until, end); \
        if ((RANK_##extra(field, index) >= least_rank || params->field.kill)                 \
            && kind##_contact(&params->field, field##_from, field##_to, &hit.contact extra(field))) { \
            hit.frames = params->field.frames;                                               \
            hit.bounce = params->field.bounce, hit.friction = params->field.friction;        \
            hit.kill = params->field.kill, hit.moves = params->field.moves;                  \
            hit.rank = RANK_##extra(field, index);                                           \
        }                                                                                    \
        index++;
        EACH_COLLIDER(TEST)
        if (hit.contact.when > 1) {
            sweep->position = end;
            break;
        }
        if (hit.kill) return false;
#define CUT_PATH(kind, field, extra) field##_from = mix(field##_from, field##_to, hit.contact.when);
        EACH_COLLIDER(CUT_PATH)
        elapsed = respond(sweep, &hit, end, elapsed, until, contacts, params->uniforms.per_dt);
        if (contacts > FREE_CONTACTS) least_rank = hit.rank;
        // A solid that it is buried in would push it through the other surface, so that one has the last word.
        if (contacts >= MOST_CONTACTS + sweep->buried) {
            if (hit.rank == STILL_MESH_RANK) break;
            sweep->lift = ride_surface(sweep, &hit, began, elapsed, until);
            sweep->carried = 0;
            least_rank++;  // Only a higher rank can stop it now, so the loop ends.
        }
    }
    sweep->velocity += sweep->change;
    return true;
}

// Flies a particle to the end of the step. A straight path in the space of a collider that turns is a poor fit to the
// true one, so the step is divided while any does.
INLINE bool sweep_in_substeps(Sweep *sweep, constant Parameters *params, int contacts MESH_PARAMETERS) {
    uint substeps = 1;
#define DIVIDE(kind, field, extra) substeps = max(substeps, params->field.substeps);
    EACH_COLLIDER(DIVIDE)
    float elapsed = sweep->span < params->uniforms.dt ? 1 - sweep->span * params->uniforms.per_dt : 0;
#pragma unroll 1
    for (uint next = min((uint)(elapsed * substeps) + 1, substeps);; next++) {
        float until = next < substeps ? fmax((float)next / substeps, elapsed) : 1;
        float later = next < substeps ? (1 - until) / (1 - elapsed) : 0;  // the share that is left for other substeps
        float4 rest = (float4)(sweep->change, sweep->span) * later;
        sweep->change -= rest.xyz, sweep->span -= rest.w;
        if (!sweep_particle(sweep, params, elapsed, until, contacts MESH_ARGUMENTS)) return false;
        if (next == substeps) return true;
        sweep->change = rest.xyz, sweep->span = rest.w;
        sweep->lift = sweep->support = 0;
        elapsed = until;
    }
}

#if defined(HAS_MESH) && LANES >= 8
#include "batch_sweep.cl"
#endif

// A surface's reaction is applied until the step ends, and a lift is free, so either could add a little energy.
// This slows a particle to the speed that the forces' work accounts for, give or take the rounding of its position.
INLINE void limit_energy(Batch *batch, mask passive, Vec start, Vec velocity, Vec change, lane span) {
    lane work = vec_dot(change, vec_sub(batch->position, start)) + 1e-6f * vec_length(change) * vec_length(start);
    lane allowed = 1.000002f * vec_dot(velocity, velocity) * span + 2 * work;
    lane present = vec_dot(batch->velocity, batch->velocity) * span;
    mask slows = passive & (present > greater(allowed, 0.0f));
    batch->velocity = vec_scale(batch->velocity, slows ? native_sqrt(greater(allowed, 0.0f) / present) : (lane)1.0f);
}

// Corrects a batch that has flown freely from `start`. Only lanes near a collider take the scalar path.
INLINE void collide(Batch *batch, constant Parameters *params, Vec start, Vec velocity, Vec change,
                    lane span MESH_PARAMETERS) {
    mask near = 0;
    // A newborn starts part of the way through the step, when a moving collider is at neither of its ends.
    mask late = span < params->uniforms.dt;
#define NEAR(kind, field, extra)                                                                             \
    near |= kind##_near(&params->field, vec_transform(params->field.frames + FROM_WORLD_AT_START, start),    \
                        vec_transform(params->field.frames + FROM_WORLD_AT_END, batch->position));           \
    if (params->field.moves) near |= late;
    EACH_COLLIDER(NEAR)
    near &= batch->alive;
    if (!ANY(near) || params->uniforms.dt == 0) return;
    mask passive = near;
#if defined(HAS_MESH) && LANES >= 8
    Vec zero = vec(0.0f, 0.0f, 0.0f);
    Sweeps sweeps = {start, velocity, change, zero, zero, span, (mask)1};
    near = sweep_batch(&sweeps, near, batch, params MESH_ARGUMENTS);
    if (!ANY(near)) {
        limit_energy(batch, passive, start, velocity, change, span);
        return;
    }
    Sweeps left = sweeps;
#endif
    Batch struck = *batch;  // indexing a copy leaves the batch itself in registers
    EACH_LANE(k) {
        if (!UINT_OF(near, k)) continue;
#if defined(HAS_MESH) && LANES >= 8
        Sweep sweep = {vec_get(&left.position, k), vec_get(&left.velocity, k), vec_get(&left.change, k),
                         FLOAT_OF(left.span, k), vec_get(&left.lift, k), (float3)0, vec_get(&left.support, k)};
        int contacts = UINT_OF(left.contacts, k);
#else
        Sweep sweep = {vec_get(&start, k), vec_get(&velocity, k), vec_get(&change, k), FLOAT_OF(span, k),
                         (float3)0, (float3)0, (float3)0};
        int contacts = 1;
#endif
        if (!sweep_in_substeps(&sweep, params, contacts MESH_ARGUMENTS)) UINT_OF(struck.alive, k) = 0;
        if (sweep.driven) UINT_OF(passive, k) = 0;
        vec_set(&struck.position, k, sweep.position);
        vec_set(&struck.velocity, k, sweep.velocity);
    }
    *batch = struck;
    limit_energy(batch, passive, start, velocity, change, span);
}
