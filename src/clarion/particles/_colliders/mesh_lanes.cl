// Finds the first contact of each path in a CPU's batch with a rigid mesh. It treats a triangle as the same slab, with
// the same margins, as mesh_contact.cl does for one path.
//
// The paths go down a wide BVH together, breadth first, so that no branch depends on a box. That leaves a list of
// candidate pairs of a path and a triangle, which are then tested one to a lane.
#pragma once
#include "mesh_contact.cl"
#include "wide_tree.cl"

#define MOST_PAIRS (32 * LANES)  // with nodes, and with triangles; paths that need more take the scalar walk

typedef struct { Vec a, b, c; } LaneCorners;
typedef struct { lane when, lift; Vec normal; } LaneContact;

INLINE lane absolute(lane v) { return WIDE(as_float)(WIDE(as_int)(v) & 0x7fffffff); }
INLINE lane max_norm(Vec v) { return greater(greater(absolute(v.x), absolute(v.y)), absolute(v.z)); }
INLINE Vec vec_unit(Vec v) { return vec_scale(v, 1.0f / native_sqrt(greater(vec_dot(v, v), 1e-37f))); }

// GATHER(ROW, axis) makes a lane of one component of the float4s ROW(0), ROW(1) and so on, by transposing them.
typedef struct { float8 x, y, z, w; } Columns;
INLINE Columns transposed(float8 a, float8 b, float8 c, float8 d) {
#define LOW(a, b) (float8)(a.s0, b.s0, a.s1, b.s1, a.s4, b.s4, a.s5, b.s5)
#define HIGH(a, b) (float8)(a.s2, b.s2, a.s3, b.s3, a.s6, b.s6, a.s7, b.s7)
    float8 ac = LOW(a, c), bd = LOW(b, d), ca = HIGH(a, c), db = HIGH(b, d);
    Columns columns = {LOW(ac, bd), HIGH(ac, bd), LOW(ca, db), HIGH(ca, db)};
    return columns;
}
#define EIGHT_ROWS(ROW, k)                                                      \
    transposed((float8)(ROW(k), ROW(k + 4)), (float8)(ROW(k + 1), ROW(k + 5)), \
               (float8)(ROW(k + 2), ROW(k + 6)), (float8)(ROW(k + 3), ROW(k + 7)))
#if LANES == 8
#define GATHER(ROW, axis) EIGHT_ROWS(ROW, 0).axis
#else
#define GATHER(ROW, axis) (lane)(EIGHT_ROWS(ROW, 0).axis, EIGHT_ROWS(ROW, 8).axis)
#endif
#define GATHER_VEC(ROW) vec(GATHER(ROW, x), GATHER(ROW, y), GATHER(ROW, z))

INLINE LaneCorners lane_corners(global const float4 *triangles, const uint *index) {
#define CORNER_A(k) triangles[3 * (size_t)index[k]]
#define CORNER_B(k) triangles[3 * (size_t)index[k] + 1]
#define CORNER_C(k) triangles[3 * (size_t)index[k] + 2]
    LaneCorners corners = {GATHER_VEC(CORNER_A), GATHER_VEC(CORNER_B), GATHER_VEC(CORNER_C)};
    return corners;
}

// a b - c d without cancellation, by Kahan's algorithm (Jeannerod, Louvet and Muller 2013).
INLINE lane exact_difference(lane a, lane b, lane c, lane d) { return fma(a, b, -(c * d)) - fma(c, d, -(c * d)); }

INLINE Vec lane_normal(LaneCorners corners) {
    Vec u = vec_sub(corners.b, corners.a), v = vec_sub(corners.c, corners.a);
    Vec normal = vec(exact_difference(u.y, v.z, u.z, v.y), exact_difference(u.z, v.x, u.x, v.z),
                     exact_difference(u.x, v.y, u.y, v.x));
    lane largest = max_norm(normal);
    return vec_unit(vec_scale(normal, largest > 1e-30f ? 1.0f / largest : (lane)0.0f));
}

// Narrows [enters, leaves] to where the segment from `first` to `last` is inside the edge from `p` to `q`.
INLINE void clip_to_edge(Vec p, Vec q, Vec normal, Vec first, Vec last, lane margin, lane *enters, lane *leaves) {
    Vec inward = vec_cross(normal, vec_sub(q, p));
    margin *= vec_length(inward);
    lane from = vec_dot(vec_sub(first, p), inward) + margin, to = vec_dot(vec_sub(last, p), inward) + margin;
    lane crossing = from / (from - to);
    *enters = from < 0.0f ? (to < 0.0f ? (lane)2.0f : greater(crossing, *enters)) : *enters;
    *leaves = to < 0.0f ? lesser(crossing, *leaves) : *leaves;
}

INLINE mask spans_meet(lane first, lane last, lane a, lane b, lane c, lane margin) {
    return (greater(first, last) >= lesser(lesser(a, b), c) - margin)
         & (lesser(first, last) <= greater(greater(a, b), c) + margin);
}

// Returns the fraction of each path at which it meets its triangle, or 2 if it does not.
INLINE lane contact_times(LaneCorners corners, Vec a, Vec b, lane skin) {
    Vec normal = lane_normal(corners);
    lane from = vec_dot(vec_sub(a, corners.a), normal), to = vec_dot(vec_sub(b, corners.a), normal);
    to = from < 0.0f ? -to : to;
    from = absolute(from);
    mask meets = (to < 0.5f * skin) & (to < from);
    if (!ANY(meets)) return 2.0f;
    lane per_height = 1.0f / (from - to), enters = 0.0f, leaves = 1.0f;
    lane nears = greater((from - skin) * per_height, 0.0f), crosses = lesser(from * per_height, 1.0f);
    Vec first = vec_mix(a, b, nears), last = vec_mix(a, b, crosses);
    meets &= spans_meet(first.x, last.x, corners.a.x, corners.b.x, corners.c.x, 2 * skin)
             & spans_meet(first.y, last.y, corners.a.y, corners.b.y, corners.c.y, 2 * skin)
             & spans_meet(first.z, last.z, corners.a.z, corners.b.z, corners.c.z, 2 * skin);
    clip_to_edge(corners.a, corners.b, normal, first, last, 0.25f * skin, &enters, &leaves);
    clip_to_edge(corners.b, corners.c, normal, first, last, 0.25f * skin, &enters, &leaves);
    clip_to_edge(corners.c, corners.a, normal, first, last, 0.25f * skin, &enters, &leaves);
    return meets & (enters <= leaves) ? nears + (crosses - nears) * enters : (lane)2.0f;
}

// The paths as rays for the slab test of a box, with the same terms for each axis as `bvh_start` computes.
typedef struct { lane inverse[3], offset[3], margin[3]; } LaneRays;

INLINE void set_ray_axis(LaneRays *rays, int axis, lane origin, lane direction, lane least, lane padding) {
    lane inverse = 1.0f / (absolute(direction) < least ? least : direction);
    rays->inverse[axis] = inverse;
    rays->offset[axis] = -origin * inverse;
    rays->margin[axis] = padding * absolute(inverse);
}

// Returns the flags of the children whose boxes the k-th path meets.
INLINE uint children_met(global const WideNode *node, const LaneRays *rays, uint k) {
    float8 enters = 0.0f, leaves = 1.0f;
#pragma unroll
    for (int axis = 0; axis < 3; axis++) {
        float8 inverse = FLOAT_OF(rays->inverse[axis], k);
        float8 middle = node->centre[axis] * inverse + FLOAT_OF(rays->offset[axis], k);
        float8 reach = node->half_size[axis] * as_float8(as_int8(inverse) & 0x7fffffff)
                     + FLOAT_OF(rays->margin[axis], k);
        enters = middle - reach > enters ? middle - reach : enters;
        leaves = middle + reach < leaves ? middle + reach : leaves;
    }
    uint8 flags = node->flag & as_uint8(enters <= leaves);
    uint4 four = flags.lo | flags.hi;
    four |= four.zwxy;
    return (four | four.yxwz).x;
}

// A pair is one uint. Its low bits are a lane, and its high bits are the offset of the word in the tree that holds a
// child's index. The tree's first word is 0, which is also the index of the root.
#define PAIR_LANE(pair) ((pair) % LANES)
#define PAIR_CHILD(tree, pair) (((global const uint *)(tree))[(pair) / LANES])

// Lists the triangles that the paths may hit, and returns how many. Adds the lanes that overflow to `unsettled`.
INLINE uint find_pairs(global const WideTree *tree, const LaneRays *rays, mask walks, uint *pairs, mask *unsettled) {
    uint queue[MOST_PAIRS + 8], met[MOST_PAIRS], next = 0, end = 0, count = 0;
#pragma unroll
    for (uint k = 0; k < LANES; k++) queue[end] = k, end += UINT_OF(walks, k) & 1;
    while (next < end && (end | count) < MOST_PAIRS) {
        // A level is tested before any of it is acted on, so that no test waits for the stores of the one before.
        uint level_end = end;
        for (uint i = next; i < level_end; i++) {
            uint node = PAIR_CHILD(tree, queue[i]), k = PAIR_LANE(queue[i]);
            met[i] = children_met(tree->nodes + node, rays, k);
            queue[i] = ((global const uint *)&tree->nodes[node].child - (global const uint *)tree) * LANES + k;
        }
        for (; next < level_end && (end | count) < MOST_PAIRS; next++) {
            uint nodes = met[next] & 255, leaves = met[next] >> 8, first = queue[next];
            vstore8(tree->set_bits[nodes] * LANES + first, 0, queue + end);
            vstore8(tree->set_bits[leaves] * LANES + first, 0, pairs + count);
            end += popcount(nodes);
            count += popcount(leaves);
        }
    }
    for (; next < end; next++) UINT_OF(*unsettled, PAIR_LANE(queue[next])) = -1;
    return count;
}

// Replaces `contact` in the lanes that meet this mesh earlier, and returns those lanes.
static mask mesh_contacts(constant Mesh *self, const Vec *from, const Vec *to, mask walks, LaneContact *contact,
                          mask *unsettled, global const WideTree *tree, global const float4 *triangles) {
    Vec a = *from, b = *to, path = vec_sub(b, a);
    lane size = max_norm(a), skin = self->skin + 4e-6f * size, longest = max_norm(path);
    mask ordinary = (size < 1e15f) & (vec_dot(path, path) < 1e30f);
    *unsettled |= walks & !ordinary;
    lane least = greater(longest * 0x1p-30f, 1e-20f), padding = 2 * skin + BVH_SLACK * (2 * skin + size);
    LaneRays rays;
    set_ray_axis(&rays, 0, a.x, path.x, least, padding);
    set_ray_axis(&rays, 1, a.y, path.y, least, padding);
    set_ray_axis(&rays, 2, a.z, path.z, least, padding);
    uint pairs[MOST_PAIRS + 8 + LANES], count = find_pairs(tree, &rays, walks & ordinary, pairs, unsettled);
    if (!count) return 0;
    WIDE(vstore)((ulane)pairs[0], 0, pairs + count);

    float4 starts[LANES], ends[LANES];
    ulong earliest[LANES];  // a time in the high half and its triangle in the low half, so that `min` finds both
#pragma unroll
    for (int k = 0; k < LANES; k++) {
        starts[k] = (float4)(vec_get(&a, k), FLOAT_OF(skin, k));
        ends[k] = (float4)(vec_get(&b, k), 0);
        earliest[k] = upsample(as_uint(2.0f), 0u);
    }
    uint index[LANES];
    for (const uint *pair = pairs; pair < pairs + count; pair += LANES) {
#pragma unroll
        for (int k = 0; k < LANES; k++) index[k] = PAIR_CHILD(tree, pair[k]);
#define START(k) starts[PAIR_LANE(pair[k])]
#define END(k) ends[PAIR_LANE(pair[k])]
        LaneCorners corners = lane_corners(triangles, index);
        lane when = absolute(contact_times(corners, GATHER_VEC(START), GATHER_VEC(END), GATHER(START, w)));
        if (!ANY(when < 2.0f)) continue;
#pragma unroll
        for (int k = 0; k < LANES; k++)
            earliest[PAIR_LANE(pair[k])] = min(earliest[PAIR_LANE(pair[k])], upsample(UINT_OF(when, k), index[k]));
    }
    lane when;
#pragma unroll
    for (int k = 0; k < LANES; k++) index[k] = earliest[k], UINT_OF(when, k) = earliest[k] >> 32;
    mask earlier = when < contact->when;
    if (!ANY(earlier)) return 0;

    LaneCorners corners = lane_corners(triangles, index);
    Vec normal = lane_normal(corners);
    lane high = vec_dot(vec_sub(a, corners.a), normal), low = vec_dot(vec_sub(b, corners.a), normal);
    lane side = high < 0.0f ? (lane)-1.0f : (lane)1.0f;
    contact->when = earlier ? when : contact->when;
    contact->normal = vec_choose(earlier, vec_scale(normal, side), contact->normal);
    contact->lift = earlier ? greater(skin - side * (high + (low - high) * when), 0.0f) : contact->lift;
    return earlier;
}
