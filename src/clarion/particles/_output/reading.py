"""Reads particles to the host, samples them, and writes them to vertex buffers."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from clarion.errors import ArgumentError
from clarion.particles._codegen.source import ROOT
from clarion.particles._events.linked import Linked
from clarion.particles._output.columns import Column
from clarion.particles._output.live_sample import LiveSampler
from clarion.particles._output.rows import Rows
from clarion.particles._output.visitor import EngineVisitor, Visitor
from clarion.particles._storage.attributes import STANDARD, Attribute
from clarion.particles._storage.tiling import Tiling

if TYPE_CHECKING:
    from clarion import Buffer, Context, ReadEvent
    from clarion.particles._core.run import Run

_VERTICES, _SAMPLE = ROOT / "_output/vertices.cl", ROOT / "_output/sample.cl"
_CHUNK = 2**24  # slots read at a time, which bounds the device memory that reading takes


@dataclasses.dataclass(frozen=True, eq=False)
class State:
    """The live particles of a system, in order of id or of slot."""

    id: NDArray[np.uint64]
    position: NDArray[np.float32]
    velocity: NDArray[np.float32]
    color: NDArray[np.float32]  # RGBA
    age: NDArray[np.float32]
    size: NDArray[np.float32]
    density: NDArray[np.float32] | None = None  # in kg/m³; this and `pressure`, in Pa, are for a Fluid
    pressure: NDArray[np.float32] | None = None
    # Further attributes, by name. It is not a dataclass field, so that every field is an array or None.
    if TYPE_CHECKING:
        attributes: dict[str, NDArray[Any]] = dataclasses.field(default_factory=dict)
    else:
        attributes: dataclasses.InitVar[dict[str, NDArray[Any]] | None] = None

        def __post_init__(self, attributes):
            object.__setattr__(self, "attributes", attributes or {})

    def __len__(self) -> int:
        return len(self.id)


class Reader:
    """Copies live particles to the host. The device packs them, on a CPU straight into the arrays that are returned."""

    def __init__(self, ctx: Context, tiling: Tiling, attributes: Sequence[Attribute]) -> None:
        self._context, self._rows = ctx, Rows(ctx, tiling)
        schema = *STANDARD, *attributes
        self._own = [each.name for each in attributes]
        self._columns = {each.name: Column(each.dtype, each.shape) for each in schema}
        self._gather = EngineVisitor(_gather_source(schema))

    def read(self, run: Run, *, by_id: bool) -> State:
        ctx, storage = self._context, run.storage
        end = storage.clocked_slots if storage.clocked else storage.high_water
        chunks = [self._rows.count(storage, first, min(first + _CHUNK, end)) for first in range(0, end, _CHUNK)]
        is_whole, total = len(chunks) == 1, sum(chunk.live for chunk in chunks)
        in_place = is_whole and ctx.has_zero_copy
        loans = {name: column.lend(ctx, total, in_place=in_place) for name, column in self._columns.items()}
        buffers: dict[str, Buffer] = {}
        if total:
            most = max(chunk.live for chunk in chunks)
            for name, (array, buffer) in loans.items():
                buffers[name] = ctx.empty((most, *array.shape[1:]), array.dtype) if buffer is None else buffer
        # A sorted entry may be missing, and a clocked pool may hide a particle. Such rows are marked by their ages.
        has_gaps = not storage.by_slot or (storage.clocked and storage.has_hidden)
        entries = storage.indices() if total and storage.tiling.group == 1 else None
        done = 0
        for chunk in filter(lambda chunk: chunk.live, chunks):
            rows = self._rows.number(storage, chunk, by_id=by_id and is_whole)
            if has_gaps:
                buffers["age"].fill(-1)
            arguments = {"gather_first": chunk.first, "gather_count": chunk.end - chunk.first, "gather_rows": rows}
            targets = {"gather_entries": entries} | {f"{name}_out": buffer for name, buffer in buffers.items()}
            run.visit(dataclasses.replace(self._gather, arguments=arguments | targets))
            for name, (array, own_buffer) in loans.items():
                if own_buffer is None:
                    buffers[name].read(array[done : done + chunk.live], size=chunk.live)
            done += chunk.live
        ctx.queue.finish()
        arrays = {name: array for name, (array, _) in loans.items()}
        if has_gaps and (arrays["age"] < 0).any():
            arrays = {name: array[arrays["age"] >= 0] for name, array in arrays.items()}
        if by_id and not is_whole and (arrays["id"][1:] < arrays["id"][:-1]).any():
            order = np.argsort(arrays["id"], kind="stable")
            arrays = {name: array.take(order, axis=0) for name, array in arrays.items()}
        own = {name: arrays.pop(name) for name in self._own}
        return State(**arrays, density=own.get("density"), pressure=own.get("pressure"), attributes=own)


def _gather_source(schema: Sequence[Attribute]) -> str:
    """A visitor that copies particles to the rows that rows.cl chose, for `gather_count` slots from `gather_first`."""
    parameters = {"gather_first": "uint ", "gather_count": "uint "}
    parameters |= dict.fromkeys(("gather_rows", "gather_entries"), "global const uint *")
    stores = []
    for name, field, type in ((each.name, each.field, each.type) for each in schema):
        packs = type.lanes == 3  # the host's rows have no padding
        parameters[f"{name}_out"] = f"global {type.name[:-1] if packs else type.name} *"
        stores.append(f"vstore3(p.{field}, row, {name}_out);" if packs else f"{name}_out[row] = p.{field};")
    return "\n".join([
        f"#define VISIT_PARAMETERS {', '.join(type + name for name, type in parameters.items())}",
        f"#define VISIT_ARGUMENTS {', '.join(parameters)}",
        "INLINE void visit(Particle p, VISIT_PARAMETERS) {",
        "if (p.slot - gather_first >= gather_count) return;",
        "uint row = gather_rows[p.slot - gather_first];",
        *stores,
        "}",
        '#include "_output/gather_by_slot.cl"',
        '#include "_output/gather_lanes.cl"' * (len(schema) == len(STANDARD)),
    ])  # fmt: skip


def check_vertex_buffers(run: Run, targets: dict[str, Buffer | None]) -> None:
    capacity = run.storage.capacity
    for name, buffer in targets.items():
        if buffer is None and name != "positions":
            continue
        held = _vertices_held(name, buffer)
        if buffer is None or not hasattr(buffer, "context"):
            raise ArgumentError(f"write_vertices: {name} must be a Buffer, got {type(buffer).__name__}")
        if held < capacity:
            raise ArgumentError(f"write_vertices: {name} has room for {held:,} of the system's {capacity:,} slots")
    if not run.started:  # a buffer of the wrong type must not start the system
        run.check_visitor(Visitor(_VERTICES, arguments=targets), always=True)


def write_vertices(run: Run, targets: dict[str, Buffer | None]) -> None:
    for name, buffer in targets.items():
        if buffer is not None and not (run.storage.clocked and run.storage.clock.size == _vertices_held(name, buffer)):
            buffer.fill(0)
    run.visit(Visitor(_VERTICES, arguments=targets))


def _vertices_held(name: str, buffer: object) -> int:
    return int(getattr(buffer, "nbytes", 0)) // (4 if name == "sizes" else 16)


class Sampler:
    """Keeps the buffer that samples of positions are written to. `with_velocity` follows each with a second row."""

    def __init__(self, *, with_velocity: bool = False) -> None:
        self._defines = {"SAMPLES_VELOCITY": 1} if with_velocity else {}
        self._rows = 1 + with_velocity
        self._buffer: Buffer | None = None
        self._live: LiveSampler | None = None

    def take(self, run: Run, count: int, *, with_radii: bool = False) -> ReadEvent:
        """A live particle's w is 1, and `with_radii` adds half of its size to that."""
        storage = run.storage
        if self._buffer is None or len(self._buffer) != count * self._rows:
            self._buffer = storage.context.empty((count * self._rows, 4), "f4")
        self._buffer.fill(0)
        if self._rows == 1 and any(isinstance(record, Linked) for record in (run.setup.model, *run.setup.emitters)):
            if self._live is None or self._live.sample is not self._buffer:
                self._live = LiveSampler(run, self._buffer)
            self._live.write(run, with_radii=with_radii)
            return self._buffer.read_async()
        lanes = storage.tiling.lanes
        stride = max(-(-storage.whole_high_water // count), 1)
        spacing = -(-stride // lanes) * lanes  # between the batches that are read
        arguments = {"sample": self._buffer, "sample_stride": spacing if stride >= lanes else stride}
        arguments["sample_spacing"] = spacing
        items = -(-storage.whole_high_water // spacing) if storage.by_slot else None
        run.visit(Visitor(_SAMPLE, self._defines | ({"SAMPLES_RADII": 1} if with_radii else {}), arguments), items)
        return self._buffer.read_async()
