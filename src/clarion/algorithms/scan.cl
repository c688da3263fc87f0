// After chunk_totals, each group adds up the totals before its chunk and scans on from there.
// An item stores only where it has loaded, so the output may be the input.

#define Input T
#define TERM(input) (input)

#include "prefix.cl"

#if GROUP == 1

CHUNK_KERNEL void scan(global const void *input, global void *output, uint count, uint length, int inclusive,
                       global const void *totals) {
    global const T *x = input;
    global T *out = output;
    T carry = total_of_chunks(totals, get_group_id(0), 0);
    // Sum in short runs, because adding each small float to a large total would lose it to rounding.
    for (size_t start = CHUNK_START, end = CHUNK_END; start < end; start += 1024) {
        T run = 0;
        for (size_t i = start, stop = min(start + 1024, end); i < stop; i++) {
            T after = run + x[i];
            out[i] = carry + (inclusive ? after : run);
            run = after;
        }
        carry += run;
    }
}

#else

T4 load_four(global const T *x, uint i, uint end) {
    if (i + 4 <= end) return *(global const T4 *)(x + i);
    return (T4)(i < end ? x[i] : 0, i + 1 < end ? x[i + 1] : 0, i + 2 < end ? x[i + 2] : 0, 0);
}

void store_four(T4 four, global T *out, uint i, uint end) {
    if (i + 4 <= end) {
        *(global T4 *)(out + i) = four;
        return;
    }
    if (i < end) out[i] = four.x;
    if (i + 1 < end) out[i + 1] = four.y;
    if (i + 2 < end) out[i + 2] = four.z;
}

// Each cell of the tile is four elements.
CHUNK_KERNEL void scan(global const void *input, global void *output, uint count, uint length, int inclusive,
                       global const void *totals) {
    local T4 scratch[2 * GROUP];
    T carry = total_of_chunks(totals, get_group_id(0), (local T *)scratch);
    for (uint tile = CHUNK_START, end = CHUNK_END; tile < end; tile += 16 * GROUP) {
        uint first = tile + 4 * get_local_id(0);
        T4 cell[4];
        UNROLL for (uint row = 0; row < 4; row++) cell[row] = load_four(input, first + row * 4 * GROUP, end);
        UNROLL for (uint row = 0; row < 4; row++) {
            cell[row].y += cell[row].x;
            cell[row].z += cell[row].y;
            cell[row].w += cell[row].z;
        }
        T4 sums = sums_before((T4)(cell[0].w, cell[1].w, cell[2].w, cell[3].w), &carry, scratch);
        T before[4] = {sums.x, sums.y, sums.z, sums.w};
        UNROLL for (uint row = 0; row < 4; row++) {
            T4 within = inclusive ? cell[row] : (T4)((T)0, cell[row].xyz);
            store_four(before[row] + within, output, first + row * 4 * GROUP, end);
        }
    }
}

#endif
