// Rays against the colliders. In its own space a plane is z = 0, a box runs from -1 to 1 and a sphere has radius 1.
#if MESHES
#include <clarion/bvh.h>
#endif

enum { PLANE, BOX, SPHERE, MESH };

typedef struct {
    float4 to_own[3];  // rows, from the world
    float3 color;
    int kind, inside, mesh;
} Shape;

// A BVH, the welded vertex at each triangle's corners, and each such vertex's facing, as facings.cl explains.
typedef struct {
    global const float4 *nodes, *triangles;
    global const uint *corners;
    global const int *facings;
} Surface;

typedef struct {
    global const Shape *shapes;
    int count;
    Surface meshes[MESHES + 1];
} World;

// What a ray meets: nothing if `shape` is null. Both normals are unit vectors on the ray's side.
typedef struct {
    global const Shape *shape;
    float depth;
    float3 normal, smooth;
} Sight;

static inline float3 turned(global const Shape *shape, float3 v) {
    return (float3)(dot(shape->to_own[0].xyz, v), dot(shape->to_own[1].xyz, v), dot(shape->to_own[2].xyz, v));
}

static inline float3 moved(global const Shape *shape, float3 point) {
    return turned(shape, point) + (float3)(shape->to_own[0].w, shape->to_own[1].w, shape->to_own[2].w);
}

static inline float3 world_normal(global const Shape *shape, float3 own) {
    return normalize(own.x * shape->to_own[0].xyz + own.y * shape->to_own[1].xyz + own.z * shape->to_own[2].xyz);
}

// How far along the ray it meets a plane, a box or a sphere; a miss is not positive. Only the side that particles
// touch is seen, so a container shows its far walls, and a wall does not hide the scene from a camera behind it.
static inline float meet(global const Shape *shape, float3 from, float3 ray) {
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

static inline float3 own_normal(int kind, float3 point) {
    if (kind == SPHERE) return point;
    float3 size = fabs(point);
    if (kind == PLANE || (size.z >= size.x && size.z >= size.y)) return (float3)(0, 0, 1);
    return size.y >= size.x ? (float3)(0, 1, 0) : (float3)(1, 0, 0);
}

#if MESHES
static inline float3 face_normal(Surface mesh, int triangle) {
    global const float4 *corners = mesh.triangles + 3 * triangle;
    return normalize(bvh_cross(corners[1].xyz - corners[0].xyz, corners[2].xyz - corners[0].xyz));
}

static inline float3 smooth_normal(Surface mesh, BvhHit hit, float3 face) {
    float weights[3] = {1.0f - hit.uv.x - hit.uv.y, hit.uv.x, hit.uv.y};
    float3 sum = 1e-4f * face;
    for (int k = 0; k < 3; k++) {
        global const int *facing = mesh.facings + 6 * mesh.corners[3 * bvh_original(mesh.triangles, hit.triangle) + k];
        float3 squares = convert_float3(vload3(0, facing)), products = convert_float3(vload3(1, facing));
        float3 mean = normalize(squares * face + products * face.yzx + products.zxy * face.zxy);
        sum += mean * (weights[k] * smoothstep(0.85f, 0.95f, dot(mean, face)));  // not round a crease
    }
    return sum;
}
#endif

static inline Sight look(const World *world, float3 eye, float3 ray) {
    Sight sight = {0, FLT_MAX, (float3)(0.0f), (float3)(0.0f)};
    for (global const Shape *shape = world->shapes; shape < world->shapes + world->count; shape++) {
        float3 from = moved(shape, eye), along = turned(shape, ray);
#if MESHES
        if (shape->kind == MESH) {
            Surface mesh = world->meshes[shape->mesh];
            BvhHit hit = bvh_ray(mesh.nodes, mesh.triangles, from, along, sight.depth);
            if (hit.triangle < 0) continue;
            float3 face = face_normal(mesh, hit.triangle);
            sight = (Sight){shape, hit.t, face, smooth_normal(mesh, hit, face)};
            continue;
        }
#endif
        float depth = meet(shape, from, along);
        if (!(depth > 0.0f && depth < sight.depth)) continue;
        float3 normal = own_normal(shape->kind, from + along * depth);
        sight = (Sight){shape, depth, normal, normal};
    }
    if (!sight.shape) return sight;
    float3 normal = world_normal(sight.shape, sight.normal);
    float side = dot(normal, ray) > 0.0f ? -1.0f : 1.0f;
    sight.normal = side * normal;
    sight.smooth = side * world_normal(sight.shape, sight.smooth);
    return sight;
}

// Planes and containers cast no shadow: it would cover the whole scene.
static inline bool shadowed(const World *world, float3 point, float3 toward) {
    for (global const Shape *shape = world->shapes; shape < world->shapes + world->count; shape++) {
        if (shape->kind == PLANE || shape->inside) continue;
        float3 from = moved(shape, point), along = turned(shape, toward);
#if MESHES
        if (shape->kind == MESH) {
            Surface mesh = world->meshes[shape->mesh];
            if (bvh_occluded(mesh.nodes, mesh.triangles, from, along, FLT_MAX)) return true;
            continue;
        }
#endif
        if (meet(shape, from, along) > 0.0f) return true;
    }
    return false;
}
