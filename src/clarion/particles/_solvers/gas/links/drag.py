"""The force by which a gas carries another system's particles."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, cast

from clarion.errors import ArgumentError
from clarion.particles._codegen.module import EngineModule, KernelModule
from clarion.particles._codegen.structs import Values
from clarion.particles._core.model import Model
from clarion.particles._events.linked import Linked, Source
from clarion.particles._forces.forces import Force
from clarion.particles.volumes.grid import GasGrid, gas_grid_of
from clarion.records import Convert, NonNegative, setting
from clarion.types import float4, float32

if TYPE_CHECKING:
    from clarion import Buffer
    from clarion.particles import System
    from clarion.particles._codegen.uploads import Uploads
    from clarion.particles._solvers.gas.solver import GasSolver

_MODULE = EngineModule(
    Path(__file__).with_name("drag.cl"),
    "GasDrag",
    parameters={"layout": float32[16], "drag": float32},
    buffers={"velocity": float4},
    hooks={"add_forces": "add_gas_drag"},
    registers=64,
)
_NO_LAYOUT: tuple[float, ...] = (0.0,) * 16


def _as_gas(value: Any) -> Any:
    model = getattr(value, "model", None)
    if isinstance(model, Model) and not model.has_volume:
        raise TypeError(f"its model is a {type(model).__name__}, not a Gas")
    if not isinstance(value, str) and not isinstance(model, Model):
        raise TypeError("expected the particles.System whose model is the Gas")
    return value


class GasDrag(Force, Linked, kind="gas-drag"):
    """A gas's moving air: draws each particle's velocity towards the gas's at its place, as embers are carried.

    Outside the gas's bounds, the air has the gas's wind. Advance both systems in one `World`.
    """

    source: Annotated[Source, Convert(_as_gas)] = setting(
        doc="The system whose model is the gas.", kw_only=False, live=False
    )
    drag: NonNegative = setting(default=5.0, doc="How quickly particles follow, in 1/s.", span=(0, 50))

    module: ClassVar[KernelModule | None] = _MODULE
    _gives_way: ClassVar[bool] = True

    _layout = _NO_LAYOUT  # as it was last packed

    @property
    def _gas(self) -> GasGrid | None:
        return None if isinstance(self.source, str | None) else gas_grid_of(self.source)

    def _check_link(self, target: System) -> None:
        super()._check_link(target)
        if self.source is target:
            raise ArgumentError("GasDrag.source: a gas carries its own particles already; set its particle_drag")
        if not isinstance(self.source, str | None):  # Riders may step first, and must not meet the last step's wind.
            self.source._update()
            cast("GasSolver", self.source._run.solver)._follow_settings()

    def _buffers(self, uploads: Uploads) -> Sequence[Buffer | None]:
        return [gas.velocity if (gas := self._gas) else None]

    def _values(self) -> Values:
        return {"layout": self._layout, "drag": self.drag}

    def _packed(self) -> bytes:
        """The gas's wind and grid may change, although nothing is assigned to this record."""
        if (layout := gas.layout if (gas := self._gas) else _NO_LAYOUT) != self._layout:
            self._layout, self._last_packed = layout, Force._last_packed
        return super()._packed()
