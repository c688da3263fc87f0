// A visitor that copies out the slots from `gather_first` on, as many as the arrays hold. Free slots keep their fill.
#define VISIT_PARAMETERS                                                                                      \
    uint gather_first, uint gather_count, global ulong *ids, global float *positions, global float *velocities, \
    global float4 *colors, global float *ages, global float *sizes, global float *densities, global float *pressures
#define VISIT_ARGUMENTS gather_first, gather_count, ids, positions, velocities, colors, ages, sizes, densities, pressures

void visit(Particle p, VISIT_PARAMETERS) {
    uint row = p.slot - gather_first;
    if (row >= gather_count) return;
    ids[row] = p.id;
    vstore3(p.position, row, positions);
    vstore3(p.velocity, row, velocities);
    colors[row] = p.color;
    ages[row] = p.age;
    sizes[row] = p.size;
    if (densities) densities[row] = p.density, pressures[row] = p.pressure;
}
