// A model that uses what the others leave out: see models.py.

float3 tagged_push(constant Tagged *self, const System *system, uint slot, float3 position, float3 velocity, float age,
                   float time) {
    return system->goal[slot] * self->gain;
}

void tagged_describe(constant Tagged *self, const System *system, uint slot, Particle *particle) {
    particle->height = particle->position.z;
}

// It runs after the step, so a visitor that was fused into the step would see an old count.
kernel void tagged_count_steps(SYSTEM_PARAMETERS, uint slots) {
    const System system = SYSTEM;
    uint slot = get_global_id(0);
    if (slot < slots && system.age[slot] >= 0 && system.steps[slot]) system.steps[slot]++;
}
