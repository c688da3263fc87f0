// The visitor that adds one particle's light, spread along its path and over its circle of confusion.
//
// A particle may touch about blur_budget pixels. If that is enough, it is drawn as smooth stamps of its defocused disc,
// close together along its path. If not, it is drawn as points that are stratified in time and on the lens.
// Either way it brings the light that splat.cl would give it.
#include "../_splat/splat_common.cl"
#include "shutter.cl"

#define VISIT_PARAMETERS SPLAT_PARAMETERS
#define VISIT_ARGUMENTS SPLAT_ARGUMENTS
#define VISITS_NOT_FINITE  // what is not finite fails the bounds tests

#define BLUR_INLINE static inline __attribute__((always_inline))
#define BLUR_BRIGHTEST 2097000.0f  // what one field of the accumulation buffer can take at once
#define BLUR_LONGEST 32768.0f      // pixels, for a path that passes the eye

// A particle's way over the picture. Its vectors are column times depth, row times depth, and depth.
typedef struct {
    float3 middle, flight, drift;  // at the frame's time, and the changes over the exposure: its own and the camera's
    float age;                     // in exposures
    float radius, confusion;       // in pixels
    float softness;                // 1 / the depth over which it fades as it sinks into a collider
    uint seed;
} BlurPath;

// Column, row and depth, once the share `part` of the exposure has passed.
BLUR_INLINE float3 blur_place(BlurPath path, float part) {
    float time = part - 0.5f;
    float3 at = path.middle + path.flight * SHUTTER_SINCE_BIRTH(time, path.age) + path.drift * time;
    return (float3)(at.xy * native_recip(at.z), at.z);
}

// Adds light to a pixel, less what colliders hide in the planes from `planes.x` up to `planes.y`.
BLUR_INLINE void blur_add(BlurPath path, uint index, float depth, int2 planes, float3 light, uint dither,
                          VISIT_PARAMETERS) {
    if (SPLAT_BACKDROP) {
        global const float *cutoffs = splat_cutoff + (size_t)index * CUTOFF_PLANES;
        float seen = 0.0f;
        for (int plane = planes.x; plane < planes.y; plane++) {
            float behind = depth - cutoffs[plane];
            seen += behind > 0.0f ? fmax(1.0f - behind * path.softness, 0.0f) : 1.0f;
        }
        if (seen == 0.0f) return;
        light *= native_divide(seen, (float)(planes.y - planes.x));
    }
    uint3 amount = splat_quantize(light < BLUR_BRIGHTEST ? light : (float3)(BLUR_BRIGHTEST), dither);
    if (!(amount.x | amount.y | amount.z)) return;
    SPLAT_KEEP_DEPTH(index, depth);
    uint plane_size = splat_size.x * splat_size.y;
#if SPLAT_STAGING
    global ulong *word = staging_word(splat_staging, splat_staging_mask, index);
    staging_add(word, splat_accum + index, plane_size, amount, clarion_hash(dither) < splat_flushes_below);
#else
    SPLAT_MARK(index);
    accum_add(splat_accum + index, plane_size, amount);
#endif
}

BLUR_INLINE void blur_points(BlurPath path, int count, float3 light, VISIT_PARAMETERS) {
    float spacing = native_recip((float)count), start = blur_fraction(path.seed) * spacing;
    float2 size = convert_float2(splat_size);
    uint2 on_lens = (uint2)(path.seed << 16, path.seed * SPLAT_GOLDEN);
    light *= spacing;
#pragma unroll 1
    for (int k = 0; k < count; k++) {
        float part = start + k * spacing;
        float3 at = blur_place(path, part);
        if (blur_lens.x > 0.0f) {
            on_lens += (uint2)(0xC13FA9A9u, 0x91E10DA6u);  // Roberts's R2 sequence
            float away = path.confusion * native_sqrt(blur_fraction(on_lens.x));
            float angle = 2.0f * M_PI_F * (blur_fraction(on_lens.y) - 0.5f);
            at.xy += away * (float2)(native_cos(angle), native_sin(angle));
        }
        if (path.radius > 1.0f) {  // the difference of two random bytes has about the soft disc's spread
            int4 bytes = (int4)(as_int(clarion_hash(path.seed + k))) >> (int4)(0, 8, 16, 24) & 255;
            at.xy += convert_float2(bytes.xz - bytes.yw) * (path.radius * (0.87f / 255));
        }
        if (!(at.z > 0.0f && at.x >= 0.0f && at.x < size.x && at.y >= 0.0f && at.y < size.y)) continue;
        int plane = min((int)(part * CUTOFF_PLANES), CUTOFF_PLANES - 1);
        uint index = (int)at.y * splat_size.x + (int)at.x;
        blur_add(path, index, at.z, (int2)(plane, plane + 1), light, path.seed + k, VISIT_ARGUMENTS);
    }
}

// A stamp is level out to the radius `flat`, and then falls as the soft disc does, over `rim`.
// With no rim, it is a point that is shared among the four nearest pixels.
BLUR_INLINE void blur_stamps(BlurPath path, int count, float flat, float rim, float3 light, VISIT_PARAMETERS) {
    float reach = rim > 0.0f ? flat + rim : 1.0f, per_rim = native_recip(fmax(rim, 1.0f));
    float area = rim > 0.0f ? M_PI_F * (flat * flat + rim * (flat * (16.0f / 15) + rim * (1.0f / 3))) : 1.0f;
    float2 limit = convert_float2(splat_size) + reach;
    light *= native_recip(area * count);
#pragma unroll 1
    for (int k = 0; k < count; k++) {
        float3 at = blur_place(path, native_divide(k + 0.5f, (float)count));
        if (!(at.z > 0.0f && at.x > -reach && at.x < limit.x && at.y > -reach && at.y < limit.y)) continue;
        int2 first = max(convert_int2(at.xy - reach + 0.5f), 0);
        int2 end = min(convert_int2(at.xy + reach + 0.5f), splat_size);
        int2 planes = (int2)(k * CUTOFF_PLANES, (k + 1) * CUTOFF_PLANES + count - 1) / count;
        for (int row = first.y; row < end.y; row++) {
            for (int column = first.x; column < end.x; column++) {
                float x = column + 0.5f - at.x, y = row + 0.5f - at.y;
                float out = (native_sqrt(x * x + y * y) - flat) * per_rim;
                float inside = out > 0.0f ? 1.0f - out * out : 1.0f;
                float strength = rim > 0.0f ? inside * fabs(inside) : (1.0f - fabs(x)) * (1.0f - fabs(y));
                if (strength <= 0.0f) continue;
                uint index = row * splat_size.x + column, dither = clarion_hash(path.seed + k + index * 64);
                blur_add(path, index, at.z, planes, light * strength, dither, VISIT_ARGUMENTS);
            }
        }
    }
}

static inline void visit(Particle p, VISIT_PARAMETERS) {
    float4 color = fmin(fmax(p.color, 0.0f), 1.0f);
    BlurPath path;
    path.middle = splat_project(splat_x, splat_y, splat_z, p.position);
    if (!(path.middle.z > 0.0f && color.w > 0.0f)) return;
    path.drift = splat_project(blur_x, blur_y, blur_z, p.position);
    path.flight = blur_seconds * (float3)(dot(splat_x.xyz, p.velocity), dot(splat_y.xyz, p.velocity),
                                          dot(splat_z.xyz, p.velocity));
    path.age = fmin(native_divide(p.age, blur_seconds + 1e-20f), 1.0f);
    float inverse_depth = native_recip(path.middle.z);
    float radius = p.size > 0.0f ? fmin(p.size * splat_radii.z * inverse_depth, splat_radii.y) : splat_radii.x;
    float confusion = path.confusion = fmin(blur_confusion(blur_lens, inverse_depth), BLUR_LONGEST);
    bool is_small = radius < SPLAT_SMALLEST_DISC;
    path.radius = radius;
    path.softness = is_small ? 1e30f : inverse_depth * fmax(native_divide(2.0f * splat_radii.z, radius), 2.0f);
    path.seed = clarion_hash((uint)p.id);

    float3 sweep = 0.5f * (path.flight + path.drift), opening = path.middle - sweep, closing = path.middle + sweep;
    float length = BLUR_LONGEST;
    if (opening.z > 0.0f && closing.z > 0.0f) {
        float2 from = opening.xy * native_recip(opening.z), to = closing.xy * native_recip(closing.z);
        float2 low = fmin(from, to), high = fmax(from, to), size = convert_float2(splat_size);
        float margin = radius + 1.5f * confusion + 2.0f;
        if (!(high.x > -margin && high.y > -margin && low.x < size.x + margin && low.y < size.y + margin)) return;
        length = fmin(fast_distance(from, to), BLUR_LONGEST);
    }

    float3 light = clarion_decode_gamma(color.xyz) * (color.w * splat_unit * (p.size > 0.0f ? 1.0f : splat_gain));
    DIM_BY_GAS(light, path.middle.xy * inverse_depth, path.middle.z);
    if (!is_small) light *= radius * radius * (M_PI_F / 3.0f);
    else if (p.size > 0.0f) light *= fmax(radius * radius, SPLAT_FAINTEST);

    // Out of focus, the soft disc turns into the level circle of confusion, with an edge as wide as the particle.
    bool is_point = is_small && confusion < 0.5f;
    float own = fmax(radius, 1.0f), flat = fmax(confusion - 0.8f * own, 0.0f);
    float rim = is_point ? 0.0f : fmin(blur_widened(own, confusion), 1.5f * own);
    float pixels = is_point ? 4.0f : M_PI_F * (flat + rim) * (flat + rim);
    float stamps = floor(native_divide(length, fmax(0.35f * rim + 0.08f * flat, 0.6f))) + 1.0f;
    // A large particle covers many pixels anyway. In a crowd, a thin streak gains nothing from being smooth.
    float budget = is_small ? blur_budget : fmax(blur_budget, 4.0f * M_PI_F * radius * radius);
    float affordable = floor(native_divide(is_point && stamps > 1.0f ? budget / 8 : budget, pixels));
    if (affordable >= (is_point ? stamps : 0.5f * stamps))
        blur_stamps(path, (int)fmin(stamps, affordable), flat, rim, light, VISIT_ARGUMENTS);
    else
        blur_points(path, (int)fmin(is_point ? length + 1.0f : pixels * stamps, budget), light, VISIT_ARGUMENTS);
}
