"""Structs that are declared in Python, and their declarations in OpenCL C."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar, dataclass_transform, get_origin

import numpy as np
from numpy.typing import NDArray

from clarion.errors import ArgumentError
from clarion.types.convert import describe
from clarion.types.datatype import BY_NAME, ArrayType, DataType, as_type
from clarion.types.layout import Field, StructType, struct_type
from clarion.types.packing import FieldError, value_packer

__all__ = ["declarations", "struct"]

T = TypeVar("T")
_NO_DEFAULT = object()


@dataclass(frozen=True, repr=False)
class _DeclaredType(StructType):
    cls: Any = None


@dataclass_transform()
def struct(cls: type[T]) -> type[T]:
    """Make a class of annotated fields a struct, for `ctx.program(source, types=[...])`.

    The class serves as a dtype. An instance is an argument that checks each field as it is set.

    A field is one of Clarion's types, a NumPy scalar type, another struct, or an array such as `clarion.float32[4]`.
    `float` and `int` mean C's 32-bit types. No field may be named `dtype`.

    An instance takes its fields by position or name. Vectors, arrays and nested structs are read as views, so editing
    one edits the instance.

    Type checkers see a field of Clarion's types as `Any`. To give it another type, write `Annotated[float,
    clarion.float32]`. They refuse an array of structs unless it is written that way too, as `Annotated[np.ndarray,
    Wind[2]]`.
    """
    if not isinstance(cls, type):
        raise ArgumentError(f"clarion.struct decorates a class, not {describe(cls)}")
    if taken := vars(cls).keys() & {"__init__", "__setattr__"}:
        raise ArgumentError(f"struct {cls.__name__} may not define {min(taken)}: its fields are its only state")
    fields, end = [], 0
    for name, member in _members(cls, dict(sys._getframe(1).f_locals)).items():
        fields.append(Field(name, member.type, member.shape, end + -end % _alignment(member.type)))
        end = fields[-1].end
    layout = struct_type(cls.__name__, tuple(fields), end + -end % max(_alignment(field.type) for field in fields))
    declared = _DeclaredType(layout.name, layout.scalar, 1, layout.fields, cls)
    attributes = {field.name: _Attribute(cls, field) for field in fields}
    own = vars(cls).keys() & {"__repr__", "__eq__"}
    additions: dict[str, Any] = {
        name: method for name, method in vars(_Instance).items() if inspect.isfunction(method) and name not in own
    }
    additions |= attributes | {
        "dtype": declared.scalar,  # which makes the class a dtype to NumPy
        "_clarion_type": declared,
        "_clarion_attributes": attributes,
        "__class_getitem__": staticmethod(declared.__getitem__),
        "__hash__": None,
    }
    for name, value in additions.items():
        setattr(cls, name, value)
    return cls


def declarations(types: Iterable[object]) -> str:
    """OpenCL C for these structs and for those inside them, each on one line and before its first use."""
    if not isinstance(types, Iterable) or isinstance(types, str):
        raise ArgumentError(f"types must be a list of classes made with @clarion.struct, not {describe(types)}")
    lines: dict[str, str] = {}

    def declare(type: StructType) -> None:
        for field in type.fields:
            if isinstance(field.type, StructType):
                declare(field.type)
        members = " ".join(f"{field.declaration};" for field in type.fields)
        line = f"typedef struct {type.name} {{ {members} }} {type.name};\n"
        if lines.setdefault(type.name, line) != line:
            raise ArgumentError(f"types has two different structs named {type.name}")

    for each in types:
        if not hasattr(each, "_clarion_type"):
            raise ArgumentError(f"types takes classes made with @clarion.struct, not {describe(each)}")
        declare(each._clarion_type)
    return "".join(lines.values())


def _members(cls: type, scope: dict[str, Any]) -> dict[str, ArrayType]:
    """The fields of the class, after those of its bases."""
    members = {}
    for field in getattr(getattr(cls, "_clarion_type", None), "fields", ()):
        members[field.name] = ArrayType(field.type, field.shape)
    try:
        annotations = inspect.get_annotations(cls, locals=scope, eval_str=True)
    except (NameError, AttributeError) as error:
        raise ArgumentError(f"struct {cls.__name__}: {error}") from None
    for name, annotation in annotations.items():
        if name == "dtype":
            raise ArgumentError(f"struct {cls.__name__}: no field may be named `dtype`, which holds the layout")
        if (member := _member(annotation)) is None:
            raise ArgumentError(
                f"struct {cls.__name__}, field `{name}`: {annotation!r} is not a type with a fixed size on a device; "
                "use one such as clarion.int32, clarion.float3, clarion.float32[4] or another struct"
            )
        members[name] = member
    if not members:
        raise ArgumentError(f"struct {cls.__name__} has no fields: annotate them, as in `mass: clarion.float32`")
    return members


def _member(annotation: Any) -> ArrayType | None:
    if get_origin(annotation) is Annotated:  # the first part is for type checkers
        return _member(annotation.__metadata__[-1])
    if isinstance(annotation, ArrayType):
        return annotation
    if annotation is float or annotation is int:  # NumPy would make them 64 bits, unlike the C types of those names
        return ArrayType(BY_NAME[annotation.__name__], ())
    try:
        type = as_type(annotation)
    except ArgumentError:
        return None
    return ArrayType(type, ()) if isinstance(type, StructType) or type.name in BY_NAME else None


def _alignment(type: DataType) -> int:
    return max(_alignment(field.type) for field in type.fields) if isinstance(type, StructType) else type.itemsize


def _viewing(instance: Any, record: NDArray[Any]) -> Any:
    vars(instance).update(_clarion_record=record, _clarion_bytes=record.reshape(1).view("u1").data)
    return instance


class _Attribute:
    """One field. A vector, array or struct is read as a view, so that an edit to a part of it is kept."""

    def __init__(self, cls: type, field: Field) -> None:
        self._field = field
        self._owner = cls.__name__
        self.pack = value_packer(field.type, field.shape)
        self.span = slice(field.offset, field.end)
        default = getattr(cls, field.name, _NO_DEFAULT)
        self.default: bytes | None = None
        if isinstance(default, _Attribute):
            self.default = default.default
        elif default is not _NO_DEFAULT:
            try:
                self.default = self.pack(default)
            except ArgumentError as error:
                raise self.refusal(error) from None

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        if instance is None:
            return self
        field = self._field
        view = instance._clarion_record[field.name]
        if isinstance(field.type, _DeclaredType) and not field.shape:
            return _viewing(object.__new__(field.type.cls), view)
        if field.type.lanes == 3:
            return view[..., :3]
        return view if view.ndim else view.item()

    def refusal(self, error: ArgumentError) -> ArgumentError:
        return ArgumentError(f"struct {self._owner}, {FieldError.within(self._field.name, error)}")


class _Instance:
    """The methods that `struct` gives a class. An instance's only state is a NumPy record with the device's layout."""

    dtype: np.dtype[Any]
    _clarion_record: NDArray[Any]
    _clarion_bytes: memoryview
    _clarion_attributes: dict[str, _Attribute]

    def __init__(self, /, *args: Any, **kwargs: Any) -> None:
        attributes, title = self._clarion_attributes, type(self).__name__
        if len(args) > len(attributes):
            raise ArgumentError(f"struct {title} has {len(attributes)} fields, but got {len(args)} values")
        values = dict(zip(attributes, args, strict=False))
        if twice := values.keys() & kwargs.keys():
            raise ArgumentError(f"struct {title}: field `{min(twice)}` is given both by position and by name")
        values |= kwargs
        _viewing(self, np.zeros((), self.dtype))
        for name, value in values.items():
            setattr(self, name, value)
        for name, attribute in attributes.items():
            if name not in values:
                if attribute.default is None:
                    raise ArgumentError(f"struct {title}: no value for the field `{name}`")
                self._clarion_bytes[attribute.span] = attribute.default

    def __setattr__(self, name: str, value: Any) -> None:
        if attribute := self._clarion_attributes.get(name):
            try:
                self._clarion_bytes[attribute.span] = attribute.pack(value)
            except ArgumentError as error:
                raise attribute.refusal(error) from None
        elif isinstance(getattr(type(self), name, None), property):
            object.__setattr__(self, name, value)
        else:  # a misspelt field would be lost in silence
            fields = ", ".join(self._clarion_attributes)
            raise ArgumentError(f"struct {type(self).__name__} has no field {name!r}: it has {fields}")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return self._clarion_record.copy() if copy else self._clarion_record

    def __getstate__(self) -> bytes:
        return self._clarion_record.tobytes()

    def __setstate__(self, state: bytes) -> None:
        _viewing(self, np.frombuffer(bytearray(state), self.dtype).reshape(()))

    def __eq__(self, other: Any) -> bool:
        return type(other) is type(self) and bool(self._clarion_record == other._clarion_record)

    def __repr__(self) -> str:
        values = {name: getattr(self, name) for name in self._clarion_attributes}
        shown = (f"{name}={each.tolist() if isinstance(each, np.ndarray) else each}" for name, each in values.items())
        return f"{type(self).__name__}({', '.join(shown)})"
