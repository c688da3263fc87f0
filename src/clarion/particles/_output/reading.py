"""Ways to get particles out of a system."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from clarion.errors import ArgumentError
from clarion.particles._codegen.layout import KERNELS, Tiling
from clarion.particles._output.columns import Column, can_work_in_place
from clarion.particles._output.rows import Rows
from clarion.particles._output.visitor import Visitor
from clarion.particles._solvers.neighbours.model import Fluid, Interacting

if TYPE_CHECKING:
    from clarion import Buffer, Context, ReadEvent
    from clarion.particles._core.model import Model
    from clarion.particles._core.setup import Setup
    from clarion.particles._core.stepper import Stepper

_CHUNK = 2**24  # slots read at a time, which bounds the device memory that reading takes
_GATHER = KERNELS / "_output/gather.cl"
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
    """The live particles of a system, in order of id or of slot."""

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


class Reader:
    """Copies live particles to the host. The device packs them, on a CPU straight into the arrays that are returned."""

    def __init__(self, ctx: Context, tiling: Tiling, model: Model) -> None:
        self._context, self._rows = ctx, Rows(ctx, tiling)
        self._is_crowd = isinstance(model, Interacting)
        names = [name for name in _COLUMNS if isinstance(model, Fluid) or name not in _OF_FLUIDS]
        self._columns = {name: Column(*_COLUMNS[name]) for name in names}

    def read(self, stepper: Stepper, setup: Setup, *, by_id: bool) -> State:
        ctx, storage = self._context, stepper.storage
        end = storage.clocked_slots if storage.clocked else storage.reach
        chunks = [self._rows.count(storage, first, min(first + _CHUNK, end)) for first in range(0, end, _CHUNK)]
        is_whole, total = len(chunks) == 1, sum(chunk.live for chunk in chunks)
        in_place = is_whole and can_work_in_place(ctx)
        loans = {name: column.lend(ctx, total, in_place=in_place) for name, column in self._columns.items()}
        buffers: dict[str, Buffer] = {}
        if total:
            most = max(chunk.live for chunk in chunks)
            for name, (array, buffer) in loans.items():
                buffers[name] = ctx.empty((most, *array.shape[1:]), array.dtype) if buffer is None else buffer
        # A crowd's entry may be missing, and a clocked pool may hide a particle. Such rows are marked by their ages.
        has_gaps = self._is_crowd or (storage.clocked and storage.has_hidden)
        done = 0
        for chunk in filter(lambda chunk: chunk.live, chunks):
            rows = self._rows.number(storage, chunk, by_id=by_id and is_whole)
            if has_gaps:
                buffers["ages"].fill(-1)
            arguments = {"gather_first": chunk.first, "gather_count": chunk.end - chunk.first, "gather_rows": rows}
            stepper.visit(setup, Visitor(_GATHER, arguments=dict.fromkeys(_OF_FLUIDS) | buffers | arguments))
            for name, (array, own_buffer) in loans.items():
                if own_buffer is None:
                    buffers[name].read(array[done : done + chunk.live], size=chunk.live)
            done += chunk.live
        ctx.queue.finish()
        arrays = {name: array for name, (array, _) in loans.items()}
        if has_gaps and (arrays["ages"] < 0).any():
            arrays = {name: array[arrays["ages"] >= 0] for name, array in arrays.items()}
        if by_id and not is_whole and (arrays["ids"][1:] < arrays["ids"][:-1]).any():
            order = np.argsort(arrays["ids"], kind="stable")
            arrays = {name: array.take(order, axis=0) for name, array in arrays.items()}
        return State(*arrays.values())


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
    stepper.visit(setup, Visitor(KERNELS / "_output/vertices.cl", arguments=targets))


_SAMPLE = KERNELS / "_output/sample.cl"


class Sampler:
    """Keeps the buffer that samples of positions are written to. `with_velocity` follows each with a second row."""

    def __init__(self, *, with_velocity: bool = False) -> None:
        self._defines = {"SAMPLES_VELOCITY": 1} if with_velocity else {}
        self._rows = 1 + with_velocity
        self._buffer: Buffer | None = None

    def take(self, stepper: Stepper, setup: Setup, count: int) -> ReadEvent:
        storage = stepper.storage
        if self._buffer is None or len(self._buffer) != count * self._rows:
            self._buffer = storage.context.empty((count * self._rows, 4), "f4")
        self._buffer.fill(0)
        lanes = storage.tiling.lanes
        stride = max(-(-storage.whole_reach // count), 1)
        spacing = -(-stride // lanes) * lanes  # between the batches that are read
        arguments = {"sample": self._buffer, "sample_stride": spacing if stride >= lanes else stride}
        arguments["sample_spacing"] = spacing
        by_slot = not isinstance(setup.model, Interacting)
        visitor = Visitor(_SAMPLE, self._defines | ({"SAMPLES": 1} if by_slot else {}), arguments)
        stepper.visit(setup, visitor, -(-storage.whole_reach // spacing) if by_slot else None)
        return self._buffer.read_async()
