// Distances to a collider of any kind, and segments through it, at the start of the step. Lengths are in world metres.
#pragma once
#include <clarion/bvh.h>
#include "../../_colliders/ellipsoid.cl"
#include "../../_colliders/shapes.cl"

HOOK void find_outline(const System *system, int wanted, ColliderOutline *outline);

typedef struct {
    ColliderOutline outline;
    constant Collider *collider;
    Frame frame, dual;
    bool is_sheet;  // an open mesh, which has no inside
    float3 scale;   // metres between the planes of its own coordinates
    float skew;     // a vector is at least this times as long as its own coordinates times `scale`; 1 without shear
} SolidShape;

// The masks have a bit for each collider: whether it is a closed mesh, and whether that is a container.
INLINE SolidShape shape_of(const System *system, int number, ulong closed, ulong containers) {
    SolidShape shape = {{PLANE_OUTLINE}, collider_at(system, number)};
    shape.outline.inside = containers >> number & 1;
    find_outline(system, number, &shape.outline);
    shape.is_sheet = shape.outline.kind == MESH_OUTLINE && !(closed >> number & 1);
    constant float *to = shape.collider->frames + TO_WORLD_AT_START;
    constant float *from = shape.collider->frames + FROM_WORLD_AT_START;
    Frame frame = {matrix_column(to, 0), matrix_column(to, 1), matrix_column(to, 2), matrix_column(to, 3)};
    Frame dual = {vload3(0, from), vload3(0, from + 4), vload3(0, from + 8), (float3)0};
    shape.frame = frame, shape.dual = dual;
    shape.scale = rsqrt((float3)(dot(dual.x, dual.x), dot(dual.y, dual.y), dot(dual.z, dual.z)));
    float3 cosines = fabs((float3)(dot(dual.x, dual.y), dot(dual.y, dual.z), dot(dual.z, dual.x)))
                     * shape.scale * shape.scale.yzx;
    shape.skew = rsqrt(1 + bvh_largest(cosines + cosines.zxy));  // by Gershgorin's circles
    return shape;
}

INLINE float3 own_point(const SolidShape *shape, float3 point) {
    point -= shape->frame.origin;
    return (float3)(bvh_dot(shape->dual.x, point), bvh_dot(shape->dual.y, point), bvh_dot(shape->dual.z, point));
}

// A lower bound on the squared distance to a box in the shape's own space.
INLINE float squared_box_gap(const SolidShape *shape, float3 own, float3 centre, float3 half_size) {
    return bvh_squared(max(fabs(own - centre) - half_size, 0.0f) * (shape->scale * shape->skew));
}

typedef struct {
    float distance;  // negative in the solid
    float3 normal;   // out of the solid, or from a sheet towards the point
    float3 travel;   // how far deformation moves the surface there in this step
} Nearest;

// A triangle in the world's axes, seen from a point.
typedef struct { float3 a, b, c; } SeenTriangle;

// `fraction` is the share of the mesh's deformation that is done.
INLINE SeenTriangle seen_triangle(const SolidShape *shape, int index, float fraction, float3 own) {
    global const float4 *last = shape->outline.triangles + 3 * index;
    float3 a = last[0].xyz, b = last[1].xyz, c = last[2].xyz;
    if (shape->outline.earlier) {
        global const float4 *first = shape->outline.earlier + 3 * index;
        a = mix(first[0].xyz, a, fraction), b = mix(first[1].xyz, b, fraction), c = mix(first[2].xyz, c, fraction);
    }
    SeenTriangle seen = {frame_vector(shape->frame, a - own), frame_vector(shape->frame, b - own),
                         frame_vector(shape->frame, c - own)};
    return seen;
}

// As bvh_closest, but in the world's metric and at the step's start. `distance` enters as the limit of the search.
// With `slack` it becomes a lower bound that may be short by so much, and that holds throughout a deformation.
static int nearest_triangle(const SolidShape *shape, float3 own, float slack, float *distance, float3 *foot) {
    int stack[BVH_STACK], depth = 0, next = BVH_INNER, found = -1;
    float gaps[BVH_STACK], best = *distance * *distance;
    while (next != BVH_DONE) {
        if (next >= BVH_INNER) {
            global const float4 *node = shape->outline.nodes + 4 * (next - BVH_INNER);
            float4 left = node[0], right = node[2];
            float to_left = squared_box_gap(shape, own, left.xyz, node[1].xyz);
            float to_right = squared_box_gap(shape, own, right.xyz, node[3].xyz);
            if (max(to_left, to_right) < best) {
                gaps[depth] = max(to_left, to_right);
                stack[depth++] = to_right < to_left ? as_int(left.w) : as_int(right.w);
            }
            next = to_right < to_left ? as_int(right.w) : as_int(left.w);
            if (min(to_left, to_right) < best) continue;
        } else {
            SeenTriangle now = seen_triangle(shape, next - BVH_LEAF, shape->outline.shape_from, own);
            float3 point = bvh_closest_on_triangle((float3)0, now.a, now.b, now.c);
            float gap = sqrt(bvh_squared(point));
            if (slack > 0 && shape->outline.earlier) {
                SeenTriangle then = seen_triangle(shape, next - BVH_LEAF, shape->outline.shape_to, own);
                gap -= sqrt(bvh_largest((float3)(bvh_squared(then.a - now.a), bvh_squared(then.b - now.b),
                                                 bvh_squared(then.c - now.c))));
            }
            gap = max(gap - slack, 0.0f);
            if (gap * gap < best) best = gap * gap, *distance = gap, *foot = point, found = next - BVH_LEAF;
        }
        while (depth && gaps[depth - 1] >= best) depth--;
        next = depth ? stack[--depth] : BVH_DONE;
    }
    return found;
}

// Counts the triangles that origin + t direction crosses for t from 0 to `limit`. Ties are as in bvh_crosses_oddly.
static int count_crossings(const SolidShape *shape, float3 origin, float3 direction, float limit) {
    const ColliderOutline *mesh = &shape->outline;
    int count = 0;
    BvhShear shear = bvh_shear(origin, direction);
    BVH_WALK(walk, origin, direction, 0.0f);
    for (int index; (index = bvh_next(&walk, mesh->nodes, limit)) >= 0;) {
        float3 corners[3];
        for (int k = 0; k < 3; k++) {
            float3 corner = mesh->triangles[3 * index + k].xyz;
            if (mesh->earlier) {
                float3 first = mesh->earlier[3 * index + k].xyz;
                corner = fma(corner - first, (float3)mesh->shape_from, first);
            }
            corners[k] = bvh_sheared(&shear, corner);
        }
        float3 a = corners[0], b = corners[1], c = corners[2];
        float3 x = (float3)(a.x, b.x, c.x), y = (float3)(a.y, b.y, c.y), weights = bvh_cross(x, y);
        float3 sides = weights != 0.0f ? weights : y.yzx != y.zxy ? y.yzx - y.zxy : x.zxy - x.yzx;
        if (!(bvh_smallest(sides) > 0 || bvh_largest(sides) < 0)) continue;
        float t = bvh_dot(weights, (float3)(a.z, b.z, c.z)) / (weights.x + weights.y + weights.z);
        count += t > 0 && t <= limit;
    }
    return count;
}

// Parity needs no winding. Where a mesh overlaps itself it leaves a hollow, which is sealed and so does no harm.
INLINE bool is_in_mesh_solid(const SolidShape *shape, float3 own) {
    if (shape->is_sheet) return false;
    float3 offset = own - shape->outline.centre, room = shape->outline.size - fabs(offset);
    if (bvh_smallest(room) < 0) return shape->outline.inside;
    float3 way_out = room.x < min(room.y, room.z) ? (float3)(1, 0, 0)
                     : room.y < room.z ? (float3)(0, 1, 0) : (float3)(0, 0, 1);
    return (count_crossings(shape, own, copysign(way_out, offset), FLT_MAX) & 1) != shape->outline.inside;
}

INLINE Nearest nearest_on_mesh(const SolidShape *shape, float3 own, float reach) {
    Nearest nearest = {reach};
    float3 foot;
    int index = nearest_triangle(shape, own, 0, &nearest.distance, &foot);
    if (index >= 0) nearest.normal = nearest.distance > 0 ? foot / -nearest.distance : (float3)(0, 0, 1);
    if (index >= 0 && shape->outline.earlier) {
        SeenTriangle now = seen_triangle(shape, index, shape->outline.shape_from, own);
        SeenTriangle then = seen_triangle(shape, index, shape->outline.shape_to, own);
        float3 a = now.a - foot, b = now.b - foot, c = now.c - foot;
        float3 areas = fmax((float3)(length(cross(b, c)), length(cross(c, a)), length(cross(a, b))), 1e-30f);
        areas /= areas.x + areas.y + areas.z;
        nearest.travel = areas.x * (then.a - now.a) + areas.y * (then.b - now.b) + areas.z * (then.c - now.c);
    }
    if (is_in_mesh_solid(shape, own)) nearest.distance *= -1, nearest.normal *= -1;
    return nearest;
}

// Beyond an edge of a sheared box, this gives the distance to the plane of a face, which is less.
INLINE Nearest nearest_on_box(const SolidShape *shape, float3 own) {
    float3 beyond = (fabs(own) - shape->outline.size) * shape->scale;
    Nearest nearest = {bvh_largest(beyond)};
    float3 away = beyond.x == nearest.distance ? (float3)(1, 0, 0)
                  : beyond.y == nearest.distance ? (float3)(0, 1, 0) : (float3)(0, 0, 1);
    if (nearest.distance > 1e-15f && shape->skew > 0.999f)
        away = max(beyond, 0.0f), nearest.distance = sqrt(bvh_squared(away));
    away = frame_vector(shape->dual, copysign(away, own) * shape->scale);
    nearest.normal = away * rsqrt(bvh_squared(away));
    return nearest;
}

INLINE Nearest nearest_on_sphere(const SolidShape *shape, float3 offset) {
    float radius = shape->outline.size.x, least = bvh_smallest(shape->scale) * shape->skew;
    if (bvh_largest(shape->scale) < 1.0001f * least) {
        float from_centre = sqrt(bvh_squared(offset));
        Nearest ball = {from_centre - radius * shape->scale.x,
                        from_centre > 0 ? offset / from_centre : (float3)(0, 0, 1)};
        return ball;
    }
    EllipsoidFoot foot = foot_on_ellipsoid(shape->frame, radius, offset);
    float size = length(foot.normal);
    Nearest nearest = {foot.height * size * foot.unit, frame_vector(foot.axes, foot.normal / size)};
    return nearest;
}

// A mesh is searched only within `reach`. Beyond that the distance is `reach` with its sign, and the normal is 0.
static Nearest nearest_on(const SolidShape *shape, float3 point, float reach) {
    const ColliderOutline *outline = &shape->outline;
    if (outline->kind == MESH_OUTLINE) return nearest_on_mesh(shape, own_point(shape, point), reach);
    float3 offset = point - shape->frame.origin;
    if (outline->kind == PLANE_OUTLINE) {
        float3 normal = frame_vector(shape->dual, outline->size);
        normal *= rsqrt(bvh_squared(normal));
        Nearest plane = {bvh_dot(offset, normal), normal};
        return plane;
    }
    Nearest nearest = outline->kind == BOX_OUTLINE ? nearest_on_box(shape, own_point(shape, point))
                                                   : nearest_on_sphere(shape, offset);
    if (outline->inside) nearest.distance *= -1, nearest.normal *= -1;
    return nearest;
}

// Whether a wall lies between two points that are outside the solid.
static bool is_between(const SolidShape *shape, float3 from, float3 to) {
    const ColliderOutline *outline = &shape->outline;
    float3 a = own_point(shape, from), path = own_point(shape, to) - a;
    if (outline->kind == MESH_OUTLINE) return bvh_squared(path) > 0 && count_crossings(shape, a, path, 1) > 0;
    if (outline->kind == PLANE_OUTLINE || outline->inside) return false;
    if (outline->kind == SPHERE_OUTLINE) {
        float along = clamp(-bvh_dot(a, path) / max(bvh_squared(path), 1e-30f), 0.0f, 1.0f);
        return bvh_squared(a + path * along) < outline->size.x * outline->size.x;
    }
    float3 inverse = 1.0f / (fabs(path) < 1e-20f ? (float3)1e-20f : path);
    float3 middle = -a * inverse, spread = outline->size * fabs(inverse);
    return max(bvh_largest(middle - spread), 0.0f) < min(bvh_smallest(middle + spread), 1.0f);
}

// No part of the shape within r of the point moves further than x + y r in this step.
static float2 travel_near(const SolidShape *shape, float3 point) {
    if (!shape->collider->moves) return 0;
    constant float *end = shape->collider->frames + TO_WORLD_AT_END;
    float travel = length(transform_point(end, own_point(shape, point)) - point);
    float3 changes = (float3)(distance(matrix_column(end, 0), shape->frame.x),
                              distance(matrix_column(end, 1), shape->frame.y),
                              distance(matrix_column(end, 2), shape->frame.z));
    return 1.1f * (float2)(travel, length(changes / shape->scale) / shape->skew);  // an arc is longer than its chord
}
