"""A stable radix sort, eight bits to a pass."""

from __future__ import annotations

from clarion.algorithms import _checks
from clarion.algorithms._workspace import Workspace
from clarion.compute import Buffer
from clarion.errors import ArgumentError
from clarion.types import DataType

_DIGIT_BITS = 8
_DIGITS = 1 << _DIGIT_BITS
# A larger tile stores longer runs, which is quicker. With the counts, this fits the 32 KiB that OpenCL promises.
_STAGE_BYTES = 24_576
_REGISTERS = 128  # so that two groups run at once


def sort(keys: Buffer, values: Buffer | None = None, *, count: int | None = None, bits: int | None = None) -> None:
    """Sort the first `count` keys in place, in ascending order, and move `values` with them.

    This is a stable radix sort. Keys are 32- or 64-bit integers or floats. As in NumPy, -0.0 equals 0.0 and NaNs come
    last. Values have 4, 8 or 16 bytes; for any other type, sort indices and gather by them.

    `bits` compares only that many low bits of unsigned keys. Each 8 bits take one pass, and an odd number of passes
    adds a copy.
    """
    count = _checks.count_of(keys, "keys", count)
    _checks.check_numbers(keys.type, "keys")
    width = 8 * keys.type.itemsize
    if bits is not None and keys.dtype.kind != "u":
        raise ArgumentError(f"bits is for unsigned keys, not {keys.type}")
    bits = width if bits is None else _checks.whole_number(bits, "bits", width)
    if values is not None:
        _checks.check_holds(values, "values", count, keys)
        _checks.check_paired(keys, values, "keys and values")
        _checks.check_apart(keys, values, "keys and values")
        _checks.opaque_type(values.type, "values")
    if count > 1 and bits:
        workspace = Workspace.of(keys.context)
        with workspace.lock:
            workspace.plan(_Sorter, keys.type, None if values is None else values.type).run(keys, values, count, bits)


class _Sorter:
    def __init__(self, workspace: Workspace, key: DataType, value: DataType | None) -> None:
        self._workspace = workspace
        tuning = workspace.tuning
        widest = max(key.itemsize, value.itemsize if value else 0)
        self._tile = tuning.serial_tile if tuning.group == 1 else _STAGE_BYTES // widest
        self._launch = workspace.build(
            "sort",
            _REGISTERS,
            KEY_BITS=8 * key.itemsize,
            SIGNED_KEYS=key.scalar.kind == "i",
            FLOAT_KEYS=key.scalar.kind == "f",
            HAS_VALUES=value is not None,
            Value=_checks.opaque_type(value, "values") if value else "uint",
            TILE=self._tile,
            USE_PTX=tuning.ptx,
        )

    def run(self, keys: Buffer, values: Buffer | None, count: int, bits: int) -> None:
        workspace, launch, group = self._workspace, self._launch, self._workspace.tuning.group
        if group == 1:
            (chunks, length), most_chunks = workspace.tuning.split(count, self._tile), workspace.tuning.max_chunks
        else:  # Neighbouring tiles then run at the same time, so the cache can join the ends of their runs.
            chunks, length = -(-count // self._tile), self._tile
            most_chunks = -(-keys.nbytes // (keys.type.itemsize * length))
        # Sized for the whole buffers, so that a count that grows from frame to frame allocates nothing.
        counts = workspace.scratch("digits", 4 * _DIGITS * (most_chunks + 1))
        spare_keys = workspace.scratch("keys", keys.nbytes)
        spare_values = None if values is None else workspace.scratch("values", values.nbytes)
        source, target = (keys, values), (spare_keys, spare_values)
        for shift in range(0, bits, _DIGIT_BITS):
            mask = (1 << min(bits - shift, _DIGIT_BITS)) - 1
            launch("sort_count", chunks)(source[0], count, length, shift, mask, counts)
            if group > 1:
                launch("sort_offsets", _DIGITS)(counts, chunks)
            launch("sort_scatter", chunks)(*source, *target, count, length, shift, mask, counts)
            source, target = target, source
        if source[0] is not keys:
            launch("sort_copy", chunks)(*source, *target, count, length)
