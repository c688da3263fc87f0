// A Gaussian blur, an axis at a time. `centre` is the weight of a node itself, and `taps` of those 1 to 8 nodes away.
#pragma once
#include "lattice.cl"

#define BLUR_PARAMETERS \
    global const int4 *tile_corners, global const float8 *source, global float8 *target, float centre, float8 taps
#define TAPS {taps.s0, taps.s1, taps.s2, taps.s3, taps.s4, taps.s5, taps.s6, taps.s7}
#define LEAST_FRACTION 1e-4f

INLINE float8 as_source(float8 row, int holds_integers) { return holds_integers ? convert_float8(as_int8(row)) : row; }

// Along Y or Z.
kernel void blur_across(LATTICE_PARAMETERS, BLUR_PARAMETERS, int axis, int holds_integers) {
    Lattice lattice = THE_LATTICE;
    int3 node = row_start(tile_corners, own_row());
    float weights[TILE_SIDE] = TAPS;
    float8 sum = centre * as_source(source[own_row()], holds_integers);
    if (row_is_in_tank(&lattice, node)) {
        // The taps lie in three tiles, which are looked up once. Nodes are counted from the start of the middle one.
#define ALONG(vector) (axis == 1 ? (vector).y : (vector).z)
        int own = ALONG(node) & 7, start = ALONG(node) - own, stride = axis == 1 ? 1 : TILE_SIDE;
        int first = ALONG(lattice.first) - start, last = ALONG(lattice.last) - start;
#undef ALONG
        uint before = row_at(&lattice, node - (own + TILE_SIDE) * axis_step(axis)), middle = own_row() - own * stride;
        uint after = row_at(&lattice, node - (own - TILE_SIDE) * axis_step(axis));
#pragma unroll
        for (int k = 1; k <= TILE_SIDE; k++) {
            if (weights[k - 1] == 0) break;
            int low = own - k, high = own + k;
            if (low < first || high > last) low = MIRRORED(low, first, last), high = MIRRORED(high, first, last);
#define TAP(n) as_source(source[(n < 0 ? before : n < TILE_SIDE ? middle : after) + (n & 7) * stride], holds_integers)
            sum += weights[k - 1] * (TAP(low) + TAP(high));
#undef TAP
        }
    }
    target[own_row()] = sum;
}

// The same for a CPU. A work-item takes a whole tile, so it finds each tap once and not once for each row.
kernel void blur_tiles_across(LATTICE_PARAMETERS, BLUR_PARAMETERS, int axis, int holds_integers) {
    Lattice lattice = THE_LATTICE;
    uint middle = (1 + get_global_id(0)) * TILE_ROWS, taps_at[3 * TILE_SIDE];
    int3 corner = row_start(tile_corners, middle);
    int stride = axis == 1 ? 1 : TILE_SIDE, column_stride = TILE_SIDE / stride;
    for (int n = 0; n < 3 * TILE_SIDE; n++) {
        int3 node = corner + (n - TILE_SIDE) * axis_step(axis);
        // Only rows beyond a wall, whose sums are not used, can have a mirror image outside the three tiles.
        int3 image = clamp(mirrored(&lattice, node), corner - TILE_SIDE, corner + 2 * TILE_SIDE - 1);
        taps_at[n] = row_at(&lattice, axis_step(axis) != 0 ? image : node);
    }
    float weights[TILE_SIDE] = TAPS;
    for (int column = 0; column < TILE_SIDE; column++) {
        float8 line[3 * TILE_SIDE], sums[TILE_SIDE];
#pragma unroll
        for (int n = 0; n < 3 * TILE_SIDE; n++) line[n] = as_source(source[taps_at[n] + column * column_stride], holds_integers);
#pragma unroll
        for (int n = 0; n < TILE_SIDE; n++) sums[n] = centre * line[TILE_SIDE + n];
        for (int k = 1; k <= TILE_SIDE && weights[k - 1] != 0; k++)
#pragma unroll
            for (int n = 0; n < TILE_SIDE; n++) sums[n] += weights[k - 1] * (line[TILE_SIDE + n - k] + line[TILE_SIDE + n + k]);
#pragma unroll
        for (int n = 0; n < TILE_SIDE; n++) target[middle + column * column_stride + n * stride] = sums[n];
    }
}

INLINE float8 mirrored_row(const Lattice *lattice, global const float8 *field, int3 node) {
    if (node.x >= lattice->first.x && node.x + TILE_SIDE - 1 <= lattice->last.x) return field[row_at(lattice, node)];
#define NODE(k) ((global const float *)field)[node_index(lattice, mirrored(lattice, node + k * axis_step(0)))]
    return (float8)(NODE(0), NODE(1), NODE(2), NODE(3), NODE(4), NODE(5), NODE(6), NODE(7));
#undef NODE
}

// With `logarithms`, it also writes the logarithm of the result over LEAST_FRACTION, or 0 if that is negative.
kernel void blur_along(LATTICE_PARAMETERS, BLUR_PARAMETERS, global float8 *logarithms) {
    Lattice lattice = THE_LATTICE;
    int3 node = row_start(tile_corners, own_row());
    float8 sum = 0;
    if (row_is_in_tank(&lattice, node)) {
        float8 before = mirrored_row(&lattice, source, node - TILE_SIDE * axis_step(0));
        float8 after = mirrored_row(&lattice, source, node + TILE_SIDE * axis_step(0));
        float8 left = mirrored_row(&lattice, source, node), right = left;
        float weights[TILE_SIDE] = TAPS;
        sum = centre * left;
#pragma unroll
        for (int k = 0; k < TILE_SIDE; k++) {
            left = (float8)(before.s7, left.s0123, left.s456), before = before.s70123456;
            right = (float8)(right.s1234, right.s567, after.s0), after = after.s12345670;
            sum += weights[k] * (left + right);
        }
    }
    target[own_row()] = sum;
    if (logarithms) logarithms[own_row()] = log(max(sum * (1 / LEAST_FRACTION), 1.0f));
}
