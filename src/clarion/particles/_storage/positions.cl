// Particles that are stored by slot, with an array for each coordinate.
#pragma once
#include "batch.cl"

// Modules with arrays of their own move them to and from a batch.
HOOK void on_load(const System *system, Batch *batch);
HOOK void on_store(const System *system, const Batch *batch);

INLINE void read_position(const System *system, uint slot, float3 *position, float3 *velocity) {
    *position = (float3)(system->x[slot], system->y[slot], system->z[slot]);
}

INLINE void set_position(const System *system, uint slot, float3 position) {
    system->x[slot] = position.x;
    system->y[slot] = position.y;
    system->z[slot] = position.z;
}

INLINE void position_at_birth(const System *system, uint slot, const Newborn *born) {
    set_position(system, slot, born->position);
}

INLINE bool slot_is_hidden(const System *system, uint slot) {
    return !is_finite((float3)(system->x[slot], system->y[slot], system->z[slot]));
}

// Loads the batch `elapsed` seconds older than it is stored. Returns false, with the rest unread, if all of it is dead.
INLINE bool load_batch(const System *system, Batch *batch, uint first, float elapsed, bool known_full) {
    constant Parameters *params = system->params;
    batch->first = batch->index = first;
    if (system->age) {
        batch->age = LANES_AT(lane, system->age, first) + elapsed;
        batch->alive = known_full ? (mask)-1 : batch->age >= 0.0f;
        if (!known_full && !ANY(batch->alive)) return false;
    } else {
        constant Clock *clock = &params->clock;
        uint whole = first + system->shift;
        if (!known_full && whole >= clock->size) return false;
        lane births = to_lane(WIDE(as_int)(births_since(clock, slots_from(whole))));
        batch->age = births * clock->interval + clock->youngest;
        batch->alive = known_full ? (mask)-1 : slots_from(whole) < clock->size;
    }
    batch->lifetime = lifetimes_at(system, first);
    batch->position = vec(LANES_AT(lane, system->x, first), LANES_AT(lane, system->y, first),
                          LANES_AT(lane, system->z, first));
    batch->velocity = vec(0.0f, 0.0f, 0.0f);
    on_load(system, batch);
    return true;
}

INLINE void store_batch(const System *system, const Batch *batch) {
    uint first = batch->first;
    LANES_AT(lane, system->x, first) = batch->position.x;
    LANES_AT(lane, system->y, first) = batch->position.y;
    LANES_AT(lane, system->z, first) = batch->position.z;
    on_store(system, batch);
    if (system->age) LANES_AT(lane, system->age, first) = batch->alive ? batch->age : (lane)DEAD;
}
