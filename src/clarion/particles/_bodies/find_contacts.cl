// Finds the contacts of each pair of solids, including those that are still a gap apart. A work-group takes a pair.
#include <clarion/bvh.h>
#include "contact.cl"

enum { PLANE, BOX, BALL, HOLLOW_BALL, CLOSED_MESH, THIN_MESH };
enum { CLOSED, SHEET, RIM };  // what a point lies on

#define POINT_BITS 11
#define ROLLING_RESISTANCE 0.02f  // times the friction and the smaller radius

typedef struct {
    float4 to_world[3], to_local[3];
    float4 velocity[3];  // of a collider that is no body, as a matrix of world positions
    float4 half_size;    // of a box, a ball or a mesh's bounds, or a plane's normal; w is the radius of a true ball
    float4 middle;       // of the bounds, in its own space; w is its radius in the world
    float4 surface;      // friction, bounce, and the most that `to_local` lengthens a vector
    int4 ids;            // its kind, its body or -1, its first point, and its number of points
} Solid;

typedef struct { float3 point, normal; float gap; } Touch;

static inline float3 mapped(global const float4 *m, float4 p) {
    return (float3)(dot(m[0], p), dot(m[1], p), dot(m[2], p));
}

static inline float3 mapped_point(global const float4 *m, float3 p) { return mapped(m, (float4)(p, 1)); }

static inline float3 world_normal(global const Solid *solid, float3 n) {
    return normalize(solid->to_local[0].xyz * n.x + solid->to_local[1].xyz * n.y + solid->to_local[2].xyz * n.z);
}

// The touch of a point in the world with the plane through a solid's own `foot`.
static inline Touch touch_plane(global const Solid *solid, float3 point, float3 foot, float3 normal) {
    Touch touch = {point, world_normal(solid, normal), 0};
    touch.gap = dot(point - mapped_point(solid->to_world, foot), touch.normal);
    return touch;
}

static inline Touch touch_box(global const Solid *box, float3 point, float3 own) {
    float3 half_size = box->half_size.xyz, foot = clamp(own, -half_size, half_size);
    global const float4 *rows = box->to_local;
    float3 per_metre = (float3)(length(rows[0].xyz), length(rows[1].xyz), length(rows[2].xyz));
    float3 beyond = (fabs(own) - half_size) / per_metre;
    float most = bvh_largest(beyond);
    if (most > 1e-4f * box->middle.w) return touch_plane(box, point, foot, (own - foot) / (per_metre * per_metre));
    float3 axis = beyond.z == most ? (float3)(0, 0, 1) : beyond.y == most ? (float3)(0, 1, 0) : (float3)(1, 0, 0);
    return touch_plane(box, point, copysign(half_size, own), copysign(axis, own));
}

static inline float3 triangle_normal(global const float4 *triangles, int triangle, float3 towards) {
    global const float4 *corners = triangles + 3 * triangle;
    float3 normal = normalize(cross(corners[1].xyz - corners[0].xyz, corners[2].xyz - corners[0].xyz));
    return dot(normal, towards) < 0 ? -normal : normal;
}

// `behind` is a place on the point's own side of the mesh. If it `is_anchor`, no wall may lie between the two.
// Only a point that `may_be_deep` is found beyond `reach`. A few are enough to part solids that start in each other.
static inline Touch touch_mesh(global const Solid *mesh, global const float4 *nodes, global const float4 *triangles,
                               float3 point, float3 own, float3 behind, bool is_anchor, bool may_be_deep, float reach) {
    Touch none = {point, (float3)0, INFINITY};
    reach *= mesh->surface.z;
    behind = mapped_point(mesh->to_local, behind);
    bool is_closed = mesh->ids.x == CLOSED_MESH;
    if (is_anchor && !is_closed) {
        BvhHit hit = bvh_segment(nodes, triangles, behind, own);
        if (hit.triangle >= 0) {
            float3 back = triangle_normal(triangles, hit.triangle, behind - own);
            return touch_plane(mesh, point, mix(behind, own, hit.t), back);
        }
    }
    float outside = bvh_largest(fabs(own - mesh->middle.xyz) - mesh->half_size.xyz);
    if (outside > reach) return none;
    BvhNearest nearest = bvh_closest(nodes, triangles, own, is_closed && may_be_deep ? INFINITY : reach);
    if (nearest.triangle < 0) return none;
    bool is_inside = is_closed && outside < 0 && bvh_contains(nodes, triangles, own);
    float3 away = is_inside ? nearest.point - own : own - nearest.point;
    if (nearest.distance < 2e-5f * bvh_largest(fabs(own) + mesh->half_size.xyz))  // rounding hides the direction
        away = triangle_normal(triangles, nearest.triangle, behind - own);
    return touch_plane(mesh, point, nearest.point, away);
}

// The touch of one of the first solid's points. A true ball's first point is its centre, and the others do not turn.
static inline Touch touch_of(global const Solid *first, global const Solid *second, global const float4 *points,
                             int index, global const float4 *nodes, global const float4 *triangles, float reach) {
    float4 place = points[2 * (first->ids.z + index)], facing = points[2 * (first->ids.z + index) + 1];
    float3 middle = mapped_point(first->to_world, first->middle.xyz);
    float3 point = mapped_point(first->to_world, place.xyz), outward = world_normal(first, facing.xyz);
    float3 anchor = mapped_point(first->to_world, place.xyz - facing.xyz * place.w);
    float radius = first->half_size.w;
    bool is_centre = radius > 0 && index == 0;
    if (radius > 0) point = is_centre ? middle : middle + facing.xyz * radius, anchor = middle, outward = facing.xyz;

    float3 own = mapped_point(second->to_local, point);
    int kind = second->ids.x;
    Touch touch;
    if (kind == PLANE)
        touch = touch_plane(second, point, (float3)0, second->half_size.xyz);
    else if (kind == BOX)
        touch = touch_box(second, point, own);
    else if (kind == BALL || kind == HOLLOW_BALL) {
        float3 ray = length(own) > 0 ? normalize(own) : (float3)(0, 0, 1);
        touch = touch_plane(second, point, ray * second->half_size.x, kind == BALL ? ray : -ray);
    } else {
        touch = touch_mesh(second, nodes, triangles, point, own, place.w > 0 ? anchor : middle,
                           place.w > 0 && !is_centre, index % 16 == 0, is_centre ? reach + radius : reach);
        touch.gap -= 0.004f * fmin(first->middle.w, second->middle.w);  // so that resting points keep their side
    }
    if (is_centre) {
        touch.point -= touch.normal * radius;
        touch.gap -= radius;
    } else if (kind != PLANE && kind != HOLLOW_BALL) {
        // A surface is pushed only from outside. Without this, a box would catch on the edges of what it slides over.
        float facing_it = -dot(touch.normal, outward);
        if (facing.w == CLOSED ? facing_it >= 0.1f : facing.w == RIM || fabs(facing_it) >= 0.3f) return touch;
        // Two bodies that start deep in each other may have no other contacts, so they part along their centres.
        bool is_deep = first->ids.y >= 0 && second->ids.y >= 0 && touch.gap < -0.15f * second->middle.w;
        float side = 1e-9f * (first->ids.y - second->ids.y);  // for when those coincide
        touch.normal = normalize(middle - mapped_point(second->to_world, second->middle.xyz) + (float3)(0, 0, side));
        if (!is_deep) touch.gap = INFINITY;
    }
    return touch;
}

static inline int bin_of(Touch touch, global const Solid *smaller) {
    float3 own = mapped_point(smaller->to_local, touch.point) - smaller->middle.xyz, size = fabs(touch.normal);
    int axis = size.z >= fmax(size.x, size.y) ? 2 : size.y >= size.x;
    float along = axis == 2 ? touch.normal.z : axis == 1 ? touch.normal.y : touch.normal.x;
    return (2 * axis + (along > 0)) * 8 + (own.x > 0) + 2 * (own.y > 0) + 4 * (own.z > 0);
}

// The least wins its bin: the deepest, and of those that are nearly as deep the outermost, which supports best.
static inline uint rank_of(Touch touch, global const Solid *smaller, int index) {
    float3 middle = mapped_point(smaller->to_world, smaller->middle.xyz), out = touch.point - middle;
    float score = (touch.gap - 0.01f * length(cross(out, touch.normal))) / smaller->middle.w;
    return (uint)((score / (1 + fabs(score)) + 1) * 0.999f * (1 << (31 - POINT_BITS))) << POINT_BITS | index;
}

static inline Contact contact_of(Touch touch, global const Solid *first, global const Solid *second,
                                 global const Body *bodies, int bin, float gentle) {
    int a = first->ids.y, b = second->ids.y;
    float size = fmin(first->middle.w, second->middle.w), friction = fmax(first->surface.x, second->surface.x);
    float3 far_point = touch.point - touch.normal * touch.gap;
    float3 arm = a < 0 ? 0 : touch.point - bodies[a].centre.xyz;
    float3 other_arm = b < 0 ? 0 : far_point - bodies[b].centre.xyz;
    float3 drift = mapped_point(first->velocity, touch.point) - mapped_point(second->velocity, far_point);
    float3 relative = drift;
    if (a >= 0) relative += velocity_at(bodies[a].free, arm);
    if (b >= 0) relative -= velocity_at(bodies[b].free, other_arm);
    float closing = -dot(relative, touch.normal);
    float rebound = closing > gentle ? fmin(first->surface.y, second->surface.y) * closing : -1;
    Contact contact = {
        (float4)(touch.normal, touch.gap), (float4)(arm, friction), (float4)(other_arm, rebound),
        (float4)(drift, 0.001f * size), (float4)0, (float4)(0, 0, 0, ROLLING_RESISTANCE * friction * size),
        (int4)(a, b, bin, 0)};
    return contact;
}

// `timing` is this step's length over the last one's, the widest gap of interest, and the least speed to bounce.
kernel void find_contacts(global const Solid *solids, global const Body *bodies, global const float4 *points,
                          global const Pair *pairs, global const Contact *earlier, global const int *earlier_counts,
                          global Contact *contacts, global int *counts, float3 timing, int first_pair,
                          global const float4 *nodes, global const float4 *triangles) {
    local uint best[BINS];
    int index = first_pair + get_group_id(0), item = get_local_id(0), items = get_local_size(0);
    Pair pair = pairs[index];
    global const Solid *first = solids + pair.first, *second = solids + pair.second;
    global const Solid *smaller = first->middle.w <= second->middle.w ? first : second;
    float reach = timing.y + 0.05f * smaller->middle.w;
    for (int bin = item; bin < BINS; bin += items) best[bin] = UINT_MAX;
    barrier(CLK_LOCAL_MEM_FENCE);
    int count = first->half_size.w > 0 && second->ids.x < CLOSED_MESH ? 1 : first->ids.w;
    for (int point = item; point < count; point += items) {
        Touch touch = touch_of(first, second, points, point, nodes, triangles, reach);
        if (touch.gap < reach) atomic_min(best + bin_of(touch, smaller), rank_of(touch, smaller, point));
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int bin = item; bin < BINS; bin += items) {
        int place = 0;
        for (int before = 0; before < bin; before++) place += best[before] != UINT_MAX;
        if (bin == BINS - 1) counts[index] = place + (best[bin] != UINT_MAX);
        if (best[bin] == UINT_MAX) continue;
        Touch touch = touch_of(first, second, points, best[bin] & ((1 << POINT_BITS) - 1), nodes, triangles, reach);
        Contact contact = contact_of(touch, first, second, bodies, bin, timing.z);
        for (int k = 0; pair.earlier >= 0 && k < earlier_counts[pair.earlier]; k++) {
            global const Contact *last = earlier + pair.earlier * BINS + k;
            if (last->ids.z != bin || last->other_arm.w >= 0) continue;  // an impact's impulse does not last
            float3 rub = last->impulse.xyz - touch.normal * dot(last->impulse.xyz, touch.normal);
            contact.impulse = (float4)(rub, last->impulse.w) * timing.x;
        }
        contacts[index * BINS + place] = contact;
    }
}
