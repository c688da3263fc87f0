// What the samplers of an emitter's shape have in common.
#pragma once
#include "../_core/random.cl"

// A birthplace in the emitter's own space, at the moment of birth.
typedef struct {
    float3 position, normal;
    float3 travel;  // how far the shape's deformation carries this point in a whole step
    float3 reach;   // the greatest size of each of a mesh's coordinates; 0 for other shapes
    float4 color;
} Site;

INLINE float4 unpack_color(uint rgba) { return convert_float4(as_uchar4(rgba)) * (1.0f / 255); }

// A second stream, for choices that must not shift a particle's other random numbers.
INLINE RandomState second_stream(const RandomState *rng) {
    RandomState side = {~rng->particle, rng->draw};
    return side;
}

// Chooses a row by its weight. `bounds` is the running share of the weights, and ends at UINT_MAX.
INLINE uint sample_row(RandomState *rng, global const uint *bounds, uint rows) {
    uint share = min(sample_bits(rng), UINT_MAX - 1), low = 0, high = rows - 1;
    while (low < high) {
        uint middle = (low + high) / 2;
        if (share < bounds[middle]) high = middle;
        else low = middle + 1;
    }
    return low;
}
