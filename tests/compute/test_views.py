"""A buffer's NumPy-like methods, against NumPy."""

import gc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import clarion
from clarion import ArgumentError

RECORD = np.dtype([("id", "i4"), ("mass", "f4")])
SCALARS = ["u1", "i2", "f2", "i4", "f4", "u8", "c8", "c16", RECORD]
VECTORS = [clarion.uchar4, ("f2", 2), clarion.float3, clarion.float4, clarion.int8]


def random_buffers(ctx, seed, count=120):
    """Buffers of random bytes, each with its array."""
    random, types = np.random.default_rng(seed), SCALARS + VECTORS
    for index in range(count):
        type = types[index % len(types)]
        shape = tuple(random.integers(1, 5, random.integers(1, 4)).tolist())
        host = np.empty(shape, type)
        host.view("u1")[...] = random.integers(0, 256, host.view("u1").shape)
        yield random, ctx.buffer(host, type), host


def same(ours, theirs):
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    return (ours.shape, ours.dtype, ours.tobytes()) == (theirs.shape, theirs.dtype, theirs.tobytes())


def test_elements_and_rows_are_read_as_in_numpy(ctx):
    for random, buffer, host in random_buffers(ctx, 0):
        assert buffer.size == host.size and same(np.stack(list(buffer)), host)
        for axes in range(1, host.ndim + 1):
            index = tuple(random.integers(-limit, limit) for limit in host.shape[:axes])
            index = index[0] if axes == 1 else index
            assert type(buffer[index]) is type(host[index]) and same(buffer[index], host[index])
        for index in len(host), -len(host) - 1, (0,) * (host.ndim + 1):
            with pytest.raises(IndexError, match="out of bounds") as caught:
                buffer[index]
            assert isinstance(caught.value, ArgumentError)


def test_a_row_that_was_read_cannot_be_changed_in_vain(ctx):
    with pytest.raises(ValueError, match="read-only"):
        ctx.zeros((2, 2), "f4")[0][0] = 1
    with pytest.raises(ValueError, match="read-only"):
        ctx.zeros(2, RECORD)[0]["id"] = 1


def test_membership_is_numpys(ctx):
    grid = ctx.buffer(np.arange(6).reshape(2, 3), "i4")
    assert 4 in grid and 6 not in grid


def test_reshape_is_numpys(ctx):
    for random, buffer, host in random_buffers(ctx, 1):
        lanes = buffer.type.lanes
        shapes = [host.shape, (-1, host.shape[-1]), (1, *host.shape)]
        if lanes != 3:
            shapes += [(-1,), tuple(random.permutation(host.shape))]
        for shape in shapes:
            expected, view = host.reshape(shape), buffer.reshape(shape)
            assert same(view, expected) and same(buffer.reshape(*shape), expected)
            assert view.type.lanes == (lanes if expected.ndim > 1 and expected.shape[-1] == lanes else 1)
    assert ctx.zeros((0, 3), "f4").reshape(5, 0).shape == (5, 0)


def test_view_is_numpys(ctx):
    for _, buffer, host in random_buffers(ctx, 2, 56):
        assert same(buffer.view(), host) and buffer.view().type == buffer.type
        for dtype in SCALARS if buffer.type.lanes != 3 else ():
            if host.shape[-1] * host.itemsize % np.dtype(dtype).itemsize:
                with pytest.raises(ArgumentError, match="whole number"):
                    buffer.view(dtype)
            else:
                assert same(buffer.view(dtype), host.view("u1").view(dtype))


@pytest.mark.parametrize(
    ("shape", "type", "wanted", "expected"),
    [
        (8, "f4", clarion.float4, (2, 4)),
        (4, "f4", clarion.float4, (1, 4)),
        ((5, 4), "f4", clarion.float4, (5, 4)),
        ((5, 8), "f4", clarion.int4, (5, 2, 4)),
        ((5, 1), "u4", clarion.uchar4, (5, 1, 4)),
        ((5, 4), "f4", clarion.float3, (5, 3)),
        (5, clarion.float3, "f4", (5, 4)),
        (5, clarion.float3, clarion.float4, (5, 4)),
        (5, clarion.float4, clarion.float2, (5, 2, 2)),
        (32, "u1", clarion.float3, (2, 3)),
    ],
)
def test_a_view_groups_vectors_along_the_last_axis(ctx, shape, type, wanted, expected):
    buffer = ctx.empty(shape, type)
    view = buffer.view(wanted)
    assert (view.shape, view.nbytes, view.type) == (expected, buffer.nbytes, ctx.empty(1, wanted).type)


def test_views_share_memory_state_and_lifetime(ctx):
    buffer = ctx.zeros(2048, "i4", memory="pinned", access="read_only")
    view = buffer[1024:].reshape(-1, 2).view("u4")
    view.fill(7, offset=1)
    assert buffer.read(offset=1025, size=2).tolist() == [0, 7] and (view.memory, view.access) == ("pinned", "read_only")
    whole = buffer.reshape(2, -1)
    for mapped, other in (view, buffer), (buffer, view), (whole, buffer), (buffer, whole):
        with mapped.map(), pytest.raises(ArgumentError, match="mapped"):
            other[0]
    whole.release()
    assert buffer[-1] == 7
    buffer.release()
    for call in (lambda: view[0], view.copy, view.view, lambda: view.reshape(-1), lambda: view.astype("f4")):
        with pytest.raises(ArgumentError, match="released"):
            call()
    orphan = ctx.buffer([1, 2, 3, 4]).reshape(2, 2)
    gc.collect()
    assert orphan[1, 0] == 3


def test_copies_and_likes_have_memory_of_their_own(ctx):
    for _, buffer, host in random_buffers(ctx, 3, 14):
        copies = buffer.copy(), buffer.astype(buffer.type)
        zeros = ctx.zeros_like(buffer)
        buffer.fill(1)
        assert all(same(each, host) for each in copies) and same(zeros, np.zeros_like(host))
        assert {each.type for each in (*copies, zeros, ctx.empty_like(buffer))} == {buffer.type}
        assert same(ctx.zeros_like(host, "i2"), np.zeros(host.shape, "i2"))
    assert ctx.zeros_like([[1, 2, 3]], clarion.float3).nbytes == 16
    assert ctx.zeros((0, 3), "f4").astype(("f2", 3)).copy().shape == (0, 3)


def samples(source, target):
    """Numbers that are hard to round. NumPy leaves undefined a float that does not fit an integer."""
    random = np.random.default_rng(4)
    if source.kind == "b":
        return random.integers(0, 2, 999).astype(bool)
    if source.kind in "iu":
        bits = random.integers(0, 256, 999 * source.itemsize, "u1").view(source)
        shifted = bits >> random.integers(0, 8 * source.itemsize, 999).astype(source)
        return np.concatenate([shifted, np.array([0, np.iinfo(source).min, np.iinfo(source).max], source)])
    halves = np.arange(0x7C01, dtype="u2").view("f2").astype("f8")
    ties = ((halves[:-1] + np.minimum(halves[1:], 65536)) / 2)[::7]
    numbers = [random.normal(size=999) * 10.0 ** random.uniform(-9, 20, 999), halves, ties, [np.nan, 1e300]]
    numbers = np.concatenate([*numbers, np.nextafter(ties, 0), np.nextafter(ties, np.inf)])
    numbers = np.concatenate([numbers, -numbers]).astype(source)
    if source.kind == "c":
        numbers.imag = random.permutation(numbers.real)
    if target.kind in "iu":
        real = numbers.real.astype("f8")
        return numbers[(real > np.iinfo(target).min - 1.0) & (real < np.iinfo(target).max + 1.0)]
    return numbers


# Each pair builds a program, so these are a few that take every way of loading and of storing.
PAIRS = ["f8 f2", "f4 u8", "i4 u1", "c8 ?"]
MORE_PAIRS = ["f2 i4", "i8 f4", "? c16", "f4 f2", "f2 f8", "f8 f4", "f8 i8", "u8 f8", "i2 f2", "i1 u8", "c16 c8"]


@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
@pytest.mark.parametrize("pair", [*PAIRS, *(pytest.param(pair, marks=pytest.mark.long) for pair in MORE_PAIRS)])
def test_astype_gives_numpys_numbers(ctx, pair):
    if {"f8", "c16"} & set(pair.split()) and "cl_khr_fp64" not in ctx.device.extensions:
        pytest.skip("this device has no doubles")
    source, target = map(np.dtype, pair.split())
    with np.errstate(over="ignore", invalid="ignore"):
        host = samples(source, target)
        expected = host.astype(target)
    ours = ctx.buffer(host).astype(target).read()
    assert_array_equal(ours, expected, strict=True)
    if target.kind == "f":
        assert_array_equal(np.signbit(ours[expected == 0]), np.signbit(expected[expected == 0]))


def test_astype_wraps_what_does_not_fit(ctx):
    numbers = ctx.buffer([-1.5, 2.0**63, np.nan], "f4")
    assert numbers.astype("u8").read().tolist() == [2**64 - 1, 2**63, 0]


def test_astype_adds_and_drops_padding(ctx):
    host = np.arange(606, dtype="f4").reshape(2, 101, 3)
    points = ctx.buffer(host, access="write_only").astype(clarion.float3)
    assert (points.type, points.access) == (clarion.float3, "read_write") and not points.view("f4").read()[..., 3].any()
    halves = points.astype(("f2", 3))
    packed = halves.astype("i2")
    assert same(points, host) and same(halves, host.astype("f2")) and same(packed, host.astype("i2"))
    assert packed.nbytes == 2 * host.size
    assert same(ctx.buffer([[1, 2], [3, 4]], "i4").astype(clarion.uchar2), np.array([[1, 2], [3, 4]], "u1"))


def test_astype_and_copy_keep_to_their_queue(ctx):
    queue, gate, buffer = clarion.Queue(ctx), ctx.user_event(), ctx.zeros(4, "i4")
    filled = buffer.fill(3, after=gate)
    results = [buffer.astype("u1", queue=queue, after=filled), buffer.copy(queue=queue)]
    gate.complete()
    assert [each.read(queue=queue).tolist() for each in results] == [[3] * 4] * 2
    queue.release()


def test_what_cannot_be_done_is_named(ctx, monkeypatch):
    points, numbers = ctx.zeros(4, clarion.float3), ctx.zeros(12, "f4")
    for call, message in [
        (lambda: numbers.reshape(5, -1), r"shape \(12,\) the shape \(5, -1\)"),
        (lambda: numbers.reshape(1.5), "cannot give"),
        (lambda: numbers.reshape(), "cannot give"),
        (lambda: points.reshape(2, 2), "lanes of a float3 count as an axis"),
        (lambda: points.reshape(-1), "padded"),
        (lambda: numbers.view(clarion.float3), r"reshape\(-1, 3\).astype"),
        (lambda: numbers.view("text"), "not a type"),
        (lambda: points.astype(clarion.float4), r"\(n, 4\)"),
        (lambda: numbers.astype(RECORD), "use view"),
        (lambda: numbers.astype(None), "cannot hold"),
        (lambda: numbers[1.0], "whole numbers"),
        (lambda: numbers[True], "whole numbers"),
        (lambda: numbers[[1, 2]], "whole numbers"),
        (lambda: ctx.zeros_like("text"), "cannot hold"),
    ]:
        with pytest.raises(ArgumentError, match=message):
            call()
    monkeypatch.setattr(ctx.device, "extensions", ctx.device.extensions - {"cl_khr_fp64"})
    with pytest.raises(clarion.DeviceError, match="cl_khr_fp64"):
        ctx.zeros(1, "u2").astype("f8")
