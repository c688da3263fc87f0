// A CPU's quick path for the visitor of reading.py, for a model that has only the standard attributes.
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
    WIDE(vstore)(age, 0, age_out + row);
    WIDE(vstore)(size, 0, size_out + row);
    WIDE(vstore)(WIDE(convert_ulong)(generation) << 32 | WIDE(convert_ulong)(slots_from(first + shift)), 0,
                 id_out + row);
#pragma unroll
    for (int part = 0; part < LANES / 8; part++, row += 8) {
        store_triples(position_out + 3 * row, EIGHT(position.x), EIGHT(position.y), EIGHT(position.z));
        store_triples(velocity_out + 3 * row, EIGHT(velocity.x), EIGHT(velocity.y), EIGHT(velocity.z));
        store_quadruples((global float *)(color_out + row), EIGHT(rgb.x), EIGHT(rgb.y),
                         EIGHT(rgb.z), EIGHT(alpha));
    }
    return true;
}
#endif
