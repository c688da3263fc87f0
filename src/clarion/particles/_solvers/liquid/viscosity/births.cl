// A hose pours a viscous liquid with no `site_rise`, so that each birth has its own place along the thread. Flat layers
// would part into discs as it stretches. The sites are taken in a scattered order, so that any slice has some of each ring.
#pragma once

INLINE bool has_common_factor(uint a, uint b) {
    while (b) {
        uint rest = a % b;
        a = b, b = rest;
    }
    return a > 1;
}

INLINE void scatter_layer_site(const System *system, constant Emitter *emitter, uint birth, int *site) {
    if (*site < 0 || emitter->site_rise != 0) return;
    uint stride = (M_SQRT2_F - 1) * emitter->sites + 0.5f;
    while (has_common_factor(emitter->sites, stride)) stride++;
    *site = (ulong)*site * stride % emitter->sites;
}
