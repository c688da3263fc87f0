// Colours the cells of 2D data. A cell has `stride` numbers, of which `channels` are shown, from `first` on.
// Defined: SCALAR, IS_HALF and IS_COMPLEX, which describe a number; IN_DOUBLES; the table's LEVELS; GROUP.

#if IN_DOUBLES
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double real;
typedef double2 real2;
#else
typedef float real;
typedef float2 real2;
#endif

#define MAGENTA ((uchar4)(255, 0, 255, 255))
#define RED ((uchar4)(255, 0, 0, 255))
#define CYAN ((uchar4)(0, 255, 255, 255))
#define NO_EXTREMES ((real2)(INFINITY, -INFINITY))

// A complex number gives its magnitude.
real number_at(global const void *data, size_t index) {
    global const SCALAR *numbers = (global const SCALAR *)data;
#if IS_HALF
    return vload_half(index, numbers);
#elif IS_COMPLEX
    return hypot(numbers[2 * index], numbers[2 * index + 1]);
#else
    return numbers[index];
#endif
}

real2 joined(real2 a, real2 b) { return (real2)(min(a.x, b.x), max(a.y, b.y)); }

// Each work-item finds the least and the greatest finite number in its share of the cells. Alpha does not count.
kernel void find_extremes(global const void *data, uint cells, int stride, int first, int channels, uint searchers,
                          uint share, uint spacing, uint step, global void *partial) {
    size_t item = get_global_id(0);
    if (item >= searchers) return;
    size_t start = item * spacing, end = min(start + (size_t)share * step, (size_t)cells);
    real2 found = NO_EXTREMES;
    for (int channel = first; channel < first + min(channels, 3); channel++) {
        for (size_t cell = start; cell < end; cell += step) {
            real value = number_at(data, cell * stride + channel);
            if (isfinite(value)) found = joined(found, (real2)(value));
        }
    }
    ((global real2 *)partial)[item] = found;
}

// Runs as one work-group.
kernel void join_extremes(global const void *partial, uint searchers, global void *extremes) {
    local real2 by_item[GROUP];
    uint item = get_local_id(0), items = get_local_size(0);
    real2 found = NO_EXTREMES;
    for (uint i = item; i < searchers; i += items) found = joined(found, ((global const real2 *)partial)[i]);
    by_item[item] = found;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item == 0) {
        for (uint i = 1; i < items; i++) found = joined(found, by_item[i]);
        *(global real2 *)extremes = found;
    }
}

// Where a finite value lies between the ends, from 0 to 1. Halving keeps the differences from overflowing.
float place_in(real2 ends, real value) {
    real span = 0.5f * ends.y - 0.5f * ends.x;
    if (span == 0) return value > ends.x;
    return clamp((float)((0.5f * value - 0.5f * ends.x) / span), 0.0f, 1.0f);
}

uchar4 warning_color(real value) { return isnan(value) ? MAGENTA : value > 0 ? RED : CYAN; }

uchar as_byte(float place) { return (uchar)(255.0f * place + 0.5f); }

// `low` or `high` is NaN to take that end from `extremes`. `opaque` is the alpha that hides what is behind.
kernel void color_cells(global const void *data, uint cells, int stride, int first, int channels, int is_bgra, real low,
                        real high, real opaque, global const void *extremes, global const uchar4 *table,
                        global uchar4 *pixels) {
    size_t cell = get_global_id(0);
    if (cell >= cells) return;
    real2 ends = (real2)(low, high), found = *(global const real2 *)extremes;
    if (isnan(low)) ends.x = fmin(found.x, high);
    if (isnan(high)) ends.y = fmax(found.y, low);

    size_t start = cell * stride + first;
    if (channels == 1) {
        real value = number_at(data, start);
        pixels[cell] = isfinite(value) ? table[min((int)(LEVELS * place_in(ends, value)), LEVELS - 1)]
                                       : warning_color(value);
        return;
    }
    real red = number_at(data, start), green = number_at(data, start + 1);
    real blue = channels > 2 ? number_at(data, start + 2) : ends.x;
    real alpha = channels > 3 ? number_at(data, start + 3) : opaque;
    real worst = !isfinite(red) ? red : !isfinite(green) ? green : !isfinite(blue) ? blue : alpha;
    if (!isfinite(worst)) {
        pixels[cell] = warning_color(worst);
        return;
    }
    uchar4 color = (uchar4)(as_byte(place_in(ends, red)), as_byte(place_in(ends, green)), as_byte(place_in(ends, blue)),
                            as_byte(place_in((real2)(0, opaque), alpha)));
    pixels[cell] = is_bgra ? color.zyxw : color;
}
