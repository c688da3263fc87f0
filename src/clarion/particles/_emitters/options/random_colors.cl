// Gives each birth a random colour along its emitter's stops.
#pragma once
#include "birth_options.cl"

INLINE void tint_at_random(const System *system, const RandomState *rng, constant Emitter *emitter, float when,
                           Birthplace *place, Newborn *born) {
    global const float *table = birth_option(system, emitter, COLORS_OPTION);  // the number of stops, then each RGBA
    if (!table) return;
    float along = sample_for_option(rng, COLORS_OPTION) * (table[0] - 1);
    uint stop = min(along, table[0] - 2);
    place->color *= mix(vload4(stop, table + 1), vload4(stop + 1, table + 1), along - stop);
}
