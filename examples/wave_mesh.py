"""Ripples on a mesh. A kernel writes every vertex and normal in each frame; the triangles never change."""

import glfw
import moderngl
import numpy as np

from clarion import float4, gl

SIDE = 200

KERNEL = """
float ripple(float2 from_source, float time) {
    float r = length(from_source);
    return 0.035f * cos(22 * r - 4 * time) / (1 + 3 * r * r);
}

float height(float2 at, float time) {
    float2 source = 0.4f * (float2)(cos(0.3f * time), sin(0.3f * time));
    return ripple(at - source, time) + ripple(at + source, time);
}

kernel void wave(global float4 *positions, global float4 *normals, float time) {
    int x = get_global_id(0), y = get_global_id(1), side = get_global_size(0);
    float2 at = (float2)(x, y) * 2.0f / (side - 1) - 1.0f;
    float z = height(at, time), e = 0.001f;
    float dx = height(at + (float2)(e, 0), time) - z, dy = height(at + (float2)(0, e), time) - z;
    positions[y * side + x] = (float4)(at, z, 1);
    normals[y * side + x] = normalize((float4)(-dx, -dy, e, 0));
}"""

VERTEX_SHADER = """#version 330
in vec4 position, normal;
out vec3 facing;
out float height;
uniform float aspect;
void main() {
    vec2 turned = mat2(0.87, 0.5, -0.5, 0.87) * position.xy;
    vec3 seen = vec3(turned.x, 0.8 * position.z + 0.6 * turned.y + 0.15, 3.6 + 0.8 * turned.y - 0.6 * position.z);
    gl_Position = vec4(3.3 * seen.x / aspect, 3.3 * seen.y, seen.z - 2, seen.z);
    facing = normal.xyz;
    height = position.z;
}"""

FRAGMENT_SHADER = """#version 330
in vec3 facing;
in float height;
out vec4 pixel;
void main() {
    float lit = max(dot(normalize(facing), normalize(vec3(-0.5, -0.3, 0.8))), 0);
    vec3 water = mix(vec3(0.03, 0.15, 0.55), vec3(0.15, 0.8, 0.8), smoothstep(-0.05, 0.05, height));
    pixel = vec4(water * (0.2 + 0.8 * lit) + 0.5 * pow(lit, 60), 1);
}"""

glfw.init()
glfw.window_hint(glfw.CONTEXT_VERSION_MAJOR, 3)
glfw.window_hint(glfw.CONTEXT_VERSION_MINOR, 3)
glfw.window_hint(glfw.OPENGL_PROFILE, glfw.OPENGL_CORE_PROFILE)
window = glfw.create_window(960, 640, "Waves", None, None)
glfw.make_context_current(window)
glfw.swap_interval(1)
graphics = moderngl.create_context()
ctx = gl.context()

positions = gl.SharedBuffer(ctx, SIDE * SIDE, float4)
normals = gl.SharedBuffer(ctx, SIDE * SIDE, float4)
wave = ctx.program(KERNEL).wave[SIDE, SIDE]

# Two triangles for each square of the grid.
corners = np.arange(SIDE * SIDE).reshape(SIDE, SIDE)[:-1, :-1, None]
triangles = corners + np.array([0, 1, SIDE, 1, SIDE + 1, SIDE])
shader = graphics.program(VERTEX_SHADER, FRAGMENT_SHADER)
mesh = graphics.vertex_array(
    shader,
    [
        (graphics.external_buffer(positions.glo, positions.nbytes), "4f", "position"),
        (graphics.external_buffer(normals.glo, normals.nbytes), "4f", "normal"),
    ],
    index_buffer=graphics.buffer(triangles.astype("u4")),
)
graphics.enable(moderngl.DEPTH_TEST)

time = 0.0
while not glfw.window_should_close(window):
    with gl.acquire(positions, normals, access="write") as (p, n):  # "write": the old contents are not needed
        wave(p, n, time)
    time += 1 / 60

    width, height = glfw.get_framebuffer_size(window)
    graphics.viewport = (0, 0, width, height)
    graphics.clear(0.01, 0.01, 0.03)
    shader["aspect"] = width / max(height, 1)
    mesh.render()
    glfw.swap_buffers(window)
    glfw.poll_events()

positions.release()
normals.release()
glfw.terminate()
