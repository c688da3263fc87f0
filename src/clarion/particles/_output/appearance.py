"""Colour and size, which are worked out when a particle is read or drawn and never stored."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np
from msgspec import Meta

from clarion.errors import ArgumentError
from clarion.geometry import Mesh
from clarion.particles._codegen.component import Component
from clarion.particles._codegen.module import EngineModule, Instance, KernelModule
from clarion.particles._codegen.structs import Values
from clarion.particles._output.appearance_inputs import SIZE_SPREAD, gradient_input
from clarion.particles._storage.attributes import STANDARD, Attribute
from clarion.records import Convert, Converted, Fraction, NonNegative, as_color, setting, suggestion
from clarion.types import float3, float4, float32, uint32

if TYPE_CHECKING:
    from clarion.particles._core.setup import Setup

MOST_STOPS = 16
# What `color_by` and `size_by`, and `orientation`, may be besides the name of an attribute.
GRADIENT_INPUTS = "life", "speed", "random"
ORIENTATIONS = "random", "velocity"
_STANDARD_INPUTS = [each for each in STANDARD if each.name in ("age", "position", "velocity")]

Seconds = Annotated[float, Meta(ge=0, le=1e6)]


def _as_colors(value: Any) -> tuple[tuple[float, ...], ...]:
    if isinstance(value, str) or not 1 <= len(value) <= MOST_STOPS:
        raise ValueError(f"expected a list of 1 to {MOST_STOPS} colours")
    return tuple(as_color(color) for color in value)


def _choice_or_attribute(*choices: str) -> Convert:
    """Whether the attribute exists is checked by the system that has this appearance."""

    def check(value: Any) -> str:
        if not (isinstance(value, str) and re.fullmatch(r"[A-Za-z]\w*", value, re.ASCII)):
            raise ValueError(f"expected {', '.join(map(repr, choices))} or the name of an attribute")
        return value

    return Convert(check)


def _as_mesh(value: Any) -> Mesh | None:
    if value is not None and not isinstance(value, Mesh):
        raise TypeError("expected a Mesh (make one with geometry.Mesh.load(path)) or None")
    if value is not None and not (len(value.triangles) and np.ptp(value.bounds, axis=0).any()):
        raise ValueError("expected a mesh that has triangles and a size")
    return value


class Appearance(Component):
    """How particles look. Colour and size are each a list of evenly spaced stops.

    They are computed when particles are read or drawn, so they take no memory. Ranges may run backwards, and values
    beyond them take the end stops. `color_by` and `size_by` may also name a model's attribute, such as "density", or
    "age", "position" or "velocity". A vector counts by its length. "life", "speed" and "random" come before attributes
    of the same name, and the random numbers for colour and size are independent.

    A rule that sets `p.size` replaces `size` for that particle. With a `size` of 0, `sizes` by life or speed gives a
    warning, and other ways of varying the size are refused. The first use of an attribute, "random", a range or
    `size_spread` compiles a program. Changing a number does not.

    **Meshes.** The centre of the mesh's bounding box is at the particle. With a `size` of 0, the mesh keeps its own
    size. The particle's colour multiplies its vertex colours and textures. A direction as `orientation` aims the Z axis
    and keeps the Y axis upward. A quaternion is (x, y, z, w), and all zeros is no turn.

    - Meshes are solid in every mode, and need no OpenGL. They hide, and are hidden by, colliders and other particles.
      Both sides are lit by the colliders' sun, and crowded places are darker.
    - A texel that is less than half opaque is cut out. A particle's alpha fades its mesh in four steps.
    - Textures have no mipmaps, so one that is much larger than its mesh on the screen sparkles.
    - A mesh may have a `trail`, but not a `streak`. `Sprites.draw` refuses meshes.
    - Drawing takes up to 48 bytes a particle and 44 a pixel.
    - Shards draw the same picture as one device, but slowly, as they exchange samples through the host.
    """

    colors: Annotated[Converted[tuple[tuple[float, ...] | str, ...]], Convert(_as_colors)] = setting(
        default=((1.0, 1.0, 1.0, 1.0),),
        doc="Multiplies the colour that a particle was born with. An alpha of 0 fades it out.",
    )
    color_by: Annotated[str, _choice_or_attribute(*GRADIENT_INPUTS)] = setting(
        default="life",
        doc='What moves a particle along `colors`: `"life"`, `"speed"`, `"random"` or the name of an attribute.',
    )
    size: NonNegative = setting(default=0.0, doc="The diameter in metres; 0 leaves it to the renderer.", span=(0, 0.5))
    sizes: Annotated[Converted[tuple[NonNegative, ...]], Meta(min_length=1, max_length=MOST_STOPS)] = setting(
        default=(1.0,), doc="Multiplies `size`, which must then be above 0."
    )
    size_by: Annotated[str, _choice_or_attribute(*GRADIENT_INPUTS)] = setting(
        default="life", doc="What moves a particle along `sizes`, as for `color_by`."
    )
    speed_range: Converted[tuple[NonNegative, NonNegative]] = setting(
        default=(0.0, 10.0), doc="The speeds of the first and last stops, in m/s.", span=(0, 200)
    )
    color_range: Converted[tuple[float, float] | None] = setting(
        default=None,
        doc="The values of `color_by` at the first and last stops. If not given, 0 to 1, or `speed_range` for speed.",
    )
    size_range: Converted[tuple[float, float] | None] = setting(
        default=None, doc="The values of `size_by` at the first and last stops, as for `color_range`."
    )
    size_spread: Fraction = setting(default=0.0, doc="Sizes vary by this share, either way.", span=(0, 1))
    streak: Seconds = setting(
        default=0.0, doc="Draws each particle as a streak along its velocity, this many seconds long.", span=(0, 0.2)
    )
    trail: Seconds = setting(
        default=0.0, doc="Draws a ribbon along the path that each particle took in this many seconds.", span=(0, 2)
    )
    mesh: Annotated[Mesh | None, Convert(_as_mesh)] = setting(
        default=None, doc="Draws each particle as this mesh, with its longest side scaled to the particle's size."
    )
    orientation: Annotated[str, _choice_or_attribute(*ORIENTATIONS)] = setting(
        default="random",
        doc='How a mesh is turned: `"random"`, with its Z axis along the `"velocity"`, or by the name of an attribute '
        "that is a direction (float3) or a quaternion (float4).",
    )
    spin: float = setting(
        default=0.0,
        doc="In degrees a second. A mesh tumbles if its orientation is random, and otherwise rolls about its Z axis.",
        span=(0, 1000),
    )

    _module: ClassVar[KernelModule] = EngineModule(
        None,
        "Appearance",
        parameters={
            "color_steps": float32[MOST_STOPS, 4],
            "size_steps": float32[MOST_STOPS],
            "size_factor_steps": float32[MOST_STOPS],
            **dict.fromkeys(("colors", "sizes", "color_by_speed", "size_by_speed"), uint32),
            **dict.fromkeys(("slowest", "per_speed", "size", "size_spread"), float32),
            **dict.fromkeys(("color_range", "size_range"), float32[2]),
        },
    )

    @property
    def _base_size(self) -> float:
        """The size that `sizes` multiplies, for a particle that has none of its own."""
        return self.size or (0.0 if self.mesh is None else float(np.ptp(self.mesh.bounds, axis=0).max()))

    def _gradient_inputs(self) -> dict[str, str]:
        """Returns what each gradient follows, for those that appearance.cl cannot handle alone."""
        gradients = ("color", self.color_by, self.color_range), ("size", self.size_by, self.size_range)
        return {gradient: by for gradient, by, ends in gradients if ends is not None or by not in ("life", "speed")}

    def _program_key(self) -> Hashable:
        return *self._gradient_inputs().items(), bool(self.size_spread), self.orientation, self._lacks_size()

    def _lacks_size(self) -> bool:
        """Returns whether sizes are to vary by chance or an attribute, with nothing to multiply."""
        return bool(self.size_spread or "size" in self._gradient_inputs()) and not self._base_size

    def _check(self, setup: Setup) -> None:
        if self._lacks_size() and not any("own_size" in record._needs() for record in setup.records):
            name = "size_spread" if self.size_spread else "size_range" if self.size_range else "size_by"
            raise ArgumentError(f"Appearance.{name}: it needs a `size` to vary, or a rule that sets p.size")

    def _instances_for(self, attributes: Sequence[Attribute]) -> list[Instance]:
        orienting_attribute(self, attributes)
        modules = [
            gradient_input(gradient, by if by in GRADIENT_INPUTS else _find(f"{gradient}_by", by, attributes))
            for gradient, by in self._gradient_inputs().items()
        ]
        return [Instance(self._module, "appearance"), *map(Instance, modules + [SIZE_SPREAD] * bool(self.size_spread))]

    def _range(self, by: str, given: tuple[float, float] | None) -> tuple[float, float]:
        """Returns the value at the first stop, and the inverse of the way from there to the last."""
        first, last = given or (self.speed_range if by == "speed" else (0.0, 1.0))
        return first, 1 / (last - first if abs(last - first) > 1e-30 else 1e-30)

    def _values(self) -> Values:
        slow, fast = self.speed_range
        size = self._base_size
        return {
            "color_steps": _steps(self.colors),
            "size_steps": _steps(np.multiply(self.sizes, size)),
            "size_factor_steps": _steps(self.sizes),
            "colors": len(self.colors),
            "sizes": len(self.sizes),
            "color_by_speed": int(self.color_by == "speed"),
            "size_by_speed": int(self.size_by == "speed"),
            "slowest": slow,
            "per_speed": 1 / ((fast - slow) or 1e-20),
            "size": size,
            "size_spread": self.size_spread,
            "color_range": self._range(self.color_by, self.color_range),
            "size_range": self._range(self.size_by, self.size_range),
        }


def orienting_attribute(appearance: Appearance, attributes: Sequence[Attribute]) -> Attribute | None:
    """Returns the direction or quaternion that turns the meshes, or None if they are turned at random."""
    if appearance.orientation == "random":
        return None
    found = _find("orientation", appearance.orientation, attributes)
    if found.type not in (float3, float4):
        raise ArgumentError(
            f"Appearance.orientation: {found.name} is a {found.type.name}; "
            "expected a float3 direction or a float4 quaternion"
        )
    return found


def _find(setting_name: str, name: str, attributes: Sequence[Attribute]) -> Attribute:
    known = {each.name: each for each in (*_STANDARD_INPUTS, *attributes)}
    if name not in known:
        choices = dict.fromkeys([*(ORIENTATIONS if setting_name == "orientation" else GRADIENT_INPUTS), *known])
        raise ArgumentError(
            f"Appearance.{setting_name}: the system has no attribute {name!r}; {suggestion(name, choices)}"
        )
    return known[name]


def _steps(stops: Any) -> Any:
    """Returns the first stop, then each one's difference from the one before, padded to a fixed length."""
    steps = np.zeros((MOST_STOPS, *np.shape(stops)[1:]))
    steps[: len(stops)] = np.diff(stops, axis=0, prepend=0)
    return steps
