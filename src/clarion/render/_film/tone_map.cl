// The tone mapper, which turns linear light into the levels of the display. A kernel's file sets it up by defining:
//   TONE_KNEE      the light above which highlights are compressed. The default of 1 only clips.
//   TONE_LONG_SHOULDER  to compress them as Reinhard does, for flame, which spans several stops above white.
//   TONE_ADDITIVE  in place of a knee, for light that particles add up, which has no natural scale.
//   TONE_OWN_BACKGROUND  to leave the background out of the curve, so that it keeps its colour.
#pragma once
#include "../../color/color.cl"

#ifndef TONE_KNEE
#define TONE_KNEE 1.0f
#endif
// Additive light of this level is well on its way to white.
#define TONE_WHITE 4.5f

// On a CPU these are far quicker than fmax, clamp and mix. `larger` and `clamped` give their limit for a NaN.
static inline float larger(float x, float limit) { return x > limit ? x : limit; }
static inline float3 clamped(float3 x, float high) {
    x = x > 0.0f ? x : (float3)(0.0f);
    return x < high ? x : (float3)(high);
}
#define LERP(from, to, part) ((from) + ((to) - (from)) * (part))

static inline float brightest(float3 light) { return larger(light.x, larger(light.y, light.z)); }

// The shoulder of the tone curve is x / sqrt(1 + x^2). This is its factor on x.
#define SHOULDER_GAIN(x) native_rsqrt((x) * (x) + 1.0f)

// Defines the curve for added light, for one pixel's channels or for one channel of many pixels. `level` is a pixel's
// brightest channel, and `sum` that of all three.
// The brightest channel takes the shoulder and the others scale with it, which keeps the hue. Bright light then
// desaturates, so dense cores still show form. White cannot desaturate, so it takes Reinhard's longer shoulder.
// Last comes a toe, which deepens faint light.
#define DEFINE_ADDITIVE_CURVE(name, Channels, PerPixel)                                                  \
    CLARION_COLOR_INLINE Channels name(Channels light, PerPixel level, PerPixel sum) {                   \
        PerPixel whiteness = native_divide(sum - level, 2.0f * level + 1e-20f);                          \
        PerPixel scale = LERP(SHOULDER_GAIN(level), native_recip(level + 1.25f), whiteness * whiteness); \
        PerPixel desaturation = native_divide(level, level + TONE_WHITE);                                \
        Channels color = LERP(light * scale, (Channels)(level * scale), desaturation * desaturation);    \
        return color * (0.65f + 0.35f * color);                                                          \
    }
DEFINE_ADDITIVE_CURVE(additive_curve, float3, float)

// Compresses linear light into 0 to 1.
static inline float3 tone_curve(float3 light) {
#ifdef TONE_ADDITIVE
    return additive_curve(light, brightest(light), light.x + light.y + light.z);
#else
    if (TONE_KNEE == 1.0f) return clamped(light, 1.0f);
    float3 excess = clamped(light - TONE_KNEE, 1e9f);
#ifdef TONE_LONG_SHOULDER
    return clamped(light, TONE_KNEE) + native_divide(excess, 1.0f + excess * (1.0f / (1.0f - TONE_KNEE)));
#endif
    return clamped(light, TONE_KNEE) + excess * SHOULDER_GAIN(excess * (1.0f / (1.0f - TONE_KNEE)));
#endif
}

// "Levels" are RGBA from 0.5 to 255.5, which truncate to the picture's bytes.
static inline float4 to_levels(float4 encoded) { return encoded * 255.0f + 0.5f; }
static inline float3 from_bytes(uchar4 bytes) { return convert_float4(bytes).xyz * (1.0f / 255.0f); }

// The levels of light that covers `alpha` of a pixel, with the linear light of a background behind it.
static inline float4 tone_map(float3 light, float alpha, float3 behind) {
#ifdef TONE_ADDITIVE
    // A screen blend after the curve, so that the background keeps its colour at any exposure.
    return to_levels(clarion_encode_gamma(behind + (1.0f - behind) * tone_curve(light)));
#elif defined(TONE_OWN_BACKGROUND)
    return to_levels(clarion_encode_gamma(LERP(behind, tone_curve(light / larger(alpha, 1e-6f)), alpha)));
#else
    return to_levels(clarion_encode_gamma(tone_curve(light + (1.0f - alpha) * behind)));
#endif
}
