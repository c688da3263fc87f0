// The work that `clarion bench` times. LANE is float, or the vector that a CPU computes with.

kernel void increment(global const uint4 *source, global uint4 *target) {
    target[get_global_id(0)] = source[get_global_id(0)] + 1;
}

// Turns points about the origin by two shears a step: two multiply-adds, none of which can be left out.
// The CHAINS points are independent, which hides the time that one operation takes.
kernel void spin(global const LANE *starts, global LANE *out, float shear, int steps) {
    LANE x[CHAINS], y[CHAINS], start = starts[get_global_id(0)];
    #pragma unroll
    for (int k = 0; k < CHAINS; k++) x[k] = start * (float)(k + 1), y[k] = 0;
    for (int step = 0; step < steps; step += 8) {
        #pragma unroll
        for (int again = 0; again < 8; again++) {
            #pragma unroll
            for (int k = 0; k < CHAINS; k++) x[k] = x[k] - shear * y[k];
            #pragma unroll
            for (int k = 0; k < CHAINS; k++) y[k] = y[k] + shear * x[k];
        }
    }
    LANE sum = 0;
    #pragma unroll
    for (int k = 0; k < CHAINS; k++) sum += x[k];
    out[get_global_id(0)] = sum;
}

kernel void count(global uint *total, uint by) { *total += by; }
