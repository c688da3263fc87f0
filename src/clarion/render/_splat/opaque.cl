// From the nearest particle in each pixel to a picture.
#include "sums.cl"

#define PAIRS 8

// How steeply the picture rises toward the viewer from one pixel to another, squeezed into -1..1.
static inline float rise(global const ulong *keys, int2 size, int2 to, float nearness, float scale) {
    to = clamp(to, (int2)(0), size - 1);
    float slope = (sums_nearness(keys[to.y * size.x + to.x]) - nearness) * scale;
    return native_divide(slope, 1.5f + fabs(slope));
}

// Light from the depths of the neighbours, which makes a cloud of flat points read as a shape: hollows are darker,
// and so are slopes that face away from the lamp. Opposite pairs of taps, on a spiral, tell the two apart.
static inline float relief(global const ulong *keys, int2 size, int2 at, float nearness, float focal) {
    float hollow = 0.0f, facing = 0.0f, reach = 0.025f * size.y;
    float2 direction = (float2)(1.0f, 0.0f);
    for (int pair = 1; pair <= PAIRS; pair++) {
        float span = 1.0f + reach * (pair * pair) * (1.0f / (PAIRS * PAIRS));
        float scale = native_divide(focal, nearness * span);
        int2 offset = convert_int2(direction * (span + 0.5f));
        float ahead = rise(keys, size, at + offset, nearness, scale);
        float behind = rise(keys, size, at - offset, nearness, scale);
        hollow += fmax(fmax(ahead, -0.4f) + fmax(behind, -0.4f), 0.0f);
        facing += (ahead - behind) * (0.55f * direction.x + 0.83f * direction.y);
        direction = direction.x * (float2)(-0.7374f, 0.6755f) + direction.y * (float2)(-0.6755f, -0.7374f);
    }
    return (1.0f - hollow * (0.45f / PAIRS)) * clamp(0.92f + facing * (0.6f / PAIRS), 0.5f, 1.1f);
}

// Reads the plane that starts at `plane`, and clears the other for the next frame. `backdrop` may be null.
kernel void develop(global ulong *sums, int2 size, uint plane, float focal, float gain, float3 background,
                    global const uchar4 *backdrop, global uchar4 *picture) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    if (at.x >= size.x || at.y >= size.y) return;
    int index = at.y * size.x + at.x;
    ulong key = sums[plane + index];
    sums[size.x * size.y - plane + index] = 0;
    float3 color = backdrop ? convert_float3(backdrop[index].xyz) * (1.0f / 255.0f) : background;
    if (key) {
        float light = native_sqrt(gain) * relief(sums + plane, size, at, sums_nearness(key), focal);
        color = fmin(sums_color(key) * light, 1.0f);
    }
    picture[index] = convert_uchar4(convert_int4((float4)(color * 255.0f + 0.5f, 255.0f)));
}
