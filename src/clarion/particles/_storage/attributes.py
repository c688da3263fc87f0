"""The attribute schema. The C struct `Particle`, storage, readings and checkpoints all follow from it."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from clarion.errors import ArgumentError
from clarion.particles._codegen.module import Array, EngineModule, require_identifiers
from clarion.particles._codegen.names import engine_macros, is_keyword
from clarion.types import DataType, float3, float4, float32, short4, uint32, uint64
from clarion.types.datatype import BY_NAME, as_type


@dataclasses.dataclass(frozen=True)
class Attribute:
    """A value that each particle has. A stored one has an array, indexed by slot, and is zero at birth.

    One that is not `stored` is derived: the `describe` hook of the model's module gives it.

    An emitter cannot set an attribute, but `System.add` and a rule can. Attributes reach `State.attributes`, visitors,
    checkpoints and point caches.
    """

    name: str
    type: DataType
    doc: str = ""
    stored: bool = dataclasses.field(default=True, kw_only=True)
    _prefix: str = dataclasses.field(default="", init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        require_identifiers("Attribute", [self.name])
        if is_keyword(self.name):
            raise ArgumentError(f"Attribute: {self.name!r} is a keyword of OpenCL C; choose another name")
        if not isinstance(self.type, DataType) or self.type.name not in BY_NAME or self.type.scalar == "f2":
            raise ArgumentError(
                f"Attribute {self.name}: expected a scalar or vector type other than half, such as clarion.float3, "
                f"got {self.type!r}"
            )

    @property
    def array(self) -> str:
        """The name of its array in the C struct `System`, and in a checkpoint."""
        return self._prefix + self.name

    @property
    def field(self) -> str:
        """Its name in the C struct `Particle`. An underscore follows a name that is one of the engine's macros."""
        is_macro = self not in PARTICLE_FIELDS and self.name in engine_macros()
        return self.name + "_" * is_macro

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


class Internal(NamedTuple):
    """An attribute that the engine stores once a record needs it. Users never see it."""

    array: Array
    at_birth: str


INTERNAL = {
    each.array.name: each
    for each in (
        Internal(Array("own_size", float32, -1), "-1"),  # in metres; negative leaves it to the appearance
        Internal(Array("color_residual", short4), "0"),  # what the colour's bytes round off, in 2^-15 of a level
        Internal(Array("path_length", float32), "0"),  # the metres travelled
        Internal(Array("held", float32), "born->delay"),  # the seconds until its release
    )
}
_MOST_OWN = 32  # each is a kernel argument


def own_attributes(types: object, of_model: Sequence[Attribute]) -> tuple[Attribute, ...]:
    """Checks the `attributes` of a System. Their arrays' names get a prefix, so that they clash with nothing."""
    if not isinstance(types, Mapping):
        raise ArgumentError(f'attributes: expected a dict such as {{"heat": clarion.float32}}, got {types!r}')
    if len(types) > _MOST_OWN:
        raise ArgumentError(f"attributes: a system takes up to {_MOST_OWN}, got {len(types):,}")
    own = tuple(Attribute(name, _as_type(type)) for name, type in types.items())
    check_attributes("System", own, {"lifetime", *(each.name for each in of_model)})
    for each in own:
        object.__setattr__(each, "_prefix", "attribute_")
    return own


def _as_type(type: Any) -> Any:
    """Takes a type's name in OpenCL C, or a NumPy scalar type, as well as Clarion's own."""
    if isinstance(type, str):
        return BY_NAME.get(type, type)
    return as_type(type) if isinstance(type, np.dtype) or type in np.sctypeDict.values() else type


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


def storage_module(stored: Sequence[Attribute], internal: Collection[str]) -> EngineModule:
    """Returns a module that gives stored attributes their arrays, clears them at birth, and loads them for visitors."""
    arrays = tuple((Array(each.array, each.type), each.field) for each in stored)
    return _storage_module(arrays, tuple(each for name, each in INTERNAL.items() if name in internal))


@lru_cache(64)
def _storage_module(stored: tuple[tuple[Array, str], ...], internal: tuple[Internal, ...]) -> EngineModule:
    first_values = [(array, "0") for array, _ in stored] + list(internal)
    clear = "".join(f"    system->{array.name}[slot] = {value};\n" for array, value in first_values)
    load = "".join(f"    particle->{field} = system->{array.name}[particle->slot];\n" for array, field in stored)
    return EngineModule(
        None,
        arrays=tuple(array for array, _ in first_values),
        hooks={"on_birth": "clear_attributes", "describe": "load_attributes"},
        declarations="\n".join(f"#define HAS_{each.array.name.upper()} 1" for each in internal),
        text=f"INLINE void clear_attributes(const System *system, uint slot, const Newborn *born) {{\n{clear}}}\n"
        f"INLINE void load_attributes(const System *system, uint index, Particle *particle) {{\n{load}}}",
    )
