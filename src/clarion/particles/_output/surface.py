"""Hands a system's particles to the mesher, and reads the mesh to the host."""

from __future__ import annotations

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

from clarion.errors import ArgumentError
from clarion.fields.meshing import Mesher, Meshing
from clarion.geometry import Mesh
from clarion.geometry.inspection import adopted_mesh
from clarion.particles._output.columns import Column
from clarion.particles._output.visitor import Visitor

if TYPE_CHECKING:
    from clarion.fields.meshing.mesher import DeviceMesh
    from clarion.particles._core.model import Model
    from clarion.particles._core.run import Run

_GATHER = Path(__file__).with_name("surface.cl")


def spacing_of(model: Model) -> float:
    if model.particle_spacing is None:
        raise ArgumentError(f"surface: {type(model).__name__} is no liquid, as it has no particle_spacing")
    return model.particle_spacing


class Surfacer:
    """Keeps a mesher that has room for the slots in use."""

    def __init__(self) -> None:
        self._mesher: Mesher | None = None
        self._columns: dict[str, Column] = {}

    def read(self, run: Run, settings: Meshing) -> Mesh | None:
        if (built := self.build(run, settings)) is None:
            return None
        arrays: dict[str, Any] = {}
        for name, (buffer, rows) in built.items():
            column = self._columns.setdefault(name, Column(buffer.dtype, buffer.shape[1:]))
            arrays[name] = buffer.read(column.lend(buffer.context, rows, in_place=False)[0], size=rows)
        return adopted_mesh(**arrays)

    def build(self, run: Run, settings: Meshing) -> DeviceMesh | None:
        storage, model = run.storage, run.setup.model
        count = storage.clocked_slots if storage.clocked else storage.high_water
        if not count:
            return None
        # The mesher's capacity orders its sums, so it must follow from the state alone, and not from earlier calls.
        capacity = min(1 << (count - 1).bit_length(), max(storage.capacity, count))
        if self._mesher is None or self._mesher.capacity != capacity:
            self._mesher = None  # frees its memory first
            self._mesher = Mesher(storage.context, capacity)
        mesher = self._mesher
        mesher.positions.fill(math.nan, size=count)
        arguments = {"surface_positions": mesher.positions, "surface_velocities": mesher.velocities}
        run.visit(Visitor(_GATHER, arguments=arguments))
        return mesher.build(count, spacing_of(model), model.tank, settings)
