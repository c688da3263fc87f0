"""A particle System drawn by your own ModernGL code: here, as twinkling four-pointed stars."""

import glfw
import moderngl

import clarion
from clarion import gl, particles

VERTEX_SHADER = """#version 330
in vec4 position;   // w is 1 for a live particle, and 0 for a free slot
in vec4 color;
out vec3 light;
uniform float aspect, time;
void main() {
    vec3 p = position.xyz, seen = vec3(p.x, 0.94 * p.z + 0.34 * p.y - 1.3, 6 + 0.94 * p.y - 0.34 * p.z);
    gl_Position = vec4(2.5 * seen.x / aspect, 2.5 * seen.y, 0, seen.z);
    float twinkle = pow(0.5 + 0.5 * sin(5 * time + gl_VertexID), 12) * float(gl_VertexID % 23 == 0);
    gl_PointSize = (36 + 130 * twinkle) / seen.z;
    light = position.w * color.a * color.rgb * (0.8 + twinkle);
}"""

FRAGMENT_SHADER = """#version 330
in vec3 light;
out vec4 pixel;
void main() {
    vec2 away = abs(2 * gl_PointCoord - 1);
    pixel = vec4(light * max(1 - length(away), 0) / (1 + 60 * away.x * away.y), 1);
}"""

glfw.init()
glfw.window_hint(glfw.CONTEXT_VERSION_MAJOR, 3)
glfw.window_hint(glfw.CONTEXT_VERSION_MINOR, 3)
glfw.window_hint(glfw.OPENGL_PROFILE, glfw.OPENGL_CORE_PROFILE)
window = glfw.create_window(960, 640, "A System in ModernGL", None, None)
glfw.make_context_current(window)
glfw.swap_interval(1)
graphics = moderngl.create_context()
ctx = gl.context()

system = particles.System(
    ctx,
    capacity=40_000,
    emitters=[particles.RingEmitter(radius=1.2, rate=15_000, speed=1.0, lifetime=2.4)],
    forces=[particles.CurlNoise(strength=2.0, size=0.8), particles.Gravity(acceleration=(0, 0, 0.6)), particles.Drag()],
    appearance=particles.Appearance(colors=["#ffc060", "#ff4070", "#7040ff", "#2080ff00"]),
)

# Clarion makes the buffers, and ModernGL is told their names.
positions = gl.SharedBuffer(ctx, system.capacity, clarion.float4)
colors = gl.SharedBuffer(ctx, system.capacity, clarion.float4)
shader = graphics.program(VERTEX_SHADER, FRAGMENT_SHADER)
vertices = graphics.vertex_array(
    shader,
    [
        (graphics.external_buffer(positions.glo, positions.nbytes), "4f", "position"),
        (graphics.external_buffer(colors.glo, colors.nbytes), "4f", "color"),
    ],
)
graphics.enable(moderngl.BLEND | moderngl.PROGRAM_POINT_SIZE)
graphics.blend_func = moderngl.ADDITIVE_BLENDING

while not glfw.window_should_close(window):
    system.advance(1 / 60)
    with gl.acquire(positions, colors, access="write") as (p, c):
        system.write_vertices(p, c)

    width, height = glfw.get_framebuffer_size(window)
    graphics.viewport = (0, 0, width, height)
    graphics.clear(0.01, 0.01, 0.03)
    shader["aspect"] = width / max(height, 1)
    shader["time"] = system.time
    vertices.render(moderngl.POINTS)
    glfw.swap_buffers(window)
    glfw.poll_events()

positions.release()
colors.release()
glfw.terminate()
