// Smooth shading that needs no winding. A vertex's normal tensor is the sum of n n^T over the faces that meet there,
// which is the same for n and -n. Multiplying one face's normal by it gives the mean of the normals around, each
// flipped to that face's side and weighted by how well it agrees, so a right-angled edge stays sharp.
#include <clarion/bvh.h>

// A tensor is xx, yy, zz, xy, yz and zx in fixed point, because sums of integers do not depend on their order.
#define TENSOR_UNIT 0x1p16f

// `triangles` is a BVH's. `corners` has each triangle's welded vertices, in the mesh's order.
kernel void add_normal_tensors(global const float4 *triangles, uint count, global const uint *corners,
                               global int *normal_tensors) {
    uint triangle = get_global_id(0);
    if (triangle >= count) return;
    corners += 3 * bvh_original(triangles, triangle);
    for (uint k = 0; k < 3; k++) {
        float3 here = triangles[3 * triangle + k].xyz;
        float3 ahead = normalize(triangles[3 * triangle + (k + 1) % 3].xyz - here);
        float3 behind = normalize(triangles[3 * triangle + (k + 2) % 3].xyz - here);
        float3 across = cross(ahead, behind);
        float sine = length(across);
        if (!(sine > 1e-6f)) continue;
        // Weighting by the corner's angle makes it independent of how a face was cut into triangles.
        float3 normal = across / sine, weighted = normal * (atan2(sine, dot(ahead, behind)) * TENSOR_UNIT);
        float terms[6];
        vstore3(weighted * normal, 0, terms);
        vstore3(weighted * normal.yzx, 1, terms);
        for (int i = 0; i < 6; i++) atomic_add(normal_tensors + 6 * corners[k] + i, (int)terms[i]);
    }
}
