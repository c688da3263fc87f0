// A CPU's planes in front of the additive accumulation buffer, one for each core, as atomics limit its frame rate.
//
// A work-group holds a plane alone while it adds to it, so it needs no atomics. The words are packed like plane 0 of
// the accumulation buffer. After a flush, the accumulated values are exactly those without the planes.
#pragma once
#include "accumulation.cl"

// Each plane has a mark for each stretch of this many pixels, which is set if the stretch has any light.
#define STRETCH 64
#define PLANE_HELD UINT_MAX

static inline uint stretches_in(uint plane_size) { return (plane_size + STRETCH - 1) / STRETCH; }

// Returns a plane that no other group holds, or -1. It never waits.
// A core runs groups in order, so the plane that the group before left is likely to be in this core's cache.
static inline int hold_plane(global uint *holders, uint planes) {
    uint group = get_group_id(0);
#pragma unroll 1
    for (uint k = 0; k < planes; k++)
        if (atomic_cmpxchg(holders + k, group, PLANE_HELD) == group) return k;
#pragma unroll 1
    for (uint k = group; k < group + planes; k++)
        if (atomic_xchg(holders + k % planes, PLANE_HELD) != PLANE_HELD) return k % planes;
    return -1;
}

static inline void release_plane(global uint *holders, int plane) {
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    atomic_xchg(holders + plane, get_group_id(0) + 1);
}

// A word that would overflow moves to its `pixel` in the accumulation buffer first.
static inline void private_add(global ulong *word, global ulong *pixel, uint plane_size, ulong added) {
    ulong before = *word;
    if (ACCUM_CARRIES(before, added)) {
        accum_add_packed(pixel, plane_size, before);
        before = 0;
    }
    *word = before + added;
}

#if !SPLAT_PRIVATE_PLANES  // the file is built on its own, and not included in a step
#include <clarion/quirks.h>

// A work-item takes `each` stretches. It notes in `lit` which of them may have any light in the accumulation buffer.
CLARION_ALREADY_VECTORISED
kernel void flush_planes(global ulong *words, global uchar *marks, uint planes, global ulong *accum, uint plane_size,
                         uint each, global uchar *lit) {
    uint stretches = stretches_in(plane_size), first = get_global_id(0) * each;
    for (uint stretch = first; stretch < min(first + each, stretches); stretch++) {
        lit[stretch] = 0;
        for (size_t own = stretch; own < (size_t)planes * stretches; own += stretches) {
            if (!marks[own]) continue;
            marks[own] = 0, lit[stretch] = 1;
            // Eight words are added at once, unless one carries or the picture ends among them.
#pragma unroll 1
            for (uint k = 0; k < STRETCH; k += 8) {
                global ulong *from = words + own * STRETCH + k, *to = accum + stretch * STRETCH + k;
                ulong8 added = vload8(0, from), before = 0, carries = 1;
                if (stretch * STRETCH + k + 8 <= plane_size) {
                    before = vload8(0, to);
                    carries = ACCUM_CARRIES(before, added);
                }
                ulong2 some = (carries.lo | carries.hi).lo | (carries.lo | carries.hi).hi;
                if (!(some.x | some.y)) vstore8(before + added, 0, to);
#pragma unroll 1
                for (int i = 0; (some.x | some.y) && i < 8; i++)
                    if (from[i]) accum_add_packed(to + i, plane_size, from[i]);
                vstore8((ulong8)0, 0, from);
            }
        }
    }
}
#endif
