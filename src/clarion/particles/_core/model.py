"""The base class of models. Code outside a model's own folder reads only what is declared here."""

from __future__ import annotations

from pathlib import Path
from typing import Any, ClassVar, Literal

from clarion.geometry import Bounds
from clarion.particles._codegen.component import Extensible
from clarion.particles._codegen.module import Array, EngineModule
from clarion.particles._codegen.source import ROOT
from clarion.particles._core.solver import Solver
from clarion.particles._storage.attributes import Attribute
from clarion.particles._storage.storage import Storage
from clarion.records import Color, Positive, Record, setting
from clarion.types import float32

Mode = Literal["additive", "opaque", "darts", "surface", "grains"]


_HERE = Path(__file__).parent
_POSITIONS = EngineModule(
    ROOT / "_storage/positions.cl",
    arrays=tuple(Array(name, float32) for name in ("x", "y", "z")),
    hooks={"on_birth": "position_at_birth", "read_motion": "read_position", "write_position": "set_position"},
)
_VELOCITIES = EngineModule(
    ROOT / "_storage/velocities.cl",
    arrays=tuple(Array(name, float32) for name in ("vx", "vy", "vz")),
    hooks={
        "on_birth": "velocity_at_birth",
        "on_load": "load_velocity",
        "on_store": "store_velocity",
        "read_motion": "read_velocity",
        "write_velocity": "set_velocity",
    },
)
_STEP = EngineModule(_HERE / "step.cl")
_INERTIA = EngineModule(_HERE / "inertia.cl", hooks={"integrate": "integrate_forces"})
_ADVECTION = EngineModule(
    _HERE / "advection.cl",
    hooks={"integrate": "integrate_field", "before_visit": "show_field_velocity"},
    registers=None,
)


class Model(Extensible):
    """The law of motion of a system. A subclass may bring its own `module`, `attributes` and `solver`."""

    max_step: Positive = setting(
        default=1 / 60, doc="The longest step that `advance` takes, in seconds.", span=(0.001, 0.05)
    )

    solver: ClassVar[type[Solver]] = Solver
    """The class that queues its steps."""
    attributes: ClassVar[tuple[Attribute, ...]] = ()
    """The attributes that it adds to the standard ones."""
    takes_forces: ClassVar[bool] = True
    """False if its module's `velocity` hook sets the velocity, which is then never stored."""
    takes_fills: ClassVar[bool] = False
    """Whether an emitter's `fill` works. The model then needs a `tank` and a `particle_spacing`."""
    has_volume: ClassVar[bool] = False
    """Whether it keeps smoke, heat and fuel on a grid, which emitters feed and `System.volume` reads.

    Only a built-in solver can.
    """
    can_shard: ClassVar[bool] = False
    """True if its particles never act on each other, so that several devices can share them."""
    default_mode: ClassVar[Mode] = "additive"
    """How it is drawn, unless a `Look` gives a `mode`."""
    resolution_setting: ClassVar[str | None] = None
    """The name of the length setting that a scene shrinks when it is given more particles, if there is one."""
    cost_exponent: ClassVar[float] = 1.0
    """The time that a simulated second takes grows as the count to this power."""
    bytes_per_particle: ClassVar[int] = 64
    """A rough upper bound on the device memory that a particle takes."""

    @property
    def tank(self) -> Bounds | None:
        """The low and high corners of a box that holds its particles, and that cameras frame."""
        return None

    @property
    def particle_spacing(self) -> float | None:
        """The distance between particles at rest, in metres, if they stand for matter that fills space."""
        return None

    @property
    def rest_density(self) -> float | None:
        """The density at rest, in kg/m³, if its particles have a `density` attribute."""
        return None

    @property
    def _smoke_color(self) -> Color:
        """The colour in which its smoke is drawn, if it has a volume."""
        return 1.0, 1.0, 1.0, 1.0

    @property
    def dimensions(self) -> int:
        """The number of dimensions in which its particles move: 3, or 2 if they keep to planes."""
        return 3

    def default_appearance(self) -> dict[str, Any] | None:
        """Returns the `Appearance` settings for a scene that sets no colours of its own."""
        return None

    def default_look(self) -> dict[str, Any]:
        """Returns the `Look` settings for its grains or its surface. They count where a look keeps its defaults."""
        return {}

    def check(self) -> None:
        """Raises an ArgumentError if its settings do not go together."""

    _storage: ClassVar[type[Storage]] = Storage
    _registers_among_colliders: ClassVar[int] = 80
    _modules_among_colliders: ClassVar[tuple[EngineModule, ...]] = ()  # that its step needs only if there are any
    _senses_colliders: ClassVar[bool] = False  # whether its kernels use the colliders' code even if there are none
    _chooses_for_any_look: ClassVar[bool] = True  # if not, a user's Look with no mode is additive, as in Clarion 0.1
    _is_whitewater: ClassVar[bool] = False  # whether it has the attribute `kind`, by which a surface draws it
    _gives_whitewater: ClassVar[bool] = False  # whether it may be the source of a Whitewater
    _is_gridded: ClassVar[bool] = False  # whether its `density` is read from a grid, and its particles lie irregularly
    _moves_bodies: ClassVar[bool] = False  # whether its solver steps rigid bodies, as _bodies/bodies.py describes
    _why_not_finite: ClassVar[str] = "a force or a speed may be huge; lower it, or the model's max_step"

    def _automatic_values(self, record: Record) -> dict[str, float]:
        """Returns what it uses for those settings of the record, itself or an emitter, that may be left unset."""
        return {}

    def _motion_modules(self) -> tuple[EngineModule, ...]:
        """Returns the modules that store its positions and velocities."""
        return (_POSITIONS, _VELOCITIES) if self.takes_forces else (_POSITIONS,)

    def _visit_modules(self) -> tuple[EngineModule, ...]:
        """Returns the further modules that are needed to visit its particles."""
        return () if self.takes_forces else (_ADVECTION,)

    def _step_modules(self) -> tuple[EngineModule, ...]:
        """Returns the further modules that are needed to move its particles."""
        return (_STEP, _INERTIA) if self.takes_forces else (_STEP,)
