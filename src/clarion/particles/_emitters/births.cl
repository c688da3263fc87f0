// Decides which slots are born in a step, and writes the newborns to storage before their batch is loaded.
#pragma once
#include "../_storage/tile.cl"
#include "emitters.cl"

// Sets `site` if the emitter's birth of this number has a fixed place in a layer.
HOOK void place_in_layer(const System *system, constant Emitter *emitter, uint birth, int *site);

// Called before a pool's slot is born again while its particle is still alive.
HOOK void before_respawn(const System *system, uint slot);
// Called once a newborn is stored. It is born `early` seconds before the step's end, unless this clears `lives`.
HOOK void after_birth(const System *system, uint slot, uint index, float early, bool *lives);
// Births from events follow the others. These add their number, and give the birth of that number among them.
HOOK void count_event_births(const System *system, uint *births);
HOOK void spawn_from_event(const System *system, Tile *tile, uint slot, uint birth);

// The emitters follow the other parameters, so that their number is no part of the program.
INLINE constant Emitter *emitters_of(const System *system) { return (constant Emitter *)(system->params + 1); }

// Free slots outside the pools. The step's n-th birth takes the n-th of them, so timing plays no part.
INLINE mask free_slots(const System *system, uint first) {
    return (LANES_AT(lane, system->age, first) < 0.0f) & (slots_from(first) >= system->params->uniforms.pool_end);
}

// A quick test of whether a pool may respawn any of these slots.
INLINE bool pool_may_respawn(const System *system, uint first) {
    constant StepUniforms *uniforms = &system->params->uniforms;
    if (first >= uniforms->pool_end) return false;
    if (!system->age) return clock_respawns(&system->params->clock, first + system->shift, LANES);
    lane age = LANES_AT(lane, system->age, first);
    lane lifetime = system->lifetime ? LANES_AT(lane, system->lifetime, first) : (lane)uniforms->lifetime;
    return ANY((age < 0.0f) | (age + uniforms->dt >= lifetime));
}

// Stores a newborn, and returns the index of its position. An emitter rejects a birth by giving it no lifetime, and the
// result is then UINT_MAX. The slot's generation still advances, so that the next try has other random numbers.
INLINE uint admit_newborn(const System *system, uint slot, uint generation, Newborn born) {
#ifdef HAS_KILLS
    if (born.lifetime <= 0) {
        system->generation[slot] = generation;
        system->age[slot] = 0;
        free_slot(system, slot);
        return UINT_MAX;
    }
#endif
    return store_newborn(system, slot, generation, born);
}

INLINE void finish_birth(const System *system, uint slot, uint index, float when) {
    bool lives = true;
    if (index != UINT_MAX) after_birth(system, slot, index, (1 - when) * system->params->uniforms.dt, &lives);
    if (!lives) free_slot(system, slot);
}

INLINE_ON_GPU void spawn(const System *system, uint slot, Tile *tile) {
    Allocation *allocation = &tile->births;
    constant StepUniforms *uniforms = &system->params->uniforms;
    constant Emitter *emitter = emitters_of(system);
    uint generation, whole = slot + system->shift;
    int site = -1;  // its place in a layer that a hose pours, if it has one
    float when;     // the fraction of the step; negative means a random one
    if (!system->age) {
        constant Clock *clock = &system->params->clock;
        uint since = clock->cursor - 1 - whole + (whole < clock->cursor ? 0 : clock->size);
        if (whole >= clock->size || since >= clock->born) return;
        if (slot_is_hidden(system, slot)) count_lost(losses_of(system), 1);
        generation = clock->lap + (whole < clock->cursor);
        when = max(1 - (since * clock->interval + clock->youngest) / uniforms->dt, 0.0f);
    } else if (slot < uniforms->pool_end) {
        while (whole >= emitter->pool_end) emitter++;
        float age = system->age[slot], lifetime = system->lifetime ? system->lifetime[slot] : uniforms->lifetime;
#ifdef HAS_HELD
        if (age >= 0) lifetime += system->held[slot];
#endif
        // A slot is born again in the very step in which it dies, unless a sorted entry must be dropped first.
        if (!emitter->enabled || (age >= 0 && (IS_SORTED || age + uniforms->dt < lifetime))) return;
        if (age >= 0) before_respawn(system, slot);
        generation = system->generation[slot] + 1;
        when = age < 0 ? -1 : max((lifetime - age) / uniforms->dt, 0.0f);
    } else {
        if (allocation->next >= allocation->end || system->age[slot] >= 0) return;
        // If there is no room for all, those that go ahead are spread evenly over emitters and time.
        uint birth = allocation->next++;
        if (allocation->total < allocation->wanted) birth = (ulong)birth * allocation->wanted / allocation->total;
#ifdef HAS_EVENT_BIRTHS
        if (birth >= uniforms->births) {
            spawn_from_event(system, tile, slot, birth - uniforms->births);
            return;
        }
#endif
        for (; birth >= emitter->births; emitter++) birth -= emitter->births;
        generation = system->generation[slot] + 1;
        when = birth < emitter->burst ? emitter->burst_at
                                      : emitter->first_at + (birth - emitter->burst) * emitter->birth_gap;
        place_in_layer(system, emitter, birth, &site);
    }

    RandomState rng = random_state(uniforms->seed, whole, generation);
    float any_time = sample_uniform(&rng);
    when = uniforms->filling ? 0 : when < 0 ? any_time : min(when, 1.0f);
    Newborn born = emit(system, &rng, emitter, site, when);
    // A new pool's ages are staggered, so that it respawns at a steady rate.
    if (uniforms->filling && born.lifetime < INFINITY)
        born.age = born.lifetime * min((float)(emitter->pool_end - 1 - whole) / emitter->pool, 0.999999f);
    finish_birth(system, slot, admit_newborn(system, slot, generation, born), when);
}

INLINE void spawn_batch(const System *system, Tile *tile, uint first) {
    tile->late = 0.0f;
    if (pool_may_respawn(system, first) || (tile->births.next < tile->births.end && ANY(free_slots(system, first)))) {
#pragma unroll 1
        for (uint slot = first; slot < first + LANES; slot++) spawn(system, slot, tile);
    }
}

// How many of the tile's free slots come before this work-item's. The whole group must call it.
INLINE uint free_slots_before(mask is_free, local uint *bits) {
    uint index = get_local_id(0) * LANES, own = 0, before = 0;
    if (get_local_id(0) < TILE / 32) bits[get_local_id(0)] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_LANE(k) own |= (UINT_OF(is_free, k) & 1) << k;
    if (own) atomic_or(bits + index / 32, own << index % 32);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint word = 0; word < index / 32; word++) before += popcount(bits[word]);
    return before + popcount(bits[index / 32] & ((1u << index % 32) - 1));
}

// `allocated` holds each tile's first birth, then the number of births that found room. `scratch` has a bit per slot.
INLINE void take_births(const System *system, Tile *tile, local uint *scratch) {
    tile->births.wanted = system->params->uniforms.births;
    count_event_births(system, &tile->births.wanted);
    if (tile->births.wanted) {
        tile->births.next = system->allocated[get_group_id(0)];
        tile->births.end = system->allocated[get_group_id(0) + 1];
        tile->births.total = system->allocated[get_num_groups(0)];
    }
#if !SERIAL_TILES
    if (tile->births.next < tile->births.end)
        tile->births.next += free_slots_before(free_slots(system, tile->first), scratch);
#endif
}

INLINE void return_freed_slots(const System *system, const Tile *tile) {
    if (tile->freed) atomic_add(system->free_counts + get_group_id(0), tile->freed);
}
