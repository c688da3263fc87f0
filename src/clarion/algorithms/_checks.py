"""Checks of arguments. All come before the first launch, so that a refused call changes nothing."""

from __future__ import annotations

import numpy as np

from clarion.compute import Buffer, Device
from clarion.compute.memory_state import overlap, why_unusable
from clarion.errors import ArgumentError, DeviceError
from clarion.types import DataType
from clarion.types.convert import describe

MAX_COUNT = 2**31  # kernels index with uint, and may step a chunk past the end


def length_of(buffer: Buffer, name: str, beside: Buffer | None = None) -> int:
    if not isinstance(buffer, Buffer):
        remedy = ": adopt it with Buffer.from_pyopencl(ctx, array)" * type(buffer).__module__.startswith("pyopencl")
        raise ArgumentError(f"{name} must be a Buffer, not {describe(buffer)}{remedy}")
    if reason := why_unusable(buffer):
        raise ArgumentError(f"{name}: {reason}")
    if beside is not None and buffer.context is not beside.context:
        raise ArgumentError(f"{name} belongs to another context")
    return buffer.nbytes // buffer.type.itemsize


def whole_number(value: object, name: str, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or not 0 <= value <= most:
        raise ArgumentError(f"{name} must be a whole number from 0 to {most:,}, not {describe(value)}")
    return int(value)


def count_of(buffer: Buffer, name: str, count: int | None) -> int:
    length = length_of(buffer, name)
    count = length if count is None else whole_number(count, "count", length)
    if count > MAX_COUNT:
        raise ArgumentError(f"{name} has {count:,} elements, and the limit is {MAX_COUNT:,}")
    return count


def check_holds(buffer: Buffer, name: str, count: int, beside: Buffer, type: DataType | None = None) -> None:
    if (length := length_of(buffer, name, beside)) < count:
        raise ArgumentError(f"{name} has {length:,} elements, but needs {count:,}")
    if type is not None and buffer.type is not type and buffer.type != type:
        raise ArgumentError(f"{name} must be a buffer of {type}, not of {buffer.type}")


def check_paired(first: Buffer, second: Buffer, names: str) -> None:
    """Two lists may differ in length. With more axes, a difference means that rows would be torn apart."""
    lengths = first.nbytes // first.type.itemsize, second.nbytes // second.type.itemsize
    if lengths[0] != lengths[1] and lengths != (len(first), len(second)):
        raise ArgumentError(
            f"{names} are paired element by element, but have the shapes {first.shape} and {second.shape}: "
            "to keep rows whole, give them a vector type, as with astype(clarion.float3)"
        )


def check_apart(first: Buffer, second: Buffer, names: str) -> None:
    if overlap(first, second):
        raise ArgumentError(f"{names} overlap in memory")


def check_numbers(type: DataType, name: str, vectors: bool = False) -> None:
    if type.scalar.kind not in "iuf" or type.scalar.itemsize not in (4, 8) or type.lanes > (4 if vectors else 1):
        also = ", or vectors of up to four" * vectors
        raise ArgumentError(f"{name} must hold 32- or 64-bit integers or floats{also}, not {type}")


def check_arithmetic(type: DataType, device: Device) -> None:
    if type.scalar == np.float64 and "cl_khr_fp64" not in device.extensions:
        raise DeviceError(f"{device.name} cannot compute with float64, as it lacks cl_khr_fp64: use float32")


def opaque_type(type: DataType, name: str) -> str:
    """The OpenCL type in which elements are moved without being looked at."""
    try:
        return {4: "uint", 8: "uint2", 16: "uint4"}[type.itemsize]
    except KeyError:
        raise ArgumentError(f"{name} must have elements of 4, 8 or 16 bytes, but {type} has {type.itemsize}") from None
