// A visitor that keeps the positions in the slots that live_sample.cl chose, where that file cannot read them.
#define VISIT_PARAMETERS global float4 *sample, global const uint *sample_slots, uint sample_rows
#define VISIT_ARGUMENTS sample, sample_slots, sample_rows

void visit(Particle p, VISIT_PARAMETERS) {
    uint row = 0;
    for (uint last = sample_rows - 1; row < last;) {
        uint middle = (row + last) / 2;
        if (sample_slots[middle] >= p.slot) last = middle;
        else row = middle + 1;
    }
    if (sample_slots[row] == p.slot) sample[row] = (float4)(p.position, SAMPLES_RADII ? 1 + 0.5f * p.size : 1);
}
