// Makes the grid's velocity free of divergence, with fractional face weights for solids (Batty, Bertails and Bridson
// 2007) and a ghost-fluid surface. The pressure is kept as the velocity that its difference takes from a face.
//
// The same matrix gives a potential whose gradient moves the particles back to their rest density (Kugelstadt et al.
// 2019). Without that, the volume would drift although the velocity has no divergence.
#include "wall_cells.cl"

#define FULL_CELL (0x1p20f * PARTICLES_IN_A_CELL)  // as in to_grid.cl
#define CORRECTION_RATE 0.7f                       // the share of a density error that one step removes
#define MOST_ERROR 0.5f

// The fraction that a cell would have if the surface near it were sharp, judged from its emptiest neighbour. Drawing
// cells up to that keeps the surface from turning into a froth that the pressure holds up.
static float sharp_fraction(const float *around) {
    float3 low = (float3)(around[0], around[2], around[4]), high = (float3)(around[1], around[3], around[5]);
    float3 slope = fabs(high - low) + 1e-6f, least = fmin(low, high);
    float emptiest = clamp(fmin(fmin(least.x, least.y), least.z), 0.0f, 1.0f);
    // The kernel's integral is a parabola on each side of the surface. These are its inverse, and then itself.
    float depth = emptiest < 0.5f ? sqrt(2 * emptiest) - 1 : 1 - sqrt(2 - 2 * emptiest);
    float lacking = fmax(1 - depth - fmax(fmax(slope.x, slope.y), slope.z) / length(slope), 0.0f);
    return 1 - 0.5f * lacking * lacking;
}

// `surface_pressure` is null without surface tension. `release` points up, and is shorter for a liquid that sticks.
kernel void build_system(float8 layout, global const uint *active, global const float *restrict fraction,
                         global const float *restrict velocity, global const int *restrict mass,
                         global const float *restrict open, global const float *restrict wall_velocity,
                         global const float *restrict capacity, global const float *restrict surface_pressure,
                         global float *restrict couplings, global float *restrict diagonal,
                         global float *restrict inflow, global float *restrict excess,
                         global const float *restrict weight, global const float *restrict pressure,
                         global const uchar *restrict wall_flags, global const uint *restrict cell_walls,
                         global const uint *restrict face_walls, float3 release, float3 fall) {
    const Grid grid = grid_of(layout);
    if (!active[group_tile(&grid)]) return;
    const CellWalls walls = {capacity, wall_flags, 0, cell_walls};
    EACH_CELL_OF_TILE(cell, &grid) {
        int index = cell_index(&grid, cell);
        float own = fraction[index], sum = 0, flux = 0, error = 0, low_couplings[3] = {0, 0, 0}, around[6];
        if (is_liquid(own)) {
#pragma unroll
            for (int k = 0; k < 6; k++) {
                int axis = k / 2, stride = stride_along(&grid, axis), other = index + (k % 2 ? stride : -stride);
                size_t face = axis * grid.cells + max(index, other);
                float share = open[face], theirs = fraction[other];
                float speed = velocity[face];
                if (wall_flags[index] & NEAR_WALL) {
                    size_t plane = axis * grid.cells;
                    if (share > 0 && weight[face] == 0)
                        speed = velocity_around(&grid, &walls, face - plane, velocity + plane, weight + plane, open + plane);
                    if (share < 1) speed = mix(wall_velocity[face], speed, share);
                }
                around[k] = share > 0 ? theirs : own;
                flux += k % 2 ? -speed : speed;
                if (is_liquid(theirs)) {
                    if (k % 2 == 0) low_couplings[axis] = share;
                } else {
                    float reach = surface_share(own, theirs);
                    share /= reach;
                    if (surface_pressure) flux += share * mix(surface_pressure[index], surface_pressure[other], reach);
                }
                sum += share;
            }
            if (wall_flags[index] & NEAR_THIN && sum > 0)
                flux += inflow_along_stairs(&grid, &walls, index, velocity, weight, open, wall_velocity, face_walls, fall);
            error = clamp(mass[index] * (1 / FULL_CELL) - capacity[index], -MOST_ERROR, MOST_ERROR);
            if (error < 0) error = fmin(error + capacity[index] * (1 - sharp_fraction(around)), 0.0f);
            float gap = pressure[index] < 0 ? ceiling_release(&grid, open, index, release) : 0;
            if (gap > 0) sum += gap, error = fmax(error, 0.0f);
        }
#pragma unroll
        for (int axis = 0; axis < 3; axis++) couplings[axis * grid.cells + index] = low_couplings[axis];
        diagonal[index] = sum;
        inflow[index] = flux;
        excess[index] = CORRECTION_RATE * error * fmin(sum * (1.0f / 3), 1.0f);  // a sliver cannot pass much
    }
}

typedef struct {
    global const float *fraction, *open, *pressure, *potential, *surface_pressure;
} Solution;

// A face's change of velocity, its shift in cells, and 1; or zeros if no liquid touches it.
static inline float3 face_change(const Grid *grid, const Solution *solved, int axis, int index) {
    int before = index - stride_along(grid, axis);
    float low = solved->fraction[before], high = solved->fraction[index];
    if (!(is_liquid(low) | is_liquid(high)) || solved->open[axis * grid->cells + index] == 0) return 0;
    float2 below = (float2)(solved->pressure[before], solved->potential[before]);
    float2 above = (float2)(solved->pressure[index], solved->potential[index]);
    if (is_liquid(low) & is_liquid(high)) return (float3)(below - above, 1);
    int inside = is_liquid(low) ? before : index, outside = before + index - inside;
    float reach = surface_share(fmax(low, high), fmin(low, high));
    float2 drop = is_liquid(low) ? below : above;
    if (solved->surface_pressure) drop.x -= mix(solved->surface_pressure[inside], solved->surface_pressure[outside], reach);
    return (float3)(drop * ((is_liquid(low) ? 1 : -1) / reach), 1);
}

// Particles at the surface reach faces that lie in the air. Those take the mean change of the nearest faces that have
// one, and so feel the same pressure. Drops that are further out feel none.
static float3 extrapolated_change(const Grid *grid, const Solution *solved, int axis, int3 cell, bool is_cut) {
    int index = cell_index(grid, cell);
    float3 sum = 0;
    for (int k = 0; k < 6; k++) {
        int stride = stride_along(grid, k / 2), other = index + (k % 2 ? stride : -stride);
        if (!is_inner_cell(grid, cell + (k % 2 ? 1 : -1) * axis_step(k / 2))) continue;
        if (is_cut && k / 2 != axis && solved->open[k / 2 * grid->cells + max(index, other)] == 0) continue;
        sum += face_change(grid, solved, axis, other);
    }
    if (sum.z == 0 && !is_cut) {
        for (int z = -1; z <= 1; z++) for (int y = -1; y <= 1; y++) for (int x = -1; x <= 1; x++) {
            int3 other = cell + (int3)(x, y, z);
            if (abs(x) + abs(y) + abs(z) == 2 && is_inner_cell(grid, other))
                sum += face_change(grid, solved, axis, cell_index(grid, other));
        }
    }
    return sum / fmax(sum.z, 1.0f);
}

// Each face's weight is replaced by its shift.
kernel void apply_pressure(float8 layout, global const uint *active, global const float *restrict fraction,
                           global const float *restrict open, global const uchar *restrict wall_flags,
                           global const float *restrict pressure, global const float *restrict potential,
                           global const float *restrict surface_pressure, global float *restrict velocity,
                           global float *restrict weight, global float *restrict changes) {
    const Grid grid = grid_of(layout);
    if (!active[group_tile(&grid)]) return;
    const Solution solved = {fraction, open, pressure, potential, surface_pressure};
    EACH_CELL_OF_TILE(cell, &grid) {
        int index = cell_index(&grid, cell);
        bool is_inner = is_inner_cell(&grid, cell);
#pragma unroll
        for (int axis = 0; axis < 3; axis++) {
            size_t face = axis * grid.cells + index;
            float3 change = is_inner ? face_change(&grid, &solved, axis, index) : 0;
            if (change.z == 0 && weight[face] > 0 && open[face] > 0)
                change = extrapolated_change(&grid, &solved, axis, cell, wall_flags[index] & NEAR_THIN);
            velocity[face] += change.x;
            changes[face] = change.x;
            weight[face] = change.y;
        }
    }
}
