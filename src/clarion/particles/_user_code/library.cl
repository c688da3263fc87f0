// What a user's code may call. Every name that it sees ends in an underscore; source.py gives them their plain names.
#pragma once
#include <clarion/bvh.h>
#include "../_emitters/sites.cl"
#include "../_forces/noise.cl"
#include "particle.cl"

typedef RuleParticle Particle_;
typedef RuleContext Context_;
typedef Impact Contact_;

INLINE float random_(Context_ *context) { return sample_uniform(&context->rng); }

INLINE float3 random_direction_(Context_ *context) { return sample_cap(&context->rng, (float3)(0, 0, 1), 2); }

// Gradient noise, from Perlin (2002), "Improving noise", with hashed gradients.
static float noise_(float3 p) {
    float3 whole = floor(p), f = p - whole, blend = f * f * f * (f * (f * 6 - 15) + 10);
    uint3 cell = as_uint3(convert_int3_sat(whole));
    float sum = 0;
#pragma unroll
    for (int corner = 0; corner < 8; corner++) {
        uint3 side = (uint3)(corner & 1, corner >> 1 & 1, corner >> 2), at = cell + side;
        int bits = as_int(clarion_hash(at.x * 0x9e3779b1u + at.y * 0x85ebca77u + at.z * 0xc2b2ae3du + 0x27d4eb2fu));
        float3 gradient = convert_float3((int3)(bits, bits << 11, bits << 22)) * 0x1p-31f;
        float3 weights = select(1 - blend, blend, side != 0);
        sum += dot(gradient, f - convert_float3(side)) * weights.x * weights.y * weights.z;
    }
    return clamp(1.3f * sum, -1.0f, 1.0f);
}

// One octave of the force CurlNoise. Its typical length is 1.
INLINE float3 curl_noise_(float3 p) {
    Vec curl = curl_of_noise(vec_broadcast(p), 0);
    return 0.5f * vec_get(&curl, 0);
}

typedef struct {
    global const void *pixels;
    uint4 size;  // w is 1 if a pixel is four bytes, and 0 if it is a float4
} Picture_;

INLINE float4 pixel_(Picture_ picture, int x, int y, int z) {
    int3 at = clamp((int3)(x, y, z), (int3)0, convert_int3(picture.size.xyz) - 1);
    size_t index = ((size_t)at.z * picture.size.y + at.y) * picture.size.x + at.x;
    if (picture.size.w) return unpack_color(((global const uint *)picture.pixels)[index]);
    return ((global const float4 *)picture.pixels)[index];
}

// Returns the pixel whose centre is next below the coordinates, and how far past that centre they are.
INLINE int3 pixel_below(Picture_ picture, float3 coordinates, float3 *past) {
    float3 place = fmin(fmax(coordinates, 0.0f), 1.0f) * convert_float3(picture.size.xyz) - 0.5f;
    *past = place - floor(place);
    return convert_int3(floor(place));
}

INLINE float4 bilinear(Picture_ picture, int3 at, float2 past) {
    return mix(mix(pixel_(picture, at.x, at.y, at.z), pixel_(picture, at.x + 1, at.y, at.z), past.x),
               mix(pixel_(picture, at.x, at.y + 1, at.z), pixel_(picture, at.x + 1, at.y + 1, at.z), past.x), past.y);
}

INLINE float4 sample_(Picture_ picture, float2 uv) {
    float3 past;
    int3 at = pixel_below(picture, (float3)(uv, 0), &past);
    return bilinear(picture, at, past.xy);
}

INLINE float4 sample_volume_(Picture_ volume, float3 uvw) {
    float3 past;
    int3 at = pixel_below(volume, uvw, &past);
    return mix(bilinear(volume, at, past.xy), bilinear(volume, at + (int3)(0, 0, 1), past.xy), past.z);
}

typedef struct { global const float4 *nodes, *triangles; } Mesh_;

typedef struct {
    float3 position, normal;  // the normal is the triangle's, towards the side from which it winds anticlockwise
    float distance;
    int triangle;
} ClosestPoint_;

static ClosestPoint_ closest_point_(Mesh_ mesh, float3 p) {
    BvhNearest nearest = bvh_closest(mesh.nodes, mesh.triangles, p, INFINITY);
    ClosestPoint_ closest = {nearest.point, (float3)0, nearest.distance, -1};
    if (nearest.triangle < 0) return closest;
    global const float4 *corners = mesh.triangles + 3 * nearest.triangle;
    closest.normal = normalize(bvh_cross(corners[1].xyz - corners[0].xyz, corners[2].xyz - corners[0].xyz));
    closest.triangle = bvh_original(mesh.triangles, nearest.triangle);
    return closest;
}
