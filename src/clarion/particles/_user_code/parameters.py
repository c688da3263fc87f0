"""The kinds of value that a user's code may read by name: how each is checked, declared, uploaded and saved."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from clarion.compute import Buffer, Image
from clarion.errors import ArgumentError
from clarion.files.pictures import is_picture, read_rgba
from clarion.geometry import BVH, Mesh
from clarion.particles._codegen import programs
from clarion.particles._codegen.names import is_keyword
from clarion.particles._codegen.structs import Fields
from clarion.particles._codegen.uploads import Uploads
from clarion.records import Setting
from clarion.types import DataType, float4, float32, uint32
from clarion.types.datatype import BY_NAME, type_of

if TYPE_CHECKING:
    from clarion import Context

_UNTYPED = DataType("void", np.dtype("u1"))
_NUMBER = Setting("", float, None)
_KINDS = "a number, a vector, an array, a Buffer, an Image, the Path of a picture or a Mesh"


def as_parameters(given: Any) -> dict[str, Any]:
    """Checks the setting. A value that has been checked before stays the same object, so it is not uploaded again."""
    if not isinstance(given, Mapping):
        raise TypeError("expected a dict of values by name")
    for name in given:
        if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII)):
            raise ValueError(f"expected names that are C identifiers, which {name!r} is not")
        if is_keyword(name) and not name.endswith("_t"):  # those are typedefs, which a variable may hide
            raise ValueError(f"expected names that are C identifiers, but OpenCL C reserves {name!r}")
    return {name: _checked(name, value) for name, value in given.items()}


def _checked(name: str, value: Any) -> Any:
    if isinstance(value, Buffer | Image | Mesh):
        _refuse_unreadable(name, value)
        return value
    if isinstance(value, os.PathLike):
        return value if isinstance(value, Path) else Path(value)
    if isinstance(value, str | bytes | Mapping | None):
        raise TypeError(f"{name} must be {_KINDS}")
    if is_picture(value):
        value = read_rgba(value, name)
    if isinstance(value, np.generic) or (isinstance(value, np.ndarray) and not value.ndim):
        value = value.item()
    if not isinstance(value, Iterable):
        return _NUMBER.check(value)
    array = value if isinstance(value, np.ndarray) else _array_of(name, value)
    if array.shape in ((2,), (3,), (4,)):
        return tuple(map(_NUMBER.check, array.tolist()))
    return _frozen(name, array)


def _array_of(name: str, items: Iterable[Any]) -> NDArray[Any]:
    try:
        array = np.array(list(items))
    except ValueError:
        raise ValueError(f"the rows of {name} must be equally long") from None
    if array.dtype.kind not in "iuf":
        raise TypeError(f"{name} must be {_KINDS}")
    return array.astype("f8")


def _frozen(name: str, array: NDArray[Any]) -> NDArray[Any]:
    """Returns a read-only copy in a type that every device has. An edit in place would not reach the device."""
    if array.dtype.kind not in "biuf" or not array.size:
        raise TypeError(f"{name} must hold at least one number")
    if array.ndim > 2 and (array.ndim > 4 or array.shape[-1] > 4):
        raise ValueError(
            f"{name} has over two axes, so it is a picture or a volume; its last axis needs 1 to 4 channels"
        )
    code = array.dtype.str[1:]
    dtype = np.dtype({"f2": "f4", "f8": "f4", "i8": "i4", "b1": "u1"}.get(code, code))
    if array.ndim > 2 and dtype != "u1":
        dtype = np.dtype("f4")
    if array.dtype == dtype and array.flags.owndata and not array.flags.writeable:
        return array
    with np.errstate(over="ignore"):
        copy = np.array(array, dtype, order="C")
    if not (np.isfinite(copy).all() if dtype.kind == "f" else np.array_equal(copy, array)):
        raise ValueError(f"{name} has a value that is not a finite {dtype}")
    copy.flags.writeable = False
    return copy


def _refuse_unreadable(name: str, value: Buffer | Image | Mesh) -> None:
    if isinstance(value, Buffer) and (value.type.name not in BY_NAME or value.dtype == "f2"):
        raise TypeError(f"{name} must hold numbers or vectors other than half, and not {value.type}")
    if isinstance(value, Image) and value.kind not in ("2d", "3d"):
        raise TypeError(f'{name} must be an image of the kind "2d" or "3d"')
    if isinstance(value, Buffer | Image) and value.access == "write_only":
        raise ValueError(f"{name} is write-only, so kernels cannot read it")


class Parameter:
    """One named value. Its fields and buffers are called `user_NAME` and so on, which keeps them from any macro."""

    def __init__(self, name: str, value: Any) -> None:
        self.name, self.value, self._own = name, value, f"user_{name}"

    @property
    def key(self) -> Hashable:
        """All that the generated code depends on."""
        return self.declaration

    @property
    def declaration(self) -> str:
        """The statement that gives the code its value."""
        raise NotImplementedError

    @property
    def fields(self) -> Fields:
        return {}

    @property
    def buffer_types(self) -> dict[str, DataType]:
        return {}

    def field_values(self) -> dict[str, Any]:
        return {}

    def buffers(self, uploads: Uploads) -> Sequence[Buffer]:
        return ()

    def saved(self) -> Any:
        """Returns its value as a checkpoint holds it. `restored` is the inverse."""
        return self.value


class _Number(Parameter):
    @property
    def declaration(self) -> str:
        if isinstance(self.value, float):
            return f"const float {self.name} = self_->{self._own};"
        lanes = len(self.value)  # a short list is a vector, so that too has a `len`
        vector = f"const float{lanes} {self.name} = vload{lanes}(0, self_->{self._own});"
        return f"{vector} const int {self.name}_length_ = {lanes};"

    @property
    def fields(self) -> Fields:
        return {self._own: float32 if isinstance(self.value, float) else float32[len(self.value)]}

    def field_values(self) -> dict[str, Any]:
        return {self._own: self.value}


class Table(Parameter):
    """An array or a Buffer. Rows of two to four numbers are vectors, and longer ones are indexed again."""

    def _element(self) -> tuple[DataType, tuple[int, ...]]:
        """Returns the type of an element, and the lengths of the axes between the first and the element's own."""
        value = self.value
        if isinstance(value, Buffer) and value.type.lanes > 1:
            return value.type, value.shape[1:-1]
        scalar = type_of(value.dtype)
        lanes = (2, 4) if isinstance(value, Buffer) else (2, 3, 4)  # a Buffer's rows of three have no padding
        if len(value.shape) > 1 and value.shape[-1] in lanes:
            return BY_NAME[f"{scalar.name}{value.shape[-1]}"], value.shape[1:-1]
        return scalar, value.shape[1:]

    @property
    def declaration(self) -> str:
        element, axes = self._element()
        rows = "".join(f"[{length}]" for length in axes)
        pointer = f"global const {element.name} (*const {self.name}){rows} = {self._own}_;"
        return f"{pointer} const int {self.name}_length_ = self_->{self._own};"

    @property
    def fields(self) -> Fields:
        return {self._own: uint32}

    @property
    def buffer_types(self) -> dict[str, DataType]:
        return {self._own: _UNTYPED}

    def field_values(self) -> dict[str, Any]:
        return {self._own: len(self.value)}

    def buffers(self, uploads: Uploads) -> Sequence[Buffer]:
        if isinstance(self.value, Buffer):
            uploads.get(self.value, self._require_usable, uploads.epoch)
            return [_of_this_context(self, uploads)]
        return [uploads.get(self.value, lambda: uploads.context.buffer(self.value, self._element()[0]))]

    def _require_usable(self) -> None:
        """The launch would refuse a released buffer too, but only half way through the step."""
        try:
            self.value[:0]
        except ArgumentError as error:
            raise ArgumentError(f"parameters: {self.name}: {error}") from None

    def saved(self) -> Any:
        value = self.value
        return {"buffer": value.read(), "type": value.type.name} if isinstance(value, Buffer) else value


class _Picture(Parameter):
    """A picture or a volume. A struct cannot hold an image, so the code samples a buffer of its pixels."""

    def __init__(self, name: str, value: Any) -> None:
        super().__init__(name, value)
        self._pixels = read_rgba(value, f"parameters: {name}") if isinstance(value, Path) else value

    @property
    def declaration(self) -> str:
        return f"const Picture_ {self.name} = {{{self._own}_, vload4(0, self_->{self._own})}};"

    @property
    def fields(self) -> Fields:
        return {self._own: uint32[4]}

    @property
    def buffer_types(self) -> dict[str, DataType]:
        return {self._own: _UNTYPED}

    def field_values(self) -> dict[str, Any]:
        is_image = isinstance(self.value, Image)
        size = self.value.size if is_image else self._pixels.shape[-2::-1]
        return {self._own: (*(*size, 1)[:3], not is_image and self._pixels.dtype == "u1")}

    def buffers(self, uploads: Uploads) -> Sequence[Buffer]:
        if isinstance(self.value, Image):
            image = _of_this_context(self, uploads)
            return [uploads.get(image, lambda: _ImageCopy(image)).at(uploads.epoch)]
        return [uploads.get(self._pixels, lambda: uploads.context.buffer(_as_rgba(self._pixels)))]

    def saved(self) -> Any:
        value = self.value
        if isinstance(value, Image):
            return {"image": value.read(), "kind": value.kind, "format": str(value.format)}
        return self._pixels


class _ImageCopy:
    def __init__(self, image: Image) -> None:
        self._image, self._epoch = image, -1
        self._pixels = image.context.empty(math.prod(image.size), float4)
        suffix = "ui" if image.format.endswith("ui") else "i" if image.format.endswith("i") else "f"
        defines = {"READ_IMAGE": f"read_image{suffix}", "IS_VOLUME": int(image.kind == "3d")}
        self._copy = programs.shared(image.context, Path(__file__).with_name("copy_image.cl"), defines).copy_image

    def at(self, epoch: int) -> Buffer:
        if epoch != self._epoch:
            self._copy.covering(len(self._pixels))(self._image, len(self._pixels), self._pixels)
            self._epoch = epoch
        return self._pixels


def _as_rgba(pixels: NDArray[Any]) -> NDArray[Any]:
    """Fills in the missing channels as OpenCL does for an image: with 0, and an alpha of 1."""
    rgba = np.zeros((*pixels.shape[:-1], 4), pixels.dtype)
    rgba[..., 3] = 255 if pixels.dtype == "u1" else 1
    rgba[..., : pixels.shape[-1]] = pixels
    return rgba


class _Mesh(Parameter):
    @property
    def declaration(self) -> str:
        return f"const Mesh_ {self.name} = {{{self._own}_, triangles_{self.name}_}};"

    @property
    def buffer_types(self) -> dict[str, DataType]:
        return {self._own: float4, f"triangles_{self.name}": float4}

    def buffers(self, uploads: Uploads) -> Sequence[Buffer]:
        tree = uploads.get(self.value, lambda: BVH(uploads.context, self.value), BVH)
        return tree.nodes, tree.triangles


def _of_this_context(parameter: Parameter, uploads: Uploads) -> Any:
    if parameter.value.context is not uploads.context:
        raise ArgumentError(f"parameters: {parameter.name} belongs to another context than the system's")
    return parameter.value


def parameter_for(name: str, value: Any) -> Parameter:
    """Takes a value that `as_parameters` has checked."""
    if isinstance(value, float | tuple):
        return _Number(name, value)
    if isinstance(value, Mesh):
        return _Mesh(name, value)
    is_table = isinstance(value, Buffer) or (isinstance(value, np.ndarray) and value.ndim <= 2)
    return (Table if is_table else _Picture)(name, value)


def restored(ctx: Context, saved: Any) -> Any:
    match saved:
        case {"buffer": values, "type": name}:
            return ctx.buffer(values, BY_NAME[name])
        case {"image": pixels, "kind": kind, "format": format}:
            return ctx.image(pixels, kind, format)
    return saved
