// Moves staged events to a listener's queue, and hands them out as births.
#include <clarion/random.h>
#include "event.cl"

#define MOST_ON_A_PATH 0x1p24f  // in one step

// Which events a listener takes. Times are seconds before the step's end.
typedef struct {
    float spacing;  // 0 unless the events are paths
    float min_speed, probability, earliest, latest;
    int collider;
    uint key;
} Filter;

#define STAGED_PARAMETERS                                                                                   \
    global const uint *marks, uint mark_words, uint slots_each, global const uint *staged, uint words,      \
    float spacing, float min_speed, float probability, float earliest, float latest, int collider, uint key
#define FILTER {spacing, min_speed, probability, earliest, latest, collider, key}

// A work-item takes `slots_each` slots: one, or whole words of marks.
#define EACH_STAGED(event)                                                                                  \
    for (uint first = get_global_id(0) * slots_each, word = first / 32, own = slots_each == 1 ? 1u << first % 32 : ~0u; \
         word < min((first + slots_each + 31) / 32, mark_words); word++)                                    \
        for (uint bits = marks[word] & own; bits; bits &= bits - 1)                                         \
            for (global const Event *event = lowest_marked(staged, words, word, bits); event; event = 0)

static inline global const Event *lowest_marked(global const uint *staged, uint words, uint word, uint bits) {
    return (global const Event *)(staged + (size_t)(word * 32 + 31 - clz(bits & -bits)) * words);
}

// How many events a record stands for. A path has one wherever its length passes a multiple of the spacing.
static inline uint events_in(global const Event *event, Filter filter) {
    if (event->speed < filter.min_speed || (filter.collider >= 0 && event->collider != filter.collider)) return 0;
    if (!filter.spacing) return 1;
    float passed = floor(event->normal[LENGTH_AFTER] / filter.spacing) - floor(event->normal[LENGTH_BEFORE] / filter.spacing);
    return fmin(passed, MOST_ON_A_PATH);
}

// The seconds from the k-th of them to the record's own time.
static inline float seconds_back(global const Event *event, Filter filter, uint k) {
    if (!filter.spacing) return 0;
    float before = event->normal[LENGTH_BEFORE], after = event->normal[LENGTH_AFTER];
    float length = (floor(before / filter.spacing) + (k + 1)) * filter.spacing;
    return event->normal[PATH_SECONDS] * clamp((after - length) / (after - before), 0.0f, 1.0f);
}

static inline bool is_taken(global const Event *event, Filter filter, uint k) {
    float early = event->early + seconds_back(event, filter, k);
    uint chance = clarion_hash(clarion_hash(event->slot + filter.key) ^ clarion_hash(event->generation + clarion_hash(k)));
    return early <= filter.earliest && early > filter.latest && (chance >> 8) * 0x1p-24f < filter.probability;
}

static inline bool takes_all(Filter filter) {
    return filter.probability >= 1 && filter.earliest == INFINITY && filter.latest == -INFINITY;
}

kernel void count_events(STAGED_PARAMETERS, uint items, global ulong *counts) {
    const Filter filter = FILTER;
    ulong count = 0;
    EACH_STAGED(event) {
        uint events = events_in(event, filter);
        if (takes_all(filter)) count += events;
        else for (uint k = 0; k < events; k++) count += is_taken(event, filter, k);
    }
    if (get_global_id(0) <= items) counts[get_global_id(0)] = count;
}

static inline ulong room_in(global const ulong *counters, uint limit) {
    return limit - min(counters[QUEUE_TAIL] - counters[QUEUE_HEAD], (ulong)limit);
}

// `starts` is the scan of the counts. `limit` is the most that may wait in the queue, and `size` is that of its ring.
kernel void append_events(STAGED_PARAMETERS, uint items, global const ulong *starts, global const ulong *counters,
                          uint limit, uint size, long step_end, global uint *records, global long *step_ends) {
    const Filter filter = FILTER;
    if (get_global_id(0) >= items) return;
    ulong next = starts[get_global_id(0)], room = room_in(counters, limit);
    EACH_STAGED(event) {
        for (uint k = 0, events = events_in(event, filter); k < events && next < room; k++) {
            if (!is_taken(event, filter, k)) continue;
            size_t place = (counters[QUEUE_TAIL] + next++) % size;
            global uint4 *to = (global uint4 *)(records + place * words);
            for (uint row = 0; row < words / 4; row++) to[row] = ((global const uint4 *)event)[row];
            step_ends[place] = step_end;
            if (!filter.spacing) continue;
            float back = seconds_back(event, filter, k);
            to[0] = as_uint4((float4)(vload3(0, event->position) - vload3(0, event->velocity) * back, event->early + back));
            to[2] = (uint4)(0, 0, 0, UINT_MAX);
        }
    }
}

kernel void move_tail(uint items, global const ulong *starts, global ulong *counters, uint limit) {
    ulong kept = min(starts[items], room_in(counters, limit));
    counters[QUEUE_TAIL] += kept;
    counters[QUEUE_DROPPED] += starts[items] - kept;
}

// Takes the events of the steps that have ended by `due`, and adds their births to `total`.
kernel void take_events(global const long *step_ends, uint size, global ulong *counters, long due, uint births_each,
                        uint most_births, uint is_first, global uint *total) {
    ulong head = counters[QUEUE_HEAD], low = head, high = counters[QUEUE_TAIL];
    while (low < high) {
        ulong middle = (low + high) / 2;
        if (step_ends[middle % size] <= due) low = middle + 1;
        else high = middle;
    }
    ulong served = births_each ? min(low - head, (ulong)(most_births / births_each)) : low - head;
    counters[QUEUE_DROPPED] += low - head - served;
    counters[QUEUE_HEAD] = low;
    counters[TAKEN_FIRST] = head;
    counters[TAKEN_BIRTHS] = served * births_each;
    *total = (is_first ? 0 : *total) + served * births_each;
}
