// What the colliders' ray caster finds out for a gas. backdrop.cl includes it when SURVEY is set.
//
// For each pixel, `surfaces` has eight halves: the linear albedo times the opacity, the cosine toward the sun or 0 in
// a collider's shadow, the normal, and the share of the pixel that ends at the first of `edges`' two depths.
#include "lamps.cl"

#define SURVEY_PARAMETERS , global half *surfaces, global float2 *edges

// Whether there is a step in depth here. Smoke or flame may show it, even if the colliders' own colours do not.
static inline bool on_step(global const float *depth, int2 size, int x, int y) {
    global const float *at = depth + y * size.x + x;
    float4 around =
        (float4)(at[-(x > 0)], at[x + 1 < size.x], at[y > 0 ? -size.x : 0], at[y + 1 < size.y ? size.x : 0]);
    float2 bend = fabs(*at / around.xz + *at / around.yw - 2.0f);  // a plane's inverse depth is linear
    return bend.x > 0.01f || bend.y > 0.01f;
}

// `sum` adds up the surfaces of `count` samples, which end at `depths`.
static inline void survey_store(float8 sum, const float *depths, int count, int pixel SURVEY_PARAMETERS) {
    float near = FLT_MAX, far = 0.0f, cover = 0.0f;
    for (int i = 0; i < count; i++) near = fmin(near, depths[i]), far = fmax(far, depths[i]);
    for (int i = 0; i < count; i++) cover += depths[i] - near <= far - depths[i];
    float8 mean = (float8)(sum.s012 / (float)count, sum.s3456 / fmax(sum.s7, 1e-9f), cover / count);
    vstore_half8(mean, pixel, surfaces);
    edges[pixel] = (float2)(near, far);
}

// Finds the layer of a gas at which each of its sun's rays meets a collider. `lead` is how many layers away they start.
kernel void block_sun(global const Shape *shapes, int count, float3 corner, float3 across, float3 down, float3 onward,
                      int2 rays, float lead, global float *blockers, int first EACH_MESH(MESH_PARAMETERS)) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= rays.x || y >= rays.y) return;
    World world = {shapes, count};
    EACH_MESH(KEEP_MESH)
    Hit hit = closest_hit(&world, corner + (float)x * across + (float)y * down - lead * onward, onward, false);
    bool blocks = hit.shape && hit.shape->kind != PLANE && !hit.shape->inside;
    blockers[first + y * rays.x + x] = blocks ? hit.depth - lead : FLT_MAX;
}

// Fills lamps.cl's maps.
kernel void map_lamps(global const Shape *shapes, int count, global const Lamps *lamps, int side,
                      global float4 *lamp_maps EACH_MESH(MESH_PARAMETERS)) {
    int x = get_global_id(0), y = get_global_id(1), lamp = get_global_id(2);
    if (x >= side || y >= side) return;
    lamps += lamp / 8;
    if (!(OF_LAMP(lamps->red, lamp % 8) > 0.0f)) return;
    World world = {shapes, count};
    EACH_MESH(KEEP_MESH)
    // A lamp is a ball of flame, which reaches round whatever is near its middle.
    float3 way = lamp_map_direction((float2)(x, y), side), from = lamp_position(lamps, lamp % 8);
    float skipped = 0.7f * OF_LAMP(lamps->radius, lamp % 8);
    Hit hit = closest_hit(&world, from + way * skipped, way, false);
    float distance = hit.shape ? skipped + hit.depth : 1e15f;
    lamp_maps[(lamp * side + y) * side + x] = (float4)(from + way * distance, distance);
}
