"""Accelerations. Particles have no mass of their own, so every strength is per kilogram."""

from __future__ import annotations

import dataclasses
from collections.abc import Hashable
from pathlib import Path
from typing import Annotated, ClassVar

from msgspec import Meta

from clarion.particles._codegen.component import Direction, Extensible, unit
from clarion.particles._codegen.module import EngineModule, Instance, KernelModule
from clarion.particles._codegen.structs import Values
from clarion.particles._regions.region import REGION_WORDS, Limited, Within
from clarion.records import NonNegative, Positive, Vector, setting
from clarion.types import float32, uint32

EARTH_GRAVITY = 9.81  # m/s²


def _module(name: str, **parameters: object) -> EngineModule:
    """Returns the module of NAME.cl, whose hook is the function `add_NAME`."""
    struct = name.title().replace("_", "")
    return EngineModule(
        Path(__file__).with_name(f"{name}.cl"), struct, parameters=parameters, hooks={"add_forces": f"add_{name}"}
    )


_BEGIN_LIMIT = EngineModule(Path(__file__).with_name("limit.cl"), hooks={"add_forces": "begin_limit"})
_END_LIMIT = dataclasses.replace(
    _BEGIN_LIMIT, struct="ForceLimit", parameters={"region": float32[REGION_WORDS]}, hooks={"add_forces": "end_limit"}
)


class Force(Limited, Extensible):
    """Something that accelerates particles. A subclass has a `module` with an "acceleration" hook."""

    within: Within = setting(default=None, doc="A region, outside which it does not act.")

    def _instances(self, field: str) -> list[Instance]:
        own = super()._instances(field)
        if not self._is_wrapped():
            return own
        return [Instance(_BEGIN_LIMIT, f"before_{field}"), *own, Instance(_END_LIMIT, f"after_{field}")]

    def _program_key(self) -> Hashable:
        return super()._program_key(), self.within is None

    def _packed(self) -> bytes:
        if self.within is None and self._last_packed[0] == self._revision:  # a small frame has no time for more calls
            return self._last_packed[1]
        own = super()._packed()
        return own + self.within._packed() if self.within and self._is_wrapped() else own

    def _is_wrapped(self) -> bool:
        """Returns whether limit.cl must apply its region."""
        return self.within is not None


class Gravity(Force, kind="gravity"):
    """The same acceleration everywhere."""

    acceleration: Vector = setting(default=(0.0, 0.0, -EARTH_GRAVITY), doc="In m/s².", kw_only=False, span=(-20, 20))

    module: ClassVar[KernelModule | None] = _module("gravity", acceleration=float32[3])


class Drag(Force, kind="drag"):
    """Still air: slows particles by (linear + quadratic |v|) v. It is stable at any strength."""

    linear: NonNegative = setting(default=0.5, doc="In 1/s.", kw_only=False, span=(0, 10))
    quadratic: NonNegative = setting(default=0.0, doc="In 1/m.", span=(0, 5))

    module: ClassVar[KernelModule | None] = _module("drag", linear=float32, quadratic=float32)


class Wind(Force, kind="wind"):
    """Moving air: draws each particle's velocity towards its own."""

    velocity: Vector = setting(default=(1.0, 0.0, 0.0), doc="Of the air, in m/s.", kw_only=False, span=(-20, 20))
    drag: NonNegative = setting(default=1.0, doc="How quickly particles follow, in 1/s.", span=(0, 10))

    module: ClassVar[KernelModule | None] = _module("wind", velocity=float32[3], drag=float32)


class Attractor(Force, kind="attractor"):
    """Pulls towards a point with strength / distance², or pushes if the strength is negative."""

    position: Vector = setting(default=(0.0, 0.0, 0.0), doc="The point, in metres.", kw_only=False, span=(-10, 10))
    strength: float = setting(default=1.0, doc="The acceleration at one metre, in m/s².", span=(-50, 50))
    radius: Positive = setting(default=0.1, doc="Within this distance the pull softens to nothing.", span=(0.01, 5))

    module: ClassVar[KernelModule | None] = _module("attractor", position=float32[3], strength=float32, radius=float32)


class Vortex(Force, kind="vortex"):
    """Swirls particles anticlockwise about a line."""

    position: Vector = setting(
        default=(0.0, 0.0, 0.0), doc="A point on the line, in metres.", kw_only=False, span=(-10, 10)
    )
    axis: Direction = setting(default=(0.0, 0.0, 1.0), doc="The line's direction.", span=(-1, 1))
    strength: float = setting(
        default=1.0, doc="The swirling acceleration at `radius`, where it peaks, in m/s².", span=(-50, 50)
    )
    pull: float = setting(default=0.0, doc="The acceleration towards the line at `radius`, in m/s².", span=(-50, 50))
    radius: Positive = setting(default=1.0, doc="In metres.", span=(0.01, 10))

    module: ClassVar[KernelModule | None] = _module(
        "vortex", position=float32[3], axis=float32[3], radius=float32, strength=float32, pull=float32
    )

    def _values(self) -> Values:
        return {**super()._values(), "axis": unit(self.axis)}


class CurlNoise(Force, kind="curl-noise"):
    """Turbulence that neither gathers nor scatters particles. With `Drag` it looks like smoke."""

    strength: float = setting(default=1.0, doc="The typical acceleration, in m/s².", kw_only=False, span=(0, 50))
    size: Positive = setting(default=1.0, doc="The width of the largest eddies, in metres.", span=(0.05, 10))
    speed: float = setting(default=0.2, doc="How quickly the pattern changes, in eddies a second.", span=(0, 3))
    octaves: Annotated[int, Meta(ge=1, le=8)] = setting(default=2, doc="Layers of ever smaller eddies.", span=(1, 6))
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = setting(default=0, doc="Chooses the pattern.", span=(0, 100))

    module: ClassVar[KernelModule | None] = dataclasses.replace(
        _module("curl_noise", frequency=float32, speed=float32, octaves=uint32, seed=uint32, strength=float32),
        registers=64,
    )

    def _values(self) -> Values:
        return {**super()._values(), "frequency": 1 / self.size}
