// The snapshot is a copy of what a pair rule reads of the other particles, in the order of their buckets.
// A particle's copy is a few uint4s. Slots are in no order in space, so each copy is first staged in one piece, and
// sorting then costs one scattered read for each particle, rather than one for each array.

kernel void clear_buckets(global uint *counts, uint buckets) {
    if (get_global_id(0) <= buckets) counts[get_global_id(0)] = 0;
}

// The snapshot has a plane for each uint4, so that a test of distance reads only the first.
kernel void gather_snapshot(uint slots, uint buckets, global const uint *restrict keys,
                            global const uint *restrict order, global const uint4 *restrict staged,
                            global uint4 *restrict snapshot, uint plane, global uint *counts) {
    size_t j = get_global_id(0);
    if (j >= slots || keys[j] >= buckets) return;
    size_t index = order[j];
    for (size_t k = 0; k < QUADS; k++) snapshot[j + k * plane] = staged[index * QUADS + k];
    if (LISTS_NEIGHBOURS) {  // a CPU tests many at once, from a plane for each coordinate after those
        global uint *x = (global uint *)(snapshot + (size_t)QUADS * plane) + j;
        uint4 position = staged[index * QUADS];
        x[0] = position.x, x[plane] = position.y, x[2 * (size_t)plane] = position.z;
    }
    atomic_inc(counts + keys[j]);
}
