// The visitor that lists the particles whose meshes may be in view. The list's order does not affect the picture.
#include "../../particles/_output/orientation.cl"
#include "../_blur/shutter.cl"
#include "instance.cl"

// mesh_radius is that of a ball round a mesh of size 1. mesh_focal and mesh_largest, a radius, are in samples.
// MESH_BUDGET is the most samples that the meshes larger than that may cover between them.
#define VISIT_PARAMETERS                                                                               \
    global uint *mesh_instances, global uint *mesh_tally, float4 mesh_x, float4 mesh_y, float4 mesh_z, \
    int2 mesh_grid, float mesh_radius, float mesh_focal, float mesh_largest, uint mesh_seed, float mesh_spin \
    SHUTTER_PARAMETERS
#define VISIT_ARGUMENTS                                                                                   \
    mesh_instances, mesh_tally, mesh_x, mesh_y, mesh_z, mesh_grid, mesh_radius, mesh_focal, mesh_largest, \
    mesh_seed, mesh_spin SHUTTER_ARGUMENTS

#define MESH_AREA_UNIT 4096.0f  // samples

static inline void visit(Particle p, VISIT_PARAMETERS) {
    p = AT_SHUTTER_TIME(p);
    float3 center = mesh_project(mesh_x, mesh_y, mesh_z, p.position);
    float radius = p.size * mesh_radius;
    float2 grid = convert_float2(mesh_grid), margin = radius * (float2)(length(mesh_x.xyz), length(mesh_y.xyz));
    bool is_in_view = center.z > -radius && all(center.xy > -margin) && all(center.xy < grid * center.z + margin);
    if (!(is_in_view && radius > 0.0f && p.color.w > 0.0f)) return;

    // Meshes may be of any size on the screen until the large ones together would stall the device.
    float spread = radius * mesh_focal / fmax(center.z, radius);
    if (spread > mesh_largest) {
        uint area = ceil(fmin(M_PI_F * spread * spread, grid.x * grid.y) / MESH_AREA_UNIT);
        if (atomic_add(mesh_tally + TALLY_AREA, area) + area > MESH_BUDGET / MESH_AREA_UNIT)
            atomic_or(mesh_tally + TALLY_IS_OVER_BUDGET, 1);
    }
    MeshInstance instance = {
        (float4)(p.position, p.size),
        convert_short4_sat_rte(orientation_of(p, mesh_seed, mesh_spin) * 32767.0f),
        convert_uchar4_sat(p.color * 255.0f + 0.5f),
        (clarion_hash((uint)p.id) >> 8) * 0x1p-24f,
    };
    ((global MeshInstance *)mesh_instances)[atomic_inc(mesh_tally + TALLY_INSTANCES)] = instance;
}
