// Moves one shard's sums to another as a parcel that leaves out the words that are zero. Like sums.cl, it knows their
// layout. A work-item takes a run of pixels. The parcel starts with two words for each run: a mask of the words that
// are present, 32 bits for each plane, and where in the parcel they start.
#include "sums.cl"

#define PLANES (OPAQUE ? 1 : 2)

// Empties the sums into the parcel. `length` starts at that of the runs' masks and starts.
kernel void pack(global ulong *restrict sums, uint pixels, uint plane, global ulong *restrict parcel,
                 global uint *length) {
    uint run = get_global_id(0), count = min(pixels - run * RUN, (uint)RUN);
    sums += plane + run * RUN;
    ulong present = 0;
    for (uint part = 0; part < PLANES; part++) {
        uint bits = 0;
        for (uint k = 0; k < count; k++) bits |= (uint)(sums[(size_t)part * pixels + k] != 0) << k;
        present |= (ulong)bits << part * RUN;
    }
    uint next = present ? atomic_add(length, (uint)popcount(present)) : 0;
    parcel[2 * run] = present;
    parcel[2 * run + 1] = next;
    for (; present; present &= present - 1) {
        uint bit = popcount(~present & (present - 1));
        global ulong *word = sums + bit / RUN * pixels + bit % RUN;
        parcel[next++] = *word;
        *word = 0;
    }
}

// Leaves the sums exactly as if the parcel's particles had been drawn into them. No two work-items share a word.
static inline void join_word(global ulong *pixel, uint pixels, uint part, ulong added) {
#if OPAQUE
    *pixel = max(*pixel, added);
#elif WIDE_ATOMICS
    ulong before = pixel[part * pixels], after = before + added;
    pixel[part * pixels] = after;
    ulong carried = (before ^ added ^ after) & (1UL << SUMS_FIELD | 1UL << 2 * SUMS_FIELD);
    if (part == 0 && (carried || after < before))
        pixel[pixels] += carried >> SUMS_FIELD | (ulong)(after < before) << 2 * SUMS_FIELD;
#else
    uint low = (uint)added, high = (uint)(added >> 32);
    sums_add(pixel, pixels, part == 0 ? (uint3)(low, high, 0) : (uint3)(0, 0, low));
    if (part == 1) *sums_high(pixel + pixels) += high;
#endif
}

kernel void join(global ulong *sums, uint pixels, uint plane, global const ulong *parcel) {
    uint run = get_global_id(0), next = parcel[2 * run + 1];
    for (ulong present = parcel[2 * run]; present; present &= present - 1) {
        uint bit = popcount(~present & (present - 1));
        join_word(sums + plane + run * RUN + bit % RUN, pixels, bit / RUN, parcel[next++]);
    }
}
