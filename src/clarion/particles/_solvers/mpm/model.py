"""The settings of sand, snow and jelly. materials.cl has their laws."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Annotated, Any, ClassVar, NamedTuple

from msgspec import Meta

from clarion.errors import ArgumentError
from clarion.fields.grid import Grid
from clarion.particles._codegen.module import Array, EngineModule, KernelModule
from clarion.particles._codegen.structs import Values
from clarion.particles._core.model import Mode
from clarion.particles._core.solver import Solver
from clarion.particles._forces.forces import EARTH_GRAVITY
from clarion.particles._solvers.mpm.colliders import GridColliders
from clarion.particles._solvers.mpm.solver import MpmSolver
from clarion.particles._solvers.mpm.substeps import ELASTIC, GRANULAR, Contact, Substeps
from clarion.particles._solvers.neighbours.gridded import GriddedModel
from clarion.particles._solvers.neighbours.model import BOX_FIELDS
from clarion.particles._solvers.neighbours.pouring import LAYERS
from clarion.particles._solvers.room import Needs
from clarion.particles._solvers.solids.solids import SOLIDS
from clarion.records import Fraction, NonNegative, Positive, Record, setting
from clarion.types import float8, float32

_HERE = Path(__file__).parent
_MODULE = EngineModule(
    _HERE / "attributes.cl",
    "Continuum",
    parameters=BOX_FIELDS | {"spacing": float32, "density": float32, "constants": float32[8]},
    hooks={"describe": "describe_continuum"},
)
_STRAIN = EngineModule(_HERE / "strain.cl", arrays=(Array("strain", float8),), hooks={"on_birth": "clear_strain"})
_KERNELS = EngineModule(_HERE / "particles.cl", registers=None)

_SAND, _SNOW, _JELLY = range(3)  # as in materials.cl
_MOST_STIFFENING = 2.5  # of packed snow, as in materials.cl
_STRETCHED = 5  # how much stiffer a jelly may be in shear when it is stretched
_SAFETY = 0.85  # of the longest stable substep
_STORED_BYTES = 120  # of a particle, in the storage and the sort

PoissonRatio = Annotated[float, Meta(ge=0, le=0.49)]
_STIFFNESS = "Young's modulus, in Pa. Four times as stiff takes twice as long."
_POISSON = "How nearly it keeps its volume, up to 0.49. Near that it is slow to simulate."


class Moduli(NamedTuple):
    """Lamé's, in Pa."""

    mu: float
    lam: float

    @classmethod
    def of(cls, young: float, poisson: float) -> Moduli:
        return cls(young / (2 + 2 * poisson), young * poisson / ((1 + poisson) * (1 - 2 * poisson)))

    @property
    def bulk(self) -> float:
        return self.lam + 2 * self.mu / 3


class Continuum(GriddedModel):
    """Solid matter in a tank, by the moving least squares material point method."""

    wall_friction: NonNegative = setting(
        default=0.7, doc="Coulomb's coefficient on the tank, and the least on any collider.", span=(0, 2)
    )
    max_substeps: Annotated[int, Meta(ge=1, le=10**6)] = setting(
        default=2000, doc="In `max_step`. A stiffness that needs more is refused.", span=(1, 5000)
    )

    module: ClassVar[KernelModule | None] = _MODULE
    solver: ClassVar[type[Solver]] = MpmSolver
    default_mode: ClassVar[Mode] = "grains"
    cost_exponent: ClassVar[float] = 4 / 3  # finer matter takes more substeps
    bytes_per_particle: ClassVar[int] = 360
    _modules_among_colliders: ClassVar[tuple[EngineModule, ...]] = (SOLIDS,)

    def check(self) -> None:
        super().check()
        if (needed := math.ceil(self.max_step / self._stable_substep())) > self.max_substeps:
            raise ArgumentError(
                f"{type(self).__name__}: it needs {needed:,} substeps in each max_step, and max_substeps is "
                f"{self.max_substeps:,}; raise that or the spacing, or lower its stiffness{self._other_costs}"
            )

    _other_costs: ClassVar[str] = ""
    _contact: ClassVar[Contact] = GRANULAR

    def _height(self) -> float:
        return self.bounds[1][2] - self.bounds[0][2]

    def _full_weight(self) -> float:
        """Returns the pressure under a full tank on Earth. A stiffness in proportion looks alike at any size."""
        return self.density * EARTH_GRAVITY * self._height()

    def _constants(self) -> tuple[float, ...]:
        """Returns the six numbers of a Material in materials.cl."""
        raise NotImplementedError

    def _stable_substep(self) -> float:
        """Returns the longest substep, in seconds."""
        raise NotImplementedError

    def _clumps(self) -> tuple[float, float]:
        """Returns the two numbers of clumps.cl."""
        return 0.0, 0.0

    def _substep_for(self, mu: float, lam: float, viscosity: float = 0.0) -> float:
        """The quickest vibration is a lone particle's swelling (Sun et al. 2020). Viscosity shortens it further."""
        inertia = self.density * (2 * self.spacing) ** 2
        stiff, viscous = (2 * mu + 3 * lam) / inertia, 2 * viscosity / inertia
        return _SAFETY / (viscous + math.sqrt(viscous**2 + stiff))

    def _motion_modules(self) -> tuple[EngineModule, ...]:
        return *super()._motion_modules(), _STRAIN

    def _step_modules(self) -> tuple[EngineModule, ...]:
        return _KERNELS, LAYERS

    def _values(self) -> Values:
        return {**super()._values(), "constants": (*self._constants(), *self._clumps())}

    def _needs_at(self, spacing: float) -> Needs:
        cell_bytes = 2 * Substeps.bytes_per_node + GridColliders.bytes_per_cell + 4
        return Needs(
            Grid.covering(self.bounds, 2 * spacing), cell_bytes, 32, _STORED_BYTES + Substeps.bytes_per_particle
        )


class Sand(Continuum, kind="sand"):
    """Grains that pour, pile up and come to rest. Its defaults are those of dry sand.

    It follows Drucker and Prager's law, and finds its own packing however it is poured. In a tank 1 m high, the default
    `stiffness` is 630,000 Pa. Sand and snow give back half of the work that strains them, so they hardly bounce.

    A pile at rest is exactly still. Grains at its surface stay put below the speed that gravity gives in one substep,
    which is a few millimetres a second. A pile under ten cells high spreads about a sixth too little.

    For sand, snow and jelly alike, `State.pressure` is in Pa, and `State.density` is that of the particles round each
    one. A sudden, huge force is limited for three steps, until the substeps have caught up with it. Material that
    reaches 30 times its density raises a `SimulationError`.
    """

    density: Positive = setting(default=1600.0, doc="Of a pile, in kg/m³.", span=(100, 5000))
    friction_angle: Annotated[float, Meta(ge=0, le=60)] = setting(
        default=32.0, doc="The steepest slope at which it rests, in degrees.", span=(0, 60)
    )
    cohesion: NonNegative = setting(
        default=0.0, doc="Its strength in shear under no load, in Pa. Damp sand has 500 to 2,000.", span=(0, 5000)
    )
    stiffness: Positive | None = setting(
        default=None, doc=f"{_STIFFNESS} Unset, a full tank would settle by about 1%.", span=(1e4, 1e7)
    )

    def default_appearance(self) -> dict[str, Any]:
        return {"colors": ("#d9b681", "#e0bf8b"), "color_by": "random"}

    def _automatic_values(self, record: Record) -> dict[str, float]:
        return {"stiffness": self._young()}

    def _young(self) -> float:
        return self.stiffness or 40 * self._full_weight()

    def _moduli(self) -> Moduli:
        return Moduli.of(self._young(), 0.25)

    def _constants(self) -> tuple[float, ...]:
        """The cone is fitted to simple shear, so that a slope rests at the friction angle."""
        moduli, friction = self._moduli(), math.tan(math.radians(self.friction_angle))
        shear, stretch = math.sqrt(2) * moduli.mu, self.cohesion / (moduli.bulk * max(friction, 0.5))
        return _SAND, *moduli, friction * moduli.bulk / shear, self.cohesion / shear, stretch

    def _stable_substep(self) -> float:
        return self._substep_for(*self._moduli())


class Snow(Continuum, kind="snow"):
    """Snow that packs, breaks into clumps and crumbles to powder. Its defaults are those of Stomakhin et al. (2013)."""

    density: Positive = setting(default=400.0, doc="Before it is packed, in kg/m³.", span=(50, 900))
    stiffness: Positive = setting(default=1.4e5, doc=_STIFFNESS, span=(1e4, 1e6))
    critical_compression: Annotated[float, Meta(ge=0, le=0.5)] = setting(
        default=0.025, doc="The share by which it may be squeezed before it packs.", span=(0, 0.1)
    )
    critical_stretch: Annotated[float, Meta(ge=0, le=0.2)] = setting(
        default=0.0075, doc="The share by which it may be stretched before it breaks.", span=(0, 0.05)
    )
    hardening: Annotated[float, Meta(ge=0, le=100)] = setting(
        default=10.0, doc="How quickly packing strengthens it. Icy snow has much, and slush little.", span=(0, 30)
    )
    lumpiness: Fraction = setting(
        default=0.7, doc="How firmly it is born packed in clumps. At 0 it is even, and bursts to powder.", span=(0, 1)
    )
    clump_size: Positive | None = setting(default=None, doc="In metres. Unset, it is 12 spacings.", span=(0.01, 1))

    def default_appearance(self) -> dict[str, Any]:
        return {"colors": ("#eaedf2",)}

    def default_look(self) -> dict[str, Any]:
        return {"softness": 1.0}

    def _constants(self) -> tuple[float, ...]:
        limits = -math.log1p(-self.critical_compression), math.log1p(self.critical_stretch)
        return _SNOW, *Moduli.of(self.stiffness, 0.2), *limits, self.hardening

    def _automatic_values(self, record: Record) -> dict[str, float]:
        return {"clump_size": 1 / self._clumps()[1]}

    def _clumps(self) -> tuple[float, float]:
        return self.lumpiness, 1 / (self.clump_size or 12 * self.spacing)

    def _stable_substep(self) -> float:
        return self._substep_for(*Moduli.of(self.stiffness * (_MOST_STIFFENING if self.hardening else 1), 0.2))


class Jelly(Continuum, kind="jelly"):
    """A soft solid that wobbles, and springs back to its shape.

    It is neo-Hookean. In a tank 1 m high, the default `stiffness` is 39,000 Pa.

    It may rest up to a spacing off a wall, and a hard blow from a small collider can dent it. Near three times its
    length it stretches for good, and then tears. A finer spacing helps it to recover from being squashed.
    """

    stiffness: Positive | None = setting(
        default=None, doc=f"{_STIFFNESS} Unset, it grows with the tank's height.", span=(1e3, 1e6)
    )
    poisson_ratio: PoissonRatio = setting(default=0.35, doc=_POISSON, span=(0, 0.49))
    viscosity: NonNegative | None = setting(
        default=None, doc="In Pa s. Unset, a wobble dies away in a few seconds.", span=(0, 200)
    )

    default_mode: ClassVar[Mode] = "surface"
    _other_costs: ClassVar[str] = ", poisson_ratio or viscosity"
    _contact: ClassVar[Contact] = ELASTIC

    def default_appearance(self) -> dict[str, Any]:
        return {"colors": ("#d81830", "#ff6070"), "color_by": "speed", "speed_range": (0, 4)}

    def default_look(self) -> dict[str, Any]:
        return {"liquid": "#f02838", "clarity": 0.07 * math.dist(*self.bounds), "opacity": 0.12, "whitening": 0.0}

    def _automatic_values(self, record: Record) -> dict[str, float]:
        return {"stiffness": self._young(), "viscosity": self._material()[2]}

    def _young(self) -> float:
        return self.stiffness or 4 * self._full_weight()

    def _material(self) -> tuple[float, float, float]:
        """Returns Lamé's moduli and the viscosity."""
        young = self._young()
        usual = 0.004 * math.sqrt(young * self.density) * self._height()
        return *Moduli.of(young, self.poisson_ratio), usual if self.viscosity is None else self.viscosity

    def _constants(self) -> tuple[float, ...]:
        return _JELLY, *self._material(), 0.0, 0.0

    def _stable_substep(self) -> float:
        mu, lam, viscosity = self._material()
        return self._substep_for(_STRETCHED * mu, lam, viscosity)
