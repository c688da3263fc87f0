// The automatic exposure, which meters a histogram of how bright the lit pixels are.
#pragma once
#include <clarion/quirks.h>

// The histogram has four bins an octave, straight from a float's bits.
#define BIN_SHIFT 21
#define FIRST_BIN (as_int(0x1p-8f) >> BIN_SHIFT)
// The share of lit pixels, the brightest, that the exposure ignores.
#define HOT_SPOTS 0.02f
// The exposure brings the metered brightness to this level.
#define KEY 1.7f

// Counts a cell's `lit` pixels, whose brightness is `level`.
static inline void count_lit(global uint *histogram, float level, uint lit) {
    atomic_add(histogram + clamp((as_int(level) >> BIN_SHIFT) - FIRST_BIN, 0, BINS - 1), lit);
}

// Moves the exposure the share `blend` of the way to what the histogram asks for. It is 0 until something is lit.
// `metering` holds the fields of resolve.py's Metering.
CLARION_INLINE_ON_GPU float metered(global const uint *histogram, float exposure, float blend, float3 metering) {
    float dimmest = metering.x, rise = metering.y, enough = metering.z;
    uint lit = 0;
    for (int bin = 0; bin < BINS; bin++) lit += histogram[bin];
    if (!lit) return blend >= 1.0f ? 0.0f : exposure;
    // The mean of the bins, weighted by their light, so that faint haze counts for little however wide it is.
    float remaining = (1.0f - HOT_SPOTS) * lit, level = 1.0f, light = 0.0f, moment = 0.0f;
    for (int bin = 0; bin < BINS; bin++) {
        float counted = fmin((float)histogram[bin], remaining);
        remaining -= counted;
        light += counted * level;
        moment += counted * level * (bin + 0.5f);
        level *= 1.189207f;  // a quarter of an octave
    }
    float goal = KEY / fmax(exp2(moment / light * 0.25f - 8.0f), dimmest);
    if (blend < 1.0f && goal > exposure) blend *= rise;
    if (blend < 1.0f && lit < enough) blend *= native_sqrt(lit / enough);
    return exposure > 0.0f ? exp2(mix(log2(exposure), log2(goal), blend)) : goal;
}
