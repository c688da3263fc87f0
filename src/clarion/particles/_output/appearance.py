"""Colour and size, which are worked out when a particle is read or drawn and never stored."""

from __future__ import annotations

from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from msgspec import Meta

from clarion.particles._codegen.component import Component
from clarion.particles._codegen.module import EngineModule, KernelModule
from clarion.particles._codegen.structs import Values
from clarion.records import Convert, Converted, NonNegative, as_color, setting
from clarion.types import float32, uint32

MOST_STOPS = 16


def _as_colors(value: Any) -> tuple[tuple[float, ...], ...]:
    if isinstance(value, str) or not 1 <= len(value) <= MOST_STOPS:
        raise ValueError(f"expected a list of 1 to {MOST_STOPS} colours")
    return tuple(as_color(color) for color in value)


class Appearance(Component):
    """Colour and size over life or with speed. Each is a list of evenly spaced stops."""

    colors: Annotated[Converted[tuple[tuple[float, ...] | str, ...]], Convert(_as_colors)] = setting(
        default=((1.0, 1.0, 1.0, 1.0),),
        doc="Multiplies the colour that a particle was born with. An alpha of 0 fades it out.",
    )
    color_by: Literal["life", "speed"] = setting(default="life", doc="What moves a particle along `colors`.")
    size: NonNegative = setting(default=0.0, doc="The diameter in metres; 0 leaves it to the renderer.", span=(0, 0.5))
    sizes: Annotated[Converted[tuple[NonNegative, ...]], Meta(min_length=1, max_length=MOST_STOPS)] = setting(
        default=(1.0,), doc="Multiplies `size`."
    )
    size_by: Literal["life", "speed"] = setting(default="life", doc="What moves a particle along `sizes`.")
    speed_range: Converted[tuple[NonNegative, NonNegative]] = setting(
        default=(0.0, 10.0), doc="The speeds of the first and last stops, in m/s.", span=(0, 200)
    )

    _module: ClassVar[KernelModule | None] = EngineModule(
        None,
        "Appearance",
        parameters={
            "color_steps": float32[MOST_STOPS, 4],
            "size_steps": float32[MOST_STOPS],
            **dict.fromkeys(("colors", "sizes", "color_by_speed", "size_by_speed"), uint32),
            "slowest": float32,
            "per_speed": float32,
        },
    )

    def _values(self) -> Values:
        slow, fast = self.speed_range
        return {
            "color_steps": _steps(self.colors),
            "size_steps": _steps(np.multiply(self.sizes, self.size)),
            "colors": len(self.colors),
            "sizes": len(self.sizes),
            "color_by_speed": int(self.color_by == "speed"),
            "size_by_speed": int(self.size_by == "speed"),
            "slowest": slow,
            "per_speed": 1 / ((fast - slow) or 1e-20),
        }


def _steps(stops: Any) -> Any:
    """Returns the first stop, then each one's difference from the one before, padded to a fixed length."""
    steps = np.zeros((MOST_STOPS, *np.shape(stops)[1:]))
    steps[: len(stops)] = np.diff(stops, axis=0, prepend=0)
    return steps
