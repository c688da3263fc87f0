// Packs parts of an accumulation buffer without their empty pixels, and merges those that other shards have packed.
//
// A work-item takes a tile of consecutive pixels. A packed part starts with a header of one word for each tile: the
// index of the tile's first word, and a mask of the pixels that are present. A pixel is its word in plane 0, and then
// that in plane 1 if it needs it. The parts lie `stride` words apart.
#include "../_splat/accumulation.cl"

#define ALWAYS_TWO (!OPAQUE && !WIDE_ATOMICS)

static inline bool has_second(ulong first) { return ALWAYS_TWO || (!OPAQUE && first >> 63); }
static inline uint lowest_bit(uint bits) { return popcount(~bits & (bits - 1)); }

// Two masks of a tile's words: those that are not zero, and those that have their top bit set.
static inline uint2 masks_of(global const ulong *words, uint count) {
    ulong masks = 0;
    if (count == TILE) {
        ulong8 lanes = 0;
#pragma unroll
        for (uint k = 0; k < TILE; k += 8) {
            ulong8 word = vload8(0, words + k), bit = (ulong8)(1, 2, 4, 8, 16, 32, 64, 128) << k;
            lanes |= (as_ulong8(word != 0) & bit) | (as_ulong8(as_long8(word) < 0) & bit << TILE);
        }
        ulong2 pair = (lanes.lo | lanes.hi).lo | (lanes.lo | lanes.hi).hi;
        masks = pair.x | pair.y;
    } else {
        for (uint k = 0; k < count; k++) masks |= ((words[k] != 0) | words[k] >> 63 << TILE) << k;
    }
    return (uint2)((uint)masks, (uint)(masks >> TILE));
}

// Packs the pixels from each range's x up to its y, and clears them. `lengths` must start as the headers' lengths.
// `lit` is null, or says which stretches of pixels need be read.
kernel void pack(global ulong *restrict accum, uint pixels, uint plane, global const uint2 *ranges,
                 global const uchar *lit, global ulong *restrict packed, uint stride, global uint *lengths) {
    uint tile = get_global_id(0), part = get_global_id(1), start = ranges[part].x + tile * TILE;
    if (start >= ranges[part].y) return;
    uint count = min(ranges[part].y - start, (uint)TILE);
    accum += plane + start, packed += (size_t)part * stride;
    if (lit && !(lit[start / STRETCH] | lit[(start + count - 1) / STRETCH])) {
        packed[tile] = 0;
        return;
    }
    uint2 masks = masks_of(accum, count);
    if (ALWAYS_TWO) masks = masks.x | masks_of(accum + pixels, count).x;
    uint present = masks.x, words = popcount(present) + (OPAQUE ? 0 : popcount(masks.y));
    uint next = present ? atomic_add(lengths + part, words) : 0;
    packed[tile] = upsample(next, present);
    for (; present; present &= present - 1) {
        global ulong *pixel = accum + lowest_bit(present);
        packed[next++] = *pixel;
        if (has_second(*pixel)) packed[next++] = pixel[pixels], pixel[pixels] = 0;
        *pixel = 0;
    }
}

// The result is exactly as if the other shard's particles had been drawn here. No two work-items share a pixel.
static inline void merge_pixel(global ulong *pixel, uint pixels, ulong first, ulong second) {
#if OPAQUE
    *pixel = max(*pixel, first);
#elif WIDE_ATOMICS
    ulong before = *pixel, added = first & ~ACCUM_HAS_CARRIED, carries = second + ACCUM_CARRIES(before, added);
    *pixel = before + added;
    if (carries) pixel[pixels] += carries, *pixel |= ACCUM_HAS_CARRIED;
#else
    accum_add(pixel, pixels, (uint3)((uint)first, (uint)(first >> 32), (uint)second));
    *accum_high(pixel + pixels) += (uint)(second >> 32);
#endif
}

// Merges `parts` that were all packed from the range that begins at `start`.
kernel void merge(global ulong *restrict accum, uint pixels, uint plane, uint start, uint tiles,
                  global const ulong *restrict packed, uint stride, uint parts) {
    uint tile = get_global_id(0);
    if (tile >= tiles) return;
    accum += plane + start + tile * TILE;
    for (uint part = 0; part < parts; part++, packed += stride) {
        uint next = packed[tile] >> 32;
        for (uint present = (uint)packed[tile]; present; present &= present - 1) {
            ulong first = packed[next++], second = has_second(first) ? packed[next++] : 0;
            merge_pixel(accum + lowest_bit(present), pixels, first, second);
        }
    }
}
