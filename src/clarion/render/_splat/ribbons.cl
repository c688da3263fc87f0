// Draws the trails of one system. Between two knots a trail is a cubic curve, which is cut into a few strokes.
#include "../../particles/trails/knots.cl"
#include "stroke.cl"

#define RIBBON_LEVEL 0.3f   // an additive ribbon's brightness where it leaves its particle, which has 1
#define RIBBON_STRAY 0.2f   // how far the strokes may be from the curve, in pixels
#define RIBBON_STROKES 12.0f  // the most between two knots

static inline float4 knot_color(TrailKnot knot) {
    return convert_float4((uint4)(knot.color) >> (uint4)(0, 8, 16, 24) & 255u) * (1.0f / 255);
}

// The tangent where a chord meets its neighbour, less the chord itself. It is that of the parabola through their three
// knots, so a thrown particle's path is exact.
static inline float3 bend(float3 chord, float seconds, TrailKnot from, TrailKnot to) {
    float its_seconds = knot_seconds(to.time - from.time);
    if (!(its_seconds > 0.02f * seconds)) return 0.0f;
    float3 its_chord = (knot_position(to) - knot_position(from)) * (seconds / its_seconds);
    return (its_chord - chord) * (seconds / (seconds + its_seconds));
}

// A point of a ribbon.
typedef struct {
    float3 projected;
    float4 color;
    float size, fade;  // the fade is 1 at the particle, and 0 at the tail
} RibbonPoint;

static inline void finish_end(StrokeEnd *end, RibbonPoint from, RibbonPoint to, float length, STROKE_PARAMETERS) {
    float4 color = mix(from.color, to.color, end->along);
    float size = mix(from.size, to.size, end->along), fade = clamp(mix(from.fade, to.fade, end->along), 0.0f, 1.0f);
    float full = stroke_radius(size, end->inverse_depth, splat_radii), taper = fade * (2.0f - fade);
    end->radius = full * taper;
    end->light = color.xyz;
    if (SPLAT_OPAQUE) return;
    float width = taper * (size > 0.0f ? fmax(full, SPLAT_FAINTEST) : fmax(full, 1.0f) * splat_gain);
    end->light = clarion_decode_gamma(color.xyz) * (color.w * splat_unit * RIBBON_LEVEL * fade * width * length);
    DIM_BY_GAS(end->light, end->at, native_recip(end->inverse_depth));
}

static inline void draw_between(RibbonPoint from, RibbonPoint to, uint seed, STROKE_PARAMETERS) {
    StrokeEnd a, b;
    if (!stroke_clip(from.projected, to.projected, &a, &b, STROKE_ARGUMENTS)) return;
    float length = fast_distance(a.at, b.at);
    finish_end(&a, from, to, length, STROKE_ARGUMENTS);
    finish_end(&b, from, to, length, STROKE_ARGUMENTS);
    stroke_draw(a, b, length, seed, STROKE_ARGUMENTS);
}

// How many strokes a curve needs. Its distance from the chord falls with the square of their number.
static inline int strokes_for(float3 from, float3 to, float3 leaving, float3 arriving, float3 radii) {
    float depth = fmax(fmin(from.z, to.z), 0.1f * fmax(from.z, to.z));
    float stray = 0.5f * fmax(length(leaving), length(arriving)) * radii.z / depth;
    return (int)fmin(fmax(ceil(sqrt(stray * (1.0f / RIBBON_STRAY))), 1.0f), RIBBON_STROKES);
}

// Draws the curve that ends at the knot of this number. The slot has had `count` knots.
static inline void draw_curve(global const TrailKnot *knots, uint ring_size, uint number, uint count, long now,
                              float trail, STROKE_PARAMETERS) {
    TrailKnot first = knots[(number - 1) % ring_size], second = knots[number % ring_size];
    float seconds = knot_seconds(second.time - first.time), fade = 1.0f - knot_seconds(now - second.time) / trail;
    if (second.kind == KNOT_START || !(fade > 0.0f && seconds > 0.0f)) return;
    if (!((first.color | second.color) >> 24)) return;  // transparent

    float3 start = knot_position(first), chord = knot_position(second) - start;
    bool has_before = first.kind == KNOT_SMOOTH && count - number + 2 <= ring_size;
    bool has_after = second.kind == KNOT_SMOOTH && number + 1 < count
                     && knots[(number + 1) % ring_size].kind != KNOT_START;
    float3 leaving = has_before ? bend(chord, seconds, knots[(number - 2) % ring_size], first) : (float3)(0.0f);
    float3 arriving = has_after ? bend(chord, seconds, second, knots[(number + 1) % ring_size]) : -leaving;
    if (!has_before) leaving = -arriving;

    float3 from = stroke_project(start, STROKE_ARGUMENTS), to = stroke_project(start + chord, STROKE_ARGUMENTS);
    int strokes = strokes_for(from, to, leaving, arriving, splat_radii);
    float shown = fmin(fade * trail / seconds, 1.0f);  // the rest is older than the trail
    uint seed = clarion_hash(as_uint(first.x) + clarion_hash(as_uint(first.y) + clarion_hash(as_uint(first.z))));
    RibbonPoint last;
#pragma unroll 1
    for (int k = 0; k <= strokes; k++) {
        float back = shown * k / strokes, part = 1.0f - back;
        float3 position = start + (chord + (leaving * back - arriving * part) * back) * part;  // Hermite's cubic
        RibbonPoint next = {stroke_project(position, STROKE_ARGUMENTS),
                            mix(knot_color(first), knot_color(second), part), mix(first.size, second.size, part),
                            fade - back * seconds / trail};
        if (k) draw_between(last, next, seed + k, STROKE_ARGUMENTS);
        last = next;
    }
}

#if SPLAT_BLUR
// A trail stands still in the world, so only the camera's motion smears it.
static inline void draw_exposed(global const TrailKnot *knots, uint ring_size, uint number, uint count, long now,
                                float trail, STROKE_PARAMETERS) {
    TrailKnot knot = knots[number % ring_size];
    int copies = stroke_copies(knot_position(knot), knot.size, STROKE_ARGUMENTS);
    splat_unit /= copies;
    BLUR_MOVE_CAMERA(stroke_first_time(copies, as_uint(knot.x), stroke_samples));
#pragma unroll 1
    for (int k = 0; k < copies; k++, BLUR_MOVE_CAMERA(1.0f / copies))
        draw_curve(knots, ring_size, number, count, now, trail, STROKE_ARGUMENTS);
}
#else
#define draw_exposed draw_curve
#endif

// RIBBON_ITEMS work-items share the curves of each slot.
kernel void draw_ribbons(global const uint *trail_knots, global const uint *trail_rings, uint ring_size, uint slots,
                         long now, float trail, STROKE_PARAMETERS) {
    size_t slot = get_global_id(0) / RIBBON_ITEMS;
    if (slot >= slots) return;
    global const TrailKnot *knots = (global const TrailKnot *)trail_knots + slot * ring_size;
    uint count = ((global const TrailRing *)trail_rings)[slot].count;
    if (!count || knot_seconds(now - knots[(count - 1) % ring_size].time) >= trail) return;
    for (uint back = 1 + get_global_id(0) % RIBBON_ITEMS; back < min(count, ring_size); back += RIBBON_ITEMS)
        draw_exposed(knots, ring_size, count - back, count, now, trail, STROKE_ARGUMENTS);
}
