// A triangle mesh, which may be deforming. Contacts are in mesh_contact.cl.
#pragma once
#include "collisions.cl"
#include "mesh_contact.cl"
#include "nearness.cl"
#ifdef HAS_DEFERRAL
#include "distance_grid.cl"
#endif

// A triangle in the world's axes, with the particle as the origin.
INLINE Corners seen_from(const Query *query, Corners own) {
    Corners corners = {frame_vector(query->frame, own.a - query->own), frame_vector(query->frame, own.b - query->own),
                       frame_vector(query->frame, own.c - query->own)};
    return corners;
}

INLINE bool lies_behind(const Walls *walls, Corners corners) {
    for (int k = 0; k < walls->count; k++) {
        float3 away = walls->at[k].away;
        float foremost = fmax(fmax(dot(corners.a, away), dot(corners.b, away)), dot(corners.c, away));
        if (walls->at[k].sure && foremost < -walls->at[k].gap) return true;
    }
    return false;
}

// How far a point of a triangle moves, if its corners go from `from` to `to`.
INLINE float3 travel_at(float3 point, Corners now, Corners from, Corners to) {
    float3 a = now.a - point, b = now.b - point, c = now.c - point;
    float3 weights = fmax((float3)(length(cross(b, c)), length(cross(c, a)), length(cross(a, b))), 1e-30f);
    weights /= weights.x + weights.y + weights.z;
    return weights.x * (to.a - from.a) + weights.y * (to.b - from.b) + weights.z * (to.c - from.c);
}

static void mesh_walls(constant Mesh *self, Walls *walls, const Query *query, MeshArrays arrays) {
    float3 reach = query->reach * own_per_metre(query);
    if (any(fabs(query->own - vload3(0, self->centre)) > vload3(0, self->reach) + reach)) return;
    BVH_WALK(walk, query->own, (float3)0, 0.0f);
    walk.margin += reach * fabs(walk.inverse);  // a padding of its own for each axis
    for (int index; (index = bvh_next(&walk, arrays.nodes, 1)) >= 0;) {
        Corners last = corners_at(arrays.triangles, index), first = last, now = last;
        if (arrays.earlier) {
            first = corners_at(arrays.earlier, index);
            now = corners_between(first, last, mix(self->shape_from, self->shape_to, query->elapsed));
        }
        now = seen_from(query, now);
        if (!query->kill && lies_behind(walls, now)) continue;
        float3 point = bvh_closest_on_triangle((float3)0, now.a, now.b, now.c), deforming = 0;
        float gap = length(point);
        if (!(gap > 0 && gap < query->reach)) continue;
        if (arrays.earlier)
            deforming = frame_vector(query->frame, travel_at(point, now, first, last))
                        * (self->shape_to - self->shape_from);
        float3 away = point / -gap, tilt = cross(away, unit_normal(now));
        report_wall(walls, query, away, gap, dot(tilt, tilt) < 1e-7f, deforming);
    }
    confirm_edges(walls);
}

#ifdef HAS_DEFERRAL
// Returns false only if the walk in `mesh_contact` would reach no triangle. The padding is that walk's, and rounding.
INLINE bool mesh_may_touch(constant Mesh *self, global const DistanceGrid *grids, int number, float3 a, float3 b) {
    float padding = 3 * skin_for_path(self, a, b, false) + 4e-6f * bvh_largest(fabs(b));
    float3 centre = vload3(0, self->centre), reach = vload3(0, self->reach) + padding;
    if (any(fmin(a, b) - centre > reach || fmax(a, b) - centre < -reach)) return false;
    return grid_may_meet(grids, number, a, b, padding);
}
#endif

// The hooks of collisions.cl and nearness.cl.

INLINE void mesh_broad_phase(constant Mesh *self, const System *system, Vec start, Vec end, bool solids_only,
                             mask *near, int number, MESH_BUFFERS) {
    if (!solids_only) *near |= mesh_near(self, own_start(system, number, start), own_end(system, number, end));
}

INLINE void mesh_narrow_phase(constant Mesh *self, const System *system, Path *path, int number, MESH_BUFFERS) {
    int rank = collider_at(system, number)->moves || earlier ? -1 - number : STILL_MESH_RANK;
#ifdef HAS_DEFERRAL
    if (path->screening) {
        if (mesh_may_touch(self, path->screening->grids, number, path->from[number], path->to[number]))
            path->screening->defers = true;
        return;
    }
#endif
    if (may_stop(system, number, path, rank)
        && mesh_contact(self, path->from[number], path->to[number], &path->hit->contact,
                        mesh_arrays(nodes, triangles, earlier), path->elapsed, path->until))
        record_hit(system, number, path, rank);
}

INLINE void mesh_find_walls(constant Mesh *self, const System *system, const WallSearch *search, int number,
                            MESH_BUFFERS) {
    Query query;
    if (begin_query(system, number, search, &query))
        mesh_walls(self, search->walls, &query, mesh_arrays(nodes, triangles, earlier));
}

INLINE void mesh_find_outline(constant Mesh *self, const System *system, int wanted, ColliderOutline *outline,
                              int number, MESH_BUFFERS) {
    if (number != wanted) return;
    outline->kind = MESH_OUTLINE, outline->size = vload3(0, self->reach), outline->centre = vload3(0, self->centre);
    outline->shape_from = self->shape_from, outline->shape_to = self->shape_to;
    outline->nodes = nodes, outline->triangles = triangles, outline->earlier = earlier;
}
