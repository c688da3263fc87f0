// Chooses slots that are evenly spaced among the live particles, for a system in which those may be very few.

// A pool's slots are not on the free list, and all count as live.
kernel void count_tiles(global const uint *free_counts, uint capacity, global uint *counts) {
    uint tile = get_global_id(0);
    counts[tile] = min(capacity - tile * TILE, TILE) - free_counts[tile];
}

// `ends` has the running total of those counts. The chosen slots ascend, and UINT_MAX fills the rows that are left.
// If x, y and z are not null, it also writes the sample.
kernel void choose_slots(global const uint *ends, uint tiles, uint pool_end, global const float *age,
                         global const float *x, global const float *y, global const float *z, global uint *chosen,
                         global float4 *sample) {
    uint row = get_global_id(0), rows = get_global_size(0), live = ends[tiles - 1];
    chosen[row] = UINT_MAX;
    if (row >= live) return;
    uint rank = live > rows ? (ulong)row * live / rows : row, tile = 0;
    for (uint last = tiles - 1; tile < last;) {
        uint middle = (tile + last) / 2;
        if (ends[middle] > rank) last = middle;
        else tile = middle + 1;
    }
    uint slot = tile * TILE, skipped = rank - (tile ? ends[tile - 1] : 0);
    for (uint last = slot + TILE - 1; slot < last; slot++) {
        if ((slot < pool_end || age[slot] >= 0) && !skipped--) break;
    }
    chosen[row] = slot;
    if (x && age[slot] >= 0) sample[row] = (float4)(x[slot], y[slot], z[slot], 1);
}
