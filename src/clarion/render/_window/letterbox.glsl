// Shows a texture in a rectangle of the window: crisp when magnified, averaged when reduced, and over a checkerboard.

#ifdef VERTEX
void main() { gl_Position = vec4(4 * (gl_VertexID & 1) - 1, 2 * (gl_VertexID & 2) - 1, 0, 1); }
#else
uniform sampler2D picture;
uniform vec4 box;      // left, top, width and height, in pixels from the window's top left
uniform float height;  // the window's
uniform ivec2 taps;    // samples across and down a pixel
uniform float square;  // the side of the checkerboard's squares; 0 ignores alpha
out vec4 color;

void main() {
    vec2 at = vec2(gl_FragCoord.x, height - gl_FragCoord.y) - box.xy;
    if (any(lessThan(at, vec2(0.0))) || any(greaterThan(at, box.zw))) discard;
    ivec2 size = textureSize(picture, 0), tile = ivec2(at / max(square, 1.0));
    vec3 behind = vec3(((tile.x + tile.y) & 1) == 0 ? 0.12 : 0.2);  // dark, so that faint light shows
    vec3 sum = vec3(0.0);
    for (int row = 0; row < taps.y; row++) {
        for (int column = 0; column < taps.x; column++) {
            vec2 place = at - 0.5 + (vec2(column, row) + 0.5) / vec2(taps);
            vec4 cell = texelFetch(picture, min(ivec2(place * vec2(size) / box.zw), size - 1), 0);
            sum += mix(behind, cell.rgb, square > 0.0 ? clamp(cell.a, 0.0, 1.0) : 1.0);
        }
    }
    color = vec4(sum / float(taps.x * taps.y), 1.0);
}
#endif
