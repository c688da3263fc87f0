// Joins the traced picture of the solids with the colliders' layer, and finds the depths at which they hide particles.
#define TONE_KNEE 0.5f  // as in trace.cl
#define TONE_OWN_BACKGROUND
#define TEXTURED 0
#define BLURRED 1
#include "../_backdrop/depth_bias.cl"
#include "../_camera/pixel_rays.cl"
#include "../_film/film.cl"
#include "trace.h"

// Glass hides particles only where its reflection stands out: at its rim, and in a highlight.
#define RIM_REFLECTANCE 0.06f

// The traced picture is already blurred. With `is_partial` this view is one of several that will be averaged, at `time`
// frames from now. It then takes only its colour from that picture, and its outline from its own rays.
// Light above `highlight` is the sun's image. The colliders' buffers are null if there are none.
kernel void merge(PixelRays camera, float3 background, int is_partial, float time, float highlight, uint count,
                  WORLD_PARAMETERS, int2 size, global const float4 *traced_color, global const float *traced_depth,
                  global const float2 *traced_velocity, global const uchar4 *collider_picture,
                  global const float4 *collider_color, global const float *collider_nearest,
                  global const float2 *collider_velocity, global const float *collider_depth,
                  global const float *collider_cutoff, global const float *collider_holdout, global float *depth,
                  global float *cutoff, global float *front_depth, FILM_PARAMETERS) {
    int x = get_global_id(0), y = get_global_id(1), index = y * size.x + x;
    if (x >= size.x || y >= size.y) return;
    World world = WORLD;
    world.time = time;
    float3 ray = camera.corner + (x + 0.5f) * camera.across + (y + 0.5f) * camera.down;
    float4 traced = traced_color[index];
    FilmSample solid = {traced.xyz, traced.w, traced_depth[index]};
    if (is_partial) solid = EMPTY_SAMPLE;

    // A second ray looks for what is behind glass.
    float own_depth = FLT_MAX, own_cutoff = FLT_MAX;
    for (int past_glass = 0; past_glass < 2; past_glass++) {
        Surface at;
        if (!closest_surface(&world, camera.eye, ray, past_glass, &at)) break;
        if (!past_glass) {
            bool keeps_alpha = !is_partial || at.material == GLASS;
            float4 color = keeps_alpha ? traced : traced * (at.opacity / fmax(traced.w, 1e-6f));
            solid = (FilmSample){color.xyz, color.w, at.distance};
        }
        // The rise over the reflectance at normal incidence, which is high for a diamond.
        float reflectance = fresnel(fabs(dot(at.normal, normalize(ray))), 1 / at.ior) - fresnel(1, 1 / at.ior);
        if (at.material == GLASS && reflectance < RIM_REFLECTANCE && brightest(traced.xyz) < highlight) continue;
        own_depth = at.distance;
        own_cutoff = own_depth;
        own_cutoff += depth_bias(camera.eye, camera.across, camera.down, camera.pixel, ray, own_depth, at.side);
        break;
    }

    FilmSample collider = EMPTY_SAMPLE;
    float3 behind = background;
    float limit = FLT_MAX, other_depth = FLT_MAX;
    if (collider_picture) {
        collider = (FilmSample){collider_color[index].xyz, collider_color[index].w, collider_nearest[index]};
        behind = from_bytes(collider_picture[index]);
        limit = collider_cutoff[index], other_depth = collider_depth[index];
    }
    // The cutoff's bias lets a solid cover a collider of the same shape.
    bool is_in_front = solid.depth <= (limit < FLT_MAX ? limit : collider.depth);
    if (!is_in_front && collider_holdout && collider_holdout[index] > 0) solid = EMPTY_SAMPLE;
    depth[index] = own_depth <= limit ? own_depth : other_depth;
    cutoff[index] = fmin(own_cutoff, limit);
    front_depth[index] = fmin(fmin(solid.depth, collider.depth), depth[index]);

    float4 levels = tone_map(solid.light, solid.alpha, clarion_decode_gamma(is_in_front ? behind : background));
    if (!is_in_front) {
        float3 added = (levels.xyz - to_levels((float4)(background, 1)).xyz) * (1 - collider.alpha);
        levels.xyz = clamp(to_levels((float4)(behind, 1)).xyz + added, 0.5f, 255.5f);
    }
    FilmSample seen = is_in_front ? sample_over(solid, collider) : sample_over(collider, solid);
    film_store(FILM, index, seen, levels);
#if FILM_LINEAR
    bool shows_solid = !collider_picture || (seen.depth == solid.depth && solid.alpha > 0);
    film_velocity[index] = shows_solid ? traced_velocity[index] : collider_velocity[index];
#endif
}
