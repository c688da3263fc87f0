"""The attribute schema. The C struct `Particle`, storage, readings and checkpoints all follow from it."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from clarion.errors import ArgumentError
from clarion.particles._codegen.module import Array, EngineModule, require_identifiers
from clarion.types import DataType, float3, float4, float32, uint32, uint64


@dataclasses.dataclass(frozen=True)
class Attribute:
    """A value that each particle has. A stored one has an array, indexed by slot, and is zero at birth.

    One that is not `stored` is derived: the `describe` hook of the model's module gives it.
    """

    name: str
    type: DataType
    doc: str = ""
    stored: bool = dataclasses.field(default=True, kw_only=True)

    def __post_init__(self) -> None:
        require_identifiers("Attribute", [self.name])
        if not isinstance(self.type, DataType) or self.type.scalar.kind not in "iuf" or self.type.scalar == "f2":
            raise ArgumentError(
                f"Attribute {self.name}: expected a scalar or vector type other than half, such as clarion.float3, "
                f"got {self.type!r}"
            )

    @property
    def dtype(self) -> np.dtype[Any]:
        """The NumPy type of one component."""
        return self.type.scalar

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one particle's value."""
        return self.type.dtype.shape


# Every model has these. The engine decides how they are stored, and derives what it can.
STANDARD = (
    Attribute("id", uint64, "The slot in the low 32 bits, and the number of its earlier lives above them."),
    Attribute("position", float3, "In metres."),
    Attribute("velocity", float3, "In m/s."),
    Attribute("color", float4, "RGBA."),
    Attribute("age", float32, "In seconds."),
    Attribute("size", float32, "The diameter, in metres."),
)
# A visitor may read these with any model. They are 0 unless the model has them.
DENSITY = Attribute("density", float32, "In kg/m³.", stored=False)
PRESSURE = Attribute("pressure", float32, "In Pa.", stored=False)
PARTICLE_FIELDS = Attribute("slot", uint32), *STANDARD, DENSITY, PRESSURE


def check_attributes(owner: str, attributes: Sequence[Attribute], reserved: set[str]) -> None:
    """Raises unless the attributes are valid and have distinct names, none of which is `reserved`."""
    if not isinstance(attributes, tuple | list) or not all(isinstance(each, Attribute) for each in attributes):
        raise ArgumentError(f"{owner}.attributes: expected a tuple of particles.Attribute, got {attributes!r}")
    taken = reserved | {"slot", *(each.name for each in STANDARD)}
    for each in attributes:
        if each.name in taken:
            raise ArgumentError(f"{owner}.attributes: the name {each.name!r} is taken")
        if each.name in (DENSITY.name, PRESSURE.name) and each.type != float32:
            raise ArgumentError(f"{owner}.attributes: {each.name} must be a float32")
        taken.add(each.name)


@lru_cache(64)
def storage_module(stored: tuple[Attribute, ...]) -> EngineModule:
    """Returns a module that gives stored attributes their arrays, clears them at birth, and loads them for visitors."""
    clear = "".join(f"    system->{each.name}[slot] = 0;\n" for each in stored)
    load = "".join(f"    particle->{each.name} = system->{each.name}[particle->slot];\n" for each in stored)
    return EngineModule(
        None,
        arrays=tuple(Array(each.name, each.type) for each in stored),
        hooks={"on_birth": "clear_attributes", "describe": "load_attributes"},
        text=f"INLINE void clear_attributes(const System *system, uint slot, const Newborn *born) {{\n{clear}}}\n"
        f"INLINE void load_attributes(const System *system, uint index, Particle *particle) {{\n{load}}}",
    )
