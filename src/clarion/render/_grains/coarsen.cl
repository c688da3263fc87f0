// Makes a level of density.cl's pyramid from the one below it, with a tent filter four cells wide.
#include "density.cl"

#define DENSEST (8 * DENSITY_FULL)  // a sum that has overflowed must not spread

static inline float4 tent(int first, float centre) {
    float4 weights = 0.5f - 0.25f * fabs((float4)(0, 1, 2, 3) + (first - centre));
    return weights > 0.0f ? weights : (float4)(0.0f);
}

kernel void coarsen(global int *cells, int4 fine, int4 coarse) {
    int3 cell = (int3)(get_global_id(0), get_global_id(1), get_global_id(2));
    if (any(cell >= coarse.xyz)) return;
    int3 wanted = 2 * cell - DENSITY_MARGIN - 1, first = clamp(wanted, (int3)(0), fine.xyz - 4);
    float4 along_y = tent(first.y, wanted.y + 1.5f), along_z = tent(first.z, wanted.z + 1.5f), sum = 0.0f;
    for (int z = 0; z < 4; z++, along_z = along_z.yzwx) {
        global const int *at = cells + density_index(fine, first + (int3)(0, 0, z));
        for (int y = 0; y < 4; y++, along_y = along_y.yzwx)
            sum += convert_float4(vload4(0, at + y * fine.x)) * (along_y.x * along_z.x);
    }
    cells[density_index(coarse, cell)] = (int)clamp(dot(sum, tent(first.x, wanted.x + 1.5f)), 0.0f, DENSEST);
}
