// Gives each vertex the weighted mean of the nearby particles' velocities and colours.
#pragma once
#include "splat.cl"

#define MOST_SEARCHES 4

kernel void sort_velocities(SORTED_PARAMETERS, global const uint *order, global const float4 *velocities,
                            global float4 *sorted) {
    if (get_global_id(0) < neighbour_total(layout, starts)) sorted[get_global_id(0)] = velocities[order[get_global_id(0)]];
}

// A float16 holds four particles. The buffers have room for a load that starts at their last.
#define PLACE_AMONG_FOUR (int16)((int4)0, (int4)1, (int4)2, (int4)3)
#define IS_W (int16)(0, 0, 0, -1, 0, 0, 0, -1, 0, 0, 0, -1, 0, 0, 0, -1)
INLINE float16 load_four(global const float4 *first) { return (float16)(first[0], first[1], first[2], first[3]); }
INLINE float4 sum_of_four(float16 v) { return (v.s0123 + v.s4567) + (v.s89ab + v.scdef); }

kernel void sample_particles(SORTED_PARAMETERS, global const float4 *point_velocities, uint count,
                             global const float *positions, global const float *normals, global float *velocities,
                             global float4 *colors) {
    uint vertex = get_global_id(0);
    if (vertex >= count) return;
    float16 velocities_of_four = 0, colors_of_four = 0, weights = 0;
    float radius = layout.s3, total = 0, per_area = 1 / (radius * radius);
    // It looks just under the surface, and deeper if smoothing or thickness has moved that away from the particles.
    for (int search = 0; search < MOST_SEARCHES && total == 0; search++) {
        float3 centre = vload3(vertex, positions) - vload3(vertex, normals) * (radius * (0.1f + 0.4f * search));
        uint2 runs[9];  // all are found first, so that their loads overlap
#pragma unroll
        for (int row = 0; row < 9; row++) runs[row] = neighbour_run(layout, starts, centre, row);
#pragma unroll
        for (int row = 0; row < 9; row++)
            for (uint j = runs[row].x; j < runs[row].y; j += 4) {
                float16 four = load_four(points + j);
                // A colour's bytes may be a denormal number, on which arithmetic is slow.
                float16 offset = (IS_W ? (float16)0 : four) - centre.xyzx.s0123012301230123, square = offset * offset;
                float16 nearness = 1 - (square.s000044448888cccc + square.s111155559999dddd + square.s22226666aaaaeeee) * per_area;
                int16 is_near = (nearness > 0) & (PLACE_AMONG_FOUR < (int)(runs[row].y - j));
                float16 weight = is_near ? nearness * nearness : (float16)0;
                weights += weight;
                velocities_of_four += weight * (is_near ? load_four(point_velocities + j) : (float16)0);
                colors_of_four += weight * convert_float16(as_uchar16(four.s37bf));
            }
        total = sum_of_four(weights).x;
    }
    float4 velocity = sum_of_four(velocities_of_four), color = sum_of_four(colors_of_four);
    vstore3(total > 0 ? velocity.xyz / total : (float3)0, vertex, velocities);
    // Rounding keeps a uniform colour exact.
    colors[vertex] = total > 0 ? min(rint(color * (16 / total)) / (16 * 255), 1.0f) : (float4)1;
}
