"""A Julia set, painted by a kernel into the texture that OpenGL shows. Drag to change its constant."""

import glfw
import moderngl

from clarion import gl

KERNEL = """
kernel void julia(write_only image2d_t picture, float2 c) {
    int2 pixel = (int2)(get_global_id(0), get_global_id(1));
    float2 size = convert_float2(get_image_dim(picture));
    float2 z = 2.3f * (convert_float2(pixel) + 0.5f - 0.5f * size) / size.y;
    int steps = 0;
    for (; steps < 200 && dot(z, z) < 256; steps++) z = (float2)(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;

    float3 color = 0;                                               // the set itself is black
    if (steps < 200) {
        float escape = sqrt(fmax(steps + 3 - log2(log2(dot(z, z))), 0) / 200);     // smooth, from 0 to 1
        color = 0.5f + 0.5f * cos(6.5f * escape + (float3)(2.0f, 2.7f, 3.7f));
        color *= fmin(3.5f * escape, 1);
    }
    write_imagef(picture, pixel, (float4)(color, 1));
}"""

VERTEX_SHADER = """#version 330
out vec2 place;
void main() {   // one triangle that covers the window
    place = vec2(gl_VertexID & 1, gl_VertexID >> 1) * 2;
    gl_Position = vec4(2 * place - 1, 0, 1);
}"""

FRAGMENT_SHADER = """#version 330
in vec2 place;
out vec4 pixel;
uniform sampler2D picture;
void main() { pixel = texture(picture, place); }"""

glfw.init()
glfw.window_hint(glfw.CONTEXT_VERSION_MAJOR, 3)
glfw.window_hint(glfw.CONTEXT_VERSION_MINOR, 3)
glfw.window_hint(glfw.OPENGL_PROFILE, glfw.OPENGL_CORE_PROFILE)
glfw.window_hint(glfw.RESIZABLE, False)
window = glfw.create_window(960, 640, "Julia set: drag to change it", None, None)
glfw.make_context_current(window)
glfw.swap_interval(1)
graphics = moderngl.create_context()
ctx = gl.context()

# One texture, two users: ModernGL knows it as `texture`, and the kernel as `picture`.
texture = graphics.texture(glfw.get_framebuffer_size(window), 4)
picture = gl.share_texture(ctx, texture)
julia = ctx.program(KERNEL).julia[texture.size]
triangle = graphics.vertex_array(graphics.program(VERTEX_SHADER, FRAGMENT_SHADER), [])

c = [-0.79, 0.15]
last_x, last_y = glfw.get_cursor_pos(window)

while not glfw.window_should_close(window):
    x, y = glfw.get_cursor_pos(window)
    if glfw.get_mouse_button(window, glfw.MOUSE_BUTTON_LEFT):
        c = [c[0] + (x - last_x) / 1000, c[1] - (y - last_y) / 1000]
    last_x, last_y = x, y

    with picture.acquire(access="write") as image:
        julia(image, c)

    texture.use()
    triangle.render(vertices=3)
    glfw.swap_buffers(window)
    glfw.poll_events()

picture.release()
glfw.terminate()
