// Keys that sort vertices from far to near, with those that cannot be seen at the end.

#define UNSEEN ((1u << KEY_BITS) - 1)

// `ahead` is the last row of View.matrix. A positive float's leading bits rise with it, whatever the scene's scale.
kernel void make_keys(global const float4 *positions, uint count, float4 ahead, global uint *keys,
                      global uint *indices) {
    uint i = get_global_id(0);
    if (i >= count) return;
    float depth = dot(positions[i].xyz, ahead.xyz) + ahead.w;
    keys[i] = depth > 0.0f ? UNSEEN - (as_uint(depth) >> (31 - KEY_BITS)) : UNSEEN;  // a free slot is NaN
    indices[i] = i;
}

// A binary search, run by one work-item.
kernel void count_seen(global const uint *sorted_keys, uint count, global uint *seen) {
    uint low = 0, high = count;
    while (low < high) {
        uint middle = low + (high - low) / 2;
        if (sorted_keys[middle] < UNSEEN) low = middle + 1;
        else high = middle;
    }
    *seen = low;
}
