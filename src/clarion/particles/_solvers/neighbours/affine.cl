// A particle's affine velocity (Jiang et al. 2015): for each component, how much it changes over a cell along each axis.
// Eight of the nine numbers are halves, stored by slot. The last is the w of its velocity, less 1.
#pragma once

typedef struct { float3 row[3]; } Affine;

static inline Affine load_affine(global const ushort8 *affine, uint slot, float w) {
    float8 some = vloada_half8(slot, (global const half *)affine);
    Affine all = {{some.s012, some.s345, (float3)(some.s67, w - 1)}};
    return all;
}

// Returns the velocity's w.
static inline float store_affine(global ushort8 *affine, uint slot, Affine all) {
    float8 some = (float8)(all.row[0], all.row[1], all.row[2].xy);
    vstorea_half8(fmin(fmax(some, -6e4f), 6e4f), slot, (global half *)affine);
    return all.row[2].z + 1;
}

#ifdef HOOK
INLINE void clear_affine(const System *system, uint slot, const Newborn *born) { system->affine[slot] = 0; }
#endif
