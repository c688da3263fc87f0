import numpy as np
import pytest

import clarion
from clarion import algorithms


@pytest.fixture
def ctx(monkeypatch):
    """A new context, as plans are kept, on a device that claims neither double nor half."""
    context = clarion.Context()
    monkeypatch.setattr(context.device, "extensions", context.device.extensions - {"cl_khr_fp64", "cl_khr_fp16"})
    return context


def test_arithmetic_on_float64_is_refused_in_one_line(ctx):
    numbers, vectors = ctx.zeros(4, "f8"), ctx.zeros(4, clarion.double3)
    for function, *arguments in [
        (algorithms.scan, numbers),
        (algorithms.reduce, numbers),
        (algorithms.reduce, vectors, "max"),
    ]:
        with pytest.raises(clarion.DeviceError, match=r"\A.* cannot compute with float64.*: use float32\Z"):
            function(*arguments)


@pytest.mark.parametrize("function", [algorithms.scan, algorithms.reduce, algorithms.sort])
def test_half_is_refused_in_one_line(ctx, function):
    with pytest.raises(clarion.ArgumentError, match=r"\A.* 32- or 64-bit .*not half\Z"):
        function(ctx.zeros(4, "f2"))


def test_a_sort_needs_no_arithmetic(ctx):
    keys = ctx.buffer(np.array([2.5, -1e300, 0]))
    algorithms.sort(keys)
    assert keys.read().tolist() == [-1e300, 0, 2.5]
