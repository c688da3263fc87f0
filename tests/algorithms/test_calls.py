import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import clarion
from clarion.algorithms import compact, reduce, scan, sort


def test_repeated_calls_allocate_and_read_nothing(ctx, monkeypatch):
    keys, values, out, one = (ctx.zeros(length, "u4") for length in (70_000, 70_000, 70_000, 1))

    def frame(count):
        sort(keys, values, count=count)
        scan(keys, out, count=count)
        reduce(keys, "max", one, count=count)
        compact(keys, values, out, one, count=count)

    frame(2)
    for name in "__init__", "read", "read_async", "map":
        monkeypatch.setattr(clarion.Buffer, name, lambda *args, name=name, **kwargs: pytest.fail(f"Buffer.{name}"))
    frame(70_000)


def test_scratch_goes_with_its_context():
    ctx = clarion.Context()
    sort(ctx.zeros(100, "u4"))
    ctx.finish()
    watched = weakref.ref(ctx)
    del ctx
    gc.collect()
    assert watched() is None


def test_threads_may_share_a_context(ctx):
    host = np.random.default_rng(0).integers(0, 2**32, (24, 70_000), "u4")
    buffers = [ctx.buffer(row) for row in host]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(sort, buffers))
    assert (np.stack([keys.read() for keys in buffers]) == np.sort(host)).all()


def test_two_slices_of_one_buffer(ctx):
    both = ctx.buffer(np.arange(2048, dtype="u4")[::-1])
    sort(both[:1024], both[1024:])
    assert both.read().tolist() == [*range(1024, 2048), *range(1024)]


def test_any_shape_is_one_list(ctx):
    random = np.random.default_rng(0)
    for shape in (7, 1), (5, 6), (3, 4, 5), (3, 0):
        host = random.integers(0, 9, shape, "u4")
        x, order = ctx.buffer(host), ctx.buffer(np.arange(host.size, dtype="u4"))
        assert reduce(x)[0] == host.sum()
        np.testing.assert_array_equal(scan(x, inclusive=True), host.cumsum(dtype="u4"), strict=True)
        np.testing.assert_array_equal(scan(x, ctx.empty_like(x), True), host.cumsum().reshape(shape))
        out, kept = compact(x, ctx.buffer(host % 2))
        np.testing.assert_array_equal(out.read(size=kept[0]), host[host % 2 == 1])
        sort(x, order)
        np.testing.assert_array_equal(x, np.sort(host, axis=None).reshape(shape))
        np.testing.assert_array_equal(order, np.argsort(host, axis=None, kind="stable"))


def released(buffer):
    buffer.release()
    return buffer


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x, make: sort(np.zeros(3)), "keys must be a Buffer"),
        (lambda x, make: sort(clarion.Context().zeros(2, "u4").to_pyopencl()), "adopt it with Buffer.from_pyopencl"),
        (lambda x, make: sort(make(9, "u2")), "32- or 64-bit"),
        (lambda x, make: sort(x, make(9, "u4")), "values has 9 elements, but needs 2,048"),
        (lambda x, make: sort(x, make(2048, "u1")), "4, 8 or 16 bytes"),
        (lambda x, make: sort(x, make((2048, 3), "u4")), "keep rows whole"),
        (lambda x, make: compact(make((2048, 3), "u4"), x, count=2048), "keep rows whole"),
        (lambda x, make: sort(x, x), "overlap"),
        (lambda x, make: sort(x, released(make(2048, "u4"))), "values: the buffer has been released"),
        (lambda x, make: sort(x, clarion.Context().zeros(2048, "u4")), "another context"),
        (lambda x, make: sort(x, count=2049), "count must be a whole number from 0 to 2,048"),
        (lambda x, make: sort(x, count=-1), "count"),
        (lambda x, make: sort(x, bits=33), "bits"),
        (lambda x, make: sort(make(9, "f4"), bits=8), "unsigned"),
        (lambda x, make: scan(x, make(2048, "f4")), "out must be a buffer of uint"),
        (lambda x, make: scan(x[1024:], x[512:]), "overlap"),
        (lambda x, make: scan(x, inclusive="no"), "True or False"),
        (lambda x, make: reduce(x, "mean"), '"sum", "min" or "max"'),
        (lambda x, make: reduce(x, "sum", make(0, "u4")), "needs 1"),
        (lambda x, make: compact(x, make(2048, "f4")), "integers or booleans"),
        (lambda x, make: compact(x, make(2048, "u1"), x), "x and out overlap"),
    ],
)
def test_a_refused_call_says_why_and_changes_nothing(ctx, call, message):
    host = np.arange(2048, dtype="u4")[::-1]
    x = ctx.buffer(host)
    with pytest.raises(clarion.ArgumentError, match=message):
        call(x, ctx.zeros)
    assert (x.read() == host).all()
