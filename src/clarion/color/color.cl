// Transfer functions between display-encoded colour and linear light. _transfer.py has the host's.
// The names have a prefix because the particle step includes this file beside users' code.
#pragma once

// They run inside vectorised loops, which a call would prevent.
#define CLARION_COLOR_INLINE static inline __attribute__((always_inline))

// The sRGB transfer function of IEC 61966-2-1, for textures and files.
CLARION_COLOR_INLINE float clarion_encode_srgb(float light) {
    return light <= 0.0031308f ? 12.92f * light : 1.055f * native_powr(light, 1 / 2.4f) - 0.055f;
}

// The renderers approximate sRGB by a power, which a program may define. The default is 2, because a square is cheap
// enough for every particle. native_powr is undefined at 0 on some drivers, hence the lower limits.
CLARION_COLOR_INLINE float3 clarion_decode_gamma(float3 color) {
#ifdef COLOR_GAMMA
    return native_powr(fmax(color, 1e-6f), (float3)((float)COLOR_GAMMA));
#else
    return color * color;
#endif
}

// `light` must not be negative. The result is opaque RGBA, because four lanes are one instruction on a CPU.
CLARION_COLOR_INLINE float4 clarion_encode_gamma(float3 light) {
#ifdef COLOR_GAMMA
    return (float4)(native_powr(fmax(light, 1e-9f), (float3)(1 / (float)COLOR_GAMMA)), 1.0f);
#else
    return native_sqrt((float4)(light, 1.0f));
#endif
}
