"""Scan, reduce and compact. Each first totals its chunks, and finishes in a second launch."""

from __future__ import annotations

from typing import Literal

import numpy as np

from clarion.algorithms import _checks
from clarion.algorithms._workspace import Workspace
from clarion.compute import Buffer
from clarion.compute.memory_state import start_together
from clarion.errors import ArgumentError
from clarion.types import DataType, uint32
from clarion.types.convert import describe

_UNSIGNED = {1: "uchar", 2: "ushort", 4: "uint", 8: "ulong"}
_LARGEST_TOTAL = 32  # the bytes of a double4


def scan(x: Buffer, out: Buffer | None = None, inclusive: bool = False, *, count: int | None = None) -> Buffer:
    """For each of the first `count` elements, the sum of those before it, and with `inclusive` of itself too.

    `out` may be `x`. Without one, a new buffer is made.

    Sums have the type of `x`, and integers wrap round. float64 raises `DeviceError` on a device without `cl_khr_fp64`.
    """
    count = _checks.count_of(x, "x", count)
    _checks.check_numbers(x.type, "x")
    if not isinstance(inclusive, bool | np.bool_):
        raise ArgumentError(f"inclusive must be True or False, not {describe(inclusive)}")
    if out is None:
        out = x.context.empty(count, x.type)
    elif out is not x:
        _checks.check_holds(out, "out", count, x, x.type)
        if not start_together(x, out):
            _checks.check_apart(x, out, "x and out")
    if count:
        workspace = Workspace.of(x.context)
        with workspace.lock:
            plan = workspace.plan(_scan_plan, x.type)
            chunks, length = plan.total_chunks(x, count)
            plan.launch("scan", chunks)(x, out, count, length, int(inclusive), plan.totals)
    return out


def reduce(
    x: Buffer, op: Literal["sum", "min", "max"] = "sum", out: Buffer | None = None, *, count: int | None = None
) -> Buffer:
    """The sum, least or greatest of the first `count` elements, lane by lane, as the first element of a buffer.

    `op` is "sum", "min" or "max". Vectors may have up to four lanes. "min" and "max" skip NaNs. With no elements, a sum
    is 0, a minimum is the type's greatest value, and a maximum its least; for floats those are infinite. float64 raises
    `DeviceError` on a device without `cl_khr_fp64`.
    """
    count = _checks.count_of(x, "x", count)
    _checks.check_numbers(x.type, "x", vectors=True)
    if not isinstance(op, str) or op not in ("sum", "min", "max"):
        raise ArgumentError(f'op must be "sum", "min" or "max", not {describe(op)}')
    if out is None:
        out = x.context.empty(1, x.type)
    _checks.check_holds(out, "out", 1, x, x.type)
    _checks.check_apart(x, out, "x and out")
    workspace = Workspace.of(x.context)
    with workspace.lock:
        plan = workspace.plan(_reduce_plan, x.type, op)
        chunks, _ = plan.total_chunks(x, count)
        if chunks > 1:
            x, count = plan.totals, chunks
        plan.launch("chunk_totals", 1)(x, count, count, out)
    return out


def compact(
    x: Buffer, keep: Buffer, out: Buffer | None = None, kept: Buffer | None = None, *, count: int | None = None
) -> tuple[Buffer, Buffer]:
    """Copy, in order, those of the first `count` elements whose flag in `keep` is not 0, to the start of `out`.

    Gives `out`, and `kept`, a buffer of uint32 whose first element is their number.

    Flags are booleans or integers, and elements have 4, 8 or 16 bytes. `out` needs room for all of `x`, and may not
    overlap it.
    """
    count = _checks.count_of(x, "x", count)
    value = _checks.opaque_type(x.type, "x")
    _checks.length_of(keep, "keep", x)
    _checks.check_paired(x, keep, "x and keep")
    _checks.check_holds(keep, "keep", count, x)
    if keep.dtype.kind not in "biu" or keep.type.lanes > 1:
        raise ArgumentError(f"keep must hold integers or booleans, not {keep.type}")
    out = x.context.empty(count, x.type) if out is None else out
    kept = x.context.empty(1, uint32) if kept is None else kept
    _checks.check_holds(out, "out", count, x, x.type)
    _checks.check_holds(kept, "kept", 1, x, uint32)
    for name, source in ("x", x), ("keep", keep):
        _checks.check_apart(source, out, f"{name} and out")
        _checks.check_apart(source, kept, f"{name} and kept")
    _checks.check_apart(out, kept, "out and kept")
    workspace = Workspace.of(x.context)
    with workspace.lock:
        plan = workspace.plan(_compact_plan, value, keep.type.itemsize)
        chunks, length = plan.total_chunks(keep, count)
        plan.launch("compact", chunks)(x, keep, out, count, length, plan.totals, kept)
    return out, kept


class _Plan:
    def __init__(self, workspace: Workspace, name: str, **defines: object) -> None:
        self._tuning = tuning = workspace.tuning
        self._tile = tuning.serial_tile if tuning.group == 1 else 16 * tuning.group
        self.launch = workspace.build(name, **defines)
        self.totals = workspace.scratch("totals", _LARGEST_TOTAL * tuning.max_chunks)

    def total_chunks(self, x: Buffer, count: int) -> tuple[int, int]:
        """Fill `totals`, unless there is one chunk. Gives the number of chunks, and their length."""
        chunks, length = self._tuning.split(count, self._tile)
        if chunks > 1:
            self.launch("chunk_totals", chunks)(x, count, length, self.totals)
        return chunks, length


def _summed_as(type: DataType) -> str:
    """The type to sum in. Signed overflow is undefined in OpenCL C, but unsigned sums wrap to NumPy's bits."""
    return f"u{type.name}" if type.scalar.kind == "i" else type.name


def _scan_plan(workspace: Workspace, type: DataType) -> _Plan:
    _checks.check_arithmetic(type, workspace.context.device)
    return _Plan(workspace, "scan", T=_summed_as(type))


def _reduce_plan(workspace: Workspace, type: DataType, op: str) -> _Plan:
    _checks.check_arithmetic(type, workspace.context.device)
    if op == "sum":
        return _Plan(workspace, "reduce", T=_summed_as(type), OPERATION=op, START=0)
    if type.scalar.kind == "f":
        start = "INFINITY" if op == "min" else "-INFINITY"
        return _Plan(workspace, "reduce", T=type.name, OPERATION=f"f{op}", START=start)
    scalar = type.name.rstrip("234").upper()
    start = f"{scalar}_MAX" if op == "min" else f"{scalar}_MIN" if type.scalar.kind == "i" else "0"
    return _Plan(workspace, "reduce", T=type.name, OPERATION=op, START=start)


def _compact_plan(workspace: Workspace, value: str, flag_bytes: int) -> _Plan:
    return _Plan(workspace, "compact", Value=value, Input=_UNSIGNED[flag_bytes])
