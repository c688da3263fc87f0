// The visitor that finds the colour of an opaque liquid: that of the particles just behind its smoothed surface.
#include "../_blur/shutter.cl"
#include "liquid_discs.h"

// skin_sums has five for each pixel: red, green and blue times alpha, then alpha, and the weight of them all.
// skin_scale: the focal length, the largest radius in pixels, and the spacing.
// skin_color is the colour of the look's liquid, and in w is 1 if the particle's colour replaces it.
#define VISIT_PARAMETERS                                                                                   \
    global uint *skin_sums, int2 skin_size, global const float2 *skin_surface, float4 skin_x, float4 skin_y, \
    float4 skin_z, float3 skin_scale, float4 skin_color SHUTTER_PARAMETERS
#define VISIT_ARGUMENTS \
    skin_sums, skin_size, skin_surface, skin_x, skin_y, skin_z, skin_scale, skin_color SHUTTER_ARGUMENTS

#define SKIN_RADIUS 1.5f  // in spacings
#define SKIN_DEPTH 4.0f

static inline void visit(Particle p, VISIT_PARAMETERS) {
    p = AT_SHUTTER_TIME(p);
    float depth = liquid_row(skin_z, p.position), spacing = skin_scale.z;
    if (!(depth > 2.0f * spacing)) return;
    float2 at = (float2)(liquid_row(skin_x, p.position), liquid_row(skin_y, p.position)) / depth;
    float radius = fmax(SKIN_RADIUS * fmin(spacing * skin_scale.x / depth, skin_scale.y), 1.0f);
    float4 color = clamp(skin_color.w > 0.0f ? p.color : (float4)(skin_color.xyz, 1.0f), 0.0f, 1.0f);
    color.xyz *= color.w;
    int4 span = liquid_span(at, radius, skin_size);
    for (int row = span.y; row < span.w; row++) {
        for (int column = span.x; column < span.z; column++) {
            float x = column + 0.5f - at.x, y = row + 0.5f - at.y, inside = 1.0f - (x * x + y * y) / (radius * radius);
            int index = row * skin_size.x + column;
            float near = 1.0f - fabs(depth - skin_surface[index].x) / (SKIN_DEPTH * spacing);
            if (inside <= 0.0f || near <= 0.0f) continue;
            float weight = 65536.0f * inside * inside * near * near;
            global uint *sums = skin_sums + 5 * (size_t)index;
            atomic_add(sums, (uint)(weight * color.x)), atomic_add(sums + 1, (uint)(weight * color.y));
            atomic_add(sums + 2, (uint)(weight * color.z)), atomic_add(sums + 3, (uint)(weight * color.w));
            atomic_add(sums + 4, (uint)weight);
        }
    }
}
