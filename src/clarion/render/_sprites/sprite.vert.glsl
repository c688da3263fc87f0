#version 330 core
// One GL point for each particle. The point is only a square that covers the sprite: the fragment shader finds its
// place in the sprite from the exact centre, so sprites move smoothly and slide off the edges instead of popping.

in vec3 position;
in vec4 color;
in float size;

uniform mat4x3 view;    // to (x * depth, y * depth, depth), in pixels of the framebuffer
uniform vec4 viewport;
uniform vec3 radii;     // in pixels: of a particle of size 0, the largest, and of one 1 m across at a depth of 1 m
uniform float near;
uniform bool colored;
uniform bool own_radii;  // whether a negative size is a radius in pixels

flat out vec4 tint;
flat out vec3 disc;     // centre and radius in pixels; a radius of 0 is a single pixel
flat out vec2 ball;     // depth and radius in metres

const float FAINTEST = 0.25;  // particles much smaller than a pixel dim with their area, but never vanish

void main() {
    vec3 projected = view * vec4(position, 1.0);
    float depth = projected.z;
    vec2 center = projected.xy / depth;
    float radius = size > 0.0 ? min(size * radii.z / depth, radii.y) : radii.x;
    bool has_own_radius = own_radii && size < 0.0;
    if (has_own_radius) radius = min(-size, radii.y);
    tint = colored ? clamp(color, 0.0, 1.0) : vec4(1.0);
    ball = depth * vec2(1.0, min(0.5 * radius / radii.z, 0.5));
    if (radius < 1.0) {
        if (size > 0.0) tint.a *= max(radius * radius, FAINTEST);
        if (has_own_radius) tint.a *= radius * radius;
        radius = 0.0;
    }
    disc = vec3(center, radius);
    gl_PointSize = radius > 0.0 ? 2.0 * radius + 1.0 : 1.0;

    // OpenGL drops a point whose centre is outside the viewport, so that centre is moved to the edge.
    vec2 snapped = radius > 0.0 ? center : floor(center) + 0.5;
    vec2 inside = clamp(snapped, viewport.xy + 0.25, viewport.xy + viewport.zw - 0.25);
    vec2 away = abs(center - viewport.xy - 0.5 * viewport.zw) - 0.5 * viewport.zw;
    bool seen = depth > near && tint.a > 0.0 && away.x < radius && away.y < radius;  // false for NaN
    vec2 across = (inside - viewport.xy) / viewport.zw * 2.0 - 1.0;
    gl_Position = seen ? vec4(across, 1.0 - 2.0 * near / depth, 1.0) : vec4(2.0, 2.0, 2.0, 1.0);
}
