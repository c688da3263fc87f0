// The visitor that moves the head of each trail after a step. It leaves one knot behind in each interval of time, so
// that the length of the steps hardly matters.
#include "knots.cl"

#define VISIT_PARAMETERS \
    global uint *trail_knots, global uint *trail_rings, uint trail_ring_size, long trail_now, long trail_interval, \
    float trail_dt
#define VISIT_ARGUMENTS trail_knots, trail_rings, trail_ring_size, trail_now, trail_interval, trail_dt

// A particle that moves this many times further than its speed explains was put there, as in a world that wraps round.
#define TRAIL_JUMP 8.0f
// A move by less than this share of the coordinates may be rounding, as of a particle at rest on a collider.
#define TRAIL_ROUNDING 1e-4f
// The cosine of the least turn, from one step to the next, that is taken for a bounce.
#define TRAIL_CORNER 0.85f

static inline uint trail_pack_color(float4 color) {
    uint4 level = convert_uint4(clamp(color, 0.0f, 1.0f) * 255.0f + 0.5f);
    return level.x | level.y << 8 | level.z << 16 | level.w << 24;
}

static inline void visit(Particle p, VISIT_PARAMETERS) {
    global TrailKnot *knots = (global TrailKnot *)trail_knots + (size_t)p.slot * trail_ring_size;
    global TrailRing *ring = (global TrailRing *)trail_rings + p.slot;
    uint count = ring->count, generation = p.id >> 32, color = trail_pack_color(p.color);
    TrailKnot fresh = {p.position.x, p.position.y, p.position.z, p.size, trail_now, color, KNOT_SMOOTH};
    float3 velocity = p.velocity;

    if (!count || ring->generation != generation) {
        // An event's newborn may be over a step old. A pool's first particles claim ages that they never lived.
        float flown = fmin(p.age <= 2.0f * trail_dt ? p.age : trail_dt, knot_seconds(trail_now));
        float3 from = p.position - p.velocity * flown;
        TrailKnot birth = {from.x, from.y, from.z, p.size, trail_now - (long)(flown * 1e6f), color, KNOT_START};
        knots[count % trail_ring_size] = birth;
        count += 2;
    } else {
        global TrailKnot *head = knots + (count - 1) % trail_ring_size, *last = knots + (count - 2) % trail_ring_size;
        float3 before = vload3(0, ring->velocity);
        velocity = (p.position - knot_position(*head)) / trail_dt;
        float speed = length(velocity), last_speed = length(before);
        bool turns = dot(before, velocity) < TRAIL_CORNER * last_speed * speed, starts = head->kind == KNOT_START;
        // Its last speed counts too, as a rule may move it without a velocity. That of a lone jump does not.
        bool jumps = speed > TRAIL_JUMP * fmax(length(p.velocity), starts && turns ? 0.0f : last_speed);
        jumps &= speed * trail_dt > TRAIL_ROUNDING * length(p.position);
        if (jumps) fresh.kind = KNOT_START;
        if (turns && !starts) head->kind = KNOT_CORNER;
        bool is_due = head->time / trail_interval != last->time / trail_interval
                      && 4 * (head->time - last->time) >= trail_interval;
        if (is_due || starts || jumps || (turns && last->kind == KNOT_START)) count++;
        else if (turns && last->kind == KNOT_SMOOTH) *last = *head;  // the interval's knot moves to the corner
    }
    knots[(count - 1) % trail_ring_size] = fresh;
    ring->count = count;
    ring->generation = generation;
    vstore3(velocity, 0, ring->velocity);
}
