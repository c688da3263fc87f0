"""The smallest whole program: add two arrays on the device."""

import numpy as np

import clarion

ctx = clarion.Context()
program = ctx.program("""
    kernel void add(global const float *a, global const float *b, global float *sum) {
        size_t i = get_global_id(0);
        sum[i] = a[i] + b[i];
    }""")

a = np.arange(1_000_000, dtype="f4")
total = ctx.empty(len(a), "f4")
program.add[len(a)](ctx.buffer(a), ctx.buffer(2 * a), total)
print(f"On {ctx.device.name}:")
print(total.read())
