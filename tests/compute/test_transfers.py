"""Parts of buffers and images, against the same indexing in NumPy."""

import gc
import io
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import PIL.Image
import pyopencl as cl
import pytest

import clarion
from clarion import ArgumentError

SIZES = {"1d": (9,), "2d": (7, 5), "3d": (6, 5, 4), "1d_array": (7, 5), "2d_array": (6, 5, 4)}
MEMORIES = ["device", "pinned", "host"]


def place(rng, whole, size=None):
    """A random box's offset and size, and its slices."""
    size = size or tuple(int(rng.choice([n, rng.integers(1, n + 1)])) for n in whole)
    offset = tuple(int(rng.integers(0, n - count + 1)) for n, count in zip(whole, size, strict=True))
    return offset, size, tuple(slice(a, a + n) for a, n in zip(offset, size, strict=True))


@pytest.mark.parametrize("type", [clarion.uchar, clarion.float3, clarion.int2])
@pytest.mark.parametrize("whole", [(11,), (5, 7), (4, 5, 6), (3, 4, 3, 5)])
def test_blocks_of_buffers(ctx, type, whole):
    rng, larger = np.random.default_rng(1), tuple(n + 2 for n in whole)
    buffer, other = ctx.zeros(whole, type), ctx.zeros(larger, type)
    ours, others = buffer.read(), other.read()
    for step in range(25):
        offset, size, at = place(rng, whole)
        ours[at] = rng.integers(1, 200, ours[at].shape)
        buffer.write(ours[at], offset)
        offset, size, at = place(rng, whole)
        np.testing.assert_array_equal(buffer.read(offset=offset, size=size), ours[at])
        for target, expected, extent in (other, others, larger), (buffer, ours, whole):
            to, _, there = place(rng, extent, size)
            buffer.copy_to(target, offset=offset, size=size, to=to)
            expected[there] = ours[at].copy()
        offset, size, at = place(rng, whole)
        buffer.fill(step, offset=offset, size=size)
        ours[at] = step
        offset, size, at = place(rng, whole)
        with buffer.map(offset=offset, size=size) as array:
            array += 1
        ours[at] += 1
        np.testing.assert_array_equal(buffer, ours)
        np.testing.assert_array_equal(other, others)


@pytest.mark.parametrize("format", ["r32f", "rgb8", "rgba16ui"])
@pytest.mark.parametrize("kind", SIZES)
def test_regions_of_images(ctx, kind, format):
    rng, whole = np.random.default_rng(2), SIZES[kind]
    image, other = (ctx.empty_image(whole, format, kind) for _ in range(2))
    image.fill(0), other.fill(0)
    ours, others = image.read(), other.read()
    buffer = ctx.empty(image.nbytes // image.dtype.itemsize + 8, image.dtype)
    for step in range(12):
        offset, size, at = place(rng, whole)
        ours[at[::-1]] = rng.integers(1, 200, ours[at[::-1]].shape)
        image.write(ours[at[::-1]], offset)
        offset, size, at = place(rng, whole)
        part = ours[at[::-1]].copy()
        np.testing.assert_array_equal(image.read_async(offset=offset, size=size).result(), part)
        image.copy_to(buffer, offset=offset, size=size, to=8)
        assert buffer.read(offset=8, size=1)[0] == part.flat[0]
        to, _, there = place(rng, whole, size)
        other.copy_from(buffer, offset=8, size=size, to=to)
        others[there[::-1]] = part
        for target, expected in (other, others), (image, ours):
            to, _, there = place(rng, whole, size)
            image.copy_to(target, offset=offset, size=size, to=to)
            expected[there[::-1]] = part
        offset, size, at = place(rng, whole)
        image.fill(step, offset=offset, size=size)
        ours[at[::-1]] = step
        offset, size, at = place(rng, whole)
        with image.map(offset=offset, size=size) as array:
            array += 1
        ours[at[::-1]] += 1
        np.testing.assert_array_equal(image, ours)
        np.testing.assert_array_equal(other, others)


def test_a_picture_goes_into_a_layer_and_back(ctx):
    pixels = np.arange(35, dtype="f4").reshape(5, 7)
    volume, back = ctx.image(np.zeros((3, 5, 7), "f4"), "3d"), ctx.empty_image((7, 5), "r32f")
    ctx.image(pixels).copy_to(volume, to=(0, 0, 1))
    volume.copy_to(back, offset=(0, 0, 1), size=(7, 5, 1))
    np.testing.assert_array_equal(volume, [0 * pixels, pixels, 0 * pixels])
    np.testing.assert_array_equal(back, pixels)


@pytest.mark.parametrize("make", [lambda ctx, array: ctx.buffer(array), lambda ctx, array: ctx.image(array)])
def test_every_transfer_honours_its_queue_and_wait_list(ctx, make):
    ones, queue = np.ones((4, 4), "f4"), clarion.Queue(ctx)
    memory, source = make(ctx, ones), make(ctx, 3 * ones)
    for start, value in [
        (lambda **how: memory.write_async(2 * ones, **how), 2),
        (lambda **how: source.copy_to(memory, **how), 3),
        (lambda **how: memory.fill(4, **how), 4),
        (lambda **how: memory.fill(5, size=(0, 0), **how), 4),
        (lambda **how: source.read_async(ctx.pinned_array((4, 4), "f4"), **how), 4),
        (lambda **how: source.map("read", **how).event, 4),
    ]:
        before, gate = memory.read(), ctx.user_event()
        watchdog = threading.Timer(10, gate.complete)  # a driver that waits in the call must fail this, not hang it
        watchdog.start()
        try:
            event = start(queue=queue, after=iter([gate]))
            assert (memory.read() == before).all() and not event.done  # the default queue is not held up
        finally:
            watchdog.cancel()
            gate.complete()
        assert (memory.read(after=event) == value).all()


@pytest.mark.parametrize("memory", MEMORIES)
def test_kinds_of_memory(ctx, memory):
    add = ctx.program("kernel void add(global const int *a, global int *b) { b[get_global_id(0)] = *a + 1; }").add
    source = ctx.buffer(np.array([4], "i4"), memory=memory, access="read_only")
    target = ctx.zeros(3, "i4", memory=memory, access="write_only")
    add[2](source, target)
    mapping = target.map("read")
    with mapping as array:
        assert array.tolist() == [5, 5, 0] and not array.flags.writeable
    assert mapping.zero_copy == (memory != "device" or ctx.device.kind == "cpu")
    flag = {"device": 0, "pinned": cl.mem_flags.ALLOC_HOST_PTR, "host": cl.mem_flags.USE_HOST_PTR}[memory]
    assert source.to_pyopencl().data.flags == flag | cl.mem_flags.READ_ONLY
    assert (target.memory, target.access) == (memory, "write_only")
    assert ctx.zeros(0, "i4", memory=memory).read().shape == (0,)


@pytest.mark.parametrize("kind", ["cpu", "gpu"])
def test_maps_in_place_and_by_copy_agree(ctx, monkeypatch, kind):
    if kind == "cpu" != ctx.device.kind:
        pytest.skip("only a CPU's own memory is mapped in place")
    monkeypatch.setattr(ctx.device, "kind", kind)
    for memory in ctx.zeros((3, 4), "f4"), ctx.empty_image((4, 3), "r32f"):
        mapping = memory.map("write")
        mapping.array[:] = np.arange(4)
        with pytest.raises(ArgumentError, match="mapped"):
            memory.read()
        with memory.map(after=mapping.unmap()) as array:
            array *= 2
        assert memory.read().tolist() == [[0, 2, 4, 6]] * 3 and mapping.zero_copy == (kind == "cpu")
        with pytest.raises(ArgumentError, match="has ended"):
            mapping.unmap()


def test_a_host_array_is_the_buffer_and_outlives_queued_work(ctx):
    array = np.zeros(1024, "i4")
    buffer, result, alive = ctx.buffer(array, memory="host"), ctx.empty(1024, "i4"), weakref.ref(array)
    buffer.fill(9)
    with buffer.map("read") as mapped:
        assert np.shares_memory(mapped, array) and (array == 9).all()
    gate = ctx.user_event()
    buffer.copy_to(result, after=gate)
    del array, buffer, mapped
    gc.collect()
    was_alive = alive() is not None
    gate.complete()
    assert was_alive and (result.read() == 9).all()
    ctx.finish()
    ctx.empty(1, "i4")
    assert alive() is None


def test_pinned_arrays_are_freed_with_their_last_view(ctx):
    gc.collect()
    in_use = clarion.compute._memory.allocation._bytes_in_use
    buffer = ctx.buffer(np.arange(2**20, dtype="f4").reshape(-1, 4), clarion.float4)
    before = in_use[ctx.device]
    tail = buffer.read(ctx.pinned_array(2**18, clarion.float4))[-1]
    ctx.finish()
    assert in_use[ctx.device] == before + 2**22 and tail[-1] == 2**20 - 1
    del tail
    assert in_use[ctx.device] == before


def test_pinned_transfers_wait_as_on_a_gpu(ctx, monkeypatch):
    monkeypatch.setattr(ctx.queue.device, "kind", "gpu")
    array, buffer = ctx.pinned_array(2**20, "i4"), ctx.empty(2**20, "i4")
    array[:] = np.arange(2**20)
    buffer.write(array)
    array[:] = 0
    buffer.write(array[:0])
    assert (buffer.read(array) == np.arange(2**20)).all()


def test_slices(ctx):
    count = ctx.program("kernel void count(global int *p) { p[get_global_id(0)] = get_global_id(0) + 1; }").count
    buffer, expected = ctx.zeros(4096, "i4"), np.zeros(4096, "i4")
    inner = buffer[1024:][1024:-1000]
    count[len(inner)](inner)
    expected[2048:-1000] = np.arange(1048) + 1
    np.testing.assert_array_equal(buffer, expected)
    inner.copy_to(buffer, to=2049)
    expected[2049:-999] = np.arange(1048) + 1
    np.testing.assert_array_equal(buffer, expected)
    assert buffer[7:3].read().shape == (0,) and buffer[:].shape == (4096,)
    with pytest.raises(ArgumentError, match=f"alignment.* {ctx.device._raw.mem_base_addr_align // 8} bytes"):
        buffer[1:]
    buffer[:5].release()
    assert buffer.read()[2048] == 1
    buffer.release()
    with pytest.raises(ArgumentError, match="released"):
        count[1](inner)
    orphan = ctx.buffer(expected)[2048:]
    gc.collect()
    assert orphan.read()[0] == 1


@pytest.mark.parametrize("memory", MEMORIES)
def test_mapped_memory_is_kept_from_kernels(ctx, memory):
    touch = ctx.program("kernel void touch(global int *p) { ++*p; }").touch[1]
    buffer = ctx.zeros(2048, "i4", memory=memory)
    low, high = buffer[:1024], buffer[1024:]
    touch(low)
    with pytest.raises(ZeroDivisionError), low.map() as array:
        array[1] = 7
        for call in lambda: touch(low), lambda: touch(buffer), buffer.read, buffer[:4].map:
            with pytest.raises(ArgumentError, match="mapped"):
                call()
        touch(high)
        raise ZeroDivisionError
    touch(low)
    assert buffer.read()[[0, 1, 1024]].tolist() == [2, 7, 1]
    buffer.release()
    with pytest.raises(ValueError, match="read-only"):
        array[0] = 1
    assert len(array.copy()) == 1024  # undefined, but not freed


def test_slices_and_maps_of_shared_memory_end_with_its_loan(ctx):
    """As clarion.gl lends it."""
    owner = ctx.zeros(2048, "i4")
    shared = clarion.Buffer(ctx, (2048,), clarion.int32, owner._raw)
    part, mapping = shared[1024:], shared.map()
    shared._set_unusable("not acquired")
    for call in part.read, lambda: shared[:4]:
        with pytest.raises(ArgumentError, match="not acquired"):
            call()
    shared._set_unusable(None)
    mapping.array[:] = 1
    with pytest.raises(ArgumentError, match="changes are lost"):
        mapping.unmap()
    assert not part.read().any()


def test_records_with_overlapping_fields_move_as_bytes(ctx):
    union = np.dtype({"names": ["real", "bits"], "formats": ["f4", "u4"], "offsets": [0, 0], "itemsize": 12})
    values = np.zeros(3, union)
    values["real"] = 1
    assert ctx.buffer(values).read()["bits"].tolist() == [0x3F800000] * 3


def test_a_buffer_of_structs_is_filled_from_a_dict(ctx):
    @clarion.struct
    class Body:
        mass: clarion.float32
        position: clarion.float3

    bodies = ctx.zeros(3, Body)
    bodies.fill({"mass": 2, "position": (1, 2, 3)}, offset=1)
    assert bodies.read()["mass"].tolist() == [0, 2, 2] and bodies.read()["position"][2].tolist() == [1, 2, 3]


def test_bad_parts_and_options_are_named(ctx):
    grid, image, stranger = ctx.zeros((4, 6), "i4"), ctx.empty_image((4, 4)), clarion.Context(ctx.device)
    for call, message in [
        (lambda: grid.read(offset=5), "do not fit"),
        (lambda: grid.read(offset=(1, 4), size=(1, 3)), r"\(1, 3\) elements at offset \(1, 4\) do not fit"),
        (lambda: grid.fill(1, offset=(0, 0, 0)), "more axes"),
        (lambda: grid.write([1, 2], (0, 0)), "does not suit"),
        (lambda: grid.copy_to(ctx.zeros(24, "i4"), size=(2, 2)), "same number of axes"),
        (lambda: grid.copy_to(grid, to=1), "96 bytes to a buffer of 72 from row 1"),
        (lambda: grid[::2], "whole rows"),
        (lambda: grid[:, 0], "whole rows"),
        (lambda: grid.map("all"), "read, write, read_write"),
        (lambda: grid.read(queue=stranger.queue), "same context"),
        (lambda: grid.read(after=stranger.queue.marker()), "own context"),
        (lambda: grid.__array__(copy=False), "map"),
        (lambda: ctx.zeros(1, "f4", memory="fast"), "device, pinned, host"),
        (lambda: ctx.empty_image((1, 1), access="read"), "read_only"),
        (lambda: ctx.buffer([1, 2], memory="host"), r"is \[1, 2\]"),
        (lambda: ctx.buffer(np.ones(4)[::2], memory="host"), "not contiguous"),
        (lambda: ctx.buffer(np.ones((2, 3), "f4"), clarion.float3, memory="host"), "padding"),
        (lambda: image.read(offset=(5, 0)), "do not fit"),
        (lambda: image.fill(0, size=(2,)), "do not fit"),
        (lambda: image.copy_to(image, to=(1, 0)), "do not fit"),
        (lambda: image.copy_to(ctx.empty(99, "u1"), to=1), "multiple of a pixel"),
    ]:
        with pytest.raises(ArgumentError, match=message):
            call()


def test_with_releases(ctx):
    with ctx.zeros(1, "f4") as buffer, ctx.empty_image((1, 1)) as image:
        pass
    for memory in buffer, image:
        with pytest.raises(ArgumentError, match="released"):
            memory.read()
    assert image._repr_png_() is None


def test_an_image_shows_itself(ctx):
    def shown(*arguments):
        return np.array(PIL.Image.open(io.BytesIO(ctx.image(*arguments)._repr_png_())))

    pixels = np.random.default_rng(3).integers(0, 256, (3, 5, 3), "u1")
    np.testing.assert_array_equal(shown(pixels), pixels)
    np.testing.assert_array_equal(shown(pixels / 255), pixels)
    np.testing.assert_array_equal(shown(pixels, "3d"), pixels[1])
    assert shown([-1, np.nan, 0.2, np.inf])[0].tolist() == [0, 0, 51, 255]
    assert shown([[[1, 5]]])[0, 0].tolist() == [51, 255, 0]


def test_pinned_memory_kept_for_queued_reads_counts_as_in_use(monkeypatch):
    in_use = clarion.compute._memory.allocation._bytes_in_use
    with clarion.Context() as ctx:
        monkeypatch.setattr(ctx.queue.device, "kind", "gpu")
        buffer = ctx.zeros(1000, "f4")
        gc.collect()
        before = in_use[ctx.device]
        buffer.read_async().wait()
        assert in_use[ctx.device] == before + 4000
    assert in_use[ctx.device] == before - 4000


def test_queued_reads_that_reuse_pinned_memory_keep_their_results(ctx, monkeypatch):
    monkeypatch.setattr(ctx.queue.device, "kind", "gpu")
    buffer, results = ctx.zeros(1000, clarion.float3), []
    for value in range(6):
        buffer.fill(value)
        results.append(buffer.read_async())
        if value % 2:
            results[-1].wait()
    assert [set(event.result().ravel()) for event in results] == [{value} for value in range(6)]


@pytest.mark.parametrize("by_host", [False, True])
def test_a_1d_array_goes_through_a_buffer(ctx, monkeypatch, by_host):
    if by_host:
        monkeypatch.setattr(clarion.compute._devices.quirks, "copies_1d_arrays", lambda device: False)
    pixels = np.arange(60, dtype="u1").reshape(3, 5, 4)
    buffer, copy = ctx.zeros(60, "u1"), ctx.empty_image((5, 3), kind="1d_array")
    ctx.image(pixels, kind="1d_array").copy_to(buffer)
    copy.copy_from(buffer)
    np.testing.assert_array_equal(copy.read(), pixels)


def test_threads_allocate_transfer_and_launch_on_one_queue(ctx):
    numbers = np.arange(70_000, dtype="u4")
    increment = ctx.program("kernel void increment(global uint *x) { x[get_global_id(0)]++; }").increment[70_000]

    def work(_):
        buffer = ctx.buffer(numbers)
        for _ in range(12):
            increment(buffer)
        return (buffer.read() == numbers + 12).all()

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(200)))
