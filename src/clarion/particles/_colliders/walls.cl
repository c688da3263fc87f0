// Lists the surfaces near a particle, called walls, and weights them. All lengths are in world metres.
//
// A corner is several walls, but a face that is cut into many triangles is one, and so are two colliders that coincide.
// So a wall that lies behind a nearer one is dropped, and walls that face nearly the same way share their effect.
#pragma once

#define MOST_WALLS 16
#define MOST_ITERATIONS 16

typedef struct {
    float3 away;      // the direction from the wall's nearest point to the particle
    float3 velocity;  // the velocity of that point
    float gap, friction, bounce;
    bool on_face;  // if not, the point is on a triangle's edge, and the triangle beside it may well be nearer
    bool sure;     // false for an edge until all its mesh's triangles have been seen
    char collider;  // its place in the system's list, or -1
} Wall;

typedef struct {
    Wall at[MOST_WALLS];  // nearest first, so that they act in an order that does not depend on how they were found
    int count;
    float drain_gap;  // the distance to the nearest collider that kills
#ifdef HAS_IMPACTS
    Wall drain;
#endif
} Walls;

INLINE void clear_walls(Walls *walls) { walls->count = 0, walls->drain_gap = INFINITY; }

// Returns a positive number if `near` hides `far`. An edge counts as hidden even a little in front of the nearer wall,
// because that is where the edges of the facets round a smooth hollow lie.
INLINE float occlusion(const Wall *near, const Wall *far) {
    float ratio = near->gap / far->gap;
    return ratio <= 1 ? dot(near->away, far->away) - (far->on_face ? ratio : ratio * ratio) + 1e-5f : -INFINITY;
}

// An edge that is not yet `sure` hides no face, or the result would depend on the order of the triangles.
INLINE bool hides(const Wall *near, const Wall *far) {
    return (near->sure || !far->on_face) && occlusion(near, far) > 0;
}

INLINE bool is_hidden(const Walls *walls, const Wall *wall) {
    for (int k = 0; k < walls->count; k++)
        if (hides(walls->at + k, wall)) return true;
    return false;
}

INLINE void remove_wall(Walls *walls, int k) {
    for (walls->count--; k < walls->count; k++) walls->at[k] = walls->at[k + 1];
}

static void add_wall(Walls *walls, const Wall *wall) {
    if (is_hidden(walls, wall)) return;
    int kept = 0;
    for (int k = 0; k < walls->count; k++)
        if (!hides(wall, walls->at + k)) walls->at[kept++] = walls->at[k];
    int place = kept;
    for (; place > 0 && walls->at[place - 1].gap > wall->gap; place--) walls->at[place] = walls->at[place - 1];
    walls->at[place] = *wall;
    walls->count = ++kept;
    if (kept == MOST_WALLS) {  // makes room for the next by dropping the wall that is closest to being hidden
        int spare = 0;
        float most = -INFINITY;
        for (int i = 0; i < kept; i++)
            for (int j = 0; j < kept; j++) {
                float hidden = occlusion(walls->at + j, walls->at + i);
                if (i != j && hidden > most) most = hidden, spare = i;
            }
        remove_wall(walls, spare);
    }
}

// The edges that nothing has hidden are true walls, and now hide what lies behind them.
static void confirm_edges(Walls *walls) {
    for (int k = 0; k < walls->count; k++) {
        if (walls->at[k].sure) continue;
        Wall edge = walls->at[k];
        edge.sure = true;
        remove_wall(walls, k);
        add_wall(walls, &edge);
        k = -1;  // starts again, as the others have moved
    }
}

// Returns how much of one wall's push counts for another: 1 if they face the same way, and 0 if they are perpendicular
// or opposite. The matrix of these is positive semidefinite, so even a ring of walls has one best way to share.
INLINE float overlap(const Walls *walls, int i, int j) {
    float cosine = fmin(dot(walls->at[i].away, walls->at[j].away), 1.0f);
    return 0.5f * cosine * (1 + cosine);
}

// Solves `share_pushes` exactly for two walls whose overlap is `common`.
INLINE float2 share_between_two(float2 wanted, float common) {
    float2 alone = fmax(wanted, 0.0f);
    if (wanted.y <= common * alone.x) return (float2)(alone.x, 0);
    if (wanted.x <= common * alone.y) return (float2)(0, alone.y);
    float sum = (wanted.x + wanted.y) / (1 + common), lead = clamp((wanted.x - wanted.y) / (1 - common), -sum, sum);
    return 0.5f * (float2)(sum + lead, sum - lead);
}

// Finds the least pushes that give each wall its `wanted` push, counting those of the walls that overlap it. This is a
// linear complementarity problem. Projected Gauss-Seidel over pairs solves it, even for nearly parallel walls.
// Returns the sum of push times wanted. That has a continuous gradient, so a particle does not chatter in a crease.
static float share_pushes(const Walls *walls, const float *wanted, float *pushes) {
    if (walls->count == 1) {
        pushes[0] = wanted[0];
        return wanted[0] * wanted[0];
    }
    float residual[MOST_WALLS], total = 0;
    for (int k = 0; k < walls->count; k++) pushes[k] = 0, residual[k] = wanted[k];
    bool settled = false;
    for (int iteration = 0; iteration < MOST_ITERATIONS && !settled; iteration++) {
        settled = true;
        for (int i = 1; i < walls->count; i++)
            for (int j = 0; j < i; j++) {
                float common = overlap(walls, i, j);
                float2 before = (float2)(pushes[i], pushes[j]);
                float2 needed = (float2)(residual[i], residual[j]) + before + before.yx * common;
                float2 change = share_between_two(needed, common) - before;
                if (fabs(change.x) + fabs(change.y) <= 1e-4f * (wanted[i] + wanted[j])) continue;
                settled = false;
                pushes[i] += change.x, pushes[j] += change.y;
                for (int k = 0; k < walls->count; k++)
                    residual[k] -= change.x * overlap(walls, i, k) + change.y * overlap(walls, j, k);
            }
    }
    // The dual objective has the smaller error if the iteration has not converged.
    for (int k = 0; k < walls->count; k++) total += pushes[k] * (wanted[k] + residual[k]);
    return total;
}
