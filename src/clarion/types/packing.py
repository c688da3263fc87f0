"""Converts Python values to the bytes of a struct."""

import dataclasses
from collections.abc import Callable, Mapping
from struct import Struct
from typing import Any

import numpy as np

from clarion.errors import ArgumentError
from clarion.types.convert import PACK_ERRORS, describe, layout, packer
from clarion.types.datatype import BY_NAME, ArrayType, DataType
from clarion.types.layout import Field, StructType, difference, is_complex

__all__ = ["FieldError", "Packer", "value_packer"]

Packer = Callable[[Any], bytes]


class FieldError(ArgumentError):
    """Gathers the path to the field on its way out of nested structs and arrays."""

    @classmethod
    def within(cls, step: str, error: ArgumentError) -> "FieldError":
        path, reason = error.args if isinstance(error, FieldError) else ("", str(error))
        return cls(step + path, reason)

    def __str__(self) -> str:
        path, reason = self.args
        return f"{'element' if path.startswith('[') else 'field'} `{path.removeprefix('.')}`: {reason}"


def value_packer(type: DataType, shape: tuple[int, ...] = ()) -> Packer:
    """A function from a value of any type, or from an array of them, to its bytes on the device."""
    if shape:
        return _array_packer(type, shape)
    return _StructPacker(type).pack if isinstance(type, StructType) else packer(type)


def _array_packer(type: DataType, shape: tuple[int, ...]) -> Packer:
    pack, stored = value_packer(type, shape[1:]), ArrayType(type, shape).dtype

    def convert(value: Any) -> bytes:
        if isinstance(value, np.ndarray):
            if value.shape == stored.shape and type.lanes == 3:
                value = value[..., :3]
            elif (value.dtype, value.shape) == (stored.base, stored.shape):
                return value.tobytes()
        if isinstance(value, str | Mapping | set) or getattr(value, "ndim", 1) == 0 or not hasattr(value, "__len__"):
            raise ArgumentError(f"expected a sequence of {shape[0]} values, got {describe(value)}")
        if len(value) != shape[0]:
            raise ArgumentError(f"expected {shape[0]} values, got {len(value)}")
        parts = []
        for index, element in enumerate(value):
            try:
                parts.append(pack(element))
            except ArgumentError as error:
                raise FieldError.within(f"[{index}]", error) from None
        return b"".join(parts)

    return convert


class _StructPacker:
    def __init__(self, type: StructType) -> None:
        self._type = type
        self._fields = {field.name: (field, value_packer(field.type, field.shape)) for field in type.fields}
        self._has_unions = type.has_unions
        self._pack_plain = None if self._has_unions else _plain_dict_packer(type, [*self._fields.values()])
        self._accepted = type.scalar  # the last dtype that had this layout: comparing dtypes costs more than a launch
        self._accepted_class: Any = None

    def pack(self, value: Any) -> bytes:
        kind = type(value)
        if kind is self._accepted_class:
            return value._clarion_bytes.tobytes()  # type: ignore[no-any-return]
        if kind is np.void and value.dtype is self._accepted:
            return value.tobytes()  # type: ignore[no-any-return]
        if kind is dict:
            if self._pack_plain:
                try:
                    return self._pack_plain(value)
                except (*PACK_ERRORS, KeyError, ValueError):
                    pass  # the slower path below raises a clear error
            return self._from_fields(value)
        record = getattr(value, "_clarion_record", value)
        if isinstance(record, np.void | np.ndarray) and record.size == 1:
            if record is value and record.dtype is self._accepted:
                data: bytes = record.tobytes()
                return data
            if names := record.dtype.names:
                fault = difference(self._type, record.dtype)
                if not fault:
                    self._accepted = record.dtype
                    self._accepted_class = None if record is value else kind
                    return record.tobytes()
                if self._has_unions or set(names) != self._fields.keys():
                    raise ArgumentError(f"the record's layout is not that of {self._type}: {fault}")
                return self._from_fields({name: record.reshape(())[name] for name in names})
        return self._from_other(value)

    def _from_other(self, value: Any) -> bytes:
        if isinstance(value, bytes | bytearray):
            if len(value) != self._type.itemsize:
                raise ArgumentError(f"{self._type} takes {self._type.itemsize} bytes, not {len(value)}")
            return bytes(value)
        if isinstance(value, np.generic) and is_complex(self._type, value.dtype):
            return value.tobytes()
        if isinstance(value, Mapping):
            return self._from_fields(value)
        if dataclasses.is_dataclass(value):
            return self._from_fields({each.name: getattr(value, each.name) for each in dataclasses.fields(value)})
        if isinstance(value, tuple | list) and len(value) == len(self._fields):
            return self._from_fields(dict(zip(getattr(value, "_fields", self._fields), value, strict=True)))
        raise ArgumentError(
            f"expected a dict or one NumPy record with the fields {', '.join(self._fields)}, got {describe(value)}"
        )

    def _from_fields(self, values: Mapping[str, Any]) -> bytes:
        for name in values:
            if name not in self._fields:
                raise ArgumentError(f"{self._type} has no field {name!r}: it has {', '.join(self._fields)}")
        data = bytearray(self._type.itemsize)
        for name, (field, pack) in self._fields.items():
            sharing = [other for other in values if self._overlaps(field, other)] if self._has_unions else []
            if name not in values:
                if not sharing:
                    raise ArgumentError(f"no value for the field `{field.declaration}`")
            elif sharing:
                raise ArgumentError(f"the fields `{name}` and `{sharing[0]}` share a union: give only one")
            else:
                try:
                    data[field.offset : field.end] = pack(values[name])
                except ArgumentError as error:
                    raise FieldError.within(f".{name}", error) from None
        return bytes(data)

    def _overlaps(self, field: Field, name: str) -> bool:
        other = self._fields[name][0]
        return other is not field and other.offset < field.end and field.offset < other.end


def _plain_dict_packer(struct: StructType, fields: list[tuple[Field, Packer]]) -> Packer:
    """Generates one `pack` call for a whole dict, as a loop over its fields would cost as much as the launch.

    Python numbers, and tuples of them, go straight in. No user's text goes into the code.
    """
    scope: dict[str, Any] = {}
    lines = [f"if len(values) != {len(struct.fields)}: raise KeyError"]
    codes, arguments, position = "=", [], 0
    for i, (field, pack) in enumerate(sorted(fields, key=lambda each: each[0].offset)):
        scope |= {f"name{i}": field.name, f"pack{i}": pack}
        lines.append(f"v{i} = values[name{i}]")
        codes += f"{field.offset - position}x"
        position = field.end
        if field.shape or field.type != BY_NAME.get(field.type.name):
            codes += f"{field.end - field.offset}s"
            arguments.append(f"pack{i}(v{i})")
            continue
        codes += layout(field.type).format[1:]
        scope[f"unpack{i}"] = layout(field.type).unpack
        if field.type.lanes == 1:
            lines.append(f"if type(v{i}) is not float and type(v{i}) is not int: [v{i}] = unpack{i}(pack{i}(v{i}))")
            arguments.append(f"v{i}")
        else:
            is_other = f"type(v{i}) is not tuple or len(v{i}) != {field.type.lanes}"
            lines.append(f"if {is_other}: v{i} = unpack{i}(pack{i}(v{i}))")
            arguments.append(f"*v{i}")
    scope["pack"] = Struct(f"{codes}{struct.itemsize - position}x").pack
    lines.append(f"return pack({', '.join(arguments)})")
    exec("def convert(values):\n    " + "\n    ".join(lines), scope)
    convert: Packer = scope.pop("convert")
    return convert
