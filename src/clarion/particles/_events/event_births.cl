// Turns the events that queue.cl has taken for this step into newborns.
#pragma once
#include "../_emitters/births.cl"
#include "event.cl"

#define QUEUE_BUFFERS global const uint *records, global const long *step_ends, global const ulong *counters

// The event behind a birth.
typedef struct {
    constant EventBirths *listener;
    global const Event *event;
    float time;  // in seconds from this step's start; it is negative if the event was too late for an earlier step
} Cause;

// Each event emitter takes its own births off `birth`, until one finds that it is among them.
HOOK void find_cause(const System *system, uint *birth, Cause *cause);
HOOK void inherit_attributes(const System *system, uint slot, const Cause *cause);

INLINE void count_taken_births(constant EventBirths *self, const System *system, uint *births, QUEUE_BUFFERS) {
    *births += counters[TAKEN_BIRTHS];
}

INLINE void find_taken_event(constant EventBirths *self, const System *system, uint *birth, Cause *cause,
                             QUEUE_BUFFERS) {
    if (cause->listener) return;
    if (*birth >= counters[TAKEN_BIRTHS]) {
        *birth -= counters[TAKEN_BIRTHS];
        return;
    }
    size_t place = (counters[TAKEN_FIRST] + *birth / self->births_each) % self->size;
    long ticks = step_ends[place] - (long)upsample(self->step_start[1], self->step_start[0]);
    cause->listener = self;
    cause->event = (global const Event *)(records + place * self->words);
    cause->time = ticks * SECONDS_IN_A_TICK - cause->event->early;
}

// Births head out of the surface after a collision, and otherwise the way that the particle was going.
INLINE Birthplace birthplace_of(RandomState *rng, const Cause *cause, float dt) {
    global const Event *event = cause->event;
    float3 velocity = vload3(0, event->velocity), normal = vload3(0, event->normal);
    float3 scatter = sample_cap(rng, (float3)(0, 0, 1), 2) * (cause->listener->radius * cbrt(sample_uniform(rng)));
    scatter -= normal * (2 * fmin(dot(scatter, normal), 0.0f));
    if (event->collider < 0) normal = dot(velocity, velocity) > 1e-20f ? normalize(velocity) : (float3)(0, 0, 1);
    Birthplace place = {vload3(0, event->position) + scatter, normal, velocity * dt,
                        cause->listener->inherits_color ? unpack_color(event->color) : (float4)1};
    return place;
}

INLINE void spawn_event_birth(const System *system, Tile *tile, uint slot, uint birth) {
    constant StepUniforms *uniforms = &system->params->uniforms;
    Cause cause = {0};
    find_cause(system, &birth, &cause);
    uint generation = system->generation[slot] + 1;
    RandomState rng = random_state(uniforms->seed, slot, generation);
    Birthplace place = birthplace_of(&rng, &cause, uniforms->dt);
    float when = fmin(cause.time * uniforms->per_dt, 1.0f), late = fmax(-cause.time, 0.0f);
    Newborn born = newborn_at(system, &rng, emitters_of(system) + cause.listener->emitter, place, fmax(when, 0.0f));
    if (cause.event->collider >= 0)  // one that would head into the surface is mirrored
        born.velocity -= place.normal * (2 * fmin(dot(born.velocity, place.normal), 0.0f));
    born.age += late;
    FLOAT_OF(tile->late, slot % LANES) = late;
    uint index = admit_newborn(system, slot, generation, born);
    if (index != UINT_MAX) inherit_attributes(system, slot, &cause);
    finish_birth(system, slot, index, when);
}
