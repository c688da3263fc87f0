// The curl of a smooth random potential: a field with no divergence.
#pragma once
#include "../_core/random.cl"

// Three values from -1 to 1 at a lattice point.
INLINE Vec lattice_potential(ulane key) {
    CLARION_SCRAMBLE(key);
    mask bits = WIDE(as_int)(key);
    return vec_scale(vec(to_lane(bits), to_lane(bits << 11), to_lane(bits << 22)), 0x1p-31f);
}

// A coordinate's cell, and the quintic blend across the cell with its slope.
INLINE ulane lattice_cell(lane coordinate, lane *blend, lane *slope) {
    lane whole = floor(coordinate), f = coordinate - whole;
    *blend = f * f * f * (f * (f * 6 - 15) + 10);
    *slope = 30 * f * f * (f - 1) * (f - 1);
    return WIDE(as_uint)(WIDE(convert_int)(whole));
}

INLINE Vec curl_of_noise(Vec p, uint seed) {
    const uint stride_x = 0x9e3779b1u, stride_y = 0x85ebca77u, stride_z = 0xc2b2ae3du;
    Vec blend, slope;
    ulane key = seed + lattice_cell(p.x, &blend.x, &slope.x) * stride_x;
    key += lattice_cell(p.y, &blend.y, &slope.y) * stride_y;
    key += lattice_cell(p.z, &blend.z, &slope.z) * stride_z;

    Vec value[2], along_x[2], along_y[2];  // on the cell's bottom and top faces
#pragma unroll
    for (int top = 0; top < 2; top++) {
        ulane face = key + top * stride_z;
        Vec front = lattice_potential(face), back = lattice_potential(face + stride_y);
        Vec front_rise = vec_sub(lattice_potential(face + stride_x), front);
        Vec back_rise = vec_sub(lattice_potential(face + stride_x + stride_y), back);
        front = vec_mad(front, front_rise, blend.x);
        along_x[top] = vec_mix(front_rise, back_rise, blend.y);
        along_y[top] = vec_sub(vec_mad(back, back_rise, blend.x), front);
        value[top] = vec_mad(front, along_y[top], blend.y);
    }
    Vec dx = vec_scale(vec_mix(along_x[0], along_x[1], blend.z), slope.x);
    Vec dy = vec_scale(vec_mix(along_y[0], along_y[1], blend.z), slope.y);
    Vec dz = vec_scale(vec_sub(value[1], value[0]), slope.z);
    return vec(dy.z - dz.y, dz.x - dx.z, dx.y - dy.x);
}
