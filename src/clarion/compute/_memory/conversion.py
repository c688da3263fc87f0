"""Converts a buffer's numbers to another type, on the device."""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from clarion.compute._memory.transfer import Transfer
from clarion.errors import ArgumentError, DeviceError
from clarion.types.datatype import DataType, type_of

if TYPE_CHECKING:
    from clarion.compute._context import Context
    from clarion.compute._launch.kernel import Kernel
    from clarion.compute._memory.buffer import Buffer

_GROUP = 256
# For each of NumPy's types: its kind in convert.cl, and the OpenCL types in which it is stored and computed with.
_NUMBERS = {
    "b1": ("BOOLEAN", "uchar", "uchar"),
    "f2": ("HALF", "half", "float"),
    "f4": ("REAL", "float", "float"),
    "f8": ("REAL", "double", "double"),
    "c8": ("COMPLEX", "float2", "float"),
    "c16": ("COMPLEX", "double2", "double"),
} | {
    code: ("INTEGER", type_of(np.dtype(code)).name, type_of(np.dtype(code)).name)
    for code in ("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8")
}


def convert(source: Buffer, target: Buffer, transfer: Transfer) -> None:
    """Queue the conversion. The two buffers hold as many numbers, and only padding may differ."""
    context, after = source.context, transfer.after
    kernel = context.cached(_build, *_side(source.type), *_side(target.type))
    if source.dtype.kind == "c" and target.dtype.kind not in "bc":
        warnings.warn(f"converting to {target.type} discards the imaginary parts", np.exceptions.ComplexWarning, 3)
    if source.access == "write_only":  # a kernel may not read it, but a copy may
        readable = context.empty_like(source)
        source, after = readable, [source.copy_to(readable, queue=transfer.queue, after=after)]
    count, group = target.nbytes // target.dtype.itemsize, min(_GROUP, kernel.max_group)
    kernel.over(-(-count // group) * group, group, queue=transfer.queue).after(after)(source, target, count)


def _side(type: DataType) -> tuple[str, bool]:
    """All that the kernel needs to know of a type, so that a scalar and its vectors share a program."""
    if (code := type.scalar.str[1:]) not in _NUMBERS:
        raise ArgumentError(f"astype converts numbers of up to 64 bits, not {type}: to reinterpret bytes, use view")
    return code, type.lanes == 3


def _build(context: Context, source: str, source_padded: bool, target: str, target_padded: bool) -> Kernel:
    (source_kind, source_name, number), (target_kind, target_name, target_number) = _NUMBERS[source], _NUMBERS[target]
    if "double" in (number, target_number) and "cl_khr_fp64" not in context.device.extensions:
        raise DeviceError(
            f"{context.device.name} cannot convert float64, as it lacks cl_khr_fp64: convert the array with NumPy"
        )
    defines = {
        "Source": source_name, "SOURCE_KIND": source_kind, "SOURCE_PADDED": source_padded,
        "Target": target_name, "TARGET_KIND": target_kind, "TARGET_PADDED": target_padded,
        "Number": number, "SOURCE_IS_DOUBLE": number == "double",
    }  # fmt: skip
    return context.program(Path(__file__).with_name("convert.cl"), defines, cache="auto")["convert"]
