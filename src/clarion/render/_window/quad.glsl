// A rectangle that shows a texture, or a ring. Nothing is blended, so the user's blend function is left alone.

#ifdef VERTEX
uniform vec4 corners;  // left, top, right and bottom, from 0 to 1 across the window
out vec2 place;

void main() {
    place = vec2(gl_VertexID & 1, gl_VertexID >> 1);
    vec2 at = mix(corners.xy, corners.zw, place);
    gl_Position = vec4(2.0 * at.x - 1.0, 1.0 - 2.0 * at.y, 0.0, 1.0);
}
#else
uniform sampler2D picture;
uniform bool flip;
uniform vec4 ring;  // its colour; an alpha of 0 shows the picture instead
in vec2 place;
out vec4 color;

void main() {
    if (ring.a == 0.0) {
        color = vec4(texture(picture, vec2(place.x, flip ? 1.0 - place.y : place.y)).rgb, 1.0);
        return;
    }
    float off = abs(length(2.0 * place - 1.0) - 0.8);
    if (off > 0.2) discard;
    color = vec4(ring.rgb * smoothstep(0.2, 0.04, off), 1.0);  // dark edges show against a bright picture
}
#endif
