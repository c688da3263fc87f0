"""A kernel's parameters, and the check that each makes of its argument."""

from __future__ import annotations

import math
import re
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

import numpy as np
import pyopencl as cl

from clarion.compute import _quirks
from clarion.compute._buffer import Buffer
from clarion.compute._local import Local, LocalPerItem
from clarion.errors import ArgumentError
from clarion.types._convert import describe, packer
from clarion.types._datatype import BY_NAME, DataType

if TYPE_CHECKING:
    from clarion.compute._context import Context

_SPACES = {
    cl.kernel_arg_address_qualifier.GLOBAL: "global",
    cl.kernel_arg_address_qualifier.CONSTANT: "constant",
    cl.kernel_arg_address_qualifier.LOCAL: "local",
}


class Parameter(ABC):
    """`type` is that of the value or of what is pointed to, and None for void, a typedef or a struct."""

    def __init__(self, kernel_name: str, name: str, declaration: str, type: DataType | None) -> None:
        self.kernel_name = kernel_name
        self.name = name
        self.declaration = declaration
        self.type = type

    @abstractmethod
    def check(self, value: Any, group: tuple[int, ...] | None) -> Any:
        """What to give the driver for an argument."""

    def refusal(self, reason: object) -> ArgumentError:
        return ArgumentError(f"kernel {self.kernel_name}, parameter `{self.declaration}`: {reason}")


class ValueParameter(Parameter):
    def __init__(self, kernel_name: str, name: str, declaration: str, type: DataType) -> None:
        super().__init__(kernel_name, name, declaration, type)
        self._pack = packer(type)

    def check(self, value: Any, group: tuple[int, ...] | None) -> bytes:
        try:
            return self._pack(value)
        except ArgumentError as error:
            raise self.refusal(error) from None


class UnresolvedParameter(Parameter):
    """A value whose type is known only by name, so the argument must bring its own layout."""

    def check(self, value: Any, group: tuple[int, ...] | None) -> bytes:
        if isinstance(value, np.generic | np.ndarray) and not value.dtype.hasobject and value.size:
            return value.tobytes()
        if isinstance(value, bytes | bytearray) and value:
            return bytes(value)
        raise self.refusal(f"its type's layout is unknown, so give a NumPy scalar or bytes, not {describe(value)}")


class UnsupportedParameter(Parameter):
    def check(self, value: Any, group: tuple[int, ...] | None) -> None:
        raise self.refusal("images, samplers and pipes are not supported")


class LocalParameter(Parameter):
    def check(self, value: Any, group: tuple[int, ...] | None) -> int:
        if isinstance(value, Local):
            return value.nbytes
        if not isinstance(value, LocalPerItem):
            raise self.refusal(f"expected clarion.Local(nbytes) or clarion.LocalPerItem(nbytes), got {describe(value)}")
        if group is None:
            raise self.refusal("LocalPerItem needs the group's size: launch with kernel.over(size, group=...)")
        return value.nbytes * math.prod(group)


class PointerParameter(Parameter):
    def __init__(self, kernel_name: str, name: str, declaration: str, type: DataType | None, context: Context) -> None:
        super().__init__(kernel_name, name, declaration, type)
        self._context = context

    def check(self, value: Any, group: tuple[int, ...] | None) -> cl.Buffer | None:
        if not isinstance(value, Buffer):
            if value is None:
                return None
            remedy = ": copy it to the device with ctx.buffer(array)" if isinstance(value, np.ndarray | list) else ""
            raise self.refusal(f"expected a Buffer of {self.type or 'any type'}, got {describe(value)}{remedy}")
        if value._unusable:
            raise self.refusal(value._unusable)
        if value.context is not self._context:
            raise self.refusal("the buffer belongs to another context")
        if value.type is not self.type and self.type is not None:
            self._check_layout(value, self.type)
        return value._raw

    def _check_layout(self, buffer: Buffer, wanted: DataType) -> None:
        """Accept other groupings of the same scalars only where each number is found in its right place."""
        remake = f"ctx.buffer(array, {f'clarion.{wanted}' if wanted.lanes > 1 else f'np.{wanted.scalar}'})"
        if buffer.dtype != wanted.scalar:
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


def read_parameters(context: Context, kernel: cl.Kernel, kernel_name: str) -> list[Parameter]:
    info = cl.kernel_arg_info
    return [
        _parameter(
            context,
            kernel_name,
            _quirks.source_name(str(kernel.get_arg_info(index, info.NAME))),
            str(kernel.get_arg_info(index, info.TYPE_NAME)),
            _SPACES.get(kernel.get_arg_info(index, info.ADDRESS_QUALIFIER)),  # type: ignore[call-overload]
        )
        for index in range(kernel.num_args)
    ]


def _parameter(context: Context, kernel_name: str, name: str, type_name: str, space: str | None) -> Parameter:
    base = re.sub(r"\b(?:const|volatile|restrict|signed) |\*", "", type_name).strip().replace("unsigned ", "u")
    type = BY_NAME.get(base)
    if "*" in type_name:
        declaration = f"{space} {base} *{name}"
        if space == "local":
            return LocalParameter(kernel_name, name, declaration, type)
        return PointerParameter(kernel_name, name, declaration, type, context)
    if type is not None and space is None:
        return ValueParameter(kernel_name, name, f"{base} {name}", type)
    # Bytes given for one of these would be followed as a pointer.
    is_object = space is not None or re.fullmatch(r"image\w+_t|sampler_t|queue_t", base)
    return (UnsupportedParameter if is_object else UnresolvedParameter)(kernel_name, name, f"{base} {name}", None)
