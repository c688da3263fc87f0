// Samples a mesh that may be deforming, and its colours. table_emitters.py fills these structs.
// A field that stands for an array is the index of its first word in `tables`, or 0 if there is none.
#pragma once
#include "../../geometry/kernels/texture.cl"
#include "sites.cl"

typedef struct { uint bounds, vertices, normals, reach; } MeshPose;

typedef struct {
    uint rows;  // triangles, or vertices if births are at those
    MeshPose earlier, later;  // at the two ends of the planned motion
    uint triangles;
    uint colors;  // of the vertices, as linear light
    uint stays_linear;  // births store linear light in place of sRGB
    uint texture_indices, uv, linear_of_byte;
} MeshTable;  // a MeshTexture for each texture follows it

typedef struct { float3 a, b, c; } MeshFace;

INLINE float3 face_point(MeshFace face, float3 weights) {
    return face.a * weights.x + face.b * weights.y + face.c * weights.z;
}

#define FLOATS(array) ((global const float *)tables + (array))

// Returns the colour at a point of a face. Mesh.colors_at computes the same on the host.
INLINE float4 mesh_color(global const uint *tables, global const MeshTable *mesh, uint row, uint3 corners,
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

// `progress` is the share of the planned motion that has passed at the birth, and `stride` is one step's share.
INLINE Site sample_mesh_site(RandomState *rng, global const uint *tables, global const MeshTable *mesh,
                             float progress, float stride) {
    // Drawing from either pose's weights in turn blends the two distributions.
    RandomState side = second_stream(rng);
    bool is_later = mesh->later.bounds != mesh->earlier.bounds && sample_uniform(&side) < progress;
    uint row = sample_row(rng, tables + (is_later ? mesh->later.bounds : mesh->earlier.bounds), mesh->rows);
    uint3 corners = row;
    float3 weights = (float3)(1, 0, 0);
    if (mesh->triangles) {
        float far = sqrt(sample_uniform(rng)), last = far * sample_uniform(rng);
        corners = vload3(row, tables + mesh->triangles);
        weights = (float3)(1 - far, far - last, last);
    }

    Site site;
    site.on_mesh = true;
    global const float *earlier = FLOATS(mesh->earlier.vertices), *later = FLOATS(mesh->later.vertices);
    MeshFace points = {vload3(corners.x, earlier), vload3(corners.y, earlier), vload3(corners.z, earlier)};
    site.reach = fmax(vload3(0, FLOATS(mesh->earlier.reach)), vload3(0, FLOATS(mesh->later.reach)));
    site.travel = 0;
    if (mesh->later.vertices != mesh->earlier.vertices) {
        MeshFace moves = {vload3(corners.x, later) - points.a, vload3(corners.y, later) - points.b,
                          vload3(corners.z, later) - points.c};
        points.a += moves.a * progress;
        points.b += moves.b * progress;
        points.c += moves.c * progress;
        site.travel = face_point(moves, weights) * stride;
    }
    site.position = face_point(points, weights);
    if (mesh->triangles) {
        float per_size = native_recip(site.reach.x + site.reach.y + site.reach.z);  // keeps the product within range
        site.normal = cross((points.b - points.a) * per_size, (points.c - points.a) * per_size);
    } else {
        site.normal = mix(vload3(row, FLOATS(mesh->earlier.normals)), vload3(row, FLOATS(mesh->later.normals)),
                          progress);
    }
    site.color = mesh_color(tables, mesh, row, corners, weights);
    return site;
}

INLINE void sample_mesh(const System *system, RandomState *rng, constant Emitter *emitter, Frame frame, float when,
                        Site *site) {
    if (emitter->shape != VERTICES && emitter->shape != SURFACE) return;
    constant StepUniforms *uniforms = &system->params->uniforms;
    float stride = uniforms->motion_until - uniforms->motion_from;
    global const MeshTable *mesh = (global const MeshTable *)(system->tables + emitter->table_start);
    *site = sample_mesh_site(rng, system->tables, mesh, uniforms->motion_from + stride * when, stride);
}

#undef FLOATS
