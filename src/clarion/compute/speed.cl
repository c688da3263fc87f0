// The three kinds of work whose speed bounds a frame of particles. See speed.py.

// Reads and writes each word, as a step does. The values are irregular, because some GPUs compress memory.
kernel void stream(global uint4 *words) {
    uint i = get_global_id(0);
    words[i] = (words[i] + (uint4)(i, ~i, i >> 3, i << 5)) * 0x9E3779B9u;
}

#if WIDE_ATOMICS
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#endif

// Adds to scattered pixels, as the splatter does: with one 64-bit atomic, or else with three of 32 bits.
kernel void splat(global ulong *pixels) {
    uint state = get_global_id(0) * 0x9E3779B9u;
    for (int k = 0; k < SPLATS; k++) {
        state = (state ^ state >> 15) * 0x2C1B3C6Du + 1;
        global ulong *pixel = pixels + (state >> (32 - PIXEL_BITS));
#if WIDE_ATOMICS
        atom_add(pixel, state);
#else
        atomic_add((global uint *)pixel, state);
        atomic_add((global uint *)pixel + 1, state);
        atomic_add((global uint *)(pixel + (1 << PIXEL_BITS)), state);
#endif
    }
}

// Sixteen multiply-adds a step, in four independent chains that turn points about the origin.
kernel void multiply_add(global float *out, float shear) {
    float4 x = (float4)(1, 2, 3, 4) + (float)get_global_id(0), y = 0;
    #pragma unroll 8
    for (int step = 0; step < STEPS; step++) {
        x = mad(-shear, y, x);
        y = mad(shear, x, y);
        x = mad(-shear, y, x);
        y = mad(shear, x, y);
    }
    out[get_global_id(0)] = dot(x, y);
}
