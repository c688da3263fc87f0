// What each particle of whitewater is, and how large.
#pragma once
#include "../../_storage/batch.cl"

enum { SPRAY, FOAM, BUBBLE };

#define FADE 0.4f  // the share of the mean lifetime in which a particle shrinks away

// From 0 up to 1, and the same throughout a particle's life. Larger particles rise and fall faster.
INLINE lane size_rank(const System *system, uint first) {
    ulane bits = slots_from(first) * 0x9E3779B9u + generations(system, first);
    CLARION_SCRAMBLE(bits);
    return to_lane(WIDE(as_int)(bits >> 8)) * 0x1p-24f;
}

#define WHITEWATER_BUFFERS                                                                              \
    global const float4 *flow, global const uint *births, global const uint *total, global const float *open, \
    global const uchar *wall_flags, global const half *wall_offsets, global const uint *cell_walls

INLINE void size_whitewater(constant Whitewater *self, const System *system, const Batch *batch, lane *size,
                        WHITEWATER_BUFFERS) {
    lane rank = size_rank(system, batch->first);
    lane left = saturated((batch->lifetime - batch->age) / (FADE * self->lifetime));
    *size = (*size > 0.0f ? *size : (lane)self->diameter) * (0.6f + 1.2f * rank * rank) * sqrt(greater(left, 1e-4f));
}
