// Solves the contacts by sequential impulses (Catto 2005), from the last step's. One work-item does it all, and it
// iterates only over the contacts that have been found to bear a load.
#include "contact.cl"

#define ROUNDS 4
#define ITERATIONS 24
#define RECOVERY 0.25f       // the share of an overlap that a step undoes
#define FASTEST_RECOVERY 4e3f  // slops a second
#define STILL 2e-4f          // slops a step

// Bodies first move, with the speeds that just close gaps and undo overlaps. Then they keep only their true speeds.
enum { MOVING, SETTLING };

typedef struct {
    global const Body *bodies;
    local Twist *motions;
    global Contact *contacts;
    global const int *counts;
    global int *loaded;  // the contacts that bear a load, after their number
    int pairs;
    float per_dt;
} Solver;

static inline float3 relative_velocity(const Solver *solver, const Contact *c) {
    float3 velocity = c->drift.xyz;
    if (c->ids.x >= 0) velocity += velocity_at(solver->motions[c->ids.x], c->arm.xyz);
    if (c->ids.y >= 0) velocity -= velocity_at(solver->motions[c->ids.y], c->other_arm.xyz);
    return velocity;
}

static inline float mobility(const Solver *solver, int body, float3 arm, float3 direction) {
    if (body < 0) return 0;
    float3 moment = cross(arm, direction);
    return solver->bodies[body].centre.w + dot(moment, spin_from(solver->bodies + body, moment));
}

static inline float mass_along(const Solver *solver, const Contact *c, float3 direction) {
    return 1 / (mobility(solver, c->ids.x, c->arm.xyz, direction)
                + mobility(solver, c->ids.y, c->other_arm.xyz, direction));
}

static inline void push_body(const Solver *solver, int body, float3 arm, float3 impulse, float3 moment) {
    if (body < 0) return;
    Twist both = {impulse, cross(arm, impulse) + moment};
    solver->motions[body] = twist_sum(solver->motions[body], response_to(solver->bodies + body, both), 1);
}

static inline void push_apart(const Solver *solver, const Contact *c, float3 impulse, float3 moment) {
    push_body(solver, c->ids.x, c->arm.xyz, impulse, moment);
    push_body(solver, c->ids.y, c->other_arm.xyz, -impulse, -moment);
}

// The least speed at which the two may part. Once they have moved, a contact that stopped them has no gap left.
static inline float least_speed(const Solver *solver, const Contact *c, int stage) {
    float gap = c->normal.w, slop = c->drift.w;
    if (stage == SETTLING && gap == -INFINITY) return fmax(c->other_arm.w, 0.0f);
    if (gap > 0 || stage == SETTLING) return -fmax(gap, 0.0f) * solver->per_dt;
    return clamp((-gap - slop) * RECOVERY * solver->per_dt, 0.0f, FASTEST_RECOVERY * slop);
}

static inline float3 limited(float3 vector, float most) {
    float size = length(vector);
    return size > most ? vector * (most / size) : vector;
}

static inline void resist_rolling(const Solver *solver, Contact *c) {
    int a = c->ids.x, b = c->ids.y;
    float3 spin = (a < 0 ? 0 : solver->motions[a].angular) - (b < 0 ? 0 : solver->motions[b].angular);
    float3 response = (a < 0 ? 0 : spin_from(solver->bodies + a, spin))
                      + (b < 0 ? 0 : spin_from(solver->bodies + b, spin));
    float inertia = dot(spin, spin) / fmax(dot(spin, response), 1e-30f);
    float3 moment = limited(c->rolling.xyz - spin * inertia, c->rolling.w * c->impulse.w);
    push_apart(solver, c, (float3)0, moment - c->rolling.xyz);
    c->rolling.xyz = moment;
}

// Returns by how much it changed the contact's velocity, in slops a second.
static inline float relax(const Solver *solver, global Contact *stored, int stage) {
    Contact c = *stored;
    float3 normal = c.normal.xyz, before = relative_velocity(solver, &c);
    float wanted = (least_speed(solver, &c, stage) - dot(before, normal)) * mass_along(solver, &c, normal);
    float load = fmax(c.impulse.w + wanted, 0.0f);
    push_apart(solver, &c, normal * (load - c.impulse.w), (float3)0);
    c.impulse.w = load;
    if (c.arm.w > 0) {
        resist_rolling(solver, &c);
        float3 slip = relative_velocity(solver, &c);
        slip -= normal * dot(slip, normal);
        float speed = length(slip), mass = speed > 1e-12f ? mass_along(solver, &c, slip / speed) : 0;
        float3 rub = limited(c.impulse.xyz - slip * mass, c.arm.w * load);
        push_apart(solver, &c, rub - c.impulse.xyz, (float3)0);
        c.impulse.xyz = rub;
    }
    stored->impulse = c.impulse, stored->rolling = c.rolling;
    return length(relative_velocity(solver, &c) - before) / c.drift.w;
}

// Takes up the contacts that would be broken, and applies any impulse that they start with. Returns whether any were.
static inline bool take_up_contacts(const Solver *solver, int stage) {
    int loaded = solver->loaded[0], before = loaded;
    for (int pair = 0; pair < solver->pairs; pair++)
        for (int index = pair * BINS, end = index + solver->counts[pair]; index < end; index++) {
            Contact c = solver->contacts[index];
            if (c.ids.w) continue;
            if (c.impulse.w > 0)
                push_apart(solver, &c, c.impulse.xyz + c.normal.xyz * c.impulse.w, (float3)0);
            else if (dot(relative_velocity(solver, &c), c.normal.xyz) >= least_speed(solver, &c, stage))
                continue;
            solver->contacts[index].ids.w = 1;
            solver->loaded[++loaded] = index;
        }
    solver->loaded[0] = loaded;
    return loaded > before;
}

static inline void solve(const Solver *solver, int stage) {
    bool has_converged = false;
    for (int round = 0; round < ROUNDS; round++) {
        if (!take_up_contacts(solver, stage) && (has_converged || !solver->loaded[0])) return;
        has_converged = false;
        for (int iteration = 0; iteration < ITERATIONS && !has_converged; iteration++) {
            float change = 0;
            for (int k = 1; k <= solver->loaded[0]; k++)
                change = fmax(change, relax(solver, solver->contacts + solver->loaded[k], stage));
            has_converged = change < STILL * solver->per_dt;
        }
    }
}

#define SOLVER_PARAMETERS                                                                              \
    global Body *bodies, int count, global Contact *contacts, global const int *counts, int pairs, \
        global int *loaded, float dt

// Finds the contacts' impulses, supposing that the system's matter pushes as it did in the last step.
// So the matter does not see a body that rests on the floor as sinking into it.
kernel void forecast_contacts(SOLVER_PARAMETERS) {
    local Twist motions[MOST_BODIES];
    Solver solver = {bodies, motions, contacts, counts, loaded, pairs, 1 / dt};
    for (int k = 0; k < count; k++) motions[k] = twist_sum(bodies[k].free, bodies[k].push, 1);
    loaded[0] = 0;
    solve(&solver, MOVING);
    for (int k = 0; k < count; k++) bodies[k].motion = twist_sum(motions[k], bodies[k].push, -1);
}

// Solves again with the true `push`. It leaves a body's motion in this step in `motion`, and after it in `free`.
kernel void finish_contacts(SOLVER_PARAMETERS) {
    local Twist motions[MOST_BODIES];
    Solver solver = {bodies, motions, contacts, counts, loaded, pairs, 1 / dt};
    for (int k = 0; k < count; k++) motions[k] = twist_sum(twist_sum(bodies[k].motion, bodies[k].push, 1), bodies[k].lag, -1);
    if (!pairs) loaded[0] = 0;
    solve(&solver, MOVING);
    for (int k = 0; k < count; k++) bodies[k].motion = motions[k], motions[k] = twist_sum(motions[k], bodies[k].lag, 1);
    for (int k = 1; k <= loaded[0]; k++)
        if (contacts[loaded[k]].impulse.w > 0) contacts[loaded[k]].normal.w = -INFINITY;
    if (loaded[0]) solve(&solver, SETTLING);
    for (int k = 0; k < count; k++) bodies[k].free = motions[k];
}
