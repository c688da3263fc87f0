// Rays against the colliders. In its own space a plane is z = 0, a box runs from -1 to 1 and a sphere has radius 1.
#if MESHES
#include <clarion/bvh.h>
#endif

enum { PLANE, BOX, SPHERE, MESH };

typedef struct {
    float4 to_local[3];  // rows, from the world
    float4 earlier[3];   // rows, from the world to the last frame's picture; all 0 if nothing has moved
    float3 color;
    int kind, inside, mesh, holdout, glass;
    int colors;  // where the corners' colours start in its mesh's `corners`, or 0 if it is drawn without them
} Shape;

// A BVH, the welded vertex at each triangle's corners, and each such vertex's tensor from normal_tensors.cl.
typedef struct {
    global const float4 *nodes, *triangles;
    global const uint *corners;
    global const int *normal_tensors;
} MeshBuffers;

typedef struct {
    global const Shape *shapes;
    int count;
    MeshBuffers meshes[MESHES + 1];
} World;

// What a ray meets: nothing if `shape` is null. Both normals are unit vectors on the ray's side.
typedef struct {
    global const Shape *shape;
    float depth;
    float3 normal, smooth, color;
} Hit;

static inline float3 local_vector(global const Shape *shape, float3 v) {
    return (float3)(dot(shape->to_local[0].xyz, v), dot(shape->to_local[1].xyz, v), dot(shape->to_local[2].xyz, v));
}

static inline float3 local_point(global const Shape *shape, float3 point) {
    return local_vector(shape, point) + (float3)(shape->to_local[0].w, shape->to_local[1].w, shape->to_local[2].w);
}

static inline float3 world_normal(global const Shape *shape, float3 n) {
    return normalize(n.x * shape->to_local[0].xyz + n.y * shape->to_local[1].xyz + n.z * shape->to_local[2].xyz);
}

// How far along the ray it meets a plane, a box or a sphere; a miss is not positive. Only the side that particles
// touch is seen, so a container shows its far walls, and a wall does not hide the scene from a camera behind it.
static inline float intersect(global const Shape *shape, float3 from, float3 ray) {
    if (shape->kind == PLANE) return ray.z < 0.0f ? -from.z / ray.z : 0.0f;
    if (shape->kind == SPHERE) {
        // Measured from the closest approach, which stays accurate from far away.
        float squared = dot(ray, ray), closest = -dot(from, ray) / squared;
        float3 miss = from + ray * closest;
        float chord = (1.0f - dot(miss, miss)) / squared;
        return chord > 0.0f ? closest + (shape->inside ? sqrt(chord) : -sqrt(chord)) : 0.0f;
    }
    float3 per_step = 1.0f / (fabs(ray) < 1e-20f ? (float3)(1e-20f) : ray);
    float3 enters = -from * per_step - fabs(per_step), leaves = -from * per_step + fabs(per_step);
    float first = max(enters.x, max(enters.y, enters.z)), last = min(leaves.x, min(leaves.y, leaves.z));
    return first > last ? 0.0f : shape->inside ? last : first;
}

static inline float3 local_normal(int kind, float3 point) {
    if (kind == SPHERE) return point;
    float3 size = fabs(point);
    if (kind == PLANE || (size.z >= size.x && size.z >= size.y)) return (float3)(0, 0, 1);
    return size.y >= size.x ? (float3)(0, 1, 0) : (float3)(1, 0, 0);
}

#if MESHES
static inline float3 face_normal(MeshBuffers mesh, int triangle) {
    global const float4 *corners = mesh.triangles + 3 * triangle;
    return normalize(bvh_cross(corners[1].xyz - corners[0].xyz, corners[2].xyz - corners[0].xyz));
}

static inline float3 smooth_normal(MeshBuffers mesh, BvhHit hit, float3 face) {
    float weights[3] = {1.0f - hit.uv.x - hit.uv.y, hit.uv.x, hit.uv.y};
    global const uint *corners = mesh.corners + 3 * bvh_original(mesh.triangles, hit.triangle);
    float3 sum = 1e-4f * face;
    for (int k = 0; k < 3; k++) {
        global const int *tensor = mesh.normal_tensors + 6 * corners[k];
        float3 squares = convert_float3(vload3(0, tensor)), products = convert_float3(vload3(1, tensor));
        float3 mean = normalize(squares * face + products * face.yzx + products.zxy * face.zxy);
        sum += mean * (weights[k] * smoothstep(0.85f, 0.95f, dot(mean, face)));  // keeps creases sharp
    }
    return sum;
}

static inline float3 mesh_color(global const Shape *shape, MeshBuffers mesh, BvhHit hit) {
    if (!shape->colors) return shape->color;
    uint3 corners = vload3(bvh_original(mesh.triangles, hit.triangle), mesh.corners + shape->colors);
    float4 sum = convert_float4(as_uchar4(corners.x)) * (1.0f - hit.uv.x - hit.uv.y) +
                 convert_float4(as_uchar4(corners.y)) * hit.uv.x + convert_float4(as_uchar4(corners.z)) * hit.uv.y;
    return shape->color * sum.xyz * (1.0f / 255);
}
#endif

// Among the shapes of glass, or among the others.
static inline Hit closest_hit(const World *world, float3 eye, float3 ray, bool of_glass) {
    Hit hit = {0, FLT_MAX, (float3)(0.0f), (float3)(0.0f), (float3)(0.0f)};
    for (global const Shape *shape = world->shapes; shape < world->shapes + world->count; shape++) {
        if (GLASS && shape->glass != of_glass) continue;
        float3 from = local_point(shape, eye), along = local_vector(shape, ray);
#if MESHES
        if (shape->kind == MESH) {
            MeshBuffers mesh = world->meshes[shape->mesh];
            BvhHit found = bvh_ray(mesh.nodes, mesh.triangles, from, along, hit.depth);
            if (found.triangle < 0) continue;
            float3 face = face_normal(mesh, found.triangle);
            hit = (Hit){shape, found.t, face, smooth_normal(mesh, found, face), mesh_color(shape, mesh, found)};
            continue;
        }
#endif
        float depth = intersect(shape, from, along);
        if (!(depth > 0.0f && depth < hit.depth)) continue;
        float3 normal = local_normal(shape->kind, from + along * depth);
        hit = (Hit){shape, depth, normal, normal, shape->color};
    }
    if (!hit.shape) return hit;
    float3 normal = world_normal(hit.shape, hit.normal);
    float side = dot(normal, ray) > 0.0f ? -1.0f : 1.0f;
    hit.normal = side * normal;
    hit.smooth = side * world_normal(hit.shape, hit.smooth);
    return hit;
}

// Planes and containers cast no shadow: it would cover the whole scene.
static inline bool shadowed(const World *world, float3 point, float3 toward) {
    for (global const Shape *shape = world->shapes; shape < world->shapes + world->count; shape++) {
        if (shape->kind == PLANE || shape->inside || (GLASS && shape->glass)) continue;
        float3 from = local_point(shape, point), along = local_vector(shape, toward);
#if MESHES
        if (shape->kind == MESH) {
            MeshBuffers mesh = world->meshes[shape->mesh];
            if (bvh_occluded(mesh.nodes, mesh.triangles, from, along, FLT_MAX)) return true;
            continue;
        }
#endif
        if (intersect(shape, from, along) > 0.0f) return true;
    }
    return false;
}
