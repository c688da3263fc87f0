// Packs an accumulation buffer without its zero words, and merges one that another shard has packed.
// A work-item takes a tile of consecutive pixels. The packed form starts with a header of two words for each tile: a
// mask of the words that are present (32 bits for each plane), and the index of the first of them.
#include "accumulation.cl"

#define PLANES (OPAQUE ? 1 : 2)

// Clears the accumulation buffer as it goes. `length` must start as the length of the header.
kernel void pack(global ulong *restrict accum, uint pixels, uint plane, global ulong *restrict packed,
                 global uint *length) {
    uint tile = get_global_id(0), count = min(pixels - tile * TILE, (uint)TILE);
    accum += plane + tile * TILE;
    ulong present = 0;
    for (uint part = 0; part < PLANES; part++) {
        uint bits = 0;
        for (uint k = 0; k < count; k++) bits |= (uint)(accum[(size_t)part * pixels + k] != 0) << k;
        present |= (ulong)bits << part * TILE;
    }
    uint next = present ? atomic_add(length, (uint)popcount(present)) : 0;
    packed[2 * tile] = present;
    packed[2 * tile + 1] = next;
    for (; present; present &= present - 1) {
        uint bit = popcount(~present & (present - 1));
        global ulong *word = accum + bit / TILE * pixels + bit % TILE;
        packed[next++] = *word;
        *word = 0;
    }
}

// The result is exactly as if the other shard's particles had been drawn here. No two work-items share a word.
static inline void merge_word(global ulong *pixel, uint pixels, uint part, ulong added) {
#if OPAQUE
    *pixel = max(*pixel, added);
#elif WIDE_ATOMICS
    ulong before = pixel[part * pixels], after = before + added;
    pixel[part * pixels] = after;
    ulong carried = (before ^ added ^ after) & (1UL << ACCUM_FIELD | 1UL << 2 * ACCUM_FIELD);
    if (part == 0 && (carried || after < before))
        pixel[pixels] += carried >> ACCUM_FIELD | (ulong)(after < before) << 2 * ACCUM_FIELD;
#else
    uint low = (uint)added, high = (uint)(added >> 32);
    accum_add(pixel, pixels, part == 0 ? (uint3)(low, high, 0) : (uint3)(0, 0, low));
    if (part == 1) *accum_high(pixel + pixels) += high;
#endif
}

kernel void merge(global ulong *accum, uint pixels, uint plane, global const ulong *packed) {
    uint tile = get_global_id(0), next = packed[2 * tile + 1];
    for (ulong present = packed[2 * tile]; present; present &= present - 1) {
        uint bit = popcount(~present & (present - 1));
        merge_word(accum + plane + tile * TILE + bit % TILE, pixels, bit / TILE, packed[next++]);
    }
}
