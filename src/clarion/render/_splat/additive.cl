// Resolves accumulated light into the film, with automatic exposure and a glow. The kernels run in the order gather,
// blur_rows, blur_columns, and one of the two resolves. One white particle brings a light of 1 to its centre pixel.
// A CPU has the same kernels in additive_rows.cl.
#define TONE_ADDITIVE
#include "../_film/film.cl"
#include "accumulation.cl"
#include "exposure.cl"
#include "glow.cl"

// Averages square cells of pixels for the glow, and counts how bright each cell's lit part is.
kernel void gather(global const ulong *accum, int2 size, int cell, float per_unit, global float4 *cells,
                   global uint *histogram) {
    int2 at = (int2)(get_global_id(0), get_global_id(1)), from = at * cell, to = min(from + cell, size);
    if (from.x >= size.x || from.y >= size.y) return;
    float3 total = 0.0f;
    float sum = 0.0f, squares = 0.0f;
    uint lit = 0;
    for (int y = from.y; y < to.y; y++) {
        for (int x = from.x; x < to.x; x++) {
            ulong first = accum[y * size.x + x], second = accum_second(accum + y * size.x + x, size.x * size.y, first);
            if (!(first | second)) continue;
            float3 light = accum_total(first, second);
            float level = brightest(light);
            total += light;
            sum += level;
            squares += level * level;
            lit++;
        }
    }
    cells[at.y * ((size.x + cell - 1) / cell) + at.x] = (float4)(total * (per_unit / (cell * cell)), 0.0f);
    if (lit) count_lit(histogram, squares / sum * per_unit, lit);
}

// The glow is a narrow and a wide Gaussian, carried side by side; weights[d] holds both at a distance of d cells.
// Every group repeats the metering, which saves a launch. exposure[1] passes the result to `blur_columns`.
kernel void blur_rows(global const float4 *cells, int2 grid, global const float2 *weights, int radius,
                      global const uint *histogram, global float *exposure, float blend, float3 metering, float gain,
                      float damping, global float8 *rows) {
    local float adapted;
    int x = get_global_id(0), y = get_global_id(1);
    if (!(get_local_id(0) | get_local_id(1))) adapted = metered(histogram, exposure[0], blend, metering);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (!(x | y)) exposure[1] = adapted;
    if (x >= grid.x || y >= grid.y) return;
    float scale = adapted * gain;
    float4 narrow = 0.0f, wide = 0.0f;
    for (int i = max(x - radius, 0); i <= min(x + radius, grid.x - 1); i++) {
        float4 light = cells[y * grid.x + i] * scale;
        light = DAMPED(light, brightest(light.xyz), damping);
        float2 weight = weights[abs(i - x)];
        narrow += weight.x * light;
        wide += weight.y * light;
    }
    rows[y * grid.x + x] = (float8)(narrow, wide);
}

// Writes the glow both as light and tone mapped, so that the many pixels without a particle skip the tone mapper.
// It also commits the exposure and clears the histogram, which `blur_rows` could not do while its groups read them.
kernel void blur_columns(global const float8 *rows, int2 grid, global const float2 *weights, int radius, float strength,
                         float3 background, global float4 *glow, global float4 *glow_levels,
                         global uint *histogram, global float *exposure) {
    int x = get_global_id(0), y = get_global_id(1);
    if (!(x | y)) exposure[0] = exposure[1];
    for (int bin = y ? BINS : x; bin < BINS; bin += get_global_size(0)) histogram[bin] = 0;
    if (x >= grid.x || y >= grid.y) return;
    float4 total = 0.0f;
    for (int i = max(y - radius, 0); i <= min(y + radius, grid.y - 1); i++) {
        float8 light = rows[i * grid.x + x];
        float2 weight = weights[abs(i - y)];
        total += weight.x * light.lo + weight.y * light.hi;
    }
    total *= strength;
    glow[y * grid.x + x] = total;
    glow_levels[y * grid.x + x] = tone_map(total.xyz, 0.0f, clarion_decode_gamma(background));
}

// Each resolve also clears the accumulation buffer for the next frame.
kernel void resolve(global ulong *accum, int2 size, float per_unit, global const float *exposure, float gain,
                    global const float4 *glow, global const float4 *glow_levels, int2 grid, float per_cell,
                    float3 background, FILM_PARAMETERS) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= size.x || y >= size.y) return;
    int index = y * size.x + x, plane_size = size.x * size.y;
    ulong first = accum[index], second = accum_second(accum + index, plane_size, first);
    float4 levels = between_cells(first | second ? glow : glow_levels, grid, per_cell, x, y);
    float3 light = FILM_LINEAR ? between_cells(glow, grid, per_cell, x, y).xyz : levels.xyz;
    if (first | second) {
        light += accum_total(first, second) * (per_unit * *exposure * gain);
        levels = tone_map(light, 0.0f, clarion_decode_gamma(background));
        accum[index] = 0;
        if (second) accum[plane_size + index] = 0;
    }
    film_store(FILM, index, additive_sample(FILM, index, light), levels);
}

// `resolve` over a backdrop. Each pixel has its own background, so none can skip the tone mapper.
kernel void resolve_over(global ulong *accum, int2 size, float per_unit, global const float *exposure, float gain,
                         global const float4 *glow, int2 grid, float per_cell, global const uchar4 *backdrop,
                         FILM_PARAMETERS) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= size.x || y >= size.y) return;
    int index = y * size.x + x, plane_size = size.x * size.y;
    ulong first = accum[index], second = accum_second(accum + index, plane_size, first);
    float3 light = between_cells(glow, grid, per_cell, x, y).xyz;
    if (first | second) {
        light += accum_total(first, second) * (per_unit * *exposure * gain);
        accum[index] = 0;
        if (second) accum[plane_size + index] = 0;
    }
    film_write(FILM, index, additive_sample(FILM, index, light), clarion_decode_gamma(from_bytes(backdrop[index])));
}
