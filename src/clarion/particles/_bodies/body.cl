// A rigid body within one step. bodies.py fills these, and a solver's coupling reads them.
#pragma once

// A velocity at the centre of mass and a spin, or an impulse and its moment about that centre.
typedef struct { float3 linear, angular; } Twist;

typedef struct {
    float4 centre;              // of mass; w is the inverse of the mass
    float4 inverse_inertia[3];  // its rows, in the world's axes
    Twist free;                 // how it would move if only the forces acted
    Twist push;                 // the change of motion that the system's matter gives it; at first a forecast
    Twist motion;               // `free` and the effect of the contacts, without `push`
    Twist lag;                  // how much its mean motion in the step falls short of its last, if that is known
    float volume;               // that it takes up; an open mesh takes up none
} Body;

static inline Twist twist_sum(Twist a, Twist b, float factor) {
    Twist sum = {a.linear + b.linear * factor, a.angular + b.angular * factor};
    return sum;
}

static inline float3 velocity_at(Twist motion, float3 arm) { return motion.linear + cross(motion.angular, arm); }

static inline float3 spin_from(global const Body *body, float3 moment) {
    global const float4 *rows = body->inverse_inertia;
    return (float3)(dot(rows[0].xyz, moment), dot(rows[1].xyz, moment), dot(rows[2].xyz, moment));
}

static inline Twist response_to(global const Body *body, Twist impulse) {
    Twist change = {impulse.linear * body->centre.w, spin_from(body, impulse.angular)};
    return change;
}
