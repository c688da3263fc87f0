// Rejects the births that fall outside an emitter's region.
#pragma once
#include "../../_regions/region.cl"
#include "birth_options.cl"

INLINE void keep_within(const System *system, const RandomState *rng, constant Emitter *emitter, float when,
                        Birthplace *place, Newborn *born) {
    global const RegionShape *ends = birth_option(system, emitter, REGION_OPTION);  // at the step's start and end
    if (!ends) return;
    RegionShape region = ends[0];
    for (int k = 0; k < 12; k++) region.to_local[k] = mix(region.to_local[k], ends[1].to_local[k], when);
    for (int k = 0; k < 3; k++) region.half_size[k] = mix(region.half_size[k], ends[1].half_size[k], when);
    lane weight = region_weight(region, vec_broadcast(place->position));
    if (sample_for_option(rng, REGION_OPTION) >= FLOAT_OF(weight, 0)) born->lifetime = 0;
}
