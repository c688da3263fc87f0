// Samples a mesh that may be deforming, and its colours. table_emitters.py fills these structs.
// A field that stands for an array is the index of its first word in `tables`, or 0 if there is none.
#pragma once
#include "mesh_colors.cl"
#include "sites.cl"

typedef struct { uint bounds, vertices, normals, reach; } MeshPose;

// A weight for each vertex; or each triangle's first cell, the distribution of its cells, and their codes.
typedef struct { uint vertex_weights, first_cells, cell_bounds, cells; } MeshMask;

typedef struct {
    uint rows;  // triangles, or vertices if births are at those
    MeshPose earlier, later;  // at the two ends of the planned motion
    uint triangles;
    MeshMask masking;
    MeshColors coloring;
} MeshTable;

typedef struct { float3 a, b, c; } MeshFace;

INLINE float3 face_point(MeshFace face, float3 weights) {
    return face.a * weights.x + face.b * weights.y + face.c * weights.z;
}

#define FLOATS(array) ((global const float *)tables + (array))

// Replaces the barycentric `weights` of an even sample, if the mesh has a mask.
HOOK void mask_face(RandomState *rng, global const uint *tables, global const MeshMask *masking, uint row,
                    uint3 corners, float3 *weights);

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
        mask_face(rng, tables, &mesh->masking, row, corners, &weights);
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
    site.color = mesh_color(tables, &mesh->coloring, row, corners, weights);
    return site;
}

INLINE void sample_mesh(const System *system, RandomState *rng, constant Emitter *emitter, Frame frame, float when,
                        Site *site) {
    if (emitter->shape != VERTICES && emitter->shape != SURFACE) return;
    constant StepUniforms *uniforms = &system->params->uniforms;
    float stride = uniforms->motion_until - uniforms->motion_from;
    global const MeshTable *mesh = (global const MeshTable *)shape_table(system, emitter);
    *site = sample_mesh_site(rng, system->tables, mesh, uniforms->motion_from + stride * when, stride);
}

#undef FLOATS
