// The SIMD form of splat.cl's path for one-pixel particles.
//
// Adding to a pixel waits for its cache line. So a batch is put aside, its lines are fetched beside the next batch's
// arithmetic, and its light is added beside that of the one after. With SPLAT_PRIVATE_PLANES, that needs no atomics.
#define VISITS_LANES
#define HAS_BACKLOG_

#define RING 4  // batches

typedef struct {
    mask pixel[RING];
    WIDE(ulong) light[RING];  // packed, and zero for a particle that is not shown
    lane depth[RING];
    uint length;          // the batches so far; nothing else here is set before the first
    int plane;            // the private one that this group holds, or -1
    global ulong *words;  // of that plane, or else of the accumulation buffer
} Backlog_;

INLINE void open_backlog(Backlog_ *backlog, VISIT_PARAMETERS) {
    for (int k = 0; k < RING; k++) backlog->pixel[k] = 0, backlog->light[k] = 0;
    backlog->plane = -1, backlog->words = splat_accum;
#if SPLAT_PRIVATE_PLANES
    backlog->plane = hold_plane(splat_holders, splat_planes);
    if (backlog->plane >= 0)
        backlog->words = splat_words + (size_t)backlog->plane * stretches_in(splat_size.x * splat_size.y) * STRETCH;
#endif
}

// Adds one batch, and fetches the lines of the next.
INLINE void add_backlog(Backlog_ *backlog, uint batch, VISIT_PARAMETERS) {
    global ulong *words = backlog->words;
    uint plane_size = splat_size.x * splat_size.y;
    int plane = backlog->plane, at = batch % RING, next = (batch + 1) % RING;
#pragma unroll 1
    for (int k = 0; k < LANES; k++) {
        CLARION_PREFETCH_FOR_WRITE(words + UINT_OF(backlog->pixel[next], k));
        uint pixel = UINT_OF(backlog->pixel[at], k);
        ulong light = ((ulong *)&backlog->light[at])[k];
        if (!light || (SPLAT_BACKDROP && FLOAT_OF(backlog->depth[at], k) > splat_cutoff[pixel])) continue;
#if SPLAT_PRIVATE_PLANES
        if (plane >= 0) {
            private_add(words + pixel, splat_accum + pixel, plane_size, light);
            splat_marks[(size_t)(words - splat_words + pixel) / STRETCH] = 1;
            continue;
        }
#endif
        SPLAT_MARK(pixel);
        accum_add(splat_accum + pixel, plane_size, as_uint3(accum_fields(light)));
    }
}

INLINE void finish_visits_(Backlog_ *backlog, VISIT_PARAMETERS) {
    if (!backlog->length) return;
#pragma unroll 1
    for (uint behind = 2; behind; behind--) add_backlog(backlog, backlog->length - behind, VISIT_ARGUMENTS);
#if SPLAT_PRIVATE_PLANES
    if (backlog->plane >= 0) release_plane(splat_holders, backlog->plane);
#endif
}

INLINE lane splat_rows(float4 row, Vec at) { return row.x * at.x + (row.y * at.y + (row.z * at.z + row.w)); }

INLINE bool visit_lanes(uint first, uint shift, ulane generation, Vec position, Vec velocity, Vec rgb, lane alpha,
                        lane age, lane size, Backlog_ *backlog, VISIT_PARAMETERS) {
    lane depth = splat_rows(splat_z, position), inverse_depth = 1.0f / depth;
    mask sized = size > 0.0f;
    lane radius = sized ? lesser(size * splat_radii.z * inverse_depth, splat_radii.y) : (lane)splat_radii.x;
    if (ANY(radius >= SPLAT_SMALLEST_DISC)) return false;

    lane x = splat_rows(splat_x, position) * inverse_depth, y = splat_rows(splat_y, position) * inverse_depth;
    mask shown = (depth > 0.0f) & (x >= 0.0f) & (x < (float)splat_size.x) & (y >= 0.0f) & (y < (float)splat_size.y);
    if (!backlog->length) open_backlog(backlog, VISIT_ARGUMENTS);
    uint batch = backlog->length++, at = batch % RING;
    backlog->pixel[at] = shown ? WIDE(convert_int)(y) * splat_size.x + WIDE(convert_int)(x) : (mask)0;
    if (SPLAT_BACKDROP) backlog->depth[at] = depth;

    lane coverage = sized ? greater(radius * radius, SPLAT_FAINTEST) : (lane)splat_gain;
    lane scale = saturated(alpha) * splat_unit * coverage;
    lane dither = to_lane(WIDE(as_int)(slots_from(first + shift) * SPLAT_GOLDEN >> 16)) * 0x1p-16f;
#define SPLAT_AMOUNT(channel) \
    WIDE(convert_ulong)(shown & WIDE(convert_int)(saturated(channel) * saturated(channel) * scale + dither))
    backlog->light[at] =
        SPLAT_AMOUNT(rgb.x) | SPLAT_AMOUNT(rgb.y) << ACCUM_FIELD | SPLAT_AMOUNT(rgb.z) << 2 * ACCUM_FIELD;
    add_backlog(backlog, batch - 2, VISIT_ARGUMENTS);
    return true;
}
