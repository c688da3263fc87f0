// Marches rays through the lit gases. What a ray sees is a float4: the light that it gains, and its transmittance.
#pragma once
#include "volume.cl"

#define NOTHING_SEEN ((float4)(0.0f, 0.0f, 0.0f, 1.0f))
// A ray ends when less than this gets through.
#define OPAQUE 1e-3f

typedef struct {
    constant Gas *gases;
    global const int *extents;
    global const uchar *contents;
    global const float4 *smoke;
    global const float2 *flames;
    global const float4 *black_body;
    float step;  // in metres
} Volume;

#define VOLUME_PARAMETERS                                                                                   \
    constant Gas *gases, global const int *restrict extents, global const uchar *restrict contents,      \
    global const float4 *restrict smoke, global const float2 *restrict flames,                              \
    global const float4 *restrict black_body, float step
#define VOLUME ((Volume){gases, extents, contents, smoke, flames, black_body, step})

#define SPLINE_X(cells, w) ((cells)[0] * w.first.x + (cells)[1] * w.middle.x + (cells)[2] * w.last.x)
#define SPLINE_XY(cells, row, w) \
    (SPLINE_X(cells, w) * w.first.y + SPLINE_X(cells + row, w) * w.middle.y + SPLINE_X(cells + 2 * row, w) * w.last.y)
#define SPLINE(cells, row, layer, w)                                                        \
    (SPLINE_XY(cells, row, w) * w.first.z + SPLINE_XY(cells + layer, row, w) * w.middle.z \
     + SPLINE_XY(cells + 2 * layer, row, w) * w.last.z)

// A ray, in each gas's cell coordinates less a half, whose whole part is a spline's first cell.
// Its parameter is the depth, as View.project measures it.
typedef struct {
    float3 eye[GASES], way[GASES], per_way[GASES];
    float2 spans[GASES];  // where it is among each gas's blocks
    float2 span;          // and among any. Both ends are 0 if it meets none.
    float burning[GASES];  // for `sample_gas`
    float metres;         // for each unit of depth
} Ray;

VOLUME_INLINE Ray ray_from(const Volume *volume, float3 eye, float3 way) {
    Ray ray;
    ray.metres = native_sqrt(dot3(way, way));
    ray.span = (float2)(FLT_MAX, 0.0f);
#pragma unroll
    for (int g = 0; g < GASES; g++) {
        constant Gas *gas = volume->gases + g;
        int3 low = -vload3(2 * g, volume->extents), high = vload3(2 * g + 1, volume->extents);
        ray.eye[g] = (eye - gas->origin) * gas->per_cell - 0.5f;
        ray.way[g] = way * gas->per_cell;
        ray.per_way[g] = safe_reciprocal(ray.way[g]);
        float2 span =
            box_span(convert_float3(low) * BLOCK, convert_float3(high + 1) * BLOCK, ray.eye[g], ray.per_way[g]);
        span.x = GREATER(span.x, 0.0f);
        bool meets = high.x >= 0 && span.x < span.y;
        ray.burning[g] = -1.0f;
        ray.spans[g] = meets ? span : (float2)(0.0f);
        if (meets) ray.span = (float2)(LESSER(ray.span.x, span.x), GREATER(ray.span.y, span.y));
    }
    if (ray.span.y == 0.0f) ray.span.x = 0.0f;
    return ray;
}

// Adds one gas's light and extinction at a depth. Returns the next depth at which it may have any.
// `burning` carries the flame's first value from each sample to the next, and is negative before the first.
VOLUME_INLINE float sample_gas(const Volume *volume, const Ray *ray, int g, float depth, float *burning, float4 *sum) {
    float before = *burning;
    *burning = 0.0f;
    if (depth < ray->spans[g].x) return ray->spans[g].x;
    if (depth >= ray->spans[g].y) return FLT_MAX;
    constant Gas *gas = volume->gases + g;
    int3 shape = gas->shape;
    float3 place = ray->eye[g] + ray->way[g] * depth;
    place = LESSER(GREATER(place, (float3)(0.0f)), convert_float3(shape) - 2.001f);
    int3 cell = convert_int3(place), block = cell >> 2;
    int found = volume->contents[gas->first_block + index_in(shape >> 2, block)];
    if (!found) {
        float3 wall = convert_float3(block << 2) + (ray->per_way[g] > 0.0f ? (float3)(BLOCK) : (float3)(0.0f));
        return depth + least((wall - place) * ray->per_way[g]);
    }
    Spline spline = spline_at(place - convert_float3(cell));
    int index = gas->first_cell + index_in(shape, cell), row = shape.x, layer = shape.x * shape.y;
    float4 medium = found & HAS_SMOKE ? SPLINE(volume->smoke + index, row, layer, spline) : (float4)(0.0f);
    if (found & HAS_FLAME) {  // The temperature is interpolated, and not its light, which would show cells as blocks.
        float2 flame = SPLINE(volume->flames + index, row, layer, spline);
        float glowing = flame_between(before < 0.0f ? flame.x : before, flame.x, gas->sheet) + medium.w * gas->soot;
        medium.xyz += black_body_at(volume->black_body, flame.y) * glowing;
        *burning = flame.x;
    }
    *sum += medium;
    return depth;
}

// Carries on from `seen`, between two depths. Steps are counted from the eye, so they do not shift as the gas spreads.
// Each is integrated exactly for the medium at its middle (Hillaire, 2015), so thick smoke keeps its brightness.
VOLUME_INLINE float4 march(const Volume *volume, Ray *ray, float from, float to, float4 seen) {
    from = GREATER(from, ray->span.x), to = LESSER(to, ray->span.y);
    float step = native_divide(volume->step, ray->metres), per_step = native_recip(step);
    float start = floor(from * per_step) * step, steps = from < to ? LESSER((to - start) * per_step, 1e6f) : 0.0f;
    for (int k = 0; k < steps && seen.w > OPAQUE;) {
        float near = GREATER(start + k * step, from), far = LESSER(start + (k + 1) * step, to), next = FLT_MAX;
        float middle = 0.5f * (near + far);
        float4 medium = 0.0f;
#pragma unroll
        for (int g = 0; g < GASES; g++) {
            float own = sample_gas(volume, ray, g, middle, ray->burning + g, &medium);
            next = LESSER(own, next);
        }
        if (next > middle) {
            k = max(k + 1, (int)LESSER((next - start) * per_step + 0.5f, 2e6f));
            continue;
        }
        float metres = (far - near) * ray->metres, thickness = medium.w * metres;
        // The series of (e^x - 1) / x. Unlike the quotient it is exact in thin smoke, and on a CPU it is quick.
        float series = 1.0f / 6 + thickness * (1.0f / 24 + thickness * (1.0f / 96));
        series = 1.0f + thickness * (0.5f + thickness * series);
        float clear = native_divide(seen.w, 1.0f + thickness * series);
        seen = (float4)(seen.xyz + medium.xyz * (metres * series * clear), clear);
        k++;
    }
    if (seen.w <= OPAQUE) seen.w = 0.0f;
    return seen;
}
