// Combines elements of type Input, chunk by chunk, into totals of type T.
// The includer defines COMBINE(a, b), its IDENTITY, and TERM(input).

#include "chunks.cl"

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

// Gives every item the total of all their values. `scratch` holds GROUP of them.
T group_total(T value, local T *scratch) {
#if GROUP > 1
    uint item = get_local_id(0);
    scratch[item] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint step = GROUP / 2; step; step /= 2) {
        if (item < step) scratch[item] = COMBINE(scratch[item], scratch[item + step]);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    value = scratch[0];
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    return value;
}

T total_of_chunks(global const T *totals, uint chunks, local T *scratch) {
    T total = IDENTITY;
    for (uint i = get_local_id(0); i < chunks; i += GROUP) total = COMBINE(total, totals[i]);
    return group_total(total, scratch);
}

CHUNK_KERNEL void chunk_totals(global const void *input, uint count, uint length, global void *totals) {
    local T scratch[GROUP];
    global const Input *x = input;
    uint end = CHUNK_END, i = CHUNK_START + get_local_id(0);
    T total = IDENTITY;
    while (i + 7 * GROUP < end) {
        // Eight loads are in flight at once. Summing in short runs also keeps the rounding of floats small.
        T run[8];
        UNROLL for (uint k = 0; k < 8; k++) run[k] = IDENTITY;
        for (uint rows = min((end - i + GROUP - 1) / (8 * GROUP), 256u); rows; rows--, i += 8 * GROUP) {
            global const Input *row = x + i;
            UNROLL for (uint k = 0; k < 8; k++) run[k] = COMBINE(run[k], TERM(row[k * GROUP]));
        }
        UNROLL for (uint k = 1; k < 8; k++) run[0] = COMBINE(run[0], run[k]);
        total = COMBINE(total, run[0]);
    }
    for (; i < end; i += GROUP) total = COMBINE(total, TERM(x[i]));
    total = group_total(total, scratch);
    if (get_local_id(0) == 0) ((global T *)totals)[get_group_id(0)] = total;
}
