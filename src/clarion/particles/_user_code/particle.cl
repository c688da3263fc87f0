// One particle as a user's code sees it. particle.py generates the struct RuleParticle and the functions that list its
// attributes. Everything is loaded, and stored only if it has changed, so the compiler drops what the code never uses.
#pragma once
#include "../_storage/batch.cl"

// What code has besides its particle.
typedef struct {
    RandomState rng;
    float dt, time;
    bool killed;
    uint raised;  // a bit for each of the rules' own events
} RuleContext;

// Each moment at which code runs has random numbers of its own.
enum { BIRTH_STREAM = 1, STEP_STREAM, COLLISION_STREAM, DEATH_STREAM, FORCE_STREAM, PAIR_STREAM };

HOOK void describe(const System *system, uint index, Particle *particle);

INLINE void load_own_attributes(const System *system, uint slot, RuleParticle *p);
INLINE void store_own_attributes(const System *system, uint slot, const RuleParticle *before, const RuleParticle *p);
// Copies all that code may set.
INLINE void take_changes_(RuleParticle *to, const RuleParticle *from);

INLINE uint generation_of(const System *system, uint slot) {
    if (system->age) return system->generation[slot];
    constant Clock *clock = &system->params->clock;
    return clock->lap + (slot + system->shift < clock->cursor);
}

// True for a particle that is born later in this step too.
INLINE bool slot_is_taken(const System *system, uint slot) {
    return system->age ? system->age[slot] > DEAD : slot + system->shift < system->params->clock.size;
}

// A colour is drawn from one byte a channel. A rule that changes it a little in each step needs what those round off.
INLINE float4 color_of(const System *system, uint slot) {
    constant StepUniforms *shared = &system->params->uniforms;
    if (!system->color) return (float4)(shared->red, shared->green, shared->blue, shared->alpha);
    float4 levels = convert_float4(as_uchar4(system->color[slot]));
#ifdef HAS_COLOR_RESIDUAL
    levels += convert_float4(system->color_residual[slot]) * 0x1p-15f;
#endif
    return levels * (1.0f / 255);
}

INLINE float size_of(const System *system, uint slot) {
#ifdef HAS_OWN_SIZE
    if (system->own_size[slot] >= 0) return system->own_size[slot];
#endif
    // No size is -0, so that setting 0 counts as a change.
    return system->params->appearance.size > 0 ? system->params->appearance.size : as_float(0x80000000u);
}

// `index` is where the particle is stored.
INLINE RuleParticle load_particle(const System *system, uint slot, uint index, float3 position, float3 velocity,
                                  float age) {
    Particle derived = {.slot = slot, .position = position, .velocity = velocity, .age = age};
    describe(system, index, &derived);
    RuleParticle p = {
        .position = position, .velocity = velocity, .color = color_of(system, slot), .size = size_of(system, slot),
        .lifetime = system->lifetime ? system->lifetime[slot] : system->params->uniforms.lifetime, .age = age,
        .slot = slot + system->shift, .id = upsample(generation_of(system, slot), slot + system->shift),
        DERIVED_ATTRIBUTES_(derived)
    };
    load_own_attributes(system, slot, &p);
    return p;
}

// Stores what has changed, apart from the position and the velocity.
INLINE void store_changes(const System *system, uint slot, const RuleParticle *before, const RuleParticle *p) {
    store_own_attributes(system, slot, before, p);
    if (system->lifetime && as_uint(p->lifetime) != as_uint(before->lifetime))
        system->lifetime[slot] = fmax(p->lifetime, FLT_MIN);
    if (system->color && any(as_uint4(p->color) != as_uint4(before->color))) {
        float4 levels = 255 * fmin(fmax(p->color, 0.0f), 1.0f);
        uchar4 bytes = convert_uchar4(levels + 0.5f);
        system->color[slot] = as_uint(bytes);
#ifdef HAS_COLOR_RESIDUAL
        system->color_residual[slot] = convert_short4(rint((levels - convert_float4(bytes)) * 0x1p15f));
#endif
    }
#ifdef HAS_OWN_SIZE
    if (as_uint(p->size) != as_uint(before->size)) system->own_size[slot] = fmin(fmax(p->size, 0.0f), FLT_MAX);
#endif
}

// A particle's random numbers at birth follow from its id alone. The others follow from the step's time too.
INLINE RuleContext rule_context(const System *system, const RuleParticle *p, uint stream, float dt, float time) {
    constant StepUniforms *uniforms = &system->params->uniforms;
    RandomState rng = random_state(uniforms->seed + stream * 0x9e3779b9u, p->slot, p->id >> 32);
    if (stream != BIRTH_STREAM) rng.draw += clarion_hash(uniforms->time_key);
    RuleContext context = {rng, dt, time, false, 0};
    return context;
}
