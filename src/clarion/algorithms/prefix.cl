// The exclusive prefix sum that scan and compact share.

#define COMBINE(a, b) ((a) + (b))
#define IDENTITY 0

#include "totals.cl"

typedef JOIN(T, 4) T4;

// A tile is four rows with a column for each item. From this item's column, gives the sum of all before each of its
// four cells in reading order, starting at `carry`, to which the whole tile is added.
// `scratch` holds 2 * GROUP columns.
T4 sums_before(T4 column, T *carry, local T4 *scratch) {
    uint item = get_local_id(0), side = 0;
    scratch[item] = column;
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL for (uint step = 1; step < GROUP; step *= 2) {
        if (item >= step) column += scratch[side + item - step];
        side ^= GROUP;
        scratch[side + item] = column;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    T4 before = item ? scratch[side + item - 1] : (T4)0, rows = scratch[side + GROUP - 1];
    barrier(CLK_LOCAL_MEM_FENCE);
    before += *carry + (T4)(0, rows.x, rows.x + rows.y, rows.x + rows.y + rows.z);
    *carry += rows.x + rows.y + rows.z + rows.w;
    return before;
}
