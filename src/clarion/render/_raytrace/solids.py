"""What the ray tracer draws, and the light that it draws them in."""

from __future__ import annotations

from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from clarion.errors import ArgumentError
from clarion.geometry import Mesh
from clarion.particles.placement import MeshSetting, Placed
from clarion.records import Color, Fraction, NonNegative, Record, setting

Material = Literal["matte", "plastic", "metal", "glass"]
Strength = Annotated[float, Meta(ge=0, le=1e6)]


class Solid(Placed):
    """Something to ray trace: one of a scene's `[[solids]]`. Any setting may change between frames.

    - "matte" scatters light evenly, in its colour.
    - "plastic" is matte under a clear coat, which reflects by Fresnel's equations.
    - "metal" reflects light in its colour. With no roughness, it is a mirror.
    - "glass" reflects light, or refracts it by Snell's law and tints it. Sunlight passes straight through.
    """

    material: Material = setting(default="plastic", doc="Plastic is matte under a clear coat.")
    color: Color = setting(default=(0.9, 0.9, 0.9), doc="Multiplies a mesh's own colours. Alpha is ignored.")
    roughness: Fraction = setting(default=0.0, doc="Blurs reflection and refraction.", span=(0, 1))
    ior: Annotated[float, Meta(ge=1, le=10)] = setting(
        default=1.5, doc="The refractive index of glass, or of plastic's coat.", span=(1, 2.5)
    )

    def _framed_points(self) -> NDArray[Any]:
        """The points, in its own space, that a camera should show."""
        return np.empty((0, 3))

    def _corners_now(self) -> NDArray[Any]:
        """The corners of its box, in the world. A floor has none."""
        return self._world_corners()

    def _extent(self) -> NDArray[Any] | None:
        return None


class MeshSolid(Solid, kind="mesh"):
    """A mesh, seen from both sides. It may be open or badly wound.

    Its BVH is built when it is first drawn, and shared by the solids that have the same `mesh` and `crease`.
    """

    mesh: MeshSetting = setting(doc="The mesh.", kw_only=False)
    crease: Annotated[float, Meta(ge=0, le=90)] = setting(
        default=40.0, doc="Edges that bend by more degrees stay sharp; 0 shows every facet.", live=False
    )

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "mesh" and isinstance(value, Mesh) and not len(value.triangles):
            raise ArgumentError("MeshSolid.mesh: it has points but no triangles, so there is no surface to trace")
        super().__setattr__(name, value)

    def _framed_points(self) -> NDArray[Any]:
        return self.mesh.vertices

    def _extent(self) -> NDArray[Any]:
        return np.asarray(self.mesh.bounds)


class Sphere(Solid, kind="sphere"):
    """An exact sphere, centred on its position."""

    radius: Annotated[float, Meta(ge=1e-12)] = setting(default=0.5, doc="In metres.", span=(0.01, 5))

    def _framed_points(self) -> NDArray[Any]:
        return Mesh.primitive("sphere", 24, size=2 * self.radius).vertices

    def _extent(self) -> NDArray[Any]:
        return np.outer([-self.radius, self.radius], np.ones(3))


class Floor(Solid, kind="floor"):
    """An endless plane, plain or chequered. It is the solid's own XY plane."""

    material: Material = setting(default="matte", doc="Plastic is matte under a clear coat.")
    tile: NonNegative = setting(default=0.0, doc="The side of a square in metres; 0 for no squares.", span=(0, 4))
    tile_color: Color = setting(default=(0.5, 0.5, 0.5), doc="The colour of every other square.")
    fade: NonNegative = setting(
        default=0.0, doc="It melts into the sky at about this many metres from its position; 0 for never.", span=(0, 50)
    )


class Light(Record):
    """The `[light]` table of a scene: a sun and a sky. Angles are in degrees."""

    azimuth: float = setting(default=-20.0, doc="Where the sun stands, as for a camera.", span=(-180, 180))
    elevation: Annotated[float, Meta(ge=-90, le=90)] = setting(
        default=48.0, doc="The sun's angle above the horizon.", span=(0, 90)
    )
    sun: Strength = setting(default=0.85, doc="At 1, a white surface that faces the sun gives white.", span=(0, 4))
    sun_color: Color = setting(default=(1.0, 0.95, 0.87), doc="The sun's colour.")
    sun_size: Annotated[float, Meta(ge=0, le=90)] = setting(
        default=10.0, doc="The angle across the sun. A larger one casts softer shadows.", span=(0, 45)
    )
    sky: Color = setting(default=(0.52, 0.6, 0.73), doc="The sky's colour overhead.")
    horizon: Color = setting(default=(0.86, 0.87, 0.89), doc="Its colour at the horizon and below.")
    exposure: Strength = setting(default=1.0, doc="Multiplies all the light.", span=(0, 4))
