// The sort for CPUs: one work-item to a chunk. The table of counts has a row for each chunk.

CHUNK_KERNEL void sort_count(global const void *keys, uint count, uint length, uint shift, uint mask,
                             global void *table) {
    uint counts[DIGITS] = {0}, end = CHUNK_END;
    for (uint i = CHUNK_START; i < end; i++) counts[digit_of(((global const Key *)keys)[i], shift, mask)]++;
    global uint *row = (global uint *)table + get_group_id(0) * DIGITS;
    for (uint digit = 0; digit < DIGITS; digit++) row[digit] = counts[digit];
}

CHUNK_KERNEL void sort_scatter(global const void *keys, global const void *values, global void *keys_out,
                               global void *values_out, uint count, uint length, uint shift, uint mask,
                               global const void *table) {
    uint next[DIGITS], total = 0, end = CHUNK_END;
    for (uint digit = 0; digit < DIGITS; digit++)
        for (uint chunk = 0; chunk < get_num_groups(0); chunk++) {
            if (chunk == get_group_id(0)) next[digit] = total;
            total += ((global const uint *)table)[chunk * DIGITS + digit];
        }
    for (uint i = CHUNK_START; i < end; i++) {
        Key key = ((global const Key *)keys)[i];
        uint place = next[digit_of(key, shift, mask)]++;
        ((global Key *)keys_out)[place] = key;
        if (HAS_VALUES) ((global Value *)values_out)[place] = ((global const Value *)values)[i];
    }
}
