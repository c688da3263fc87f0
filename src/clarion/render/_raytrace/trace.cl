// A path tracer. Each launch takes one sample for each pixel.
//
// The first sample has no noise: a ray through the pixel's middle, a hard shadow, a sky that nothing hides, and sharp
// mirrors and glass. With REFINING, samples are random paths, whose mean takes the first picture's place.
// With BLURRED the camera has a lens and a shutter. The first sample is then the mean of several evenly spread rays.
// With BACKGROUND the camera sees that in place of the sky, directly and through glass. The sky still gives its light.

#define TONE_KNEE 0.5f
#if BACKGROUND
#define TONE_OWN_BACKGROUND
#endif
#include "../_film/film.cl"
#include "trace.h"
#include "trace_sampling.h"
#include "trace_camera.h"

#define MAX_PATH_LENGTH (BOUNCING ? 12 : 1)  // along one path
#define MAX_DIFFUSE_BOUNCES 3
#define FIREFLY_CLAMP 6.0f   // limits one sample's light; rare highlights would otherwise stay as specks

static float3 sky(const Setup *setup, float3 direction) {
    float low = 1 - clamp(direction.z, 0.0f, 1.0f);
    return mix(setup->sky.xyz, setup->horizon.xyz, low * low * low);
}

// Roughly what a matte surface gets from the whole sky, and from a floor.
static float3 ambient(const Setup *setup, float3 normal) {
    return mix(0.65f * setup->horizon.xyz, mix(setup->sky.xyz, setup->horizon.xyz, 0.1f), 0.5f + 0.5f * normal.z);
}

static float3 reflected(float3 direction, float3 normal) {
    return direction - 2 * dot(direction, normal) * normal;
}

static float3 refracted(float3 direction, float3 normal, float ratio) {
    float cosine = -dot(direction, normal);
    return ratio * direction + (ratio * cosine - sqrt(fmax(1 - ratio * ratio * (1 - cosine * cosine), 0.0f))) * normal;
}

// A smoothed or rough normal can send a ray to the wrong side of the true surface.
static float3 kept_above(float3 direction, float3 side) {
    return normalize(direction + fmax(1e-3f - dot(direction, side), 0.0f) * side);
}

// The sun's image in a glossy surface, widened by the sun's own size.
static float sun_highlight(const Setup *setup, float3 direction, float3 normal, float alpha) {
    float width = alpha * alpha + 0.1f * setup->sun.w * setup->sun.w + 1e-4f;
    float cosine = dot(normal, normalize(setup->sun.xyz - direction));
    float spread = 1 - cosine * cosine * (1 - width);
    return width / (4 * spread * spread * fmax(-dot(direction, normal), 0.25f));
}

// What the camera sees along a ray, besides the light. The compiler drops whatever the film does not keep.
typedef struct {
    float alpha;
    float3 point;  // of the first surface
    int solid;     // negative if there is none
} Sight;

// The light of a share of a path that leaves the solids. A `direct` path has only passed through things.
static float3 escaped(const Setup *setup, float3 direction, float3 share, bool direct, bool is_primary, Sight *sight) {
    if (!BACKGROUND || !direct) return share * sky(setup, direction);
    // Glass tints an opaque background, and leaves a hole in front of a transparent one, which the film fills.
    float hole = (share.x + share.y + share.z) * (1 / 3.0f) * (is_primary ? 1 : 1 - setup->background.w);
    sight->alpha -= hole;
    return is_primary ? (float3)(0) : (share - hole) * setup->background.xyz;
}

static float3 trace_path(const Setup *setup, const World *world, float3 origin, float3 direction, Sampler *sampler,
                         Sight *sight) {
    float3 light = 0, weight = 1;
    bool in_glass = false;  // toggled at each refraction, because winding cannot be trusted
    bool direct = true;
    int scatterings = 0;
    for (int depth = 0; depth < MAX_PATH_LENGTH; depth++) {
        Surface at;
        if (!closest_surface(world, origin, direction, false, &at))
            return light + escaped(setup, direction, weight, direct, depth == 0, sight);
        if (FILM_LINEAR && depth == 0) sight->point = at.point, sight->solid = at.solid;
        light += escaped(setup, direction, weight * (1 - at.opacity), direct, depth == 0, sight);
        weight *= at.opacity;

        float alpha = at.roughness * at.roughness, ratio = in_glass && at.material == GLASS ? at.ior : 1 / at.ior;
        float3 normal = at.normal;
        if (REFINING && alpha > 0 && at.material != MATTE) {
            float3 rough = ggx_sample(normal, alpha, next_2d(sampler));
            if (dot(rough, direction) < 0) normal = rough;
        }
        float cosine = clamp(-dot(direction, normal), 1e-4f, 1.0f);
        float gloss = at.material == MATTE ? 0 : at.material == METAL ? 1 : fresnel(cosine, ratio);
        float3 tint = at.material == METAL ? mix(at.color, (float3)(1), pown(1 - cosine, 5)) : (float3)(1);
        float3 matte = at.material <= PLASTIC ? at.color * (1 - gloss) : (float3)(0);
        float3 reflection = kept_above(reflected(direction, normal), at.side);

        // All that does not depend on the shadow comes first, so that little is kept in registers across its ray.
        float3 to_sun = setup->sun.xyz;
        if (REFINING) to_sun = normalize(to_sun + setup->sun.w * on_disc(to_sun, next_2d(sampler)));
        float facing = dot(at.normal, to_sun);
        float shine = scatterings || in_glass ? 0 : gloss * sun_highlight(setup, direction, at.normal, alpha);
        if (depth) shine = fmin(shine, FIREFLY_CLAMP);
        float3 sunlit = weight * setup->sunlight.xyz * (matte * facing + tint * shine * fmin(8 * facing, 1.0f));

        // A faint reflection is followed more often than its share, and counts for less, or it would come as specks.
        float chance = depth == 0 && gloss > 0 ? fmax(gloss, 0.2f) : gloss;
        bool onward = true;
        float3 side = at.side;
        if (!REFINING && at.material <= PLASTIC) {
            light += weight * (matte * ambient(setup, normal) + gloss * ambient(setup, reflection));
            onward = false;
        } else if (gloss == 1 || (REFINING && gloss > 0 && next_2d(sampler).x < chance)) {
            weight *= tint * (gloss / chance);
            direction = reflection;
        } else if (at.material == GLASS) {
            if (!REFINING && !in_glass) {
                light += weight * gloss * sky(setup, reflection);
                weight *= 1 - gloss;
            }
            if (REFINING) weight *= (1 - gloss) / (1 - chance);
            weight *= sqrt(at.color);  // once on the way in, and once on the way out
            side = -side;
            direction = kept_above(refracted(direction, normal, ratio), side);
            in_glass = !in_glass;
        } else {
            weight *= matte / (1 - chance);
            direction = kept_above(cosine_sample(at.normal, next_2d(sampler)), side);
            onward = ++scatterings <= MAX_DIFFUSE_BOUNCES;
        }
        direct &= at.material == GLASS && (in_glass || dot(side, at.side) < 0);
        origin = at.point + at.margin * side;

        if (facing > 0 && largest(sunlit) > 1e-4f) light += sunlit * transmittance(world, at.lifted, to_sun);
        if (!onward || largest(weight) < 2e-3f) return light;
    }
    return light + weight * sky(setup, direction);  // still caught in glass or between mirrors
}

kernel __attribute__((reqd_work_group_size(8, TILE_ROWS, 1)))
void trace(Setup setup, Optics optics, uint sample, uint rays, uint count, WORLD_PARAMETERS, int2 size,
           global float4 *restrict accum, FILM_PARAMETERS) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    if (at.x >= size.x || at.y >= size.y) return;
    uint pixel = at.y * size.x + at.x;
    World world = WORLD;
    Sampler sampler = {sample - 1, clarion_hash(pixel)};

    FilmSample seen = EMPTY_SAMPLE;
    float2 velocity = 0;
    if (REFINING || !BLURRED) rays = 1;
    for (uint index = 0; index < rays; index++) {
        CameraSample chosen = {(float2)(0.5f), (float2)(0), 0};
        if (REFINING) chosen = random_camera_sample(&sampler);
        else if (BLURRED) chosen = even_camera_sample(index, rays);
        world.time = chosen.time * optics.shutter;
        float2 place = convert_float2(at) - 0.5f * convert_float2(size) + chosen.pixel;
        float3 origin, ray = camera_ray(setup.rays, &optics, place, chosen.lens, world.time, &origin);
        Sight sight = {1, (float3)(0), -1};
        seen.light += trace_path(&setup, &world, origin, normalize(ray), &sampler, &sight) / rays;
        seen.alpha += sight.alpha / rays;
        if (FILM_LINEAR && sight.solid >= 0 && isinf(seen.depth)) {
            seen.depth = transformed(optics.matrix, sight.point).z;
            velocity = screen_velocity(&optics, motions + sight.solid, sight.point);
        }
    }
    if (FILM_LINEAR && (!REFINING || isinf(FILM.depth[pixel]))) FILM.velocity[pixel] = velocity;
#if REFINING
    float4 total = (float4)(fmin(fmax(seen.light, 0.0f), FIREFLY_CLAMP), seen.alpha);  // also keeps a NaN out
    if (sample > 1) total += accum[pixel];
    accum[pixel] = total;
    seen.light = total.xyz / sample, seen.alpha = total.w / sample;
#endif
    seen.alpha = BACKGROUND ? clamp(seen.alpha, 0.0f, 1.0f) : 1;
#if REFINING
    film_blend(FILM, pixel, seen, setup.background.xyz, fmin((float)sample / FADE_IN, 1.0f));
#else
    film_write(FILM, pixel, seen, setup.background.xyz);
#endif
}
