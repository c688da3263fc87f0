// The kernels of additive.cl for a CPU. A work-item takes a row of cells, and works along it in whole vectors.
#define TONE_ADDITIVE
#include <clarion/quirks.h>

#include "../_film/film.cl"
#include "accumulation.cl"
#include "exposure.cl"
#include "glow.cl"

#define INLINE static inline __attribute__((always_inline))
#define RUN 16  // pixels in a vector
#define FETCH_AHEAD 3  // runs
#define LANE(type, vector, k) (((type *)&(vector))[k])

typedef struct { float16 red, green, blue; } Colors;

INLINE float16 brightest_lanes(Colors c) {
    float16 most = c.green > c.blue ? c.green : c.blue;
    return c.red > most ? c.red : most;
}

INLINE void fetch_run(global ulong *pixels) {
    CLARION_PREFETCH_FOR_WRITE(pixels);
    CLARION_PREFETCH_FOR_WRITE(pixels + RUN / 2);
}

// Reads the light of `count` pixels, at most a run, and returns whether there is any. With `clears` it takes it away.
INLINE bool read_run(global ulong *pixels, uint plane_size, int count, bool clears, Colors *light) {
    if (count == RUN) {
        ulong16 first = vload16(0, pixels), second = WIDE_ATOMICS ? (ulong16)0 : vload16(0, pixels + plane_size);
        ulong16 both = first | second;
        ulong4 some = (both.lo | both.hi).lo | (both.lo | both.hi).hi;
        if (!(some.x | some.y | some.z | some.w)) return false;
#if WIDE_ATOMICS
        int16 low = as_int16(convert_uint16(first)), high = as_int16(convert_uint16(first >> 32));
        int16 red = low, green = as_int16(convert_uint16(first >> ACCUM_FIELD)), blue = high >> (2 * ACCUM_FIELD - 32);
        int field = (1 << ACCUM_FIELD) - 1;
        *light = (Colors){convert_float16(red & field), convert_float16(green & field), convert_float16(blue & field)};
        bool has_carried = (some.x | some.y | some.z | some.w) & ACCUM_HAS_CARRIED;
#else
        *light = (Colors){convert_float16(convert_uint16(first)), convert_float16(convert_uint16(first >> 32)),
                          convert_float16(convert_uint16(second))};
        bool has_carried = any(second >> 32 != 0);
#endif
        if (!has_carried) {
            if (clears) vstore16((ulong16)0, 0, pixels);
            if (clears && !WIDE_ATOMICS) vstore16((ulong16)0, 0, pixels + plane_size);
            return true;
        }
    }
    Colors each = {0.0f, 0.0f, 0.0f};
#pragma unroll 1
    for (int k = 0; k < count; k++) {
        ulong first = pixels[k], second = accum_second(pixels + k, plane_size, first);
        float3 total = accum_total(first, second);
        LANE(float, each.red, k) = total.x, LANE(float, each.green, k) = total.y, LANE(float, each.blue, k) = total.z;
        if (clears) pixels[k] = 0;
        if (clears && second) pixels[plane_size + k] = 0;
    }
    *light = each;
    return true;
}

// It sums each run down the rows of the cells, and then across, cell by cell. It starts at the row `first_row`.
// A cell's fourth number counts its lit pixels. `lit_runs` tells `resolve` which runs it need not read.
CLARION_ALREADY_VECTORISED
kernel void gather(global ulong *accum, int2 size, int cell, float per_unit, global float4 *cells,
                   global uint *histogram, global uchar *lit_runs, int first_row) {
    int row = first_row + get_global_id(0), top = row * cell, bottom = min(top + cell, size.y), cell_end = cell;
    cells += row * ((size.x + cell - 1) / cell), lit_runs += row * ((size.x + RUN - 1) / RUN);
    float4 total = 0.0f;  // of the cell in hand: its light, and last the sum of its pixels' levels
    float squares = 0.0f, lit = 0.0f;
    for (int x = 0; x < size.x; x += RUN) {
        int count = min(RUN, size.x - x);
        float16 red = 0.0f, green = 0.0f, blue = 0.0f, levels = 0.0f, level_squares = 0.0f, lit_rows = 0.0f;
        bool is_lit = false;
        for (int y = top; y < bottom; y++) {
            if (x + (FETCH_AHEAD + 1) * RUN <= size.x) fetch_run(accum + y * size.x + x + FETCH_AHEAD * RUN);
            Colors light;
            if (!read_run(accum + y * size.x + x, size.x * size.y, count, false, &light)) continue;
            float16 level = brightest_lanes(light);
            red += light.red, green += light.green, blue += light.blue;
            levels += level, level_squares += level * level, lit_rows += level > 0.0f ? (float16)1.0f : (float16)0.0f;
            is_lit = true;
        }
        lit_runs[x / RUN] = is_lit;
        float16 sums[] = {red, green, blue, levels, level_squares, lit_rows};
        for (int k = 0; k < count;) {
            int end = min(cell_end - x, count);
#pragma unroll 1
            for (; is_lit && k < end; k++) {
                total += (float4)(LANE(float, sums[0], k), LANE(float, sums[1], k), LANE(float, sums[2], k),
                                  LANE(float, sums[3], k));
                squares += LANE(float, sums[4], k), lit += LANE(float, sums[5], k);
            }
            k = end;
            if (x + k < min(cell_end, size.x)) break;
            *cells++ = (float4)(total.xyz * (per_unit / (cell * cell)), lit);
            if (lit > 0.0f) count_lit(histogram, squares / total.w * per_unit, (uint)lit);
            total = 0.0f, squares = lit = 0.0f, cell_end += cell;
        }
    }
}

DEFINE_ADDITIVE_CURVE(additive_curve_lanes, float16, float16)

// As tone_map, for one channel in each lane. `behind` is encoded.
INLINE float16 tone_map_lanes(float16 channel, Colors light, float16 behind) {
    float16 added = additive_curve_lanes(channel, brightest_lanes(light), light.red + light.green + light.blue);
    return native_sqrt(behind * behind + (1.0f - behind * behind) * added) * 255.0f + 0.5f;
}

// Spreads each of four cells' channels over that cell's lanes.
INLINE Colors colors_of_cells(float16 four) {
    return (Colors){four.s000044448888cccc, four.s111155559999dddd, four.s22226666aaaaeeee};
}

// The blurs take four cells at a time. For each four, `rows` has a vector of the narrow Gaussian and one of the wide.
// `padded` has rows of cells with `radius` zeros at each end.
CLARION_ALREADY_VECTORISED
kernel void blur_rows(global const float4 *cells, int2 grid, global const float2 *weights, int radius,
                      global const uint *histogram, global float *exposure, float blend, float3 metering, float gain,
                      float damping, global float4 *padded, global float16 *rows, int first_row) {
    int y = first_row + get_global_id(0), fours = (grid.x + 3) / 4;
    float adapted = metered(histogram, exposure[0], blend, metering);
    if (y == first_row) exposure[1] = adapted;
    padded += y * (4 * fours + 2 * radius) + radius, rows += 2 * y * fours;
    for (int x = 0; x < grid.x; x++) padded[x] = cells[y * grid.x + x];
    for (int four = 0; four < fours; four++) {
        float16 light = vload16(four, (global float *)padded) * (adapted * gain);
        vstore16(DAMPED(light, brightest_lanes(colors_of_cells(light)), damping), four, (global float *)padded);
    }
    for (int four = 0; four < fours; four++) {
        global const float *centre = (global const float *)(padded + 4 * four);
        float16 narrow = weights[0].x * vload16(0, centre), wide = weights[0].y * vload16(0, centre);
        for (int d = 1; d <= radius; d++) {
            float16 pair = vload16(0, centre - 4 * d) + vload16(0, centre + 4 * d);
            narrow += weights[d].x * pair, wide += weights[d].y * pair;
        }
        rows[2 * four] = narrow, rows[2 * four + 1] = wide;
    }
}

CLARION_ALREADY_VECTORISED
kernel void blur_columns(global const float16 *rows, int2 grid, global const float2 *weights, int radius,
                         float strength, float3 background, global float4 *glow, global float4 *glow_levels,
                         global uint *histogram, global float *exposure, int first_row) {
    int y = first_row + get_global_id(0), fours = (grid.x + 3) / 4;
    if (y == first_row) {
        exposure[0] = exposure[1];
        for (int bin = 0; bin < BINS; bin++) histogram[bin] = 0;
    }
    for (int four = 0; four < fours; four++) {
        float16 narrow = 0.0f, wide = 0.0f;
        for (int i = max(y - radius, 0); i <= min(y + radius, grid.y - 1); i++) {
            float2 weight = weights[abs(i - y)];
            narrow += weight.x * rows[2 * (i * fours + four)], wide += weight.y * rows[2 * (i * fours + four) + 1];
        }
        float4 behind = (float4)(background, 1.0f);
        float16 total = (narrow + wide) * strength;
        float16 levels = tone_map_lanes(total, colors_of_cells(total), (float16)(behind, behind, behind, behind));
        float16 both[] = {total, levels};
#pragma unroll 1
        for (int k = 0, at = y * grid.x + 4 * four; k < min(4, grid.x - 4 * four); k++)
            glow[at + k] = LANE(float4, both[0], k), glow_levels[at + k] = LANE(float4, both[1], k);
    }
}

// What one step of each channel adds to a pixel's four bytes, in either byte order.
#define STEPS as_uint4((uchar16)(1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1))

INLINE float16 channel_of(uint16 pixels, uint step) {
    return convert_float16(as_int16(pixels / step & 255)) * (1.0f / 255.0f);
}

// The glow along a run: at the centres of a row of cells, and its rise to those of the next row.
typedef struct { Colors upper, rise; } Span;

INLINE Span span_of(global const float4 *cells, int down, float16 u) {
    Span span = {{0.0f, 0.0f, 0.0f}, {0.0f, 0.0f, 0.0f}};
#pragma unroll 1
    for (int i = (int)u.s0; i < u.sf + 1.0f; i++) {
        float16 offset = u - (float)i, weight = 1.0f - (offset < 0.0f ? -offset : offset);
        weight = weight > 0.0f ? weight : (float16)0.0f;
        float4 upper = cells[i], rise = cells[i + down] - upper;
        span.upper.red += weight * upper.x, span.upper.green += weight * upper.y, span.upper.blue += weight * upper.z;
        span.rise.red += weight * rise.x, span.rise.green += weight * rise.y, span.rise.blue += weight * rise.z;
    }
    return span;
}

INLINE Colors span_at(Span s, float part) {
    return (Colors){s.upper.red + s.rise.red * part, s.upper.green + s.rise.green * part,
                    s.upper.blue + s.rise.blue * part};
}

// Takes the pixels between the centres of two rows of cells, as they share most of an interpolation.
CLARION_INLINE_ON_GPU
void resolve_row(int row, global ulong *accum, int2 size, float scale, global const float4 *glow,
                 global const float4 *glow_levels, int2 grid, int cell, int2 band, global const uchar *lit_runs,
                 float3 background, global const uchar4 *backdrop, Film film) {
    int down = row >= 0 && row + 1 < grid.y ? grid.x : 0;
    int top = max(row * cell + cell / 2, band.x), bottom = min((row + 1) * cell + cell / 2, band.y);
    int runs = (size.x + RUN - 1) / RUN;
    float per_cell = 1.0f / cell;
    glow += max(row, 0) * grid.x, glow_levels += max(row, 0) * grid.x;
    for (int x = 0; x < size.x; x += RUN) {
        int count = min(RUN, size.x - x);
        float16 u = ((float16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15) + (x + 0.5f)) * per_cell - 0.5f;
        u = u < 0.0f ? (float16)0.0f : u > grid.x - 1.0f ? (float16)(grid.x - 1.0f) : u;
        Span glowing = span_of(glow, down, u), unlit = span_of(glow_levels, down, u);
#pragma unroll 1
        for (int y = top; y < bottom; y++) {
            int index = y * size.x + x;
            float part = (y + 0.5f) * per_cell - 0.5f - row;
            Colors own = {0.0f, 0.0f, 0.0f}, light = span_at(glowing, part), levels = span_at(unlit, part);
            global const uchar *is_lit = lit_runs + (row + (y >= (row + 1) * cell)) * runs + x / RUN;
            if (x + (FETCH_AHEAD + 1) * RUN <= size.x) {
                CLARION_PREFETCH_FOR_WRITE(film.picture + index + FETCH_AHEAD * RUN);
                if (is_lit[FETCH_AHEAD]) fetch_run(accum + index + FETCH_AHEAD * RUN);
            }
            if ((*is_lit && read_run(accum + index, size.x * size.y, count, true, &own)) || backdrop) {
                light.red += own.red * scale, light.green += own.green * scale, light.blue += own.blue * scale;
                Colors behind = {background.x, background.y, background.z};
                int16 is_mapped = brightest_lanes(own) > 0.0f;
                if (backdrop) {
                    global const uint *from = (global const uint *)backdrop + index;
                    uint16 bytes = count == RUN ? vload16(0, from) : (uint16)0;
#pragma unroll 1
                    for (int k = 0; count < RUN && k < count; k++) LANE(uint, bytes, k) = from[k];
                    behind = (Colors){channel_of(bytes, STEPS.x), channel_of(bytes, STEPS.y),
                                      channel_of(bytes, STEPS.z)};
                    is_mapped = -1;
                }
                levels.red = is_mapped ? tone_map_lanes(light.red, light, behind.red) : levels.red;
                levels.green = is_mapped ? tone_map_lanes(light.green, light, behind.green) : levels.green;
                levels.blue = is_mapped ? tone_map_lanes(light.blue, light, behind.blue) : levels.blue;
            }
#define BYTE(channel, step) as_uint16(convert_int16(levels.channel)) * step
            uint16 pixels = BYTE(red, STEPS.x) | BYTE(green, STEPS.y) | BYTE(blue, STEPS.z) | 255 * STEPS.w;
            if (!FILM_LINEAR && count == RUN) {
                vstore16(pixels, 0, (global uint *)film.picture + index);
                continue;
            }
            float16 stored[] = {light.red, light.green, light.blue, as_float16(pixels)};
#pragma unroll 1
            for (int k = 0; k < count; k++) {
                float3 sample = (float3)(LANE(float, stored[0], k), LANE(float, stored[1], k),
                                         LANE(float, stored[2], k));
                float4 bytes = convert_float4(as_uchar4(LANE(float, stored[3], k)));
                film_store(film, index + k, additive_sample(film, index + k, sample), bytes);
            }
        }
    }
}

// Resolves the rows of pixels from band.x up to band.y, over the `backdrop` unless that is null.
CLARION_ALREADY_VECTORISED
kernel void resolve(global ulong *accum, int2 size, float per_unit, global const float *exposure, float gain,
                    global const float4 *glow, global const float4 *glow_levels, int2 grid, int cell, int2 band,
                    global const uchar *lit_runs, float3 background, global const uchar4 *backdrop, FILM_PARAMETERS) {
    resolve_row(band.x / cell + (int)get_global_id(0) - 1, accum, size, per_unit * *exposure * gain, glow, glow_levels,
                grid, cell, band, lit_runs, background, backdrop, FILM);
}
