// From the nearest particle in each pixel to a picture.
#include "sums.cl"

#define TAPS 16

// How much of the sky the neighbours hide, from 0 to 1: what makes a cloud of flat points read as a shape.
// Taps lie on a fixed spiral, in opposite pairs, so that a flat slope does not shade itself.
static inline float occlusion(global const ulong *keys, int2 size, int2 at, float nearness, float reach, float focal) {
    float hidden = 0.0f;
    float2 direction = (float2)(1.0f, 0.0f);
    for (int tap = 0; tap < TAPS / 2; tap++) {
        float along = (tap + 1.0f) * (2.0f / TAPS), distance = 1.0f + reach * along * along;
        int2 offset = convert_int2(direction * (distance + 0.5f));
        float rise = 0.0f;
        for (int side = -1; side <= 1; side += 2) {
            int2 other = clamp(at + side * offset, (int2)(0), size - 1);
            float slope = native_divide((sums_nearness(keys[other.y * size.x + other.x]) - nearness) * focal,
                                        nearness * distance);
            rise += fmax(native_divide(slope, 2.0f + fabs(slope)), -0.3f);
        }
        hidden += fmax(rise, 0.0f);
        direction = direction.x * (float2)(-0.7374f, 0.6755f) + direction.y * (float2)(-0.6755f, -0.7374f);
    }
    return hidden * (1.0f / TAPS);
}

// Reads the plane that starts at `plane`, and clears the other for the next frame.
kernel void develop(global ulong *sums, int2 size, uint plane, float focal, float gain, float3 background,
                    global uchar4 *picture) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    if (at.x >= size.x || at.y >= size.y) return;
    int index = at.y * size.x + at.x;
    ulong key = sums[plane + index];
    sums[size.x * size.y - plane + index] = 0;
    float3 color = background;
    if (key) {
        float open = 1.0f - occlusion(sums + plane, size, at, sums_nearness(key), 0.025f * size.y, focal);
        color = fmin(sums_color(key) * (native_sqrt(gain) * (0.15f + 0.85f * open)), 1.0f);
    }
    picture[index] = convert_uchar4(convert_int4((float4)(color * 255.0f + 0.5f, 255.0f)));
}
