// The visitor that adds one particle of a liquid to the depths, and to its thickness as the eye and the sun see it.
#include "../_blur/shutter.cl"
#include "liquid_discs.h"
#include "liquid_keys.h"

// liquid_x, liquid_y and liquid_z are the rows of View.matrix. liquid_u and liquid_v project onto the sun's map.
// liquid_scale: the focal length, the largest radius in pixels, thickness cells per pixel, and sun cells per metre.
// liquid_material: the spacing, 1 / the rest density (0 if the model has none), and fixed-point steps per metre.
// With LIQUID_GRIDDED, its density comes from a grid.
// With LIQUID_SIZED, a particle's size replaces the spacing. With LIQUID_DYED, it adds to the dye of screen_space.py:
// liquid_color is the colour of the look's liquid, and in w is 1 if the particle's colour replaces it.
#if LIQUID_DYED
#define DYE_PARAMETERS , global uint *liquid_red, global uint *liquid_green, global uint *liquid_blue, float4 liquid_color
#define DYE_ARGUMENTS , liquid_red, liquid_green, liquid_blue, liquid_color
#else
#define DYE_PARAMETERS
#define DYE_ARGUMENTS
#endif
#define VISIT_PARAMETERS                                                                                   \
    global uint *liquid_keys, int2 liquid_size, global uint *liquid_thickness, int2 liquid_thickness_size, \
    global uint *liquid_sun, int2 liquid_sun_size, float4 liquid_x, float4 liquid_y, float4 liquid_z,      \
    float4 liquid_u, float4 liquid_v, float4 liquid_scale, float3 liquid_material DYE_PARAMETERS SHUTTER_PARAMETERS
#define VISIT_ARGUMENTS                                                                             \
    liquid_keys, liquid_size, liquid_thickness, liquid_thickness_size, liquid_sun, liquid_sun_size, \
    liquid_x, liquid_y, liquid_z, liquid_u, liquid_v, liquid_scale, liquid_material DYE_ARGUMENTS SHUTTER_ARGUMENTS

// Radii in spacings. Balls in the bulk must leave no gaps; a lone drop is drawn small, to pass for spray.
#define LIQUID_BULK 0.95f
#define LIQUID_DROP 0.26f
#define LIQUID_SPREAD 1.7f
#define LIQUID_DARKEST 0.004f

// Shares `amount` among the cells round a point. Integers make the sum the same in any order.
static inline void liquid_spread(global uint *cells, int2 size, float2 at, float radius, float amount) {
    radius = fmax(radius, 1.5f);
    float per_area = native_recip(radius * radius), peak = amount * per_area * (3.0f / M_PI_F);
    int4 span = liquid_span(at, radius, size);
    for (int row = span.y; row < span.w; row++) {
        for (int column = span.x; column < span.z; column++) {
            float x = column + 0.5f - at.x, y = row + 0.5f - at.y, inside = 1.0f - (x * x + y * y) * per_area;
            if (inside > 0.0f) atomic_add(cells + row * size.x + column, (int)(peak * inside * inside + 0.5f));
        }
    }
}

static inline void visit(Particle p, VISIT_PARAMETERS) {
    p = AT_SHUTTER_TIME(p);
    float spacing = LIQUID_SIZED && p.size > 0.0f ? p.size : liquid_material.x;
    if (LIQUID_SIZED && spacing < 1e-3f * liquid_material.x) return;  // it would still be drawn a pixel wide
    float steps = spacing * liquid_material.z, cells = spacing * liquid_scale.w;
    float2 under_sun = (float2)(liquid_row(liquid_u, p.position), liquid_row(liquid_v, p.position));
    if (cells > 0.0f)
        liquid_spread(liquid_sun, liquid_sun_size, under_sun, LIQUID_SPREAD * cells, steps * cells * cells);

    float depth = liquid_row(liquid_z, p.position);
    if (!(depth > 2.0f * spacing)) return;
    float2 at = (float2)(liquid_row(liquid_x, p.position), liquid_row(liquid_y, p.position)) / depth;
    float pixels = fmin(spacing * liquid_scale.x / depth, liquid_scale.y);
    cells = pixels * liquid_scale.z;
    liquid_spread(liquid_thickness, liquid_thickness_size, at * liquid_scale.z,
                  LIQUID_SPREAD * cells, steps * cells * cells);
#if LIQUID_DYED
    float3 color = clamp(liquid_color.w > 0.0f ? p.color.xyz : liquid_color.xyz, LIQUID_DARKEST, 1.0f);
    float3 dye = native_log(color) * (steps * cells * cells / native_log(LIQUID_DARKEST));
    liquid_spread(liquid_red, liquid_thickness_size, at * liquid_scale.z, LIQUID_SPREAD * cells, dye.x);
    liquid_spread(liquid_green, liquid_thickness_size, at * liquid_scale.z, LIQUID_SPREAD * cells, dye.y);
    liquid_spread(liquid_blue, liquid_thickness_size, at * liquid_scale.z, LIQUID_SPREAD * cells, dye.z);
#endif

    float relative_density = p.density > 0.0f && liquid_material.y > 0.0f ? p.density * liquid_material.y : 1.0f;
#if LIQUID_GRIDDED
    // A particle on its own has about 0.04 of the density at rest, one in a stretched sheet 0.15, and one at the
    // surface 0.5. It then rises with depth, so a ball that grows with it reaches one level wherever its particle lies.
    float sparse = 1.0f - smoothstep(0.06f, 0.18f, relative_density);
    float share = mix(LIQUID_BULK + 1.6f * clamp(relative_density - 0.6f, 0.0f, 0.3f), 0.36f, sparse);
    // Only a drop that is too small to see into looks white. A larger one would look like snow.
    sparse *= 1.0f - 0.85f * smoothstep(0.002f, 0.008f, spacing / depth);
#else
    // A particle on its own has 0.32 of the density at rest, and one in a calm surface about 0.8.
    float sparse = 1.0f - smoothstep(0.45f, 0.8f, relative_density);
    float share = mix(LIQUID_DROP, LIQUID_BULK, smoothstep(0.3f, 0.8f, relative_density));
#endif
    float spray = sparse * smoothstep(0.3f, 2.0f, length(p.velocity));
    float radius = fmax(share * pixels, 0.75f), per_area = native_recip(radius * radius);
    int4 span = liquid_span(at, radius, liquid_size);
    for (int row = span.y; row < span.w; row++) {
        for (int column = span.x; column < span.z; column++) {
            float x = column + 0.5f - at.x, y = row + 0.5f - at.y, inside = 1.0f - (x * x + y * y) * per_area;
            if (inside <= 0.0f) continue;
            uint key = liquid_key(depth - share * spacing * native_sqrt(inside), spray);
            global uint *pixel = liquid_keys + row * liquid_size.x + column;
#ifndef NO_STALE_READS
            if (key <= *pixel) continue;  // keys only grow, so a stale read costs an atomic and no more
#endif
            atomic_max(pixel, key);
        }
    }
}
