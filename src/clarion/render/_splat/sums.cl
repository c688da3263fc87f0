// What particles leave in a picture before it is developed: two planes of one ulong a pixel, zero where nothing fell.
//
// Additive, with WIDE_ATOMICS: plane 0 holds red, green and blue in fields of 21, 21 and 22 bits, so a particle costs
// one atomic. Plane 1 counts the carries out of each field, in the same layout; it is rarely touched.
// Additive, without: the planes hold red, green, blue and their carries (10 bits each) as four 32-bit words.
// Either way a channel is exact up to 2^42.
//
// Opaque: the high word is 1 / depth and the low word a colour, so the greatest value is the nearest particle and
// ties do not depend on timing. Frames alternate between the planes.
#pragma once

// A plain read of a word that only grows spares most atomics, and a stale one only costs a needless atomic.
// OpenCL 1.2 has no atomic load, so it counts as a race: the race check builds without it.
#ifdef NO_STALE_READS
#define SUMS_MAY_RAISE(word, value) true
#else
#define SUMS_MAY_RAISE(word, value) ((value) > *(word))
#endif

#if WIDE_ATOMICS
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable

#define SUMS_FIELD 21

static inline ulong sums_packed(uint3 light) {
    return (ulong)light.x | (ulong)light.y << SUMS_FIELD | (ulong)light.z << 2 * SUMS_FIELD;
}

static inline void sums_add(global ulong *pixel, uint plane_size, uint3 light) {
    ulong added = sums_packed(light), before = atom_add(pixel, added), after = before + added;
    ulong carried = (before ^ added ^ after) & (1UL << SUMS_FIELD | 1UL << 2 * SUMS_FIELD);
    if (carried || after < before)
        atom_add(pixel + plane_size, carried >> SUMS_FIELD | (ulong)(after < before) << 2 * SUMS_FIELD);
}

static inline int3 sums_fields(ulong packed) {
    int mask = (1 << SUMS_FIELD) - 1;
    return (int3)((int)packed & mask, (int)(packed >> SUMS_FIELD) & mask, (int)(packed >> 2 * SUMS_FIELD));
}

static inline float3 sums_total(ulong first, ulong second) {
    int3 low = sums_fields(first), carries = sums_fields(second);
    low -= (int3)(0, carries.x, carries.y);  // a carry out of one field landed in the next
    return convert_float3(low) + convert_float3(carries) * (float3)(0x1p21f, 0x1p21f, 0x1p22f);
}

static inline void sums_keep_nearest(global ulong *pixel, float nearness, uint color, int pass) {
    ulong key = upsample(as_uint(nearness), color);
    if (SUMS_MAY_RAISE(pixel, key)) atom_max(pixel, key);
}

#else

#ifdef __ENDIAN_LITTLE__
#define SUMS_HIGH 1
#else
#define SUMS_HIGH 0
#endif

static inline global uint *sums_high(global ulong *word) { return (global uint *)word + SUMS_HIGH; }
static inline global uint *sums_low(global ulong *word) { return (global uint *)word + 1 - SUMS_HIGH; }
static inline uint sums_add_carries(global uint *sum, uint added) { return atomic_add(sum, added) + added < added; }

static inline void sums_add(global ulong *pixel, uint plane_size, uint3 light) {
    uint carried = sums_add_carries(sums_low(pixel), light.x) | sums_add_carries(sums_high(pixel), light.y) << 10 |
                   sums_add_carries(sums_low(pixel + plane_size), light.z) << 20;
    if (carried) atomic_add(sums_high(pixel + plane_size), carried);
}

static inline float3 sums_total(ulong first, ulong second) {
    uint3 low = (uint3)((uint)first, (uint)(first >> 32), (uint)second);
    uint3 carries = (uint3)((uint)(second >> 32)) >> (uint3)(0, 10, 20) & 1023u;
    return convert_float3(low) + convert_float3(carries) * 0x1p32f;
}

// Pass 0 finds each pixel's depth; pass 1 colours it.
static inline void sums_keep_nearest(global ulong *pixel, float nearness, uint color, int pass) {
    global uint *nearest = sums_high(pixel);
    if (pass == 0 && SUMS_MAY_RAISE(nearest, as_uint(nearness))) atomic_max(nearest, as_uint(nearness));
    if (pass == 1 && as_uint(nearness) == *nearest) atomic_max(sums_low(pixel), color);
}

#endif

static inline float sums_nearness(ulong key) { return as_float((uint)(key >> 32)); }
static inline uint sums_pack_color(float3 color) {
    uint3 level = convert_uint3(color * 1023.0f + 0.5f);
    return level.x | level.y << 10 | level.z << 20;
}
static inline float3 sums_color(ulong key) {
    return convert_float3((int3)((int)key) >> (int3)(0, 10, 20) & 1023) * (1.0f / 1023.0f);
}
