"""How the work on a system's slots is cut up on a device."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from clarion import Device, Kernel, Launch

_FILLS_A_GPU = 2**20  # particles, at four for each work-item


@dataclasses.dataclass(frozen=True)
class Tiling:
    lanes: int  # slots that are computed together
    group: int  # work-items for each tile
    tile: int  # slots for each work-group

    @classmethod
    def choose(cls, device: Device, capacity: int, *, light: bool) -> Tiling:
        """`light` work is memory-bound, so even a GPU gains from four lanes if it has enough particles."""
        if device.prefers_long_loops:  # two vectors at a time hide the latency of a light model's one long chain
            return cls(16 if light or device.native_float_width >= 16 else 8, 1, 4096)
        lanes, group = 4 if light and capacity >= _FILLS_A_GPU else 1, min(256, device.max_group)
        return cls(lanes, group, lanes * group)

    def without_lanes(self) -> Tiling:
        return Tiling(1, self.group, self.tile if self.group == 1 else self.group)

    @property
    def defines(self) -> dict[str, object]:
        return {"LANES": self.lanes, "TILE": f"{self.tile}u", "SERIAL_TILES": int(self.group == 1)}

    @property
    def walks_wide(self) -> bool:
        """Whether a whole batch is tested against meshes at once, by batch_sweep.cl."""
        return self.lanes >= 8

    def tiles(self, slots: int) -> int:
        return -(-slots // self.tile)


def over_exactly(kernel: Kernel, size: int) -> Launch:
    """Returns an unpadded launch. A CPU takes groups of one, as it may recompile for each group size."""
    return kernel.over(size, 1 if kernel.context.device.prefers_long_loops else None)
