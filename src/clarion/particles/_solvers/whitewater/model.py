"""The settings of whitewater."""

from __future__ import annotations

from collections.abc import Set
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from msgspec import Meta

from clarion.errors import ArgumentError
from clarion.particles._codegen.module import EngineModule, KernelModule
from clarion.particles._core.model import Mode, Model
from clarion.particles._core.solver import Solver
from clarion.particles._events.linked import Linked, Source
from clarion.particles._solvers.liquid.model import Liquid
from clarion.particles._solvers.whitewater.solver import WhitewaterSolver
from clarion.particles._storage.attributes import Attribute
from clarion.records import Convert, Positive, setting
from clarion.types import float4, float32, half, int32, uchar, uint32

if TYPE_CHECKING:
    from clarion.particles._core.setup import Setup

_HERE = Path(__file__).parent
_MODULE = EngineModule(
    _HERE / "kinds.cl",
    "Whitewater",
    uniforms={
        "layout": float32[8],
        **dict.fromkeys(("low", "high", "down", "gravity"), float32[3]),
        **dict.fromkeys(("unit_length", "unit_speed", "lifetime", "diameter", "lead"), float32),
    },
    buffers={"flow": float4, "births": uint32, "total": uint32}
    | {"open": float32, "wall_flags": uchar, "wall_offsets": half, "cell_walls": uint32},
    hooks={"adjust_size": "size_whitewater"},
)
_BIRTHS = EngineModule(
    _HERE / "births.cl", hooks={"count_event_births": "count_whitewater", "spawn_from_event": "spawn_whitewater"}
)
_MOTION = EngineModule(
    _HERE / "motion.cl", hooks={"integrate": "move_whitewater"}, writes_while_moving=True, registers=None
)


def _as_liquid(value: Any) -> Any:
    model = getattr(value, "model", None)
    if isinstance(model, Model) and not isinstance(model, Liquid):
        raise TypeError(f"its model is a {type(model).__name__}, but only a Liquid makes whitewater")
    if not (isinstance(value, str) or isinstance(model, Liquid)):
        raise TypeError("expected the particles.System whose model is the Liquid")
    return value


class Whitewater(Model, Linked, kind="whitewater"):
    """The spray, foam and bubbles of a liquid, which gives it its births, steps, gravity, tank and colliders.

    Spray flies until it falls into the liquid or lands on dry ground. Foam rides the surface and shrinks away. A bubble
    follows the flow, and rises to become foam. Spray and bubbles last about three times as long as foam.

    Births follow Ihmsen et al. (2012). Speeds, times and sizes are measured against the liquid's gravity and the volume
    that its capacity could fill, so a glass and a harbour look alike. A larger capacity gives more and finer particles,
    which cover the same area.

    A `Gravity` in its own system replaces the liquid's. An emitter of its own, with a `lifetime`, can make bubbles from
    a vent, but an `EventEmitter` is refused. The surface renderer uses the first of the appearance's `colors`, and each
    particle's alpha. Caches store `kind` and the size.

    It sees the liquid's colliders through the grid. So it stays up to a cell from a thin wall, and vanishes within two
    cells of a drain. Colliders that its own system lists are exact. It takes 20 bytes for each cell of the liquid's
    grid, and 40 for each particle.
    """

    source: Annotated[Source, Convert(_as_liquid)] = setting(
        doc="The system whose model is the liquid.", kw_only=False, live=False
    )
    amount: Annotated[float, Meta(ge=0, le=1000)] = setting(
        default=1.0, doc="Multiplies the births. A larger capacity gives finer particles instead.", span=(0, 5)
    )
    lifetime: Positive | None = setting(
        default=None, doc="The mean seconds that foam lasts. By default 2 for a cubic metre, and longer for more."
    )

    max_step: ClassVar[float] = 1 / 60  # type: ignore[misc]  # no setting, as it takes its source's steps

    module: ClassVar[KernelModule | None] = _MODULE
    solver: ClassVar[type[Solver]] = WhitewaterSolver
    attributes: ClassVar[tuple[Attribute, ...]] = (Attribute("kind", int32, "0 is spray, 1 foam and 2 a bubble."),)
    default_mode: ClassVar[Mode] = "surface"
    _is_whitewater: ClassVar[bool] = True

    def default_appearance(self) -> dict[str, Any]:
        return {"colors": ("#ffffff",)}

    def _step_modules(self) -> tuple[EngineModule, ...]:
        return super()._step_modules()[0], _BIRTHS, _MOTION

    def _needs(self) -> Set[str]:
        return {"lifetime", "kills", "event_births"}

    def _check(self, setup: Setup) -> None:
        if any(isinstance(each, Linked) for each in setup.emitters):
            raise ArgumentError("emitters: Whitewater takes no EventEmitter; give that a system of its own")
