// The velocities of particles that are stored by slot.
#pragma once
#include "positions.cl"

INLINE void read_velocity(const System *system, uint slot, float3 *position, float3 *velocity) {
    *velocity = (float3)(system->vx[slot], system->vy[slot], system->vz[slot]);
}

INLINE void set_velocity(const System *system, uint slot, float3 velocity) {
    system->vx[slot] = velocity.x;
    system->vy[slot] = velocity.y;
    system->vz[slot] = velocity.z;
}

INLINE void velocity_at_birth(const System *system, uint slot, const Newborn *born) {
    set_velocity(system, slot, born->velocity);
}

INLINE void load_velocity(const System *system, Batch *batch) {
    batch->velocity = vec(LANES_AT(lane, system->vx, batch->first), LANES_AT(lane, system->vy, batch->first),
                          LANES_AT(lane, system->vz, batch->first));
}

INLINE void store_velocity(const System *system, const Batch *batch) {
    LANES_AT(lane, system->vx, batch->first) = batch->velocity.x;
    LANES_AT(lane, system->vy, batch->first) = batch->velocity.y;
    LANES_AT(lane, system->vz, batch->first) = batch->velocity.z;
}

// The slot of the particle that is stored at `index`; UINT_MAX if there is none.
INLINE uint slot_at(const System *system, uint index) { return index; }

INLINE void add_velocity(const System *system, uint index, float3 velocity) {
    system->vx[index] += velocity.x;
    system->vy[index] += velocity.y;
    system->vz[index] += velocity.z;
}
