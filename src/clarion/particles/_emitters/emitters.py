"""Where, when and how particles are born."""

from __future__ import annotations

import copy
import enum
import math
import operator
import weakref
from collections.abc import Hashable, Set
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from clarion.errors import ArgumentError
from clarion.particles._codegen.module import EngineModule, Instance, KernelModule
from clarion.particles._codegen.structs import Layout, Values
from clarion.particles._colliders.colliders import Sides
from clarion.particles._core.arc import arc_between, packed_frames
from clarion.particles._emitters.hose_supply import HoseSupply, Refills
from clarion.particles._output.appearance import _as_colors
from clarion.particles._regions.region import Limited, Within
from clarion.particles.placement import Matrix, Placed
from clarion.records import Color, Convert, Converted, Count, Fraction, NonNegative, Positive, Vector, checked, setting
from clarion.types import float32, uint32

if TYPE_CHECKING:
    from clarion.particles import System
    from clarion.particles._core.setup import Setup
    from clarion.particles._emitters.requests import Requests

# Every live system, by id. Their lists change without notice, so an emitter must look for those that list it.
LIVE_SYSTEMS: weakref.WeakValueDictionary[int, System] = weakref.WeakValueDictionary()

Degrees = Annotated[float, Meta(ge=0, le=180)]
Level = Annotated[float, Meta(ge=0, le=1000)]
Rate = Annotated[float, Meta(ge=0, le=1e15)]


_HERE = Path(__file__).parent
_FRAMES = {"frames": float32[27]}
_SPAWNING = {
    **dict.fromkeys(("births", "burst"), uint32),
    **dict.fromkeys(("burst_at", "first_at", "birth_gap"), float32),
    **dict.fromkeys(("sites", "first_site"), uint32),
    "site_rise": float32,
    **dict.fromkeys(("pool", "pool_end", "table_start"), uint32),
}
EMITTER = EngineModule(
    None,
    "Emitter",
    parameters={
        "shape": uint32,
        "dimensions": float32[3],
        **dict.fromkeys(("lifetime", "lifetime_spread", "speed", "speed_spread", "cone_height"), float32),
        "velocity": float32[3],
        "inherit": float32,
        "color": float32[4],
        "enabled": uint32,
        "option_words": uint32,
    },
    uniforms=_FRAMES | _SPAWNING,
)
_FRAMES_LAYOUT, SPAWNING_LAYOUT = Layout(_FRAMES), Layout(_SPAWNING)
BIRTHS = EngineModule(_HERE / "births.cl")
POOL_VELOCITY = EngineModule(_HERE / "pool_velocity.cl")
HOLDING = EngineModule(
    _HERE / "options/holding.cl",
    hooks={"before_move": "hold_until_release", "before_visit": "show_held_at_rest"},
    writes_while_moving=True,
)


def sampler(file: str, function: str) -> EngineModule:
    """Returns the module of a shape that is compiled only if a system has such an emitter."""
    return EngineModule(_HERE / file, hooks={"sample_shape": function}, registers=64)


def _option(file: str, function: str) -> EngineModule:
    return EngineModule(_HERE / "options" / file, hooks={"adjust_birth": function}, registers=64)


_WITHIN = _option("within.cl", "keep_within")
_RANDOM_COLORS = _option("random_colors.cl", "tint_at_random")
_DELAYS = _option("delays.cl", "delay_release")
_OPTION_WORDS = 3  # one for each of those, at the start of the table of an emitter that uses any
_OPTION_SETTINGS = frozenset(("within", "colors", "delay", "delay_spread", "delay_gradient", "delay_noise"))


class Shape(enum.IntEnum):
    """The samplers in emitters.cl."""

    BALL = 0
    DISC = 1
    BOX = 2
    VERTICES = 3
    SURFACE = 4
    PICTURE = 5
    SHELL = 6
    RING = 7
    EVENT = 8


def packed_color(rgba: Any) -> NDArray[np.uint32]:
    """Packs RGBA colours in 0..1, along the last axis, into one byte a channel."""
    return np.ascontiguousarray(np.rint(np.multiply(rgba, 255)), "u1").view("<u4")[..., 0]


@lru_cache(256)
def _packed_once(rgba: tuple[float, ...]) -> int:
    return int(packed_color(rgba))


@lru_cache(256)
def _product(color: tuple[float, ...], other: tuple[float, ...]) -> tuple[float, ...]:
    return tuple(map(operator.mul, color, other))


class Emitter(Limited, Placed):
    """A source of particles. `rate`, `burst` and `pool` may be combined.

    The births of a `rate` are spread within each step, so a fast or moving emitter leaves no bands. A `pool` keeps its
    slots, so call `System.reset` after changing its size.

    **Motion.** A new `position`, `rotation`, `scale` or 4x4 `transform` is reached over the whole of the next `step` or
    `advance`. Before a system's first step or read, a change only puts the emitter in place. With `inherit`, that first
    change counts as motion too, unless you call `teleport`.

    `inherit` uses the velocity of the point that the particle leaves, which includes turning, scaling and deforming. A
    pool inherits the velocity that its emitter has in the first step. In a scene, keyframes start after the `warm_up`,
    so there is no velocity to inherit during it. A burst on the first frame has a `start` equal to the `warm_up`.

    **Scale.** An uneven scale or a shear gives the same particles as a shape that was modelled that way. Births are
    even by length, area or volume in the world, and directions stay perpendicular to the surface. `speed`, `angle` and
    `velocity` are not scaled. A mirrored mesh keeps its outside. A scale may change sign, but cannot be set to zero.

    **Delays.** Forces, colliders and rules ignore a delayed particle. It leaves with its birth velocity, at the exact
    time within a step. A `pool` with a `lifetime` starts with its particles spread over their delay and life, so that
    it respawns steadily.

    **Fills.** `fill` puts particles on a lattice at rest density, with the emitter's `velocity`, `color`, `lifetime`
    and `lifetime_spread`. It uses neither a mesh's colours nor its mask. The lattice is centred on the shape and turns
    with it, so a box whose sides are whole spacings is filled exactly. Sites outside the tank, in a collider or beyond
    the capacity are counted in `System.dropped`, which is an estimate for a very large ball or mesh. Positions given to
    `System.add` are left out in the same way.
    """

    rate: Rate = setting(default=0.0, doc="Births a second.", span=(0, 1e6))
    burst: Count = setting(default=0, doc="Births all at once, at `start`.", span=(0, 1e6))
    every: NonNegative = setting(default=0.0, doc="Seconds between bursts; 0 for a single one.", span=(0, 10))
    pool: Count = setting(
        default=0, doc="Particles that exist from the start, and are born again when they die.", live=False
    )
    start: NonNegative = setting(default=0.0, doc="When `rate` and `burst` begin, in seconds.", span=(0, 10))
    stop: NonNegative = setting(default=math.inf, doc="When they end, in seconds.", infinite=True, span=(0, 10))
    enabled: bool = setting(default=True, doc="While false, nothing is born here.")
    lifetime: Positive = setting(default=math.inf, doc="In seconds.", infinite=True, span=(0.1, 30))
    lifetime_spread: Fraction = setting(default=0.0, doc="Lifetimes vary by this share, either way.", span=(0, 1))
    speed: float = setting(default=0.0, doc="Along the shape's direction, in m/s.", span=(0, 20))
    speed_spread: Fraction = setting(default=0.0, doc="Speeds vary by this share, either way.", span=(0, 1))
    angle: Degrees = setting(
        default=0.0, doc="Directions stray from the shape's by up to this many degrees.", span=(0, 180)
    )
    velocity: Vector = setting(
        default=(0.0, 0.0, 0.0), doc="Added to each birth's, in the world's axes, in m/s.", span=(-20, 20)
    )
    inherit: float = setting(default=0.0, doc="The share of the emitter's own velocity that births take.", span=(0, 1))
    color: Color = setting(default=(1.0, 1.0, 1.0, 1.0), doc="Multiplies the colours of a mesh or a picture.")
    colors: Annotated[Converted[tuple[tuple[float, ...] | str, ...]], Convert(_as_colors)] = setting(
        default=((1.0, 1.0, 1.0, 1.0),), doc="Each birth takes a random place along these stops. It multiplies `color`."
    )
    within: Within = setting(default=None, doc="A region. The births that would fall outside it do not happen.")
    delay: NonNegative = setting(
        default=0.0, doc="Seconds for which a newborn stays put, and does not age.", span=(0, 10)
    )
    delay_spread: NonNegative = setting(default=0.0, doc="Adds up to this many seconds, at random.", span=(0, 5))
    delay_gradient: Vector = setting(
        default=(0.0, 0.0, 0.0),
        doc="Adds seconds for each metre along the world's axes, from the end of the shape that leaves first.",
        span=(-5, 5),
    )
    delay_noise: NonNegative = setting(
        default=0.0, doc="Adds up to this many seconds in smooth patches, which makes a front ragged.", span=(0, 5)
    )
    delay_noise_size: Positive = setting(default=0.25, doc="The width of those patches, in metres.", span=(0.01, 5))
    smoke: Level | None = setting(
        default=None, doc="The density of smoke that it keeps up in a gas. Unset, 1, or 0 with `fuel`.", span=(0, 5)
    )
    heat: Annotated[float, Meta(ge=0, le=1e4)] | None = setting(
        default=None,
        doc="The kelvins by which it warms a gas. Unset, 100, or enough to light its `fuel`.",
        span=(0, 2000),
    )
    fuel: Level = setting(default=0.0, doc="The fuel that it keeps up in a gas; 1 makes a fire.", span=(0, 5))

    _shape: ClassVar[Shape]
    _may_flatten: ClassVar[bool] = True
    _module: ClassVar[KernelModule | None] = EMITTER
    _sampler: ClassVar[EngineModule | None] = None

    # Each system keeps its own count of the births that it owes. These two are for a system that lists it later.
    _asked = 0  # the total of all calls of `emit`
    _delivered = 0  # `_asked`, as it was when any system last served a burst

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name in _OPTION_SETTINGS:
            vars(self).pop("_options", None)

    def __getstate__(self) -> dict[str, Any]:
        """Leaves its kernel modules out of a copy or a pickle. They are known by their identity."""
        return {name: value for name, value in vars(self).items() if name != "_options"}

    def emit(self, count: int) -> None:
        """Asks each system that has this emitter for a burst at the start of its next step."""
        count = checked("emit: count", Count, count)
        for requests in self._requests_in_systems():
            requests.add_burst(self, count)
        self._asked += count
        self._mark_changed()

    def _requests_in_systems(self) -> list[Requests]:
        """Returns its `Requests` in each system that lists it now, and creates any that are missing."""
        return [each._requests_of(self) for each in self._systems()]

    def _systems(self) -> list[System]:
        """Returns the systems that list it now."""
        systems = [reference() for reference in LIVE_SYSTEMS.valuerefs()]  # a snapshot, which is safe with threads
        return [each for each in systems if each is not None and each._lists(self)]

    def _instances(self, field: str) -> list[Instance]:
        """Its parameters are in no field, so it lists only further modules."""
        return [Instance(each) for each in (self._sampler, *self._options) if each]

    def _program_key(self) -> Hashable:
        return self._sampler, self._options, self._gas_setting()

    def _gas_setting(self) -> str | None:
        """Returns the name of a setting that it has and that only a gas can take."""
        return "fuel" if self.fuel else "smoke" if self.smoke else "heat" if self.heat else None

    def _check(self, setup: Setup) -> None:
        if (name := self._gas_setting()) and not setup.model.has_volume:
            raise ArgumentError(
                f"{type(self).__name__}.{name}: only a Gas takes smoke, heat and fuel, and this system's model is "
                f"{type(setup.model).__name__}"
            )
        if self._delays() and not setup.model._storage.by_slot:
            raise ArgumentError(
                f"{type(self).__name__}.delay: {type(setup.model).__name__} cannot hold a particle still among its "
                "neighbours; leave the delay, and its spread, gradient and noise, at 0"
            )

    def _values(self) -> Values:
        return {
            "shape": int(self._shape),
            "dimensions": self._dimensions(),
            "lifetime": self.lifetime,
            "lifetime_spread": self.lifetime_spread,
            "speed": self.speed,
            "speed_spread": self.speed_spread,
            "cone_height": 1 - math.cos(math.radians(self.angle)),
            "velocity": self.velocity,
            "inherit": self.inherit,
            "color": self._tint(),
            "enabled": int(self._gives_births()),
            "option_words": _OPTION_WORDS if self._options else 0,
        }

    def _dimensions(self) -> Any:
        """Returns the three numbers that size the shape in emitters.cl."""
        raise NotImplementedError

    def _motion(self, start: Matrix, end: Matrix) -> bytes:
        return _FRAMES_LAYOUT.pack({"frames": packed_frames(start, end, arc_between(start, end))})

    def _gives_births(self) -> bool:
        return self.enabled

    def _delays(self) -> bool:
        return bool(self.delay or self.delay_spread or self.delay_noise or any(self.delay_gradient))

    def _least_along(self, direction: NDArray[np.float64]) -> float:
        """Returns the least dot product of a vector with any point of its shape, in its own space."""
        extent = self._extent()
        return 0.0 if extent is None else float((extent * direction).min(axis=0).sum())

    @cached_property
    def _options(self) -> tuple[EngineModule, ...]:
        """The modules of the options that it uses. Each step asks for them, so they are kept until one is set."""
        uses = (_WITHIN, self.within), (_RANDOM_COLORS, len(self.colors) > 1), (_DELAYS, self._delays())
        return tuple(module for module, is_used in uses if is_used)

    def _needs(self) -> Set[str]:
        """A pool that loses or holds back a birth falls out of step, so it needs stored ages as if it were killed."""
        if self._delays():
            return super()._needs() | {"held", "kills"}
        return super()._needs() | ({"kills"} if self.within else set())

    def _tint(self) -> tuple[float, ...]:
        """Returns the colour that multiplies that of every birth."""
        return _product(self.color, self.colors[0] if len(self.colors) == 1 else (1.0, 1.0, 1.0, 1.0))

    def _has_own_colors(self) -> bool:
        return False

    def _shared_color(self) -> int | None:
        """Returns the packed colour of its births, or None if their colours vary."""
        return None if self._has_own_colors() or len(self.colors) > 1 else _packed_once(self._tint())


class Fillable(Emitter):
    """An emitter with an inside."""

    fill: bool = setting(default=False, doc="Fills it with fluid at rest density, once, at `start`.", live=False)


class _Round(Emitter):
    _shape: ClassVar[Shape] = Shape.BALL

    def _radii(self) -> tuple[float, float]:
        return 0.0, 0.0

    def _dimensions(self) -> Vector:
        inner, outer = self._radii()
        return outer, inner / outer if outer else 0.0, 0.0

    def _extent(self) -> NDArray[Any]:
        radius = self._radii()[1]
        return np.outer([-1, 1], [radius, radius, radius if self._shape in (Shape.BALL, Shape.SHELL) else 0])

    def _least_along(self, direction: NDArray[np.float64]) -> float:
        return -float(np.linalg.norm(self._extent()[1] * direction))


class PointEmitter(_Round, kind="point"):
    """A point that throws particles in every direction."""


class _Solid(_Round):
    radius: NonNegative = setting(default=0.5, doc="In metres.", span=(0, 10))

    def _radii(self) -> tuple[float, float]:
        return 0.0, self.radius


class BallEmitter(_Solid, Fillable, kind="ball"):
    """The inside of a sphere. Particles head away from the centre."""


class _Hollow(_Round):
    radius: NonNegative = setting(default=0.5, doc="In metres.", span=(0, 10))
    thickness: NonNegative = setting(default=0.0, doc="Centred on `radius`, in metres.", span=(0, 2))

    _sampler: ClassVar[EngineModule | None] = sampler("hollow.cl", "sample_hollow")

    def _radii(self) -> tuple[float, float]:
        return max(self.radius - self.thickness / 2, 0.0), self.radius + self.thickness / 2


class ShellEmitter(_Hollow, kind="shell"):
    """The surface of a sphere. Particles head outwards."""

    _shape: ClassVar[Shape] = Shape.SHELL


class RingEmitter(_Hollow, kind="ring"):
    """A circle in its XY plane. Particles head along its Z axis."""

    _shape: ClassVar[Shape] = Shape.RING


class DiscEmitter(_Solid, kind="disc"):
    """A disc in its XY plane. Particles head along its Z axis."""

    _shape: ClassVar[Shape] = Shape.DISC


class ConeEmitter(DiscEmitter, kind="cone"):
    """A spray about its Z axis."""

    radius: NonNegative = setting(default=0.0, doc="Of the opening, in metres.", span=(0, 2))
    angle: Degrees = setting(default=20.0, doc="From the axis to the cone's side, in degrees.", span=(0, 180))
    speed: float = setting(default=1.0, doc="In m/s.", span=(0, 20))


class HoseEmitter(DiscEmitter, kind="hose"):
    """A jet along its Z axis that runs dry when `budget` is spent. In a fluid, with no `rate`, it runs full.

    A full hose pours even layers, one spacing apart. That is a volume of πr² times `speed` each second. It may be moved
    and refilled while it runs.
    """

    radius: NonNegative = setting(default=0.05, doc="Of the nozzle, in metres.", span=(0, 1))
    speed: float = setting(default=1.0, doc="In m/s.", span=(0, 20))
    budget: Count = setting(default=10_000, doc="How many particles it holds when full.", span=(0, 1e6))

    _refills = Refills()
    _latest_supply = None  # type: HoseSupply | None

    @property
    def remaining(self) -> int:
        """How many particles are left to pour, in the system that used it last. See also `System.remaining`."""
        return (self._latest_supply or HoseSupply()).remaining(self.budget, self._refills)

    def refill(self, count: int | None = None) -> None:
        """Fills it up to its budget, or adds `count` particles to what is left, in each system that has it."""
        full, added = self._refills
        after = Refills(full + 1) if count is None else Refills(full, added + checked("refill: count", Count, count))
        self._requests_in_systems()  # so that each has a supply from before this refill
        self._refills = after

    def __getstate__(self) -> dict[str, Any]:
        """A copy must not follow the supply that a system keeps for the original."""
        return super().__getstate__() | {"_latest_supply": copy.copy(self._latest_supply)}


class BoxEmitter(Fillable, kind="box"):
    """The inside of a box, centred on its position. Particles head along its Z axis."""

    size: Sides = setting(default=1.0, doc="The lengths of its sides, in metres.", span=(0.05, 10))

    _shape: ClassVar[Shape] = Shape.BOX

    def _dimensions(self) -> Any:
        return self.size

    def _extent(self) -> NDArray[Any]:
        return np.outer([-0.5, 0.5], self.size)
