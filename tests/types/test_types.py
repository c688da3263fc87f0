import numpy as np
import pytest

import clarion
from clarion import types

ALL = [getattr(types, name) for name in types.__all__ if name not in ("DataType", "half", "struct")]


@pytest.fixture
def offered(ctx):
    """Doubles are optional in OpenCL."""
    return [each for each in ALL if "cl_khr_fp64" in ctx.device.extensions or not str(each).startswith("double")]


def test_sizes_are_the_devices(ctx, offered):
    body = "".join(f"sizes[{i}] = sizeof({each});" for i, each in enumerate(offered))
    sizes = ctx.zeros(len(offered), "i4")
    ctx.program(f"kernel void measure(global int *sizes) {{ {body} }}").measure[1](sizes)
    assert sizes.read().tolist() == [each.itemsize for each in offered]


def test_a_value_of_every_type_arrives_exactly(ctx, offered):
    rng = np.random.default_rng(1)
    for start in range(0, len(offered), 15):  # within the 1,024 bytes of arguments that every device takes
        chosen = offered[start : start + 15]
        parameters = ", ".join(f"{each} v{i}, global {each} *out{i}" for i, each in enumerate(chosen))
        body = "".join(f"*out{i} = v{i};" for i in range(len(chosen)))
        outs = [ctx.zeros(1, each) for each in chosen]
        values = [random_value(rng, each) for each in chosen]
        arguments = [argument for pair in zip(values, outs, strict=True) for argument in pair]
        ctx.program(f"kernel void store({parameters}) {{ {body} }}").store[1](*arguments)
        for value, out in zip(values, outs, strict=True):
            np.testing.assert_array_equal(out.read()[0], value)


def random_value(rng, type):
    shape = type.lanes if type.lanes > 1 else ()
    if type.scalar.kind == "f":
        return rng.normal(size=shape).astype(type.scalar)
    return rng.integers(np.iinfo(type.scalar).min, np.iinfo(type.scalar).max, shape, type.scalar, endpoint=True)


def test_every_public_name_resolves():
    assert set(types.__all__) < set(clarion.__all__)
    assert all(getattr(clarion, name) is not None for name in clarion.__all__)
    assert not hasattr(clarion, "float5")


@pytest.mark.parametrize("spec", ["nonsense", object, "U3", None, "datetime64[s]", 4])
def test_what_a_device_cannot_hold_is_refused(ctx, spec):
    with pytest.raises(clarion.ArgumentError, match="type"):
        ctx.zeros(1, spec)
