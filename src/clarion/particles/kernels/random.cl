// Random numbers as a hash of seed, slot and generation: no state is stored, and no split of the work changes them.
#pragma once

#include <clarion/random.h>

typedef struct { uint particle, draw; } Dice;

static inline Dice dice_for(uint seed, uint slot, uint generation) {
    Dice dice = {clarion_hash(slot + clarion_hash(seed)), clarion_hash(generation + clarion_hash(~seed))};
    return dice;
}

static inline uint roll_bits(Dice *dice) { return clarion_hash(dice->particle ^ clarion_hash(dice->draw++)); }

// From 0 up to, but not including, 1.
static inline float roll(Dice *dice) { return (roll_bits(dice) >> 8) * 0x1p-24f; }

static inline float roll_signed(Dice *dice) { return 2 * roll(dice) - 1; }
