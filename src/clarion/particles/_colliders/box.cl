// A box, or the inside of one.
#pragma once
#include "collisions.cl"
#include "nearness.cl"

INLINE mask box_near(constant Box *self, Vec a, Vec b) {
    float3 reach = vload3(0, self->half_size);
    return self->inside ? !path_overlaps(b, b, reach) : path_overlaps(a, b, reach);
}

INLINE float3 axis_of_largest(float3 v) {
    return v.z >= v.x && v.z >= v.y ? (float3)(0, 0, 1) : v.y >= v.x ? (float3)(0, 1, 0) : (float3)(1, 0, 0);
}

INLINE bool box_contact(constant Box *self, constant float *frames, float3 a, float3 b, Contact *contact) {
    float3 reach = vload3(0, self->half_size), path = b - a, out;
    float when = 0;
    if (self->inside) {
        if (!any(fabs(b) > reach)) return false;
        float3 leaves = fabs(b) > reach ? fmax((copysign(reach, b) - a) / path, 0.0f) : (float3)2;
        leaves = copysign((float3)1, b) * a > reach && fabs(b) > reach ? (float3)0 : leaves;
        float3 axis = axis_of_largest(-leaves);
        when = min(dot(axis, fmin(leaves, 2.0f)), 1.0f);
        out = copysign(axis, b);
    } else if (all(fabs(a) < reach)) {
        constant float *inverse = frames + FROM_WORLD_AT_END;
        float3 per_metre = (float3)(length(vload3(0, inverse)), length(vload3(0, inverse + 4)),
                                    length(vload3(0, inverse + 8)));
        float3 axis = axis_of_largest((fabs(a) - reach) / per_metre);
        out = copysign(axis, a);
        if (dot(b, out) >= dot(reach, axis)) return false;  // it is leaving by the nearest face
    } else {
        if (any(path == 0.0f && fabs(a) >= reach)) return false;
        float3 enters = path == 0.0f ? (float3)(-MAXFLOAT) : (-copysign(reach, path) - a) / path;
        float3 leaves = path == 0.0f ? (float3)MAXFLOAT : (copysign(reach, path) - a) / path;
        when = fmax(fmax(enters.x, enters.y), enters.z);
        if (!(when >= 0 && when <= 1 && when < fmin(fmin(leaves.x, leaves.y), leaves.z))) return false;
        out = copysign(axis_of_largest(enters), -path);
    }
    float3 point = mix(a, b, when);
    point += out * (dot(reach, fabs(out)) - dot(point, out));
    return contact_at(contact, when, point, self->inside ? -out : out);
}

INLINE void keep_nearer(const Query *query, float3 half_size, float3 point, float3 *nearest) {
    float3 away = frame_vector(query->frame, query->own - clamp(point, -half_size, half_size));
    if (dot(away, away) < dot(*nearest, *nearest)) *nearest = away;
}

INLINE bool is_sheared(Frame frame) {
    float3 squares = (float3)(dot(frame.x, frame.x), dot(frame.y, frame.y), dot(frame.z, frame.z));
    float3 products = (float3)(dot(frame.x, frame.y), dot(frame.y, frame.z), dot(frame.z, frame.x));
    return any(products * products > 1e-10f * squares * squares.yzx);
}

static void box_walls(constant Box *self, Walls *walls, const Query *query) {
    float3 half_size = vload3(0, self->half_size), own = query->own, per_metre = own_per_metre(query);
    float3 beyond = (fabs(own) - half_size) / per_metre, nearest = query->reach;
    float outside = fmax(fmax(beyond.x, beyond.y), beyond.z);
    if (!(fabs(outside) < query->reach) || (outside < 0) != (self->inside != 0)) return;
    bool clamps = !self->inside && !is_sheared(query->frame);
    if (clamps) keep_nearer(query, half_size, own, &nearest);
    for (int k = 0; k < 3 && !clamps; k++) {
        float3 axis = (float3)(k == 0, k == 1, k == 2);
        float along = dot(own, axis), side = dot(half_size, axis), scale = dot(per_metre, axis);
        float3 normal = frame_vector(query->dual, axis) / scale;
        if (self->inside) {
            report_face(walls, query, normal, (side + along) / scale);
            report_face(walls, query, -normal, (side - along) / scale);
            continue;
        }
        // Under shear, clamping does not give the nearest point. It is on a face or on one of the edges.
        keep_nearer(query, half_size, own - own_vector(query, normal) * ((along - copysign(side, along)) / scale),
                    &nearest);
        float3 edge = frame_vector(query->frame, axis);
        for (int corner = 0; corner < 4; corner++) {
            float3 middle = half_size * (axis.zxy * (corner & 1 ? 1.0f : -1.0f)
                                         + axis.yzx * (corner & 2 ? 1.0f : -1.0f));
            float slide = dot(frame_vector(query->frame, own - middle), edge) / dot(edge, edge);
            keep_nearer(query, half_size, middle + axis * slide, &nearest);
        }
    }
    if (!self->inside) report_face(walls, query, normalize(nearest), length(nearest));
}

// The hooks of collisions.cl and nearness.cl.

INLINE void box_broad_phase(constant Box *self, const System *system, Vec start, Vec end, bool solids_only,
                            mask *near, int number) {
    *near |= box_near(self, own_start(system, number, start), own_end(system, number, end));
}

INLINE void box_narrow_phase(constant Box *self, const System *system, Path *path, int number) {
    int rank = solid_rank(system, number);
    if (may_stop(system, number, path, rank)
        && box_contact(self, collider_at(system, number)->frames,
                       path->from[number], path->to[number], &path->hit->contact))
        record_hit(system, number, path, rank);
}

INLINE void box_find_walls(constant Box *self, const System *system, const WallSearch *search, int number) {
    Query query;
    if (begin_query(system, number, search, &query)) box_walls(self, search->walls, &query);
}

INLINE void box_find_outline(constant Box *self, const System *system, int wanted, ColliderOutline *outline,
                             int number) {
    if (number != wanted) return;
    outline->kind = BOX_OUTLINE, outline->size = vload3(0, self->half_size), outline->inside = self->inside;
}
