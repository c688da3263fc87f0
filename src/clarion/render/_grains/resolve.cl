// Resolves the nearest grain in each pixel into the film, and casts the grains' shadows on what lies behind them.
#include "../_camera/pixel_rays.cl"
#include "../_film/film.cl"
#include "../_splat/accumulation.cl"
#include "lighting.cl"

// The share of its light that a surface keeps. `facing` is the share of the sun that it had.
static inline float3 shading_by_grains(global const int *density, global const float *sun_map,
                                       const GrainLighting *lighting, float3 point, float facing, float spacing) {
    float sun = facing > 0.0f ? sun_share(sun_map, 0, lighting, point, spacing) : 1.0f, open = 1.0f;
    float wide = density_at(density, &lighting->layout, DENSITY_LEVELS - 1, point);
    if (wide > 0.0f) open = larger(1.0f - wide - density_at(density, &lighting->layout, 1, point), 0.35f);
    float3 ambient = lighting->daylight.from_above + 1e-6f, direct = lighting->daylight.sunlight * facing;
    return sun < 1.0f || open < 1.0f ? (ambient * open + direct * sun) / (ambient + direct) : (float3)(1.0f);
}

// The grains of a pixel and its four neighbours that are within a depth: encoded colour, premultiplied by the alpha in
// w. Grains are about a pixel wide, so without this filter they would twinkle as they move.
// `each` is a neighbour's weight.
static inline float4 filtered_grains(global const ulong *keys, int2 size, int x, int y, float limit, float each,
                                     float *nearest) {
    global const ulong *at = keys + y * size.x + x;
    ulong taps[5] = {*at, at[-(x > 0)], at[x + 1 < size.x], at[y > 0 ? -size.x : 0], at[y + 1 < size.y ? size.x : 0]};
    float4 sum = 0.0f;
    *nearest = INFINITY;
    if (!(taps[0] | taps[1] | taps[2] | taps[3] | taps[4])) return sum;
    float least = 1.0f / limit, most = 0.0f;
#pragma unroll
    for (int k = 0; k < 5; k++) {
        float inverse_depth = accum_inverse_depth(taps[k]), weight = k ? each : 1.0f - 4.0f * each;
        bool shows = taps[k] && inverse_depth >= least;
        sum += (float4)(accum_color(taps[k]), 1.0f) * (shows ? weight : 0.0f);
        most = shows && most == 0.0f ? inverse_depth : most;
    }
    *nearest = 1.0f / most;
    return sum;
}

// The buffers from `behind` on are those of a Layer and its Backdrop, and may be null.
// `own_depth` and `own_cutoff` are null unless the film is to be a layer itself, which covers only whole pixels.
kernel void resolve(global const ulong *keys, int2 size, PixelRays camera, GrainLighting lighting, float spacing,
                    float gain, float3 background, global const int *density, global const float *sun_map,
                    global const uchar4 *behind, global const float *depth, global const float *cutoff,
                    global const float *holdout_depth, global const float *sunlit, global const float *sunlit_depth,
                    global const uchar4 *glass_color, global const float *glass_depth, global float *own_depth,
                    global float *own_cutoff, FILM_PARAMETERS) {
    int x = get_global_id(0), y = get_global_id(1), index = y * size.x + x;
    if (x >= size.x || y >= size.y) return;
    float limit = behind ? cutoff[index] : FLT_MAX, surface = behind ? depth[index] : FLT_MAX, nearest;
    float4 grains = filtered_grains(keys, size, x, y, limit, own_depth ? 0.0f : 0.09375f, &nearest);
    grains.xyz *= native_sqrt(gain);
    bool hides = grains.w > 0.5f;
    if (own_depth) own_depth[index] = hides ? nearest : surface, own_cutoff[index] = hides ? nearest : limit;

    // Grains reach a little beyond their particles, and so through the glass that holds those.
    float4 glass = glass_color ? convert_float4(glass_color[index]) * (1.0f / 255) : (float4)(0.0f);
    if (glass.w > 0.0f && glass_depth[index] < nearest + 3.0f * spacing)
        grains.xyz = glass.xyz * grains.w + (1.0f - glass.w) * grains.xyz;

    float3 shown = behind ? from_bytes(behind[index]) : background, unshaded = shown;
    if (grains.w < 1.0f && surface < 1e30f && !(holdout_depth && holdout_depth[index] == surface)) {
        // Solids and meshes do not say how they face the sun, so they are taken to be roughly level.
        float facing = sunlit && sunlit_depth[index] == surface ? sunlit[index] : 0.7f * lighting.daylight.sun.z;
        float3 point = camera.eye + (camera.corner + (x + 0.5f) * camera.across + (y + 0.5f) * camera.down) * surface;
        float3 kept = shading_by_grains(density, sun_map, &lighting, point, larger(facing, 0.0f), spacing);
        shown -= clamped(shown - glass.xyz, 1.0f) * (1.0f - native_sqrt(kept));
    }

    float4 levels = to_levels((float4)(tone_curve(grains.xyz + (1.0f - grains.w) * shown), 1.0f));
    Film film = FILM;
    if (FILM_LINEAR && any(shown < unshaded)) {  // The shaded surface replaces the backdrop's.
        float4 color = film.backdrop_color[index];
        float3 kept = (shown + 1e-6f) / (unshaded + 1e-6f);
        float alpha = 1.0f - (1.0f - color.w) * kept.y * kept.y;
        grains += (1.0f - grains.w) * (float4)(native_sqrt(color.xyz * alpha) * kept, alpha);
        nearest = fmin(nearest, surface), film.backdrop_color = 0;
    }
    FilmSample sample = EMPTY_SAMPLE;
    if (FILM_LINEAR && grains.w > 0.0f)
        sample = (FilmSample){clarion_decode_gamma(grains.xyz / grains.w) * grains.w, grains.w, nearest};
    film_store(film, index, sample, levels);
}

// Adds the colliders to the particles' map.
kernel void join_shadows(global float *sun_map, int side, global const float *collider_map, int collider_side) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= side || y >= side) return;
    int2 nearest = (2 * (int2)(x, y) + 1) * collider_side / (2 * side);
    sun_map[y * side + x] = fmin(sun_map[y * side + x], collider_map[nearest.y * collider_side + nearest.x]);
}
