// Slots are cut into tiles. A GPU gives a tile to a work-group, and a CPU to one work-item (SERIAL_TILES).
#pragma once
#include "batch.cl"

// The births that a tile takes, as numbers among the step's births.
typedef struct {
    uint next, end;
    uint total, wanted;  // over all tiles: those that found room, and all of them
} Allocation;

// One work-item's part of a tile.
typedef struct {
    uint first;  // its first slot
    Allocation births;
    uint freed;  // how many slots outside the pools it has freed
    lane late;   // for each newborn of the present batch, how long before this step its event happened
    Screening *screening;  // null except in the first pass of deferral.cl
} Tile;

#if SERIAL_TILES
#define EACH_BATCH(slot, tile) for (uint slot = (tile).first; slot < (tile).first + TILE; slot += LANES)
#else
#define EACH_BATCH(slot, tile) for (uint slot = (tile).first, once_ = 1; once_; once_ = 0)
#endif

INLINE Tile open_tile(System *system) {
    constant StepUniforms *uniforms = &system->params->uniforms;
    uint first = get_group_id(0) * TILE;
    system->shift = stripe_shift(first, uniforms->stripe_bits, uniforms->shard, uniforms->shards);
    Tile tile = {SERIAL_TILES ? first : first + get_local_id(0) * LANES};
    return tile;
}

// For a work-item that reads one batch in every `spacing` slots. Returns false if another shard holds that batch.
INLINE bool open_sample(System *system, uint spacing, uint *first) {
    constant StepUniforms *uniforms = &system->params->uniforms;
    uint whole = get_global_id(0) * spacing;
    *first = own_slot(whole, uniforms->stripe_bits, uniforms->shards);
    system->shift = whole - *first;
    return (whole >> uniforms->stripe_bits) % uniforms->shards == uniforms->shard;
}
