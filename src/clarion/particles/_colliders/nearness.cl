// Finds each collider's walls near a particle that feels a surface before it touches it.
// Distances are measured in the world, so a scaled or sheared shape acts as one whose vertices were moved.
#pragma once
#include "collisions.cl"
#include "walls.cl"

// A particle and a collider, at one moment.
typedef struct {
    Frame frame, dual;
    float3 offset, own;  // the particle, from the collider's origin: in the world's axes, and in its own space
    float reach;
    constant float *frames;
    float elapsed, per_dt;
    float friction, bounce;
    uint kill, moves;
} Query;

INLINE float3 own_vector(const Query *query, float3 v) {
    return (float3)(dot(query->dual.x, v), dot(query->dual.y, v), dot(query->dual.z, v));
}

// How far each of its own coordinates can change in a metre.
INLINE float3 own_per_metre(const Query *query) {
    return sqrt((float3)(dot(query->dual.x, query->dual.x), dot(query->dual.y, query->dual.y), dot(query->dual.z, query->dual.z)));
}

// `deforming` is how far the surface moves in a step, besides its frame.
static void report_wall(Walls *walls, const Query *query, float3 away, float gap, bool on_face, float3 deforming) {
    if (query->kill) {
        walls->drain_gap = fmin(walls->drain_gap, gap);
        return;
    }
    float3 travel = deforming, point = query->own - own_vector(query, away * gap);
    if (query->moves) travel += frame_velocity(query->frames, query->elapsed, point);
    Wall wall = {away, travel * query->per_dt, gap, query->friction, query->bounce, on_face, on_face};
    add_wall(walls, &wall);
}

INLINE void report_face(Walls *walls, const Query *query, float3 away, float gap) {
    if (gap > 0 && gap < query->reach) report_wall(walls, query, away, gap, true, (float3)0);
}

#ifdef HAS_PLANE
INLINE void plane_walls(constant Plane *self, Walls *walls, const Query *query) {
    float3 normal = normalize(frame_vector(query->dual, vload3(0, self->normal)));
    report_face(walls, query, normal, dot(query->offset, normal));
}
#endif

#ifdef HAS_SPHERE
#define FLAT 1.1f  // an ellipsoid whose shortest axis is shorter than the others by this factor has two sides

// A Jacobi rotation, which makes two conjugate radii of an ellipsoid square to each other. False if they already are.
INLINE bool square_up(float3 *a, float3 *b) {
    float aa = dot(*a, *a), bb = dot(*b, *b), ab = dot(*a, *b);
    if (ab * ab <= 1e-11f * aa * bb) return false;
    float cotangent = (bb - aa) / (2 * ab), tangent = copysign(1.0f, cotangent) / (fabs(cotangent) + sqrt(1 + cotangent * cotangent));
    float cosine = rsqrt(1 + tangent * tangent);
    float3 turned = (*a - *b * tangent) * cosine;
    *b = (*b + *a * tangent) * cosine;
    *a = turned;
    return true;
}

INLINE void longer_first(float3 *a, float3 *b) {
    float3 first = *a;
    if (dot(first, first) < dot(*b, *b)) *a = *b, *b = first;
}

// A scaled sphere is an ellipsoid. On its axes, with radii r in units of the shortest, the normal at the point nearest
// to p is p / (r² - 1 + s), for the s at which r times that has a length of 1. Newton's method on the reciprocal of the
// length approaches s from below.
static void sphere_walls(constant Sphere *self, Walls *walls, const Query *query) {
    float beyond = (length(query->own) - self->radius) * (self->inside ? -1 : 1);
    if (!(beyond > 0 && beyond < query->reach * length(own_per_metre(query)))) return;
    float3 x = query->frame.x, y = query->frame.y, z = query->frame.z;
    for (int sweep = 0; sweep < 6; sweep++)
        if (!(square_up(&x, &y) | square_up(&x, &z) | square_up(&y, &z))) break;
    longer_first(&x, &y), longer_first(&y, &z), longer_first(&x, &y);
    float3 radii = (float3)(length(x), length(y), length(z));
    Frame axes = {x / radii.x, y / radii.y, z / radii.z, (float3)0};
    float unit = radii.z * self->radius;
    radii /= radii.z;
    float3 p = (float3)(dot(query->offset, axes.x), dot(query->offset, axes.y), dot(query->offset, axes.z)) / unit;
    p.z = copysign(fmax(fabs(p.z), 1e-6f), p.z);
    float3 excess = (float3)(fmax(radii.xy * radii.xy - 1, 0.0f), 0);
    float3 bounds = radii * fabs(p) - excess, normal;
    float s = fmax(fmax(bounds.x, bounds.y), bounds.z);
    for (int round = 0; round < 40; round++) {
        normal = p / (excess + s);
        float3 scaled = radii * normal;
        float squared = dot(scaled, scaled);
        s += (sqrt(squared) - 1) * squared / dot(scaled, scaled / (excess + s));
        if (squared < 1 + 2e-6f) break;
    }
    float size = length(normal) * (self->inside ? -1 : 1), gap = (s - 1) * size;
    normal /= size;
    report_face(walls, query, frame_vector(axes, normal), gap * unit);
    if (self->inside && radii.y > FLAT)  // the far side is near too, and mirrors this one
        report_face(walls, query, frame_vector(axes, (float3)(normal.xy, -normal.z)), (gap - 2 * p.z * normal.z) * unit);
}
#endif

#ifdef HAS_BOX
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
        keep_nearer(query, half_size, own - own_vector(query, normal) * ((along - copysign(side, along)) / scale), &nearest);
        float3 edge = frame_vector(query->frame, axis);
        for (int corner = 0; corner < 4; corner++) {
            float3 middle = half_size * (axis.zxy * (corner & 1 ? 1.0f : -1.0f) + axis.yzx * (corner & 2 ? 1.0f : -1.0f));
            float slide = dot(frame_vector(query->frame, own - middle), edge) / dot(edge, edge);
            keep_nearer(query, half_size, middle + axis * slide, &nearest);
        }
    }
    if (!self->inside) report_face(walls, query, normalize(nearest), length(nearest));
}
#endif

#ifdef HAS_MESH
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

static void mesh_walls(constant Mesh *self, Walls *walls, const Query *query, MeshArrays arrays, float elapsed, float until) {
    float3 reach = query->reach * own_per_metre(query);
    if (any(fabs(query->own - vload3(0, self->centre)) > vload3(0, self->reach) + reach)) return;
    BVH_WALK(walk, query->own, (float3)0, 0.0f);
    walk.margin += reach * fabs(walk.inverse);  // a padding of its own for each axis
    for (int index; (index = bvh_next(&walk, arrays.nodes, 1)) >= 0;) {
        Corners last = corners_at(arrays.triangles, index), first = last, now = last;
        if (arrays.earlier) {
            first = corners_at(arrays.earlier, index);
            now = corners_between(first, last, mix(self->shape_from, self->shape_to, elapsed));
        }
        now = seen_from(query, now);
        if (!query->kill && lies_behind(walls, now)) continue;
        float3 point = bvh_closest_on_triangle((float3)0, now.a, now.b, now.c), deforming = 0;
        float gap = length(point);
        if (!(gap > 0 && gap < query->reach)) continue;
        if (arrays.earlier)
            deforming = frame_vector(query->frame, travel_at(point, now, first, last)) * (self->shape_to - self->shape_from);
        float3 away = point / -gap, tilt = cross(away, unit_normal(now));
        report_wall(walls, query, away, gap, dot(tilt, tilt) < 1e-7f, deforming);
    }
    confirm_edges(walls);
}
#endif

INLINE Query query_at(float3 position, float reach, constant float *frames, float elapsed, float per_dt) {
    Query query;
    query.frame = frame_at(frames, elapsed);
    query.dual = frame_dual(query.frame);
    query.offset = position - query.frame.origin;
    query.own = own_vector(&query, query.offset);
    query.reach = reach, query.frames = frames, query.elapsed = elapsed, query.per_dt = per_dt;
    return query;
}

// Adds a collider's walls within `reach` of `position` to `walls`, at the fraction `elapsed` of the step.
#define FIND_WALLS(kind, field, extra)                                                                  \
    {                                                                                                   \
        float until = elapsed;                                                                          \
        Query query = query_at(position, reach, params->field.frames, elapsed, params->uniforms.per_dt);    \
        query.friction = params->field.friction, query.bounce = params->field.bounce;                   \
        query.kill = params->field.kill, query.moves = params->field.moves;                             \
        kind##_walls(&params->field, walls, &query extra(field));                                       \
    }
