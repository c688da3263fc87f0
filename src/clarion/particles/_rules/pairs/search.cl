// Finds one particle's partners in the snapshot: its neighbours in the grid, or all the others.
// The names that end in an underscore are used round the user's code, where any other may have a new meaning.
#pragma once
#include "../../_user_code/particle.cl"
#include "hashed_grid.cl"

// Added under the square root, so that `offset / distance` is 0 for coincident particles, and not NaN.
#define LEAST_SQUARED_DISTANCE 1e-18f

// How a rule finds its pairs. All pairs are read from the snapshot on a CPU, and through local memory on a GPU.
#define PAIRS_IN_GRID 0
#define PAIRS_DIRECT 1
#define PAIRS_TILED 2

typedef struct {
    // The compiler knows these, and drops the code for the other cases.
    int method;
    uint quads;      // the uint4s of each particle
    uint tile_size;  // in particles

    HashedGrid grid;
    global const uint *starts;
    global const uint4 *snapshot;
    uint plane, total;
    local uint4 *tile;

    uint own;  // the particle's place in the snapshot
    float3 position;
    GridWalk walk;
    uint tile_start, tile_end;
    float radius_;
    bool goes_on_;  // false once the particle wants no more pairs; its work-item must still help to load the tiles
} PairSearch_;

INLINE uint4 quad_in_snapshot(const PairSearch_ *search, uint j, uint quad) {
    return (search->snapshot + (size_t)quad * search->plane)[j];
}

INLINE uint4 quad_of_partner(const PairSearch_ *search, uint j, uint quad) {
    return search->method == PAIRS_TILED ? search->tile[quad * search->tile_size + j] : quad_in_snapshot(search, j, quad);
}

// Returns whether `j` is a partner, with its offset and distance.
INLINE bool measure_pair_(const PairSearch_ *search, uint j, float3 *offset, float *distance) {
    bool in_grid = search->method == PAIRS_IN_GRID;
    float3 d = as_float4(quad_of_partner(search, j, 0)).xyz - (in_grid ? search->walk.image : search->position);
    if (!in_grid && search->grid.is_periodic) {
        float3 period = search->grid.layout.scde;
        d += d > 0.5f * period ? -period : d < -0.5f * period ? period : (float3)0;
    }
    float squared = LEAST_SQUARED_DISTANCE + d.x * d.x + d.y * d.y + d.z * d.z;
    if (in_grid && !((squared < search->radius_ * search->radius_) & (j != search->own))) return false;
    *offset = d, *distance = native_sqrt(squared);
    return true;
}

INLINE bool next_run_(PairSearch_ *search) { return search->goes_on_ && next_run(search->grid, search->starts, &search->walk); }

INLINE uint2 run_of_(const PairSearch_ *search) { return (uint2)(search->walk.begin, search->walk.end); }

// Nyland, Harris and Prins, GPU Gems 3, chapter 31. The whole work-group must call it. Without tiles, there is one turn.
INLINE bool next_tile_(PairSearch_ *search) {
    uint start = search->tile_start = search->tile_end;
    if (start >= search->total) return false;
    search->tile_end = search->method == PAIRS_TILED ? min(start + search->tile_size, search->total) : search->total;
    if (search->method == PAIRS_TILED) {
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint j = get_local_id(0); start + j < search->tile_end; j += get_local_size(0))
            for (uint quad = 0; quad < search->quads; quad++)
                search->tile[quad * search->tile_size + j] = quad_in_snapshot(search, start + j, quad);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    return true;
}

// The part of the tile before the particle itself, or after it. That spares each pair a test.
INLINE uint2 side_of_tile_(const PairSearch_ *search, int side) {
    uint start = search->tile_start, end = search->tile_end, own = search->own;
    if (!search->goes_on_) return (uint2)0;
    return (side ? (uint2)(clamp(own + 1, start, end), end) : (uint2)(start, clamp(own, start, end))) - start;
}

// These loops give ranges of candidates.
#define FOR_EACH_RUN_(range, search) for (uint2 range; next_run_(search) && (range = run_of_(search), true);)
#define FOR_EACH_SIDE_OF_A_TILE_(range, search) \
    while (next_tile_(search))                  \
        for (uint2 range, side_ = 0; side_.s0 < 2 && (range = side_of_tile_(search, side_.s0), true); side_.s0++)
#define UNROLLED_ _Pragma("unroll 8")

// The particle that is stored at `index`, as the step finds it.
INLINE RuleParticle particle_before_step(const System *system, uint slot, uint index, float3 position, float3 velocity) {
#if !STORES_VELOCITY
    constant StepUniforms *uniforms = &system->params->uniforms;
    Vec flow = field_at(system, vec_broadcast(position), uniforms->time - uniforms->dt);
    velocity = vec_get(&flow, 0);
#endif
    return load_particle(system, slot, index, position, velocity, system->age[slot]);
}

// A particle that waits for its release is seen by others, but runs no rule.
INLINE bool is_held(const System *system, uint slot) {
#ifdef HAS_HELD
    return system->held[slot] > 0;
#else
    return false;
#endif
}

INLINE uint slot_stored_at(const System *system, uint index) {
#if IS_SORTED
    return slot_at(system, index);
#else
    return index;
#endif
}
