// Rigid bodies answer the nodes in every substep. Once a step would not do, since sand is stiff.
// Their forces and their contacts with each other are spread evenly over the step.
#include "../../_bodies/body.cl"
#include "impulses.cl"
#include "walls.cl"

// `starts` has each body's velocity and spin as the step begins, and in the first w its collider's number.
// Sets the walls' motion for this substep, after taking the impulses of the last. `particle_mass` is in kg.
kernel void move_bodies(float8 layout, float dt, float particle_mass, int count, global Body *bodies,
                        global const float8 *starts, global uint *impulses, global MovingWall *moving_walls, int substeps,
                        float resting_speed, int substep) {
    int number = get_global_id(0);
    if (number >= count) return;
    const Grid grid = grid_of(layout);
    global Body *body = bodies + number;
    global MovingWall *wall = moving_walls + (int)starts[number].s3;
    Twist start = {starts[number].s012, starts[number].s456}, push = {(float3)0, (float3)0}, change = push;
    Twist whole_change = twist_sum(body->motion, start, -1);
    float8 sums = 0;
    if (substep) {
        sums = take_impulses(impulses, number) * particle_mass;
        float speed = grid.cell / dt;
        Twist impulse = {sums.s012 * speed, sums.s345 * (speed * grid.cell)};
        Twist wanted = twist_sum(response_to(body, impulse), whole_change, 1.0f / substeps);
        // A body that is lighter than the nodes that touch it would overshoot, so it takes on some of their inertia.
        float turning = body->inverse_inertia[0].x + body->inverse_inertia[1].y + body->inverse_inertia[2].z;
        float gain = sums.s6 * body->centre.w + sums.s7 * grid.cell * grid.cell * turning;
        change = twist_sum(change, wanted, 2 / fmax(gain, 2.0f));
        push = twist_sum(twist_sum(body->push, change, 1), whole_change, -1.0f / substeps);
    }
    body->push = push;
    // A body's pose must follow its mean velocity over the substeps, as the nodes saw it. `lag` is the final velocity less
    // that mean. The nodes see the effect of the forces one substep before that of their own impulses.
    float share = 1.0f / substeps;
    if (substep) body->lag = twist_sum(twist_sum(body->lag, change, substep * share), whole_change, -share * share);

    // Grains that stay put still yield, so a body on them must stay put too, or it would creep through them.
    if (substep == substeps && sums.s6 > 0) {
        Twist last = twist_sum(body->motion, push, 1), mean = twist_sum(last, body->lag, -1);
        float reach = sqrt(sums.s7 / sums.s6) * grid.cell;
        if ((length(mean.linear) + length(mean.angular) * reach) * dt < resting_speed * grid.cell) body->lag = last;
    }

    Twist now = twist_sum(twist_sum(start, whole_change, (substep + 1.0f) / substeps), push, 1);
    float3 centre = grid_coordinates(&grid, body->centre.xyz), spin = now.angular * dt;
    AffineField next = field_of_columns((float3)(0, spin.z, -spin.y), (float3)(-spin.z, 0, spin.x), (float3)(spin.y, -spin.x, 0),
                                        now.linear * (dt * grid.per_cell) - cross(spin, centre));
    float past = substep;
    wall->travel.x += (wall->velocity.x - next.x) * past;
    wall->travel.y += (wall->velocity.y - next.y) * past;
    wall->travel.z += (wall->velocity.z - next.z) * past;
    wall->velocity = next, wall->centre = centre, wall->body = number;
}
