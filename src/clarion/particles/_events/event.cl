// The record of an event. The stored attributes of its particle follow it; see layout.py.
#pragma once

typedef struct {
    float position[3];
    float early;  // the seconds from the event to the end of its step
    float velocity[3];
    float speed;  // of approach for a collision, and otherwise the particle's own
    float normal[3];
    int collider;
    uint slot, generation, color, unused;
} __attribute__((aligned(16))) Event;

// A step's path is staged as one record, with its end as the position. In place of a normal it has these.
enum { LENGTH_BEFORE, LENGTH_AFTER, PATH_SECONDS };

// A queue is a ring of records. Its counters only grow, and an event's place in the ring is its number modulo the size.
enum {
    QUEUE_HEAD,
    QUEUE_TAIL,
    QUEUE_DROPPED,
    TAKEN_FIRST,  // the number of the first event that gives births in this step
    TAKEN_BIRTHS,
};

#define SECONDS_IN_A_TICK 0x1p-32f
