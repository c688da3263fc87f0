// Applies collisions to a batch that has moved freely. It is for particles that are stored by slot.
#pragma once
#include "../_storage/batch.cl"
#include "collisions.cl"

// The part of a Sweep that can change among still meshes.
typedef struct {
    Vec position, velocity, change, lift, support;
    lane span;
    mask contacts;  // the number of each lane's next contact, from 1
    Impacts impacts;
} Sweeps;

// Finishes some of the `active` lanes together, and takes the others part of the way.
HOOK void sweep_lanes(const System *system, Sweeps *sweeps, Batch *batch, mask *active);

// Sweeps a particle to the end of the step. A straight path in the space of a collider that turns is a poor fit to the
// true one, so the step is divided while any does.
INLINE_ON_GPU bool sweep_in_substeps(const System *system, Sweep *sweep, int contacts, Impact *impact,
                                     Screening *screening) {
    constant StepUniforms *uniforms = &system->params->uniforms;
    uint substeps = 1;
    EACH_COLLIDER(k) substeps = max(substeps, collider_at(system, k)->substeps);
    float elapsed = sweep->span < uniforms->dt ? 1 - sweep->span * uniforms->per_dt : 0;
#pragma unroll 1
    for (uint next = min((uint)(elapsed * substeps) + 1, substeps);; next++) {
        float until = next < substeps ? fmax((float)next / substeps, elapsed) : 1;
        float later = next < substeps ? (1 - until) / (1 - elapsed) : 0;  // the share that is left for other substeps
        float4 rest = (float4)(sweep->change, sweep->span) * later;
        sweep->change -= rest.xyz, sweep->span -= rest.w;
        if (!sweep_particle(system, sweep, elapsed, until, contacts, impact, screening)) return false;
        if (next == substeps) return true;
        sweep->change = rest.xyz, sweep->span = rest.w;
        sweep->lift = sweep->support = 0;
        elapsed = until;
    }
}

// A surface's reaction is applied until the step ends, and a lift is free, so either could add a little energy.
// This slows a particle to the speed that the forces' work accounts for, give or take the rounding of its position.
INLINE void limit_energy(Batch *batch, mask passive, const Motion *motion) {
    Vec start = motion->start, velocity = motion->velocity, change = motion->change;
    lane span = motion->span;
    lane work = vec_dot(change, vec_sub(batch->position, start)) + 1e-6f * vec_length(change) * vec_length(start);
    lane allowed = 1.000002f * vec_dot(velocity, velocity) * span + 2 * work;
    lane present = vec_dot(batch->velocity, batch->velocity) * span;
    mask slows = passive & (present > greater(allowed, 0.0f));
    batch->velocity = vec_scale(batch->velocity, slows ? native_sqrt(greater(allowed, 0.0f) / present) : (lane)1.0f);
}

// Returns the lanes that no collider has done work on.
INLINE mask sweep_each_lane(const System *system, Batch *batch, Sweeps left, mask active, mask passive,
                            Impacts *impacts, Screening *screening) {
    Batch swept = *batch;  // indexing a copy leaves the batch itself in registers
    EACH_LANE(k) {
        if (!UINT_OF(active, k)) continue;
        Sweep sweep = {vec_get(&left.position, k), vec_get(&left.velocity, k), vec_get(&left.change, k),
                       FLOAT_OF(left.span, k), vec_get(&left.lift, k), (float3)0, vec_get(&left.support, k)};
        Impact impact = impact_in_lane(impacts, k);
        if (!sweep_in_substeps(system, &sweep, UINT_OF(left.contacts, k), &impact, screening))
            UINT_OF(swept.alive, k) = 0;
        set_impact(impacts, k, impact);
        if (sweep.driven) UINT_OF(passive, k) = 0;
        vec_set(&swept.position, k, sweep.position);
        vec_set(&swept.velocity, k, sweep.velocity);
    }
    *batch = swept;
    return passive;
}

// Only the lanes that are near a collider are swept.
INLINE void collide(const System *system, Batch *batch, Motion *motion) {
    float dt = system->params->uniforms.dt;
    batch->alive &= !motion->lost;
    mask near = 0;
    broad_phase(system, motion->start, batch->position, false, &near);
    // A newborn starts part of the way through the step, when a moving collider is at neither of its ends.
    EACH_COLLIDER(k) if (collider_at(system, k)->moves) near |= motion->span < dt;
    near &= batch->alive;
#ifdef HAS_HELD
    near &= motion->span > 0.0f;
#endif
    if (!ANY(near) || dt == 0) return;
    mask passive = near;
    Sweeps sweeps = {motion->start, motion->velocity, motion->change, vec_zero(), vec_zero(), motion->span, (mask)1,
                     motion->impacts};
    sweep_lanes(system, &sweeps, batch, &near);
    motion->impacts = sweeps.impacts;
    if (ANY(near)) passive = sweep_each_lane(system, batch, sweeps, near, passive, &motion->impacts, motion->screening);
    limit_energy(batch, passive, motion);
    motion->lost |= lanes_not_finite(batch);
}
