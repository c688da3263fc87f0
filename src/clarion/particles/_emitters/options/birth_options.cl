// Finds an emitter's options in the tables. birth_options.py fills them.
#pragma once
#include "../emitters.cl"

enum { REGION_OPTION, COLORS_OPTION, DELAY_OPTION };

// Returns null if the emitter does not use this option.
INLINE global const void *birth_option(const System *system, constant Emitter *emitter, int option) {
    uint start = emitter->option_words ? system->tables[emitter->table_start + option] : 0;
    return start ? system->tables + start : 0;
}

// Each option has a stream of its own, so that using it shifts none of a particle's other random numbers.
INLINE float sample_for_option(const RandomState *rng, int option) {
    RandomState own = {clarion_hash(rng->particle + option), rng->draw};
    return sample_uniform(&own);
}
