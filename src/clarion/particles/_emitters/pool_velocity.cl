// Pools are filled before their emitters' motion is known. This adds what they inherit, ahead of the first step.
#include "births.cl"

kernel void add_inherited_velocity(STORAGE_PARAMETERS, constant Parameters *params, global const uint *tables) {
    constant StepUniforms *uniforms = &params->uniforms;
    uint index = get_global_id(0), slot = index;
#if CROWD
    if (isnan(entry_positions[index].x)) return;
    slot = as_uint(entry_positions[index].w) & ~FRESH;
#endif
    if (slot >= uniforms->pool_end || (age && age[slot] < 0)) return;
    uint whole = slot + stripe_shift(slot, uniforms->stripe_bits, uniforms->shard, uniforms->shards);
    constant Emitter *emitter = emitters_of(params);
    while (whole >= emitter->pool_end) emitter++;

    RandomState rng = random_state(uniforms->seed, whole, 0);
    sample_uniform(&rng);  // as in `spawn`, so that it finds the same birthplace
    float3 velocity = inherited_velocity(emitter, uniforms, sample_birthplace(&rng, emitter, uniforms, tables, -1, 0));
#if CROWD
    entry_velocities[index].xyz += velocity;
#else
    vx[slot] += velocity.x;
    vy[slot] += velocity.y;
    vz[slot] += velocity.z;
#endif
}
