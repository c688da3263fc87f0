// Samples a shell or a ring.
#pragma once
#include "sites.cl"

// A point of the unit sphere or circle. With no thickness, a stretch would leave births denser in some parts, so
// rejection sampling evens them out by area or length. An unstretched shape keeps its first try.
INLINE float3 sample_outline(RandomState *rng, bool is_ring, bool is_thin, Frame frame) {
    Frame density = cofactors(frame);
    if (is_ring) density.x = frame.y, density.y = -frame.x, density.z = 0;  // gives the tangent
    float xy = fabs(dot(density.x, density.y)), yz = fabs(dot(density.y, density.z));
    float zx = fabs(dot(density.z, density.x));
    // Gershgorin's bound on the greatest squared density.
    float most = fmax(fmax(dot(density.x, density.x) + xy + zx, dot(density.y, density.y) + xy + yz),
                      dot(density.z, density.z) + yz + zx);
    RandomState side = second_stream(rng);
    float3 point;
#pragma unroll 1
    for (int tries = 0; tries < 32; tries++) {
        point = is_ring ? (float3)(sample_circle(rng), 0) : sample_cap(rng, (float3)(0, 0, 1), 2);
        if (!is_thin) break;
        float3 stretched = frame_vector(density, point);
        float chance = sample_uniform(&side);
        if (chance * chance * most * 0.999f <= dot(stretched, stretched)) break;
    }
    return point;
}

// The emitter's dimensions are the outer radius, and the ratio of the inner radius to it.
INLINE void sample_hollow(const System *system, RandomState *rng, constant Emitter *emitter, Frame frame, float when,
                          Site *site) {
    if (emitter->shape != SHELL && emitter->shape != RING) return;
    float3 size = vload3(0, emitter->dimensions);
    float3 point = sample_outline(rng, emitter->shape == RING, size.y == 1, frame);
    float depth = sample_uniform(rng), inner = size.y * size.y;
    if (emitter->shape == SHELL) site->normal = point;
    site->position = point * size.x * (emitter->shape == RING ? sqrt(mix(inner, 1.0f, depth))
                                                              : cbrt(mix(inner * size.y, 1.0f, depth)));
}
