// The visitor that adds one particle of whitewater to the layers. The surface and the colliders are already drawn.
#include <clarion/random.h>
#include "../_blur/shutter.cl"
#include "liquid_discs.h"
#include "whitewater_layers.h"

// white_x, white_y and white_z are the rows of View.matrix. white_solids is the colliders' depth, or null.
// white_scale: the focal length, the largest radius in pixels, the liquid's spacing, and 1 / the look's clarity.
// With WHITE_DEPTH, spray and what is clear of the surface keep their nearest depth in a linear film's buffer.
#if WHITE_DEPTH
#define WHITE_DEPTH_PARAMETERS , global float *white_depth
#define WHITE_DEPTH_ARGUMENTS , white_depth
#else
#define WHITE_DEPTH_PARAMETERS
#define WHITE_DEPTH_ARGUMENTS
#endif
#define VISIT_PARAMETERS                                                                                       \
    global uint *white_layers, int2 white_size, global const float2 *white_surface, global const float *white_solids, \
    global const float *white_thickness, int2 white_cells, float white_per_cell, float4 white_x, float4 white_y, \
    float4 white_z, float4 white_scale WHITE_DEPTH_PARAMETERS SHUTTER_PARAMETERS
#define VISIT_ARGUMENTS                                                                                            \
    white_layers, white_size, white_surface, white_solids, white_thickness, white_cells, white_per_cell, white_x, \
    white_y, white_z, white_scale WHITE_DEPTH_ARGUMENTS SHUTTER_ARGUMENTS

enum { WHITE_SPRAY, WHITE_FOAM, WHITE_BUBBLE };  // the attribute `kind`

// The seconds of flight over which spray is smeared. With motion blur, it is smeared from one pass to the next.
#if SHUTTER_TIMED
#define WHITE_SHUTTER shutter.y
#else
#define WHITE_SHUTTER (1.0f / 150)
#endif
#define WHITE_FOAM_OPACITY 0.18f    // faint particles merge into a film, where solid ones would look like beads
#define WHITE_MOST_STAMPS 5

static inline float2 white_pixel(float3 position, float4 x, float4 y, float depth) {
    return (float2)(liquid_row(x, position), liquid_row(y, position)) / depth;
}

// A factor whose mean is 1, for a pixel at (x, y) from a particle's centre. It breaks large foam into froth.
static inline float white_froth(uint slot, float x, float y) {
    float chance = (clarion_hash(slot * 0x9E3779B9u + (int)(x + 256.0f) + 512 * (int)(y + 256.0f)) >> 8) * 0x1p-24f;
    return 5.0f * (chance * chance) * (chance * chance);
}

static inline void visit(Particle p, VISIT_PARAMETERS) {
    p = AT_SHUTTER_TIME(p);
    float depth = liquid_row(white_z, p.position), spacing = white_scale.z;
    if (!(depth > 4.0f * p.size)) return;
    float2 at = white_pixel(p.position, white_x, white_y, depth), smear = 0;
    float per_metre = white_scale.x / depth;
    float radius = fmin((p.kind == WHITE_FOAM ? 1.25f : 0.5f) * p.size * per_metre, white_scale.y);
    float opacity = clamp(p.color.w, 0.0f, 1.0f) * (p.kind == WHITE_FOAM ? WHITE_FOAM_OPACITY : 1.0f);
    if (p.kind == WHITE_SPRAY) {
        float3 before = p.position - p.velocity * WHITE_SHUTTER;
        smear = white_pixel(before, white_x, white_y, fmax(liquid_row(white_z, before), 0.5f * depth)) - at;
    }
    // A particle under a pixel wide is drawn wider and fainter, so that it does not twinkle.
    float drawn = fmax(radius + 0.5f, 1.1f), per_area = native_recip(drawn * drawn), length = fast_length(smear);
    int stamps = (int)fmin(length / drawn + 1.0f, (float)WHITE_MOST_STAMPS);
    smear *= fmin(1.0f / stamps, drawn / (length + 1e-6f));
    float peak = WHOLE_PIXEL * 2.0f * radius * radius * per_area * opacity / stamps;
    float hollow = p.kind == WHITE_BUBBLE ? smoothstep(1.5f, 3.0f, radius) : 0.0f;  // a bubble shines at its rim
    float frothy = p.kind == WHITE_FOAM ? 0.85f * smoothstep(1.0f, 3.0f, radius) : 0.0f;
    // The drawn surface lies a little above the true one, on which foam rides.
    float skin = (p.kind == WHITE_BUBBLE ? 0.0f : 3.0f) * spacing;
    float thickness = white_thickness[liquid_nearest(at * white_per_cell, white_cells)] + spacing;

    for (int stamp = 0; stamp < stamps; stamp++, at += smear) {
        int4 span = liquid_span(at, drawn, white_size);
        for (int row = span.y; row < span.w; row++) {
            for (int column = span.x; column < span.z; column++) {
                float x = column + 0.5f - at.x, y = row + 0.5f - at.y, inside = 1.0f - (x * x + y * y) * per_area;
                int index = row * white_size.x + column;
                if (inside <= 0.0f || (white_solids && depth > white_solids[index])) continue;
                float area = peak * inside * mix(1.0f, 3.5f * (1.0f - inside) * (1.0f - inside) + 0.1f, hollow);
                if (frothy > 0.0f) area *= mix(1.0f, white_froth(p.slot, x, y), frothy);
                float surface = white_surface[index].x, behind = surface > 0.0f ? depth - surface : -INFINITY;
                float sunk = clamp((behind - skin) / (3.0f * spacing), 0.0f, 1.0f);
                global uint *layers = white_layers + WHITEWATER_LAYERS * index;
                int front = p.kind == WHITE_SPRAY ? SPRAY_LAYER : FOAM_LAYER;
                if (sunk < 1.0f) atomic_add(layers + front, (uint)(area * (1.0f - sunk)));
#if WHITE_DEPTH
                if (p.kind == WHITE_SPRAY || surface <= 0.0f)
                    atomic_min((global uint *)white_depth + index, as_uint(depth));
#endif
                if (sunk > 0.0f) {
                    float deep = fmin(fmin(behind, thickness) * white_scale.w * (1.0f / DEEPEST_SEEN), 1.0f);
                    area *= sunk * (1.0f - deep) * (1.0f - deep);
                    atomic_add(layers + SUNKEN_LAYER, (uint)area);
                    atomic_add(layers + SUNKEN_DEPTH_LAYER, (uint)(area * deep));
                }
            }
        }
    }
}
