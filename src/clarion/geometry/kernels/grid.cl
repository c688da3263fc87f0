// A counting sort of points by cell. Ties are broken by a key, so that the order never depends on timing.
// A point finds its place in a cell by counting the smaller keys. That is quadratic, so a cell with more than FEW points
// is sorted by a whole work-group. `crowded` holds the number of such cells, and then the cells.
#include <clarion/neighbours.h>

#define LEFT_OUT 0xffffffffu
#define DIGIT_BITS 2  // few, as local memory would otherwise limit the groups that run at once
#define DIGITS (1 << DIGIT_BITS)

static inline uint key_of(float4 point, uint index) { return KEY_IN_W ? as_uint(point.w) : index; }
static inline uint cell_of(float16 layout, float4 point) { return neighbour_cell(layout, neighbour_wrap(layout, point.xyz)); }

kernel void clear_cells(global uint *counts, uint cells, global uint *crowded) {
    if (get_global_id(0) == 0) crowded[0] = 0;
    if (get_global_id(0) <= cells) counts[get_global_id(0)] = 0;
}

kernel void count_cells(float16 layout, uint count, global const float4 *positions, global uint *counts,
                        global uint *arrivals) {
    uint i = get_global_id(0);
    if (i >= count) return;
    float4 point = positions[i];
    arrivals[i] = all(fabs(point.xyz) < INFINITY) ? atomic_inc(counts + cell_of(layout, point)) : LEFT_OUT;
}

// A crowded cell lists its points' indices in place of their keys.
kernel void list_keys(float16 layout, uint count, global const float4 *positions, global const uint *starts,
                      global const uint *arrivals, global uint *keys, global uint *crowded) {
    uint i = get_global_id(0);
    if (i >= count || arrivals[i] == LEFT_OUT) return;
    float4 point = positions[i];
    uint cell = cell_of(layout, point), first = starts[cell], arrival = arrivals[i];
    keys[first + arrival] = starts[cell + 1] - first > FEW ? i : key_of(point, i);
    if (arrival == FEW) crowded[1 + atomic_inc(crowded)] = cell;
}

static inline uint digit_of(global const float4 *positions, uint index, uint shift) {
    return (key_of(positions[index], index) >> shift) % DIGITS;
}

// Crowded cells are sorted in this launch too, so that a grid without any needs no extra launch.
kernel void place_points(float16 layout, uint count, global const float4 *positions, global const uint *starts,
                         global uint *keys, global float4 *points, global uint *order, global const uint *crowded) {
    uint i = get_global_id(0);
    float4 point = i < count ? positions[i] : (float4)NAN;
    if (all(fabs(point.xyz) < INFINITY)) {
        uint cell = cell_of(layout, point), first = starts[cell], end = starts[cell + 1], key = key_of(point, i), place = first;
        if (end - first <= FEW) {
            for (uint other = first; other < end; other++) place += keys[other] < key;
            points[place] = (float4)(neighbour_wrap(layout, point.xyz), point.w);
            order[place] = i;
        }
    }

    // A radix sort, in which each work-item has its own stretch of the cell. The passes go back and forth between `keys`
    // and `order`, an even number of times. A crowded cell fills several groups, so there is one for each.
    local uint places[DIGITS * GROUP], totals[GROUP];
    uint item = get_local_id(0), items = get_local_size(0), first = 0, end = 0, bits = 0;
    if (get_group_id(0) < crowded[0]) {
        uint cell = crowded[1 + get_group_id(0)];
        first = starts[cell], end = starts[cell + 1], bits = 32;
    }
    uint share = (end - first + items - 1) / items;
    uint low = min(first + item * share, end), high = min(low + share, end);
    for (uint shift = 0; shift < bits; shift += DIGIT_BITS) {
        global uint *from = shift / DIGIT_BITS % 2 ? order : keys, *to = shift / DIGIT_BITS % 2 ? keys : order;
        for (uint digit = 0; digit < DIGITS; digit++) places[digit * items + item] = 0;
        for (uint k = low; k < high; k++) places[digit_of(positions, from[k], shift) * items + item]++;
        barrier(CLK_LOCAL_MEM_FENCE);
        // The counts become places by a scan, of which each work-item does DIGITS in a row.
        uint total = 0, place = first;
        for (uint k = 0; k < DIGITS; k++) total += places[item * DIGITS + k];
        totals[item] = total;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint other = 0; other < item; other++) place += totals[other];
        for (uint k = 0; k < DIGITS; k++) {
            uint counted = places[item * DIGITS + k];
            places[item * DIGITS + k] = place;
            place += counted;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint k = low; k < high; k++) to[places[digit_of(positions, from[k], shift) * items + item]++] = from[k];
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    }
    for (uint k = low; k < high; k++) {
        float4 sorted = positions[order[k] = keys[k]];
        points[k] = (float4)(neighbour_wrap(layout, sorted.xyz), sorted.w);
    }
}
