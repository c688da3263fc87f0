"""20,000 particles fall round a star, in a vertex buffer that pyglet draws. Drag the star to stir them."""

import numpy as np
import pyglet
from pyglet import gl as opengl
from pyglet.graphics.shader import Shader, ShaderProgram
from pyglet.graphics.vertexarray import VertexArray
from pyglet.graphics.vertexbuffer import BufferObject

import clarion
from clarion import gl

COUNT = 20_000

KERNEL = """
kernel void fall(global float4 *particles, float2 star, float dt) {
    size_t i = get_global_id(0);
    float2 position = particles[i].xy, velocity = particles[i].zw;
    for (int step = 0; step < 4; step++) {
        float2 toward = star - position;
        float nearness = rsqrt(dot(toward, toward) + 0.001f);       // softened, so that the pull stays finite
        velocity += 0.05f * toward * pown(nearness, 3) * dt / 4;
        position += velocity * dt / 4;
    }
    particles[i] = (float4)(position, velocity);
}"""

VERTEX_SHADER = """#version 330
layout(location = 0) in vec4 particle;
out vec3 color;
uniform float aspect;
void main() {
    gl_Position = vec4(particle.x / aspect, particle.y, 0, 1);
    gl_PointSize = 5;
    color = mix(vec3(0.12, 0.25, 0.8), vec3(0.8, 0.36, 0.1), smoothstep(0.22, 0.5, length(particle.zw)));
}"""

FRAGMENT_SHADER = """#version 330
in vec3 color;
out vec4 pixel;
void main() { pixel = vec4(color * max(1 - 2 * length(gl_PointCoord - 0.5), 0), 1); }"""

window = pyglet.window.Window(960, 640, "Gravity", resizable=True)
ctx = gl.context()  # for the window's OpenGL context, which is now current

# Two arms of circular orbits. The inner ones are quicker, so the arms wind up.
rng = np.random.default_rng(1)
radius = rng.uniform(0.08, 0.9, COUNT) * rng.normal(1, 0.04, COUNT)
angle = rng.integers(2, size=COUNT) * np.pi - 3 * radius + rng.normal(0, 0.3, COUNT)
speed = np.sqrt(0.05 * radius**2 / (radius**2 + 0.001) ** 1.5)
cos, sin = np.cos(angle), np.sin(angle)
start = np.stack([radius * cos, radius * sin, -speed * sin, speed * cos], axis=1)

# pyglet makes the buffer, and Clarion shares it.
vbo = BufferObject(COUNT * 16)
particles = gl.share_buffer(ctx, vbo, clarion.float4)
with particles.acquire(access="write") as p:
    p.write(start)
fall = ctx.program(KERNEL).fall.over(COUNT)
star = [0.0, 0.0]

shader = ShaderProgram(Shader(VERTEX_SHADER, "vertex"), Shader(FRAGMENT_SHADER, "fragment"))
vertices = VertexArray()
with vertices:
    vbo.bind()
    opengl.glEnableVertexAttribArray(0)
    opengl.glVertexAttribPointer(0, 4, opengl.GL_FLOAT, False, 0, 0)
opengl.glEnable(opengl.GL_PROGRAM_POINT_SIZE)
opengl.glEnable(opengl.GL_BLEND)
opengl.glBlendFunc(opengl.GL_ONE, opengl.GL_ONE)


@window.event
def on_draw():
    with particles.acquire() as p:  # the buffer is OpenCL's inside this block, and OpenGL's outside it
        fall(p, star, 1 / 60)

    window.clear()
    with shader, vertices:
        shader["aspect"] = window.aspect_ratio
        opengl.glDrawArrays(opengl.GL_POINTS, 0, COUNT)


@window.event
def on_mouse_drag(x, y, *_):
    star[:] = (2 * x - window.width) / window.height, 2 * y / window.height - 1


@window.event
def on_close():
    particles.release()  # while the OpenGL context still exists


pyglet.app.run()
