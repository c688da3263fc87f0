// Finds the first contact of a path with a mesh, which may be deforming. The triangles' winding plays no part: a
// particle stays on the side that it is on.
//
// Each triangle is treated as a slab that is a few rounding errors thick (its `skin`) and slightly too wide, so that no
// rounding can open a gap or flip a side. A particle stops on its path and is lifted clear as part of its next path,
// so it never makes an untested move.
#pragma once
#include <clarion/bvh.h>
#include "shapes.cl"

// `earlier` holds the triangles before a deformation, and is null for a rigid mesh.
typedef struct { global const float4 *nodes, *triangles, *earlier; } MeshArrays;

// The module's buffers, which each of its hooks is given. Only a CPU has `wide`, and it may be null.
#define MESH_TREE global const float4 *nodes, global const float4 *triangles, global const float4 *earlier
#if LANES >= 8  // as Tiling.walks_wide
#define MESH_BUFFERS MESH_TREE, global const float4 *wide
#else
#define MESH_BUFFERS MESH_TREE
#endif

INLINE MeshArrays mesh_arrays(global const float4 *nodes, global const float4 *triangles,
                              global const float4 *earlier) {
    MeshArrays arrays = {nodes, triangles, earlier};
    return arrays;
}

typedef struct { float3 a, b, c; } Corners;

INLINE Corners corners_at(global const float4 *triangles, int index) {
    Corners corners = {triangles[3 * index].xyz, triangles[3 * index + 1].xyz, triangles[3 * index + 2].xyz};
    return corners;
}

INLINE Corners corners_between(Corners from, Corners to, float t) {
    Corners corners = {mix(from.a, to.a, t), mix(from.b, to.b, t), mix(from.c, to.c, t)};
    return corners;
}

// Returns zero for a triangle with no area. The fused products keep the normal of a sliver accurate (Kahan's algorithm;
// Jeannerod, Louvet and Muller 2013).
INLINE float3 unit_normal(Corners corners) {
    float3 u = corners.b - corners.a, v = corners.c - corners.a, product = u.zxy * v.yzx;
    float3 normal = fma(u.yzx, v.zxy, -product) - fma(u.zxy, v.yzx, -product);
    float largest = fmax(fmax(fabs(normal.x), fabs(normal.y)), fabs(normal.z));
    if (!(largest > 1e-30f)) return 0;
    normal *= 1 / largest;
    return normal * rsqrt(dot(normal, normal));
}

INLINE float height_above(Corners corners, float3 normal, float3 p) { return dot(p - corners.a, normal); }

// Returns how far inside each edge the point is.
INLINE float3 edge_clearances(Corners corners, float3 normal, float3 p) {
    return (float3)(dot(p - corners.b, normalize(cross(normal, corners.c - corners.b))),
                    dot(p - corners.c, normalize(cross(normal, corners.a - corners.c))),
                    dot(p - corners.a, normalize(cross(normal, corners.b - corners.a))));
}

// Three quantities go linearly from `from` to `to`. Returns the first fraction at which all are positive, or else 2.
INLINE float first_all_positive(float3 from, float3 to) {
    if (any(from < 0.0f && to < 0.0f)) return 2;
    float3 crossing = from / (from - to);
    float3 enters = from < 0.0f ? crossing : (float3)0, leaves = to < 0.0f ? crossing : (float3)1;
    float first = fmax(fmax(enters.x, enters.y), enters.z);
    return first <= fmin(fmin(leaves.x, leaves.y), leaves.z) ? first : 2;
}

// Widening the edges of a sharp corner makes a long spike; the triangle's box cuts it off.
INLINE bool path_meets_box(Corners corners, float3 from, float3 to, float skin) {
    return all(fmax(from, to) >= fmin(fmin(corners.a, corners.b), corners.c) - 2 * skin)
        && all(fmin(from, to) <= fmax(fmax(corners.a, corners.b), corners.c) + 2 * skin);
}

// Whether a path between two heights above a plane draws nearer to it, and ends within half a skin of it or beyond it.
INLINE bool reaches_plane(float from, float to, float skin) {
    float side = from < 0 ? -1 : 1;
    return to * side < 0.5f * skin && to * side < from * side;
}

INLINE bool still_triangle_contact(Corners corners, float3 a, float3 b, float skin, Contact *contact) {
    float3 normal = unit_normal(corners);
    float from = height_above(corners, normal, a), to = height_above(corners, normal, b);
    if (!reaches_plane(from, to, skin)) return false;
    float side = from < 0 ? -1 : 1, per_height = side / (from - to);
    float nears = fmax((fabs(from) - skin) * per_height, 0.0f), crosses = fmin(fabs(from) * per_height, 1.0f);
    if (!(nears < contact->when)) return false;
    float3 first = mix(a, b, nears), last = mix(a, b, crosses);
    if (!path_meets_box(corners, first, last, skin)) return false;
    float over = first_all_positive(edge_clearances(corners, normal, first) + 0.25f * skin,
                                    edge_clearances(corners, normal, last) + 0.25f * skin);
    float when = mix(nears, crosses, over);
    if (over > 1 || !contact_at(contact, when, mix(a, b, when), normal * side)) return false;
    contact->lift = fmax(skin - side * mix(from, to, when), 0.0f);
    return true;
}

INLINE float height_at(Corners from, Corners to, float3 a, float3 b, float t) {
    Corners corners = corners_between(from, to, t);
    return height_above(corners, unit_normal(corners), mix(a, b, t));
}

// Bisects [early, late] for the last time at which the particle is more than `level` from the plane, on `side`.
static float last_time_above(Corners from, Corners to, float3 a, float3 b, float early, float late, float side,
                             float level) {
#pragma unroll 1
    for (int halving = 0; halving < 24; halving++) {
        float middle = 0.5f * (early + late);
        if (side * height_at(from, to, a, b, middle) > level) early = middle;
        else late = middle;
    }
    return early;
}

// The volume between the particle and a moving triangle is a cubic in time (Provot 1997). Returns its turning points
// in order, between which it has at most one root.
INLINE float2 turning_points(Corners from, Corners to, float3 a, float3 b) {
    float3 u = from.b - from.a, v = from.c - from.a, w = a - from.a;
    float3 du = to.b - to.a - u, dv = to.c - to.a - v, dw = b - to.a - w;
    float3 n0 = cross(u, v), n1 = cross(u, dv) + cross(du, v), n2 = cross(du, dv);
    float3 slope = (float3)(dot(n0, dw) + dot(n1, w), 2 * (dot(n1, dw) + dot(n2, w)), 3 * dot(n2, dw));
    slope /= fmax(fmax(fabs(slope.x), fabs(slope.y)), fmax(fabs(slope.z), 1e-37f));
    float q = -0.5f * (slope.y + copysign(sqrt(slope.y * slope.y - 4 * slope.x * slope.z), slope.y));
    float2 roots = (float2)(q / slope.z, slope.x / q);
    roots = roots > 0.0f && roots < 1.0f ? roots : (float2)1;
    return (float2)(fmin(roots.x, roots.y), fmax(roots.x, roots.y));
}

static bool moving_triangle_contact(Corners from, Corners to, float3 a, float3 b, float skin, Contact *contact) {
    float2 turns = turning_points(from, to, a, b);
    float early = 0, height = height_at(from, to, a, b, 0);
#pragma unroll 1
    for (int part = 0; part < 3 && early < fmin(contact->when, 1.0f); part++) {
        float late = part == 0 ? turns.x : part == 1 ? turns.y : 1, next_height = height_at(from, to, a, b, late);
        if (reaches_plane(height, next_height, skin)) {
            float side = height < 0 ? -1 : 1;
            float nears = side * height > skin ? last_time_above(from, to, a, b, early, late, side, skin) : early;
            float crosses = side * next_height < 0 ? last_time_above(from, to, a, b, nears, late, side, 0) : late;
            Corners first = corners_between(from, to, nears), last = corners_between(from, to, crosses);
            float over = first_all_positive(
                edge_clearances(first, unit_normal(first), mix(a, b, nears)) + 0.25f * skin,
                edge_clearances(last, unit_normal(last), mix(a, b, crosses)) + 0.25f * skin);
            float when = mix(nears, crosses, over);
            Corners now = corners_between(from, to, when);
            float3 point = mix(a, b, when), normal = unit_normal(now);
            if (over <= 1 && any(normal != 0.0f) && contact_at(contact, when, point, normal * side)) {
                float3 weights = fmax(edge_clearances(now, normal, point), 1e-30f)
                                 * (float3)(distance(now.b, now.c), distance(now.c, now.a), distance(now.a, now.b));
                weights /= weights.x + weights.y + weights.z;
                contact->drift = weights.x * (to.a - from.a) + weights.y * (to.b - from.b)
                               + weights.z * (to.c - from.c);
                // It rides slightly in from the edges, so that a neighbour that folds over does not pass through it.
                weights = mix(weights, (float3)(1.0f / 3), 0.01f);
                float3 last_normal = unit_normal(to) * side;
                contact->ride = weights.x * to.a + weights.y * to.b + weights.z * to.c + last_normal * skin;
                // A triangle that folds over keeps the normal that it had at the contact.
                if (dot(last_normal, contact->normal) > 0.5f) contact->last_normal = last_normal;
                contact->lift = fmax(skin - side * height_above(now, normal, point), 0.0f);
                return true;
            }
        }
        early = late;
        height = next_height;
    }
    return false;
}

INLINE mask mesh_near(constant Mesh *self, Vec a, Vec b) {
    Vec centre = vec_of(self->centre);
    return path_overlaps(vec_sub(a, centre), vec_sub(b, centre), vload3(0, self->reach));
}

INLINE float skin_for_path(constant Mesh *self, float3 a, float3 b, bool deforms) {
    float skin = self->skin + 4e-6f * fmax(fmax(fabs(a.x), fabs(a.y)), fabs(a.z));
    if (deforms) skin += 2e-7f * distance(a, b);  // allows for the error of the bisection
    return skin;
}

// A GPU's neighbours reach their leaves at different times, and would wait for each other at every one. So they list
// several before they test any. A CPU tests each at once, since a contact shortens the rest of its walk.
#if SERIAL_TILES
#define LEAVES_AT_ONCE 1
#else
#define LEAVES_AT_ONCE 16
#endif

// Lists the triangles that the next calls of bvh_next would give, and returns how many they are.
INLINE int next_leaves(BvhWalk *walk, global const float4 *nodes, float t_max, int *leaves) {
    int count = 0, next = walk->next;
    while (next != BVH_DONE && count < LEAVES_AT_ONCE) {
        if (next >= BVH_INNER) next = bvh_descend(walk, nodes, next, t_max);
        if (next < BVH_INNER && next != BVH_DONE) {
            leaves[count++] = next - BVH_LEAF;
            next = bvh_pop(walk);
        }
    }
    walk->next = next;
    return count;
}

// The path runs from the fraction `elapsed` of the step to the fraction `until`.
static bool mesh_contact(constant Mesh *self, float3 a, float3 b, Contact *contact, MeshArrays arrays, float elapsed,
                         float until) {
    float skin = skin_for_path(self, a, b, arrays.earlier != 0);
    bool found = false;
    int leaves[LEAVES_AT_ONCE];
    BVH_WALK(walk, a, b - a, 2 * skin);
    while (walk.next != BVH_DONE) {
        int count = next_leaves(&walk, arrays.nodes, fmin(contact->when, 1.0f), leaves);
#pragma unroll 1
        for (int k = 0; k < count; k++) {
            Corners corners = corners_at(arrays.triangles, leaves[k]);
            if (!arrays.earlier) {
                found |= still_triangle_contact(corners, a, b, skin, contact);
                continue;
            }
            Corners earlier = corners_at(arrays.earlier, leaves[k]);
            Corners from = corners_between(earlier, corners, mix(self->shape_from, self->shape_to, elapsed));
            Corners to = corners_between(earlier, corners, mix(self->shape_from, self->shape_to, until));
            found |= moving_triangle_contact(from, to, a, b, skin, contact);
        }
    }
    return found;
}
