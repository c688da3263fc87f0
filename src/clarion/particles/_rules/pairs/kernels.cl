// The two kernels of one pair rule. rule.py includes this once for each, after defining:
//   PAIR(name)             this rule's own name for the union Copy, the functions pack, unpack and run, and so on
//   PAIR_STAGE             the name of the first kernel
//   PAIR_NUMBER            its place among the system's rules
//   PAIR_IS_PERIODIC       whether it has a period
//   PAIR_COPIES_VELOCITY   whether the snapshot holds velocities
//   PAIR_METHOD, PAIR_QUADS, PAIR_TILE_SIZE   as in PairSearch_

// Copies each particle, and gives its slot the key to sort by. Equal keys then keep the order of the slots, even for a
// model whose own order depends on timing.
kernel void PAIR_STAGE(SYSTEM_PARAMETERS, float16 layout, uint4 table, uint slots, global uint *restrict keys,
                       global uint *restrict order, global uint4 *restrict staged) {
    const System system = SYSTEM;
    const HashedGrid grid = {layout, table, PAIR_IS_PERIODIC};
    uint index = get_global_id(0), slot = index < slots ? slot_stored_at(&system, index) : UINT_MAX;
    if (slot == UINT_MAX) return;
    float3 stored = NAN, velocity = 0;
    if (age[slot] >= 0) read_motion(&system, index, &stored, &velocity);
    float3 position = wrap_position(grid, stored);
    if (!is_finite(position)) {
        if (!IS_SORTED) keys[slot] = UINT_MAX;  // otherwise the host has filled them all with this
        return;
    }
    if (PAIR_IS_PERIODIC && any(position != stored)) write_position(&system, index, position);
    keys[slot] = PAIR_METHOD <= PAIRS_LISTED ? bucket_of(grid, grid_point_of(grid, position).cell) : 0;
    order[slot] = index;
    const PAIR(Copy) copy = PAIR(pack)(particle_before_step(&system, slot, index, position, velocity));
#pragma unroll
    for (uint quad = 0; quad < PAIR_QUADS; quad++) staged[(size_t)index * PAIR_QUADS + quad] = copy.quads[quad];
}

INLINE RuleParticle PAIR(partner)(const PairSearch_ *search, int j) {
    PAIR(Copy) copy;
#pragma unroll
    for (uint quad = 0; quad < PAIR_QUADS; quad++) copy.quads[quad] = quad_of_partner(search, j, quad);
    return PAIR(unpack)(copy);
}

// A work-item takes a particle in sorted order, so that a warp reads the same few partners. Its own loads and stores
// are scattered, but they overlap with the other warps' loops, which a pass of their own would not.
#if PAIR_METHOD == PAIRS_LISTED
CLARION_ALREADY_VECTORISED
#endif
kernel void PAIR(apply_pairs)(SYSTEM_PARAMETERS, float16 layout, uint4 table, uint first,
                              global const uint *restrict starts, global const uint *restrict order,
                              global const uint4 *restrict snapshot, uint plane) {
    const System system = SYSTEM;
    const HashedGrid grid = {layout, table, PAIR_IS_PERIODIC};
    uint total = starts[table.z], own = first + get_global_id(0);
    bool runs = own < total;
#if PAIR_METHOD == PAIRS_TILED
    local uint4 tile[PAIR_TILE_SIZE * PAIR_QUADS];
    if (first + get_group_id(0) * get_local_size(0) >= total) return;
    own = min(own, total - 1);
#else
    local uint4 *tile = 0;
    if (!runs) return;
#endif
    uint list[PAIR_METHOD == PAIRS_LISTED ? LIST_LENGTH : 1];
    PairSearch_ search = {
        PAIR_METHOD, PAIR_QUADS, PAIR_TILE_SIZE, grid, starts, snapshot, plane, total, tile, list, own};
    PAIR(Copy) copy;
#pragma unroll
    for (uint quad = 0; quad < PAIR_QUADS; quad++) copy.quads[quad] = quad_in_snapshot(&search, own, quad);
    const RuleParticle copied = PAIR(unpack)(copy);

    uint index = order[own], slot = slot_stored_at(&system, index);
    float3 unused, velocity = copied.velocity;
    if (!PAIR_COPIES_VELOCITY) read_motion(&system, index, &unused, &velocity);
    const RuleParticle before = particle_before_step(&system, slot, index, copied.position, velocity);
    RuleParticle p = before;
    float dt = params->uniforms.dt;
    RuleContext context = rule_context(&system, &p, PAIR_STREAM + PAIR_NUMBER, dt, params->uniforms.time - dt);

    runs &= !is_held(&system, slot);
    search.position = p.position, search.goes_on_ = runs;
    search.radius_ = PAIR_METHOD <= PAIRS_LISTED ? layout.s3 : INFINITY;
    if (PAIR_METHOD <= PAIRS_LISTED) search.walk = start_walk(grid, p.position);
    PAIR(run)(&system, &p, &context, &search);
    if (PAIR_METHOD == PAIRS_TILED) barrier(CLK_GLOBAL_MEM_FENCE);  // the idle work-items have read the last particle
    if (runs) finish_pass(&system, slot, index, &before, &p, &context);
}

#undef PAIR
#undef PAIR_STAGE
#undef PAIR_METHOD
#undef PAIR_IS_PERIODIC
#undef PAIR_QUADS
#undef PAIR_TILE_SIZE
#undef PAIR_NUMBER
#undef PAIR_COPIES_VELOCITY
