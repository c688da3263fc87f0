// Builds Karras's radix tree over triangles sorted along a Morton curve. Each node covers a run of leaves, so its
// boxes come from a pyramid of boxes over runs of FAN, FAN^2, ... leaves, and no work-item waits for another.
#include <clarion/bvh.h>

typedef struct { float3 low, high; } Box;

static inline Box empty_box(void) {
    Box box = {(float3)(FLT_MAX), (float3)(-FLT_MAX)};
    return box;
}

static inline void grow(Box *box, global const float4 *boxes, int index) {
    box->low = min(box->low, boxes[2 * index].xyz);
    box->high = max(box->high, boxes[2 * index + 1].xyz);
}

static inline void store(Box box, global float4 *boxes, int index) {
    boxes[2 * index] = (float4)(box.low, 0);
    boxes[2 * index + 1] = (float4)(box.high, 0);
}

kernel void copy_vertices(int count, global const void *source, int stride, global float *vertices) {
    size_t i = get_global_id(0);
    if (i < count) vstore3(vload3(0, (global const float *)source + i * stride), i, vertices);
}

// Copies one pose of a triangle, and says whether it is within the limit, which a NaN is not.
static inline bool place(global const float *vertices, uint3 indices, uint original, global float4 *corners, Box *box) {
    float3 a = vload3(indices.x, vertices), b = vload3(indices.y, vertices), c = vload3(indices.z, vertices);
    corners[0] = (float4)(a, as_float(original));
    corners[1] = (float4)(b, 0);
    corners[2] = (float4)(c, 0);
    box->low = min(box->low, min(min(a, b), c));
    box->high = max(box->high, max(max(a, b), c));
    return all((fabs(a) <= MAX_COORDINATE) & (fabs(b) <= MAX_COORDINATE) & (fabs(c) <= MAX_COORDINATE));
}

// If `order` is null, triangles keep the mesh's order. If `earlier` is null, there is only one pose.
kernel void place_leaves(int count, global const uint *indices, global const uint *order, global const float *now,
                         global float4 *triangles, global const float *before, global float4 *earlier,
                         global float4 *boxes) {
    int i = get_global_id(0);
    if (i >= count) return;
    uint original = order ? order[i] : i;
    uint3 corners = vload3(original, indices);
    Box box = empty_box();
    bool usable = place(now, corners, original, triangles + 3 * i, &box);
    if (earlier) usable &= place(before, corners, original, earlier + 3 * i, &box);
    if (!usable) box = empty_box();
    store(box, boxes, i);
}

// Fills the next level of the pyramid from the `count` boxes at `start`.
kernel void merge_boxes(int start, int count, global float4 *boxes) {
    int i = get_global_id(0);
    if (i * FAN >= count) return;
    Box box = empty_box();
    for (int k = i * FAN; k < min(i * FAN + FAN, count); k++) grow(&box, boxes, start + k);
    store(box, boxes, start + count + i);
}

// Each bit of the code halves the cell's longest side, so a flat or long mesh wastes no bits on its thin axes.
kernel void encode(int count, global const float4 *boxes, int top, global uint *codes, global uint *order) {
    int i = get_global_id(0);
    if (i >= count) return;
    float3 low = boxes[2 * top].xyz, cell = boxes[2 * top + 1].xyz - low;
    float3 within = (boxes[2 * i].xyz + boxes[2 * i + 1].xyz) * 0.5f - low;
    uint code = 0;
    for (int bit = 0; bit < 32; bit++) {
        bool upper;
#define HALVE(axis) (cell.axis *= 0.5f, upper = within.axis >= cell.axis, within.axis -= upper ? cell.axis : 0.0f)
        if (cell.x >= cell.y && cell.x >= cell.z) HALVE(x);
        else if (cell.y >= cell.z) HALVE(y);
        else HALVE(z);
        code = code << 1 | upper;
    }
    codes[i] = code;
    order[i] = i;
}

// How many leading bits two leaves share. If their codes are equal, the bits of their indices follow on.
static inline int shared_bits(global const uint *codes, int count, int i, int j) {
    if (j < 0 || j >= count) return -1;
    uint differing = codes[i] ^ codes[j];
    return differing ? clz(differing) : 32 + clz((uint)(i ^ j));
}

// The farthest leaf from i, on one side, that shares more than these bits with it.
static inline int farthest(global const uint *codes, int count, int i, int side, int bits) {
    int bound = 1, reach = 0;
    while (shared_bits(codes, count, i, i + side * bound) > bits) reach = bound, bound *= 2;
    for (int step = reach / 2; step; step /= 2)
        if (shared_bits(codes, count, i, i + side * (reach + step)) > bits) reach += step;
    return i + side * reach;
}

// Node i has leaf i at one end. Its children cover the leaves [x, y) and [y, z) of its run.
kernel void find_runs(int count, global const uint *codes, global int4 *runs) {
    int i = get_global_id(0);
    if (i >= max(count - 1, 1)) return;
    if (count < 2) {
        runs[0] = (int4)(0, count, count, 0);
        return;
    }
    int side = shared_bits(codes, count, i, i + 1) > shared_bits(codes, count, i, i - 1) ? 1 : -1;
    int end = farthest(codes, count, i, side, shared_bits(codes, count, i, i - side));
    int split = farthest(codes, count, i, side, shared_bits(codes, count, i, end)) + (side > 0);
    runs[i] = (int4)(min(i, end), split, max(i, end) + 1, 0);
}

static inline Box box_of_run(global const float4 *boxes, int count, int first, int end) {
    Box box = empty_box();
    for (int level = 0; first < end; level += count, count = (count + FAN - 1) / FAN, first /= FAN, end /= FAN) {
        while (first < end && first % FAN) grow(&box, boxes, level + first++);
        while (first < end && end % FAN) grow(&box, boxes, level + --end);
    }
    return box;
}

// One work-item for each child of each node.
kernel void fit_nodes(int count, global const int4 *runs, global const float4 *boxes, global float4 *nodes) {
    int i = get_global_id(0);
    if (i / 2 >= max(count - 1, 1)) return;
    int4 run = runs[i / 2];
    int first = i % 2 ? run.y : run.x, end = i % 2 ? run.z : run.y, index = i % 2 ? first : end - 1;
    int child = first == end ? BVH_DONE : index + (end - first == 1 ? BVH_LEAF : BVH_INNER);
    Box box = box_of_run(boxes, count, first, end);
    float3 centre = 0, half_size = -1e18f;  // no padding makes up for this, so an empty box is never met
    if (box.low.x <= box.high.x) {
        centre = (box.low + box.high) * 0.5f;
        half_size = (box.high - box.low) * 0.5f + BVH_SLACK * bvh_largest(max(fabs(box.low), fabs(box.high)));
    }
    nodes[2 * i] = (float4)(centre, as_float(child));
    nodes[2 * i + 1] = (float4)(half_size, 0);
}
