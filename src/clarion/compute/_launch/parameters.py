"""A kernel's parameters, and the check that each makes of its argument."""

from __future__ import annotations

import math
import re
from abc import ABC, abstractmethod
from collections import deque
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pyopencl as cl

from clarion.compute._context_base import ContextBase
from clarion.compute._images.image_base import ImageBase
from clarion.compute._images.sampler import Sampler
from clarion.compute._launch.arrays import is_array
from clarion.compute._launch.local import Local, LocalPerItem
from clarion.compute._memory.buffer_base import BufferBase
from clarion.compute._programs.source_types import SourceTypes
from clarion.errors import ArgumentError
from clarion.types.convert import describe
from clarion.types.datatype import DataType
from clarion.types.layout import StructType, difference, is_complex
from clarion.types.packing import value_packer

IMAGE_TYPE = re.compile(r"image([123]d\w*)_t")


@dataclass(frozen=True)
class KernelParameter:
    """One parameter, as its kernel declares it.

    `kind` is "value", "buffer", "local", "image", "sampler" or "other". `type` is that of the value or of what is
    pointed to, where it is known. `declaration` is OpenCL C, such as "write_only image2d_t out".
    """

    name: str
    kind: str
    type: DataType | None
    declaration: str


class Parameter(ABC):
    """One parameter of a kernel.

    `type` is that of the value or of what is pointed to. It is None for void and for a type that was not resolved.
    """

    kind = "value"

    def __init__(self, kernel_name: str, name: str, declaration: str, type: DataType | None) -> None:
        self.kernel_name = kernel_name
        self.name = name
        self.declaration = declaration
        self.type = type

    @abstractmethod
    def check(self, value: Any, group: tuple[int, ...] | None) -> Any:
        """Check an argument, and convert it to what the driver takes."""

    def adopt(self, array: Any) -> BufferBase:
        """A buffer over a PyOpenCL array, for one launch."""
        raise self.refusal("a PyOpenCL Array suits only a global or constant pointer")

    def public(self) -> KernelParameter:
        return KernelParameter(self.name, self.kind, self.type, self.declaration)

    def refusal(self, reason: object) -> ArgumentError:
        return ArgumentError(f"kernel {self.kernel_name}, parameter `{self.declaration}`: {reason}")


class ValueParameter(Parameter):
    def __init__(self, kernel_name: str, name: str, declaration: str, type: DataType) -> None:
        super().__init__(kernel_name, name, declaration, type)
        self._pack = value_packer(type)
        self._size = type.itemsize

    def check(self, value: Any, group: tuple[int, ...] | None) -> bytes:
        try:
            return self._pack(value)
        except ArgumentError as error:
            if isinstance(value, bytes | bytearray) and len(value) == self._size:
                return bytes(value)
            raise self.refusal(error) from None


class UnresolvedParameter(Parameter):
    """A value whose type is known only by name, so the argument must bring its own layout."""

    def __init__(self, kernel_name: str, name: str, declaration: str, reason: str | None) -> None:
        super().__init__(kernel_name, name, declaration, None)
        self._reason = reason

    def check(self, value: Any, group: tuple[int, ...] | None) -> bytes:
        if self._reason and not isinstance(value, bytes | bytearray):
            raise self.refusal(self._reason)
        if isinstance(value, np.generic | np.ndarray) and not value.dtype.hasobject and value.size:
            return value.tobytes()
        if isinstance(value, bytes | bytearray) and value:
            return bytes(value)
        raise self.refusal(f"its type's layout is unknown, so give a NumPy scalar or bytes, not {describe(value)}")


class UnsupportedParameter(Parameter):
    kind = "other"

    def __init__(self, kernel_name: str, name: str, declaration: str, reason: str) -> None:
        super().__init__(kernel_name, name, declaration, None)
        self._reason = reason

    def check(self, value: Any, group: tuple[int, ...] | None) -> None:
        raise self.refusal(self._reason)


class LocalParameter(Parameter):
    kind = "local"

    def check(self, value: Any, group: tuple[int, ...] | None) -> int:
        if isinstance(value, Local):
            return value.nbytes
        if not isinstance(value, LocalPerItem):
            raise self.refusal(f"expected clarion.Local(nbytes) or clarion.LocalPerItem(nbytes), got {describe(value)}")
        if group is None:
            raise self.refusal("LocalPerItem needs the group's size: launch with kernel.over(size, group=...)")
        return value.nbytes * math.prod(group)


class ObjectParameter(Parameter):
    """Takes a buffer, image or sampler. A launch skips the check if the object's `_token` is that of the last call."""

    def __init__(
        self, kernel_name: str, name: str, declaration: str, type: DataType | None, context: ContextBase
    ) -> None:
        super().__init__(kernel_name, name, declaration, type)
        self._context = context


class SamplerParameter(ObjectParameter):
    kind = "sampler"

    def check(self, value: Any, group: tuple[int, ...] | None) -> cl.Sampler:
        if not isinstance(value, Sampler):
            raise self.refusal(f"expected a Sampler, got {describe(value)}: make one with ctx.sampler()")
        if value._raw_context is not self._context._raw:
            raise self.refusal("the sampler belongs to another context")
        return value._raw


def _remedy(value: object, name: Literal["Buffer", "Image"]) -> str:
    """Advice on turning `value` into a Buffer or an Image. Other libraries are recognised by name, not imported."""
    packages = {".".join(cls.__module__.split(".")[:depth]) for cls in type(value).__mro__ for depth in (1, 2)}
    if isinstance(value, np.ndarray | list):
        return f": copy it to the device with ctx.{name.lower()}(array)"
    if "clarion.gl" in packages:
        return ": pass the kernel what `with shared.acquire() as held:` gives"
    if packages & {"moderngl", "pyglet"}:
        share = "share_buffer(ctx, buffer, dtype)" if name == "Buffer" else "share_texture(ctx, texture)"
        return f": share it with gl.{share}, and acquire that"
    if "pyopencl" in packages:
        arguments = "memory, dtype" if name == "Buffer" else "image"
        return f": adopt it with clarion.{name}.from_pyopencl(ctx, {arguments})"
    if name == "Buffer" and hasattr(value, "__dlpack__"):
        return ": adopt it with ctx.from_dlpack(array)"
    return ""


class ImageParameter(ObjectParameter):
    """Takes an image.

    Its kind is not checked behind an unresolved typedef, nor its access if the driver does not report it.
    """

    kind = "image"

    def __init__(self, kernel_name: str, name: str, type_name: str, access: str | None, context: ContextBase) -> None:
        super().__init__(kernel_name, name, f"{access or ''} {type_name} {name}".lstrip(), None, context)
        found = IMAGE_TYPE.fullmatch(type_name)
        self._image_kind = found[1] if found else None
        self._access = access

    def check(self, value: Any, group: tuple[int, ...] | None) -> cl.Image | None:
        if not isinstance(value, ImageBase):
            raise self.refusal(f"expected an Image, got {describe(value)}{_remedy(value, 'Image')}")
        if value._unusable:
            raise self.refusal(value._unusable)
        if value.context is not self._context:
            raise self.refusal("the image belongs to another context")
        if self._image_kind not in (None, value.kind):
            raise self.refusal(f'expected an Image of kind "{self._image_kind}", got {value}')
        if value.access != "read_write" and self._access not in (None, value.access):
            raise self.refusal(f"the image is {value.access}")
        return value._raw


class PointerParameter(ObjectParameter):
    kind = "buffer"

    def adopt(self, array: Any) -> BufferBase:
        from clarion.compute._memory.foreign import as_argument

        try:
            return as_argument(self._context, array)
        except ArgumentError as error:
            raise self.refusal(error) from None

    def check(self, value: Any, group: tuple[int, ...] | None) -> cl.Buffer | None:
        if not isinstance(value, BufferBase):
            if value is None:
                return None
            if is_array(value):
                return self.check(self.adopt(value), group)
            remedy = _remedy(value, "Buffer")
            if isinstance(value, ImageBase):
                remedy = f": declare the parameter as image{value.kind}_t, or use image.copy_to(buffer)"
            raise self.refusal(
                f"expected a Buffer{f' of {self.type}' if self.type else ''}, got {describe(value)}{remedy}"
            )
        if value._unusable:
            raise self.refusal(value._unusable)
        if value.context is not self._context:
            raise self.refusal("the buffer belongs to another context")
        if value.type is not self.type and self.type is not None:
            self._check_layout(value, self.type)
        return value._raw

    def _check_layout(self, buffer: BufferBase, wanted: DataType) -> None:
        """Accept another grouping of the same scalars only if every number lies where the kernel expects it."""
        if is_complex(wanted, buffer.dtype):
            return
        remake = f"ctx.buffer(array, {f'clarion.{wanted}' if wanted.lanes > 1 else f'np.{wanted.scalar}'})"
        if buffer.dtype != wanted.scalar and not (wanted.scalar.kind in "bV" and buffer.type.name == "uchar"):
            raise self.refusal(
                f"expected a Buffer of {wanted} ({wanted.scalar}), got one of {buffer.type} ({buffer.dtype}): "
                f"make it with {remake}"
            )
        padded, is_flat = buffer.type.lanes == 3, len(buffer.shape) == 1
        row = 4 if padded else buffer.shape[-1]
        if wanted.lanes == 1:
            fits = not padded
        elif wanted.lanes == 3:
            fits = row == 4 and not is_flat
        else:
            fits = row % wanted.lanes == 0 if is_flat else row == wanted.lanes
        if not fits:
            size = buffer.dtype.itemsize
            found = f"a flat array of {row}, {size} bytes each" if is_flat else f"rows of {row * size} bytes"
            raise self.refusal(
                f"a {wanted} takes {wanted.itemsize} bytes, but this buffer of {buffer.type} has {found}: "
                f"make it with {remake}"
            )
        if buffer.memory == "host" and (problem := buffer._why_misaligned(wanted)):
            raise self.refusal(problem)


class NamedPointerParameter(PointerParameter):
    """Points to a typedef or a struct, which is looked up only when a buffer has to be compared with it."""

    def __init__(
        self, kernel_name: str, name: str, declaration: str, context: ContextBase, type_name: str, types: SourceTypes
    ) -> None:
        super().__init__(kernel_name, name, declaration, None, context)
        self._type_name = type_name
        self._types = types
        self._takes_bytes: bool | None = None
        self._accepted: deque[np.dtype[Any]] = deque(maxlen=4)  # comparing layouts costs more than a launch

    def public(self) -> KernelParameter:
        return KernelParameter(self.name, self.kind, self._pointee(), self.declaration)

    def check(self, value: Any, group: tuple[int, ...] | None) -> cl.Buffer | None:
        raw = super().check(value, group)
        if not isinstance(value, BufferBase):
            return raw
        for dtype in tuple(self._accepted):
            if dtype is value.dtype:
                return raw
        is_bytes = value.type.name == "uchar"
        if is_bytes and self._takes_bytes is None:
            self._takes_bytes = self._types.looks_like_struct(self._type_name)
        if is_bytes and self._takes_bytes:
            return raw
        wanted = self._pointee()
        if isinstance(wanted, StructType):
            if not is_bytes and not is_complex(wanted, value.dtype):
                self._check_fields(value, wanted)
        elif wanted is not None:
            self._check_layout(value, wanted)
        elif not is_bytes and (reason := self._types.why_unshareable(self._type_name)):
            raise self.refusal(f"{reason}, or give a buffer of plain bytes")
        return raw

    def _pointee(self) -> DataType | None:
        found = self._types.find(self._type_name)
        return found.type if found else None

    def _check_fields(self, buffer: BufferBase, wanted: StructType) -> None:
        remedy = f'make its array with program.dtype("{self._type_name}")'
        if buffer.dtype.names is None:
            raise self.refusal(f"expected a Buffer of {wanted}, got one of {buffer.type} ({buffer.dtype}): {remedy}")
        if fault := difference(wanted, buffer.dtype):
            raise self.refusal(f"the buffer's layout is not that of {wanted}: {fault}; {remedy}")
        self._accepted.append(buffer.dtype)
