// Draws the listed instances of one mesh. Each sample keeps its nearest fragment's depth and shaded colour in one word,
// as an opaque accumulation buffer does, so the picture does not depend on the order of the work.
//
// Triangles are tested in homogeneous coordinates, which needs no clipping at the camera (Olano and Greer, Triangle
// Scan Conversion using 2D Homogeneous Coordinates, 1997).

// Two triangles must round a shared edge alike, or there would be cracks between them.
#pragma OPENCL FP_CONTRACT OFF
#define INLINE static inline __attribute__((always_inline))
#include <clarion/quaternion.h>
#include "../../geometry/kernels/texture.cl"
#include "../_backdrop/lighting.cl"
#include "../_splat/accumulation.cl"
#include "instance.cl"

// On a GPU, a square of work-items shares each triangle. Instances are binned by their longest edge on the screen,
// and each bin's squares have 4 times the side of the last one's. A CPU has one bin.
#define BIN_SIDE(bin) (1u << 2 * (bin))
#define ALPHA_CUTOFF 0.5f

// mesh_textures.py lays these out, one for each triangle.
typedef struct {
    float uv[6];
    uint texture;
} Mapping;

typedef struct {
    global const float4 *vertices;  // three for each triangle, for a mesh of size 1
    global const float4 *corners;   // from corners.cl
    global const uint *textures;
    uint first_mapping;
    global const float *levels;  // each byte over 255
} Mesh;

typedef struct {
    global ulong *samples;
    int2 grid;
    int depth_pass;
    float4 to_x, to_y, to_depth;
    float3 eye;
} Target;

// `radius` and `longest_edge` are those of a mesh of size 1. `lists` has room for `capacity` instances in each bin.
kernel void bin_instances(global uint *instance_words, global uint *tally, global uint *lists, uint capacity,
                          float4 to_depth, float radius, float longest_edge, float focal, float largest) {
    global MeshInstance *instances = (global MeshInstance *)instance_words;
    for (uint index = get_global_id(0); index < tally[TALLY_INSTANCES]; index += get_global_size(0)) {
        float4 place = instances[index].place;
        float depth = dot(to_depth.xyz, place.xyz) + to_depth.w, size = place.w;
        if (tally[TALLY_IS_OVER_BUDGET])
            instances[index].place.w = size = fmin(size, largest * depth / (focal * radius));
        if (!(size > 0.0f)) continue;
        float edge = size * longest_edge * focal, nearest = depth - size * radius;
        uint bin = 0;
        while (bin < BINS - 1 && edge > SPAN * BIN_SIDE(bin) * nearest) bin++;
        lists[(size_t)bin * capacity + atomic_inc(tally + TALLY_BINS + bin)] = index;
    }
}

INLINE float3 corner_color(float4 corner) {
    return convert_float3((int3)((int)corner.w) >> (int3)(0, 8, 16) & 255) * (1.0f / 255);
}

// RGBA. It is filtered as it is shaded, display-encoded, which spares three powers a sample.
INLINE float4 texture_color(const Mesh *mesh, uint triangle, float3 weights) {
    if (!mesh->first_mapping) return (float4)(1.0f);
    global const Mapping *mapping = (global const Mapping *)(mesh->textures + mesh->first_mapping) + triangle;
    if (!mapping->texture) return (float4)(1.0f);
    float2 first = vload2(0, mapping->uv);
    float2 uv = first + weights.y * (vload2(1, mapping->uv) - first) + weights.z * (vload2(2, mapping->uv) - first);
    global const MeshTexture *texture = (global const MeshTexture *)(mesh->textures + mapping->texture);
    return sample_texture(mesh->textures, texture, mesh->levels, uv);
}

// The colliders' lighting, with some of the sun on the far side too: it shines through leaves, and bounces.
INLINE float3 shade(float3 color, float3 normal, float3 toward, float3 halfway) {
    float cosine = dot(normal, SUN), sun = fmax(cosine, -0.3f * cosine);
    float shine = 0.15f * highlight(normal, halfway) * fmax(cosine, 0.0f);
    return fmin(color * diffuse_gain(normal, toward, sun) + shine, 1.0f);
}

// A faded mesh covers its share of a pixel's samples. It is the same in each pixel, as noise looks gritty.
INLINE float coverage_threshold(int x, int y, float dither) {
    float threshold = dither + 0.25f * (2 * ((x ^ y) & 1) + (y & 1));
    return threshold - floor(threshold);
}

// The line through two points, as the coefficients of x, y and 1. Swapping them negates it exactly.
INLINE float3 line_through(float3 a, float3 b) { return a.yzx * b.zxy - a.zxy * b.yzx; }

// Draws every `side`-th column and row of a triangle, from those of `phase` on.
INLINE void draw_triangle(const Target *target, const Mesh *mesh, MeshInstance instance, uint triangle, int2 phase,
                          int side) {
    // Coordinates count from a sample near the instance, or a small triangle's would be lost in rounding.
    float3 center = mesh_project(target->to_x, target->to_y, target->to_depth, instance.place.xyz);
    float2 grid = convert_float2(target->grid);
    float2 origin = floor(fmin(fmax(center.xy * native_recip(center.z), 0.0f), grid));
    center.xy -= origin * center.z;
    float3 ahead = target->to_depth.xyz;
    float3 right = target->to_x.xyz - origin.x * ahead, down = target->to_y.xyz - origin.y * ahead;
    float4 rotation = convert_float4(instance.rotation) * (1.0f / 32767);
    float3 at[3];
#pragma unroll
    for (int k = 0; k < 3; k++) {
        float3 arm = instance.place.w * clarion_quat_rotate(rotation, mesh->vertices[3 * triangle + k].xyz);
        at[k] = center + arm.x * (float3)(right.x, down.x, ahead.x) + arm.y * (float3)(right.y, down.y, ahead.y) +
                arm.z * (float3)(right.z, down.z, ahead.z);
    }
    float3 depths = (float3)(at[0].z, at[1].z, at[2].z);
    if (!(depths.x > 0.0f || depths.y > 0.0f || depths.z > 0.0f)) return;
    int2 from = 0, until = target->grid;
    if (depths.x > 0.0f && depths.y > 0.0f && depths.z > 0.0f) {
        float2 a = at[0].xy * native_recip(depths.x), b = at[1].xy * native_recip(depths.y);
        float2 c = at[2].xy * native_recip(depths.z);
        from = convert_int2(fmin(fmax(fmin(a, fmin(b, c)) + origin + 0.49f, 0.0f), grid));
        until = convert_int2(fmin(fmax(fmax(a, fmax(b, c)) + origin + 0.51f, 0.0f), grid));
    }
    from += phase;
    if (from.x >= until.x || from.y >= until.y) return;

    float3 first = line_through(at[1], at[2]), second = line_through(at[2], at[0]), third = line_through(at[0], at[1]);
    float facing = dot(at[0], first) > 0.0f ? -1.0f : 1.0f;  // 1 if its front is toward the camera
    float3 per_x = -facing * (float3)(first.x, second.x, third.x);
    float3 per_y = -facing * (float3)(first.y, second.y, third.y);
    float3 at_origin = -facing * (float3)(first.z, second.z, third.z);
    float4 tint = convert_float4(instance.color) * (1.0f / 255);
    float3 toward = fast_normalize(target->eye - instance.place.xyz), halfway = fast_normalize(SUN + toward);
    global const float4 *corners = mesh->corners + 3 * triangle;

    for (int y = from.y; y < until.y; y += side) {
        float3 on_row = at_origin + per_y * (y + 0.5f - origin.y);
        for (int x = from.x; x < until.x; x += side) {
            float3 weights = on_row + per_x * (x + 0.5f - origin.x);
            if (!(weights.x >= 0.0f && weights.y >= 0.0f && weights.z >= 0.0f)) continue;
            weights *= native_recip(weights.x + weights.y + weights.z);
            float depth = dot(weights, depths), inverse_depth = native_recip(depth);
            if (!(depth > 0.0f)) continue;
            global ulong *sample = target->samples + (size_t)y * target->grid.x + x;
#ifndef NO_STALE_READS
            if (inverse_depth < accum_inverse_depth(*sample)) continue;  // it only grows, so a stale read is harmless
#endif
            if (instance.color.w < 255 && tint.w <= coverage_threshold(x, y, instance.dither)) continue;
            float4 texel = texture_color(mesh, triangle, weights);
            if (texel.w < ALPHA_CUTOFF) continue;
            float3 normal = weights.x * corners[0].xyz + weights.y * corners[1].xyz + weights.z * corners[2].xyz;
            normal = clarion_quat_rotate(rotation, facing * fast_normalize(normal));
            float3 color = weights.x * corner_color(corners[0]) + weights.y * corner_color(corners[1]) +
                           weights.z * corner_color(corners[2]);
            uint shaded = accum_pack_color(shade(color * texel.xyz * tint.xyz, normal, toward, halfway));
            accum_keep_nearest(sample, inverse_depth, shaded, target->depth_pass);
        }
    }
}

// The host does not know how many instances there are, so a fixed number of work-items share them out.
// On a GPU that number is a multiple of the largest square.
kernel void rasterize(global const uint *instance_words, global const uint *tally, global const uint *lists,
                      uint capacity, global const float4 *vertices, global const float4 *corners, uint triangles,
                      global const uint *textures, uint first_mapping, global const float *levels,
                      global ulong *samples, int2 grid, int depth_pass,
                      float4 to_x, float4 to_y, float4 to_depth, float3 eye) {
    global const MeshInstance *instances = (global const MeshInstance *)instance_words;
    Mesh mesh = {vertices, corners, textures, first_mapping, levels};
    Target target = {samples, grid, depth_pass, to_x, to_y, to_depth, eye};
    uint item = get_global_id(0), items = get_global_size(0);
#if BINS == 1
    for (uint entry = item; entry < tally[TALLY_BINS]; entry += items) {
        for (uint triangle = 0; triangle < triangles; triangle++)
            draw_triangle(&target, &mesh, instances[lists[entry]], triangle, (int2)(0), 1);
    }
#else
#pragma unroll 1
    for (uint bin = 0; bin < BINS; bin++, lists += capacity) {
        uint side = BIN_SIDE(bin), square = item / (side * side), squares = items / (side * side);
        int2 phase = (int2)(item % side, item / side % side);
        // It counts through the pairs of an entry and a triangle in steps of `squares`. There may be over 2^32 of them.
        uint count = tally[TALLY_BINS + bin], entry_step = squares / triangles, triangle_step = squares % triangles;
        for (uint entry = square / triangles, triangle = square % triangles; entry < count; entry += entry_step) {
            draw_triangle(&target, &mesh, instances[lists[entry]], triangle, phase, side);
            triangle += triangle_step;
            if (triangle >= triangles) triangle -= triangles, entry++;
        }
    }
#endif
}
