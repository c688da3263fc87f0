// Separates a liquid's particles that are born at one place. Pressure cannot, as it treats them all alike.
// Each is moved to its own place in the ball that they would fill at rest density, and keeps its velocity.
#pragma once
#include "neighbours.cl"

// Two particles are duplicates if they are closer than DUPLICATE_DISTANCE, and their velocities will not take them a
// spacing apart within SEPARATION_TIME.
#define DUPLICATE_DISTANCE 0.05f  // in spacings
#define SEPARATION_TIME 0.1f      // in seconds
#define MOST_NEIGHBOURS 512  // about 15 times as many as at rest; a denser cluster is spread whatever its velocities
#define MOST_SAMPLES 256     // of each run
#define MOST_TRIES 32
#define SPREAD_MARGIN 0.25f  // in spacings, from the tank

// Returns a point of the unit ball. A Kronecker sequence keeps those of consecutive numbers well apart.
// None is within the central `1 / count` of its volume, where a particle that is not newborn may be.
INLINE float3 ball_point(uint number, float count) {
    float3 u = convert_float3(number * (uint3)(0xd1b54a33u, 0xabc98389u, 0x8cb92ba7u) >> 8) * 0x1p-24f;
    float z = 2 * u.x - 1, across = sqrt(1 - z * z), turn = 2 * M_PI_F * u.y;
    return (float3)(across * cos(turn), across * sin(turn), z) * cbrt(mix(1 / count, 1.0f, u.z));
}

INLINE float3 mirrored_into(float3 p, float3 low, float3 high) {
    float3 laps = (p - low) / (2 * (high - low));
    return low + (high - low) * 2 * fabs(laps - rint(laps));
}

INLINE bool path_is_clear(const System *system, float3 from, float3 to) {
    if (!COLLIDER_COUNT) return true;
    float3 velocity = to - from, unhindered = from + velocity;
    Substep instant = {1, 0, 0};
    Impact impact = no_impact();
    return drift(system, &from, &velocity, instant, &impact) && all(from == unhindered);
}

// A quick search of the nearest cells alone. It holds only away from the walls, where particles count as moved inwards.
INLINE bool is_surely_apart(float16 layout, global const uint *starts, global const float4 *points, uint i, float reach) {
    float3 here = points[i].xyz;
    uint candidates = 0, near = 0;
    FOR_EACH_RUN(run, layout, starts, here) candidates += run.y - run.x;
    if (candidates > MOST_SAMPLES) return false;
    layout.s7 += reach - layout.s3;
    FOR_EACH_RUN(run, layout, starts, here)
        for (uint j = run.x; j < run.y; j++) near += dot(points[j].xyz - here, points[j].xyz - here) < reach * reach;
    return near == 1;
}

kernel void spread_newborns(SYSTEM_PARAMETERS, SORTED_PARAMETERS) {
    const System system = SYSTEM;
    uint i = get_global_id(0);
    if (i >= neighbour_total(layout, starts)) return;
    float4 own = points[i];
    uint slot = as_uint(own.w) & ~FRESH;
    if (!(as_uint(own.w) & FRESH) || age[slot] < 0) return;
    float spacing = params->model.spacing, wait = fmax(params->uniforms.dt - age[slot], 0.0f);
    float3 velocity = entry_velocities[order[i]].xyz, upstream = -velocity * wait;
    float3 low = vload3(0, params->model.low) + SPREAD_MARGIN * spacing;
    float3 high = vload3(0, params->model.high) - SPREAD_MARGIN * spacing;
    // Those that are born outside the tank are about to be put on its walls, perhaps all in one corner.
    float3 here = wait > 0 ? own.xyz : clamp(own.xyz, low, high);
    float reach = 2 * DUPLICATE_DISTANCE * spacing;
    if (all(here > low + reach && here < high - reach) && is_surely_apart(layout, starts, points, i, reach)) return;

    float duplicates = 1, neighbours = 1;
    float3 flow = velocity;
    FOR_EACH_RUN(run, layout, starts, here) {
        uint stride = (run.y - run.x + MOST_SAMPLES - 1) / MOST_SAMPLES;
        for (uint j = run.x; j < run.y; j += stride) {
            float3 offset = ((wait > 0 ? points[j].xyz : clamp(points[j].xyz, low, high)) - here) / spacing;
            if (j == i || dot(offset, offset) >= 4) continue;
            float3 other = entry_velocities[order[j]].xyz;
            float3 separation = (other - velocity) * (SEPARATION_TIME / spacing);
            neighbours += stride;
            flow += other * stride;
            if (dot(offset, offset) < DUPLICATE_DISTANCE * DUPLICATE_DISTANCE && dot(separation, separation) < 1)
                duplicates += stride;
        }
    }
    bool clustered = neighbours > MOST_NEIGHBOURS;
    if (!clustered && duplicates == 1) return;

    float count = clustered ? neighbours : duplicates, radius = spacing * cbrt(count * (0.75f * M_1_PI_F));
    // Each particle of a cluster is placed towards where it is heading, so that a burst still expands.
    float3 lead = clustered ? (velocity - flow / neighbours) * SEPARATION_TIME : (float3)0;
    float3 birthplace = clamp(own.xyz - upstream, low, high);
    uint number = slot + clarion_hash(params->uniforms.seed);
#pragma unroll 1
    for (int tries = 0; tries < MOST_TRIES; tries++, number = clarion_hash(number)) {
        float3 offset = ball_point(number, count) * radius;
        float3 place = mirrored_into(birthplace + normalize(offset + lead) * length(offset), low, high);
        if (path_is_clear(&system, birthplace, place)) {
            entry_positions[order[i]] = (float4)(place + upstream, own.w);
            return;
        }
        if (tries >= MOST_TRIES / 2) radius *= 0.7f;  // it may be in a small container
    }
}
