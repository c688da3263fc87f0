// Samples a mesh's texture from a buffer of words, for emitters and the ray tracer. The includer defines INLINE.
#pragma once
#include "../../color/color.cl"

enum { WRAP_REPEAT, WRAP_CLAMP, WRAP_MIRROR };

// `pixels` is the index of the first texel among the words. texture_layout.py gives the other fields.
typedef struct { uint pixels, columns, rows, wrap_u, wrap_v, is_filtered; } MeshTexture;

// Brings a texture coordinate within one period, so that an int can hold its texel.
INLINE float within_period(float u, uint wrap) {
    return wrap == WRAP_CLAMP ? clamp(u, 0.0f, 1.0f) : u - 2 * floor(0.5f * u);
}

// `index` is at least -1.
INLINE uint wrap_texel(int index, uint size, uint wrap) {
    if (wrap == WRAP_CLAMP) return clamp(index, 0, (int)size - 1);
    uint place = (index + 2 * size) % (2 * size);
    return place < size ? place : wrap == WRAP_MIRROR ? 2 * size - 1 - place : place - size;
}

// Linear light, filtered as OpenGL filters an sRGB texture. The top row comes first, and v points up.
INLINE float4 sample_texture(global const uint *tables, global const MeshTexture *texture, global const float *linear,
                             float2 uv) {
    float2 at = (float2)(within_period(uv.x, texture->wrap_u) * texture->columns,
                         within_period(1 - uv.y, texture->wrap_v) * texture->rows);
    if (texture->is_filtered) at -= 0.5f;
    float2 corner = floor(at), share = texture->is_filtered ? at - corner : (float2)0;
    float4 light = 0;
#pragma unroll 1
    for (int tap = 0; tap < (texture->is_filtered ? 4 : 1); tap++) {
        uint column = wrap_texel((int)corner.x + tap % 2, texture->columns, texture->wrap_u);
        uint row = wrap_texel((int)corner.y + tap / 2, texture->rows, texture->wrap_v);
        uchar4 texel = as_uchar4(tables[texture->pixels + row * texture->columns + column]);
        float weight = (tap % 2 ? share.x : 1 - share.x) * (tap / 2 ? share.y : 1 - share.y);
        light += weight * (float4)(linear[texel.x], linear[texel.y], linear[texel.z], texel.w * (1.0f / 255));
    }
    return light;
}
