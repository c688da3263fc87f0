// The colour at a point of a mesh. mesh_colors.py fills the struct. The includer defines INLINE.
// A field that stands for an array is the index of its first word in `tables`, or 0 if there is none.
#pragma once
#include "../../geometry/kernels/texture.cl"

typedef struct {
    uint colors;  // of the vertices, as linear light
    uint stays_linear;  // particles store linear light in place of sRGB
    uint texture_indices, uv, linear_of_byte;
} MeshColors;  // a MeshTexture for each texture follows it

#define FLOATS(array) ((global const float *)tables + (array))

// Returns the colour at a point of a face. Mesh.colors_at computes the same on the host.
INLINE float4 mesh_color(global const uint *tables, global const MeshColors *mesh, uint row, uint3 corners,
                         float3 weights) {
    if (!mesh->colors && !mesh->uv) return (float4)1;
    float4 light = 1;
    if (mesh->colors) {
        global const float *colors = FLOATS(mesh->colors);
        light = weights.x * vload4(corners.x, colors) + weights.y * vload4(corners.y, colors)
                + weights.z * vload4(corners.z, colors);
    }
    int texture = mesh->uv ? as_int(tables[mesh->texture_indices + row]) : -1;
    if (texture >= 0) {
        global const float *uv = FLOATS(mesh->uv);
        float2 first = vload2(corners.x, uv);  // a face with one coordinate at all its corners must keep it exactly
        float2 at = first + weights.y * (vload2(corners.y, uv) - first) + weights.z * (vload2(corners.z, uv) - first);
        global const MeshTexture *textures = (global const MeshTexture *)(mesh + 1);
        light *= sample_texture(tables, textures + texture, FLOATS(mesh->linear_of_byte), at);
    }
    return mesh->stays_linear ? light
                              : (float4)(clarion_encode_srgb(light.x), clarion_encode_srgb(light.y),
                                                 clarion_encode_srgb(light.z), light.w);
}

#undef FLOATS
