// Resolves the nearest particle in each pixel into the film.
#include "../_film/film.cl"
#include "accumulation.cl"

#define PAIRS 8

// How steeply the picture rises toward the viewer from one pixel to another, squeezed into -1..1.
static inline float rise(global const ulong *keys, int2 size, int2 to, float inverse_depth, float scale) {
    to = clamp(to, (int2)(0), size - 1);
    float slope = (accum_inverse_depth(keys[to.y * size.x + to.x]) - inverse_depth) * scale;
    return native_divide(slope, 1.5f + fabs(slope));
}

// Screen-space ambient occlusion and slope shading, which show the form of a cloud of flat points. Hollows are darker,
// and so are slopes that face away from the lamp. Opposite pairs of taps, on a spiral, tell the two apart.
static inline float relief(global const ulong *keys, int2 size, int2 at, float inverse_depth, float focal) {
    float hollow = 0.0f, facing = 0.0f, reach = 0.025f * size.y;
    float2 direction = (float2)(1.0f, 0.0f);
    for (int pair = 1; pair <= PAIRS; pair++) {
        float span = 1.0f + reach * (pair * pair) * (1.0f / (PAIRS * PAIRS));
        float scale = native_divide(focal, inverse_depth * span);
        int2 offset = convert_int2(direction * (span + 0.5f));
        float ahead = rise(keys, size, at + offset, inverse_depth, scale);
        float behind = rise(keys, size, at - offset, inverse_depth, scale);
        hollow += fmax(fmax(ahead, -0.4f) + fmax(behind, -0.4f), 0.0f);
        facing += (ahead - behind) * (0.55f * direction.x + 0.83f * direction.y);
        direction = direction.x * (float2)(-0.7374f, 0.6755f) + direction.y * (float2)(-0.6755f, -0.7374f);
    }
    return (1.0f - hollow * (0.45f / PAIRS)) * clamp(0.92f + facing * (0.6f / PAIRS), 0.5f, 1.1f);
}

// Reads the plane that starts at `plane`, and clears the other for the next frame. `backdrop` may be null.
kernel void resolve(global ulong *accum, int2 size, uint plane, float focal, float gain, float3 background,
                    global const uchar4 *backdrop, FILM_PARAMETERS) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    if (at.x >= size.x || at.y >= size.y) return;
    int index = at.y * size.x + at.x;
    ulong key = accum[plane + index];
    accum[size.x * size.y - plane + index] = 0;
    if (!key) {
        float3 behind = backdrop ? from_bytes(backdrop[index]) : background;
        film_store(FILM, index, EMPTY_SAMPLE, to_levels((float4)(behind, 1.0f)));
        return;
    }
    float inverse_depth = accum_inverse_depth(key);
    float shading = native_sqrt(gain) * relief(accum + plane, size, at, inverse_depth, focal);  // on encoded colour
    film_write_encoded(FILM, index, (float4)(accum_color(key) * shading, 1.0f), 1.0f / inverse_depth, (float3)(0.0f));
}
