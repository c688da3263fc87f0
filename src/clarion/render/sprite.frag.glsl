#version 330 core
// Gives a colour that is multiplied by its alpha already. SHAPE and SQUARED are defined by _sprites.py.
#define FLAT_DISC 0
#define SOFT_DISC 1
#define PICTURE 2

flat in vec4 tint;
flat in vec3 disc;

uniform sampler2D picture;  // multiplied by its alpha, with row 0 at the top
uniform float down;         // 1 if the framebuffer's y runs down the view, or else -1
uniform vec2 gain;          // of colour and of alpha

out vec4 fragment;

// `offset` runs from -1 to 1 across the sprite.
vec4 shape(vec2 offset, float radius) {
#if SHAPE == PICTURE
    vec2 texels = vec2(textureSize(picture, 0));
    float side = max(texels.x, texels.y);
    offset *= vec2(1.0, down) * side / texels;
    if (max(abs(offset.x), abs(offset.y)) > 1.0) discard;
    return textureLod(picture, 0.5 + 0.5 * offset, radius > 0.0 ? log2(0.5 * side / radius) : 16.0);
#elif SHAPE == SOFT_DISC
    float inside = max(1.0 - dot(offset, offset), 0.0);
    return vec4(inside * inside);
#else
    return vec4(radius > 0.0 ? clamp((1.0 - length(offset)) * radius + 0.5, 0.0, 1.0) : 1.0);
#endif
}

void main() {
    vec4 texel = shape(disc.z > 0.0 ? (gl_FragCoord.xy - disc.xy) / disc.z : vec2(0.0), disc.z);
    if (texel.a <= 0.0) discard;
    vec3 color = tint.rgb * texel.rgb;
#if SQUARED
    color *= color / texel.a;  // squaring stands in for sRGB's curve, as in splat.cl
#endif
    fragment = vec4(color * gain.x, texel.a * gain.y) * tint.a;
}
