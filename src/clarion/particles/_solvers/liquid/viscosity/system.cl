// The viscous step's equations (Batty and Bridson 2008). The velocity's change minimises the sum of its own kinetic
// energy and what the step dissipates. A free surface needs no condition: strains are weighted by the liquid they hold.
//
// Masses are in full cells, and `diffusion` is the kinematic viscosity times the step, over a cell's area.
#include "../grip.cl"

// Viscous stress needs a pressure of its own, as in a pipe. The solve takes the last step's, and a bulk viscosity of this
// many times the shear one stands in for its change (an augmented Lagrangian). The iterations grow as its root.
#define BULK_VISCOSITY 6.0f
#define NOZZLE_DRAG 20.0f  // times the diffusion
#define MOST_FILL 1.5f

// A face's `fill` is the share of its room that the liquid takes. `pull` is its drag times the velocity that it tends to.
kernel void weigh_faces(float8 layout, global const uint *active, GRIP_PARAMETERS, float diffusion,
                        global const float *fraction, global const float *weight, global const float *capacity,
                        global float *masses, global float *fills, global float *drags, global float *pulls) {
    const Grid grid = grid_of(layout);
    if (!active[group_tile(&grid)]) return;
    const Grip grip = GRIP;
    EACH_CELL_OF_TILE(cell, &grid) {
        int index = cell_index(&grid, cell);
        for (int axis = 0; axis < 3; axis++) {
            size_t face = axis * grid.cells + index;
            float mass = weight[face] * (1.0f / PARTICLES_IN_A_CELL), fill = 0, drag = 0, pull = 0;
            if (mass > 0 && open[face] > 0 && is_inner_cell(&grid, cell)) {
                int along = stride_along(&grid, axis);
                fill = fmin(mass / fmax(0.5f * (capacity[index] + capacity[index - along]), 0.1f), MOST_FILL);
                if ((wall_flags[index] | wall_flags[index - along]) & NEAR_WALL) {
                    mass = fill * open[face];  // with what the particles put on faces in the wall
                    bool is_filled = fill > SURFACE_FRACTION;
                    drag = fill * wall_drag(&grid, &grip, axis, cell, fraction, weight, is_filled, diffusion);
                    pull = drag * wall_velocity[face];
                    // The wall's drag replaces the links to a face whose centre is in it, unless the liquid slips.
                    float slip = grip_at(&grip, face).y;
                    if (face_gap(&grid, &grip, axis, cell) <= 0) fill *= open[face] * slip / (4 + slip);
                }
            } else {
                mass = 0;
            }
            masses[face] = mass, fills[face] = fill, drags[face] = drag, pulls[face] = pull;
        }
    }
}

// The mean keeps a thin thread's whole stiffness. The limit keeps a nearly empty face from slowing the solve.
static inline float strain_weight(float4 fills) {
    return fmin(dot(fills, (float4)0.25f), 8 * fmin(fmin(fills.x, fills.y), fmin(fills.z, fills.w)));
}

// The weights of stretching along each axis, of shear at the cell's low edge along each, and of compression.
kernel void weigh_strains(float8 layout, global const uint *active, float diffusion, global const float *fraction,
                          global const float *open, global const float *masses, global const float *fills,
                          global float *stretch, global float *shear, global float *bulk) {
    const Grid grid = grid_of(layout);
    if (!active[group_tile(&grid)]) return;
    EACH_CELL_OF_TILE(cell, &grid) {
        int index = cell_index(&grid, cell);
        bool is_solved = is_liquid(fraction[index]);
#pragma unroll
        for (int axis = 0; axis < 3; axis++) {
            int b = (axis + 1) % 3, c = (axis + 2) % 3;
            size_t face = axis * grid.cells + index, next = face + stride_along(&grid, axis);
            global const float *of_b = fills + b * grid.cells + index, *of_c = fills + c * grid.cells + index;
            stretch[face] = fills[face] == 0 ? 0 : 2 * diffusion * strain_weight((float2)(fills[face], fills[next]).xyxy);
            shear[face] = *of_b == 0 ? 0 : diffusion * strain_weight(
                (float4)(*of_b, of_b[-stride_along(&grid, c)], *of_c, of_c[-stride_along(&grid, b)]));
            is_solved = is_solved && (masses[face] > 0 || open[face] == 0) && (masses[next] > 0 || open[next] == 0);
        }
        bulk[index] = is_solved ? BULK_VISCOSITY * diffusion : 0;
    }
}

// A hose holds the liquid in its mouth. Otherwise a thread would hang from nothing, and tear off in lumps.
// `mouth`.w is its radius, and `heading`.w how far behind it this step's births lie, in cells.
kernel void hold_in_nozzle(float8 layout, global const uint *active, float diffusion, float4 mouth, float4 heading,
                           float3 velocity, global const float *fills, global float *drags, global float *pulls) {
    const Grid grid = grid_of(layout);
    if (!active[group_tile(&grid)]) return;
    float3 middle = convert_float3(tile_corner(&grid, group_tile(&grid))) + 0.5f * TILE_SIDE;
    if (distance(middle, mouth.xyz) > mouth.w + heading.w + TILE_SIDE + 2) return;
    EACH_CELL_OF_TILE(cell, &grid) {
        for (int axis = 0; axis < 3; axis++) {
            float3 offset = convert_float3(cell) + 0.5f - 0.5f * convert_float3(axis_step(axis)) - mouth.xyz;
            float ahead = dot(offset, heading.xyz);
            if (ahead > 0.5f || ahead < -1 - heading.w || distance(offset, ahead * heading.xyz) > mouth.w + 1) continue;
            size_t face = axis * grid.cells + cell_index(&grid, cell);
            float drag = NOZZLE_DRAG * diffusion * fills[face];
            drags[face] += drag, pulls[face] += drag * ROTATED(velocity, axis).x;
        }
    }
}

// Adds the solution to the velocity, and leaves what it brings into each cell for the pressure to take out again.
// `changes` is null unless FLIP needs to know what the step has added to each face.
kernel void apply_viscosity(float8 layout, global const uint *active, global const float *open,
                            global const float *fraction, global const float *change, global float *velocity,
                            global float *inflow, global float *changes) {
    const Grid grid = grid_of(layout);
    if (!active[group_tile(&grid)]) return;
    EACH_CELL_OF_TILE(cell, &grid) {
        int index = cell_index(&grid, cell);
        float flux = 0;
#pragma unroll
        for (int axis = 0; axis < 3; axis++) {
            size_t face = axis * grid.cells + index, next = face + stride_along(&grid, axis);
            velocity[face] += change[face];
            if (changes) changes[face] += change[face];
            if (is_liquid(fraction[index])) flux += open[face] * change[face] - open[next] * change[next];
        }
        inflow[index] = flux;
    }
}

// That pressure is kept as `compression` times `bulk`, which holds when the step or the viscosity changes. It gains what
// the bulk viscosity bore, and the second projection's pressure (Cahouet and Chabard 1988), which is null if there was none.
kernel void keep_pressure(float8 layout, global const uint *active, global const float *bulk, global const float *inflow,
                          global float *compression, global const float *pressure) {
    const Grid grid = grid_of(layout);
    if (!active[group_tile(&grid)]) return;
    EACH_CELL_OF_TILE(cell, &grid) {
        int index = cell_index(&grid, cell);
        bool is_kept = pressure && bulk[index] > 0;
        compression[index] = is_kept ? compression[index] + inflow[index] + pressure[index] / bulk[index] : 0;
    }
}
