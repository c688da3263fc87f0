"""Tells PyOpenCL's arrays among a kernel's arguments, without importing their module, which is slow."""

import sys


class ArrayArgument(Exception):
    """Leaves the generated launch for `Launch._call_with_arrays`, so that an ordinary launch tests for nothing."""


def is_array(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("pyopencl.array"), "Array", ()))


def new_token(value: object) -> object:
    """The token of an argument that has none. It equals no other, so the argument is checked."""
    if is_array(value):
        raise ArrayArgument
    return object()
