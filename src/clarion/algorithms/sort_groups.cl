// The sort for GPUs. GROUP equals DIGITS, so each item also keeps the counts of one digit.
// A chunk is one tile. The table of counts has a row for each digit and a column for each chunk, and then
// each row's total.

#include "warps.cl"

#define ITEMS (TILE / GROUP)

CHUNK_KERNEL void sort_count(global const void *keys, uint count, uint length, uint shift, uint mask,
                             global void *table) {
    local uint counts[DIGITS];
    uint item = get_local_id(0), end = CHUNK_END;
    counts[item] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    _Pragma("unroll 4") for (uint i = CHUNK_START / 4 + item; i < end / 4; i += GROUP) {
        Keys four = ((global const Keys *)keys)[i];
        atomic_inc(counts + digit_of(four.x, shift, mask));
        atomic_inc(counts + digit_of(four.y, shift, mask));
        atomic_inc(counts + digit_of(four.z, shift, mask));
        atomic_inc(counts + digit_of(four.w, shift, mask));
    }
    if (item < end % 4) atomic_inc(counts + digit_of(((global const Key *)keys)[end - 1 - item], shift, mask));
    barrier(CLK_LOCAL_MEM_FENCE);
    ((global uint *)table)[item * get_num_groups(0) + get_group_id(0)] = counts[item];
}

// Each group turns one digit's counts into sums over the earlier chunks.
CHUNK_KERNEL void sort_offsets(global void *table, uint chunks) {
    local uint scratch[GROUP];
    global uint *row = (global uint *)table + get_group_id(0) * chunks;
    uint share = (chunks + GROUP - 1) / GROUP, start = get_local_id(0) * share, end = min(start + share, chunks);
    uint sum = 0;
    for (uint i = start; i < end; i++) sum += row[i];
    sum = sum_before(sum, scratch);
    for (uint i = start; i < end; i++) {
        uint own = row[i];
        row[i] = sum;
        sum += own;
    }
    if (get_local_id(0) == GROUP - 1) ((global uint *)table)[DIGITS * chunks + get_group_id(0)] = sum;
}

// The tile is first sorted in local memory, so that neighbouring items store to neighbouring addresses.
CHUNK_KERNEL void sort_scatter(global const void *keys, global const void *values, global void *keys_out,
                               global void *values_out, uint count, uint length, uint shift, uint mask,
                               global const void *table) {
    local union {
        uint votes[WARPS][DIGITS];
        Key keys[TILE];
        Value values[TILE];
    } stage;
    local ushort seen[WARPS][DIGITS];  // a warp's count of each digit, and later its first slot in the stage
    local uint to_place[DIGITS];       // from a slot in the stage to a place in the output
    local uint scratch[GROUP];

    // The last tiles go first, as their keys are still in the cache from being counted.
    uint chunks = get_num_groups(0), chunk = chunks - 1 - get_group_id(0), tile = chunk * TILE, filled = count - tile;
    uint item = get_local_id(0), lane = item % WARP, warp = item / WARP;
    global const uint *counts = table;
    uint in_all_tiles = counts[DIGITS * chunks + item], in_earlier_tiles = counts[item * chunks + chunk];
    uint first = warp * WARP * ITEMS + lane;  // a warp takes ITEMS neighbouring rows of the tile

    Key key[ITEMS];
    uint slot[ITEMS];
    global const Key *own_keys = (global const Key *)keys + tile + first;
    // Padding has the highest digit in every pass, and so lands after all that is real.
    UNROLL for (uint i = 0; i < ITEMS; i++)
        key[i] = first + i * WARP < filled ? own_keys[i * WARP] : SIGNED_KEYS ? ~SIGN : ~(Key)0;
    UNROLL for (uint digit = 0; digit < DIGITS; digit += WARP) {
        seen[warp][digit + lane] = 0;
        if (!USE_PTX) stage.votes[warp][digit + lane] = 0;
    }
    sync_warp();

    UNROLL for (uint i = 0; i < ITEMS; i++) {
        uint digit = digit_of(key[i], shift, mask);
        uint peers = lanes_with(digit, stage.votes[warp]);
        slot[i] = seen[warp][digit] + popcount(peers & ((1u << lane) - 1));
        sync_warp();
        if (peers >> lane == 1) {
            seen[warp][digit] = slot[i] + 1;
            if (!USE_PTX) stage.votes[warp][digit] = 0;
        }
        sync_warp();
    }
    uint first_place = sum_before(in_all_tiles, scratch) + in_earlier_tiles;  // Its barrier also publishes `seen`.

    uint total = 0;
    UNROLL for (uint each = 0; each < WARPS; each++) total += seen[each][item];
    uint start = sum_before(total, scratch);
    to_place[item] = first_place - start;
    UNROLL for (uint each = 0; each < WARPS; each++) {
        uint own = seen[each][item];
        seen[each][item] = start;
        start += own;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    UNROLL for (uint i = 0; i < ITEMS; i++) {
        slot[i] += seen[warp][digit_of(key[i], shift, mask)];
        stage.keys[slot[i]] = key[i];
    }
#if HAS_VALUES
    Value value[ITEMS];
    global const Value *own_values = (global const Value *)values + tile + first;
    UNROLL for (uint i = 0; i < ITEMS; i++) value[i] = first + i * WARP < filled ? own_values[i * WARP] : (Value)0;
#endif
    barrier(CLK_LOCAL_MEM_FENCE);

    uint place[ITEMS];
    UNROLL for (uint i = 0; i < ITEMS; i++) {
        Key sorted = stage.keys[i * GROUP + item];
        place[i] = to_place[digit_of(sorted, shift, mask)] + i * GROUP + item;
        if (i * GROUP + item < filled) ((global Key *)keys_out)[place[i]] = sorted;
    }
#if HAS_VALUES
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL for (uint i = 0; i < ITEMS; i++) stage.values[slot[i]] = value[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL for (uint i = 0; i < ITEMS; i++)
        if (i * GROUP + item < filled) ((global Value *)values_out)[place[i]] = stage.values[i * GROUP + item];
#endif
}
