// After chunk_totals has counted the flags that are set, each group moves its chunk's kept values.

#define T uint
#define TERM(input) ((uint)((input) != 0))

#include "prefix.cl"

CHUNK_KERNEL void compact(global const void *input, global const void *keep, global void *output, uint count,
                          uint length, global const void *totals, global uint *kept) {
    local uint4 scratch[2 * GROUP];
    global const Value *x = input;
    global const Input *flags = keep;
    global Value *out = output;
    uint next = total_of_chunks(totals, get_group_id(0), (local uint *)scratch), end = CHUNK_END;
#if GROUP == 1
    for (uint i = CHUNK_START; i < end; i++)
        if (flags[i]) out[next++] = x[i];
#else
    for (uint tile = CHUNK_START; tile < end; tile += 4 * GROUP) {
        uint first = tile + get_local_id(0), set[4];
        UNROLL for (uint row = 0; row < 4; row++) set[row] = first + row * GROUP < end && flags[first + row * GROUP];
        uint4 sums = sums_before((uint4)(set[0], set[1], set[2], set[3]), &next, scratch);
        uint place[4] = {sums.x, sums.y, sums.z, sums.w};
        UNROLL for (uint row = 0; row < 4; row++)
            if (set[row]) out[place[row]] = x[first + row * GROUP];
    }
#endif
    if (get_global_id(0) == get_global_size(0) - 1) *kept = next;
}
