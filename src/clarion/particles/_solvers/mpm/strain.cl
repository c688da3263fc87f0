// A particle's `strain` holds its elastic strain, its plastic volume, and how closely its neighbours are packed.
#pragma once

INLINE void clear_strain(const System *system, uint slot, const Newborn *born) {
    system->strain[slot] = (float8)(0, 0, 0, 0, 0, 0, 0, 1);
}
