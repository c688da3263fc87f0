// From sums of light to a picture: gather, blur_rows, blur_columns, develop.
// Light is counted in particles: one white particle brings 1 to the pixel at its centre.
#include "sums.cl"

// The histogram has four bins an octave, straight from a float's bits.
#define BIN_SHIFT 21
#define FIRST_BIN (as_int(0x1p-8f) >> BIN_SHIFT)
// The share of lit pixels, the brightest, that the exposure ignores.
#define HOT_SPOTS 0.02f
// Below this brightness the exposure stops rising, so that what fades out is seen to fade.
#define DIMMEST 0.12f
// The exposed light of the metered brightness, and of light that is well on its way to white.
#define KEY 1.7f
#define WHITE 4.5f

// Nothing here is NaN, and on a CPU fmax and mix are far slower than these.
static inline float larger(float a, float b) { return a > b ? a : b; }
#define BLEND(from, to, part) ((from) + ((to) - (from)) * (part))

static inline float brightest(float3 light) { return larger(light.x, larger(light.y, light.z)); }

// Averages square cells of pixels for the glow, and counts how bright each cell's lit part is.
kernel void gather(global const ulong *sums, int2 size, int cell, float per_unit, global float4 *cells,
                   global uint *histogram) {
    int2 at = (int2)(get_global_id(0), get_global_id(1)), from = at * cell, to = min(from + cell, size);
    if (from.x >= size.x || from.y >= size.y) return;
    float3 total = 0.0f;
    float sum = 0.0f, squares = 0.0f;
    uint lit = 0;
    for (int y = from.y; y < to.y; y++) {
        for (int x = from.x; x < to.x; x++) {
            ulong first = sums[y * size.x + x], second = sums[(size.y + y) * size.x + x];
            if (!(first | second)) continue;
            float3 light = sums_total(first, second);
            float level = brightest(light);
            total += light;
            sum += level;
            squares += level * level;
            lit++;
        }
    }
    cells[at.y * ((size.x + cell - 1) / cell) + at.x] = (float4)(total * (per_unit / (cell * cell)), 0.0f);
    if (!lit) return;
    int bin = (as_int(squares / sum * per_unit) >> BIN_SHIFT) - FIRST_BIN;
    atomic_add(histogram + clamp(bin, 0, BINS - 1), lit);
}

// Moves the exposure (0 until something is lit) a part of the way to its goal.
static inline float metered(global const uint *histogram, float exposure, float blend) {
    uint lit = 0;
    for (int bin = 0; bin < BINS; bin++) lit += histogram[bin];
    if (!lit) return blend >= 1.0f ? 0.0f : exposure;
    // The mean of the bins, weighted by their light, so that faint haze counts for little however wide it is.
    float remaining = (1.0f - HOT_SPOTS) * lit, level = 1.0f, light = 0.0f, moment = 0.0f;
    for (int bin = 0; bin < BINS; bin++) {
        float counted = fmin((float)histogram[bin], remaining);
        remaining -= counted;
        light += counted * level;
        moment += counted * level * (bin + 0.5f);
        level *= 1.189207f;  // a quarter of an octave
    }
    float goal = KEY / fmax(exp2(moment / light * 0.25f - 8.0f), DIMMEST);
    return exposure > 0.0f ? exp2(mix(log2(exposure), log2(goal), blend)) : goal;
}

// The glow is a narrow and a wide Gaussian, carried side by side; weights[d] holds both at a distance of d cells.
// Each group meters for itself, which spares the host a launch; exposure[1] takes the result to `blur_columns`.
kernel void blur_rows(global const float4 *cells, int2 grid, global const float2 *weights, int reach,
                      global const uint *histogram, global float *exposure, float blend, float gain,
                      global float8 *rows) {
    local float present;
    int x = get_global_id(0), y = get_global_id(1);
    if (!(get_local_id(0) | get_local_id(1))) present = metered(histogram, exposure[0], blend);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (!(x | y)) exposure[1] = present;
    if (x >= grid.x || y >= grid.y) return;
    float scale = present * gain;
    float4 narrow = 0.0f, wide = 0.0f;
    for (int i = max(x - reach, 0); i <= min(x + reach, grid.x - 1); i++) {
        float4 light = cells[y * grid.x + i] * scale;
        light *= native_recip(1.0f + brightest(light.xyz) * (1.0f / WHITE));  // a hot spot must not flood the picture
        float2 weight = weights[abs(i - x)];
        narrow += weight.x * light;
        wide += weight.y * light;
    }
    rows[y * grid.x + x] = (float8)(narrow, wide);
}

// Compresses the brightest channel and scales the others with it, which keeps the hue. As on film, the brightest
// light then pales toward white, so dense cores still show form, and a toe deepens what is faint. Light that is
// white already cannot pale, so it takes a longer shoulder.
static inline float3 tone(float3 light) {
    float level = brightest(light);
    float whiteness = native_divide(light.x + light.y + light.z - level, 2.0f * level + 1e-20f);
    float scale = BLEND(native_rsqrt(level * level + 1.0f), native_recip(level + 1.25f), whiteness * whiteness);
    float pale = native_divide(level, level + WHITE);
    float3 color = BLEND(light * scale, (float3)(level * scale), pale * pale);
    return color * (0.65f + 0.35f * color);
}

// RGBA, ready to be truncated to bytes.
static inline float4 displayed(float3 light, float3 background) {
    float3 behind = background * background;
    return native_sqrt((float4)(behind + (1.0f - behind) * tone(light), 1.0f)) * 255.0f + 0.5f;
}

// Gives the glow both as light and as displayed, which spares the many pixels without a particle the tone curve.
// It also ends the metering, now that no group is reading.
kernel void blur_columns(global const float8 *rows, int2 grid, global const float2 *weights, int reach, float strength,
                         float3 background, global float4 *glow, global float4 *displayed_glow,
                         global uint *histogram, global float *exposure) {
    int x = get_global_id(0), y = get_global_id(1);
    if (!(x | y)) exposure[0] = exposure[1];
    for (int bin = y ? BINS : x; bin < BINS; bin += get_global_size(0)) histogram[bin] = 0;
    if (x >= grid.x || y >= grid.y) return;
    float4 total = 0.0f;
    for (int i = max(y - reach, 0); i <= min(y + reach, grid.y - 1); i++) {
        float8 light = rows[i * grid.x + x];
        float2 weight = weights[abs(i - y)];
        total += weight.x * light.lo + weight.y * light.hi;
    }
    total *= strength;
    glow[y * grid.x + x] = total;
    displayed_glow[y * grid.x + x] = displayed(total.xyz, background);
}

static inline float4 between_cells(global const float4 *cells, int2 grid, float per_cell, int x, int y) {
    float u = larger((x + 0.5f) * per_cell - 0.5f, 0.0f), v = larger((y + 0.5f) * per_cell - 0.5f, 0.0f);
    int left = (int)u, top = (int)v, right = left + 1 < grid.x, down = top + 1 < grid.y ? grid.x : 0;
    cells += top * grid.x + left;
    float4 upper = BLEND(cells[0], cells[right], u - left), lower = BLEND(cells[down], cells[down + right], u - left);
    return BLEND(upper, lower, v - top);
}

// Also clears the sums for the next frame.
kernel void develop(global ulong *sums, int2 size, float per_unit, global const float *exposure, float gain,
                    global const float4 *glow, global const float4 *displayed_glow, int2 grid, float per_cell,
                    float3 background, global uchar4 *picture) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= size.x || y >= size.y) return;
    int index = y * size.x + x, plane_size = size.x * size.y;
    ulong first = sums[index], second = sums[plane_size + index];
    float4 color = between_cells(first | second ? glow : displayed_glow, grid, per_cell, x, y);
    if (first | second) {
        color = displayed(color.xyz + sums_total(first, second) * (per_unit * *exposure * gain), background);
        sums[index] = 0;
        if (second) sums[plane_size + index] = 0;
    }
    picture[index] = convert_uchar4(convert_int4(color));
}

// `develop` for a CPU. A work-item takes a row, in runs between two cells' centres, which share most of a blend.
kernel void develop_runs(global ulong *sums, int2 size, float per_unit, global const float *exposure, float gain,
                         global const float4 *glow, global const float4 *displayed_glow, int2 grid, int cell,
                         float3 background, global uchar4 *picture) {
    int y = get_global_id(0), plane_size = size.x * size.y;
    float per_cell = 1.0f / cell, v = larger((y + 0.5f) * per_cell - 0.5f, 0.0f), scale = per_unit * *exposure * gain;
    int top = (int)v, down = top + 1 < grid.y ? grid.x : 0;
    glow += top * grid.x, displayed_glow += top * grid.x, sums += y * size.x, picture += y * size.x;
#define COLUMN(cells, at) BLEND(cells[at], cells[at + down], v - top)
    for (int x = 0, left = -1; x < size.x; left++) {
        int from = max(left, 0), to = min(left + 1, grid.x - 1), end = min((left + 1) * cell + cell / 2, size.x);
        float4 start = COLUMN(displayed_glow, from), rise = COLUMN(displayed_glow, to) - start;
        for (; x < end; x++) {
            ulong first = sums[x], second = sums[plane_size + x];
            float part = (x + 0.5f) * per_cell - 0.5f - left;
            float4 color = start + rise * part;
            if (first | second) {
                float4 halo = BLEND(COLUMN(glow, from), COLUMN(glow, to), part);
                color = displayed(halo.xyz + sums_total(first, second) * scale, background);
                sums[x] = 0;
                if (second) sums[plane_size + x] = 0;
            }
            picture[x] = convert_uchar4(convert_int4(color));
        }
    }
}

// In place of `develop` when there is a backdrop, whose every pixel has a colour of its own.
kernel void develop_over(global ulong *sums, int2 size, float per_unit, global const float *exposure, float gain,
                         global const float4 *glow, int2 grid, float per_cell, global const uchar4 *backdrop,
                         global uchar4 *picture) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= size.x || y >= size.y) return;
    int index = y * size.x + x, plane_size = size.x * size.y;
    ulong first = sums[index], second = sums[plane_size + index];
    float3 light = between_cells(glow, grid, per_cell, x, y).xyz;
    if (first | second) {
        light += sums_total(first, second) * (per_unit * *exposure * gain);
        sums[index] = 0;
        if (second) sums[plane_size + index] = 0;
    }
    float3 behind = convert_float4(backdrop[index]).xyz * (1.0f / 255.0f);
    picture[index] = convert_uchar4(convert_int4(displayed(light, behind)));
}
