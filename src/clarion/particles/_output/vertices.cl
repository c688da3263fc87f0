// A visitor that fills vertex buffers, which are cleared beforehand so that free slots are zero.
#define VISIT_PARAMETERS global float4 *positions, global float4 *colors, global float *sizes
#define VISIT_ARGUMENTS positions, colors, sizes
#define VISITS_NOT_FINITE  // a full pool's buffers are not cleared, so this writes zeros for hidden particles

void visit(Particle p, VISIT_PARAMETERS) {
    bool shown = all(isfinite(p.position));
    positions[p.slot] = shown ? (float4)(p.position, 1) : (float4)0;
    if (colors) colors[p.slot] = shown ? p.color : (float4)0;
    if (sizes) sizes[p.slot] = shown ? p.size : 0;
}
