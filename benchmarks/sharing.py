"""Handing data to OpenGL. The context is EGL's, or GLX's in a hidden window."""

import glfw
import moderngl
import numpy as np
import pyopencl as cl
from timing import copy_share, milliseconds, row, short

import clarion
from clarion import gl

SIZE = (1920, 1080)
SOURCE = """
kernel void rise(global float4 *p) { p[get_global_id(0)] += 1; }
kernel void paint(write_only image2d_t out) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(out, at, (float4)(at.x & 255, at.y & 255, 0, 255) / 255);
}"""


def open_gl(window):
    if not window:
        return moderngl.create_context(standalone=True, backend="egl")
    glfw.init_hint(glfw.PLATFORM, glfw.PLATFORM_X11)
    if not glfw.init():
        raise SystemExit("GLX needs an X display")
    glfw.window_hint(glfw.VISIBLE, False)
    glfw.make_context_current(glfw.create_window(64, 64, "", None, None))
    return moderngl.create_context()


def first_points(count):
    """They are random, as a GPU may compress uniform data, and whole numbers, so that sums are exact."""
    return np.random.default_rng(0).integers(0, 2**23, (count, 4), "i4").astype("f4")


def check(opengl, buffer, start, steps):
    copy = opengl.buffer(reserve=buffer.size)
    opengl.copy_buffer(copy, buffer)
    assert (np.frombuffer(copy.read(), "f4").reshape(-1, 4) == start + steps).all()
    copy.release()


def shared_step(opengl, ctx, count):
    program, points = ctx.program(SOURCE), gl.SharedBuffer(ctx, count, clarion.float4)
    start = first_points(count)
    with points.acquire() as p:
        p.write(start)

    def step():
        with points.acquire() as p:
            program.rise[count](p)

    time = milliseconds(ctx, step, repeats=20, rounds=7)
    check(opengl, opengl.external_buffer(points.glo, points.nbytes), start, 20 * 8)
    return time, points.route


def pyopencl_step(opengl, ctx, count):
    context = cl.Context([ctx.device._raw])
    queue, rise, host = cl.CommandQueue(context), cl.Program(context, SOURCE).build().rise, first_points(count)
    points = cl.Buffer(context, cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR, hostbuf=host)
    vertices = opengl.buffer(reserve=host.nbytes, dynamic=True)

    def step():
        rise(queue, (count,), None, points)
        cl.enqueue_copy(queue, host, points)
        vertices.write(host)
        opengl.finish()

    time = milliseconds(ctx, step, repeats=1, rounds=3)
    check(opengl, vertices, first_points(count), 4)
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


def measure(plain_ctx, window=False):
    opengl = open_gl(window)
    ctx = gl.context(plain_ctx.device)
    on_gpu = ctx.device.kind == "gpu"
    count = 20_000_000 if on_gpu else 2_000_000
    time, route = shared_step(opengl, ctx, count)
    way, theirs = f"by `{route}` under {'GLX' if window else 'EGL'}", pyopencl_step(opengl, ctx, count)
    targets = {"within": 0.8 if route == "khr" else 0.3, "speed_up": 100} if on_gpu else {}
    work, share = f"A shared step of {short(count)} `float4`, {way}", copy_share(ctx, 16 * count, time)
    yield row(work, time, theirs, "PyOpenCL, via the host", columns=share, **targets)
    yield row(f"A 1080p picture from kernel to texture, {way}", picture(opengl, ctx), within=1 if on_gpu else None)
