"""Sums an array of any length. Each work-group adds its share in local memory, until one number is left."""

import numpy as np

import clarion

ctx = clarion.Context()
program = ctx.program("""
    kernel void sum_groups(global const float *values, uint count, local float *shared, global float *sums) {
        size_t i = get_global_id(0), mine = get_local_id(0);
        shared[mine] = i < count ? values[i] : 0;
        for (size_t stride = get_local_size(0) / 2; stride > 0; stride /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (mine < stride) shared[mine] += shared[mine + stride];
        }
        if (mine == 0) sums[get_group_id(0)] = shared[0];
    }""")
group = 2 ** int(np.log2(min(256, program.sum_groups.max_group)))  # halving needs a power of two

n = np.arange(1, 1_000_004)
values = ctx.buffer(1 / n, "f4")
while len(values) > 1:
    sums = ctx.empty((len(values) + group - 1) // group, "f4")
    program.sum_groups.over(len(sums) * group, group=group)(values, len(values), clarion.LocalPerItem(4), sums)
    values = sums
print(f"1 + 1/2 + ... + 1/{len(n)} = {values.read()[0]:.5f}")
