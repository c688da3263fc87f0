// A counting sort of points by cell. Ties are broken by a key, so that the order never depends on timing.
#include <clarion/neighbours.h>

#define LEFT_OUT 0xffffffffu

static inline uint key_of(float4 point, uint index) { return KEY_IN_W ? as_uint(point.w) : index; }
static inline uint cell_of(float16 layout, float4 point) { return neighbour_cell(layout, neighbour_wrap(layout, point.xyz)); }

kernel void clear_cells(global uint *counts, uint cells) {
    if (get_global_id(0) <= cells) counts[get_global_id(0)] = 0;
}

kernel void count_cells(float16 layout, uint count, global const float4 *positions, global uint *counts,
                        global uint *arrivals) {
    uint i = get_global_id(0);
    if (i >= count) return;
    float4 point = positions[i];
    arrivals[i] = all(fabs(point.xyz) < INFINITY) ? atomic_inc(counts + cell_of(layout, point)) : LEFT_OUT;
}

kernel void list_keys(float16 layout, uint count, global const float4 *positions, global const uint *starts,
                      global const uint *arrivals, global uint *keys) {
    uint i = get_global_id(0);
    if (i >= count || arrivals[i] == LEFT_OUT) return;
    float4 point = positions[i];
    keys[starts[cell_of(layout, point)] + arrivals[i]] = key_of(point, i);
}

kernel void place_points(float16 layout, uint count, global const float4 *positions, global const uint *starts,
                         global const uint *keys, global float4 *points, global uint *order) {
    uint i = get_global_id(0);
    if (i >= count) return;
    float4 point = positions[i];
    if (!all(fabs(point.xyz) < INFINITY)) return;
    uint cell = cell_of(layout, point), first = starts[cell], end = starts[cell + 1], key = key_of(point, i), place = first;
    for (uint other = first; other < end; other++) place += keys[other] < key;
    points[place] = (float4)(neighbour_wrap(layout, point.xyz), point.w);
    order[place] = i;
}
