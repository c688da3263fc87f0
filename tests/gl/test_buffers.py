import ctypes
import gc

import numpy as np
import pytest

import clarion
from clarion import gl

SOURCE = """
kernel void increment(global int *x) { x[get_global_id(0)] += 1; }
kernel void wave(global float4 *p, float t) { p[get_global_id(0)] = (float4)(get_global_id(0), t, 0, 1); }"""


@pytest.fixture(scope="module")
def program(shared_ctx):
    return shared_ctx.program(SOURCE)


def test_a_kernels_output_reaches_gl(shared_ctx, program, gl_read):
    points = gl.SharedBuffer(shared_ctx, 20_000, clarion.float4)
    assert not any(gl_read(points))
    with points.acquire() as p:
        program.wave[len(p)](p, 0.5)
    seen = np.frombuffer(gl_read(points), "f4").reshape(-1, 4)
    np.testing.assert_array_equal(seen[:, 0], np.arange(20_000))
    assert (seen[:, 1:] == (0.5, 0, 1)).all()
    assert points.zero_copy == (points.route != "copy")


@pytest.mark.parametrize("owner", ["clarion", "user"])
def test_no_frame_is_stale(opengl, shared_ctx, program, gl_read, owner):
    source = opengl.buffer(reserve=4 * 1009)
    if owner == "clarion":
        shared = gl.SharedBuffer(shared_ctx, 1009, "i4")
    else:
        shared = gl.share_buffer(shared_ctx, opengl.buffer(reserve=4 * 1009), "i4")
        assert shared.zero_copy == (shared.route == "khr")
    with shared.acquire() as first:
        step = program.increment[1009].bind(x=first)
    for frame in range(1000):
        values = np.arange(1009, dtype="i4") * frame
        source.write(values)
        opengl.copy_buffer(opengl.external_buffer(shared.glo, shared.nbytes), source)
        with shared.acquire() as again:
            assert again is first
            step()
        assert gl_read(shared) == (values + 1).tobytes()


def test_several_at_once_each_with_its_access(opengl, shared_ctx):
    numbers = np.arange(300, dtype="u4")
    vertices, indices = opengl.buffer(numbers), opengl.buffer(reserve=numbers.nbytes)
    pair = gl.share_buffer(shared_ctx, vertices.glo, "u4"), gl.share_buffer(shared_ctx, indices, "u4")
    with gl.acquire(*pair, access=["read", "write"]) as (source, target):
        source.copy_to(target)
    assert indices.read() == vertices.read() == numbers.tobytes()


def test_views_are_usable_only_while_acquired_and_dlpack_copies(shared_ctx, program, gl_read):
    shared = gl.SharedBuffer(shared_ctx, 6, "u4")
    with shared.acquire() as held:
        view = held.reshape(2, 3).view("i4")
    for call in (lambda: view[0, 0], view.copy, lambda: view.astype("f4"), lambda: np.from_dlpack(view, device="cpu")):
        with pytest.raises(clarion.ArgumentError, match="acquire"):
            call()
    with shared.acquire():
        program.increment[6](view)
        kept, converted = np.from_dlpack(view, device="cpu"), view.astype("u1")
        with pytest.raises(BufferError, match="without a copy"):
            np.from_dlpack(view, device="cpu", copy=False)
    assert gl_read(shared) == kept.tobytes() == np.ones(6, "i4").tobytes()
    shared.release()
    assert kept.tolist() == converted.read().tolist() == [[1] * 3] * 2


def test_work_on_another_queue_is_waited_for(shared_ctx, program, gl_read):
    shared, queue = gl.SharedBuffer(shared_ctx, 500_000, "i4"), clarion.Queue(shared_ctx)
    with shared.acquire() as x:
        for _ in range(20):
            program.increment.over(len(x), queue=queue)(x)
    assert (np.frombuffer(gl_read(shared), "i4") == 20).all()


def test_an_exception_releases_and_later_use_is_refused(shared_ctx, program, gl_read):
    shared = gl.SharedBuffer(shared_ctx, 4, "i4")
    with pytest.raises(ZeroDivisionError), shared.acquire() as x:
        step = program.increment[4].bind(x=x)
        step()
        raise ZeroDivisionError
    assert gl_read(shared) == np.ones(4, "i4").tobytes()
    for use in step, x.read, lambda: program.increment[4](x), lambda: x.fill(0):
        with pytest.raises(clarion.Error, match="only inside `with"):
            use()
    with shared.acquire(), pytest.raises(gl.SharingError, match="already acquired"), shared.acquire():
        pass
    shared.release()
    with pytest.raises(gl.SharingError, match="has been released"), shared.acquire():
        pass


def test_only_its_own_buffers_are_deleted(opengl, shared_ctx, raw_gl):
    users = opengl.buffer(reserve=16)
    gl.share_buffer(shared_ctx, users, "f4").release()
    name = gl.SharedBuffer(shared_ctx, 4, "f4").glo
    gc.collect()
    assert (raw_gl.glIsBuffer(users.glo) & 1, raw_gl.glIsBuffer(name) & 1) == (1, 0)


def test_an_immutable_buffer_from_raw_gl(shared_ctx, program, raw_gl, gl_read):
    name, values = ctypes.c_uint(), np.arange(8, dtype="i4")
    raw_gl.glCreateBuffers(1, ctypes.byref(name))
    raw_gl.glNamedBufferStorage(name, ctypes.c_ssize_t(32), values.tobytes(), 0)
    shared = gl.share_buffer(shared_ctx, name, "i4")
    with shared.acquire() as x:
        program.increment[8](x)
    assert gl_read(shared) == (values + 1).tobytes()


def test_an_empty_buffer(shared_ctx):
    with gl.SharedBuffer(shared_ctx, 0, clarion.float4).acquire() as nothing:
        assert nothing.read().shape == (0, 4)


def test_packed_vertices_are_never_read_as_float3(opengl, shared_ctx):
    vbo = opengl.buffer(reserve=1000 * 12)  # also a whole number of float3
    with pytest.raises(clarion.ArgumentError, match=r'"f4" and use vload3.*clarion\.float4'):
        gl.share_buffer(shared_ctx, vbo, clarion.float3)
    assert len(gl.share_buffer(shared_ctx, vbo, dtype="f4")) == 3000
    assert gl.SharedBuffer(shared_ctx, 1000, dtype=clarion.float3).nbytes == 16_000


def test_a_kernel_says_how_to_pass_opengl_objects(opengl, shared_ctx):
    source = "kernel void both(global int *x, write_only image2d_t image) {}"
    launch = shared_ctx.program(source).both[1]
    for name, value, remedy in (
        ("x", gl.SharedBuffer(shared_ctx, 4, "i4"), r"with shared\.acquire"),
        ("x", opengl.buffer(reserve=16), r"gl\.share_buffer"),
        ("image", gl.SharedTexture(shared_ctx, (2, 2)), r"with shared\.acquire"),
        ("image", opengl.texture((2, 2), 4), r"gl\.share_texture"),
    ):
        with pytest.raises(clarion.ArgumentError, match=remedy):
            launch.bind(**{name: value})


def test_mistakes_are_named(opengl, shared_ctx):
    with pytest.raises(gl.SharingError, match="98765 is not a buffer"):
        gl.share_buffer(shared_ctx, 98765, "f4")
    with pytest.raises(clarion.ArgumentError, match=r"36 bytes.*16 bytes each"):
        gl.share_buffer(shared_ctx, opengl.buffer(reserve=36), clarion.float4)
    with pytest.raises(clarion.ArgumentError, match=r"not moderngl\.Context: call gl\.context\(\)"):
        gl.share_buffer(opengl, opengl.buffer(reserve=16), "f4")
    with pytest.raises(clarion.ArgumentError, match="expected a buffer, got a Texture"):
        gl.share_buffer(shared_ctx, opengl.texture((1, 1), 4), "f4")
    with pytest.raises(gl.SharingError, match="holds at most"):
        gl.SharedBuffer(shared_ctx, 2**40, "f4")
    buffer = opengl.buffer(reserve=16)
    shared = gl.share_buffer(shared_ctx, buffer, "f4")
    with pytest.raises(clarion.ArgumentError, match="access is"), shared.acquire("rw"):
        pass
    buffer.orphan(64)
    with pytest.raises(gl.SharingError, match="deleted or resized"), shared.acquire():
        pass


def test_a_plain_context_shares_too(opengl, ctx, gl_read):
    shared = gl.SharedBuffer(ctx, 3, "i4")
    with shared.acquire() as x:
        x.write([7, 8, 9])
    assert gl_read(shared) == np.array([7, 8, 9], "i4").tobytes()
    assert gl.routes(ctx)["khr"] and gl.routes(ctx)[shared.route] is None
