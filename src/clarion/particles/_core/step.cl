// The fused kernel: births, the model, forces, collisions, deaths and the visitor, in one pass over memory.
// Slots are cut into tiles. A GPU gives a tile to a work-group, and a CPU to one work-item (SERIAL_TILES).
#include "batch.cl"
#include "../_emitters/births.cl"
#if !HAS_INERTIA
#include "../_solvers/flow/flows.cl"
#elif STEPS
#include "../_forces/forces.cl"
#endif
#if STEPS && HAS_COLLIDERS
#include "../_colliders/collisions.cl"
#endif
#if VISITS
#include "../_output/visiting.cl"
#define AND_VISIT_PARAMETERS , VISIT_PARAMETERS
#define AND_VISIT_ARGUMENTS , VISIT_ARGUMENTS
#else
#define AND_VISIT_PARAMETERS
#define AND_VISIT_ARGUMENTS
#endif

INLINE uint count_lanes(mask m) {
    uint count = 0;
    EACH_LANE(k) count += UINT_OF(m, k) & 1;
    return count;
}

#if STEPS && CROWD
// A crowd moves in kernels of its own, so a step only ages its slots. Returns 1 if that frees one outside the pools.
INLINE uint age_slot(const Storage *storage, constant Parameters *params, uint slot) {
    float age = storage->age[slot] + params->uniforms.dt;
    if (age < 0) return 0;
    bool expires = age >= (storage->lifetime ? storage->lifetime[slot] : params->uniforms.lifetime);
    storage->age[slot] = expires ? DEAD : age;
    return expires && slot >= params->uniforms.pool_end;
}
#elif STEPS
INLINE mask lanes_not_finite(const Batch *batch) {
    lane sum = nan_unless_finite(batch->position, 0.0f);
#if HAS_INERTIA
    sum = nan_unless_finite(batch->velocity, sum);
#endif
    return batch->alive & (sum != 0.0f);
}

// Moves a batch through the step, and returns how many slots outside the pools it frees.
INLINE uint step_batch(Batch *batch, const Storage *storage, constant Parameters *params, bool quiet MESH_PARAMETERS) {
    mask was_alive = batch->alive;
    lane span = params->uniforms.dt;
    if (!quiet) span = was_alive ? lesser(batch->age, span) : (lane)0.0f;  // a newborn flies only since its birth
    Vec start = batch->position;
#if HAS_INERTIA
    Vec velocity = batch->velocity, change = velocity_change(params, batch, span, params->uniforms.time);
    batch->position = vec_mad(start, vec_mad(velocity, change, 0.5f), span);
    batch->velocity = vec_add(velocity, change);
#else
    Vec velocity = mean_velocity(params, start, span), change = vec(0.0f, 0.0f, 0.0f);
    batch->position = vec_mad(start, velocity, span);
#endif
    mask lost = quiet ? (mask)0 : lanes_not_finite(batch);
#if HAS_COLLIDERS
    batch->alive &= !lost;
    collide(batch, params, start, velocity, change, span MESH_ARGUMENTS);
    lost |= lanes_not_finite(batch);
#endif
    if (!quiet && ANY(lost)) {
        batch->alive &= !lost;
        batch->position.x = lost ? (lane)NAN : batch->position.x;  // in case only its velocity shows it
        if (storage->age) count_lost(storage->losses, count_lanes(lost));
        else storage->losses[HAS_HIDDEN] = 1;
    }
    if (storage->age) batch->alive &= batch->age < batch->lifetime;
    store_batch(batch, storage);
    if (!storage->age) return 0;
    mask freed = was_alive & !batch->alive & (slots_from(batch->first) >= params->uniforms.pool_end);
    return ANY(freed) ? count_lanes(freed) : 0;
}
#endif

INLINE uint run_batch(const Storage *storage, constant Parameters *params, global const uint *tables, uint first,
                      Allocation *allocation MESH_PARAMETERS AND_VISIT_PARAMETERS) {
    Batch batch;
    uint freed = 0;
#if STEPS
    if (pool_is_due(storage, params, first)
        || (allocation->next < allocation->end && ANY(vacancies(storage, params, first)))) {
#pragma unroll 1
        for (uint slot = first; slot < first + LANES; slot++) spawn(storage, params, tables, slot, allocation);
    }
#if CROWD
    freed = age_slot(storage, params, first);
#else
    if (!load_batch(&batch, storage, params, first, params->uniforms.dt, false)) return 0;
    freed = step_batch(&batch, storage, params, false MESH_ARGUMENTS);
#endif
#else
    if (!load_batch(&batch, storage, params, first, 0, false)) return 0;
#endif
#if VISITS
    visit_batch(&batch, storage, params, VISIT_ARGUMENTS);
#endif
    return freed;
}

// Most tiles of a clocked pool are full and see no birth. Knowing that saves a flow a third of its instructions.
#define HAS_QUIET_TILES (STEPS && !HAS_INERTIA && !HAS_COLLIDERS)
#if HAS_QUIET_TILES
INLINE Vec run_quiet_batch(Storage storage, constant Parameters *params, uint first AND_VISIT_PARAMETERS) {
    Batch batch;
    storage.age = 0;
    load_batch(&batch, &storage, params, first, 0, true);
    step_batch(&batch, &storage, params, true);
#if VISITS
    visit_batch(&batch, &storage, params, VISIT_ARGUMENTS);
#endif
    return batch.position;
}
#endif

#if !SERIAL_TILES
// How many of the tile's vacancies come before this work-item's. The whole group must call it.
INLINE uint vacancies_before(mask free_counts, local uint *bits) {
    uint index = get_local_id(0) * LANES, own = 0, before = 0;
    if (get_local_id(0) < TILE / 32) bits[get_local_id(0)] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_LANE(k) own |= (UINT_OF(free_counts, k) & 1) << k;
    if (own) atomic_or(bits + index / 32, own << index % 32);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint word = 0; word < index / 32; word++) before += popcount(bits[word]);
    return before + popcount(bits[index / 32] & ((1u << index % 32) - 1));
}
#endif

#ifdef SAMPLES
// Visits one batch for each work-item, `sample_spacing` slots apart, and leaves the rest of memory unread.
kernel void KERNEL_NAME(STORAGE_PARAMETERS, constant Parameters *params, global const uint *tables, global uint *free_counts,
                global const uint *allocated, VISIT_PARAMETERS) {
    Storage storage = STORAGE;
    constant StepUniforms *uniforms = &params->uniforms;
    uint whole = get_global_id(0) * sample_spacing, stripe = whole >> uniforms->stripe_bits;
    if (stripe % uniforms->shards != uniforms->shard) return;
    storage.shift = (stripe - stripe / uniforms->shards) << uniforms->stripe_bits;
    storage.losses = free_counts + uniforms->tiles;
    run_batch(&storage, params, tables, whole - storage.shift, 0, VISIT_ARGUMENTS);
}
#else
// `allocated` holds each tile's first birth, then the number of births that found room.
kernel void KERNEL_NAME(STORAGE_PARAMETERS, constant Parameters *params, global const uint *tables, global uint *free_counts,
                global const uint *allocated MESH_PARAMETERS AND_VISIT_PARAMETERS) {
    Storage storage = STORAGE;
    uint tile = get_group_id(0), first = tile * TILE, freed = 0;
    storage.shift = stripe_shift(first, params->uniforms.stripe_bits, params->uniforms.shard, params->uniforms.shards);
    storage.losses = free_counts + params->uniforms.tiles;
#if HAS_QUIET_TILES
    uint whole = first + storage.shift;
    if (!age && whole + TILE <= params->clock.size && !clock_is_due(&params->clock, whole, TILE)) {
#if SERIAL_TILES
        for (uint end = first + TILE; first < end; first += LANES)
            run_quiet_batch(storage, params, first AND_VISIT_ARGUMENTS);
        // Testing every batch would slow a CPU by a tenth, so one stands for the tile. Reads and counts test them all.
        first -= LANES;
        Vec moved = vec(LANES_AT(lane, x, first), LANES_AT(lane, y, first), LANES_AT(lane, z, first));
#else
        Vec moved = run_quiet_batch(storage, params, first + get_local_id(0) * LANES AND_VISIT_ARGUMENTS);
#endif
        if (ANY(!finite_lanes(moved))) storage.losses[HAS_HIDDEN] = 1;
        return;
    }
#endif
    Allocation allocation = {0, 0, 0};
    if (STEPS && params->uniforms.births) {
        allocation.next = allocated[tile];
        allocation.end = allocated[tile + 1];
        allocation.total = allocated[get_num_groups(0)];
    }
#if SERIAL_TILES
    for (uint end = first + TILE; first < end; first += LANES)
        freed += run_batch(&storage, params, tables, first, &allocation MESH_ARGUMENTS AND_VISIT_ARGUMENTS);
#else
    local uint bits[TILE / 32];
    first += get_local_id(0) * LANES;
    if (allocation.next < allocation.end) allocation.next += vacancies_before(vacancies(&storage, params, first), bits);
    freed = run_batch(&storage, params, tables, first, &allocation MESH_ARGUMENTS AND_VISIT_ARGUMENTS);
#endif
    if (freed) atomic_add(free_counts + tile, freed);
}
#endif
