// The SIMD form of splat.cl's path for one-pixel particles. On a CPU an atomic stalls until its cache line arrives,
// so the lines of the whole batch are prefetched first.
#define VISITS_LANES

INLINE lane splat_rows(float4 row, Vec at) { return row.x * at.x + (row.y * at.y + (row.z * at.z + row.w)); }

INLINE bool visit_lanes(uint first, uint shift, ulane generation, Vec position, Vec velocity, Vec rgb, lane alpha,
                        lane age, lane size, VISIT_PARAMETERS) {
    lane depth = splat_rows(splat_z, position), inverse_depth = 1.0f / depth;
    mask sized = size > 0.0f;
    lane radius = sized ? lesser(size * splat_radii.z * inverse_depth, splat_radii.y) : (lane)splat_radii.x;
    if (ANY(radius >= SPLAT_SMALLEST_DISC)) return false;

    lane x = splat_rows(splat_x, position) * inverse_depth, y = splat_rows(splat_y, position) * inverse_depth;
    mask shown = (depth > 0.0f) & (x >= 0.0f) & (x < (float)splat_size.x) & (y >= 0.0f) & (y < (float)splat_size.y);
    mask index = shown ? WIDE(convert_int)(y) * splat_size.x + WIDE(convert_int)(x) : (mask)0;
#pragma unroll
    for (int k = 0; k < LANES; k++) CLARION_PREFETCH_FOR_WRITE(splat_accum + UINT_OF(index, k));

    lane coverage = sized ? greater(radius * radius, SPLAT_FAINTEST) : (lane)splat_gain;
    lane scale = saturated(alpha) * splat_unit * coverage;
    lane dither = to_lane(WIDE(as_int)(slots_from(first + shift) * SPLAT_GOLDEN >> 16)) * 0x1p-16f;
#define SPLAT_AMOUNT(channel) WIDE(convert_int)(saturated(channel) * saturated(channel) * scale + dither)
    mask red = SPLAT_AMOUNT(rgb.x), green = SPLAT_AMOUNT(rgb.y), blue = SPLAT_AMOUNT(rgb.z);
    EACH_LANE(k) {
        uint pixel = UINT_OF(index, k);
        if (!UINT_OF(shown, k) || (SPLAT_BACKDROP && FLOAT_OF(depth, k) > splat_cutoff[pixel])) continue;
        uint3 amount = (uint3)(UINT_OF(red, k), UINT_OF(green, k), UINT_OF(blue, k));
        accum_add(splat_accum + pixel, splat_size.x * splat_size.y, amount);
    }
    return true;
}
