import gc
import re
import sys
import weakref
from pathlib import Path

import numpy as np
import pyopencl as cl
import pytest

import clarion
from clarion import ArgumentError, DeviceError

RECORDS = np.array([(1, 2.5, 3), (4, 5.5, 6)], "i4,f4,u4")


@pytest.mark.parametrize(
    "array",
    [
        np.arange(24, dtype="f4").reshape(2, 3, 4),
        np.arange(24).reshape(4, 6).T,
        np.arange(10, dtype="u1")[::-2],
        np.arange(5, dtype=">f4"),
        np.broadcast_to(np.float32(2), (3, 2)),
        np.zeros((0, 3), "f4"),
        np.zeros((3, 0), "f4"),
        RECORDS,
    ],
)
def test_round_trip(ctx, array):
    buffer = ctx.buffer(array)
    assert (len(buffer), buffer.shape, buffer.nbytes) == (len(array), array.shape, array.nbytes)
    for result in (buffer.read(), buffer.read_async().result()):
        assert (result.shape, result.dtype) == (array.shape, array.dtype.newbyteorder("="))
        np.testing.assert_array_equal(result, array)


def test_three_lanes_are_padded_only_on_the_device(ctx):
    points = ctx.buffer(np.ones((100, 3)), clarion.float3)
    assert (len(points), points.shape, points.dtype, points.nbytes) == (100, (100, 3), np.float32, 1600)
    points.write([(1, 2, 3)], offset=99)
    assert points.read()[98:].tolist() == [[1, 1, 1], [1, 2, 3]]
    assert ctx.buffer([], clarion.float3).read().shape == (0, 3)


@pytest.mark.parametrize("type", ["f4", clarion.float3, clarion.float4])
def test_reads_into_any_target(ctx, type):
    buffer = ctx.empty(5, type)
    buffer.fill(3)
    for stride in (1, 2):
        for read in (buffer.read, lambda out: buffer.read_async(out).result()):
            out = np.zeros((5 * stride, *buffer.shape[1:]), "f4")[::stride]
            assert read(out) is out
            assert (out == 3).all()


@pytest.mark.parametrize(
    ("type", "value"),
    [("u1", 255), ("f8", -0.5), (clarion.float3, (1, 2, 3)), (clarion.double16, 2), (RECORDS.dtype, RECORDS[1])],
)
def test_fill(ctx, type, value):
    buffer = ctx.zeros(7, type)
    assert not any(buffer.read().tobytes())
    buffer.fill(value)
    assert (buffer.read() == value).all()


def test_copy(ctx):
    source, target = ctx.buffer([1, 2, 3], "i4"), ctx.zeros(4, "i4")
    source.copy_to(target)
    assert target.read().tolist() == [1, 2, 3, 0]


def test_nothing_is_misread_or_lost(ctx):
    buffer = ctx.buffer([1, 2, 3], "u1")
    for call, message in [
        (lambda: buffer.write([1.5]), "float64 values cannot be stored as uint8"),
        (lambda: buffer.write([256]), "256 does not fit"),
        (lambda: buffer.write([1, 2], offset=2), "do not fit"),
        (lambda: buffer.write([1], offset=-1), "at least 0"),
        (lambda: buffer.fill(-1), "-1 does not fit"),
        (lambda: buffer.fill((1, 2)), "cannot fill"),
        (lambda: buffer.read(np.zeros(3, "i1")), "uint8"),
        (lambda: buffer.read(np.zeros(2, "u1")), r"shape \(3,\)"),
        (lambda: buffer.read(np.frombuffer(b"abc", "u1")), "read-only"),
        (lambda: buffer.copy_to(ctx.zeros(2, "u1")), "3 bytes to a buffer of 2"),
        (lambda: buffer.copy_to(ctx.zeros(3, "f4")), "uchar to one of float"),
        (lambda: ctx.zeros(4, clarion.float4).write(np.ones((4, 3))), r"\(4, 3\).*\(4, 4\)"),
        (lambda: ctx.buffer(np.ones((4, 3)), clarion.float4), r"\(n, 4\)"),
        (lambda: ctx.buffer([1e300], "f4"), "too large"),
        (lambda: ctx.buffer([[1], [2, 3]]), "not an array"),
        (lambda: ctx.buffer(["text"]), "cannot hold"),
        (lambda: ctx.zeros(-1, "f4"), "at least 0"),
    ]:
        with pytest.raises(ArgumentError, match=message):
            call()
    assert buffer.read().tolist() == [1, 2, 3]


def test_a_queued_write_keeps_its_array_and_does_not_wait(ctx):
    buffer, array = ctx.zeros(1000, "f4"), np.arange(1000, dtype="f4")
    reference, gate = weakref.ref(array), cl.UserEvent(ctx._raw)
    cl.enqueue_barrier(ctx.queue._raw, [gate])
    try:
        buffer.write_async(array)
        del array
        assert reference() is not None
        assert not buffer.write_async([5], offset=1).done
    finally:
        gate.set_status(cl.command_execution_status.COMPLETE)
    assert buffer.read()[[0, 1, 999]].tolist() == [0, 5, 999]
    assert reference() is None


def test_use_after_release(ctx):
    buffer, other = ctx.zeros(4, "f4"), ctx.zeros(4, "f4")
    buffer.release()
    buffer.release()
    for call in (buffer.read, lambda: buffer.write([1]), lambda: buffer.fill(0), lambda: other.copy_to(buffer)):
        with pytest.raises(ArgumentError, match="released"):
            call()


def test_too_much_memory_leaves_the_context_working(ctx):
    limit = ctx.device.max_allocation
    with pytest.raises(DeviceError, match=f"{limit + 1:,} bytes.*{limit:,}"):
        ctx.zeros(limit + 1, "u1")
    held, size = [], min(limit, ctx.device.memory // 2)  # PoCL 7's limit is its whole memory
    with pytest.raises(DeviceError, match="cannot allocate"):
        for _ in range(ctx.device.memory // size + 1):
            held.append(ctx.empty(size, "u1"))
    held.pop().release()
    assert ctx.empty(size, "u1").nbytes == size
    held.clear()
    assert ctx.buffer([1, 2]).read().tolist() == [1, 2]


def test_offsets_past_four_gibibytes(ctx):
    count = 2**32 + 16
    if ctx.device.max_allocation < count:
        pytest.skip("the device has no buffer this large")
    large, out = ctx.empty(count, "u1"), ctx.zeros(1, "u1")
    large.write([42], offset=count - 1)
    program = ctx.program("kernel void get(global uchar *p, ulong i, global uchar *out) { *out = p[i]; }")
    program.get[1](large, count - 1, out)
    assert out.read()[0] == 42


def test_a_buffer_outlives_its_contexts_name(ctx):
    buffer = clarion.Context(ctx.device).buffer([1, 2])
    gc.collect()
    assert buffer.read().tolist() == [1, 2]


def test_factories_take_dtype_as_numpy_does(ctx):
    made = [
        ctx.zeros(2, dtype=clarion.float2),
        ctx.empty(2, dtype=clarion.float2),
        ctx.buffer([[1, 2], [3, 4]], dtype=clarion.float2),
        clarion.Buffer.from_pyopencl(ctx, ctx.zeros(4, dtype="f4").to_pyopencl().data, dtype=clarion.float2),
    ]
    assert {(each.type, each.shape) for each in made} == {(clarion.float2, (2, 2))}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux is asked, though Wine shows its files")
@pytest.mark.skipif(not Path("/sys/kernel/mm/transparent_hugepage").exists(), reason="this system has no huge pages")
def test_a_large_buffer_on_a_cpu_asks_for_huge_pages(ctx):
    if ctx.device.kind != "cpu":
        pytest.skip("the buffer is not in the host's memory")
    buffer = ctx.zeros(2**24, "u4")
    with buffer.map() as data:
        middle = data.ctypes.data + data.nbytes // 2
    regions = re.findall(r"^(\w+)-(\w+) .*?^VmFlags:(.*?)$", Path("/proc/self/smaps").read_text(), re.M | re.S)
    (flags,) = (flags.split() for low, high, flags in regions if int(low, 16) <= middle < int(high, 16))
    assert "hg" in flags
