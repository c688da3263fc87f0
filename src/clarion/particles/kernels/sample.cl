// A visitor that keeps the position in every `sample_stride`-th slot. With SAMPLES defined, only batches
// `sample_spacing` apart are read.
#define VISIT_PARAMETERS global float4 *sample, uint sample_stride, uint sample_spacing
#define VISIT_ARGUMENTS sample, sample_stride, sample_spacing

void visit(Particle p, VISIT_PARAMETERS) {
    uint slot = (uint)p.id;  // in the whole system, if this is a shard
    if (slot % sample_stride == 0) sample[slot / sample_stride] = (float4)(p.position, 1);
}
