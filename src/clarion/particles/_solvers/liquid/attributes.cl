// A liquid's density and pressure, which its particles read from the grid.
#pragma once
#include "../../../fields/grid.cl"
#include "../neighbours/entries.cl"

INLINE Grid grid_of_liquid(constant Liquid *liquid) { return grid_of(vload8(0, liquid->layout)); }

// Cells that no particle reaches, as in a solid, are left out of the interpolation.
INLINE void describe_liquid(constant Liquid *self, const System *system, uint entry, Particle *particle,
                            global const float *fraction, global const float *pressure, global const float *grips) {
    const Grid grid = grid_of_liquid(self);
    float3 at = fmin(fmax(grid_coordinates(&grid, particle->position) - 0.5f, 0.0f), convert_float3(grid.shape) - 1.01f);
    int3 base = convert_int3(at);
    float3 past = at - convert_float3(base), sums = 0;
#pragma unroll
    for (int k = 0; k < 8; k++) {
        int3 side = (int3)(k & 1, k >> 1 & 1, k >> 2);
        float3 weights = select(1 - past, past, side != 0);
        int index = cell_index(&grid, base + side);
        float share = weights.x * weights.y * weights.z;
        sums += (float3)(fraction[index], pressure[index], 1) * (fraction[index] > 0 ? share : 0);
    }
    particle->density = self->density * (sums.z > 0 ? sums.x / sums.z : 1);
    particle->pressure = sums.z > 0 ? self->pascals * sums.y / sums.z : 0;
}
