"""How the work is cut up on a device, and how parameters are laid out for it."""

from __future__ import annotations

import dataclasses
import struct
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from clarion.particles._codegen.component import Component, UserCode, Values

if TYPE_CHECKING:
    from clarion import Device, Kernel, Launch

KERNELS = Path(__file__).parents[1]
_FILLS_A_GPU = 2**20  # particles, at four for each work-item


@dataclasses.dataclass(frozen=True)
class Tiling:
    lanes: int  # slots that are computed together
    group: int  # work-items for each tile
    tile: int  # slots for each work-group

    @classmethod
    def choose(cls, device: Device, capacity: int, *, light: bool) -> Tiling:
        """`light` work is bound by memory, so that a GPU too gains from 16-byte accesses, once it has enough."""
        if device._takes_cpu_tilings:  # two vectors at a time hide the latency of a light model's one long chain
            return cls(16 if light or device.native_float_width >= 16 else 8, 1, 4096)
        lanes, group = 4 if light and capacity >= _FILLS_A_GPU else 1, min(256, device.max_group)
        return cls(lanes, group, lanes * group)

    def without_lanes(self) -> Tiling:
        return Tiling(1, self.group, self.tile if self.group == 1 else self.group)

    @property
    def walks_wide(self) -> bool:
        """Whether a batch meets meshes in lanes, as in lane_flights.cl."""
        return self.lanes >= 8

    def tiles(self, slots: int) -> int:
        return -(-slots // self.tile)


def over_any(kernel: Kernel, size: int) -> Launch:
    """Left to choose, PoCL picks a group for each size and compiles the kernel again for it."""
    return kernel.over(size, 1 if kernel.context.device._takes_cpu_tilings else None)


def declare(name: str, values: Values) -> str:
    """The C struct that `pack` fills. Every field is made of four-byte words, so there is no padding."""
    fields = [
        f"{'uint' if isinstance(value, int) else 'float'} {key}" + (f"[{np.size(value)}];" if np.ndim(value) else ";")
        for key, value in (values or {"unused": 0}).items()
    ]
    return f"typedef struct {{ {' '.join(fields)} }} {name};"


def pack(values: Values) -> bytes:
    numbers = tuple(values.values())
    if form := _plain_form(tuple(map(type, numbers))):
        return form.pack(*numbers)
    return b"".join(map(_pack_value, numbers)) or bytes(4)


@lru_cache(256)
def _plain_form(kinds: tuple[type, ...]) -> struct.Struct | None:
    """Plain numbers, which are all that changes in every step, are packed in one call."""
    codes = [{int: "I", float: "f"}.get(kind) for kind in kinds]
    return struct.Struct("".join(filter(None, codes))) if codes and all(codes) else None


def _pack_value(value: Any) -> bytes:
    if isinstance(value, float) and abs(value) < 1e38:
        return struct.pack("f", value)
    if isinstance(value, tuple):
        return struct.pack(f"{len(value)}f", *value)
    if isinstance(value, int):
        return struct.pack("I", value)
    with np.errstate(over="ignore"):
        return np.asarray(value, "f4").tobytes()


def packed(piece: Component) -> bytes:
    """A record's values, packed again only after a change."""
    revision, data = piece._packed
    if revision != piece._revision or isinstance(piece, UserCode):
        data = pack(piece._values())
        piece._packed = piece._revision, data
    return data
