// Moves particles that are stored by slot through a step: the model, collisions and deaths, in one pass over memory.
#pragma once
#include "../_storage/positions.cl"
#include "../_storage/tile.cl"

// May shorten the motion's span.
HOOK void before_move(const System *system, Batch *batch, Motion *motion);
// Moves the batch freely, and fills in the motion's velocity and change.
HOOK void integrate(const System *system, Batch *batch, Motion *motion);
// Corrects the batch afterwards, as colliders do.
HOOK void after_move(const System *system, Batch *batch, Motion *motion);
// Has the last word, as rules do.
HOOK void finish_batch(const System *system, Batch *batch, Motion *motion, mask was_alive);

INLINE uint count_lanes(mask m) {
    uint count = 0;
    EACH_LANE(k) count += UINT_OF(m, k) & 1;
    return count;
}

// Returns false if the batch was empty, or is deferred.
INLINE bool step_batch(const System *system, Tile *tile, Batch *batch, uint first) {
    constant StepUniforms *uniforms = &system->params->uniforms;
    if (!load_batch(system, batch, first, uniforms->dt, false)) return false;
    mask was_alive = batch->alive;
    Motion motion = start_motion(batch, uniforms->dt);
#ifdef HAS_EVENT_BIRTHS
    motion.span += tile->late;
#endif
    before_move(system, batch, &motion);
    integrate(system, batch, &motion);
    motion.lost = lanes_not_finite(batch);
#ifdef HAS_DEFERRAL
    motion.screening = tile->screening;
#endif
    after_move(system, batch, &motion);
    if (is_deferred(motion.screening)) return false;
    finish_batch(system, batch, &motion, was_alive);
    if (ANY(motion.lost)) {
        batch->alive &= !motion.lost;
        batch->position.x = motion.lost ? (lane)NAN : batch->position.x;  // in case only its velocity shows it
        if (system->age) count_lost(losses_of(system), count_lanes(motion.lost));
        else losses_of(system)[HAS_HIDDEN] = 1;
    }
    if (system->age) batch->alive &= batch->age < batch->lifetime;
    store_batch(system, batch);
    if (!system->age) return true;
    mask freed = was_alive & !batch->alive & (slots_from(first) >= uniforms->pool_end);
    if (ANY(freed)) tile->freed += count_lanes(freed);
    return true;
}

// Most tiles of a clocked pool are full and see no birth. Knowing that saves a flow a third of its instructions.
INLINE bool is_steady_tile(const System *system) {
    constant Clock *clock = &system->params->clock;
    uint whole = get_group_id(0) * TILE + system->shift;
    return !system->age && whole + TILE <= clock->size && !clock_respawns(clock, whole, TILE);
}

// Tells the compiler what `is_steady_tile` found, so that it drops every use of stored ages.
INLINE System without_ages(System system) {
    system.age = 0;
    return system;
}

// Loads and moves a batch whose particles all live through the whole step.
INLINE void move_full_batch(const System *system, Batch *batch, uint first) {
    Motion motion;
    float dt = system->params->uniforms.dt;
    load_batch(system, batch, first, dt, true);
    motion.start = batch->position;
    motion.span = dt;
    integrate(system, batch, &motion);
}

INLINE void step_steady_batch(const System *system, Batch *batch, uint first) {
    move_full_batch(system, batch, first);
    store_batch(system, batch);
}

// Looks for particles that are not finite. Testing every batch would slow a CPU by a tenth, so this tests only the
// tile's last. Reads and counts test them all.
INLINE void close_steady_tile(const System *system, const Batch *last) {
    if (ANY(!finite_lanes(last->position))) losses_of(system)[HAS_HIDDEN] = 1;
}

#define PREFETCHED_SLOTS 256  // a processor's own prefetching stops at the end of each page

// Where ages are stored, a CPU takes the same short cut for each full batch in which nothing dies and nothing is lost.
// For any other batch this returns false, and has stored nothing.
INLINE bool step_if_steady(const System *system, Batch *batch, uint first) {
#if SERIAL_TILES && !defined(HAS_HELD)
    if (!system->age) return false;
    CLARION_PREFETCH_FOR_WRITE(system->x + first + PREFETCHED_SLOTS);
    CLARION_PREFETCH_FOR_WRITE(system->y + first + PREFETCHED_SLOTS);
    CLARION_PREFETCH_FOR_WRITE(system->z + first + PREFETCHED_SLOTS);
    CLARION_PREFETCH_FOR_WRITE(system->age + first + PREFETCHED_SLOTS);
    lane age = LANES_AT(lane, system->age, first);
    if (ANY(!((age >= 0.0f) & (age + system->params->uniforms.dt < lifetimes_at(system, first))))) return false;
    move_full_batch(system, batch, first);
    // A sum is the quickest test. If it merely overflows, the full step finds nothing lost.
    if (ANY(!(fabs(batch->position.x + batch->position.y + batch->position.z) < INFINITY))) return false;
    store_batch(system, batch);
    return true;
#else
    return false;
#endif
}
