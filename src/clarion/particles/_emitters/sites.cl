// What the samplers of an emitter's shape have in common.
#pragma once
#include "../_core/frames.cl"
#include "../_core/random.cl"

enum { BALL, DISC, BOX, VERTICES, SURFACE, PICTURE, SHELL, RING, EVENT };  // as Shape in emitters.py

// A birthplace in the emitter's own space, at the moment of birth.
typedef struct {
    float3 position, normal;
    float3 travel;  // how far the shape's deformation carries this point in a whole step
    float3 reach;   // the largest absolute value of each of a mesh's coordinates; 0 for other shapes
    float4 color;
    bool on_mesh;
} Site;

// The table of a mesh or a picture. The emitter's options come before it.
INLINE global const uint *shape_table(const System *system, constant Emitter *emitter) {
    return system->tables + emitter->table_start + emitter->option_words;
}

INLINE float4 unpack_color(uint rgba) { return convert_float4(as_uchar4(rgba)) * (1.0f / 255); }

// A second stream, for choices that must not shift a particle's other random numbers.
INLINE RandomState second_stream(const RandomState *rng) {
    RandomState side = {~rng->particle, rng->draw};
    return side;
}

// Chooses a row by its weight. `bounds` is their cumulative distribution, and ends at UINT_MAX.
INLINE uint sample_row(RandomState *rng, global const uint *bounds, uint rows) {
    uint share = min(sample_bits(rng), UINT_MAX - 1), low = 0, high = rows - 1;
    while (low < high) {
        uint middle = (low + high) / 2;
        if (share < bounds[middle]) high = middle;
        else low = middle + 1;
    }
    return low;
}

INLINE float2 sample_circle(RandomState *rng) {
    float angle = M_PI_F * sample_signed(rng);
    return (float2)(native_cos(angle), native_sin(angle));
}

// Uniform over the cap of the unit sphere that is `height` deep around `axis`. A height of 2 is the whole sphere.
INLINE float3 sample_cap(RandomState *rng, float3 axis, float height) {
    float drop = height * sample_uniform(rng);
    float2 across = sample_circle(rng) * sqrt(drop * (2 - drop));
    float3 side = normalize(fabs(axis.x) > fabs(axis.z) ? (float3)(-axis.y, axis.x, 0) : (float3)(0, -axis.z, axis.y));
    return axis * (1 - drop) + side * across.x + cross(axis, side) * across.y;
}

// The matrix of cofactors. It keeps a normal square to its surface, and scales it as the surface's area is scaled.
// Unlike `frame_dual`, it exists at a scale of zero.
INLINE Frame cofactors(Frame frame) {
    Frame result = {cross(frame.y, frame.z), cross(frame.z, frame.x), cross(frame.x, frame.y), (float3)0};
    return result;
}
