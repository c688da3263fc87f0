// Finds each collider's walls near a particle that feels a surface before it touches it.
// Distances are measured in the world, so a scaled or sheared shape acts as one whose vertices were moved.
#pragma once
#include "shapes.cl"
#include "walls.cl"

// A search for the walls within `reach` of `position`, at the fraction `elapsed` of the step.
typedef struct {
    Walls *walls;
    float3 position;
    float reach, elapsed;
    bool drains;  // whether colliders that kill count too
    int only;     // the number of the one collider to search, or ALL_COLLIDERS
} WallSearch;

enum { ALL_COLLIDERS = -1 };

// Each shape adds its walls to the search's.
HOOK void find_walls(const System *system, const WallSearch *search);

// A particle and a collider, at one moment.
typedef struct {
    Frame frame, dual;
    float3 offset, own;  // the particle, from the collider's origin: in the world's axes, and in its own space
    float reach;
    constant float *frames;
    float elapsed, per_dt;
    float friction, bounce;
    uint kill, moves;
    int number;
} Query;

INLINE float3 own_vector(const Query *query, float3 v) {
    return (float3)(dot(query->dual.x, v), dot(query->dual.y, v), dot(query->dual.z, v));
}

// How far each of the collider's own coordinates can change in a metre.
INLINE float3 own_per_metre(const Query *query) {
    return sqrt((float3)(dot(query->dual.x, query->dual.x), dot(query->dual.y, query->dual.y),
                         dot(query->dual.z, query->dual.z)));
}

// `deforming` is how far the surface moves in a step, besides its frame.
static void report_wall(Walls *walls, const Query *query, float3 away, float gap, bool on_face, float3 deforming) {
    if (query->kill) {
#ifdef HAS_IMPACTS
        Wall drain = {.away = away, .gap = gap, .collider = query->number};
        if (gap < walls->drain_gap) walls->drain = drain;
#endif
        walls->drain_gap = fmin(walls->drain_gap, gap);
        return;
    }
    float3 travel = deforming, point = query->own - own_vector(query, away * gap);
    if (query->moves) travel += frame_velocity(query->frames, query->elapsed, point);
    Wall wall = {away, travel * query->per_dt, gap, query->friction, query->bounce, on_face, on_face, query->number};
    add_wall(walls, &wall);
}

INLINE void report_face(Walls *walls, const Query *query, float3 away, float gap) {
    if (gap > 0 && gap < query->reach) report_wall(walls, query, away, gap, true, (float3)0);
}

// Returns false if the search leaves this collider out.
INLINE bool begin_query(const System *system, int number, const WallSearch *search, Query *query) {
    constant Collider *collider = collider_at(system, number);
    if ((search->only != ALL_COLLIDERS && search->only != number) || (collider->kill && !search->drains)) return false;
    query->frame = frame_at(collider->frames, search->elapsed);
    query->dual = frame_dual(query->frame);
    query->offset = search->position - query->frame.origin;
    query->own = own_vector(query, query->offset);
    query->reach = search->reach, query->elapsed = search->elapsed, query->per_dt = system->params->uniforms.per_dt;
    query->frames = collider->frames, query->friction = collider->friction, query->bounce = collider->bounce;
    query->kill = collider->kill, query->moves = collider->moves, query->number = number;
    return true;
}
