// Ray intersection. A ray is not normalised in a solid's local space, so that its distances stay those of the world.

#include <clarion/bvh.h>

#define INLINE static
#include "../../geometry/kernels/texture.cl"

enum { MESH, SPHERE, FLOOR };
enum { MATTE, PLASTIC, METAL, GLASS };

#define FAR 1e18f
#define THROUGH_GLASS 0.6f  // the share of sunlight that passes; it is not bent

typedef struct {
    float4 eye, middle, right, down;  // `middle` reaches a depth of 1, where `right` and `down` are a pixel long
} Rays;

typedef struct {
    Rays rays;
    float4 sun;  // w: the tangent of half its size
    float4 sunlight, sky, horizon;
    float4 background;  // premultiplied
} Setup;

typedef struct {
    float4 to_local[3];  // where a sphere has radius 1
    float4 color;        // w: roughness
    float4 tile_color;   // w: refractive index
    float tile, fade, magnitude;
    uint first_mapping;  // a word of `textures`, or 0 for none
    uint shape, material, first_node, first_corner;
} Solid;

// How a solid has moved since the last frame.
typedef struct {
    float4 change[3];  // of `to_local`
    float4 back[3];    // rows, from a point of it to where that was
} Motion;

// How a texture lies on a triangle.
typedef struct {
    float uv[6];
    uint texture;  // the word of `textures` at which its MeshTexture starts, or 0 for none
} Mapping;

typedef struct {
    global const Solid *solids;
    global const float4 *nodes, *triangles, *corners;
    global const uint *textures;  // mesh_textures.py lays it out
    global const Motion *motions;
    uint count;
    float time;  // in frames from now
} World;

#define WORLD_PARAMETERS                                                                                      \
    global const Solid *restrict solids, global const Motion *restrict motions,                               \
    global const float4 *restrict nodes, global const float4 *restrict triangles,                             \
    global const float4 *restrict corners, global const uint *restrict textures
#define WORLD ((World){solids, nodes, triangles, corners, textures, motions, count, 0.0f})

typedef struct {
    float3 point, lifted;  // shadow rays leave from `lifted`
    float3 side, normal;   // the true normal and the smooth one, both on the ray's side
    float3 color;
    float margin;          // covers the rounding of `point`
    float distance;        // in lengths of the ray
    float opacity, roughness, ior;
    uint material, solid;
} Surface;

static float largest(float3 v) { return fmax(fmax(v.x, v.y), v.z); }

// Fresnel reflectance for unpolarised light. `ratio` is this side's refractive index over the other's.
static float fresnel(float cosine, float ratio) {
    float beyond = 1 - ratio * ratio * (1 - cosine * cosine);
    if (beyond <= 0) return 1;
    beyond = sqrt(beyond);
    float s = (ratio * cosine - beyond) / (ratio * cosine + beyond);
    float p = (cosine - ratio * beyond) / (cosine + ratio * beyond);
    return 0.5f * (s * s + p * p);
}

static float4 local_row(const World *world, global const Solid *solid, int row) {
    if (!BLURRED) return solid->to_local[row];
    return solid->to_local[row] + world->time * world->motions[solid - world->solids].change[row];
}

static float3 to_local(const World *world, global const Solid *solid, float3 v, float w) {
    float4 whole = (float4)(v, w);
    return (float3)(dot(local_row(world, solid, 0), whole), dot(local_row(world, solid, 1), whole),
                    dot(local_row(world, solid, 2), whole));
}

static float3 normal_to_world(const World *world, global const Solid *solid, float3 n) {
    return normalize(n.x * local_row(world, solid, 0).xyz + n.y * local_row(world, solid, 1).xyz +
                     n.z * local_row(world, solid, 2).xyz);
}

// The first hit before `limit`, or with `any_hit`, some hit. A miss has a negative triangle.
static BvhHit intersect(const World *world, global const Solid *solid, float3 origin, float3 direction, float limit,
                   bool any_hit) {
    origin = to_local(world, solid, origin, 1);
    direction = to_local(world, solid, direction, 0);
    if (solid->shape == MESH)
        return bvh_trace(world->nodes + solid->first_node, world->triangles + solid->first_corner, origin, direction,
                         limit, any_hit);
    float t = -origin.z / direction.z;
    if (solid->shape == SPHERE) {
        // Going by the point of closest approach stays exact for a small, distant sphere.
        float inverse = 1 / dot(direction, direction), middle = -dot(origin, direction) * inverse;
        float3 closest = origin + middle * direction;
        float inside = 1 - dot(closest, closest), half_chord = sqrt(fmax(inside, 0.0f) * inverse);
        t = inside < 0 ? -1 : middle > half_chord ? middle - half_chord : middle + half_chord;
    }
    BvhHit hit = {t, t > 0 && t < limit ? 0 : -1, (float2)(0)};
    return hit;
}

static float3 corner_color(float4 corner) {
    uint bytes = (uint)corner.w;
    return convert_float3((uint3)(bytes, bytes >> 8, bytes >> 16) & 255u) * (1 / 255.0f);
}

// In sRGB. `at` has the weights of the triangle's second and third corners.
static float3 texture_color(const World *world, global const Solid *solid, uint triangle, float2 at) {
    global const Mapping *mapping = (global const Mapping *)(world->textures + solid->first_mapping) + triangle;
    if (!solid->first_mapping || !mapping->texture) return (float3)(1);
    global const MeshTexture *texture = (global const MeshTexture *)(world->textures + mapping->texture);
    float2 first = vload2(0, mapping->uv);
    float2 uv = first + at.x * (vload2(1, mapping->uv) - first) + at.y * (vload2(2, mapping->uv) - first);
    float4 light = sample_texture(world->textures, texture, (global const float *)world->textures, uv);
    return (float3)(clarion_encode_srgb(light.x), clarion_encode_srgb(light.y), clarion_encode_srgb(light.z));
}

// Sets the normals in the mesh's own space, and tints the colour. Gives the height of the smooth surface above the flat
// triangle, on the side of `at->side`: shadow rays leave from there, or a coarse mesh would shade itself in steps.
static float on_mesh(const World *world, global const Solid *solid, BvhHit hit, float3 direction, Surface *at) {
    global const float4 *triangles = world->triangles + solid->first_corner, *vertices = triangles + 3 * hit.triangle;
    global const float4 *corners = world->corners + solid->first_corner + 3 * bvh_original(triangles, hit.triangle);
    float3 a = vertices[0].xyz, b = vertices[1].xyz - a, c = vertices[2].xyz - a;
    float4 first = corners[0], second = corners[1], third = corners[2];
    float u = hit.uv.x, v = hit.uv.y, w = 1 - u - v;
    float3 face = normalize(bvh_cross(b, c)), p = u * b + v * c;
    float toward = dot(face, direction) > 0 ? -1 : 1;
    at->side = toward * face;
    at->normal = toward * (w * first.xyz + u * second.xyz + v * third.xyz);
    float3 color = w * corner_color(first) + u * corner_color(second) + v * corner_color(third);
    if (TEXTURED) color *= texture_color(world, solid, bvh_original(triangles, hit.triangle), hit.uv);
    at->color *= clarion_decode_gamma(color);
    float3 below = -toward * (float3)(dot(p, first.xyz), dot(p - b, second.xyz), dot(p - c, third.xyz));
    return dot(fmax(below, 0.0f), (float3)(w, u, v));
}

static bool closest_surface(const World *world, float3 origin, float3 direction, bool past_glass, Surface *at) {
    BvhHit hit = {FAR, -1, (float2)(0)};
    uint nearest = 0;
    for (uint i = 0; i < world->count; i++) {
        if (past_glass && world->solids[i].material == GLASS) continue;
        BvhHit other = intersect(world, world->solids + i, origin, direction, hit.t, false);
        if (other.triangle >= 0) hit = other, nearest = i;
    }
    if (hit.triangle < 0) return false;

    global const Solid *solid = world->solids + nearest;
    at->solid = nearest;
    at->distance = hit.t;
    at->point = origin + hit.t * direction;
    at->margin = 4e-6f * (solid->magnitude + largest(fabs(origin)) + hit.t);
    at->color = solid->color.xyz;
    at->roughness = solid->color.w;
    at->ior = solid->tile_color.w;
    at->material = solid->material;
    at->opacity = 1;
    float3 p = to_local(world, solid, at->point, 1), heading = to_local(world, solid, direction, 0);
    float height = 0;
    if (solid->shape == MESH) {
        height = on_mesh(world, solid, hit, heading, at);
    } else {
        float3 outward = solid->shape == SPHERE ? p : (float3)(0, 0, 1);
        at->side = at->normal = dot(outward, heading) > 0 ? -outward : outward;
    }
    if (solid->tile > 0 && (convert_int_sat_rtn(p.x / solid->tile) ^ convert_int_sat_rtn(p.y / solid->tile)) & 1)
        at->color = solid->tile_color.xyz;
    if (solid->fade > 0) at->opacity = native_exp(-fmin(dot(p.xy, p.xy) / (solid->fade * solid->fade), 50.0f));

    float3 own_side = at->side;
    at->side = normal_to_world(world, solid, at->side);
    at->normal = normal_to_world(world, solid, at->normal);
    // Near a silhouette a smooth normal can face away from the ray.
    at->normal = normalize(at->normal - fmax(dot(at->normal, direction) + 0.02f, 0.0f) * (height > 0) * direction);
    if (height > 0) height /= dot(to_local(world, solid, at->side, 0), own_side);
    at->lifted = at->point + (at->margin + height) * at->side;
    return true;
}

// A shadow ray: the share of light that arrives from far away in a direction.
static float3 transmittance(const World *world, float3 origin, float3 direction) {
    float3 share = 1;
    for (uint i = 0; i < world->count; i++) {
        global const Solid *solid = world->solids + i;
        if (intersect(world, solid, origin, direction, FAR, true).triangle < 0) continue;
        if (solid->material != GLASS) return 0;
        share *= THROUGH_GLASS * solid->color.xyz;
    }
    return share;
}
