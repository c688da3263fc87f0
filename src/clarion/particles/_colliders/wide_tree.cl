// A wide BVH: each node has eight children, whose boxes a CPU tests at once (Wald, Benthin and Boulos 2008).
// Every node of the binary tree gets a wide node at the same index, so that none has to be allocated. A walk from the
// root meets only a few of them.
#pragma once
#include <clarion/bvh.h>

typedef struct {
    float8 centre[3], half_size[3];
    uint8 child;  // a node or a triangle
    uint8 flag;   // of the k-th child: 1 << k for a node, 256 << k for a triangle, and 0 for none
} WideNode;

typedef struct {
    uint8 set_bits[256];  // for each byte, the positions of its set bits in rising order
    WideNode nodes[];
} WideTree;

#ifdef WIDENS
kernel void widen(global const float4 *nodes, uint count, global float4 *wide) {
    global WideTree *tree = (global WideTree *)wide;
    uint index = get_global_id(0);
    if (index < 256) {
        uint places[8] = {0}, found = 0;
        for (uint bit = 0; bit < 8; bit++)
            if (index >> bit & 1) places[found++] = bit;
        tree->set_bits[index] = vload8(0, places);
    }
    if (index >= count) return;

    uint boxes[8] = {2 * index, 2 * index + 1}, children = 2;
    for (; children < 8; children++) {  // replaces the node of the largest area with its two children
        int largest = -1;
        float most = -1;
        for (int k = 0; k < children; k++) {
            float3 size = nodes[2 * boxes[k] + 1].xyz;
            float area = bvh_dot(size, size.yzx);
            if (as_int(nodes[2 * boxes[k]].w) >= BVH_INNER && area > most) largest = k, most = area;
        }
        if (largest < 0) break;
        boxes[largest] = 2 * (as_int(nodes[2 * boxes[largest]].w) - BVH_INNER);
        boxes[children] = boxes[largest] + 1;
    }
    global WideNode *node = tree->nodes + index;
    for (uint k = 0; k < 8; k++) {
        uint box = boxes[k < children ? k : 0];
        for (int axis = 0; axis < 3; axis++) {
            ((global float *)(node->centre + axis))[k] = ((global const float *)(nodes + 2 * box))[axis];
            ((global float *)(node->half_size + axis))[k] = ((global const float *)(nodes + 2 * box + 1))[axis];
        }
        int child = k < children ? as_int(nodes[2 * box].w) : BVH_DONE;
        ((global uint *)&node->child)[k] = child & (BVH_LEAF - 1);
        ((global uint *)&node->flag)[k] = (child >= BVH_INNER ? 1 : child >= BVH_LEAF ? 256 : 0) << k;
    }
}
#endif
