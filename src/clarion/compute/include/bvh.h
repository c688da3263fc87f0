// Queries on a clarion.geometry.BVH. Pass its .nodes and .triangles to the kernel as global const float4 *.
//
//     BVH_WALK(walk, origin, direction, padding);
//     for (int i; (i = bvh_next(&walk, nodes, t_max)) >= 0;) { ... triangles[3 * i + corner].xyz ... }
//
// A walk only points to its stack, so that the rest of it can stay in registers. BVH_WALK declares both, for the
// enclosing block, which is why it is a macro.
// Triangles are numbered in leaf order here; bvh_original gives the mesh's own number.
#pragma once

// Each level of the tree uses up one of a code's 32 bits or an index's 28, and pushes at most one entry.
#define BVH_STACK 60

// A node is four float4s: the centre and the half size of each child's box. A centre's w holds the child, as one of
// these plus an index. Read as floats they are ordinary numbers, as denormal lanes slow a CPU's vector arithmetic.
#define BVH_INNER 0x40000000
#define BVH_LEAF 0x20000000
#define BVH_DONE (BVH_LEAF - 1)

// Boxes grow by this share of their largest coordinate, and of the origin's, to cover the rounding of every test.
#define BVH_SLACK 0x1p-20f

static inline float bvh_largest(float3 v) { return max(max(v.x, v.y), v.z); }
static inline float bvh_smallest(float3 v) { return min(min(v.x, v.y), v.z); }
static inline float bvh_dot(float3 a, float3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static inline bool bvh_finite(float3 v) { return fabs(v.x) + fabs(v.y) + fabs(v.z) <= FLT_MAX; }

static inline int bvh_original(global const float4 *triangles, int triangle) {
    return as_int(triangles[3 * triangle].w);
}

// ---- Walking along a ray

typedef struct {
    float3 inverse, offset, margin;  // a plane at x is met at t = x * inverse + offset, give or take margin
    int next, depth;
    private int *stack;
} BvhWalk;

#define BVH_WALK(walk, origin, direction, padding) \
    int walk##_bvh_stack[BVH_STACK];               \
    BvhWalk walk = bvh_start(walk##_bvh_stack, origin, direction, padding)

static inline BvhWalk bvh_start(private int *stack, float3 origin, float3 direction, float padding) {
    // Bending the ray by less than the slack keeps infinities, and so NaNs, out of the slab test.
    float3 size = fabs(direction);
    float least = max(bvh_largest(size) * 0x1p-30f, 1e-20f);
    BvhWalk walk;
    walk.inverse = 1.0f / (size < least ? (float3)(least) : direction);
    walk.offset = -origin * walk.inverse;
    padding = padding < 1e15f ? padding : 1e15f;
    walk.margin = (padding + BVH_SLACK * (padding + bvh_largest(fabs(origin)))) * fabs(walk.inverse);
    walk.next = bvh_finite(origin) && bvh_finite(direction) ? BVH_INNER : BVH_DONE;
    walk.depth = 0;
    walk.stack = stack;
    return walk;
}

static inline int bvh_pop(BvhWalk *walk) { return walk->depth ? walk->stack[--walk->depth] : BVH_DONE; }

// Where the ray enters and leaves a box, within [0, t_max].
static inline float2 bvh_span(const BvhWalk *walk, float3 centre, float3 half_size, float t_max) {
    float3 middle = centre * walk->inverse + walk->offset;
    float3 reach = half_size * fabs(walk->inverse) + walk->margin;
    return (float2)(max(bvh_largest(middle - reach), 0.0f), min(bvh_smallest(middle + reach), t_max));
}

// One step down from an inner node: to the nearer child that the ray meets, or else to the top of the stack.
static inline int bvh_descend(BvhWalk *walk, global const float4 *nodes, int inner, float t_max) {
    global const float4 *node = nodes + 4 * (inner - BVH_INNER);
    float4 left = node[0], left_size = node[1], right = node[2], right_size = node[3];
    float2 in_left = bvh_span(walk, left.xyz, left_size.xyz, t_max);
    float2 in_right = bvh_span(walk, right.xyz, right_size.xyz, t_max);
    bool meets_left = in_left.x <= in_left.y, meets_right = in_right.x <= in_right.y;
    bool right_first = meets_right & (!meets_left | (in_right.x < in_left.x));
    int next = right_first ? as_int(right.w) : as_int(left.w);
    if (meets_left & meets_right)
        walk->stack[walk->depth++] = right_first ? as_int(left.w) : as_int(right.w);
    else if (!(meets_left | meets_right))
        next = bvh_pop(walk);
    return next;
}

// The next triangle whose padded box the ray may meet for t in [0, t_max], roughly nearest first, or -1 at the end.
// t_max may shrink between calls; a triangle that was already on the stack is then still given.
static inline int bvh_next(BvhWalk *walk, global const float4 *nodes, float t_max) {
    int next = walk->next;
    while (next >= BVH_INNER) next = bvh_descend(walk, nodes, next, t_max);
    walk->next = bvh_pop(walk);
    return next - BVH_LEAF;
}

// ---- Rays and segments

// The point is origin + t * direction, and also (1 - uv.x - uv.y) * a + uv.x * b + uv.y * c. A miss has triangle -1.
typedef struct { float t; int triangle; float2 uv; } BvhHit;

// Shears space so that the ray runs from 0 along +z, as in Woop, Benthin and Wald's watertight test.
typedef struct { float3 origin, x, y, z; } BvhShear;

static inline BvhShear bvh_shear(float3 origin, float3 direction) {
    float3 size = fabs(direction), across = (float3)(1, 0, 0), up = (float3)(0, 1, 0);
    bool along_x = size.x > size.y && size.x > size.z, along_y = !along_x && size.y > size.z;
    float3 turned = along_x ? direction.yzx : along_y ? direction.zxy : direction;
    float3 ahead = (float3)(-turned.x, -turned.y, 1.0f) / turned.z;
    BvhShear shear;
    shear.origin = origin;
    shear.x = along_x ? ahead : along_y ? up : across;
    shear.y = along_x ? across : along_y ? ahead : up;
    shear.z = along_x ? up : along_y ? across : ahead;
    return shear;
}

// Explicit fma leaves the compiler no choice, so a vertex lands on the same spot for each triangle that shares it.
static inline float3 bvh_sheared(const BvhShear *shear, float3 vertex) {
    float3 v = vertex - shear->origin;
    return fma((float3)(v.x), shear->x, fma((float3)(v.y), shear->y, v.z * shear->z));
}

// a * b - c * d by Kahan's method, whose sign is exact.
static inline float3 bvh_difference(float3 a, float3 b, float3 c, float3 d) {
    float3 rounded = c * d;
    return fma(a, b, -rounded) + fma(-c, d, rounded);
}

static inline float3 bvh_cross(float3 a, float3 b) { return bvh_difference(a.yzx, b.zxy, a.zxy, b.yzx); }

// Records the triangle in hit if the ray meets either side of it, edges included, for t in [0, hit->t].
static inline bool bvh_intersect(const BvhShear *shear, global const float4 *triangles, int triangle, BvhHit *hit) {
    global const float4 *corners = triangles + 3 * triangle;
    float3 a = bvh_sheared(shear, corners[0].xyz), b = bvh_sheared(shear, corners[1].xyz);
    float3 c = bvh_sheared(shear, corners[2].xyz);
    float3 weights = bvh_cross((float3)(a.x, b.x, c.x), (float3)(a.y, b.y, c.y));
    if (bvh_smallest(weights) < 0 && bvh_largest(weights) > 0) return false;
    float total = weights.x + weights.y + weights.z;
    if (total == 0) return false;
    weights /= total;
    float t = bvh_dot(weights, (float3)(a.z, b.z, c.z));
    if (!(t >= 0 && t <= hit->t)) return false;
    hit->t = t;
    hit->triangle = triangle;
    hit->uv = weights.yz;
    return true;
}

static inline BvhHit bvh_trace(global const float4 *nodes, global const float4 *triangles, float3 origin,
                               float3 direction, float t_max, bool any_will_do) {
    BvhHit hit = {t_max, -1, (float2)(0)};
    if (bvh_largest(fabs(direction)) == 0) return hit;
    BvhShear shear = bvh_shear(origin, direction);
    BVH_WALK(walk, origin, direction, 0.0f);
    for (int triangle; (triangle = bvh_next(&walk, nodes, hit.t)) >= 0;)
        if (bvh_intersect(&shear, triangles, triangle, &hit) && any_will_do) break;
    return hit;
}

// The first hit for t in [0, t_max]. The direction may have any length; one of zero hits nothing. A miss keeps t_max.
static inline BvhHit bvh_ray(global const float4 *nodes, global const float4 *triangles, float3 origin,
                             float3 direction, float t_max) {
    return bvh_trace(nodes, triangles, origin, direction, t_max, false);
}

static inline bool bvh_occluded(global const float4 *nodes, global const float4 *triangles, float3 origin,
                                float3 direction, float t_max) {
    return bvh_trace(nodes, triangles, origin, direction, t_max, true).triangle >= 0;
}

// The first hit, with t from 0 at start to 1 at end.
static inline BvhHit bvh_segment(global const float4 *nodes, global const float4 *triangles, float3 start, float3 end) {
    return bvh_ray(nodes, triangles, start, end - start, 1.0f);
}

// ---- Inside or outside

// Whether a ray crosses the mesh an odd number of times. One that meets an edge or a vertex exactly is treated as if
// moved aside by (e, e * e) for a vanishing e, so that each crossing counts once.
static inline bool bvh_crosses_oddly(global const float4 *nodes, global const float4 *triangles, float3 origin,
                                     float3 direction) {
    bool odd = false;
    BvhShear shear = bvh_shear(origin, direction);
    BVH_WALK(walk, origin, direction, 0.0f);
    for (int triangle; (triangle = bvh_next(&walk, nodes, FLT_MAX)) >= 0;) {
        global const float4 *corners = triangles + 3 * triangle;
        float3 a = bvh_sheared(&shear, corners[0].xyz), b = bvh_sheared(&shear, corners[1].xyz);
        float3 c = bvh_sheared(&shear, corners[2].xyz);
        float3 x = (float3)(a.x, b.x, c.x), y = (float3)(a.y, b.y, c.y), weights = bvh_cross(x, y);
        float3 sides = weights != 0.0f ? weights : y.yzx != y.zxy ? y.yzx - y.zxy : x.zxy - x.yzx;
        float height = bvh_dot(weights, (float3)(a.z, b.z, c.z));
        odd ^= (bvh_smallest(sides) > 0 && height > 0) || (bvh_largest(sides) < 0 && height < 0);
    }
    return odd;
}

// One ray settles it for a closed mesh. The vote of three also forgives cracks and small holes.
static inline bool bvh_contains(global const float4 *nodes, global const float4 *triangles, float3 point) {
    int votes = 0;
    for (int axis = 0; axis < 2 || (axis == 2 && votes == 1); axis++)
        votes += bvh_crosses_oddly(nodes, triangles, point, (float3)(axis == 0, axis == 1, axis == 2));
    return votes >= 2;
}

// ---- Closest points

static inline float bvh_squared(float3 v) { return bvh_dot(v, v); }

static inline float3 bvh_closest_on_edge(float3 p, float3 a, float3 b) {
    float3 edge = b - a;
    float along = bvh_dot(p - a, edge), whole = bvh_squared(edge);
    return along <= 0 ? a : along >= whole ? b : a + edge * (along / whole);
}

static inline float3 bvh_closest_on_triangle(float3 p, float3 a, float3 b, float3 c) {
    float3 normal = bvh_cross(b - a, c - a);
    float size = bvh_largest(fabs(normal));
    if (size > 1e-30f) {
        normal *= 1.0f / size;
        float3 sides = (float3)(bvh_dot(cross(b - a, p - a), normal), bvh_dot(cross(c - b, p - b), normal),
                                bvh_dot(cross(a - c, p - c), normal));
        if (bvh_smallest(sides) >= 0) {
            float3 foot = p - normal * (bvh_dot(p - a, normal) / bvh_squared(normal));
            // Rounding can pass a point that lies beyond the tip of a needle.
            return clamp(foot, min(min(a, b), c), max(max(a, b), c));
        }
    }
    float3 best = bvh_closest_on_edge(p, a, b), other = bvh_closest_on_edge(p, b, c);
    if (bvh_squared(other - p) < bvh_squared(best - p)) best = other;
    other = bvh_closest_on_edge(p, c, a);
    return bvh_squared(other - p) < bvh_squared(best - p) ? other : best;
}

// With nothing in reach, triangle is -1, point is the one asked about and distance is the limit.
typedef struct { float3 point; float distance; int triangle; } BvhNearest;

static inline float bvh_squared_gap(float3 p, float3 centre, float3 half_size) {
    return bvh_squared(max(fabs(p - centre) - half_size, 0.0f));
}

static inline BvhNearest bvh_closest(global const float4 *nodes, global const float4 *triangles, float3 p,
                                     float max_distance) {
    BvhNearest nearest = {p, max_distance, -1};
    float best = fmin(max_distance * max_distance, 1e34f);  // below the gap to an empty box
    int stack[BVH_STACK], depth = 0, next = bvh_finite(p) && max_distance >= 0 ? BVH_INNER : BVH_DONE;
    float gaps[BVH_STACK];
    while (next != BVH_DONE) {
        if (next >= BVH_INNER) {
            global const float4 *node = nodes + 4 * (next - BVH_INNER);
            float4 left = node[0], right = node[2];
            float to_left = bvh_squared_gap(p, left.xyz, node[1].xyz);
            float to_right = bvh_squared_gap(p, right.xyz, node[3].xyz);
            if (max(to_left, to_right) <= best) {
                gaps[depth] = max(to_left, to_right);
                stack[depth++] = to_right < to_left ? as_int(left.w) : as_int(right.w);
            }
            next = to_right < to_left ? as_int(right.w) : as_int(left.w);
            if (min(to_left, to_right) <= best) continue;
        } else {
            global const float4 *corners = triangles + 3 * (next - BVH_LEAF);
            float3 point = bvh_closest_on_triangle(p, corners[0].xyz, corners[1].xyz, corners[2].xyz);
            if (bvh_squared(point - p) <= best) {
                best = bvh_squared(point - p);
                nearest.point = point;
                nearest.triangle = next - BVH_LEAF;
            }
        }
        while (depth && gaps[depth - 1] > best) depth--;
        next = depth ? stack[--depth] : BVH_DONE;
    }
    if (nearest.triangle >= 0) nearest.distance = sqrt(best);
    return nearest;
}
