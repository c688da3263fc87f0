// A visitor that keeps the position in every `sample_stride`-th slot. Where particles are stored by slot, only
// batches `sample_spacing` apart are read. With SAMPLES_VELOCITY, each position is followed by the velocity.
#define VISIT_PARAMETERS global float4 *sample, uint sample_stride, uint sample_spacing
#define VISIT_ARGUMENTS sample, sample_stride, sample_spacing

void visit(Particle p, VISIT_PARAMETERS) {
    uint slot = (uint)p.id;  // in the whole system, if this is a shard
    if (slot % sample_stride) return;
#ifdef SAMPLES_VELOCITY
    vstore8((float8)(p.position, 1, p.velocity, 0), slot / sample_stride, (global float *)sample);
#elif defined(SAMPLES_RADII)
    sample[slot / sample_stride] = (float4)(p.position, 1 + 0.5f * p.size);
#else
    sample[slot / sample_stride] = (float4)(p.position, 1);
#endif
}
