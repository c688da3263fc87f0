// Converts between a shard's slots and the whole system's.
#pragma once

// See stripes.py. Arrays are indexed by a shard's own slots. Ids, random numbers and the clock use the whole system's.
static inline uint stripe_shift(uint slot, uint stripe_bits, uint shard, uint shards) {
    return ((slot >> stripe_bits) * (shards - 1) + shard) << stripe_bits;
}

// The inverse: a shard's own number for a slot of the whole system that it holds.
static inline uint own_slot(uint whole, uint stripe_bits, uint shards) {
    uint stripe = whole >> stripe_bits;
    return whole - ((stripe - stripe / shards) << stripe_bits);
}
