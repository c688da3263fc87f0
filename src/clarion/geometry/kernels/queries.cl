// The queries of BVH's methods. Points lie `stride` floats apart: 3 if packed, 4 if padded, 0 if one serves for all.
#include <clarion/bvh.h>

#define TREE global const float4 *nodes, global const float4 *triangles, int count
#define POINTS(name) global const void *name, int name##_stride
#define POINT(name) vload3(0, (global const float *)name + i * name##_stride)

kernel void trace(TREE, POINTS(origins), POINTS(aims), int aims_are_ends, float t_max, global float *t,
                  global int *triangle, global float2 *uv) {
    size_t i = get_global_id(0);
    if (i >= count) return;
    float3 origin = POINT(origins), aim = POINT(aims);
    BvhHit hit = bvh_ray(nodes, triangles, origin, aims_are_ends ? aim - origin : aim, t_max);
    t[i] = hit.triangle < 0 ? INFINITY : hit.t;
    triangle[i] = hit.triangle < 0 ? -1 : bvh_original(triangles, hit.triangle);
    uv[i] = hit.uv;
}

kernel void closest(TREE, POINTS(points), float max_distance, global float *distances, global int *triangle,
                    global float3 *point) {
    size_t i = get_global_id(0);
    if (i >= count) return;
    BvhNearest nearest = bvh_closest(nodes, triangles, POINT(points), max_distance);
    distances[i] = nearest.triangle < 0 ? INFINITY : nearest.distance;
    triangle[i] = nearest.triangle < 0 ? -1 : bvh_original(triangles, nearest.triangle);
    point[i] = nearest.point;
}

kernel void contains(TREE, POINTS(points), global uchar *inside) {
    size_t i = get_global_id(0);
    if (i < count) inside[i] = bvh_contains(nodes, triangles, POINT(points));
}
