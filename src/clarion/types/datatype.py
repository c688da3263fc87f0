"""The type of one element in device memory."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from clarion.errors import ArgumentError

__all__ = ["BOOL", "BY_NAME", "ArrayType", "DataType", "TypeLike", "aliases", "as_type", "type_of"]

_SCALARS = {
    "char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4",
    "long": "i8", "ulong": "u8", "half": "f2", "float": "f4", "double": "f8",
}  # fmt: skip
_LANE_COUNTS = (2, 3, 4, 8, 16)


@dataclass(frozen=True)
class DataType:
    """A type as OpenCL C spells it, made of `lanes` values of the NumPy dtype `scalar`.

    NumPy takes it as a dtype. To convert an array that already has its lanes, give the scalar type:
    `array.astype(clarion.float3)` would repeat each number.
    """

    name: str
    scalar: np.dtype[Any]
    lanes: int = 1

    @property
    def itemsize(self) -> int:
        """Bytes on the device, where a vector of three takes the room of four."""
        return self.scalar.itemsize * (4 if self.lanes == 3 else self.lanes)

    @property
    def dtype(self) -> np.dtype[Any]:
        """Makes this a dtype to NumPy. A vector's lanes become an array's last axis, without padding."""
        return self.scalar if self.lanes == 1 else np.dtype((self.scalar, (self.lanes,)))

    def __repr__(self) -> str:
        return self.name

    def __getitem__(self, shape: int | tuple[int, ...]) -> ArrayType:
        """An array, for a field of a `clarion.struct`."""
        return ArrayType(self, ())[shape]

    __iter__ = None  # or Python would iterate for ever through __getitem__


@dataclass(frozen=True)
class ArrayType:
    type: DataType
    shape: tuple[int, ...]

    @property
    def dtype(self) -> np.dtype[Any]:
        """NumPy cannot leave gaps inside a field, so vectors of three show their fourth lane here."""
        type = self.type
        lanes = () if type.lanes == 1 else (type.itemsize // type.scalar.itemsize,)
        return np.dtype((type.scalar, (*self.shape, *lanes))) if self.shape or lanes else type.scalar

    def __getitem__(self, shape: int | tuple[int, ...]) -> ArrayType:
        counts = shape if isinstance(shape, tuple) else (shape,)
        if not all(isinstance(count, int | np.integer) and count > 0 for count in counts):
            raise ArgumentError(f"an array's length is a whole number above 0, not {shape!r}")
        return ArrayType(self.type, (*self.shape, *map(int, counts)))

    __iter__ = None


TypeLike: TypeAlias = DataType | DTypeLike


def _vectors_of(scalar: str) -> tuple[DataType, ...]:
    return tuple(DataType(f"{scalar}{lanes}", np.dtype(_SCALARS[scalar]), lanes) for lanes in _LANE_COUNTS)


_BY_DTYPE = {np.dtype(code): DataType(name, np.dtype(code)) for name, code in _SCALARS.items()}
BY_NAME = {each.name: each for scalar in _BY_DTYPE.values() for each in (scalar, *_vectors_of(scalar.name))}
BOOL = DataType("bool", np.dtype(bool))


def aliases(address_bits: int) -> dict[str, str]:
    """OpenCL C's other names for scalars, on a device with such addresses."""
    word = "long" if address_bits == 64 else "int"
    sized = {"size_t": f"u{word}", "uintptr_t": f"u{word}", "ptrdiff_t": word, "intptr_t": word}
    atomic = {name: name for name in ("int", "uint", "long", "ulong", "half", "float", "double")} | {"flag": "int"}
    return sized | {f"atomic_{name}": scalar for name, scalar in (atomic | sized).items()}


def type_of(dtype: np.dtype[Any]) -> DataType:
    """The type of any dtype that is not an array."""
    name = f"struct {{{', '.join(dtype.names)}}}" if dtype.names else str(dtype)
    return _BY_DTYPE.get(dtype) or DataType(name, dtype)


def as_type(spec: TypeLike) -> DataType:
    """The type for one of Clarion's types or for anything that NumPy takes as a dtype."""
    if isinstance(spec, DataType):
        return spec
    if isinstance(declared := getattr(spec, "_clarion_type", None), DataType):
        return declared
    try:
        dtype = np.dtype(spec)
    except (TypeError, ValueError):
        raise ArgumentError(f"{spec!r} is not a type: give a NumPy dtype, or one such as clarion.float4") from None
    if dtype != (native := dtype.newbyteorder("=")):  # or it stays the same object, by which a struct is known
        dtype = native
    if len(dtype.shape) == 1 and dtype.shape[0] in _LANE_COUNTS and dtype.base in _BY_DTYPE:
        return BY_NAME[f"{_BY_DTYPE[dtype.base]}{dtype.shape[0]}"]
    if spec is None or dtype.hasobject or dtype.kind not in "biufcV" or dtype.subdtype or not dtype.itemsize:
        raise ArgumentError(f"a device cannot hold elements of type {spec}: use numbers, or records of numbers")
    return type_of(dtype)
