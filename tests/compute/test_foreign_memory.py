"""Memory to and from PyOpenCL, and libraries that are built on it."""

import gc
import importlib
import os
import time

import numpy as np
import pyopencl as cl
import pyopencl.array as cla
import pyopencl.tools
import pytest

import clarion
from clarion import ArgumentError, Buffer

need = importlib.import_module if os.environ.get("CI") else pytest.importorskip


@pytest.fixture(scope="module")
def queue(ctx):
    context = cl.Context([ctx.device._raw])  # it is held, as Intel's queues do not keep their context alive
    yield cl.CommandQueue(context)


@pytest.fixture(scope="module")
def ours(queue):
    return clarion.Context.from_pyopencl(queue)


def test_a_buffer_goes_out(ours):
    buffer = ours.buffer(np.ones((2048, 3)), clarion.float3)
    array = buffer[1024:].to_pyopencl()
    array *= 3
    assert array.shape == (1024, 4) and buffer.read()[1023:1025].tolist() == [[1, 1, 1], [3, 3, 3]]
    assert ours.zeros(0, "f4").to_pyopencl().get().shape == (0,)


def test_arrays_come_in(ours, queue):
    expected, pool = np.arange(4096, dtype="f4").reshape(-1, 4), cl.tools.MemoryPool(cl.tools.ImmediateAllocator(queue))
    for allocator in None, pool:
        array = cla.to_device(queue, expected, allocator)
        part = Buffer.from_pyopencl(ours, array[256:768], clarion.float4)
        np.testing.assert_array_equal(part, expected[256:768])
        part[256:].fill(-1)
        assert (array.get()[:, 0] < 0).nonzero()[0].tolist() == list(range(512, 768))
    del array
    gc.collect()
    assert pool.held_blocks == 0 and part.read()[0, 0] == 1024
    assert Buffer.from_pyopencl(ours, cla.zeros(queue, 3, cl.cltypes.int2)).type == clarion.int2
    assert Buffer.from_pyopencl(ours, cla.empty(queue, (0, 2), "f4")).shape == (0, 2)


def test_work_pending_on_an_array_comes_first(ours, queue):
    other, gate = cl.CommandQueue(queue.context), cl.UserEvent(queue.context)
    array = cla.to_device(other, np.zeros(4, "i4"))
    cl.enqueue_fill_buffer(other, array.data, np.int32(6), 0, 16, wait_for=[gate])
    pending = Buffer.from_pyopencl(ours, array).read_async(ours.pinned_array(4, "i4"))
    was_done = pending.done
    gate.set_status(cl.command_execution_status.COMPLETE)
    assert not was_done and pending.result().tolist() == [6] * 4


def test_raw_buffers_and_sub_buffers_come_in(ours, queue):
    flags = cl.mem_flags.READ_ONLY | cl.mem_flags.COPY_HOST_PTR
    raw = cl.Buffer(queue.context, flags, hostbuf=np.arange(4096, dtype="i4"))
    whole = Buffer.from_pyopencl(ours, raw, "i4", (64, 64))
    assert (whole.access, whole.to_pyopencl().data.int_ptr, whole.read()[1, 0]) == ("read_only", raw.int_ptr, 64)
    assert Buffer.from_pyopencl(ours, raw.get_sub_region(4096, 8192), "i4")[1024:].read()[0] == 2048


def test_images_go_out_and_come_in(ours, queue):
    image = ours.image(np.zeros((3, 5, 4), "u1"), access="read_only")
    twin = clarion.Image.from_pyopencl(ours, image.to_pyopencl())
    twin.fill((1, 2, 3, 4))
    assert (image.read() == (1, 2, 3, 4)).all() and (twin.size, twin.access) == ((5, 3), "read_only")


def test_what_cannot_come_in_is_named(ctx, ours, queue):
    array = cla.zeros(queue, (6, 3), "f4")
    for arguments, message in [
        ((ctx, array), "another context"),
        ((ours, array.T), "contiguous"),
        ((ours, array[1:]), "alignment"),
        ((ours, array, clarion.float3), "does not hold float3"),
        ((ours, array, "i4"), "does not hold int"),
        ((ours, array.data), "give dtype="),
        ((ours, array.data, clarion.float4), "72 bytes are not a whole number"),
        ((ours, array.data, "f4", 19), "76 bytes, but there are 72"),
        ((ours, np.zeros(3)), "needs a PyOpenCL Buffer"),
    ]:
        with pytest.raises(ArgumentError, match=message):
            Buffer.from_pyopencl(*arguments)


@pytest.fixture(scope="module")
def program(ours):
    return ours.program("""
        typedef struct { int id; float mass; } Body;
        kernel void add(int amount, global int *x) { x[get_global_id(0)] += amount; }
        kernel void weigh(global const float4 *x, global Body *bodies) { bodies->mass = x[1].y; }
        kernel void look(read_only image2d_t image) {}""")


def test_a_kernel_takes_arrays(ours, queue, program):
    array, add = cla.to_device(queue, np.zeros(2048, "i4")), program.add.over(1024, 64)
    add(1, array)
    add(2, x=array[1024:])
    add.bind(x=array)(4)
    add.without_event()(8, array[1024:])
    add.check(16, array)
    program.add[0](32, array[:0])
    for _ in range(20):
        add(0, array)
    assert array.get().tolist() == [5] * 1024 + [10] * 1024 and len(array.events) <= 2

    bodies, numbers = cla.to_device(queue, np.zeros(1, program.dtype("Body"))), np.arange(8, dtype="f4")
    for scale, host in enumerate([numbers, numbers.reshape(2, 4), numbers.view(cl.cltypes.float4)], 1):
        program.weigh[1](cla.to_device(queue, (host.view("f4") * scale).view(host.dtype)), bodies)
        assert bodies.get()["mass"] == 5 * scale
    like = ours.zeros_like(cla.empty(queue, (2, 3), cl.cltypes.int2))
    assert (like.type, like.shape) == (clarion.int2, (2, 3, 2))


def test_arithmetic_goes_out_and_comes_back(ours, program):
    buffer = ours.buffer(np.arange(64), "i4")
    doubled = buffer.to_pyopencl() * 2
    program.add.over(64, 64)(1, doubled)
    np.testing.assert_array_equal(doubled.get(), np.arange(64) * 2 + 1)


@pytest.mark.parametrize("known_by", ["queue", "events"])
def test_a_launch_is_in_order_with_an_array_of_another_queue(ours, queue, program, known_by):
    other, gate, held = cl.CommandQueue(queue.context), cl.UserEvent(queue.context), ours.user_event()
    array = cla.to_device(other, np.zeros(64, "i4"))
    array.finish()
    filled = cl.enqueue_fill_buffer(other, array.data, np.int32(6), 0, 256, wait_for=[gate])
    if known_by == "events":
        array = array.with_queue(None)
        array.add_event(filled)
    other.flush()
    first = program.add.over(64, 64)(1, array)
    ours.flush()
    time.sleep(0.05)
    ran_early = first.done
    program.add.over(64, 64).after(held)(10, array)
    later = cl.enqueue_marker(other, array.events if known_by == "events" else None)
    other.flush()
    gate.set_status(cl.command_execution_status.COMPLETE)
    first.wait()
    time.sleep(0.05)
    overtook = later.command_execution_status == cl.command_execution_status.COMPLETE
    held.complete()
    assert (ran_early, overtook) == (False, False) and array.get(other).tolist() == [17] * 64


def test_an_array_is_checked_as_a_buffer_is(ctx, queue, program):
    numbers = cla.empty(queue, (8, 3), "i4")
    add, floats = program.add[1], cla.empty(queue, 8, "f4")
    for call, message in [
        (lambda: add(1, floats), r"\*x`: expected a Buffer of int"),
        (lambda: add.bind(x=floats), "expected a Buffer of int"),
        (lambda: add.check(1, floats), "expected a Buffer of int"),
        (lambda: add(1, numbers.T), r"\*x`: .*contiguous"),
        (lambda: add(1, numbers[::2]), "contiguous"),
        (lambda: add(1, numbers[1:]), r"\*x`: .*alignment"),
        (lambda: add(1, ctx.zeros(1, "i4").to_pyopencl()), r"\*x`: .*another context"),
        (lambda: add(numbers, numbers), "amount`: "),
        (lambda: program.weigh[1](cla.empty(queue, (4, 3), "f4"), None), "rows of 12 bytes"),
        (lambda: program.weigh[1](floats, floats), "expected a Buffer of .*Body"),
        (lambda: program.look[1](floats), "image`: .*only a global or constant pointer"),
    ]:
        with pytest.raises(ArgumentError, match=message):
            call()


def test_pyvkfft_transforms_a_buffer_in_place(ours):
    values = np.random.default_rng(1).normal(size=(24, 40, 2)) @ [1, 1j]
    buffer = ours.buffer(values, np.complex64)
    array = buffer.to_pyopencl()
    need("pyvkfft.fft").fftn(array, array)
    np.testing.assert_allclose(buffer, np.fft.fft2(values), atol=1e-3)


def test_loopy_reads_a_buffer_and_its_result_comes_back(ours):
    loopy = need("loopy")
    loopy.set_caching_enabled(False)
    kernel = loopy.make_kernel(
        "{[i, j]: 0 <= i < n and 0 <= j < 3}", "out[i] = sum(j, a[i, j])", lang_version=(2018, 2)
    )
    queue, values = ours.queue.to_pyopencl(), np.arange(30, dtype="f4").reshape(10, 3)
    _, (out,) = kernel.executor(queue.context)(queue, a=ours.buffer(values).to_pyopencl())
    np.testing.assert_array_equal(Buffer.from_pyopencl(ours, out), values.sum(axis=1))
