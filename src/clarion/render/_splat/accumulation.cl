// The accumulation buffer, which particles are drawn into: two planes of one ulong a pixel, zero where none landed.
//
// Additive, with WIDE_ATOMICS: plane 0 holds red, green and blue in fields of 21 bits, so a particle costs one atomic.
// Plane 1 counts the carries out of each field, in the same layout. It is rarely touched, and need only be read where
// plane 0 has its top bit set.
// Additive, without: the planes hold red, green, blue and their carries (10 bits each) as four 32-bit words.
// Either way a channel is exact up to 2^42, so the result does not depend on the order of the atomics.
//
// Opaque: the high word is 1 / depth and the low word a colour, so the greatest value is the nearest particle and
// ties do not depend on timing. Frames alternate between the planes.
#pragma once

// The word only grows, so reading it first avoids most atomics, and a stale value only costs a needless one.
// OpenCL 1.2 has no atomic load, so a race checker reports that read. NO_STALE_READS turns it off for such checks.
#ifdef NO_STALE_READS
#define ACCUM_MAY_RAISE(word, value) true
#else
#define ACCUM_MAY_RAISE(word, value) ((value) > *(word))
#endif

#define ACCUM_FIELD 21

static inline ulong accum_packed(uint3 light) {
    return (ulong)light.x | (ulong)light.y << ACCUM_FIELD | (ulong)light.z << 2 * ACCUM_FIELD;
}

static inline int3 accum_fields(ulong packed) {
    int3 fields = (int3)((int)packed, (int)(packed >> ACCUM_FIELD), (int)(packed >> 2 * ACCUM_FIELD));
    return fields & ((1 << ACCUM_FIELD) - 1);
}

#if WIDE_ATOMICS
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable

#define ACCUM_HAS_CARRIED (1UL << 63)

// What plane 1 gains when `added` is added to a word of plane 0. It takes vectors too.
#define ACCUM_CARRIES(before, added) \
    (((before) ^ (added) ^ ((before) + (added))) >> ACCUM_FIELD & accum_packed((uint3)(1)))

// A carry out of blue flips the top bit. It ends up set all the same, as whoever carries then sets it.
static inline void accum_add_packed(global ulong *pixel, uint plane_size, ulong added) {
    ulong before = atom_add(pixel, added), carries = ACCUM_CARRIES(before, added);
    if (!carries) return;
    atom_add(pixel + plane_size, carries);
    atom_or(pixel, ACCUM_HAS_CARRIED);
}

static inline void accum_add(global ulong *pixel, uint plane_size, uint3 light) {
    accum_add_packed(pixel, plane_size, accum_packed(light));
}

// A pixel's word in plane 1, given that in plane 0.
static inline ulong accum_second(global const ulong *pixel, uint plane_size, ulong first) {
    return first & ACCUM_HAS_CARRIED ? pixel[plane_size] : 0;
}

static inline float3 accum_total(ulong first, ulong second) {
    int3 low = accum_fields(first), carries = accum_fields(second);
    low -= (int3)(0, carries.x, carries.y);  // a carry out of one field landed in the next
    return convert_float3(low) + convert_float3(carries) * 0x1p21f;
}

static inline void accum_keep_nearest(global ulong *pixel, float inverse_depth, uint color, int pass) {
    ulong key = upsample(as_uint(inverse_depth), color);
    if (ACCUM_MAY_RAISE(pixel, key)) atom_max(pixel, key);
}

#else

#ifdef __ENDIAN_LITTLE__
#define ACCUM_HIGH 1
#else
#define ACCUM_HIGH 0
#endif

static inline global uint *accum_high(global ulong *word) { return (global uint *)word + ACCUM_HIGH; }
static inline global uint *accum_low(global ulong *word) { return (global uint *)word + 1 - ACCUM_HIGH; }
static inline uint accum_add_carries(global uint *sum, uint added) { return atomic_add(sum, added) + added < added; }

static inline void accum_add(global ulong *pixel, uint plane_size, uint3 light) {
    uint carried = accum_add_carries(accum_low(pixel), light.x) | accum_add_carries(accum_high(pixel), light.y) << 10 |
                   accum_add_carries(accum_low(pixel + plane_size), light.z) << 20;
    if (carried) atomic_add(accum_high(pixel + plane_size), carried);
}

static inline ulong accum_second(global const ulong *pixel, uint plane_size, ulong first) { return pixel[plane_size]; }

static inline float3 accum_total(ulong first, ulong second) {
    uint3 low = (uint3)((uint)first, (uint)(first >> 32), (uint)second);
    uint3 carries = (uint3)((uint)(second >> 32)) >> (uint3)(0, 10, 20) & 1023u;
    return convert_float3(low) + convert_float3(carries) * 0x1p32f;
}

// A depth test in two passes: pass 0 finds each pixel's nearest depth, and pass 1 stores that particle's colour.
static inline void accum_keep_nearest(global ulong *pixel, float inverse_depth, uint color, int pass) {
    global uint *nearest = accum_high(pixel);
    if (pass == 0 && ACCUM_MAY_RAISE(nearest, as_uint(inverse_depth))) atomic_max(nearest, as_uint(inverse_depth));
    if (pass == 1 && as_uint(inverse_depth) == *nearest) atomic_max(accum_low(pixel), color);
}

#endif

static inline float accum_inverse_depth(ulong key) { return as_float((uint)(key >> 32)); }
static inline uint accum_pack_color(float3 color) {
    uint3 level = convert_uint3(color * 1023.0f + 0.5f);
    return level.x | level.y << 10 | level.z << 20;
}
static inline float3 accum_color(ulong key) {
    return convert_float3((int3)((int)key) >> (int3)(0, 10, 20) & 1023) * (1.0f / 1023.0f);
}
