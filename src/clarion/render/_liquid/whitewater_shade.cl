// Turns the layers of whitewater into light.
#include "whitewater_layers.h"

typedef struct {
    float spray, foam, sunken;  // the share of the pixel that each hides
    float sunken_depth;         // in lengths of the look's clarity
    float sunlit;               // the share of the sun that the whitewater beside it lets through
} Whitewater;

// Particles lie at random, so those whose areas add up to a hide 1 - exp(-a).
static inline float hidden_by(uint area) { return 1.0f - native_exp(area * (-1.0f / WHOLE_PIXEL)); }

// `sunward` is the way to the sun in the picture, as long as the shadows that the particles cast on each other.
static inline Whitewater whitewater_at(global const uint4 *layers, int2 size, int x, int y, float2 sunward) {
    Whitewater white = {0.0f, 0.0f, 0.0f, 0.0f, 1.0f};
    if (!layers) return white;
    uint4 own = layers[y * size.x + x];
    if (!(own.x | own.y | own.z)) return white;
    white = (Whitewater){hidden_by(own.x), hidden_by(own.y), hidden_by(own.z),
                         DEEPEST_SEEN * own.w / fmax((float)own.z, 1.0f), 1.0f};
    float before = 0.0f, reach = 0.25f;
    for (int tap = 0; tap < 4; tap++, reach *= 2.0f) {
        int2 at = clamp((int2)(x, y) + convert_int2_rte(sunward * reach), (int2)0, size - 1);
        uint4 other = layers[at.y * size.x + at.x];
        before += other.x + other.y;
    }
    before *= 0.25f / WHOLE_PIXEL;
    white.sunlit = clamp((0.62f * (own.x + own.y) / WHOLE_PIXEL + 1.0f) / (before + 1.0f), 0.0f, 1.0f);
    return white;
}

// Whitewater scatters light many times, so even its shaded side is bright.
static inline float3 whitewater_light(float sun) {
    return (float3)(0.40f, 0.49f, 0.58f) + (float3)(0.80f, 0.74f, 0.64f) * sun;
}
