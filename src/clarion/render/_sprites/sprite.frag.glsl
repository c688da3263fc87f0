#version 330 core
// Writes a premultiplied colour: linear light with LINEAR, and display-encoded without. With DEPTH_ONLY it writes the
// depth instead. sprites.py defines those two, SHAPE and BACKDROP.
#define FLAT_DISC 0
#define SOFT_DISC 1
#define PICTURE 2
#define SPHERE 3

flat in vec4 tint;
flat in vec3 disc;
flat in vec2 ball;

uniform sampler2D picture;  // multiplied by its alpha, with row 0 at the top
uniform float down;         // 1 if the framebuffer's y runs down the view, or else -1
uniform vec2 gain;          // of colour and of alpha
uniform sampler2D cutoff;   // the depth beyond which colliders hide things
uniform vec2 depth_range;   // near and far, as in View.gl_matrix

out vec4 fragment;

// How far a depth lies in front of the colliders.
float clearance(float depth) { return texelFetch(cutoff, ivec2(gl_FragCoord.xy), 0).r - depth; }

#if SHAPE == SPHERE

// The same ball as splat.cl's. The normal is (right, down, toward the viewer).
vec3 shade(vec3 color, vec3 normal) {
    float diffuse = max(dot(normal, vec3(-0.42, -0.62, 0.66)), 0.0);
    float shine = pow(max(dot(normal, vec3(-0.23, -0.34, 0.91)), 0.0), 32.0);
    return min(color * sqrt(0.16 - 0.08 * normal.y + 0.8 * diffuse) + 0.25 * shine, 1.0);
}

void main() {
    vec2 offset = disc.z > 0.0 ? (gl_FragCoord.xy - disc.xy) / disc.z * vec2(1.0, down) : vec2(0.0);
    float inside = 1.0 - dot(offset, offset);
    if (inside <= 0.0) discard;
    float toward = sqrt(inside), depth = ball.x - ball.y * toward;
#if BACKDROP
    if (clearance(depth) < 0.0) discard;
#endif
    gl_FragDepth = (1.0 - depth_range.x / depth) * depth_range.y / (depth_range.y - depth_range.x);
    fragment = vec4(disc.z > 0.0 ? shade(tint.rgb, vec3(offset, toward)) : tint.rgb, 1.0);
#if DEPTH_ONLY
    fragment = vec4(depth);
#endif
}

#else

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
#if BACKDROP
    // A sprite fades over its radius as it sinks into a collider, which would otherwise cut it with a hard edge.
    texel *= clamp(1.0 + clearance(ball.x) / ball.y, 0.0, 1.0);
#endif
    if (texel.a <= 0.0) discard;
    vec3 color = tint.rgb * texel.rgb;
#if LINEAR
    color *= color / texel.a;  // clarion_decode_gamma of color.cl, for a premultiplied colour
#endif
    fragment = vec4(color * gain.x, texel.a * gain.y) * tint.a;
#if DEPTH_ONLY
    fragment = vec4(ball.x);
#endif
}

#endif
