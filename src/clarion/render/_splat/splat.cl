// The visitor that draws one particle. It is fused into the step, so the path of a one-pixel particle is kept short.
#include "../_blur/shutter.cl"
#include "splat_common.cl"

#define VISIT_PARAMETERS SPLAT_PARAMETERS SHUTTER_PARAMETERS
#define VISIT_ARGUMENTS SPLAT_ARGUMENTS SHUTTER_ARGUMENTS
#define VISITS_NOT_FINITE  // a position that is not finite fails the bounds tests, so it needs no check of its own

static inline void visit(Particle p, VISIT_PARAMETERS) {
    p = AT_SHUTTER_TIME(p);
    float depth = splat_row(splat_z, p.position), inverse_depth = native_recip(depth);
    float x = splat_row(splat_x, p.position) * inverse_depth, y = splat_row(splat_y, p.position) * inverse_depth;
    float width = splat_size.x, height = splat_size.y;
    float radius = p.size > 0.0f ? fmin(p.size * splat_radii.z * inverse_depth, splat_radii.y) : splat_radii.x;
    float4 color = fmin(fmax(p.color, 0.0f), 1.0f);
    if (!(depth > 0.0f && color.w > 0.0f)) return;

    global ulong *accum = splat_accum + (SPLAT_OPAQUE ? splat_plane : 0);
    uint plane_size = splat_size.x * splat_size.y;
    float3 light = clarion_decode_gamma(color.xyz) * (color.w * splat_unit);
    if (SPLAT_GAIN && !(p.size > 0.0f)) light *= splat_gain;
    DIM_BY_GAS(light, ((float2)(x, y)), depth);

    if (radius < SPLAT_SMALLEST_DISC) {
        if (!(x >= 0.0f && x < width && y >= 0.0f && y < height)) return;  // also drops NaN
        uint index = (int)y * splat_size.x + (int)x;
        if (SPLAT_BACKDROP && depth > splat_cutoff[index]) return;
        SPLAT_KEEP_DEPTH(index, depth);
        SPLAT_MARK(index);
        global ulong *pixel = accum + index;
        if (p.size > 0.0f) light *= fmax(radius * radius, SPLAT_FAINTEST);
        uint3 amount = splat_quantize(light, (uint)p.id);
#if SPLAT_STAGING
        bool flushes = p.slot * STAGING_SCATTER < splat_flushes_below;
        staging_add(staging_word(splat_staging, splat_staging_mask, index), pixel, plane_size, amount, flushes);
#else
        if (SPLAT_OPAQUE) accum_keep_nearest(pixel, inverse_depth, accum_pack_color(color.xyz), splat_pass);
        else accum_add(pixel, plane_size, amount);
#endif
        return;
    }

    if (!(x > -radius && x < width + radius && y > -radius && y < height + radius)) return;
    int left = max((int)(x - radius + 0.5f), 0), right = min((int)(x + radius + 0.5f), splat_size.x);
    int top = max((int)(y - radius + 0.5f), 0), bottom = min((int)(y + radius + 0.5f), splat_size.y);
    float per_pixel = native_recip(radius);
    float bulge = fmin(native_divide(radius, 2.0f * splat_radii.z), 0.5f);  // the ball's radius over its depth
    for (int row = top; row < bottom; row++) {
        for (int column = left; column < right; column++) {
            float2 offset = (float2)(column + 0.5f - x, row + 0.5f - y) * per_pixel;
            float inside = 1.0f - offset.x * offset.x - offset.y * offset.y;
            if (inside <= 0.0f) continue;
            uint index = row * splat_size.x + column;
            if (SPLAT_OPAQUE) {
                float toward = native_sqrt(inside);
                if (SPLAT_BACKDROP && depth * (1.0f - bulge * toward) > splat_cutoff[index]) continue;
                uint shaded = accum_pack_color(splat_shade(color.xyz, (float3)(offset, toward)));
                float inverse_surface = native_divide(inverse_depth, 1.0f - bulge * toward);
                accum_keep_nearest(accum + index, inverse_surface, shaded, splat_pass);
            } else {
                float strength = inside * inside;
                if (SPLAT_BACKDROP) {  // fades over its radius as it sinks into a collider
                    strength *= fmin(1.0f + native_divide(splat_cutoff[index] - depth, bulge * depth), 1.0f);
                    if (strength <= 0.0f) continue;
                }
                SPLAT_KEEP_DEPTH(index, depth);
                SPLAT_MARK(index);
                accum_add(accum + index, plane_size, splat_quantize(light * strength, (uint)p.id + index));
            }
        }
    }
}

#if LANES >= 8 && !SPLAT_OPAQUE && !SPLAT_STAGING && !SPLAT_DEPTH && !GAS_SLICES
#include "splat_lanes.cl"
#endif
