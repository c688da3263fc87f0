// The fused kernel: births, the model, forces, collisions, deaths and the visitor, in one pass over memory.
// Slots are cut into tiles. A GPU gives a tile to a work-group, and a CPU to one work-item (SERIAL_TILES).
#include "batch.cl"
#include "births.cl"
#if !HAS_INERTIA
#include "flows.cl"
#elif STEPS
#include "forces.cl"
#endif
#if STEPS && HAS_COLLIDERS
#include "collisions.cl"
#endif
#if VISITS
#include "visiting.cl"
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
    float age = storage->age[slot] + params->tick.dt;
    if (age < 0) return 0;
    bool expires = age >= (storage->lifetime ? storage->lifetime[slot] : params->tick.lifetime);
    storage->age[slot] = expires ? DEAD : age;
    return expires && slot >= params->tick.pool_end;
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
    lane span = params->tick.dt;
    if (!quiet) span = was_alive ? lesser(batch->age, span) : (lane)0.0f;  // a newborn flies only since its birth
    Vec start = batch->position;
#if HAS_INERTIA
    Vec velocity = batch->velocity, change = velocity_change(params, batch, span, params->tick.time);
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
    mask freed = was_alive & !batch->alive & (slots_from(batch->first) >= params->tick.pool_end);
    return ANY(freed) ? count_lanes(freed) : 0;
}
#endif

INLINE uint run_batch(const Storage *storage, constant Parameters *params, global const uint *tables, uint first,
                      Allotment *allotment MESH_PARAMETERS AND_VISIT_PARAMETERS) {
    Batch batch;
    uint freed = 0;
#if STEPS
    if (pool_is_due(storage, params, first)
        || (allotment->next < allotment->end && ANY(vacancies(storage, params, first)))) {
#pragma unroll 1
        for (uint slot = first; slot < first + LANES; slot++) bear(storage, params, tables, slot, allotment);
    }
#if CROWD
    freed = age_slot(storage, params, first);
#else
    if (!load_batch(&batch, storage, params, first, params->tick.dt, false)) return 0;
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
INLINE uint vacancies_before(mask vacant, local uint *bits) {
    uint index = get_local_id(0) * LANES, own = 0, before = 0;
    if (get_local_id(0) < TILE / 32) bits[get_local_id(0)] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_LANE(k) own |= (UINT_OF(vacant, k) & 1) << k;
    if (own) atomic_or(bits + index / 32, own << index % 32);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint word = 0; word < index / 32; word++) before += popcount(bits[word]);
    return before + popcount(bits[index / 32] & ((1u << index % 32) - 1));
}
#endif

#ifdef SAMPLES
// Visits one batch for each work-item, `sample_spacing` slots apart, and leaves the rest of memory unread.
kernel void KERNEL_NAME(STORAGE_PARAMETERS, constant Parameters *params, global const uint *tables, global uint *vacant,
                global const uint *allotted, VISIT_PARAMETERS) {
    Storage storage = STORAGE;
    constant Tick *tick = &params->tick;
    uint whole = get_global_id(0) * sample_spacing, stripe = whole >> tick->stripe_bits;
    if (stripe % tick->shards != tick->shard) return;
    storage.shift = (stripe - stripe / tick->shards) << tick->stripe_bits;
    storage.losses = vacant + tick->tiles;
    run_batch(&storage, params, tables, whole - storage.shift, 0, VISIT_ARGUMENTS);
}
#else
// `allotted` holds each tile's first birth, then the number of births that found room.
kernel void KERNEL_NAME(STORAGE_PARAMETERS, constant Parameters *params, global const uint *tables, global uint *vacant,
                global const uint *allotted MESH_PARAMETERS AND_VISIT_PARAMETERS) {
    Storage storage = STORAGE;
    uint tile = get_group_id(0), first = tile * TILE, freed = 0;
    storage.shift = stripe_shift(first, params->tick.stripe_bits, params->tick.shard, params->tick.shards);
    storage.losses = vacant + params->tick.tiles;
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
    Allotment allotment = {0, 0, 0};
    if (STEPS && params->tick.births) {
        allotment.next = allotted[tile];
        allotment.end = allotted[tile + 1];
        allotment.total = allotted[get_num_groups(0)];
    }
#if SERIAL_TILES
    for (uint end = first + TILE; first < end; first += LANES)
        freed += run_batch(&storage, params, tables, first, &allotment MESH_ARGUMENTS AND_VISIT_ARGUMENTS);
#else
    local uint bits[TILE / 32];
    first += get_local_id(0) * LANES;
    if (allotment.next < allotment.end) allotment.next += vacancies_before(vacancies(&storage, params, first), bits);
    freed = run_batch(&storage, params, tables, first, &allotment MESH_ARGUMENTS AND_VISIT_ARGUMENTS);
#endif
    if (freed) atomic_add(vacant + tile, freed);
}
#endif
