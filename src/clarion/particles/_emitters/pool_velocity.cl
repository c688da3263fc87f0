// Pools are filled before their emitters' motion is known. This adds what they inherit, ahead of the first step.
#include "births.cl"

kernel void add_inherited_velocity(SYSTEM_PARAMETERS) {
    const System system = SYSTEM;
    constant StepUniforms *uniforms = &params->uniforms;
    uint slot = slot_at(&system, get_global_id(0));
    if (slot >= uniforms->pool_end || (age && age[slot] < 0)) return;
    uint whole = slot + stripe_shift(slot, uniforms->stripe_bits, uniforms->shard, uniforms->shards);
    constant Emitter *emitter = emitters_of(&system);
    while (whole >= emitter->pool_end) emitter++;

    RandomState rng = random_state(uniforms->seed, whole, 0);
    sample_uniform(&rng);  // as in `spawn`, so that it finds the same birthplace
    Birthplace place = sample_birthplace(&system, &rng, emitter, -1, 0);
    add_velocity(&system, get_global_id(0), inherited_velocity(emitter, uniforms, place));
}
