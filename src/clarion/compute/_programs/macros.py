"""The values of `defines` that `str` would not spell as OpenCL C does."""

import math
from collections.abc import Mapping

import numpy as np

from clarion.errors import ArgumentError
from clarion.types.datatype import BOOL, BY_NAME, as_type
from clarion.types.layout import declared_struct

_COMPLEX = {"complex64": "float2", "complex128": "double2"}


def in_opencl_c(defines: Mapping[str, object]) -> Mapping[str, object]:
    """The same macros, with types and numbers that are not finite as text. The build checks the rest."""
    if not isinstance(defines, Mapping):
        return defines
    return {name: _spelling(name, value) for name, value in defines.items()}


def _spelling(name: str, value: object) -> object:
    if isinstance(value, float | np.floating) and not math.isfinite(value):
        return "NAN" if math.isnan(value) else "INFINITY" if value > 0 else "(-INFINITY)"
    if value is float or value is int:  # C's, as in a struct's fields
        return "float" if value is float else "int"
    if not isinstance(value, np.dtype | type):
        return value
    try:
        found = as_type(value)
    except ArgumentError:
        pass
    else:
        if struct := declared_struct(found.scalar):
            return struct.name
        if found.name in BY_NAME or found.name in _COMPLEX or found == BOOL:
            return _COMPLEX.get(found.name, found.name)
    raise ArgumentError(f"defines[{name!r}]: OpenCL C has no name for {value!r}; give the type's name as a str")
