// Lights the colliders by the sun that gets through the smoke, and by the flame. survey.cl describes their surfaces.
#include "../_film/tone_map.cl"
#include "volume.cl"

// The share of a lamp that a point sees. Only what stands above the point's own tangent plane can hide it.
VOLUME_INLINE float sees_lamp(global const float4 *map, int side, float3 way, float3 point, float3 normal) {
    float2 texel = lamp_map_texel(way, side);
    texel = LESSER(GREATER(texel - 0.5f, (float2)(0.0f)), (float2)(side - 2.001f));
    int2 low = convert_int2(texel);
    Spline spline = spline_at((float3)(texel - convert_float2(low), 0.0f));
    float2 weights[3] = {spline.first.xy, spline.middle.xy, spline.last.xy};
    float distance = native_sqrt(dot3(way, way)), per_margin = native_recip(0.01f * distance + 1e-20f), hidden = 0.0f;
#pragma unroll
    for (int k = 0; k < 9; k++) {
        float4 hit = map[(low.y + k / 3) * side + low.x + k % 3];
        float height = dot3(hit.xyz - point, normal), lead = 0.3f * (distance - hit.w);
        float hides = LESSER(height, lead) * per_margin - 0.3f;
        hidden += LESSER(GREATER(hides, 0.0f), 1.0f) * weights[k % 3].x * weights[k / 3].y;
    }
    return 1.0f - hidden;
}

// Shadows are soft, so they are found for one pixel in each square of `stride`. Each gets the share of the sunlight
// that the smoke leaves, the share of the firelight that the colliders leave, and 1 / its depth.
kernel void find_shadows(constant Gas *gases, PixelRays camera, int2 size, int stride, int2 grid,
                         global const half *surfaces, global const float *depth, global const float *sun_depths,
                         global const Lamps *lamps, global const float4 *lamp_maps, int side, global float4 *shadows) {
    int2 at = (int2)(get_global_id(0), get_global_id(1)), pixel = min(at * stride, size - 1);
    if (at.x >= grid.x || at.y >= grid.y) return;
    int index = pixel.y * size.x + pixel.x;
    float4 shadow = (float4)(1.0f, 0.0f, 0.0f, 1.0f);
    float8 surface = vload_half8(index, surfaces);
    if (depth[index] < FLT_MAX) {
        float3 point = camera.eye + ray_through(&camera, pixel.x + 0.5f, pixel.y + 0.5f) * depth[index];
        float3 normal = surface.s456;
        float all = 1e-20f, seen = 0.0f;
        for (int g = 0; g < GASES; g++) {
            float light[8];
            vstore8(lamp_reach(lamps + g, point, normal, true) * lamps[g].red, 0, light);
            for (int k = 0; k < 8; k++) {
                if (!(light[k] > 0.0f)) continue;
                float3 way = point - lamp_position(lamps + g, k);
                seen += light[k] * sees_lamp(lamp_maps + (8 * g + k) * side * side, side, way, point, normal);
                all += light[k];
            }
        }
        float trust = dot3(normal, normal) > 0.98f ? 1.0f : 0.01f;  // an edge's normal belongs to neither side
        if (all <= 1e-20f) trust *= 0.01f;  // nor does a surface that faces away tell what is hidden
        shadow = (float4)(sun_through_smoke(gases, sun_depths, point), seen / all, 1.0f / depth[index], trust);
    }
    shadows[at.y * grid.x + at.x] = shadow;
}

// The share of the firelight that reaches a shadow all the same, from the surfaces round it.
#define FIRE_BOUNCE 0.06f

kernel void relight(PixelRays camera, int2 size, int stride, int2 grid, global const float4 *shadows,
                    global const half *surfaces, global const float *nearest, global const float4 *daylit,
                    Daylight daylight, global const Lamps *lamps, float firelight, float3 background,
                    global float4 *color, global uchar4 *picture) {
    int x = get_global_id(0), y = get_global_id(1), pixel = y * size.x + x;
    if (x >= size.x || y >= size.y) return;
    float depth = nearest[pixel], alpha = 0.0f;
    float3 light = 0.0f;
    if (depth < FLT_MAX) {
        float2 place = (float2)(x + 0.01f, y + 0.01f) * native_recip((float)stride);
        int2 low = convert_int2(place);
        float2 part = place - convert_float2(low);
        float3 shadow = 0.0f;
#pragma unroll
        for (int k = 0; k < 4; k++) {  // a joint bilateral filter, which keeps a shadow on its own surface
            float4 other = shadows[(low.y + k / 2) * grid.x + low.x + k % 2];
            float off = other.z * depth - 1.0f;
            float weight = (k & 1 ? part.x : 1.0f - part.x) * (k & 2 ? part.y : 1.0f - part.y);
            shadow += (float3)(other.xy, 1.0f) * native_divide(other.w * (weight + 1e-3f), 1e-4f + off * off);
        }
        shadow *= native_recip(shadow.z + 1e-30f);

        float8 surface = vload_half8(pixel, surfaces);
        float3 point = camera.eye + ray_through(&camera, x + 0.5f, y + 0.5f) * depth, normal = surface.s456;
        for (int g = 0; g < GASES; g++) {
            float8 direct = lamp_reach(lamps + g, point, normal, true);
            float8 around = lamp_reach(lamps + g, point, normal, false);
            light += lamp_light(lamps + g, direct * shadow.y + around * (4.0f * FIRE_BOUNCE));
        }
        float3 sun = daylight.sunlight * surface.s3, all = sun + daylight_ambient(&daylight, normal) + 1e-9f;
        float3 shaded = daylit[pixel].xyz * (1.0f - (1.0f - shadow.x) * native_divide(sun, all));
        light = light * surface.s012 * firelight + shaded;
        alpha = daylit[pixel].w;
    }
    color[pixel] = (float4)(light, alpha);
    picture[pixel] = convert_uchar4(convert_int4(tone_map(light, alpha, background)));
}
