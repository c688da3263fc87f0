// What finding contacts and solving them have in common.
#pragma once
#include "body.cl"

typedef struct {
    float4 normal;   // from the second solid to the first; w is the gap, negative if they overlap
    float4 arm;      // from the first one's centre of mass; w is the friction
    float4 other_arm;  // w is the speed at which they must part after a bounce, or -1 if they meet too gently for one
    float4 drift;    // the first one's velocity less the second's, counting only what is not a body; w is the slop
    float4 impulse;  // on the first, across the normal; w is that along the normal
    float4 rolling;  // the moment that resists rolling; w is its limit for each unit of normal impulse
    int4 ids;        // the two bodies, or -1; the bin that it was chosen from; and whether the solver has taken it up
} Contact;

// Two solids that may touch: the points of the first are tested against the shape of the second.
typedef struct {
    int first, second;
    int earlier;  // the same pair's place in the last step, or -1
} Pair;
