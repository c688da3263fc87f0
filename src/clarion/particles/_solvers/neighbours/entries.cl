// Particles that are stored as entries, which are sorted by cell in every substep:
//   entry_positions   xyz, and in w the bits of the slot; x is NaN where there is no particle
//   entry_velocities  xyz, and in w a number of the model's own, which is 1 at birth
// Births follow the first `appended` entries. Ages, colours and other attributes stay in the slot.
#pragma once
#include "../../_storage/tile.cl"

#define FRESH 0x80000000u  // marks the slot in an entry that is in its first step

INLINE void append_entry(const System *system, uint slot, Newborn *born) {
    uint entry = born->index = atomic_inc(system->appended);
    float3 upstream = born->position + born->velocity * fmin(born->age, 0.0f);
    system->entry_positions[entry] = (float4)(upstream, as_float(slot | FRESH));
    system->entry_velocities[entry] = (float4)(born->velocity, 1);
}

INLINE void read_entry(const System *system, uint entry, float3 *position, float3 *velocity) {
    *position = system->entry_positions[entry].xyz;
    *velocity = system->entry_velocities[entry].xyz;
}

INLINE void write_entry_position(const System *system, uint entry, float3 position) {
    system->entry_positions[entry].xyz = position;
}

INLINE void write_entry_velocity(const System *system, uint entry, float3 velocity) {
    system->entry_velocities[entry].xyz = velocity;
}

// Lists each live slot's entry. A slot is not used again while an older entry of it is left.
kernel void find_entries(global const float4 *entry_positions, global uint *entries) {
    float4 entry = entry_positions[get_global_id(0)];
    if (!isnan(entry.x)) entries[as_uint(entry.w) & ~FRESH] = get_global_id(0);
}

INLINE bool slot_is_hidden(const System *system, uint slot) { return false; }

// The slot of the particle that is stored at `index`; UINT_MAX if there is none.
INLINE uint slot_at(const System *system, uint index) {
    float4 entry = system->entry_positions[index];
    return isnan(entry.x) ? UINT_MAX : as_uint(entry.w) & ~FRESH;
}

INLINE void add_velocity(const System *system, uint index, float3 velocity) {
    system->entry_velocities[index].xyz += velocity;
}

// Loads the particle in an entry. Returns false if there is none.
INLINE bool load_batch(const System *system, Batch *batch, uint entry, float elapsed, bool known_full) {
    float4 position = system->entry_positions[entry], velocity = system->entry_velocities[entry];
    if (isnan(position.x)) return false;
    batch->index = entry;
    batch->first = as_uint(position.w) & ~FRESH;
    batch->age = system->age[batch->first];
    batch->lifetime = system->lifetime ? system->lifetime[batch->first] : system->params->uniforms.lifetime;
    batch->position = vec(position.x, position.y, position.z);
    batch->velocity = vec(velocity.x, velocity.y, velocity.z);
    return batch->alive = batch->age >= 0;
}

// The solver moves the particles in kernels of its own, so the step kernel only ages each slot.
INLINE bool step_batch(const System *system, Tile *tile, Batch *batch, uint slot) {
    constant StepUniforms *uniforms = &system->params->uniforms;
    float age = system->age[slot] + uniforms->dt;
    if (age < 0) return false;
    bool expires = age >= (system->lifetime ? system->lifetime[slot] : uniforms->lifetime);
    system->age[slot] = age;
    // With AVX-512, `expires ? DEAD : age` becomes a masked load, which can take 200 ns if its page was never read.
    if (expires) {
        system->age[slot] = DEAD;
        tile->freed += slot >= uniforms->pool_end;
    }
    return false;
}
