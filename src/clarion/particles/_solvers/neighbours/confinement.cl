// Moves the particles of a model on a grid through a whole step, among the colliders and within its tank.
#pragma once
#include "neighbours.cl"

#define MOST_RETURNS 4

INLINE Substep whole_step(const System *system) {
    Substep part = {system->params->uniforms.dt, 0, 1};
    return part;
}

// Takes a waiting particle to its birthplace, and shortens `part` to what is left. Returns what the forces then add.
INLINE float3 fly_from_birth(const System *system, float4 point, float3 *position, float3 velocity, Substep *part) {
    float since = fmax(system->age[as_uint(point.w) & ~FRESH], 1e-3f * part->dt);
    *position += velocity * (part->dt - since);
    part->from = 1 - since / part->dt, part->dt = since;
    return forced_change(system, point, velocity, *part);
}

// The grid slows a particle from one cell before a wall, so coming that near counts as its contact.
INLINE void note_slowing(const System *system, float3 position, float elapsed, float3 velocity, float cell, Substep part,
                         Impact *impact) {
#ifdef HAS_IMPACTS
    Walls nearby;
    clear_walls(&nearby);
    WallSearch search = {&nearby, position, cell, elapsed, true, ALL_COLLIDERS};
    find_walls(system, &search);
    note_arrival(system, &nearby, position, velocity, cell, part, impact);
#endif
}

// Moves a particle at its velocity and by `shift`, with continuous collision. The shift is no part of its velocity.
// A slanted wall may lead it out of the tank. The way back is swept too, as going straight could cross that wall.
INLINE bool sweep_in_tank(const System *system, float3 *position, float3 *velocity, float3 shift, Substep part,
                          float3 low, float3 high, Impact *impact) {
    float3 end = *position + *velocity * part.dt + shift;
    confine(&end, velocity, low, high);
#pragma unroll 1
    for (int round = 0; round < MOST_RETURNS; round++) {
        float3 before = (end - *position) / part.dt, after = before;
        Impact found = *impact;
        if (!drift(system, position, &after, part, &found)) return *impact = found, false;
        if (round == 0 && any(after != before)) {
            float3 away = normalize(after - before);
            *velocity += away * fmax(dot(after - *velocity, away), 0.0f);
            *impact = found;
        }
        end = *position;
        confine(&end, velocity, low, high);
        if (!(fast_distance(end, *position) > 0.01f * system->params->model.spacing)) break;
        part.from = part.until, part.dt *= 1e-3f;  // the colliders stay where they have ended up
    }
    return true;
}

// As `sweep_in_tank`, but quick for a particle that has `room` to move without meeting a collider.
INLINE bool travel_in_tank(const System *system, float3 *position, float3 *velocity, float3 shift, Substep part,
                           float room, float margin, Impact *impact) {
    float3 travel = *velocity * part.dt + shift;
    float3 low = vload3(0, system->params->model.low), high = vload3(0, system->params->model.high);
    if (!COLLIDER_COUNT || dot(travel, travel) < room * room) {
        *position += travel;
        confine(position, velocity, low + margin, high - margin);
        return true;
    }
    bool lives = sweep_in_tank(system, position, velocity, shift, part, low + margin, high - margin, impact);
    confine(position, velocity, low + 0.25f * margin, high - 0.25f * margin);
    return lives;
}
