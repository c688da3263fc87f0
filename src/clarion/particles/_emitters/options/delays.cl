// Works out how long a newborn is held. holding.cl holds it.
#pragma once
#include "birth_options.cl"
#include "patches.cl"

// `least` makes up for the gradient at the end of the shape that leaves first.
typedef struct { float least, spread, gradient[3], noise, noise_frequency; } DelayTable;

INLINE void delay_release(const System *system, const RandomState *rng, constant Emitter *emitter, float when,
                          Birthplace *place, Newborn *born) {
    global const DelayTable *delay = birth_option(system, emitter, DELAY_OPTION);
    if (!delay) return;
    float3 offset = place->position - frame_at(emitter->frames, when).origin;
    float seconds = delay->least + dot(vload3(0, delay->gradient), offset)
                    + delay->spread * sample_for_option(rng, DELAY_OPTION);
    if (delay->noise > 0)
        seconds += delay->noise * patch_pattern(offset * delay->noise_frequency, system->params->uniforms.seed);
    born->delay = fmax(seconds, 0.0f);
}
