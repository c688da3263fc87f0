// Finds one particle's partners in the snapshot: its neighbours in the grid, or all the others.
// The names that end in an underscore are used round the user's code, where any other may have a new meaning.
#pragma once
#include "../../_user_code/particle.cl"
#include "hashed_grid.cl"

// Added under the square root, so that `offset / distance` is 0 for coincident particles, and not NaN.
#define LEAST_SQUARED_DISTANCE 1e-18f

// How a rule finds its pairs.
#define PAIRS_IN_RUNS 0  // neighbours on a GPU, which tests each particle of the grid's runs as it comes to it
#define PAIRS_LISTED 1   // neighbours on a CPU, which lists them first, as a branch for each would be mispredicted
#define PAIRS_TILED 2    // all pairs on a GPU, through local memory
#define PAIRS_DIRECT 3   // all pairs on a CPU

#define LIST_LENGTH 256
#define TESTED_AT_ONCE 16  // pair_pass.py pads the snapshot by as many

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
    uint *list;

    uint own;  // the particle's place in the snapshot
    float3 position;
    GridWalk walk;
    uint listed, tile_start, tile_end;
    float radius_;
    bool goes_on_;  // false once the particle wants no more pairs; its work-item must still help to load the tiles
} PairSearch_;

// An index is signed, so that the compiler can make the offsets of an unrolled loop into constants.
INLINE uint4 quad_in_snapshot(const PairSearch_ *search, int j, uint quad) {
    return (search->snapshot + (size_t)quad * search->plane)[j];
}

INLINE uint4 quad_of_partner(const PairSearch_ *search, int j, uint quad) {
    if (search->method == PAIRS_TILED) return (search->tile + quad * search->tile_size)[j];
    return quad_in_snapshot(search, search->method == PAIRS_LISTED ? search->list[j] : j, quad);
}

// Returns whether `j` is a partner, with its offset and distance.
INLINE bool measure_pair_(const PairSearch_ *search, int j, float3 *offset, float *distance) {
    bool in_runs = search->method == PAIRS_IN_RUNS;
    float3 d = as_float4(quad_of_partner(search, j, 0)).xyz - (in_runs ? search->walk.image : search->position);
    if (search->method == PAIRS_LISTED ? search->walk.is_near_edge : !in_runs && search->grid.is_periodic) {
        // Takes the nearest image.
        float3 period = search->grid.layout.scde;
        d += d > 0.5f * period ? -period : d < -0.5f * period ? period : (float3)0;
    }
    float squared = LEAST_SQUARED_DISTANCE + d.x * d.x + d.y * d.y + d.z * d.z;
    if (in_runs && !((squared < search->radius_ * search->radius_) & (j != search->own))) return false;
    if (search->method == PAIRS_DIRECT && j == search->own) return false;
    *offset = d, *distance = native_sqrt(squared);
    return true;
}

// For each number of four bits, the places of those that are set.
constant uint4 SET_BITS[16] = {
    (uint4)(0, 0, 0, 0), (uint4)(0, 0, 0, 0), (uint4)(1, 0, 0, 0), (uint4)(0, 1, 0, 0),
    (uint4)(2, 0, 0, 0), (uint4)(0, 2, 0, 0), (uint4)(1, 2, 0, 0), (uint4)(0, 1, 2, 0),
    (uint4)(3, 0, 0, 0), (uint4)(0, 3, 0, 0), (uint4)(1, 3, 0, 0), (uint4)(0, 1, 3, 0),
    (uint4)(2, 3, 0, 0), (uint4)(0, 2, 3, 0), (uint4)(1, 2, 3, 0), (uint4)(0, 1, 2, 3),
};

// Tests the first particles of the run, with no branch, and adds the neighbours among them to the list.
INLINE void list_neighbours(PairSearch_ *search) {
    GridWalk *walk = &search->walk;
    size_t plane = search->plane;
    global const float *first = (global const float *)(search->snapshot + search->quads * plane) + walk->begin;
    float16 x = vload16(0, first) - walk->image.x, y = vload16(0, first + plane) - walk->image.y;
    float16 z = vload16(0, first + 2 * plane) - walk->image.z;
    uint16 lanes = (uint16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15), j = walk->begin + lanes;
    int16 near = (x * x + y * y + z * z < search->radius_ * search->radius_) & (j < walk->end) & (j != search->own);
    uint16 flags = as_uint16(near) & (uint16)1 << lanes;
    uint4 merged = (flags.lo | flags.hi).lo | (flags.lo | flags.hi).hi;
    uint bits = merged.x | merged.y | merged.z | merged.w;
#pragma unroll
    for (uint k = 0; k < TESTED_AT_ONCE; k += 4, bits >>= 4) {
        vstore4(walk->begin + k + SET_BITS[bits & 15], 0, search->list + search->listed);
        search->listed += popcount(bits & 15);
    }
    walk->begin += TESTED_AT_ONCE;
}

INLINE bool next_run_(PairSearch_ *search) {
    GridWalk *walk = &search->walk;
    if (!search->goes_on_) return false;
    if (search->method == PAIRS_IN_RUNS) return next_run(search->grid, search->starts, walk);
    for (search->listed = 0; search->listed <= LIST_LENGTH - TESTED_AT_ONCE; list_neighbours(search))
        if (walk->begin >= walk->end && !next_run(search->grid, search->starts, walk)) break;
    return search->listed;
}

INLINE uint2 run_of_(const PairSearch_ *search) {
    return search->method == PAIRS_LISTED ? (uint2)(0, search->listed) : (uint2)(search->walk.begin, search->walk.end);
}

// Loads a tile, as in Nyland, Harris and Prins, GPU Gems 3, chapter 31. The whole work-group must call it.
// For a CPU, the snapshot itself is the only tile.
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
// A CPU takes it whole: a driver can vectorise across work-items best if they all run the same loop.
INLINE uint2 side_of_tile_(const PairSearch_ *search, int side) {
    uint start = search->tile_start, end = search->tile_end, own = search->own;
    if (!search->goes_on_) return (uint2)0;
    if (search->method == PAIRS_DIRECT) return (uint2)(0, side ? 0 : end);
    return (side ? (uint2)(clamp(own + 1, start, end), end) : (uint2)(start, clamp(own, start, end))) - start;
}

// These loops give ranges of candidates.
#define FOR_EACH_RUN_(range, search) for (uint2 range; next_run_(search) && (range = run_of_(search), true);)
#define FOR_EACH_SIDE_OF_A_TILE_(range, search) \
    while (next_tile_(search))                  \
        for (uint2 range, side_ = 0; side_.s0 < 2 && (range = side_of_tile_(search, side_.s0), true); side_.s0++)
#define UNROLLED_ _Pragma("unroll 8")

// The particle that is stored at `index`, as the step finds it.
INLINE RuleParticle particle_before_step(const System *system, uint slot, uint index, float3 position,
                                         float3 velocity) {
#if !STORES_VELOCITY
    constant StepUniforms *uniforms = &system->params->uniforms;
    Batch batch = {.first = slot / LANES * LANES, .age = system->age[slot]};
    Vec flow = field_at(system, &batch, vec_broadcast(position), uniforms->time - uniforms->dt);
    velocity = vec_get(&flow, slot % LANES);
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
