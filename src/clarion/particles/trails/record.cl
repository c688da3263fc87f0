// The visitor that moves the head of each trail after a step. It leaves one knot behind in each interval of time, so
// that the length of the steps hardly matters.
#include "knots.cl"

#define VISIT_PARAMETERS \
    global uint *trail_knots, global uint *trail_rings, long trail_now, long trail_interval, float trail_dt
#define VISIT_ARGUMENTS trail_knots, trail_rings, trail_now, trail_interval, trail_dt

// A particle that moves this many times further than its speed explains was put there, as in a world that wraps round.
#define TRAIL_JUMP 8.0f
// The cosine of a turn that is taken for a bounce.
#define TRAIL_CORNER 0.7f

static inline uint trail_pack_color(float4 color) {
    uint4 level = convert_uint4(clamp(color, 0.0f, 1.0f) * 255.0f + 0.5f);
    return level.x | level.y << 8 | level.z << 16 | level.w << 24;
}

static inline void visit(Particle p, VISIT_PARAMETERS) {
    global TrailKnot *knots = (global TrailKnot *)trail_knots + (size_t)p.slot * TRAIL_KNOTS;
    global TrailRing *ring = (global TrailRing *)trail_rings + p.slot;
    uint count = ring->count, generation = p.id >> 32;
    TrailKnot fresh = {p.position.x, p.position.y, p.position.z, p.size, trail_now, trail_pack_color(p.color), 0};

    if (!count || ring->generation != generation) {
        // An event's newborn may be over a step old. A pool's first particles claim ages that they never lived.
        float flown = fmin(p.age <= 2.0f * trail_dt ? p.age : trail_dt, knot_seconds(trail_now));
        float3 from = p.position - p.velocity * flown;
        TrailKnot birth = {from.x, from.y, from.z, p.size, trail_now - (long)(flown * 1e6f), fresh.color, 1};
        knots[count++ % TRAIL_KNOTS] = birth;
        count++;
    } else {
        TrailKnot head = knots[(count - 1) % TRAIL_KNOTS], last = knots[(count - 2) % TRAIL_KNOTS];
        float3 before = knot_position(head) - knot_position(last), after = p.position - knot_position(head);
        float went = length(before), goes = length(after);
        bool turns = dot(before, after) < TRAIL_CORNER * went * goes;
        long gap = head.time - last.time;
        // Its past speed counts too, as a rule may move it without a velocity. That of a lone jump does not.
        float past = head.starts && turns ? 0.0f : went / knot_seconds(max(gap, 1L));
        fresh.starts = goes > TRAIL_JUMP * fmax(length(p.velocity), past) * trail_dt;
        bool is_due = head.time / trail_interval != last.time / trail_interval && 4 * gap >= trail_interval;
        if (is_due || head.starts || fresh.starts) count++;
        else if (turns && !last.starts) knots[(count - 2) % TRAIL_KNOTS] = head;  // the last knot moves to the corner
    }
    knots[(count - 1) % TRAIL_KNOTS] = fresh;
    ring->count = count;
    ring->generation = generation;
}
