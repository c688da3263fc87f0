// Makes the picture of a film whose background is transparent: encoded colour with straight alpha, as PNG has it.
//
// Browsers and video editors blend such pictures in encoded colour, so that is where they are made to look right.
#pragma once
#include "tone_map.cl"

// From linear light to encoded colour, both premultiplied. An edge keeps the colour of the surface that it is a part of.
static inline float4 shown_surface(float4 light) {
    if (!(light.w > 0.0f)) return 0.0f;
#ifdef TONE_ADDITIVE
    float3 surface = clamped(light.xyz / light.w, 1.0f);  // the curve is for the added light alone
#else
    float3 surface = tone_curve(light.xyz / light.w);
#endif
    return clarion_encode_gamma(surface) * fmin(light.w, 1.0f);
}

// The levels of `front` over `back`, which are linear and premultiplied, over an encoded and straight background.
static inline float4 straight_levels(float4 front, float4 back, float4 background) {
    float4 behind = shown_surface(back);
    behind += (1.0f - behind.w) * (float4)(background.xyz * background.w, background.w);
#ifdef TONE_ADDITIVE
    // Straight alpha cannot hold light that hides nothing. It gets the least alpha that can carry it, so that over
    // black it gives the picture that a black background would.
    float3 added = tone_curve(front.xyz), lit = clarion_decode_gamma(behind.xyz);
    float4 shown = clarion_encode_gamma(lit + (1.0f - lit) * added);
    shown.w = LERP(behind.w, 1.0f, brightest(clarion_encode_gamma(added).xyz));
#else
    float4 shown = shown_surface(front);
    shown += (1.0f - shown.w) * behind;
#endif
    if (shown.w < 0.5f / 255.0f) return to_levels(0.0f);
    return to_levels((float4)(clamped(shown.xyz / shown.w, 1.0f), fmin(shown.w, 1.0f)));
}
