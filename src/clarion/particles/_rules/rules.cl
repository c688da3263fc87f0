// Runs the rules at each moment of a particle's life, and records the events of those moments.
#pragma once
#include "../_storage/tile.cl"
#include "../_user_code/particle.cl"

HOOK void on_newborn(const System *system, RuleParticle *p, RuleContext *context);
HOOK void on_step(const System *system, RuleParticle *p, RuleContext *context);
HOOK void on_collision(const System *system, RuleParticle *p, RuleContext *context, Impact contact);
HOOK void on_death(const System *system, RuleParticle *p, RuleContext *context);

// The bits of the kinds of event, as KINDS in layout.py. The rules' own follow them.
enum { BIRTH_EVENT = 1, DEATH_EVENT = 2, COLLISION_EVENT = 4, PATH_EVENT = 8 };

// Records an event of each of these `kinds` that anything listens to. `at` gives its time and place.
HOOK void record_events(const System *system, uint kinds, const RuleParticle *p, const Impact *at);

// The present place of a particle, `early` seconds before the step's end.
INLINE Impact place_of(const RuleParticle *p, float early) {
    Impact at = {p->position, (float3)0, p->velocity, length(p->velocity), early, -1};
    return at;
}

INLINE bool has_finite_motion(const RuleParticle *p) { return is_finite(p->position) & is_finite(p->velocity); }

INLINE RuleContext context_at(const System *system, const RuleParticle *p, uint stream, float dt, float early) {
    return rule_context(system, p, stream, dt, system->params->uniforms.time - early);
}

// Runs the death rules and records the death. The caller frees the slot.
INLINE void end_life(const System *system, RuleParticle *p, Impact at) {
    RuleContext context = context_at(system, p, DEATH_STREAM, 0, at.early);
    on_death(system, p, &context);
    if (at.collider < 0) at = place_of(p, at.early);
    record_events(system, DEATH_EVENT | context.raised, p, &at);
}

// `early` is how long before the step's end the particle is born. One that a rule kills here was never born.
INLINE void apply_birth_rules(const System *system, uint slot, uint index, float early, bool *lives) {
#ifdef HAS_BIRTHS
    float3 position, velocity = 0;
    read_motion(system, index, &position, &velocity);
    // A sorted particle waits upstream of its birthplace until its time comes.
    float upstream = IS_SORTED ? fmin(system->age[slot], 0.0f) : 0;
    if (IS_SORTED) position -= velocity * upstream;
    const RuleParticle before = load_particle(system, slot, index, position, velocity, 0);
    RuleParticle p = before;
    RuleContext context = context_at(system, &p, BIRTH_STREAM, 0, early);
    on_newborn(system, &p, &context);
    store_changes(system, slot, &before, &p);
    *lives = !context.killed;
    if (IS_SORTED && *lives && !has_finite_motion(&p)) count_lost(losses_of(system), 1), *lives = false;
    if (!*lives || any(p.position != position) || any(p.velocity != velocity))
        write_motion(system, index, *lives ? p.position + p.velocity * upstream : (float3)NAN, p.velocity);
    // A new pool's ages are staggered over its lifetime, so they follow a change of that.
    if (system->lifetime && system->params->uniforms.filling && system->age[slot] > 0 && p.lifetime < INFINITY)
        system->age[slot] *= fmax(p.lifetime, 0.0f) / before.lifetime;
    Impact at = place_of(&p, early);
    record_events(system, (*lives ? BIRTH_EVENT : 0) | context.raised, &p, &at);
#endif
}

// What a step has done to one particle.
typedef struct {
    uint slot, index;
    float3 start, start_velocity, position, velocity;
    float age, span;  // at the step's end, and the time for which it has moved
    float lifetime;   // set by `finish_particle`
    bool lives;       // false if a collider has killed it
    Impact impact;
    float resting_speed;  // a slower contact is only a particle that rests or slides on the surface
} Passage;

// Takes a particle back to where it was `early` seconds before the step's end.
INLINE void go_back(Passage *passage, float early) {
    Impact *impact = &passage->impact;
    if (impact->collider >= 0 && impact->early >= early) {
        passage->position = mix(passage->position, impact->position, early / fmax(impact->early, FLT_MIN));
        return;
    }
    float span = passage->span;
    if (impact->collider >= 0) {  // it never got that far
        span -= impact->early, early -= impact->early;
        passage->position = impact->position;
        impact->collider = -1;
    }
    // The parabola that starts at its first velocity and ends at its last position.
    float share = 1 - early / fmax(span, FLT_MIN);
    float3 straight = passage->start_velocity * span, bend = passage->position - passage->start - straight;
    passage->position = passage->start + (straight + bend * share) * share;
    passage->velocity = passage->start_velocity + bend * (2 * share / fmax(span, FLT_MIN));
}

#define LONGEST_PATH 4096.0f  // metres; the count then starts again, as a float could soon not add a step to it

INLINE void record_path(const System *system, const Passage *passage, const RuleParticle *p, float early) {
#ifdef HAS_PATH_LENGTH
    // See event.cl for what these fields mean on a path.
    float span = passage->span - early, before = system->path_length[passage->slot];
    float3 travel = passage->position - passage->start;
    float after = before + length(travel);
    if (!(after > before && span > 0)) return;
    system->path_length[passage->slot] = after < LONGEST_PATH ? after : 0;
    Impact at = {passage->position, (float3)(before, after, span), travel / span, length(travel) / span, early, -1};
    record_events(system, PATH_EVENT, p, &at);
#endif
}

// Runs the rules on a particle that has moved, and updates the passage. `early` is not 0 for a substep before the last.
INLINE void finish_particle(const System *system, Passage *passage, float early, bool is_last) {
    Impact *impact = &passage->impact;
    float lifetime = system->lifetime ? system->lifetime[passage->slot] : system->params->uniforms.lifetime;
    bool expires = system->age && is_last && passage->age >= lifetime;
    float overdue = expires ? fmin(passage->age - lifetime, passage->span) : 0;
    bool dies_on_impact = !passage->lives && impact->collider >= 0 && (!expires || impact->early >= overdue);
    if (dies_on_impact) {
        passage->position = impact->position, passage->velocity = impact->velocity, early = impact->early;
    } else if (expires) {
#if defined HAS_DEATHS || defined HAS_IMPACTS || defined HAS_PATH_LENGTH
        go_back(passage, overdue);
#endif
        passage->lives = false, early = overdue;
    }

    const RuleParticle before = load_particle(system, passage->slot, passage->index, passage->position,
                                              passage->velocity, fmax(passage->age - early, 0.0f));
    RuleParticle p = before;
    if (impact->collider >= 0) {
        RuleContext context = context_at(system, &p, COLLISION_STREAM, passage->span, impact->early);
        on_collision(system, &p, &context, *impact);
        bool is_event = impact->speed > passage->resting_speed || dies_on_impact || context.killed;
        record_events(system, (is_event ? COLLISION_EVENT : 0) | context.raised, &p, impact);
        if (context.killed && !dies_on_impact) {
            passage->position = impact->position, early = impact->early;
            if (all(p.position == before.position)) p.position = impact->position;
            passage->lives = false, dies_on_impact = true;
        }
    }
    if (passage->lives && is_last) {
        RuleContext context = context_at(system, &p, STEP_STREAM, passage->span, 0);
        on_step(system, &p, &context);
        Impact at = place_of(&p, 0);
        record_events(system, context.raised, &p, &at);
        passage->lives = !context.killed && !(system->lifetime && p.age >= p.lifetime);
    }
    if (is_last || !passage->lives) record_path(system, passage, &p, early);
    if (!passage->lives) end_life(system, &p, dies_on_impact ? *impact : place_of(&p, early));
    store_changes(system, passage->slot, &before, &p);
    passage->position = p.position, passage->velocity = p.velocity, passage->lifetime = p.lifetime;
}

// For a pass of its own, ahead of the step: stores what a rule did to a particle, and ends its life if it was killed.
INLINE void finish_pass(const System *system, uint slot, uint index, const RuleParticle *before, RuleParticle *p,
                        const RuleContext *context) {
    constant StepUniforms *uniforms = &system->params->uniforms;
    Impact at = place_of(p, uniforms->dt);
    record_events(system, context->raised, p, &at);
    bool is_lost = IS_SORTED && !context->killed && !has_finite_motion(p);  // the step finds the others
    if (context->killed) end_life(system, p, at);
    store_changes(system, slot, before, p);
    if (is_lost) count_lost(losses_of(system), 1);
    if (context->killed || is_lost) {
        free_slot(system, slot);
        write_motion(system, index, (float3)NAN, (float3)0);
        return;
    }
    if (any(as_uint3(p->position) != as_uint3(before->position))) write_position(system, index, p->position);
    if (any(as_uint3(p->velocity) != as_uint3(before->velocity))) write_velocity(system, index, p->velocity);
}

#if IS_SORTED
#define RESTING_SPEED 0.2f  // m/s; the solver has applied the forces before the contact, so their share is not known

// The step kernel has already freed the slot of a particle that dies of age, so it dies at the step's end.
INLINE void finish_sorted_particle(const System *system, uint entry, uint slot, float until, const Impact *impact,
                                   bool *lives, float3 *position, float4 *velocity) {
    float dt = system->params->uniforms.dt, age = system->age[slot], early = dt * (1 - until);
    if (!is_finite(*position) || (until < 1 && *lives && impact->collider < 0)) return;
    if (age < 0) age = system->lifetime ? system->lifetime[slot] : system->params->uniforms.lifetime;
    system->entry_velocities[entry] = *velocity;  // where the model looks for its derived attributes
    float span = fmin(age, dt);
    Passage passage = {slot, entry, *position - velocity->xyz * (span - early), velocity->xyz, *position, velocity->xyz,
                       age, span, 0, *lives, *impact, RESTING_SPEED};
    finish_particle(system, &passage, early, until >= 1);
    bool is_lost = passage.lives && !(is_finite(passage.position) & is_finite(passage.velocity));
    if (is_lost) count_lost(losses_of(system), 1);
    *lives = passage.lives && !is_lost;
    *position = passage.position;
    if (*lives) velocity->xyz = passage.velocity;
}

INLINE void end_life_before_respawn(const System *system, uint slot) {}  // its slot is freed a step earlier
#else
HOOK void integrate(const System *system, Batch *batch, Motion *motion);
HOOK void after_move(const System *system, Batch *batch, Motion *motion);

INLINE Passage passage_in_lane(Batch *batch, Motion *motion, int k) {
    Vec *velocity = STORES_VELOCITY ? &batch->velocity : &motion->velocity;
    Passage passage = {batch->first + k, batch->first + k, vec_get(&motion->start, k), vec_get(&motion->velocity, k),
                       vec_get(&batch->position, k), vec_get(velocity, k), FLOAT_OF(batch->age, k),
                       FLOAT_OF(motion->span, k), 0, UINT_OF(batch->alive, k), impact_in_lane(&motion->impacts, k)};
    passage.resting_speed = fast_length(vec_get(&motion->change, k)) + 1e-3f * fast_length(passage.start_velocity);
    return passage;
}

INLINE void finish_lanes(const System *system, Batch *batch, Motion *motion, mask was_alive) {
    Batch lanes = *batch;  // indexing copies leaves the batch itself in registers
    Motion moved = *motion;
    mask moves = was_alive & !motion->lost & (motion->span > 0.0f);
    EACH_LANE(k) {
        if (!UINT_OF(moves, k)) continue;
        Passage passage = passage_in_lane(&lanes, &moved, k);
        finish_particle(system, &passage, 0, true);
        vec_set(&lanes.position, k, passage.position);
        if (STORES_VELOCITY) vec_set(&lanes.velocity, k, passage.velocity);
        FLOAT_OF(lanes.lifetime, k) = passage.lifetime;
        if (!passage.lives) UINT_OF(lanes.alive, k) = 0;
    }
    *batch = lanes;
    motion->lost |= lanes_not_finite(batch);
}

// A pool's slot is born again at the moment of its death, so the dying particle takes its last step here.
INLINE void end_life_before_respawn(const System *system, uint slot) {
#ifdef HAS_POOL_DEATHS
    Batch batch;
    float dt = system->params->uniforms.dt;
    load_batch(system, &batch, slot / LANES * LANES, dt, false);
    batch.alive &= slots_from(batch.first) == slot;
    Motion motion = start_motion(&batch, dt);
    integrate(system, &batch, &motion);
    motion.lost = lanes_not_finite(&batch);
    after_move(system, &batch, &motion);
    Passage passage = passage_in_lane(&batch, &motion, slot % LANES);
    if (!ANY(motion.lost)) finish_particle(system, &passage, 0, true);
#endif
}
#endif

#ifdef HAS_RULE_KERNELS
// Runs the birth rules on particles that the host has added. See `write_motions` in slots.cl for the arguments.
kernel void finish_adding(SYSTEM_PARAMETERS, global ulong *ids, global const uint *indices) {
    System system = SYSTEM;
    constant StepUniforms *uniforms = &params->uniforms;
    ulong id = ids[get_global_id(0)];
    if (id == ULONG_MAX) return;
    uint slot = own_slot((uint)id, uniforms->stripe_bits, uniforms->shards);
    system.shift = (uint)id - slot;
    bool lives = true;
    apply_birth_rules(&system, slot, indices ? indices[slot] : slot, 0, &lives);
    if (!lives) free_slot(&system, slot);
}
#endif
