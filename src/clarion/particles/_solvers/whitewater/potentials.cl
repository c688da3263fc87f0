// Finds where a liquid makes whitewater, by the potentials of Ihmsen, Akinci, Akinci and Teschner (Unified spray, foam
// and air bubbles for particle-based fluids, 2012), with cells in place of neighbouring particles.
#include <clarion/random.h>
#include "../../../fields/grid.cl"
#include "../solids/flags.cl"

#define REACH 2  // cells, within which air counts as near

// Gives each cell its velocity times its smoothed fraction, and in w that fraction. Interpolating the product keeps the
// air and the solids, which have no velocity, from slowing what is beside them. `filled` marks the tiles to clear.
kernel void sample_flow(float8 layout, global const uint *active, global uint *filled,
                        global const float *restrict fraction, global const float *restrict velocity,
                        global const float *restrict open, global float4 *restrict flow) {
    const Grid grid = grid_of(layout);
    uint tile = group_tile(&grid), is_active = active[tile], was_filled = filled[tile];
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (!is_active && !was_filled) return;
    if (get_local_id(0) == 0) filled[tile] = is_active;
    EACH_CELL_OF_TILE(cell, &grid) {
        int index = cell_index(&grid, cell);
        float4 found = 0;
        if (is_active && is_inner_cell(&grid, cell)) {
            float own = fmin(fraction[index], 1.0f), smooth = 2 * own, speeds[3];
#pragma unroll
            for (int axis = 0; axis < 3; axis++) {
                int stride = stride_along(&grid, axis);
                size_t face = axis * grid.cells + index;
                float2 shares = (float2)(open[face], open[face + stride]);
                float2 beside = fmin((float2)(fraction[index - stride], fraction[index + stride]), 1.0f);
                float2 faces = (float2)(velocity[face], velocity[face + stride]);
                beside = shares > 0.0f ? beside : (float2)own;
                smooth += beside.x + beside.y;
                shares = faces != 0.0f ? shares : (float2)0;  // no particle has reached a face that is exactly 0
                speeds[axis] = dot(faces, shares) / fmax(shares.x + shares.y, 1e-6f);
            }
            found = (float4)(speeds[0], speeds[1], speeds[2], 1) * (smooth * 0.125f);
        }
        flow[index] = found;
    }
}

static inline float ramp(float value, float low, float high) { return clamp((value - low) / (high - low), 0.0f, 1.0f); }

// From 0 to 1. `speed` is the cell's, and `eddy_speed` that of an eddy of its size that can just overturn the surface.
static float air_potential(const Grid *grid, int3 cell, float3 velocity, float speed, float eddy_speed,
                           global const float4 *flow, global const uchar *wall_flags) {
    float air = 0, seen = 0, converging = 0;
    float3 outward = 0;
    for (int z = -1; z <= 1; z++) for (int y = -1; y <= 1; y++) for (int x = -1; x <= 1; x++) {
        int3 way = (int3)(x, y, z), far = cell + REACH * way;
        int axes = abs(x) + abs(y) + abs(z);
        if (axes % 2 == 0) continue;  // the six sides and the eight corners are enough
        float3 direction = convert_float3(way) * (axes == 1 ? 1.0f : 0.57735f);
        float4 near = flow[cell_index(grid, cell + way)];
        if (near.w > 0.15f) {
            float3 relative = near.xyz / near.w - velocity;
            converging += near.w * (length(relative) - dot(relative, direction));
        }
        if (!is_inner_cell(grid, far) || wall_flags[cell_index(grid, far)] & IN_SOLID) continue;
        float empty = 1 - flow[cell_index(grid, far)].w;
        air += empty, seen += 1, outward += empty * direction;
    }
    air /= fmax(seen, 1.0f);
    float trapped = ramp(converging / (14 * eddy_speed), 0.25f, 1.0f) * ramp(air, 0.08f, 0.25f);
    // A flat surface has half air round it, and a crest more. It must be heading out of the liquid.
    float heading = dot(velocity, outward) / (speed * fmax(length(outward), 2.0f));
    float crest = ramp(air, 0.62f, 0.85f) * ramp(heading, 0.2f, 0.7f);
    return fmin(trapped + 0.7f * crest, 1.0f);
}

// A cell gives `most` births at the full potential. Fractions are rounded at random.
kernel void count_births(float8 layout, global const uint *active, global const float4 *restrict flow,
                         global const uchar *restrict wall_flags, float most, float unit_length, float unit_speed,
                         uint key, global uint *restrict births) {
    const Grid grid = grid_of(layout);
    bool is_active = active[group_tile(&grid)];
    float eddy_speed = unit_speed * sqrt(grid.cell / unit_length);
    EACH_CELL_OF_TILE(cell, &grid) {
        int index = cell_index(&grid, cell);
        float4 own = is_active ? flow[index] : (float4)0;
        uint count = 0;
        if (own.w > 0.2f && !(wall_flags[index] & IN_SOLID)) {
            float3 velocity = own.xyz / own.w;
            float speed = length(velocity), froude = speed / unit_speed, energy = ramp(froude * froude, 0.02f, 0.4f);
            if (energy > 0) {
                float potential = air_potential(&grid, cell, velocity, speed, eddy_speed, flow, wall_flags);
                float chance = (clarion_hash(clarion_hash(index) + key) >> 8) * 0x1p-24f;
                count = convert_uint_sat(most * energy * potential * own.w + chance);
            }
        }
        births[index] = count;
    }
}
