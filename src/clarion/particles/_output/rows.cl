// Decides which row of a reading each slot goes to. A work-item takes a block of slots from `first` on.
#define NO_ROW 0xffffffffu

// Without `age`, the slots are those of a clocked pool, and all are live.
#define SLOT_PARAMETERS \
    global const float *restrict age, global const uint *restrict generation, uint cursor, uint lap, \
    uint first, uint end
#define IS_LIVE(slot) (!age || age[slot] >= 0)
#define GENERATION(slot) (age ? generation[slot] : lap + (slot < cursor))
#define EACH_SLOT(slot) \
    for (size_t slot = first + get_global_id(0) * BLOCK, stop = min((uint)slot + BLOCK, end); slot < stop; slot++)

kernel void count_blocks(SLOT_PARAMETERS, global uint *counts) {
    uint count = 0;
    EACH_SLOT(slot) count += IS_LIVE(slot);
    counts[get_global_id(0)] = count;
}

// The least and the greatest generation among each block's live particles.
kernel void span_generations(SLOT_PARAMETERS, global uint2 *spans) {
    uint least = UINT_MAX, greatest = 0;
    EACH_SLOT(slot) {
        uint own = GENERATION(slot), live = -(uint)IS_LIVE(slot);
        least = min(least, own | ~live);
        greatest = max(greatest, own & live);
    }
    spans[get_global_id(0)] = (uint2)(least, greatest);
}

// `starts` has each block's first row, then the total.
kernel void number_slots(SLOT_PARAMETERS, global const uint *starts, global uint *restrict rows) {
    uint row = starts[get_global_id(0)];
    if (starts[get_global_id(0) + 1] - row == BLOCK) {
        EACH_SLOT(slot) rows[slot - first] = row++;
        return;
    }
    EACH_SLOT(slot) {
        uint live = IS_LIVE(slot);
        rows[slot - first] = row | (live - 1);
        row += live;
    }
}

// Lists the numbered slots with the keys that they are to be sorted by.
kernel void list_slots(SLOT_PARAMETERS, global const uint *rows, uint least, global uint *keys, global uint *listed) {
    EACH_SLOT(slot) {
        uint row = rows[slot - first];
        if (row != NO_ROW) keys[row] = GENERATION(slot) - least, listed[row] = slot - first;
    }
}

kernel void renumber(global const uint *listed, uint count, global uint *rows) {
    uint first = 0, end = count;
    EACH_SLOT(row) rows[listed[row]] = row;
}
