// Turns an emitter and a particle's dice into a newborn.
#pragma once
#include "../_core/frames.cl"
#include "sites.cl"
#include "../_core/storage.cl"
#if HAS_MESH_EMITTERS
#include "mesh_births.cl"
#endif

enum { BALL, DISC, BOX, VERTICES, SURFACE, PICTURE, SHELL, RING };  // as Shape in _emitters.py

// The indices in `tables` of the running shares, and of each pixel's index and colour.
typedef struct { uint rows, bounds, pixels; } PictureTable;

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

#if HAS_HOLLOW_EMITTERS
// A point of the unit sphere or circle. With no thickness, a stretch would leave births denser in some parts, so
// rejection sampling evens them out by area or length. An unstretched shape keeps its first try.
INLINE float3 sample_outline(RandomState *rng, bool is_ring, bool is_thin, Frame frame) {
    Frame density = cofactors(frame);
    if (is_ring) density.x = frame.y, density.y = -frame.x, density.z = 0;  // gives the tangent
    float xy = fabs(dot(density.x, density.y)), yz = fabs(dot(density.y, density.z)), zx = fabs(dot(density.z, density.x));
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
#endif

// `frame` is the emitter's at the fraction `when` of the step.
INLINE Site sample_site(RandomState *rng, constant Emitter *emitter, constant StepUniforms *uniforms, global const uint *tables, Frame frame,
                      float when) {
    Site site = {(float3)0, (float3)(0, 0, 1), (float3)0, (float3)0, (float4)1};
    float3 size = vload3(0, emitter->dimensions);
    switch (emitter->shape) {
    case BALL:  // size: the radius
        site.normal = sample_cap(rng, site.normal, 2);
        site.position = site.normal * size.x * cbrt(sample_uniform(rng));
        break;
    case DISC:  // the same
        site.position.xy = sample_circle(rng);
        site.position *= size.x * sqrt(sample_uniform(rng));
        break;
    case BOX:
        site.position.x = sample_uniform(rng);
        site.position.y = sample_uniform(rng);
        site.position.z = sample_uniform(rng);
        site.position = (site.position - 0.5f) * size;
        break;
#if HAS_HOLLOW_EMITTERS
    case SHELL:
    case RING: {  // size: the outer radius, and the inner one's share of it
        float3 point = sample_outline(rng, emitter->shape == RING, size.y == 1, frame);
        float depth = sample_uniform(rng), inner = size.y * size.y;
        if (emitter->shape == SHELL) site.normal = point;
        site.position = point * size.x * (emitter->shape == RING ? sqrt(mix(inner, 1.0f, depth))
                                                                 : cbrt(mix(inner * size.y, 1.0f, depth)));
        break;
    }
#endif
#if HAS_MESH_EMITTERS
    case VERTICES:
    case SURFACE: {
        float stride = uniforms->motion_until - uniforms->motion_from;
        global const MeshTable *mesh = (global const MeshTable *)(tables + emitter->table_start);
        site = sample_mesh_site(rng, tables, mesh, uniforms->motion_from + stride * when, stride);
        break;
    }
#endif
#if HAS_PICTURE_EMITTERS
    case PICTURE: {  // size: a pixel's width, columns, rows
        global const PictureTable *picture = (global const PictureTable *)(tables + emitter->table_start);
        uint2 pixel = vload2(sample_row(rng, tables + picture->bounds, picture->rows), tables + picture->pixels);
        uint columns = size.y;
        site.position.x = (pixel.x % columns + sample_uniform(rng) - size.y / 2) * size.x;
        site.position.y = (size.z / 2 - pixel.x / columns - sample_uniform(rng)) * size.x;
        site.color = unpack_color(pixel.y);
        break;
    }
#endif
    }
    return site;
}

// One of the sites in the unit disc that pack a hose's nozzle evenly, once `frame` has stretched it.
INLINE float2 nozzle_site(uint site, uint sites, Frame frame) {
    if (sites <= 1) return (float2)0;
    float share = (site + 0.5f) / sites, golden = 0x1p-32f * (site * 0x9e3779b9u);
    float xx = dot(frame.x, frame.x), yy = dot(frame.y, frame.y), xy = dot(frame.x, frame.y);
    if (hypot(xx - yy, 2 * xy) < 0.3f * (xx + yy))  // it is nearly round, so it takes a sunflower's spiral
        return (float2)(cos(2 * M_PI_F * golden), sin(2 * M_PI_F * golden)) * sqrt(share);

    // A stretch would crowd the spiral. A Fibonacci lattice along the ellipse's long axis stays even at any length.
    // Newton's method finds the chord that cuts off `share` of the disc, as in Mollweide's projection.
    float goal = M_PI_F * (2 * share - 1), angle = goal / 2;
    for (int pass = 0; pass < 8; pass++) angle -= (angle + sin(angle) - goal) / fmax(1 + cos(angle), 1e-4f);
    float along = sin(angle / 2), across = cos(angle / 2) * 2 * (golden - rint(golden));
    float heading = atan2(2 * xy, xx - yy) / 2;
    return along * (float2)(cos(heading), sin(heading)) + across * (float2)(-sin(heading), cos(heading));
}

// A birthplace in the world. `travel` is the velocity of that point of the emitter, in metres a step.
typedef struct {
    float3 position, normal, travel;
    float4 color;
} Birthplace;

INLINE Birthplace sample_birthplace(RandomState *rng, constant Emitter *emitter, constant StepUniforms *uniforms, global const uint *tables,
                                  int layer_site, float when) {
    Frame frame = frame_at(emitter->frames, when);
    Site site = sample_site(rng, emitter, uniforms, tables, frame, when);
    float lift = 0;  // along the normal, in metres
    if (layer_site >= 0) {  // the later sites start further on
        site.position.xy = nozzle_site(layer_site, emitter->sites, frame) * emitter->dimensions[0];
        lift = layer_site * emitter->site_rise * length(frame.z);
    }

    float3 position = frame_point(frame, site.position), normal;
    if (emitter->shape == BALL) {  // a point has no extent to stretch
        normal = emitter->dimensions[0] > 0 ? frame_vector(frame, site.normal) : site.normal;
    } else {  // a mirror image keeps its outside
        Frame facing = cofactors(frame);
        normal = frame_vector(facing, dot(frame.x, facing.x) < 0 ? -site.normal : site.normal);
    }
    normal = any(normal != 0.0f) ? normalize(normal) : (float3)(0, 0, 1);
#if HAS_MESH_EMITTERS
    if (emitter->shape == SURFACE || emitter->shape == VERTICES) {  // so that rounding cannot put it behind the surface
        float3 sizes = site.reach * (float3)(fast_length(frame.x), fast_length(frame.y), fast_length(frame.z));
        lift = 4e-6f * (fmax(fmax(sizes.x, sizes.y), sizes.z) + fast_length(position));
    }
#endif
    Birthplace place = {position + normal * lift, normal, (float3)0, site.color};
    if (emitter->inherit != 0)
        place.travel = frame_velocity(emitter->frames, when, site.position) + frame_vector(frame, site.travel);
    return place;
}

INLINE float3 inherited_velocity(constant Emitter *emitter, constant StepUniforms *uniforms, Birthplace place) {
    return place.travel * (emitter->inherit * uniforms->per_dt);
}

// A particle born at the fraction `when` of a step. Its age is that at the step's start, so it is not positive.
INLINE Newborn emit(RandomState *rng, constant Emitter *emitter, constant StepUniforms *uniforms, global const uint *tables, int layer_site,
                    float when) {
    Birthplace place = sample_birthplace(rng, emitter, uniforms, tables, layer_site, when);
    Newborn born;
    born.position = place.position;
    float3 direction = sample_cap(rng, place.normal, emitter->cone_height);
    born.velocity = direction * emitter->speed * (1 + emitter->speed_spread * sample_signed(rng))
                    + vload3(0, emitter->velocity) + inherited_velocity(emitter, uniforms, place);
    born.lifetime = emitter->lifetime * max(1 + emitter->lifetime_spread * sample_signed(rng), 1e-6f);
    born.color = as_uint(convert_uchar4_sat(place.color * vload4(0, emitter->color) * 255 + 0.5f));
    born.age = -when * uniforms->dt;
    return born;
}
