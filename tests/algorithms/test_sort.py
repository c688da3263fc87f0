import numpy as np
import pytest

import clarion
from clarion import algorithms

LENGTHS = [0, 1, 2, 33, 1023, 6144, 6145, 12_289, 100_003]


def random_bits(count, dtype, seed=0):
    return np.frombuffer(np.random.default_rng(seed).bytes(count * np.dtype(dtype).itemsize), dtype).copy()


def check(ctx, keys, values=None, compared=None, **options):
    on_device = ctx.buffer(keys), None if values is None else ctx.buffer(values)
    algorithms.sort(*on_device, **options)
    count = options.get("count", len(keys))
    order = np.arange(len(keys))
    order[:count] = np.argsort((keys if compared is None else compared)[:count], kind="stable")
    assert on_device[0].read().tobytes() == keys[order].tobytes()
    assert values is None or on_device[1].read().tobytes() == values[order].tobytes()


@pytest.mark.parametrize(
    ("key", "value"),
    [("u4", "u4"), ("f4", "u8"), ("f8", "u4")]
    + [pytest.param(*pair, marks=pytest.mark.long) for pair in [("i4", None), ("u8", "u4,u4,u4,u4"), ("i8", "f4")]],
)
def test_any_bits_sort_as_in_numpy(tuned, key, value):
    for length in LENGTHS:
        check(tuned, random_bits(length, key), value and random_bits(length, value, 1))


@pytest.mark.parametrize(("key", "value"), [("f4", "u8"), ("f8", "u4")])
def test_zeros_are_equal_and_nans_come_last(tuned, key, value):
    tiny = np.finfo(key).smallest_subnormal
    special = np.array([0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf, 1, -1, tiny, -tiny], key)
    check(tuned, np.random.default_rng(0).choice(special, 9001), np.arange(9001, dtype=value))


@pytest.mark.parametrize("choices", [[7], [2**32 - 1], [0, 255, 2**31, 2**32 - 1]])
def test_equal_keys_keep_their_order(tuned, choices):
    check(tuned, np.random.default_rng(0).choice(np.array(choices, "u4"), 50_001), np.arange(50_001, dtype="u4"))


@pytest.mark.parametrize("bits", [0, 1, 8, 13, 21, 30])
def test_higher_bits_are_ignored_and_kept(tuned, bits):
    keys = random_bits(20_011, "u4")
    check(tuned, keys, np.arange(len(keys), dtype="u4"), keys & (2**bits - 1), bits=bits, count=17_002)


def test_rows_of_numbers_are_values_only_as_vectors(ctx):
    keys, points = ctx.buffer(np.array([2, 0, 1], "u4")), np.arange(9, dtype="f4").reshape(3, 3)
    with pytest.raises(clarion.ArgumentError, match="vector type"):
        algorithms.sort(keys, ctx.buffer(points))
    values = ctx.buffer(points, clarion.float3)
    algorithms.sort(keys, values)
    assert (values.read() == points[[1, 2, 0]]).all()


def test_millions_of_keys(ctx):
    count = 20_000_003 if ctx.device.kind == "gpu" else 1_000_003
    keys = random_bits(count, "u4")
    buffers = ctx.buffer(keys), ctx.buffer(np.arange(count, dtype="u4"))
    algorithms.sort(*buffers)
    ordered, order = (each.read() for each in buffers)
    assert (ordered == keys[order]).all()
    assert (np.diff((ordered.astype("i8") << 25) + order) > 0).all()
