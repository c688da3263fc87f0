"""Ways to get particles out of a system."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from clarion.errors import ArgumentError
from clarion.particles._crowd_models import Fluid, Interacting
from clarion.particles._layout import KERNELS
from clarion.particles._visitor import Visitor

if TYPE_CHECKING:
    from clarion import Buffer, ReadEvent
    from clarion.particles._fusion import Setup
    from clarion.particles._stepper import Stepper

_CHUNK = 2**24  # slots read at a time, which bounds the device memory that reading takes
_OF_FLUIDS = "densities", "pressures"
_COLUMNS = {
    "ids": ("u8", ()),
    "positions": ("f4", (3,)),
    "velocities": ("f4", (3,)),
    "colors": ("f4", (4,)),
    "ages": ("f4", ()),
    "sizes": ("f4", ()),
    "densities": ("f4", ()),
    "pressures": ("f4", ()),
}


@dataclasses.dataclass(frozen=True, eq=False)
class State:
    """The live particles of a system, in order of id."""

    id: NDArray[np.uint64]
    position: NDArray[np.float32]
    velocity: NDArray[np.float32]
    color: NDArray[np.float32]  # RGBA
    age: NDArray[np.float32]
    size: NDArray[np.float32]
    density: NDArray[np.float32] | None = None  # these two for a Fluid, in kg/m³ and Pa
    pressure: NDArray[np.float32] | None = None

    def __len__(self) -> int:
        return len(self.id)


def read(stepper: Stepper, setup: Setup, *, by_id: bool) -> State:
    storage = stepper.storage
    rows = min(storage.reach, _CHUNK)
    wanted = {name: form for name, form in _COLUMNS.items() if isinstance(setup.model, Fluid) or name not in _OF_FLUIDS}
    parts: dict[str, list[Any]] = {name: [np.empty((0, *shape), kind)] for name, (kind, shape) in wanted.items()}
    if rows:
        buffers = {name: storage.context.empty((rows, *shape), kind) for name, (kind, shape) in wanted.items()}
        for first in range(0, storage.reach, rows):
            buffers["ages"].fill(-1)
            arguments = dict.fromkeys(_OF_FLUIDS) | buffers | {"gather_first": first, "gather_count": rows}
            stepper.visit(setup, Visitor(KERNELS / "gather.cl", arguments=arguments))
            chunk = {name: buffer.read() for name, buffer in buffers.items()}
            live = np.flatnonzero(chunk["ages"] >= 0)
            for name, column in chunk.items():
                parts[name].append(column.take(live, axis=0))
    columns = [np.concatenate(part) for part in parts.values()]
    if not by_id:
        return State(*columns)
    order = np.argsort(columns[0], kind="stable")
    return State(*(column.take(order, axis=0) for column in columns))


def write_vertices(stepper: Stepper, setup: Setup, **targets: Buffer | None) -> None:
    capacity = stepper.storage.capacity
    for name, buffer in targets.items():
        if buffer is None and name != "positions":
            continue
        width = 4 if name == "sizes" else 16
        held = getattr(buffer, "nbytes", 0) // width
        if buffer is None or not hasattr(buffer, "context"):
            raise ArgumentError(f"write_vertices: {name} must be a Buffer, got {type(buffer).__name__}")
        if held < capacity:
            raise ArgumentError(f"write_vertices: {name} has room for {held:,} of the system's {capacity:,} slots")
        if not (stepper.storage.clocked and stepper.storage.clock.size == held):
            buffer.fill(0)
    stepper.visit(setup, Visitor(KERNELS / "vertices.cl", arguments=targets))


class Sampler:
    """Keeps the buffer that samples of positions are written to."""

    def __init__(self) -> None:
        self._buffer: Buffer | None = None

    def take(self, stepper: Stepper, setup: Setup, count: int) -> ReadEvent:
        storage = stepper.storage
        if self._buffer is None or len(self._buffer) != count:
            self._buffer = storage.context.empty((count, 4), "f4")
        self._buffer.fill(0)
        lanes = storage.tiling.lanes
        stride = max(-(-storage.reach // count), 1)
        spacing = -(-stride // lanes) * lanes  # between the batches that are read
        arguments = {"sample": self._buffer, "sample_stride": spacing if stride >= lanes else stride}
        arguments["sample_spacing"] = spacing
        by_slot = not isinstance(setup.model, Interacting)
        visitor = Visitor(KERNELS / "sample.cl", {"SAMPLES": 1} if by_slot else {}, arguments)
        stepper.visit(setup, visitor, -(-storage.reach // spacing) if by_slot else None)
        return self._buffer.read_async()
