// Turbulence without divergence: Bridson, Hourihan and Nordenstam (2007), "Curl-noise for procedural fluid flow".
#pragma once
#include "forces.cl"
#include "noise.cl"

INLINE void add_curl_noise(constant CurlNoise *self, const System *system, const ForceInput *at, ForceSum *sum) {
    float frequency = self->frequency, strength = self->strength * 0.5f;  // the noise's own size is about 2
    for (uint octave = 0; octave < self->octaves; octave++) {
        // Octaves drift apart, so that the pattern changes and does not just slide.
        lane drift = at->time * (octave % 2 ? -self->speed : self->speed) + 0.37f * (octave + 1);
        Vec p = vec_mad(vec(0.48f * drift, 0.6f * drift, -0.64f * drift), at->position, frequency);
        sum->acceleration = vec_mad(sum->acceleration, curl_of_noise(p, clarion_hash(self->seed) + octave), strength);
        frequency *= 2.03f;
        strength *= 0.5f;
    }
}
