// A hose pours a liquid in layers. This gives a birth its place in one.
#pragma once

INLINE void choose_layer_site(const System *system, constant Emitter *emitter, uint birth, int *site) {
    if (emitter->sites && birth >= emitter->burst)
        *site = (emitter->first_site + birth - emitter->burst) % emitter->sites;
}
