// Reads the liquid's flow, as potentials.cl has sampled it, at a particle.
#pragma once
#include "../../../fields/grid.cl"
#include "../solids/flags.cl"

#define WALL_GAP 0.02f  // in cells

typedef struct {
    float3 velocity;
    float fraction;
    float3 slope;  // of the fraction, in a cell
} LocalFlow;

INLINE Grid grid_of_whitewater(const System *system) { return grid_of(vload8(0, system->params->model.layout)); }

INLINE float3 within_tank(const System *system, const Grid *grid, float3 position) {
    constant Whitewater *self = &system->params->model;
    float margin = WALL_GAP * grid->cell;
    return fmin(fmax(position, vload3(0, self->low) + margin), vload3(0, self->high) - margin);
}

// For each axis, -1 if the cell's face on the `high` or the low side is closed.
INLINE int3 closed_faces(const System *system, const Grid *grid, int index, int3 high) {
    int3 face = index + (high & grid->stride);
    global const float *open = system->model_open;
    return (float3)(open[face.x], open[grid->cells + face.y], open[2 * grid->cells + face.z]) == 0.0f;
}

// Nothing is read from beyond a wall: the nearest cell stands in for it.
INLINE LocalFlow flow_at(const System *system, const Grid *grid, float3 position) {
    float3 at = grid_coordinates(grid, within_tank(system, grid, position));
    int3 cell = convert_int3(at);
    float3 offset = at - convert_float3(cell) - 0.5f;
    int index = cell_index(grid, cell);
    int3 high = offset > 0.0f, way = select((int3)-1, (int3)1, high);
    if (system->model_wall_flags[index] & (NEAR_WALL | NEAR_THIN)) way &= ~closed_faces(system, grid, index, high);
    int3 next = way * grid->stride;
    float3 part = fabs(offset);

    global const float4 *own = system->model_flow + index;
    float4 lines[4];
    float rises[4];
#pragma unroll
    for (int k = 0; k < 4; k++) {
        global const float4 *start = own + (k & 1) * next.y + (k >> 1) * next.z;
        float4 rise = start[next.x] - start[0];
        lines[k] = start[0] + rise * part.x, rises[k] = rise.w;
    }
    float4 near = mix(lines[0], lines[1], part.y), far = mix(lines[2], lines[3], part.y), mean = mix(near, far, part.z);
    float3 slope = (float3)(mix(mix(rises[0], rises[1], part.y), mix(rises[2], rises[3], part.y), part.z),
                            mix(lines[1].w - lines[0].w, lines[3].w - lines[2].w, part.z), far.w - near.w);
    LocalFlow flow = {mean.xyz / fmax(mean.w, 1e-6f), mean.w, slope * convert_float3(way)};
    return flow;
}
