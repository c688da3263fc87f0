// Gives each vertex the weighted mean of the nearby particles' velocities and colours.
#pragma once
#include "splat.cl"

#define MOST_SEARCHES 4

kernel void sort_velocities(SORTED_PARAMETERS, global const uint *order, global const float4 *velocities,
                            global float4 *sorted) {
    if (get_global_id(0) < neighbour_total(layout, starts)) sorted[get_global_id(0)] = velocities[order[get_global_id(0)]];
}

kernel void sample_particles(SORTED_PARAMETERS, global const float4 *point_velocities, uint count,
                             global const float *positions, global const float *normals, global float *velocities,
                             global float4 *colors) {
    uint vertex = get_global_id(0);
    if (vertex >= count) return;
    float4 velocity = 0, color = 0;
    float radius = layout.s3, total = 0, per_area = 1 / (radius * radius);
    // It looks just under the surface, and deeper if smoothing or thickness has moved that away from the particles.
    for (int search = 0; search < MOST_SEARCHES && total == 0; search++) {
        float3 centre = vload3(vertex, positions) - vload3(vertex, normals) * (radius * (0.1f + 0.4f * search));
        FOR_EACH_RUN(run, layout, starts, centre)
            for (uint j = run.x; j < run.y; j++) {
                float4 point = points[j];
                float3 offset = point.xyz - centre;
                float nearness = 1 - (offset.x * offset.x + offset.y * offset.y + offset.z * offset.z) * per_area;
                float weight = nearness > 0 ? nearness * nearness : 0;
                total += weight;
                velocity += weight * point_velocities[j];
                color += weight * convert_float4(as_uchar4(point.w));
            }
    }
    vstore3(total > 0 ? velocity.xyz / total : (float3)0, vertex, velocities);
    // Rounding keeps a uniform colour exact.
    colors[vertex] = total > 0 ? min(rint(color * (16 / total)) / (16 * 255), 1.0f) : (float4)1;
}
