// The visitor that makes a particle's vertex. Several systems share the buffers, each from its own first vertex.
// A particle with no size gets vertex_unsized, which sprite.vert.glsl reads as minus a radius in pixels.
#include "../_blur/shutter.cl"
#include "../_volume/slices.cl"

// With a gas, it needs the rows of View.matrix.
#if GAS_SLICES
#define ROW_PARAMETERS , float4 vertex_x, float4 vertex_y, float4 vertex_z
#define ROW_ARGUMENTS , vertex_x, vertex_y, vertex_z
#else
#define ROW_PARAMETERS
#define ROW_ARGUMENTS
#endif

#define VISIT_PARAMETERS \
    global float4 *vertex_positions, global half *vertex_colors, uint vertex_first, float vertex_unsized \
    SHUTTER_PARAMETERS GAS_PARAMETERS ROW_PARAMETERS
#define VISIT_ARGUMENTS \
    vertex_positions, vertex_colors, vertex_first, vertex_unsized SHUTTER_ARGUMENTS GAS_ARGUMENTS ROW_ARGUMENTS

static inline void visit(Particle p, VISIT_PARAMETERS) {
    p = AT_SHUTTER_TIME(p);
    if (!(p.color.w > 0.0f)) return;
#if GAS_SLICES
    float4 whole = (float4)(p.position, 1.0f);
    float depth = dot(vertex_z, whole);
    float4 gas = gas_before((float2)(dot(vertex_x, whole), dot(vertex_y, whole)) / depth, depth GAS_ARGUMENTS);
    // A sprite that hides the gas behind it must bring that before it. Colours are encoded.
    if (VERTEX_ADDS) p.color.w = fmin(p.color.w, 1.0f) * gas.w;
    else p.color.xyz = sqrt(gas.xyz + gas.w * p.color.xyz * p.color.xyz);
    // It cannot be brighter than white, so behind a brighter flame it gives way.
    if (!VERTEX_ADDS && gas.x > 1.0f) p.color.w /= gas.x * gas.x * gas.x;
#endif
    vertex_positions[vertex_first + p.slot] = (float4)(p.position, p.size > 0.0f ? p.size : vertex_unsized);
    vstore_half4(p.color, vertex_first + p.slot, vertex_colors);
}
