"""Where a struct's fields lie, as a NumPy dtype, and how another dtype differs from that."""

from __future__ import annotations

import functools
import itertools
import math
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from clarion.types.datatype import BOOL, BY_NAME, ArrayType, DataType, type_of

__all__ = [
    "Description",
    "Field",
    "StructType",
    "as_struct",
    "declared_struct",
    "difference",
    "from_description",
    "is_complex",
    "struct_type",
]

Description: TypeAlias = dict[str, Any]  # a type in JSON: see clang.py


@dataclass(frozen=True)
class Field:
    name: str
    type: DataType
    shape: tuple[int, ...]  # of the array, if it is one
    offset: int

    @property
    def end(self) -> int:
        return self.offset + math.prod(self.shape) * self.type.itemsize

    @property
    def dtype(self) -> np.dtype[Any]:
        return ArrayType(self.type, self.shape).dtype if self.shape else self.type.dtype

    @property
    def declaration(self) -> str:
        return f"{self.type.name} {self.name}{''.join(f'[{count}]' for count in self.shape)}"


@dataclass(frozen=True, repr=False)
class StructType(DataType):
    """A struct or union. `fields` tells apart what its dtype cannot, such as a `float3` and three floats."""

    fields: tuple[Field, ...] = ()

    @property
    def has_unions(self) -> bool:
        fields = sorted(self.fields, key=lambda field: field.offset)
        return any(first.end > second.offset for first, second in itertools.pairwise(fields))


# By the id of the dtype, which each keeps alive. A dtype's own metadata would make np.save warn.
_DECLARED: dict[int, StructType] = {}


def declared_struct(dtype: np.dtype[Any]) -> StructType | None:
    """The struct, from OpenCL C or from a class, that this very dtype was made for."""
    return _DECLARED.get(id(dtype))


def as_struct(type: DataType) -> StructType:
    """A type of records as a StructType, whose fields are inferred from its dtype if need be."""
    if isinstance(type, StructType):
        return type
    return declared_struct(type.scalar) or _inferred_struct(type.scalar)


@functools.lru_cache(64)
def _inferred_struct(dtype: np.dtype[Any]) -> StructType:
    fields = []
    members: Any = dtype.fields
    for name in dtype.names or ():
        member, offset = members[name][:2]
        type, shape = type_of(member.base), member.shape
        if member.base.names:
            type = as_struct(type)
        elif shape and shape[-1] in (4, 16) and type.name in BY_NAME:  # as a vector it takes quaternions or matrices
            type, shape = BY_NAME[f"{type}{shape[-1]}"], shape[:-1]
        fields.append(Field(name, type, shape, offset))
    return StructType(type_of(dtype).name, dtype, 1, tuple(fields))


@functools.cache  # so that building a program again adds nothing to _DECLARED
def struct_type(name: str, fields: tuple[Field, ...], size: int) -> StructType:
    layout: Any = {
        "names": [field.name for field in fields],
        "formats": [field.dtype for field in fields],
        "offsets": [field.offset for field in fields],
        "itemsize": size,
    }
    struct = StructType(name, np.dtype(layout), 1, fields)
    _DECLARED[id(struct.scalar)] = struct
    return struct


def from_description(description: Description) -> ArrayType:
    """The type of the elements, and the array's shape, which is () for all but an array."""
    if "element" in description:
        element = from_description(description["element"])
        return ArrayType(element.type, (description["count"], *element.shape))
    if "builtin" in description:
        return ArrayType(BOOL if description["builtin"] == "bool" else BY_NAME[description["builtin"]], ())
    if "pointer" in description:
        return ArrayType(DataType("void *", np.dtype(f"V{description['pointer']}")), ())
    fields = []
    for each in description["fields"]:
        member = from_description(each["type"])
        fields.append(Field(each["name"], member.type, member.shape, each["offset"]))
    return ArrayType(struct_type(description["name"], tuple(fields), description["size"]), ())


def difference(wanted: StructType, found: np.dtype[Any], prefix: str = "", is_repeated: bool = True) -> str | None:
    """Why records of `found` cannot be read as `wanted`, or None. They may have extra fields in its padding."""
    present: Any = found.fields or {}
    if _is_unnamed(found) and len(present) == len(wanted.fields):
        present = {field.name: each for field, each in zip(wanted.fields, present.values(), strict=True)}
    for field in wanted.fields:
        name = prefix + field.name
        if field.name not in present:
            return f"field `{name}` is missing"
        dtype, offset = present[field.name][:2]
        if offset != field.offset:
            return f"field `{name}` is at byte {offset}, but the device has it at byte {field.offset}"
        if isinstance(field.type, StructType) and dtype.shape == field.shape:
            if inner := difference(field.type, dtype.base, f"{name}.", is_repeated=bool(field.shape)):
                return inner
        elif not _holds_same_numbers(field, dtype):
            shape = f" with shape {dtype.shape}" if dtype.shape else ""
            return f"field `{name}` is {dtype.base}{shape}, but the device has `{field.declaration}`"
    if is_repeated and found.itemsize != wanted.itemsize:
        what = f"each `{prefix[:-1]}`" if prefix else "a record"
        return f"{what} takes {found.itemsize} bytes, but {wanted.itemsize} on the device"
    return None


def is_complex(type: DataType, dtype: np.dtype[Any]) -> bool:
    """True if `dtype` is complex and `type` is its two parts, as `float2` and PyOpenCL's `cfloat_t` are."""
    if dtype.kind != "c" or dtype.itemsize != type.itemsize:
        return False
    parts = [field.type for field in type.fields] if isinstance(type, StructType) else [type]
    return all(part.scalar == np.finfo(dtype).dtype for part in parts)


def _is_unnamed(dtype: np.dtype[Any]) -> bool:
    """True for a dtype such as "i4, f4", whose fields NumPy has numbered."""
    return all(name == f"f{index}" for index, name in enumerate(dtype.names or ()))


def _holds_same_numbers(field: Field, dtype: np.dtype[Any]) -> bool:
    scalar = dtype.base
    if scalar.names and field.type.lanes > 1:  # PyOpenCL's vectors are records of their lanes
        lanes = {scalar[name] for name in scalar.names}
        scalar = lanes.pop() if len(lanes) == 1 else scalar
    return scalar == field.type.scalar and dtype.itemsize in (field.dtype.itemsize, field.end - field.offset)
