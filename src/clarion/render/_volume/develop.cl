// Makes the picture of a linear film that has a gas in it, with the glow of its flame.
#define TONE_KNEE 0.6f
#define TONE_LONG_SHOULDER
#include "../_film/tone_map.cl"
#include "../_splat/glow.cl"

// Beyond white, this share of the second brightest channel spills into all three, as it does in film.
#define CROSSTALK 0.3f

// Averages the flame's light over square cells of pixels. Smoke shows no more light than it hides, so it does not glow.
kernel void gather_flame(global const float4 *coarse, int2 coarse_grid, float2 per_cell, int2 grid,
                         global float4 *cells) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    if (at.x >= grid.x || at.y >= grid.y) return;
    int2 from = min(convert_int2(convert_float2(at) * per_cell), coarse_grid - 1);
    int2 to = clamp(convert_int2(convert_float2(at + 1) * per_cell), from + 1, coarse_grid);
    float3 sum = 0.0f;
    for (int y = from.y; y < to.y; y++) {
        for (int x = from.x; x < to.x; x++) {
            float4 seen = coarse[y * coarse_grid.x + x];
            float level = brightest(seen.xyz);
            sum += seen.xyz * native_divide(larger(level - (1.0f - seen.w), 0.0f), level + 1e-20f);
        }
    }
    cells[at.y * grid.x + at.x] = (float4)(sum / (float)((to.x - from.x) * (to.y - from.y)), 0.0f);
}

// `background` is encoded, with straight alpha. Its light is left out of the tone curve, so that it keeps its colour.
kernel void develop(int2 size, global const float4 *glow, int2 grid, float per_cell, float4 background,
                    global float4 *color, global uchar4 *picture) {
    int x = get_global_id(0), y = get_global_id(1), pixel = y * size.x + x;
    if (x >= size.x || y >= size.y) return;
    float4 sample = color[pixel];
    if (glow) color[pixel] = sample += (float4)(between_cells(glow, grid, per_cell, x, y).xyz, 0.0f);
    float level = brightest(sample.xyz);
    float middle = sample.x + sample.y + sample.z - level + brightest(-sample.xyz);
    float3 light = sample.xyz;
    if (level > 1.0f) light += CROSSTALK * larger(middle - 0.5f, 0.0f) * fmin(0.5f * level - 0.5f, 1.0f);
    float4 shown;
    if (background.w < 1.0f) {  // As in transparency.cl, what hides nothing gets the least alpha that can carry it.
        light = tone_curve(light);
        float3 surface = clamped(light * native_recip(larger(sample.w, 1e-9f)), 1.0f);
        float3 added = clamped(light - surface * sample.w, 1.0f);
        float4 solid = clarion_encode_gamma(surface) * sample.w;
        solid += (1.0f - solid.w) * (float4)(background.xyz * background.w, background.w);
        shown = clarion_encode_gamma(clamped(clarion_decode_gamma(solid.xyz) + added, 1.0f));
        shown.w = larger(solid.w, brightest(shown.xyz));
        shown = shown.w < 0.5f / 255.0f ? (float4)(0.0f) : (float4)(clamped(shown.xyz / shown.w, 1.0f), shown.w);
    } else {
        float3 behind = clarion_decode_gamma(background.xyz) * (1.0f - sample.w), room = 1.0f - behind;
        shown = clarion_encode_gamma(behind + room * tone_curve(native_divide(light, room + 1e-6f)));
    }
    // Dither hides the steps of 8 bits in smooth smoke. It is the R2 sequence (Roberts, 2018), and stands still.
    float dither = (float)(int)((x * 0xC13FA9A9u + y * 0x91E10DA6u) >> 16) * 0x1p-16f - 0.5f;
    float4 levels = to_levels(shown);
    if (level > 0.0f) levels.xyz += 0.98f * dither;
    picture[pixel] = convert_uchar4(convert_int4(levels));
}
