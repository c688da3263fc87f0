// The visitor that makes a particle's vertex. Several systems share the buffers, each from its own first vertex.
// A particle with no size gets vertex_unsized, which sprite.vert.glsl reads as minus a radius in pixels.
#include "../_blur/shutter.cl"

#define VISIT_PARAMETERS \
    global float4 *vertex_positions, global half *vertex_colors, uint vertex_first, float vertex_unsized \
    SHUTTER_PARAMETERS
#define VISIT_ARGUMENTS vertex_positions, vertex_colors, vertex_first, vertex_unsized SHUTTER_ARGUMENTS

static inline void visit(Particle p, VISIT_PARAMETERS) {
    p = AT_SHUTTER_TIME(p);
    if (!(p.color.w > 0.0f)) return;
    vertex_positions[vertex_first + p.slot] = (float4)(p.position, p.size > 0.0f ? p.size : vertex_unsized);
    vstore_half4(p.color, vertex_first + p.slot, vertex_colors);
}
