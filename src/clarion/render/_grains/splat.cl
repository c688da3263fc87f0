// The visitor that draws a particle as grains. It is one program for all the passes, as each is slow to build.
//
// A particle that has a size is one ball. One that stands for a cube of matter is many grains, which are scattered
// round it by its id, so they move with it and never flicker. Only particles near the heap's surface are drawn.
// GRAIN_BULK is 1 if the particles stand for matter, and GRAIN_SIZED if any may have a size.
#include <clarion/quirks.h>

#include "../_blur/shutter.cl"
#include "../_splat/accumulation.cl"
#include "lighting.cl"

enum { GRAIN_DEPOSIT = -1 };  // the pass before those of accum_keep_nearest

typedef struct {
    float4 to_x, to_y, to_depth;  // the rows of View.matrix
    float3 eye, right, down;
    int2 size;
    float focal;
} GrainView;

typedef struct {
    float3 tint;     // multiplies the particles' colours
    float spacing;   // the side of the cube that a particle with no size stands for
    float radius;    // of a grain, in pixels
    float largest;   // the most pixels that a particle's size or spacing may span
    float softness;  // from 0 for sand to 1 for snow
} GrainMaterial;

#define VISIT_PARAMETERS                                                                                           \
    int grain_pass, GrainView grain_view, GrainLighting grain_lighting, GrainMaterial grain_material,              \
    global ulong *grain_keys, global int *grain_density, global float *grain_sun_map,                              \
    global const float *grain_collider_map, global const float *grain_glass_depth SHUTTER_PARAMETERS
#define VISIT_ARGUMENTS                                                                               \
    grain_pass, grain_view, grain_lighting, grain_material, grain_keys, grain_density, grain_sun_map, \
    grain_collider_map, grain_glass_depth SHUTTER_ARGUMENTS

#define GRAIN_COVER 1.5f   // a particle's grains cover this many faces of its cube
#define GRAIN_MOST 400.0f  // of a particle; beyond that they grow
#define GRAIN_CRUMBS 0.3f  // how far each particle of snow tilts from its heap's normal
#define GRAIN_BACKING 0.8f  // the density from which a particle lies under others

// Wellons's lowbias32.
static inline uint grain_hash(uint x) {
    x = (x ^ x >> 16) * 0x7FEB352Du;
    x = (x ^ x >> 15) * 0x846CA68Bu;
    return x ^ x >> 16;
}

static inline uint grain_seed(Particle p) { return grain_hash((uint)p.id + 0x9E3779B9u * (uint)(p.id >> 32)); }

// Column times depth, row times depth, and depth, of a point if w is 1 and of a vector if it is 0.
static inline float3 grain_project(const GrainView *view, float3 xyz, float w) {
    float4 whole = (float4)(xyz, w);
    return (float3)(dot(view->to_x, whole), dot(view->to_y, whole), dot(view->to_depth, whole));
}

// The columns and rows, from xy up to zw, whose centres are within a square.
static inline int4 grain_span(const GrainView *view, float2 at, float radius) {
    float4 ends = (float4)(at - radius, at + radius) + 0.5f, size = convert_float4(view->size.xyxy);
    ends = ends > 0.0f ? ends : (float4)(0.0f);
    return convert_int4(ends < size ? ends : size);
}

// Whether a projected point is behind glass, or less than `allowance` in front of it.
static inline bool is_behind_glass(global const float *glass_depth, const GrainView *view, float3 seen,
                                   float allowance) {
    int2 pixel = min(grain_span(view, seen.xy / seen.z, 0.5f).xy, view->size - 1);
    return glass_depth[pixel.y * view->size.x + pixel.x] < seen.z + allowance;
}

static inline uint grain_packed(float3 color) { return accum_pack_color(color < 1.0f ? color : (float3)(1.0f)); }

// One grain's colour, from 8 random bits and their heap's. Sand has a few dark and pale grains, and snow glints.
static inline float3 grain_varied(float3 color, uint random, float softness, float sun) {
    int byte = random & 255;
    float tone = (byte - 127.5f) * (1.0f / 127.5f), cubed = tone * tone * tone;
    float gain = 1.0f + (1.0f - 0.7f * softness) * (0.11f * tone + 0.1f * cubed);
    if (byte < 5) gain -= 0.3f * (1.0f - softness);
    return color * gain + (byte == 255 ? (0.12f + 0.3f * softness) * sun : 0.0f);
}

// A radius of 0 is one pixel. Large grains are round, and lighter toward the sun.
// `sunward` is the sun's direction in the picture.
static inline void grain_dot(global ulong *keys, const GrainView *view, float3 seen, float radius, float3 color,
                             float2 sunward, int pass) {
    if (!(seen.z > 0.0f)) return;
    float inverse_depth = native_recip(seen.z), per_pixel = native_recip(radius);
    float2 at = seen.xy * inverse_depth;
    uint packed = grain_packed(color);
    if (radius == 0.0f) {
        if (at.x >= 0.0f && at.y >= 0.0f && at.x < view->size.x && at.y < view->size.y)
            accum_keep_nearest(keys + (int)at.y * view->size.x + (int)at.x, inverse_depth, packed, pass);
        return;
    }
    int4 span = grain_span(view, at, radius);
    for (int row = span.y; row < span.w; row++) {
        for (int column = span.x; column < span.z; column++) {
            if (radius > 1.25f) {
                float2 offset = ((float2)(column, row) + 0.5f - at) * per_pixel;
                if (dot(offset, offset) > 1.1f) continue;
                packed = grain_packed(color * (1.0f + dot(offset, sunward)));
            }
            accum_keep_nearest(keys + row * view->size.x + column, inverse_depth, packed, pass);
        }
    }
}

// A disc of darker grains behind the others, which closes the gaps between them.
static inline void grain_backing(global ulong *keys, const GrainView *view, float3 seen, float radius, float width,
                                 float3 color, uint seed, float softness, float setback, int pass) {
    float2 at = seen.xy / seen.z;
    int4 span = grain_span(view, at, radius);
    float inverse_depth = native_recip(seen.z + setback), per_grain = native_recip(width);
    for (int row = span.y; row < span.w; row++) {
        for (int column = span.x; column < span.z; column++) {
            float2 offset = (float2)(column, row) + 0.5f - at;
            global ulong *key = keys + row * view->size.x + column;
            if (dot(offset, offset) > radius * radius) continue;
            if (!ACCUM_MAY_RAISE(key, upsample(as_uint(inverse_depth), UINT_MAX))) continue;
            int2 grain = convert_int2((offset + radius) * per_grain);
            float3 own = grain_varied(color, grain_hash(seed + grain.x + 1024 * grain.y), softness, 0.0f);
            accum_keep_nearest(key, inverse_depth, grain_packed(own), pass);
        }
    }
}

static inline void grain_cloud(Particle p, float3 seen, float3 normal, float3 albedo, float open, VISIT_PARAMETERS) {
    const GrainView *view = &grain_view;
    float softness = grain_material.softness, spacing = grain_material.spacing;
    float density = density_near(grain_density, &grain_lighting.layout, 0, p.position).w;
    // The shadow is looked up at the surface above it, and a little toward the sun, clear of its own neighbours.
    float3 lifted = p.position + (normal * (0.2f + 1.3f * min(density, 1.0f)) + grain_lighting.daylight.sun) * spacing;
    float reach = spacing * (1.0f + 2.5f * softness);
    float sun = sun_share(grain_sun_map, grain_collider_map, &grain_lighting, lifted, reach);
    uint seed = grain_seed(p);
    float3 facet = fast_normalize(normal + convert_float4(as_char4(seed)).yzw * (GRAIN_CRUMBS / 128 * softness));
    float3 color = daylight_shown(grain_light(&grain_lighting.daylight, albedo, facet, sun, open, softness));

    float pixels = min(spacing * view->focal / seen.z, grain_material.largest);
    float width = max(2.0f * grain_material.radius, pixels * sqrt(GRAIN_COVER / GRAIN_MOST));
    if (density > GRAIN_BACKING) {
        float radius = max(0.9f * pixels, 0.75f), setback = 0.3f * spacing;
        color *= 0.9f + 0.07f * softness;
        grain_backing(grain_keys, view, seen, radius, width, color, seed, softness, setback, grain_pass);
        return;
    }

    // Loose particles spread into dust, which trails along its path or lies flat. The others keep to their surface.
    float loose = 1.0f - smoothstep(0.05f, 0.25f, density), speed = fast_length(p.velocity);
    float flying = loose * smoothstep(0.0f, 40.0f * spacing, speed), spread = pixels * seen.z / view->focal;
    float3 axis = fast_normalize(normal * (1.001f - flying) + p.velocity * (flying / (speed + 1e-12f)));
    float3 stretch = grain_project(view, axis, 0.0f) * (-0.55f - 0.33f * loose + 1.5f * flying);
    spread *= 1.0f + loose * (1.3f + 0.5f * softness);
    float3 along_x = ((float3)(view->to_x.x, view->to_y.x, view->to_depth.x) + stretch * axis.x) * spread;
    float3 along_y = ((float3)(view->to_x.y, view->to_y.y, view->to_depth.y) + stretch * axis.y) * spread;
    float3 along_z = ((float3)(view->to_x.z, view->to_y.z, view->to_depth.z) + stretch * axis.z) * spread;

    float3 to_sun = grain_lighting.daylight.sun;
    float2 sunward = (float2)(dot(to_sun, view->right), dot(to_sun, view->down)) * (sun * (0.2f - 0.14f * softness));
    float cover = GRAIN_COVER * (1.0f - 0.55f * loose);
    int count = max((int)(cover * pixels * pixels / (width * width) + 0.5f), 1);
    bool is_in_glass = grain_glass_depth && is_behind_glass(grain_glass_depth, view, seen, spacing);
#pragma unroll 1
    for (int k = 0; k < count; k++) {
        // The sum of two even draws overlaps its neighbours' to an even cover, so no lattice shows.
        uint first = grain_hash(seed + 2 * k), second = grain_hash(seed + 2 * k + 1);
        float4 offset = (convert_float4(as_uchar4(first)) + convert_float4(as_uchar4(second))) * (1.0f / 255) - 1.0f;
        float3 grain = seen + along_x * offset.x + along_y * offset.y + along_z * offset.z;
        if (is_in_glass && !is_behind_glass(grain_glass_depth, view, grain, FLT_MAX / 2)) continue;  // past its outline
        float3 own = grain_varied(color, (first ^ second) >> 24, softness, sun);
        float radius = width > 1.0f ? max(width * (0.5f + 0.2f * offset.w), 0.5f) : 0.0f;
        grain_dot(grain_keys, view, grain, radius, own, sunward, grain_pass);
    }
}

// `heap` is the heap's normal, which is all that a ball of a pixel or so can show.
static inline void grain_ball(Particle p, float3 seen, float3 heap, float3 albedo, float open, VISIT_PARAMETERS) {
    const GrainView *view = &grain_view;
    float wanted = p.size > 0.0f ? 0.5f * p.size * view->focal / seen.z : grain_material.radius;
    float radius = clamp(wanted, 0.71f, max(0.5f * grain_material.largest, 0.71f));
    float metres = min(wanted, radius) * seen.z / view->focal, softness = grain_material.softness;
    float roundness = 0.4f + 0.6f * smoothstep(0.7f, 4.0f, radius), reach = 4.0f * grain_lighting.sun_view.pixel;
    reach *= (float)grain_lighting.sun_view.side / grain_lighting.sun_side;
    float3 toward = cross(view->down, view->right);
    float2 at = seen.xy / seen.z;
    int4 span = grain_span(view, at, radius);
    for (int row = span.y; row < span.w; row++) {
        for (int column = span.x; column < span.z; column++) {
            float2 offset = ((float2)(column, row) + 0.5f - at) / radius;
            float inside = 1.0f - dot(offset, offset);
            if (inside <= 0.0f) continue;
            float height = native_sqrt(inside), inverse_depth = 1.0f / (seen.z - min(metres, 0.5f * seen.z) * height);
            global ulong *key = grain_keys + row * view->size.x + column;
            if (!ACCUM_MAY_RAISE(key, upsample(as_uint(inverse_depth), UINT_MAX))) continue;
            float3 own = view->right * offset.x + view->down * offset.y + toward * height;
            float3 normal = fast_normalize(own * roundness + heap * (1.01f - roundness));
            float3 point = p.position + own * metres + normal * (0.5f * reach) + grain_lighting.daylight.sun * metres;
            float sun = sun_share(grain_sun_map, grain_collider_map, &grain_lighting, point, reach);
            float3 light = grain_light(&grain_lighting.daylight, albedo, normal, sun, open, softness);
            accum_keep_nearest(key, inverse_depth, grain_packed(daylight_shown(light)), grain_pass);
        }
    }
}

static inline void visit(Particle p, VISIT_PARAMETERS) {
    if (!(p.color.w > 0.0f)) return;
    p = AT_SHUTTER_TIME(p);
    const GrainLighting *lighting = &grain_lighting;
    bool is_cloud = GRAIN_BULK && !(GRAIN_SIZED && p.size > 0.0f);
    float width = p.size > 0.0f ? p.size : grain_material.spacing;
    if (grain_pass == GRAIN_DEPOSIT) {
        float cells = (GRAIN_BULK ? grain_material.spacing : width) * lighting->layout.per_cell;
        density_add(grain_density, &lighting->layout, p.position, min(cells * cells * cells, 1.0f));
        // The sun would shine between the rows of a lattice, so each shadow is moved aside at random.
        float3 aside = convert_float4(as_char4(grain_seed(p))).xyz * (is_cloud ? width / 255 : 0.0f);
        float radius = 0.52f * width / (lighting->sun_view.pixel * lighting->sun_view.side);
        sun_map_add(grain_sun_map, lighting->sun_side, sun_project(&lighting->sun_view, p.position + aside),
                    min(radius, 0.5f * grain_material.largest / lighting->sun_side));
        return;
    }

    float3 seen = grain_project(&grain_view, p.position, 1.0f);
    if (!(seen.z > (is_cloud ? width : 0.0f))) return;
    float2 at = seen.xy / seen.z;
    float margin = 4.0f * width * grain_view.focal / seen.z + 2.0f * grain_material.radius + 1.0f;
    if (!all(at > -margin && at < convert_float2(grain_view.size) + margin)) return;

    float3 toward = fast_normalize(grain_view.eye - p.position);
    if (is_cloud && is_buried(grain_density, lighting, p.position, toward)) return;
    float3 side = fast_normalize(toward + (float3)(0.0f, 0.0f, 0.8f));
    float3 normal = heap_normal(grain_density, lighting, p.position, side, grain_material.softness);
    float open = heap_openness(grain_density, lighting, p.position, normal);
    float3 color = clamp(p.color.xyz, 0.0f, 1.0f) * grain_material.tint, albedo = color * color;
    if (is_cloud) grain_cloud(p, seen, normal, albedo, open, VISIT_ARGUMENTS);
    else grain_ball(p, seen, normal, albedo, open, VISIT_ARGUMENTS);
}
