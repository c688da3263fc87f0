"""The settings of a flock, and its solver."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any, ClassVar

from clarion.geometry import Bounds
from clarion.particles._codegen.module import EngineModule, KernelModule
from clarion.particles._codegen.structs import Values
from clarion.particles._core.model import Mode
from clarion.particles._core.solver import Solver, Step
from clarion.particles._solvers.neighbours.model import BOX_FIELDS, NeighbourModel
from clarion.particles._solvers.neighbours.solver import NeighbourSolver, Substep
from clarion.records import Fraction, NonNegative, Positive, Vector, setting
from clarion.types import float32, uint32

_PLAIN = "radius", "separation", "alignment", "cohesion", "avoidance", "avoid_distance", "min_speed", "max_speed"
_MODULE = EngineModule(
    None,
    "Flock",
    parameters={
        **BOX_FIELDS,
        **dict.fromkeys((*_PLAIN, "personal_space", "seeking"), float32),
        "goal": float32[3],
        "wrap": uint32,
        "planar": uint32,
    },
)
_KERNELS = EngineModule(Path(__file__).with_name("flock.cl"), registers=None)


class BoidSolver(NeighbourSolver):
    def _move(self, step: Step, substeps: Iterable[Substep]) -> None:
        program = step.program
        for substep in substeps:
            neighbours = self._sort()
            self._over_entries(program.gather_motions)(*self._storage.arrays.values(), *neighbours, None, None)
            self._over_entries(program.move_flock)(*step.arguments, *neighbours, substep, step.slots, self._fastest)


class Flock(NeighbourModel, kind="flock"):
    """Boids. Each rule asks for a change of velocity, and its weight is the rate, per second, of applying that.

    Forces are added after the rules, and the speed is then kept between `min_speed` and `max_speed`. A flock takes no
    substeps.

    A boid sees all round, and across the join if the box has `wrap`. Each side of such a box must be at least twice
    `radius`. A boid with thousands in sight steers by a sample of them. It does not see a collider with `kill`. If it
    fails to avoid a collider, it meets it with that collider's `bounce` and `friction`.
    """

    bounds: Bounds = setting(
        default=((-10.0, -10.0, -10.0), (10.0, 10.0, 10.0)), doc="The corners of its box, in metres.", span=(-50, 50)
    )
    radius: Positive = setting(default=1.0, doc="How far a boid sees, in metres.", span=(0.05, 5))
    personal_space: Fraction = setting(default=0.5, doc="The share of `radius` that it keeps clear.", span=(0, 1))
    separation: NonNegative = setting(default=2.0, doc="Away from those in its personal space.", span=(0, 10))
    alignment: NonNegative = setting(default=3.0, doc="Towards its neighbours' mean velocity.", span=(0, 10))
    cohesion: NonNegative = setting(default=2.0, doc="Towards their centre.", span=(0, 10))
    goal: Vector | None = setting(default=None, doc="A point that all head for.", span=(-50, 50))
    seeking: float = setting(default=0.5, doc="Towards `goal`, or away if negative.", span=(-5, 5))
    avoidance: NonNegative = setting(default=8.0, doc="Away from colliders and walls.", span=(0, 30))
    avoid_distance: Positive = setting(default=2.0, doc="From which it sees them, in metres.", span=(0.05, 10))
    min_speed: NonNegative = setting(default=2.0, doc="In m/s; `max_speed` overrules it.", span=(0, 20))
    max_speed: Positive = setting(default=4.0, doc="In m/s.", span=(0.1, 20))
    wrap: bool = setting(default=False, doc="Joins opposite sides of `bounds`, in place of walls.")
    planar: bool = setting(default=False, doc="Keeps each boid at its own height, for a flock in 2D.")

    module: ClassVar[KernelModule | None] = _MODULE
    solver: ClassVar[type[Solver]] = BoidSolver
    default_mode: ClassVar[Mode] = "darts"
    resolution_setting: ClassVar[str | None] = "radius"
    _chooses_for_any_look: ClassVar[bool] = False

    @property
    def dimensions(self) -> int:
        return 2 if self.planar else 3

    def default_appearance(self) -> dict[str, Any]:
        speeds = min(self.min_speed, self.max_speed), self.max_speed
        return {"colors": ("#3878f0", "#40d8d0", "#fff0b0"), "color_by": "speed", "speed_range": speeds}

    def _step_modules(self) -> tuple[EngineModule, ...]:
        return (_KERNELS,)

    def _grid(self) -> tuple[float, Bounds, tuple[bool, bool, bool]]:
        return self.radius, self.bounds, (self.wrap, self.wrap, self.wrap and not self.planar)

    def _values(self) -> Values:
        return (
            {**super()._values()}
            | {name: getattr(self, name) for name in _PLAIN}
            | {"personal_space": max(self.personal_space, 1e-9) * self.radius, "goal": self.goal or (0.0, 0.0, 0.0)}
            | {"seeking": self.seeking if self.goal else 0.0, "wrap": int(self.wrap), "planar": int(self.planar)}
        )
