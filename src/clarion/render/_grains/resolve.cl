// Resolves the nearest grain in each pixel into the film, and casts the grains' shadows on what lies behind them.
#include "../_film/film.cl"
#include "../_splat/accumulation.cl"
#include "lighting.cl"

// As `pixel_rays` gives them.
typedef struct {
    float3 eye, corner, across, down;
    float pixel;
} CameraRays;

// The share of its light that a surface keeps. `facing` is the share of the sun that it had.
static inline float3 shading_by_grains(global const int *density, global const float *sun_map,
                                       const GrainLighting *lighting, float3 point, float facing, float spacing) {
    float sun = facing > 0.0f ? sun_share(sun_map, 0, lighting, point, spacing) : 1.0f, open = 1.0f;
    float wide = density_at(density, &lighting->layout, DENSITY_LEVELS - 1, point);
    if (wide > 0.0f) open = larger(1.0f - wide - density_at(density, &lighting->layout, 1, point), 0.35f);
    float3 ambient = lighting->daylight.from_above + 1e-6f, direct = lighting->daylight.sunlight * facing;
    return sun < 1.0f || open < 1.0f ? (ambient * open + direct * sun) / (ambient + direct) : (float3)(1.0f);
}

// Leaves `keys` clear. The buffers from `behind` on are those of a Layer and its Backdrop, and may be null.
// `own_depth` and `own_cutoff` are null unless the film is to be a layer itself.
kernel void resolve(global ulong *keys, int2 size, CameraRays camera, GrainLighting lighting, float spacing,
                    float3 background, global const int *density, global const float *sun_map,
                    global const uchar4 *behind, global const float *depth, global const float *cutoff,
                    global const float *holdout_depth, global const float *sunlit, global const float *sunlit_depth,
                    global const uchar4 *glass_color, global const float *glass_depth, global float *own_depth,
                    global float *own_cutoff, FILM_PARAMETERS) {
    int x = get_global_id(0), y = get_global_id(1), index = y * size.x + x;
    if (x >= size.x || y >= size.y) return;
    ulong key = keys[index];
    if (key) keys[index] = 0;
    float limit = behind ? cutoff[index] : FLT_MAX, surface = behind ? depth[index] : FLT_MAX;
    float grain = key ? 1.0f / accum_inverse_depth(key) : INFINITY;
    bool shows_grain = grain <= limit;
    if (own_depth) own_depth[index] = shows_grain ? grain : surface, own_cutoff[index] = shows_grain ? grain : limit;

    // Grains reach a little beyond their particles, and so through the glass that holds those.
    float4 glass = 0.0f;
    if (glass_color && glass_depth[index] < (shows_grain ? grain + 3.0f * spacing : surface))
        glass = convert_float4(glass_color[index]) * (1.0f / 255);
    if (shows_grain) {
        float4 color = (float4)(glass.xyz + (1.0f - glass.w) * accum_color(key), 1.0f);
        film_write_encoded(FILM, index, color, grain, (float3)(0.0f));
        return;
    }

    float3 shown = behind ? from_bytes(behind[index]) : background;
    Film film = FILM;
    FilmSample sample = EMPTY_SAMPLE;
    if (surface < 1e30f && !(holdout_depth && holdout_depth[index] == surface)) {
        // Solids and meshes do not say how they face the sun, so they are taken to be roughly level.
        float facing = sunlit && sunlit_depth[index] == surface ? sunlit[index] : 0.7f * lighting.daylight.sun.z;
        float3 point = camera.eye + (camera.corner + (x + 0.5f) * camera.across + (y + 0.5f) * camera.down) * surface;
        float3 kept = shading_by_grains(density, sun_map, &lighting, point, larger(facing, 0.0f), spacing);
        if (kept.x + kept.y + kept.z < 3.0f) {
            float3 unshaded = shown + 1e-6f;
            shown -= clamped(shown - glass.xyz, 1.0f) * (1.0f - native_sqrt(kept));
            if (FILM_LINEAR) {  // The shaded surface takes the place of the backdrop, and darkens the background too.
                float4 color = film.backdrop_color[index];
                kept = clarion_decode_gamma(shown / unshaded);
                sample = (FilmSample){color.xyz * kept, 1.0f - (1.0f - color.w) * kept.y, surface};
                film.backdrop_color = 0;
            }
        }
    }
    film_store(film, index, sample, to_levels((float4)(shown, 1.0f)));
}
