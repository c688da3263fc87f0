"""Handing data to OpenGL. It uses a hidden window where there is a display, and EGL otherwise."""

import glfw
import moderngl
import numpy as np
import pyopencl as cl
from timing import milliseconds, row

import clarion
from clarion import gl

SIZE = (1920, 1080)
SOURCE = """
kernel void rise(global float4 *p) { p[get_global_id(0)] = (float4)(1, 2, p[get_global_id(0)].z + 1, 3); }
kernel void paint(write_only image2d_t out) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(out, at, (float4)(at.x & 255, at.y & 255, 0, 255) / 255);
}"""


def open_gl():
    glfw.ERROR_REPORTING = "ignore"
    if not glfw.init():
        return moderngl.create_context(standalone=True, backend="egl")
    glfw.window_hint(glfw.VISIBLE, False)
    glfw.make_context_current(glfw.create_window(64, 64, "", None, None))
    return moderngl.create_context()


def check(opengl, buffer, steps):
    copy = opengl.buffer(reserve=buffer.size)
    opengl.copy_buffer(copy, buffer)
    assert (np.frombuffer(copy.read(), "f4").reshape(-1, 4) == (1, 2, steps, 3)).all()
    copy.release()


def shared_step(opengl, ctx, count):
    program, points = ctx.program(SOURCE), gl.SharedBuffer(ctx, count, clarion.float4)

    def step():
        with points.acquire() as p:
            program.rise[count](p)

    time = milliseconds(ctx, step, repeats=20, rounds=7)
    check(opengl, opengl.external_buffer(points.glo, points.nbytes), 20 * 8)
    return time, points.route


def pyopencl_step(opengl, ctx, count):
    context = cl.Context([ctx.device._raw])
    queue, rise, host = cl.CommandQueue(context), cl.Program(context, SOURCE).build().rise, np.zeros((count, 4), "f4")
    points = cl.Buffer(context, cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR, hostbuf=host)
    vertices = opengl.buffer(reserve=host.nbytes, dynamic=True)

    def step():
        rise(queue, (count,), None, points)
        cl.enqueue_copy(queue, host, points)
        vertices.write(host)
        opengl.finish()

    time = milliseconds(ctx, step, repeats=2, rounds=3)
    check(opengl, vertices, 2 * 4)
    return time


def picture(opengl, ctx):
    program, texture = ctx.program(SOURCE), opengl.texture(SIZE, 4)
    shared = gl.share_texture(ctx, texture)

    def frame():
        with shared.acquire("write") as image:
            program.paint[SIZE](image)
        opengl.finish()

    time = milliseconds(ctx, frame)
    pixels = np.frombuffer(texture.read(), "u1").reshape(*SIZE[::-1], 4)
    assert (pixels[..., :2] == np.indices(SIZE[::-1])[::-1].transpose(1, 2, 0) % 256).all()
    return time


def measure(plain_ctx):
    opengl = open_gl()
    ctx = gl.context(plain_ctx.device)
    count = 20_000_000 if ctx.device.kind == "gpu" else 2_000_000
    time, route = shared_step(opengl, ctx, count)
    work = f"A shared step of {count:,} `float4`, by `{route}`"
    yield row(work, time, pyopencl_step(opengl, ctx, count), "PyOpenCL's read-back and upload")
    yield row(f"A 1080p picture from kernel to texture, by `{route}`", picture(opengl, ctx))
