"""A fountain of 20,000 particles. A kernel moves them inside the vertex buffer that ModernGL draws."""

import glfw
import moderngl
import numpy as np

import clarion
from clarion import gl

COUNT = 20_000

KERNEL = """
kernel void fall(global float4 *points, global float4 *velocities, global const float4 *launches, float dt) {
    size_t i = get_global_id(0);
    float4 p = points[i], v = velocities[i];        // p.w is the age in seconds
    p.w += dt;
    if (p.w > 2.5f) {                               // start again from the nozzle
        p = (float4)(0, 0, 0, p.w - 2.5f);
        v = launches[i];
    }
    float flown = clamp(p.w, 0.0f, dt);             // less than dt for one that has only just left
    v.z -= 9.81f * flown;
    p.xyz += v.xyz * flown;
    if (p.z < 0) {                                  // bounce on the floor
        p.z = 0;
        v.xyz *= (float3)(0.7f, 0.7f, -0.4f);
    }
    points[i] = p;
    velocities[i] = v;
}"""

VERTEX_SHADER = """#version 330
in vec4 point;
out vec3 color;
uniform float aspect;
void main() {
    vec3 seen = vec3(point.x, 0.96 * point.z + 0.28 * point.y - 0.8, 7.0 + 0.96 * point.y - 0.28 * point.z);
    gl_Position = vec4(2.8 * seen.x / aspect, 2.8 * seen.y, 0, seen.z);
    gl_PointSize = 35 / seen.z;
    color = mix(vec3(0.55, 0.25, 0.06), vec3(0.06, 0.16, 0.6), smoothstep(0.2, 1.4, point.w));
    color *= step(0, point.w) * (1 - smoothstep(1.9, 2.5, point.w));
}"""

FRAGMENT_SHADER = """#version 330
in vec3 color;
out vec4 pixel;
void main() { pixel = vec4(color * max(1 - 2 * length(gl_PointCoord - 0.5), 0), 1); }"""

# Any window will do, as long as its OpenGL context is current before gl.context() is called.
glfw.init()
glfw.window_hint(glfw.CONTEXT_VERSION_MAJOR, 3)
glfw.window_hint(glfw.CONTEXT_VERSION_MINOR, 3)
glfw.window_hint(glfw.OPENGL_PROFILE, glfw.OPENGL_CORE_PROFILE)
window = glfw.create_window(960, 640, "Gravity", None, None)
glfw.make_context_current(window)
glfw.swap_interval(1)
graphics = moderngl.create_context()
ctx = gl.context()

# Twelve jets round a central one, with the first launches spread over one lifetime.
rng = np.random.default_rng(1)
angle = rng.integers(12, size=COUNT) * np.pi / 6
outer = rng.random(COUNT) < 0.75
launches = np.stack([1.3 * outer * np.cos(angle), 1.3 * outer * np.sin(angle), 7.5 - 2 * outer, 0 * angle], axis=1)
launches += rng.normal(0, 0.08, (COUNT, 4))
start = np.zeros((COUNT, 4), "f4")
start[:, 3] = rng.uniform(-2.5, 0, COUNT)

# One buffer, two users: ModernGL knows it as `vbo`, and the kernel as `points`.
vbo = graphics.buffer(start)
points = gl.share_buffer(ctx, vbo, clarion.float4)
fall = ctx.program(KERNEL).fall.over(COUNT)
fall = fall.bind(velocities=ctx.buffer(launches, clarion.float4), launches=ctx.buffer(launches, clarion.float4))
print(f"{ctx.device.name}: sharing by the route {points.route!r}")

shader = graphics.program(VERTEX_SHADER, FRAGMENT_SHADER)
vertices = graphics.vertex_array(shader, vbo, "point")
graphics.enable(moderngl.BLEND | moderngl.PROGRAM_POINT_SIZE)
graphics.blend_func = moderngl.ADDITIVE_BLENDING

while not glfw.window_should_close(window):
    with points.acquire() as p:  # the buffer is OpenCL's inside this block, and OpenGL's outside it
        fall(points=p, dt=1 / 60)

    width, height = glfw.get_framebuffer_size(window)
    graphics.viewport = (0, 0, width, height)
    graphics.clear(0.01, 0.01, 0.03)
    shader["aspect"] = width / max(height, 1)
    vertices.render(moderngl.POINTS)
    glfw.swap_buffers(window)
    glfw.poll_events()

points.release()
glfw.terminate()
