// Turns an emitter and a particle's random state into a newborn.
#pragma once
#include "../_storage/storage.cl"
#include "sites.cl"

// Samples the shapes that are compiled only for a system that has them. Each ignores emitters of other shapes.
// `frame` is the emitter's frame at the fraction `when` of the step.
HOOK void sample_shape(const System *system, RandomState *rng, constant Emitter *emitter, Frame frame, float when,
                       Site *site);

INLINE Site sample_site(const System *system, RandomState *rng, constant Emitter *emitter, Frame frame, float when) {
    Site site = {(float3)0, (float3)(0, 0, 1), (float3)0, (float3)0, (float4)1, false};
    float3 size = vload3(0, emitter->dimensions);
    switch (emitter->shape) {
    case BALL:  // size.x is the radius
        site.normal = sample_cap(rng, site.normal, 2);
        site.position = site.normal * size.x * cbrt(sample_uniform(rng));
        break;
    case DISC:  // size.x is the radius
        site.position.xy = sample_circle(rng);
        site.position *= size.x * sqrt(sample_uniform(rng));
        break;
    case BOX:
        site.position.x = sample_uniform(rng);
        site.position.y = sample_uniform(rng);
        site.position.z = sample_uniform(rng);
        site.position = (site.position - 0.5f) * size;
        break;
    default:
        sample_shape(system, rng, emitter, frame, when, &site);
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

    // A stretch would bunch the spiral. A Fibonacci lattice along the ellipse's long axis stays even at any length.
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

INLINE Birthplace sample_birthplace(const System *system, RandomState *rng, constant Emitter *emitter, int layer_site,
                                    float when) {
    Frame frame = frame_at(emitter->frames, when);
    Site site = sample_site(system, rng, emitter, frame, when);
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
    if (site.on_mesh) {  // so that rounding cannot put it behind the surface
        float3 sizes = site.reach * (float3)(fast_length(frame.x), fast_length(frame.y), fast_length(frame.z));
        lift = 4e-6f * (fmax(fmax(sizes.x, sizes.y), sizes.z) + fast_length(position));
    }
    Birthplace place = {position + normal * lift, normal, (float3)0, site.color};
    if (emitter->inherit != 0)
        place.travel = frame_velocity(emitter->frames, when, site.position) + frame_vector(frame, site.travel);
    return place;
}

INLINE float3 inherited_velocity(constant Emitter *emitter, constant StepUniforms *uniforms, Birthplace place) {
    return place.travel * (emitter->inherit * uniforms->per_dt);
}

// Applies one of an emitter's options. It may tint the birthplace, set the delay, or reject with a lifetime of 0.
HOOK void adjust_birth(const System *system, const RandomState *rng, constant Emitter *emitter, float when,
                       Birthplace *place, Newborn *born);

// A particle born at the fraction `when` of a step. Its age is that at the step's start, so it is not positive.
INLINE Newborn newborn_at(const System *system, RandomState *rng, constant Emitter *emitter, Birthplace place,
                          float when) {
    constant StepUniforms *uniforms = &system->params->uniforms;
    Newborn born;
    born.position = place.position;
    float3 direction = sample_cap(rng, place.normal, emitter->cone_height);
    born.velocity = direction * emitter->speed * (1 + emitter->speed_spread * sample_signed(rng))
                    + vload3(0, emitter->velocity) + inherited_velocity(emitter, uniforms, place);
    born.lifetime = emitter->lifetime * max(1 + emitter->lifetime_spread * sample_signed(rng), 1e-6f);
    born.delay = 0;
    adjust_birth(system, rng, emitter, when, &place, &born);
    born.color = as_uint(convert_uchar4_sat(place.color * vload4(0, emitter->color) * 255 + 0.5f));
    born.age = -when * uniforms->dt;
    return born;
}

INLINE Newborn emit(const System *system, RandomState *rng, constant Emitter *emitter, int layer_site, float when) {
    return newborn_at(system, rng, emitter, sample_birthplace(system, rng, emitter, layer_site, when), when);
}
