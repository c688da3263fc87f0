// Each slot has a ring of knots: places where its particles were, in order of time. A particle's knots stay when it
// dies, and the slot's next particle adds its own after them, so a trail outlives its particle.
#pragma once

#define TRAIL_KNOTS 20u

typedef struct {
    float x, y, z, size;
    long time;    // in microseconds of the system's time
    uint color;   // RGBA bytes
    uint starts;  // whether a path starts here, so that it is not joined to the knot before
} TrailKnot;

// `count` is how many knots the slot has ever had. The last is the head, which follows the particle.
typedef struct { uint count, generation; } TrailRing;

static inline float3 knot_position(TrailKnot knot) { return (float3)(knot.x, knot.y, knot.z); }
static inline float knot_seconds(long microseconds) { return (float)microseconds * 1e-6f; }
