// A warp is 32 neighbouring work-items. With USE_PTX it is NVIDIA's own, and can act without the rest of its group.
// Every item of the group must reach these functions.

#define WARP 32
#define WARPS (GROUP / WARP)

#if USE_PTX

void sync_warp(void) { asm volatile("bar.warp.sync 0xffffffff;" ::: "memory"); }

// The sum of `value` over the items before this one. `scratch` holds GROUP numbers.
uint sum_before(uint value, local uint *scratch) {
    uint lane = get_local_id(0) % WARP, warp = get_local_id(0) / WARP, sum = value;
    UNROLL for (uint step = 1; step < WARP; step *= 2) {
        uint other;
        asm volatile("shfl.sync.up.b32 %0, %1, %2, 0, 0xffffffff;" : "=r"(other) : "r"(sum), "r"(step));
        if (lane >= step) sum += other;
    }
    if (lane == WARP - 1) scratch[warp] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL for (uint other = 0; other < WARPS - 1; other++)
        if (other < warp) sum += scratch[other];
    barrier(CLK_LOCAL_MEM_FENCE);
    return sum - value;
}

#else

void sync_warp(void) { barrier(CLK_LOCAL_MEM_FENCE); }

uint sum_before(uint value, local uint *scratch) {
    uint item = get_local_id(0), sum = value;
    for (uint step = 1; step < GROUP; step *= 2) {
        scratch[item] = sum;
        barrier(CLK_LOCAL_MEM_FENCE);
        sum += item >= step ? scratch[item - step] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    return sum - value;
}

#endif

// A bit for each lane of this warp that has the same digit. `votes` is the warp's own word for each digit. They
// start as 0, and after a sync_warp the caller sets this digit's to 0 again.
uint lanes_with(uint digit, local uint *votes) {
#if USE_PTX
    // Eight ballots are quicker than match.any, and unlike the atomic they do not slow down on equal keys.
    uint lanes = ~0u;
    UNROLL for (uint bit = 1; bit < DIGITS; bit *= 2) {
        uint agree;
        asm volatile("{ .reg .pred set; setp.ne.u32 set, %1, 0; vote.sync.ballot.b32 %0, set, 0xffffffff;"
                     "  @!set not.b32 %0, %0; }" : "=r"(agree) : "r"(digit & bit));
        lanes &= agree;
    }
    return lanes;
#else
    atomic_or(votes + digit, 1u << get_local_id(0) % WARP);
    sync_warp();
    return votes[digit];
#endif
}
