// Smooths the particles' depths and thicknesses. A surface's pixel is (depth, spray), with a depth of 0 for no liquid.
#include "liquid_keys.h"

#define TAPS 3      // on each side
#define RANGE 2.5f  // in spacings: a greater jump in depth is an edge

#define PIXEL_OR_RETURN                                 \
    int x = get_global_id(0), y = get_global_id(1);     \
    if (x >= size.x || y >= size.y) return;             \
    int index = y * size.x + x

// Clears the keys for the next frame.
kernel void unpack(global uint *keys, int2 size, global float2 *surface) {
    PIXEL_OR_RETURN;
    uint key = keys[index];
    surface[index] = liquid_unpack(key);
    if (key) keys[index] = 0;
}

// One pass of a narrow-range filter (Truong and Yuksel, 2018) along a line, with taps `stride` spacings apart.
// Opposite taps count together, so that a slope stays where it is. A nearer sheet is left out; a farther one, or none,
// rounds the edge off.
kernel void smooth(global const float2 *source, int2 size, float2 stride, float spacing, float focal,
                   global float2 *to) {
    PIXEL_OR_RETURN;
    float2 here = source[index];
    if (here.x == 0.0f) {
        to[index] = here;
        return;
    }
    float pixels = native_divide(spacing * focal, here.x), range = RANGE * spacing;
    float change = 0.0f, spray = here.y, total = 1.0f, ahead = here.x, behind = here.x;
#pragma unroll
    for (int tap = 1; tap <= TAPS; tap++) {
        int dx = (int)(stride.x * pixels * tap + copysign(0.5f, stride.x)), dy = (int)(stride.y * pixels * tap + 0.5f);
        if (abs(dx) > min(x, size.x - 1 - x) || dy > min(y, size.y - 1 - y)) break;
        float2 a = source[index + dy * size.x + dx], b = source[index - dy * size.x - dx];
        if ((a.x > 0.0f && a.x < ahead - range) || (b.x > 0.0f && b.x < behind - range)) break;
        bool a_joins = a.x > 0.0f && a.x < ahead + range, b_joins = b.x > 0.0f && b.x < behind + range;
        if (!a_joins && !b_joins) break;
        // Past an edge, the surface is taken to go on as on the other side, and to curve away.
        ahead = a_joins ? a.x : 2.0f * here.x - b.x + 0.3f * spacing;
        behind = b_joins ? b.x : 2.0f * here.x - a.x + 0.3f * spacing;
        float weight = tap == 1 ? 0.85f : tap == 2 ? 0.55f : 0.25f;
        change += weight * (ahead + behind - 2.0f * here.x);
        spray += weight * ((a_joins ? a.y : here.y) + (b_joins ? b.y : here.y));
        total += 2.0f * weight;
    }
    to[index] = (float2)(here.x + native_divide(change, total), native_divide(spray, total));
}

#define WIDEST_HOLE 1.5f  // in spacings

// The first of three taps along `stride` that is well in front of `depth`, with its number in z; or zeros.
static inline float3 nearer_rim(global const float2 *source, int2 size, int x, int y, float2 stride, float depth) {
    for (int tap = 1; tap <= 3; tap++) {
        int column = (int)(x + 0.5f + stride.x * tap), row = (int)(y + 0.5f + stride.y * tap);
        if (column < 0 || row < 0 || column >= size.x || row >= size.y) break;
        float2 found = source[row * size.x + column];
        if (found.x > 0.0f && found.x < depth) return (float3)(found, tap);
    }
    return 0.0f;
}

// Closes the holes between the particles of a stretched sheet, along `way` and across it. A hole shows no liquid or a
// farther one, so its own depth cannot space the taps: `usual_depth` does. `thickness` spares dry pixels the search.
kernel void close_holes(global const float2 *source, int2 size, float2 way, global const float *thickness,
                        int cells_across, int cell, float spacing, float focal, float usual_depth, global float2 *to) {
    PIXEL_OR_RETURN;
    float2 here = source[index];
    float pixels = fmax(0.33f * spacing * focal / (here.x > 0.0f ? fmin(here.x, usual_depth) : usual_depth), 1.0f);
    float limit = here.x > 0.0f ? here.x - RANGE * spacing : FLT_MAX;
    bool is_wet = thickness[y / cell * cells_across + x / cell] > 0.0f;
    for (int turn = 0; turn < 2 && is_wet; turn++, way = (float2)(-way.y, way.x)) {
        float3 a = nearer_rim(source, size, x, y, way * pixels, limit);
        if (a.z == 0.0f) continue;
        float3 b = nearer_rim(source, size, x, y, -way * pixels, limit);
        float width = (a.z + b.z - 1.0f) * pixels * a.x / focal;
        if (b.z == 0.0f || width > WIDEST_HOLE * spacing || fabs(a.x - b.x) > RANGE * spacing) continue;
        here = mix(a.xy, b.xy, a.z / (a.z + b.z));
        break;
    }
    to[index] = here;
}

constant float GAUSSIAN[5] = {0.2416f, 0.1994f, 0.1208f, 0.0466f, 0.0124f};

kernel void blur_rows(global const uint *accum, int2 size, global float *rows) {
    PIXEL_OR_RETURN;
    float sum = 0.0f;
    for (int tap = -4; tap <= 4; tap++) sum += GAUSSIAN[abs(tap)] * accum[y * size.x + clamp(x + tap, 0, size.x - 1)];
    rows[index] = sum;
}

// Gives metres, and clears `accum` for the next frame.
kernel void blur_columns(global const float *rows, int2 size, float step, global uint *accum, global float *thickness) {
    PIXEL_OR_RETURN;
    float sum = 0.0f;
    for (int tap = -4; tap <= 4; tap++) sum += GAUSSIAN[abs(tap)] * rows[clamp(y + tap, 0, size.y - 1) * size.x + x];
    thickness[index] = sum * step;
    accum[index] = 0;
}

// Caustics. The liquid is taken as a thin lens, whose gain is the inverse of the change in a beam's area.
// Cells are `cell` metres wide.
kernel void focus(global const float *thickness, int2 size, float cell, global float *gain) {
    PIXEL_OR_RETURN;
    if (x == 0 || y == 0 || x == size.x - 1 || y == size.y - 1) {
        gain[index] = 1.0f;
        return;
    }
    global const float *t = thickness + index;
    int row = size.x;
    float power = fmin(t[0], 12.0f * cell) * 0.5f / (cell * cell);
    float xx = t[1] + t[-1] - 2.0f * t[0], yy = t[row] + t[-row] - 2.0f * t[0];
    float xy = 0.25f * (t[row + 1] + t[-row - 1] - t[row - 1] - t[1 - row]);
    float area = (1.0f + power * xx) * (1.0f + power * yy) - power * power * xy * xy;
    gain[index] = 0.35f + 0.7f * rsqrt(area * area + 0.16f);
}
