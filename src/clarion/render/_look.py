"""How particles are turned into a picture."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec

from clarion.types._records import Color, Convert, Record, setting

OPENGL_MODES = ("points", "sprites", "spheres")


def _as_path(value: object) -> Path | None:
    if value is not None and not isinstance(value, str | Path):
        raise TypeError("expected the path of a picture")
    return None if value is None else Path(value)


class Look(Record):
    """The `[render]` table of a scene. Any setting may change between frames."""

    mode: Literal["additive", "opaque", "points", "sprites", "spheres"] = setting(
        default="additive",
        doc="Particles add their light, or hide one another; or OpenGL draws them, as points, sprites or lit spheres.",
    )
    sprite: Annotated[Path | None, Convert(_as_path)] = setting(
        default=None, doc="The picture of each particle in sprites mode; a soft disc if not given."
    )
    blend: Literal["additive", "alpha"] = setting(
        default="additive", doc="How points and sprites join what is behind them."
    )
    exposure: Annotated[float, msgspec.Meta(ge=0, le=1e6)] = setting(
        default=1.0, doc="Multiplies the light, on top of the automatic exposure.", span=(0, 8)
    )
    glow: Annotated[float, msgspec.Meta(ge=0, le=100)] = setting(
        default=1.0, doc="Strength of the halo around bright parts, in additive mode.", span=(0, 4)
    )
    background: Color = setting(default=(0.016, 0.02, 0.04), doc="Colour behind the particles.")
    point_size: Annotated[float, msgspec.Meta(ge=0, le=128)] = setting(
        default=0.0,
        doc="Diameter in pixels of particles that have no size; 0 chooses it from their count.",
        span=(0, 32),
    )
