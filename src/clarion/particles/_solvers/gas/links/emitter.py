"""The emitter by which particles feed a gas."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from numpy.typing import NDArray

from clarion.errors import ArgumentError
from clarion.particles._emitters.emitters import Emitter, Shape
from clarion.particles._events.linked import Linked, Source, as_any_source
from clarion.particles._output.visitor import Visitor
from clarion.particles.checkpoint import Tree
from clarion.records import Convert, Fraction, NonNegative, Positive, Vector, setting, suggestion
from clarion.types import float32

if TYPE_CHECKING:
    from clarion.particles import System
    from clarion.particles._core.run import Run
    from clarion.particles._core.setup import Setup

_TRAILS = Path(__file__).with_name("trails.cl")
_LARGEST_RADIUS = 32  # in cells; one work-item fills a particle's whole ball


class ParticleEmitter(Emitter, Linked, kind="particles"):
    """Feeds a gas all along the paths of a system's particles, as for smoke trails and burning debris.

    `radius` may be up to 32 cells. A trail thinner than three quarters of a cell is widened to that, and its smoke is
    thinned to match. Trails that overlap do not add up, so more particles give a smoother result and not a thicker one.
    `patchiness` does not affect them.

    For a short flame and a long trail of smoke, list two emitters with different values of `fade`. Advance both systems
    in one `World`.
    """

    source: Annotated[Source, Convert(as_any_source)] = setting(
        default=None, doc="The system whose particles these are. If none is given, its own.", kw_only=False, live=False
    )
    radius: NonNegative = setting(
        default=0.0, doc="Of each trail, in metres. At 0 it is as thin as the grid allows.", span=(0, 1)
    )
    fade: Positive = setting(
        default=math.inf, doc="The age by which a trail has faded away, in seconds.", infinite=True, span=(0.1, 10)
    )
    attribute: str | None = setting(
        default=None, doc="A float attribute of the particles that multiplies their smoke, heat and fuel.", live=False
    )
    inherit: Fraction = setting(
        default=0.0, doc="The share by which the gas takes a passing particle's velocity.", span=(0, 1)
    )

    # It gives no births, and its particles give the place, so these are not settings here.
    rate: ClassVar[float] = 0.0  # type: ignore[misc]
    burst: ClassVar[int] = 0  # type: ignore[misc]
    every: ClassVar[float] = 0.0  # type: ignore[misc]
    pool: ClassVar[int] = 0  # type: ignore[misc]
    lifetime: ClassVar[float] = math.inf  # type: ignore[misc]
    lifetime_spread: ClassVar[float] = 0.0  # type: ignore[misc]
    speed: ClassVar[float] = 0.0  # type: ignore[misc]
    speed_spread: ClassVar[float] = 0.0  # type: ignore[misc]
    angle: ClassVar[float] = 0.0  # type: ignore[misc]
    velocity: ClassVar[Vector] = 0.0, 0.0, 0.0  # type: ignore[misc]
    color: ClassVar[tuple[float, ...]] = 1.0, 1.0, 1.0, 1.0  # type: ignore[misc]
    colors: ClassVar[tuple[tuple[float, ...], ...]] = Emitter.colors  # type: ignore[misc, assignment]
    within: ClassVar[None] = None  # type: ignore[misc]
    delay: ClassVar[float] = 0.0  # type: ignore[misc]
    delay_spread: ClassVar[float] = 0.0  # type: ignore[misc]
    delay_gradient: ClassVar[Vector] = 0.0, 0.0, 0.0  # type: ignore[misc]
    delay_noise: ClassVar[float] = 0.0  # type: ignore[misc]
    delay_noise_size: ClassVar[float] = 1.0  # type: ignore[misc]
    position: ClassVar[Vector] = 0.0, 0.0, 0.0  # type: ignore[misc]
    rotation: ClassVar[Vector] = 0.0, 0.0, 0.0  # type: ignore[misc]
    scale: ClassVar[Vector] = 1.0, 1.0, 1.0  # type: ignore[misc]

    _shape: ClassVar[Shape] = Shape.EVENT  # which has no place of its own

    def emit(self, count: int) -> None:
        raise ArgumentError("emit: a ParticleEmitter gives no births; it only feeds its gas")

    def _check(self, setup: Setup) -> None:
        if not setup.model.has_volume:
            raise ArgumentError(
                f"ParticleEmitter: it feeds a Gas, and this system's model is {type(setup.model).__name__}; "
                'for a trail of particles, use an EventEmitter with on="path"'
            )

    def _check_link(self, target: System) -> None:
        super()._check_link(target)
        source, gas = self._source_for(target) or target, target._run.solver._gas
        if gas and self.radius > _LARGEST_RADIUS * gas.grid.cell:
            raise ArgumentError(
                f"ParticleEmitter.radius: {self.radius:g} m is more than {_LARGEST_RADIUS} cells of {gas.grid.cell:g} m"
            )
        source._update()
        source._run.check_visitor(self._visitor(source._run))

    def _visitor(self, source: Run) -> Visitor:
        if self.attribute is None:
            return Visitor(_TRAILS, {"PARTICLE_STRENGTH": "1.0f"})
        floats = {each.name: each.field for each in source.setup.attributes if each.type == float32}
        if self.attribute not in floats:
            advice = suggestion(self.attribute, floats) if floats else "it has none"
            raise ArgumentError(f"ParticleEmitter.attribute: its source has no float {self.attribute!r}; {advice}")
        return Visitor(_TRAILS, {"PARTICLE_STRENGTH": f"p.{floats[self.attribute]}"})

    def _deposit(self, run: Run, levels: Sequence[float], dt: float) -> None:
        """Queues the trails of the gas's step. They follow from velocities, so nothing is kept between steps."""
        first, last = max(run.time - dt, self.start), min(run.time, self.stop)
        if not self.enabled or last <= first or (gas := run.solver._gas) is None:
            return
        source = run if isinstance(self.source, str | None) else self.source._run
        now = _source_time(source, run, dt)
        source.start()
        visitor = self._visitor(source)
        visitor.arguments = {
            "gas_layout": gas.layout,
            "deposits": gas.deposits,
            "wall_links": gas.wall_links,
            "trail_levels": (*levels, self.inherit),
            "trail": (first - now, last - now, self.radius, 1 / self.fade),
        }
        source.visit(visitor)

    def _settings(self) -> Tree:
        return {name: value for name, value in super()._settings().items() if name != "within"}

    def _dimensions(self) -> Vector:
        return 0.0, 0.0, 0.0

    def _extent(self) -> NDArray[Any] | None:
        return None


def _source_time(source: Run, gas: Run, dt: float) -> float:
    """Returns the time of the source's particles by the gas's clock. The two may take steps of different lengths."""
    if source.solver is gas.solver:  # its own particles move after its grid
        return gas.time - dt
    start, end = gas.kinematics.fractions
    whole = dt / (end - start)  # the seconds of this call of `advance`
    if abs(source.time - gas.time) <= 1.001 * whole:
        return source.time
    return gas.time + (1 - end) * whole  # One has been advanced alone, so take the source to be at the call's end.
