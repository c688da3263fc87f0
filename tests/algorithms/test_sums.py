import numpy as np
import pytest

import clarion
from clarion import algorithms

LENGTHS = [0, 1, 2, 7, 1023, 4096, 4097, 12_290, 100_003]


def numbers(shape, dtype):
    """Integers whose sums overflow, or floats whose sums are exact."""
    random = np.random.default_rng(0)
    if np.dtype(dtype).kind == "f":
        return random.integers(-50, 50, shape).astype(dtype)
    return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)


@pytest.mark.parametrize("dtype", ["u4", "i4", "f4", "i8", "f8"])
def test_scan(tuned, dtype):
    if dtype == "f8" and "cl_khr_fp64" not in tuned.device.extensions:
        pytest.skip("the device has no doubles")
    for length in LENGTHS:
        host = numbers(length, dtype)
        x, sums = tuned.buffer(host), np.cumsum(host, dtype=dtype)
        np.testing.assert_array_equal(algorithms.scan(x).read(), sums - host)
        assert algorithms.scan(x, x, inclusive=True) is x
        np.testing.assert_array_equal(x.read(), sums)


def test_scan_leaves_what_is_past_the_count(tuned):
    x = tuned.buffer(np.ones(9000, "u4"))
    algorithms.scan(x, x, count=8195)
    assert x.read().tolist() == [*range(8195), *[1] * 805]


def test_an_infinity_spoils_only_later_sums(tuned):
    host = np.ones(9000, "f4")
    host[5001] = np.inf
    assert algorithms.scan(tuned.buffer(host)).read().tolist() == [*range(5002), *[np.inf] * 3998]


def test_long_float_sums_stay_accurate(ctx):
    host = np.random.default_rng(0).random(20_000_003, "f4")
    x, sums = ctx.buffer(host), np.cumsum(host, dtype="f8")
    assert np.abs(algorithms.scan(x, inclusive=True).read() / sums - 1).max() < 1e-5
    assert algorithms.reduce(x).read()[0] == pytest.approx(sums[-1], rel=1e-5)


@pytest.mark.parametrize("op", ["sum", "min", "max"])
@pytest.mark.parametrize("type", [clarion.uint32, clarion.int64, clarion.float3])
def test_reduce(tuned, type, op):
    for length in LENGTHS[1:]:
        host = numbers((length, 3) if type.lanes == 3 else length, type.scalar)
        expected = getattr(host, op)(axis=0, keepdims=True).astype(host.dtype)
        np.testing.assert_array_equal(algorithms.reduce(tuned.buffer(host, type), op).read(), expected)


def test_reduce_skips_nans_and_gives_the_identity_of_nothing(ctx):
    x = ctx.buffer(np.array([np.nan, 2, -3, np.nan], "f4"))
    assert [algorithms.reduce(x, op).read()[0] for op in ("min", "max")] == [-3, 2]
    assert [algorithms.reduce(x, op, count=0).read()[0] for op in ("sum", "min", "max")] == [0, np.inf, -np.inf]
    assert algorithms.reduce(ctx.empty(0, "i4"), "max").read()[0] == -(2**31)


@pytest.mark.parametrize(("dtype", "flag"), [("u4", "?"), ("c16", "i4")])
def test_compact(tuned, dtype, flag):
    for length in LENGTHS:
        for share in 0, 0.3, 1:
            host = np.arange(1, length + 1).astype(dtype)
            flags = ((np.random.default_rng(0).random(length) < share) * -256).astype(flag)
            out, kept = algorithms.compact(tuned.buffer(host), tuned.buffer(flags), tuned.zeros(length, dtype))
            expected = host[flags != 0]
            assert kept.read().tolist() == [len(expected)]
            np.testing.assert_array_equal(out.read(), np.pad(expected, (0, length - len(expected))))
