// Each slot has a ring of knots: places where its particles were, in order of time. A particle's knots stay when it
// dies, and the slot's next particle adds its own after them, so a trail outlives its particle.
#pragma once

// A path starts at a KNOT_START, which is not joined to the knot before. It is smooth except at a KNOT_CORNER.
enum { KNOT_SMOOTH, KNOT_CORNER, KNOT_START };

typedef struct {
    float x, y, z, size;
    long time;   // in microseconds of the system's time
    uint color;  // RGBA bytes
    uint kind;
} TrailKnot;

typedef struct {
    uint count;         // of the knots that the slot has ever had; the last is the head, which follows the particle
    uint generation;    // of that particle
    float velocity[3];  // with which the head moved in the last step
} TrailRing;

static inline float3 knot_position(TrailKnot knot) { return (float3)(knot.x, knot.y, knot.z); }
static inline float knot_seconds(long microseconds) { return (float)microseconds * 1e-6f; }
