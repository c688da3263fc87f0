// Lays the gases over a linear film.
//
// A cell is usually several pixels wide, so `march_coarse` casts a ray for only one pixel in each square of `stride`.
// `composite` interpolates those, and casts a pixel's own ray where they end at other depths than it does.
#include "../_velocity/reprojection.cl"
#include "march.cl"
#include "slices.cl"

// The film's nearest surface, or that of the layer behind it, which has the holdouts too.
// Where the film shows the layer's glass, the gas behind that shows as well.
#define SURFACE_PARAMETERS                                                                          \
    int2 size, global const float *film_depth, global const float *layer_nearest, global const float *layer_depth
#define SURFACE_ARGUMENTS size, film_depth, layer_nearest, layer_depth

VOLUME_INLINE float end_depth(int pixel, SURFACE_PARAMETERS) {
    float own = film_depth[pixel], behind = layer_depth[pixel];
    return own == layer_nearest[pixel] ? behind : LESSER(own, behind);
}

kernel void march_coarse(VOLUME_PARAMETERS, PixelRays camera, SURFACE_PARAMETERS, int stride, int2 grid,
                         global float4 *restrict coarse, global float *restrict coarse_ends) {
    int2 at = (int2)(get_global_id(0), get_global_id(1)), pixel = at * stride + stride / 2;
    if (at.x >= grid.x || at.y >= grid.y) return;
    Volume volume = VOLUME;
    Ray ray = ray_from(&volume, camera.eye, ray_through(&camera, pixel.x + 0.5f, pixel.y + 0.5f));
    float end = end_depth(min(pixel.y, size.y - 1) * size.x + min(pixel.x, size.x - 1), SURFACE_ARGUMENTS);
    coarse[at.y * grid.x + at.x] = march(&volume, &ray, 0.0f, end, NOTHING_SEEN);
    coarse_ends[at.y * grid.x + at.x] = end;
}

// Interpolates by a quadratic B-spline. Returns false if the coarse rays do not end near `end`, in effect.
VOLUME_INLINE bool interpolate(global const float4 *coarse, global const float *coarse_ends, int2 grid, int stride,
                               int2 pixel, float2 span, float end, float step, float4 *seen) {
    end = LESSER(GREATER(end, span.x), span.y);
    if (stride == 1) {
        int index = pixel.y * grid.x + pixel.x;
        *seen = coarse[index];
        return fabs(LESSER(GREATER(coarse_ends[index], span.x), span.y) - end) < 0.5f * step;
    }
    float2 place = convert_float2(pixel - stride / 2) * native_recip((float)stride);
    int2 middle = convert_int2(place + 0.5f);
    float2 before = 0.5f - (place - convert_float2(middle)), after = 1.0f - before;
    before *= 0.5f * before, after *= 0.5f * after;
    float2 weights[3] = {before, 1.0f - before - after, after};
    float4 sum = 0.0f;
    float mean = 0.0f, worst = 0.0f;
#pragma unroll
    for (int k = 0; k < 9; k++) {
        int x = middle.x + k % 3 - 1, y = middle.y + k / 3 - 1;
        int index = LESSER(GREATER(y, 0), grid.y - 1) * grid.x + LESSER(GREATER(x, 0), grid.x - 1);
        float weight = weights[k % 3].x * weights[k / 3].y, other = coarse_ends[index];
        float off = LESSER(GREATER(other, span.x), span.y) - end;
        sum += weight * coarse[index];
        mean += weight * off;
        worst = GREATER(worst, off * off);
    }
    *seen = sum;
    return mean * mean < 0.25f * step * step && worst < 64.0f * step * step;
}

// Surfaces other than colliders were lit without the gases. This factor gives them the shadow and the firelight,
// roughly. Traced solids are in the daylight, and particles are taken to be in a usual one.
VOLUME_INLINE float3 relit(constant Gas *gases, global const float *sun_depths, global const Lamps *lamps,
                           const Daylight *daylight, float firelight, float3 point, bool is_solid) {
    float3 sun = is_solid ? 0.7f * daylight->sunlight : (float3)(0.55f), fire = 0.0f;
    float3 sky = is_solid ? daylight->from_above + 1e-3f : (float3)(0.3f);
    for (int g = 0; g < GASES; g++) fire += lamp_light(lamps + g, lamp_reach(lamps + g, point, point, false));
    return (sun * sun_through_smoke(gases, sun_depths, point) + sky + 2.0f * firelight * fire) / (sun + sky);
}

// The share `cover` of a pixel ends at `near`, and the rest at `far`.
typedef struct {
    float near, far, cover;
} Ends;

// Lays what is seen up to the two ends over a pixel's colour.
VOLUME_INLINE float4 over_edge(float4 color, float4 front, float4 back, float cover) {
    // Light counts for less the brighter it is (Karis, 2014), or an edge against flame would be jagged.
    float dimmed = cover * (1.0f + back.x), rest = (1.0f - cover) * (1.0f + front.x);
    float4 mean = BETWEEN(back, front, (float4)((float3)(native_divide(dimmed, dimmed + rest)), cover));
    float behind = GREATER(color.w - cover, 0.0f);
    float clear = BETWEEN(front.w, back.w, native_divide(behind, cover + behind + 1e-9f));
    return (float4)(mean.xyz, 1.0f - mean.w) + color * clear;
}

// The same for a liquid, which lets `tint` through. It does not bend the gas behind it.
VOLUME_INLINE float4 over_liquid(float4 color, float4 front, float4 back, float3 tint) {
    float clear = BETWEEN(front.w, back.w, least(tint));
    return (float4)(BETWEEN(front.xyz, back.xyz, tint), 1.0f - clear) + color * clear;
}

// `collider_nearest` and `collider_color` are the colliders' film, and survey.cl describes their `surfaces` and
// `edges`. `solid_nearest` and `solid_color` are the film of the colliders with the traced solids. `see_through` has
// what a liquid lets through, and the depth of what it shows. Each of those is null if there are none.
// `outline` is the first and the last pixel of a box round the gases.
kernel void composite(VOLUME_PARAMETERS, PixelRays camera, SURFACE_PARAMETERS, int stride, int2 grid,
                      global const float4 *coarse, global const float *coarse_ends,
                      global const float *collider_nearest, global const float4 *collider_color,
                      global const half *surfaces, global const float2 *edges, global const float *solid_nearest,
                      global const float4 *solid_color, global const float4 *see_through, Daylight daylight,
                      float firelight, global const float *sun_depths, global const Lamps *lamps, int4 outline,
                      float gain, global const float4 *source, global float4 *target) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    if (at.x >= size.x || at.y >= size.y) return;
    int pixel = at.y * size.x + at.x;
    float4 color = source[pixel];
    float3 way = ray_through(&camera, at.x + 0.5f, at.y + 0.5f);
    float own = film_depth[pixel];
    bool is_solid = solid_nearest && own == solid_nearest[pixel], is_collider = false;
    if (collider_nearest && own == collider_nearest[pixel])  // a traced floor may lie exactly on a collider's
        is_collider = !is_solid || solid_color[pixel].x == collider_color[pixel].x;
    if (!is_collider && own < FLT_MAX)
        color.xyz *= relit(gases, sun_depths, lamps, &daylight, firelight, camera.eye + way * own, is_solid);
    if (at.x < outline.x || at.y < outline.y || at.x > outline.z || at.y > outline.w) {
        target[pixel] = color;
        return;
    }

    float end = end_depth(pixel, SURFACE_ARGUMENTS);
    float4 liquid = see_through ? see_through[pixel] : (float4)(0.0f);
    bool is_liquid = greatest(liquid.xyz) > 0.0f;
    Ends ends = {end, end, 1.0f};
    if (is_liquid) ends = (Ends){end, LESSER(liquid.w, layer_depth[pixel]), 0.0f};
    else if (is_collider) ends = (Ends){edges[pixel].x, edges[pixel].y, vload_half(8 * (size_t)pixel + 7, surfaces)};
    else if (color.w < 0.99f && own < layer_depth[pixel]) ends = (Ends){own, layer_depth[pixel], color.w};

    Volume volume = VOLUME;
    Ray ray = ray_from(&volume, camera.eye, way);
    if (ends.far > ray.span.x && ray.span.y > 0.0f) {
        bool is_split = ends.cover < 1.0f && ends.near < ray.span.y && ends.far - ends.near > step;
        float4 front, back = NOTHING_SEEN;
        if (!is_split && interpolate(coarse, coarse_ends, grid, stride, at, ray.span, ends.near, step, &front)) {
            back = front;
        } else {
#pragma unroll 1
            for (int part = 0; part <= is_split; part++) {
                back = march(&volume, &ray, part ? ends.near : 0.0f, part ? ends.far : ends.near, back);
                if (!part) front = back;
            }
        }
        front.xyz *= gain, back.xyz *= gain;
        color = is_liquid ? over_liquid(color, front, back, liquid.xyz) : over_edge(color, front, back, ends.cover);
        color.w = color.w > 0.99995f ? 1.0f : color.w < 1e-6f ? 0.0f : color.w;
    }
    target[pixel] = color;
}

// Fills slices.cl's buffer.
kernel void march_slices(VOLUME_PARAMETERS, PixelRays camera, int stride, int2 grid, global float4 *slices) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= grid.x || y >= grid.y) return;
    Volume volume = VOLUME;
    Ray ray = ray_from(&volume, camera.eye, ray_through(&camera, (x + 0.5f) * stride, (y + 0.5f) * stride));
    float thickness = (ray.span.y - ray.span.x) * (1.0f / (GAS_SLICES - 1));
    slices += (y * grid.x + x) * (GAS_SLICES + 1);
    slices[GAS_SLICES] = (float4)(ray.span.x, thickness > 0.0f ? 1.0f / thickness : 0.0f, 0.0f, 0.0f);
    float4 seen = slices[0] = slices[1] = NOTHING_SEEN;
    for (int k = 1; k < GAS_SLICES && thickness > 0.0f; k++) {
        slices[k] = seen = march(&volume, &ray, ray.span.x + (k - 1) * thickness, ray.span.x + k * thickness, seen);
    }
}

// A gas has no surface. Its depth is where it first hides this share of what is behind it, or adds as much light.
#define FIRST_SEEN 0.05f

// Gives a finished film the depth and the velocity of one of the gases, where that is the nearest thing.
kernel void mark_depth(VOLUME_PARAMETERS, PixelRays camera, int2 size, global const float *layer_depth, int g,
                       global const float4 *velocity, float seconds, float4 to_x, float4 to_y, float4 to_depth,
                       REPROJECTION_PARAMETERS, global float *film_depth, global float2 *film_velocity) {
    int x = get_global_id(0), y = get_global_id(1), pixel = y * size.x + x;
    if (x >= size.x || y >= size.y) return;
    Volume volume = VOLUME;
    Ray ray = ray_from(&volume, camera.eye, ray_through(&camera, x + 0.5f, y + 0.5f));
    float2 span = ray.spans[g];
    float end = fmin(span.y, fmin(film_depth[pixel], layer_depth[pixel])), shown = 0.0f, depth = span.x;
    float slice = step / ray.metres;
    for (int k = 0; depth < end && k < 1000000; k++) {
        float4 medium = 0.0f;
        float next = sample_gas(&volume, &ray, g, depth + 0.5f * slice, ray.burning + g, &medium);
        float added = fmax(medium.w, greatest(medium.xyz)) * step;
        if (shown + added > FIRST_SEEN) {
            depth += slice * (FIRST_SEEN - shown) / added;
            if (depth >= end) return;
            int3 cell = clamp(convert_int3(ray.eye[g] + ray.way[g] * (depth + slice) + 1.0f), (int3)(0),
                              gases[g].shape - 1);
            float3 moved = velocity[index_in(gases[g].shape, cell)].xyz * seconds;
            moved = (float3)(dot(to_x.xyz, moved), dot(to_y.xyz, moved), dot(to_depth.xyz, moved));
            film_depth[pixel] = depth;
            film_velocity[pixel] = pixel_velocity(x, y, depth, moved, REPROJECTION_ARGUMENTS);
            return;
        }
        shown += added;
        depth = fmax(depth + slice, next - 0.5f * slice);
    }
}
