// What the volume renderer's kernels share. gas_table.py fills the table of GASES gases.
//
// The gases' cells lie one after another in each buffer, and so do their blocks of 4³ cells.
// In cell coordinates, whole numbers are the centres of cells.
#pragma once
#include <clarion/quirks.h>

#include "../_backdrop/daylight.cl"
#include "../_camera/pixel_rays.cl"
#include "lamps.cl"

#define VOLUME_INLINE static inline __attribute__((always_inline))
#define BLOCK 4
#define SHEET_START 0.08f
#define SHEET_WIDTH 0.15f
// On a CPU these are far quicker than mix, fmin and fmax.
#define BETWEEN(from, to, part) ((from) + ((to) - (from)) * (part))
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))

// Sunlight crosses the grid layer by layer, along the axis that is nearest to its own direction.
// Its coordinates are (u, v, layer), with layer 0 nearest to the sun.
typedef struct {
    float4 rows[3];  // from the world
    float3 corner, across, down, onward;  // ray (i, j) meets layer k at corner + i across + j down + k onward
    int3 shape, stride;
    float2 shear;    // how far a ray moves in u and v from one layer to the next
    int2 low, rays;  // the first ray's (u, v) in layer 0, and the number of rays
    int first_cell, first_ray;
} SunAxes;

typedef struct {
    float3 origin;  // the centre of the first cell
    int3 shape;
    float3 albedo;
    float3 low, high;            // its bounds
    float3 fade_low, fade_high;  // 1 / the distance over which it fades out toward each side
    SunAxes sun;
    float cell, per_cell;
    float density;  // the extinction per metre of a smoke of 1
    float soot;     // what glows, for each unit of extinction
    float sheet;    // as in `flame_between`
    int first_cell, first_block;
} Gas;

enum { HAS_SMOKE = 1, HAS_FLAME = 2 };

VOLUME_INLINE float3 ray_through(const PixelRays *camera, float x, float y) {
    return camera->corner + x * camera->across + y * camera->down;
}

VOLUME_INLINE float dot3(float3 a, float3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
VOLUME_INLINE float least(float3 v) { return LESSER(v.x, LESSER(v.y, v.z)); }
VOLUME_INLINE float greatest(float3 v) { return GREATER(v.x, GREATER(v.y, v.z)); }
VOLUME_INLINE float sum8(float8 v) {
    float4 half_sum = v.lo + v.hi;
    return (half_sum.x + half_sum.z) + (half_sum.y + half_sum.w);
}

VOLUME_INLINE int index_in(int3 shape, int3 at) { return (at.z * shape.y + at.y) * shape.x + at.x; }

VOLUME_INLINE float3 safe_reciprocal(float3 v) { return 1.0f / (v * v < 1e-30f ? (float3)(1e-15f) : v); }

// Where a ray enters and leaves a box. It misses if the first is the greater.
VOLUME_INLINE float2 box_span(float3 low, float3 high, float3 from, float3 per_step) {
    float3 a = (low - from) * per_step, b = (high - from) * per_step;
    return (float2)(greatest(LESSER(a, b)), least(GREATER(a, b)));
}

// `cells` points at the low corner of eight, and `row` and `layer` are the strides along Y and Z.
#define ALONG_ROW(cells, part) BETWEEN((cells)[0], (cells)[1], (part).x)
#define IN_LAYER(cells, row, part) BETWEEN(ALONG_ROW(cells, part), ALONG_ROW((cells) + (row), part), (part).y)
#define TRILINEAR(cells, row, layer, part) \
    BETWEEN(IN_LAYER(cells, row, part), IN_LAYER((cells) + (layer), row, part), (part).z)

// The weights of a quadratic B-spline for three cells along each axis. Linear weights would show the cells.
typedef struct {
    float3 first, middle, last;
} Spline;

VOLUME_INLINE Spline spline_at(float3 part) {
    float3 first = 0.5f * (1.0f - part) * (1.0f - part), last = 0.5f * part * part;
    return (Spline){first, 1.0f - first - last, last};
}

// The light of a metre of flame. `black_body` is black_body.py's table.
VOLUME_INLINE float3 black_body_at(global const float4 *black_body, float kelvins) {
    float place = kelvins * (1.0f / KELVIN_STEP);
    place = LESSER(GREATER(place, 0.0f), KELVINS - 1.001f);
    int row = (int)place;
    return BETWEEN(black_body[row], black_body[row + 1], place - row).xyz;
}

// How much a flame glows where its burning fuel is `b`, and was `a` a step before. The share `sheet` of its light comes
// from a thin sheet where the fuel runs out, which outlines it. That has the integral x² / (x² + SHEET_WIDTH²), and its
// mean over the step is taken from the integral, so that no step can miss it (Engel, Kraus and Ertl, 2001).
VOLUME_INLINE float flame_between(float a, float b, float sheet) {
    float2 x = (float2)(a, b) - SHEET_START, beyond = GREATER(x, (float2)(0.0f));
    float2 spread = beyond * beyond + SHEET_WIDTH * SHEET_WIDTH;
    float within = x.x * x.y < 0.0f ? native_divide(beyond.x - beyond.y, x.x - x.y) : 1.0f;
    float in_sheet = within * native_divide(SHEET_WIDTH * SHEET_WIDTH * (beyond.x + beyond.y), spread.x * spread.y);
    return BETWEEN(b, 0.5f * in_sheet, sheet);
}

// As floor, but quick on a CPU.
VOLUME_INLINE int2 floor_of(float2 x) {
    int2 whole = convert_int2(x);
    return whole + (convert_float2(whole) > x);
}

// The optical depth toward the sun at (u, v) of a layer. Each cell has that of the ray that passes just beyond it.
VOLUME_INLINE float sun_depth_in_layer(constant SunAxes *sun, global const float *sun_depths, float2 at, int layer) {
    float2 shift = sun->shear * (float)layer, last = convert_float2(sun->shape.xy) - 1.001f;
    at -= shift - convert_float2(floor_of(shift));
    at = LESSER(GREATER(at, (float2)(0.0f)), last);
    int2 low = convert_int2(at), stride = sun->stride.xy;
    float2 part = at - convert_float2(low);
    int index = sun->first_cell + low.x * stride.x + low.y * stride.y + layer * sun->stride.z;
    global const float *cell = sun_depths + index;
    return BETWEEN(BETWEEN(cell[0], cell[stride.x], part.x),
                   BETWEEN(cell[stride.y], cell[stride.y + stride.x], part.x), part.y);
}

VOLUME_INLINE float3 sun_coordinates(constant SunAxes *sun, float3 point) {
#define SUN_ROW(i) (dot3(sun->rows[i].xyz, point) + sun->rows[i].w)
    return (float3)(SUN_ROW(0), SUN_ROW(1), SUN_ROW(2));
}

// The optical depth of a gas between any point and the sun.
VOLUME_INLINE float sun_depth(constant SunAxes *sun, global const float *sun_depths, float3 point) {
    float3 at = sun_coordinates(sun, point), toward = (float3)(-sun->shear, -1.0f);
    float2 span = box_span((float3)(0.0f), convert_float3(sun->shape - 1), at, safe_reciprocal(toward));
    float enter = GREATER(span.x, 0.0f);
    if (!(enter < span.y)) return 0.0f;
    int layer = clamp((int)(at.z - enter), 0, sun->shape.z - 1);
    return sun_depth_in_layer(sun, sun_depths, at.xy + toward.xy * (at.z - layer), layer);
}

// The share of sunlight that reaches a surface through the gases. A little is scattered through even thick smoke.
VOLUME_INLINE float sun_through_smoke(constant Gas *gases, global const float *sun_depths, float3 point) {
    float depth = 0.0f;
    for (int g = 0; g < GASES; g++) depth += sun_depth(&gases[g].sun, sun_depths, point);
    return depth > 0.0f ? 0.85f * native_exp(-depth) + 0.15f * native_exp(-0.25f * depth) : 1.0f;
}

// For each lamp, the light that a white surface takes from an intensity of 1. With no normal, it faces every way.
VOLUME_INLINE float8 lamp_reach(global const Lamps *lamps, float3 point, float3 normal, bool has_normal) {
    float8 x = lamps->x - point.x, y = lamps->y - point.y, z = lamps->z - point.z, radius = lamps->radius;
    float8 nearness = native_rsqrt(x * x + y * y + z * z + radius * radius), cosine = 0.25f;
    if (has_normal) {  // a ball that is partly below the horizon still lights the surface
        float8 height = x * normal.x + y * normal.y + z * normal.z;
        float8 above = GREATER(height + radius, (float8)(0.0f));
        cosine = (height < radius ? native_divide(above * above, 4.0f * radius) : height) * nearness;
    }
    return cosine * nearness * nearness * M_1_PI_F;
}

VOLUME_INLINE float3 lamp_light(global const Lamps *lamps, float8 reach) {
    return (float3)(sum8(lamps->red * reach), sum8(lamps->green * reach), sum8(lamps->blue * reach));
}
