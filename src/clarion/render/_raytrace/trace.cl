// A path tracer. Each launch takes one sample for each pixel.
//
// The first sample has no noise: a ray through the pixel's middle, a hard shadow, a sky that nothing hides, and sharp
// mirrors and glass. With REFINING, samples are random paths, whose mean takes the first picture's place.

#define TONE_KNEE 0.5f
#include "../_film/film.cl"
#include "trace.h"
#include "trace_sampling.h"

#define MAX_PATH_LENGTH (BOUNCING ? 12 : 1)  // along one path
#define MAX_DIFFUSE_BOUNCES 3
#define FADE_IN 8.0f     // samples over which the noisy mean replaces the first picture
#define FIREFLY_CLAMP 6.0f   // limits one sample's light; rare highlights would otherwise stay as specks

static float3 sky(const Setup *setup, float3 direction) {
    float low = 1 - clamp(direction.z, 0.0f, 1.0f);
    return mix(setup->sky.xyz, setup->horizon.xyz, low * low * low);
}

// Roughly what a matte surface gets from the whole sky, and from a floor.
static float3 ambient(const Setup *setup, float3 normal) {
    return mix(0.65f * setup->horizon.xyz, mix(setup->sky.xyz, setup->horizon.xyz, 0.1f), 0.5f + 0.5f * normal.z);
}

// Fresnel reflectance for unpolarised light. `ratio` is this side's refractive index over the other's.
static float fresnel(float cosine, float ratio) {
    float beyond = 1 - ratio * ratio * (1 - cosine * cosine);
    if (beyond <= 0) return 1;
    beyond = sqrt(beyond);
    float s = (ratio * cosine - beyond) / (ratio * cosine + beyond);
    float p = (cosine - ratio * beyond) / (cosine + ratio * beyond);
    return 0.5f * (s * s + p * p);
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

// The light along a camera ray. A linear film's samples leave out the sky that the camera sees directly, and get their
// alpha and depth in `primary`. Any other film's include it, which keeps those two out of the loop's registers.
static float3 trace_path(const Setup *setup, const World *world, float3 direction, Sampler *sampler,
                         FilmSample *primary) {
    float3 origin = setup->eye.xyz, light = 0, weight = 1;
    bool in_glass = false;  // toggled at each refraction, because winding cannot be trusted
    int scatterings = 0;
    for (int depth = 0; depth < MAX_PATH_LENGTH; depth++) {
        Surface at;
        bool is_primary = FILM_LINEAR && depth == 0;
        if (!closest_surface(world, origin, direction, &at))
            return is_primary ? light : light + weight * sky(setup, direction);
        if (is_primary) primary->alpha = at.opacity, primary->depth = dot(at.point - origin, setup->ahead.xyz);
        else light += weight * (1 - at.opacity) * sky(setup, direction);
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
        origin = at.point + at.margin * side;

        if (facing > 0 && largest(sunlit) > 1e-4f) light += sunlit * transmittance(world, at.lifted, to_sun);
        if (!onward || largest(weight) < 2e-3f) return light;
    }
    return light + weight * sky(setup, direction);  // still caught in glass or between mirrors
}

kernel __attribute__((reqd_work_group_size(8, TILE_ROWS, 1)))
void trace(Setup setup, uint sample, uint count, global const Solid *restrict solids,
           global const float4 *restrict nodes, global const float4 *restrict triangles,
           global const float4 *restrict corners, global const uint *restrict textures, int2 size,
           global float4 *restrict accum, FILM_PARAMETERS) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    if (at.x >= size.x || at.y >= size.y) return;
    uint pixel = at.y * size.x + at.x;
    World world = {solids, nodes, triangles, corners, textures, count};
    Sampler sampler = {sample - 1, clarion_hash(pixel)};

    float2 place = convert_float2(at) - 0.5f * convert_float2(size) + (REFINING ? next_2d(&sampler) : (float2)(0.5f));
    float3 direction = normalize(setup.ahead.xyz + place.x * setup.right.xyz + place.y * setup.down.xyz);
    FilmSample seen = EMPTY_SAMPLE;
    seen.light = trace_path(&setup, &world, direction, &sampler, &seen);
    float3 behind = FILM_LINEAR ? sky(&setup, direction) : (float3)(0);
#if REFINING
    float4 total = (float4)(fmin(fmax(seen.light, 0.0f), FIREFLY_CLAMP), seen.alpha);  // also keeps a NaN out
    if (sample > 1) total += accum[pixel];
    accum[pixel] = total;
    seen.light = total.xyz / sample, seen.alpha = total.w / sample;
    film_blend(FILM, pixel, seen, behind, fmin(sample / FADE_IN, 1.0f));
#else
    film_write(FILM, pixel, seen, behind);
#endif
}
