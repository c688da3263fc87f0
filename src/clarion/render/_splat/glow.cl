// The glow is computed on cells of several pixels.
#pragma once
#include "../_film/tone_map.cl"

// `damping` limits a hot spot's glow. `level` is the light's brightest channel.
#define DAMPED(light, level, damping) ((light) * native_recip(1.0f + (level) * ((damping) * (1.0f / TONE_WHITE))))

static inline float4 between_cells(global const float4 *cells, int2 grid, float per_cell, int x, int y) {
    float u = larger((x + 0.5f) * per_cell - 0.5f, 0.0f), v = larger((y + 0.5f) * per_cell - 0.5f, 0.0f);
    int left = (int)u, top = (int)v, right = left + 1 < grid.x, down = top + 1 < grid.y ? grid.x : 0;
    cells += top * grid.x + left;
    float4 upper = LERP(cells[0], cells[right], u - left), lower = LERP(cells[down], cells[down + right], u - left);
    return LERP(upper, lower, v - top);
}
