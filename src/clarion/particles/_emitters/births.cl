// Decides which slots are born in a step, and writes the newborns to storage before their batch is loaded.
#pragma once
#include "../_core/batch.cl"
#include "emitters.cl"

INLINE constant Emitter *emitters_of(constant Parameters *params) { return (constant Emitter *)(params + 1); }

// Free slots outside the pools. The step's n-th birth takes the n-th of them, so timing plays no part.
INLINE mask vacancies(const Storage *storage, constant Parameters *params, uint first) {
    return (LANES_AT(lane, storage->age, first) < 0.0f) & (slots_from(first) >= params->uniforms.pool_end);
}

// Whether the clock respawns any of `count` slots, the first of which is in the pool.
INLINE bool clock_is_due(constant Clock *clock, uint first, uint count) {
    uint last = min(first + count, clock->size) - 1;
    if (first < clock->cursor && clock->cursor <= last) return true;
    return clock->cursor - 1 - last + (last < clock->cursor ? 0 : clock->size) < clock->born;
}

// A quick test of whether a pool may respawn any of these slots.
INLINE bool pool_is_due(const Storage *storage, constant Parameters *params, uint first) {
    if (first >= params->uniforms.pool_end) return false;
    if (!storage->age) return clock_is_due(&params->clock, first + storage->shift, LANES);
    lane age = LANES_AT(lane, storage->age, first);
    lane lifetime = storage->lifetime ? LANES_AT(lane, storage->lifetime, first) : (lane)params->uniforms.lifetime;
    return ANY((age < 0.0f) | (age + params->uniforms.dt >= lifetime));
}

// The births that a tile takes, as numbers among the step's births.
typedef struct { uint next, end, total; } Allocation;

INLINE void spawn(const Storage *storage, constant Parameters *params, global const uint *tables, uint slot,
                 Allocation *allocation) {
    constant StepUniforms *uniforms = &params->uniforms;
    constant Emitter *emitter = emitters_of(params);
    uint generation, whole = slot + storage->shift;
    int site = -1;  // in a layer of a hose
    float when;  // the fraction of the step; negative for any
    if (!storage->age) {
        constant Clock *clock = &params->clock;
        uint since = clock->cursor - 1 - whole + (whole < clock->cursor ? 0 : clock->size);
        if (whole >= clock->size || since >= clock->born) return;
#if !CROWD
        if (!is_finite((float3)(storage->x[slot], storage->y[slot], storage->z[slot]))) count_lost(storage->losses, 1);
#endif
        generation = clock->lap + (whole < clock->cursor);
        when = max(1 - (since * clock->interval + clock->youngest) / uniforms->dt, 0.0f);
    } else if (slot < uniforms->pool_end) {
        while (whole >= emitter->pool_end) emitter++;
        float age = storage->age[slot], lifetime = storage->lifetime ? storage->lifetime[slot] : uniforms->lifetime;
        // In a crowd the last life's entry must go first, so a slot is born again only once it is free.
        if (!emitter->enabled || (age >= 0 && (CROWD || age + uniforms->dt < lifetime))) return;
        generation = storage->generation[slot] + 1;
        when = age < 0 ? -1 : max((lifetime - age) / uniforms->dt, 0.0f);
    } else {
        if (allocation->next >= allocation->end || storage->age[slot] >= 0) return;
        // If there is no room for all, those that go ahead are spread evenly over emitters and time.
        uint birth = allocation->next++;
        if (allocation->total < uniforms->births) birth = (ulong)birth * uniforms->births / allocation->total;
        for (; birth >= emitter->births; emitter++) birth -= emitter->births;
        generation = storage->generation[slot] + 1;
        when = birth < emitter->burst ? emitter->burst_at
                                      : emitter->first_at + (birth - emitter->burst) * emitter->birth_gap;
        if (CROWD && emitter->sites && birth >= emitter->burst)
            site = (emitter->first_site + birth - emitter->burst) % emitter->sites;
    }

    RandomState rng = random_state(uniforms->seed, whole, generation);
    float any_time = sample_uniform(&rng);
    when = uniforms->filling ? 0 : when < 0 ? any_time : min(when, 1.0f);
    Newborn born = emit(&rng, emitter, uniforms, tables, site, when);
    // A new pool's ages are staggered, so that it respawns at a steady rate.
    if (uniforms->filling && born.lifetime < INFINITY)
        born.age = born.lifetime * min((float)(emitter->pool_end - 1 - whole) / emitter->pool, 0.999999f);
    store_newborn(storage, slot, generation, born);
}
