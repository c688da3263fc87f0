// Where a slot's spot is kept. A block has the x of 16 slots, then their y, z and colour, so a batch is one load each.
#pragma once

enum { SPOT_BLOCK = 16 };
enum { SPOT_X, SPOT_Y, SPOT_Z, SPOT_COLOR };

static inline size_t spot_index(uint slot, int part) {
    return ((size_t)(slot / SPOT_BLOCK) * 4 + part) * SPOT_BLOCK + slot % SPOT_BLOCK;
}
