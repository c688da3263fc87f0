// Draws a stroke: a particle's disc, swept along a straight line. Streaks and ribbons are made of these.
//
// Added light is the exact integral of the soft disc along the line. So a stroke is smooth, brings the same light
// however long it is, and meets the next without a seam. An opaque stroke is a lit tube with round ends.
#pragma once
#include <clarion/random.h>

#include "splat_common.cl"

// stroke_pixels is the most that one stroke may cover. Where particles are many, stroke_samples is not 0, and a thin
// or a large stroke is drawn as no more than that many points, with one atomic each.
#define STROKE_PARAMETERS SPLAT_PARAMETERS, float stroke_pixels, float stroke_samples
#define STROKE_ARGUMENTS SPLAT_ARGUMENTS, stroke_pixels, stroke_samples

#define STROKE_INLINE static inline __attribute__((always_inline))
#define STROKE_LERP(from, to, part) ((from) + ((to) - (from)) * (part))
#define STROKE_BRIGHTEST 2097000.0f  // what one field of the accumulation buffer can take at once
#define STROKE_WIDEST 512.0f        // the largest radius in pixels that the lens may blur it to

typedef struct {
    float2 at;  // in pixels
    float inverse_depth, radius;
    float along;  // its place on the line before that was clipped, from 0 to 1
    // Opaque: the colour. Additive: the light of a whole stroke like this end, as the centre of a disc of radius 1.
    float3 light;
} StrokeEnd;

// Column times depth, row times depth, and depth.
STROKE_INLINE float3 stroke_project(float3 position, STROKE_PARAMETERS) {
    return splat_project(splat_x, splat_y, splat_z, position);
}

// Narrows `kept` to the part of a line that is inside a plane, given how far inside its two ends are.
STROKE_INLINE float2 stroke_keep_inside(float2 kept, float first, float second) {
    if (first >= 0.0f && second >= 0.0f) return kept;
    if (first >= 0.0f && second < 0.0f) return (float2)(kept.x, fmin(kept.y, first / (first - second)));
    if (first < 0.0f && second >= 0.0f) return (float2)(fmax(kept.x, first / (first - second)), kept.y);
    return (float2)(1.0f, 0.0f);  // outside, or not a number
}

STROKE_INLINE StrokeEnd stroke_end(float3 from, float3 to, float along, float near, float2 low, float2 high) {
    float3 point = STROKE_LERP(from, to, along);
    StrokeEnd end;
    end.along = along;
    end.inverse_depth = native_recip(fmax(point.z, near));
    end.at = fmin(fmax(point.xy * end.inverse_depth, low), high);  // rounding can put it anywhere, close to the eye
    return end;
}

// Clips a projected line to what is in front of the camera and near the picture, by Liang and Barsky's method.
// Returns false if nothing is left. The caller then gives each end its radius and light.
STROKE_INLINE bool stroke_clip(float3 from, float3 to, StrokeEnd *a, StrokeEnd *b, STROKE_PARAMETERS) {
    float near = fmax(1e-4f * fmin(fabs(from.z), fabs(to.z)), 1e-20f), margin = splat_radii.y + 1.0f;
#if SPLAT_BLUR
    margin += fmin(1.5f * blur_confusion(blur_lens, native_recip(fmax(from.z, near))), STROKE_WIDEST);
#endif
    float2 low = -margin, high = convert_float2(splat_size) + margin, kept = (float2)(0.0f, 1.0f);
    kept = stroke_keep_inside(kept, from.z - near, to.z - near);
    kept = stroke_keep_inside(kept, from.x - low.x * from.z, to.x - low.x * to.z);
    kept = stroke_keep_inside(kept, from.y - low.y * from.z, to.y - low.y * to.z);
    kept = stroke_keep_inside(kept, high.x * from.z - from.x, high.x * to.z - to.x);
    kept = stroke_keep_inside(kept, high.y * from.z - from.y, high.y * to.z - to.y);
    if (!(kept.x < kept.y)) return false;
    *a = stroke_end(from, to, kept.x, near, low, high);
    *b = stroke_end(from, to, kept.y, near, low, high);
    return true;
}

// In pixels, for a particle of this diameter.
STROKE_INLINE float stroke_radius(float size, float inverse_depth, float3 radii) {
    return size > 0.0f ? fmin(size * radii.z * inverse_depth, radii.y) : radii.x;
}

#if SPLAT_BLUR
// How many copies of a stroke it takes to smear it smoothly as the camera moves. In a crowd, one at a random time does.
STROKE_INLINE int stroke_copies(float3 position, float size, STROKE_PARAMETERS) {
    float3 at = stroke_project(position, STROKE_ARGUMENTS), drift = splat_project(blur_x, blur_y, blur_z, position);
    float inverse_depth = native_recip(at.z), radius = stroke_radius(size, inverse_depth, splat_radii);
    float shift = fast_length((drift.xy - at.xy * (drift.z * inverse_depth)) * inverse_depth);
    float spacing = fmax(0.5f * blur_widened(radius, blur_confusion(blur_lens, inverse_depth)), 1.0f);
    return (int)fmin(native_divide(shift, spacing) + 1.0f, stroke_samples > 0.0f ? 1.0f : 24.0f);
}

// The camera's time for the first copy, as a share of the exposure from its middle.
STROKE_INLINE float stroke_first_time(int copies, uint seed, float stroke_samples) {
    return (stroke_samples > 0.0f ? blur_fraction(clarion_hash(~seed)) : 0.5f) / copies - 0.5f;
}
#endif

STROKE_INLINE void stroke_add(uint index, float3 light, float inverse_depth, uint dither, STROKE_PARAMETERS) {
    uint3 amount = splat_quantize(light < STROKE_BRIGHTEST ? light : (float3)(STROKE_BRIGHTEST), dither);
    if (!(amount.x | amount.y | amount.z)) return;
    SPLAT_KEEP_DEPTH(index, native_recip(inverse_depth));
    accum_add(splat_accum + index, splat_size.x * splat_size.y, amount);
}

// Draws evenly spaced points, one for each pixel of length if that is allowed. Added points start at a random
// offset, and are scattered over the stroke's width.
STROKE_INLINE void stroke_points(StrokeEnd a, StrokeEnd b, uint seed, STROKE_PARAMETERS) {
    float2 line = b.at - a.at, size = convert_float2(splat_size);
    bool scatters = !SPLAT_OPAQUE && fmax(a.radius, b.radius) > 1.0f;
    float count = scatters ? stroke_samples : floor(fmax(fabs(line.x), fabs(line.y))) + (SPLAT_OPAQUE ? 2.0f : 1.0f);
    if (stroke_samples > 0.0f) count = fmin(count, stroke_samples);
    uint bits = clarion_hash(seed);
    float spacing = native_recip(SPLAT_OPAQUE ? count - 1.0f : count);
    float part = SPLAT_OPAQUE ? 0.0f : (float)(int)(bits >> 16) * 0x1p-16f * spacing;
    float share = SPLAT_OPAQUE ? 1.0f : spacing * (M_PI_F / 3.0f);
    float3 first = a.light * share, change = b.light * share - first;
    if (!SPLAT_OPAQUE) first += change * (0.5f * spacing - part);  // so that the offset does not change the total
#pragma unroll 1
    for (int k = (int)count; k > 0; k--, part += spacing) {
        float2 at = a.at + line * part;
        if (scatters) {  // the difference of two random bytes has about the soft disc's spread
            bits = clarion_hash(bits + k);
            int4 bytes = (int4)(as_int(bits)) >> (int4)(0, 8, 16, 24) & 255;
            at += convert_float2(bytes.xz - bytes.yw) * (STROKE_LERP(a.radius, b.radius, part) * (0.87f / 255));
        }
        if (!(at.x >= 0.0f && at.x < size.x && at.y >= 0.0f && at.y < size.y)) continue;
        uint index = (int)at.y * splat_size.x + (int)at.x;
        float inverse_depth = STROKE_LERP(a.inverse_depth, b.inverse_depth, part);
        if (SPLAT_BACKDROP && inverse_depth * SPLAT_CUTOFF(index, seed) < 1.0f) continue;
        float3 light = first + change * part;
        if (!SPLAT_OPAQUE) stroke_add(index, light, inverse_depth, seed + k, STROKE_ARGUMENTS);
        else accum_keep_nearest(splat_accum + splat_plane + index, inverse_depth, accum_pack_color(light), splat_pass);
    }
}

// Adds a thin stroke as Xiaolin Wu's antialiased line, which is quicker than the integral: each column's share of the
// light is split between two pixels. It walks along x, or along y with the axes swapped if that is longer.
STROKE_INLINE void stroke_hairline(StrokeEnd a, StrokeEnd b, uint seed, STROKE_PARAMETERS) {
    bool steep = fabs(b.at.y - a.at.y) > fabs(b.at.x - a.at.x);
    float2 from = steep ? a.at.yx : a.at, line = (steep ? b.at.yx : b.at) - from, middle = from + 0.5f * line;
    int2 size = steep ? splat_size.yx : splat_size, stride = steep ? (int2)(splat_size.x, 1) : (int2)(1, splat_size.x);
    float span = fmax(fabs(line.x), 1.0f), left = middle.x - 0.5f * span, right = left + span;
    float per_span = native_recip(span), per_column = line.x < 0.0f ? -per_span : per_span;
    for (int major = max((int)left, 0); major < size.x && major < right; major++) {
        float start = major > left ? major : left, stop = major + 1 < right ? major + 1 : right;
        float part = 0.5f + (0.5f * (start + stop) - middle.x) * per_column;
        float3 light = STROKE_LERP(a.light, b.light, part) * ((stop - start) * per_span * (M_PI_F / 3.0f));
        float inverse_depth = STROKE_LERP(a.inverse_depth, b.inverse_depth, part);
        float edge = from.y + line.y * part + 0.5f, share = edge - (int)edge;  // that of the pixel at the edge
        if (edge < 0.0f) continue;
        for (int minor = (int)edge, k = 0; k < 2; k++, minor--, share = 1.0f - share) {
            uint index = major * stride.x + minor * stride.y;
            if (minor < 0 || minor >= size.y) continue;
            if (SPLAT_BACKDROP && inverse_depth * SPLAT_CUTOFF(index, seed) < 1.0f) continue;
            stroke_add(index, light * share, inverse_depth, seed + index, STROKE_ARGUMENTS);
        }
    }
}

// The integral from 0 to u of the soft disc, (1 - u^2 - v^2)^2, where chord is sqrt(1 - v^2).
STROKE_INLINE float stroke_integral(float u, float chord) {
    u = u > chord ? chord : u < -chord ? -chord : u;
    float h2 = chord * chord, u2 = u * u;
    return u * (h2 * h2 + u2 * (0.2f * u2 - (2.0f / 3.0f) * h2));
}

STROKE_INLINE float stroke_saturated(float part) { return part > 1.0f ? 1.0f : part > 0.0f ? part : 0.0f; }

// Draws one pixel of a stroke. `offset` is from its first end to the pixel's centre.
STROKE_INLINE void stroke_pixel(StrokeEnd a, StrokeEnd b, float2 direction, float length, float2 offset, uint index,
                                uint seed, STROKE_PARAMETERS) {
    float along = offset.x * direction.x + offset.y * direction.y, per_length = native_recip(length);
    float part = stroke_saturated(along * per_length);
    if (SPLAT_OPAQUE) {
        // Of the balls that make the tube, the nearest at this pixel is further toward the tube's near or wide end.
        float radius = STROKE_LERP(a.radius, b.radius, part), across = offset.x * direction.y - offset.y * direction.x;
        float depths = native_divide(b.inverse_depth - a.inverse_depth, b.inverse_depth + a.inverse_depth);
        float rise = 4.0f * splat_radii.z * depths;  // toward the camera, in pixels
        float sine = rise * native_rsqrt(rise * rise + length * length);
        float shift = sine * native_sqrt(fmax(radius * radius - across * across, 0.0f));
        part = stroke_saturated((along + shift + radius * (b.radius - a.radius) * per_length) * per_length);
    }
    float radius = STROKE_LERP(a.radius, b.radius, part), per_pixel = native_recip(radius);
    float2 aside = (offset - direction * (SPLAT_OPAQUE ? part * length : along)) * per_pixel;
    float inside = 1.0f - aside.x * aside.x - aside.y * aside.y;
    if (!(inside > 0.0f)) return;
    float toward = native_sqrt(inside), inverse_depth = STROKE_LERP(a.inverse_depth, b.inverse_depth, part);
    float bulge = fmin(native_divide(radius, 2.0f * splat_radii.z), 0.5f);  // the radius over the depth
    float3 light = STROKE_LERP(a.light, b.light, part);
    if (SPLAT_OPAQUE) {
        float inverse_surface = native_divide(inverse_depth, 1.0f - bulge * toward);
        if (SPLAT_BACKDROP && inverse_surface * SPLAT_CUTOFF(index, seed) < 1.0f) return;
        uint shaded = accum_pack_color(splat_shade(light, (float3)(aside, toward)));
        accum_keep_nearest(splat_accum + splat_plane + index, inverse_surface, shaded, splat_pass);
        return;
    }
    float swept = stroke_integral(along * per_pixel, toward) - stroke_integral((along - length) * per_pixel, toward);
    float strength = swept * per_pixel * per_length;
    if (SPLAT_BACKDROP)  // fades over its radius as it sinks into a collider
        strength *= stroke_saturated(1.0f + native_divide(SPLAT_CUTOFF(index, seed) * inverse_depth - 1.0f, bulge));
    if (strength > 0.0f) stroke_add(index, light * strength, inverse_depth, seed + index, STROKE_ARGUMENTS);
}

// Visits the pixels in a band round the line, walking as a hairline does.
STROKE_INLINE void stroke_band(StrokeEnd a, StrokeEnd b, float length, uint seed, STROKE_PARAMETERS) {
    float radius = fmax(a.radius, b.radius);
    float2 direction = length > 1e-3f ? (b.at - a.at) * native_recip(length) : (float2)(1.0f, 0.0f);
    length = fmax(length, 0.01f * radius);  // any shorter, and the integral would be lost in rounding
    bool steep = fabs(direction.y) > fabs(direction.x);
    float2 from = steep ? a.at.yx : a.at, ahead = steep ? direction.yx : direction;
    int2 size = steep ? splat_size.yx : splat_size;
    float to = from.x + ahead.x * length, slope = native_divide(ahead.y, ahead.x);
    float reach = native_divide(radius, fabs(ahead.x));
    int end = min((int)(fmax(from.x, to) + radius + 0.5f), size.x);
    for (int major = max((int)(fmin(from.x, to) - radius + 0.5f), 0); major < end; major++) {
        float middle = from.y + (major + 0.5f - from.x) * slope;
        int last = min((int)(middle + reach + 0.5f), size.y);
        for (int minor = max((int)(middle - reach + 0.5f), 0); minor < last; minor++) {
            int2 pixel = steep ? (int2)(minor, major) : (int2)(major, minor);
            float2 offset = convert_float2(pixel) + 0.5f - a.at;
            stroke_pixel(a, b, direction, length, offset, pixel.y * splat_size.x + pixel.x, seed, STROKE_ARGUMENTS);
        }
    }
}

// On a CPU an atomic stalls until its cache line arrives, and a steep stroke meets another line in every pixel.
STROKE_INLINE void stroke_prefetch(float2 from, float2 to, STROKE_PARAMETERS) {
    float count = floor(fabs(to.y - from.y)) + 1.0f;
    float2 step = (to - from) / count;
    for (int k = (int)count; k >= 0; k--, from += step) {
        uint column = (int)from.x, row = (int)from.y;
        if (column < (uint)splat_size.x && row < (uint)splat_size.y)
            CLARION_PREFETCH_FOR_WRITE(splat_accum + splat_plane + row * splat_size.x + column);
    }
}

// `length` is the distance between the ends. `seed` must be the same on every shard.
STROKE_INLINE void stroke_draw(StrokeEnd a, StrokeEnd b, float length, uint seed, STROKE_PARAMETERS) {
#if SPLAT_BLUR
    float sharp = a.radius + b.radius;
    a.radius = fmin(blur_widened(a.radius, blur_confusion(blur_lens, a.inverse_depth)), STROKE_WIDEST);
    b.radius = fmin(blur_widened(b.radius, blur_confusion(blur_lens, b.inverse_depth)), STROKE_WIDEST);
    // The two ends' light mingles, or a short stroke would be a disc with one half brighter than the other.
    float gained = fmax(a.radius + b.radius - sharp, 0.0f);
    float3 shift = (b.light - a.light) * native_divide(0.5f * gained, gained + length + 1e-3f);
    a.light += shift, b.light -= shift;
#endif
    float radius = fmax(a.radius, b.radius), widest = native_divide(0.5f * stroke_pixels, length + 2.0f * radius);
    if (SPLAT_PREFETCH) stroke_prefetch(a.at, b.at, STROKE_ARGUMENTS);
    bool is_thin = radius <= SPLAT_SMALLEST_DISC;
    bool is_crowded = stroke_samples > 0.0f;
    if (SPLAT_OPAQUE ? is_thin || widest < SPLAT_SMALLEST_DISC : is_crowded && (is_thin || radius > widest)) {
        stroke_points(a, b, seed, STROKE_ARGUMENTS);
    } else if (is_thin) {
        stroke_hairline(a, b, seed, STROKE_ARGUMENTS);
    } else {
        a.radius = fmax(fmin(a.radius, widest), SPLAT_SMALLEST_DISC);
        b.radius = fmax(fmin(b.radius, widest), SPLAT_SMALLEST_DISC);
        stroke_band(a, b, length, seed, STROKE_ARGUMENTS);
    }
}
