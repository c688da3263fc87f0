// Steps the particles that may touch a mesh in a pass of their own, so that a GPU's neighbours have like work.
//
// The first pass only screens each path against the meshes' distance grids. It finishes the particles that are clear,
// and lists the others with nothing stored. The second takes those through the whole step again.
#pragma once
#include "../_core/step.cl"
#include "distance_grid.cl"

#define DEFERRAL_PARAMETERS global const void *grids_, global uint *deferred_count_, global uint *deferred_

// An entry has a slot, and then its `Tile.late` if events give births.
#ifdef HAS_EVENT_BIRTHS
#define DEFERRED_WORDS 2
#else
#define DEFERRED_WORDS 1
#endif

// The whole group must call it. Its entries stay together, as neighbouring slots share cache lines.
INLINE void list_deferred(const Tile *tile, global uint *count, global uint *entries, local uint *in_group) {
    if (get_local_id(0) == 0) *in_group = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint place = tile->screening->defers ? atomic_inc(in_group) : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0 && *in_group) *in_group = atomic_add(count, *in_group);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (!tile->screening->defers) return;
    global uint *entry = entries + (size_t)DEFERRED_WORDS * (*in_group + place);
    entry[0] = tile->first;
    if (DEFERRED_WORDS > 1) entry[1] = as_uint(tile->late);
}

INLINE Tile open_deferred(System *system, global const uint *entries, uint index) {
    constant StepUniforms *uniforms = &system->params->uniforms;
    global const uint *entry = entries + (size_t)DEFERRED_WORDS * index;
    Tile tile = {entry[0]};
    tile.screening = 0;  // On Rusticl, the initialiser's zeros do not make this private pointer null.
    if (DEFERRED_WORDS > 1) tile.late = as_float(entry[1]);
    system->shift = stripe_shift(tile.first / TILE * TILE, uniforms->stripe_bits, uniforms->shard, uniforms->shards);
    return tile;
}

INLINE void close_deferred(const System *system, const Tile *tile) {
    if (tile->freed) atomic_inc(system->free_counts + tile->first / TILE);
}
