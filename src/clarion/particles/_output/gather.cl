// A visitor that copies particles to the rows that rows.cl chose for `gather_count` slots from `gather_first` on.
#define VISIT_PARAMETERS                                                                                        \
    uint gather_first, uint gather_count, global const uint *gather_rows, global ulong *ids, global float *positions, \
    global float *velocities, global float *colors, global float *ages, global float *sizes, global float *densities, \
    global float *pressures
#define VISIT_ARGUMENTS \
    gather_first, gather_count, gather_rows, ids, positions, velocities, colors, ages, sizes, densities, pressures

INLINE void visit(Particle p, VISIT_PARAMETERS) {
    if (p.slot - gather_first >= gather_count) return;
    uint row = gather_rows[p.slot - gather_first];
    ids[row] = p.id;
    vstore3(p.position, row, positions);
    vstore3(p.velocity, row, velocities);
    ((global float4 *)colors)[row] = p.color;
    ages[row] = p.age;
    sizes[row] = p.size;
    if (densities) densities[row] = p.density, pressures[row] = p.pressure;
}

#if LANES >= 8
#define VISITS_LANES
#define EIGHT(v) (((float8 *)&(v))[part])

INLINE void store_triples(global float *to, float8 x, float8 y, float8 z) {
    vstore8((float8)(x.s0, y.s0, z.s0, x.s1, y.s1, z.s1, x.s2, y.s2), 0, to);
    vstore8((float8)(z.s2, x.s3, y.s3, z.s3, x.s4, y.s4, z.s4, x.s5), 1, to);
    vstore8((float8)(y.s5, z.s5, x.s6, y.s6, z.s6, x.s7, y.s7, z.s7), 2, to);
}

INLINE void store_quadruples(global float *to, float8 x, float8 y, float8 z, float8 w) {
    vstore8((float8)(x.s0, y.s0, z.s0, w.s0, x.s1, y.s1, z.s1, w.s1), 0, to);
    vstore8((float8)(x.s2, y.s2, z.s2, w.s2, x.s3, y.s3, z.s3, w.s3), 1, to);
    vstore8((float8)(x.s4, y.s4, z.s4, w.s4, x.s5, y.s5, z.s5, w.s5), 2, to);
    vstore8((float8)(x.s6, y.s6, z.s6, w.s6, x.s7, y.s7, z.s7, w.s7), 3, to);
}

// Copies a batch of live particles in whole vectors, if their rows are neighbours.
INLINE bool visit_lanes(uint first, uint shift, ulane generation, Vec position, Vec velocity, Vec rgb, lane alpha,
                        lane age, lane size, VISIT_PARAMETERS) {
    if (first - gather_first >= gather_count) return true;
    size_t row = gather_rows[first - gather_first];
    if (ANY(LANES_AT(ulane, gather_rows, first - gather_first) != slots_from(row))) return false;
    WIDE(vstore)(age, 0, ages + row);
    WIDE(vstore)(size, 0, sizes + row);
    WIDE(vstore)(WIDE(convert_ulong)(generation) << 32 | WIDE(convert_ulong)(slots_from(first + shift)), 0, ids + row);
#pragma unroll
    for (int part = 0; part < LANES / 8; part++, row += 8) {
        store_triples(positions + 3 * row, EIGHT(position.x), EIGHT(position.y), EIGHT(position.z));
        store_triples(velocities + 3 * row, EIGHT(velocity.x), EIGHT(velocity.y), EIGHT(velocity.z));
        store_quadruples(colors + 4 * row, EIGHT(rgb.x), EIGHT(rgb.y), EIGHT(rgb.z), EIGHT(alpha));
    }
    return true;
}
#endif
