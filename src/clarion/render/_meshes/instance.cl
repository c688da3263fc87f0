// What the passes that draw meshes share. They work on a grid of samples, two by two to a pixel.
#pragma once

// One particle's mesh.
typedef struct {
    float4 place;     // the position, and in w the size
    short4 rotation;  // a quaternion
    uchar4 color;
    float dither;     // from 0 to 1, so that faded meshes do not all cover the same samples
} MeshInstance;

// The words of `tally`, which is cleared before each system is drawn. The length of each bin's list follows them.
enum { TALLY_INSTANCES, TALLY_AREA, TALLY_IS_OVER_BUDGET, TALLY_BINS };

// The rows of View.matrix take a point to (column * depth, row * depth, depth), which are its homogeneous coordinates.
static inline float3 mesh_project(float4 to_x, float4 to_y, float4 to_depth, float3 at) {
    return (float3)(dot(to_x.xyz, at) + to_x.w, dot(to_y.xyz, at) + to_y.w, dot(to_depth.xyz, at) + to_depth.w);
}
