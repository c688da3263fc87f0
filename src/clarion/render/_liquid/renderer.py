"""Draws particles as the surface of a liquid, in screen space, with no OpenGL."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from clarion.compute import Context
from clarion.particles import Fluid, System, Visitor
from clarion.render._camera.camera import Camera, View, pixel_rays
from clarion.render._checks import checked_size
from clarion.render._launches import QUICK_MATH, over_grid
from clarion.render._liquid.depths import LiquidFilm, SunMap
from clarion.render._liquid.tank import Tank, tank_around
from clarion.render._look import Look
from clarion.render._radii import largest_radius
from clarion.render._renderer import Renderer

_STEPS = 4096  # of the sums of thickness, in a spacing


class SurfaceRenderer(Renderer):
    """A `Splatter` for the mode "surface": it draws systems as one clear liquid, in the tank of their `Fluid`."""

    _name = "SurfaceRenderer"

    def __init__(
        self, ctx: Context, size: tuple[int, int] = (1280, 720), look: Look | None = None, camera: Camera | None = None
    ) -> None:
        super().__init__(ctx, Look(mode="surface") if look is None else look, camera)
        self._visitor = Visitor(Path(__file__).with_name("liquid_splat.cl"))
        self._program = ctx.program(Path(__file__).with_name("liquid_shade.cl"), options=QUICK_MATH)
        self.resize(size)

    def resize(self, size: tuple[int, int]) -> None:
        """Changes the picture's size, keeping the framing. The picture is blank until the next `draw`."""
        width, height = size = checked_size(size)
        self._picture, self._size = self._ctx.zeros((height, width, 4), "u1"), size
        self._shade = over_grid(self._program["shade"], size).bind(picture=self._picture)
        self._films: tuple[LiquidFilm, SunMap] | None = None

    def draw(self, systems: System | Sequence[System], advance: float = 0.0) -> None:
        """Advances the systems by that many seconds, and draws them."""
        systems = self._checked_frame(systems, advance)
        view, advance = self._aiming.begin(systems, self.camera, self._size, float(advance))
        layer = self._backdrop.draw(systems, view, self.look.background)
        if advance:
            for system in systems:
                system.advance(advance)

        spacing = max((_spacing(system, view) for system in systems), default=1.0)
        tank = tank_around(tuple(s.model.bounds for s in systems if isinstance(s.model, Fluid)), spacing)
        films, self._films = self._films, None  # if a visit raises, the sums are left dirty, and must be made again
        film = films[0] if films else LiquidFilm(self._ctx, self._size)
        sun = films[1] if films and films[1].size == tank.map_size else SunMap(self._ctx, tank.map_size)
        self._splat(systems, view, tank, film, sun, spacing / _STEPS)
        film.develop(spacing, view.focal, spacing / _STEPS)
        sun.develop(spacing / _STEPS)
        sun.focus(cell=1 / (tank.cells_per_metre or 1.0))
        self._films = film, sun

        self._shade(
            shot=_shot(view, film) | {"spacing": spacing, "gain": self.look.exposure},
            tank=tank.fields | _colors(self.look),
            surface=film.surface,
            thickness=film.thickness.metres,
            sun_thickness=sun.metres,
            sun_gain=sun.gain,
            solid_color=None if layer is None else layer.color,
            solid_depth=None if layer is None else layer.depth,
        )

    def _splat(self, systems: list[System], view: View, tank: Tank, film: LiquidFilm, sun: SunMap, step: float) -> None:
        largest = largest_radius(max(1, sum(system.capacity for system in systems)))
        x, y, z = map(tuple, view.matrix.tolist())
        self._visitor.arguments.update(
            liquid_keys=film.keys,
            liquid_size=self._size,
            liquid_seen=film.thickness.sums,
            liquid_seen_size=film.thickness.size,
            liquid_lit=sun.sums,
            liquid_lit_size=sun.size,
            liquid_x=x,
            liquid_y=y,
            liquid_z=z,
            liquid_u=tank.fields["to_u"],
            liquid_v=tank.fields["to_v"],
            liquid_scale=(view.focal, largest, 1 / film.cell, tank.cells_per_metre),
        )
        for system in systems:
            per_density = 1 / system.model.density if isinstance(system.model, Fluid) else 0.0
            self._visitor.arguments["liquid_matter"] = (_spacing(system, view), per_density, 1 / step)
            system.visit(self._visitor)


def _spacing(system: System, view: View) -> float:
    """The side of the cube of liquid that a particle stands for. Without a fluid or a size, it suits the view."""
    if isinstance(system.model, Fluid):
        return system.model.spacing
    span = math.dist(view.position, view.target) or 1.0
    return system.appearance.size or span * min(0.15 / math.cbrt(system.capacity), 0.01)


def _shot(view: View, film: LiquidFilm) -> dict[str, Any]:
    to_x, to_y, to_depth = map(tuple, view.matrix.tolist())
    return (
        pixel_rays(view)
        | {"to_x": to_x, "to_y": to_y, "to_depth": to_depth, "size": view.size}
        | {"thickness_size": film.thickness.size, "per_cell": 1 / film.cell}
    )


def _colors(look: Look) -> dict[str, Any]:
    """In linear light, which is the square of a colour."""
    liquid, background = np.array([look.liquid[:3], look.background[:3]], "f8")
    absorption = -2 * np.log(liquid.clip(0.004, 1)) / look.clarity
    return {"absorption": tuple(absorption.tolist()), "background": tuple((background**2).tolist())}
