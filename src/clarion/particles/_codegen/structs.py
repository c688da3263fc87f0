"""C structs of four-byte words, which have no padding, and the bytes that fill them."""

from __future__ import annotations

import math
import struct
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from clarion.errors import ArgumentError

Values = Mapping[str, Any]
Fields = Mapping[str, Any]  # the types are float32, int32 or uint32, or arrays of those

_LARGEST_FLOAT = float(np.finfo("f4").max)
_CODES = {"float": "f", "int": "i", "uint": "I"}


class _Field(NamedTuple):
    name: str
    c_type: str
    length: int | None  # None for a single number


class Layout:
    """A run of consecutive fields in a struct, and the format that packs them."""

    def __init__(self, fields: Fields) -> None:
        self._fields = [_field(name, type) for name, type in fields.items()]
        self._format = struct.Struct("".join(f"{each.length or 1}{_CODES[each.c_type]}" for each in self._fields))
        self._names, self._has_arrays = tuple(fields), any(each.length for each in self._fields)
        self.nbytes = self._format.size
        self.pack_in_order = self._format.pack
        """A quicker `pack` that takes the words in order, for values that change in every step."""

    @property
    def declarations(self) -> list[str]:
        return [f"{each.c_type} {each.name}{f'[{each.length}]' if each.length else ''};" for each in self._fields]

    def pack(self, values: Values) -> bytes:
        if not self._has_arrays:
            return self._format.pack(*map(values.__getitem__, self._names))
        words = []
        for name, _, length in self._fields:
            value = values[name]
            if length is None:
                words.append(value)
            else:
                words += value.ravel().tolist() if isinstance(value, np.ndarray) else value
        return self._format.pack(*words)

    def checked_pack(self, owner: str, values: Values) -> bytes:
        """A `pack` that first checks each value against its declaration, for values from a user's class."""
        words: list[float] = []
        for name, c_type, length in self._fields:
            try:
                array = np.asarray(values[name])
            except KeyError:
                raise ArgumentError(f"{owner}: its module declares {name}, but there is no value for it") from None
            fits = array.dtype.kind in ("biuf" if c_type == "float" else "biu") and array.size == (length or 1)
            if fits and c_type == "float":
                fits = not any(_LARGEST_FLOAT < abs(each) < math.inf for each in array.ravel().tolist())
            elif fits:
                limits = np.iinfo(_CODES[c_type])
                fits = limits.min <= int(array.min()) and int(array.max()) <= limits.max
            if not fits or bool(array.ndim) != bool(length):
                declared = c_type + f"[{length}]" * bool(length)
                raise ArgumentError(f"{owner}.{name}: its module declares {declared}, got {values[name]!r}")
            words += array.ravel().tolist()
        return self._format.pack(*words)


def _field(name: str, type: Any) -> _Field:
    shape = getattr(type, "shape", None)
    c_type = getattr(type if shape is None else getattr(type, "type", None), "name", None)
    if c_type not in _CODES:
        raise ArgumentError(
            f"KernelModule: {name} is {type!r}; expected clarion.float32, int32 or uint32, "
            "or an array such as clarion.float32[3]"
        )
    return _Field(name, c_type, None if shape is None else math.prod(shape))
