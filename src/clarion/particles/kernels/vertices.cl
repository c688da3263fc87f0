// A visitor that fills vertex buffers, which are cleared beforehand so that free slots are zero.
#define VISIT_PARAMETERS global float4 *positions, global float4 *colors, global float *sizes
#define VISIT_ARGUMENTS positions, colors, sizes

void visit(Particle p, VISIT_PARAMETERS) {
    positions[p.slot] = (float4)(p.position, 1);
    if (colors) colors[p.slot] = p.color;
    if (sizes) sizes[p.slot] = p.size;
}
