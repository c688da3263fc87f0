// What all of a liquid's kernels know of its cells.
#pragma once
#include "../../../fields/grid.cl"

#define FRESH_BIT 0x80000000u  // as FRESH in entries.cl
#define SURFACE_FRACTION 0.5f  // a cell whose fraction is higher is liquid
#define LEAST_DEPTH 0.005f     // in cells; it bounds the matrix, and does so alike for all of a cell's faces
#define PARTICLES_IN_A_CELL 8

static inline bool is_liquid(float fraction) { return fraction > SURFACE_FRACTION; }

// How far from a liquid cell's centre to an air cell's the surface lies, for the ghost-fluid method (Gibou et al. 2002).
// Two cells across a flat surface hold all the liquid between their centres, so the sum of their fractions gives its
// place exactly. Interpolating would weaken gravity's hold on small waves by a third; that is for a slanting surface.
static inline float surface_share(float liquid, float air) {
    liquid = clamp(liquid, SURFACE_FRACTION + LEAST_DEPTH, 1.0f);
    return 0.5f + (liquid + air - 1) / fmin(2 * (liquid - air), 1.0f);
}

// Puts this axis's component first, and the others after it in cyclic order.
#define ROTATED(v, axis) ((axis) == 0 ? (v).xyz : (axis) == 1 ? (v).yzx : (v).zxy)
