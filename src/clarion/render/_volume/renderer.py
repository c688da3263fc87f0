"""Draws gases into another renderer's film.

Smoke dims light by the Beer-Lambert law. It is shaded from the sun by itself, by other gases and by colliders, but one
gas does not hide the sky from another. Multiple scattering is an estimate. Colliders take the smoke's shadow and the
flame's light, and cast shadows in that light. Other opaque things take a rougher form of both, without those shadows.

A cell takes about 30 bytes. Cells are smoothed, so a gas may show a cell and a half beyond a thin wall.
"""

from __future__ import annotations

import copy
import dataclasses
import functools
import itertools
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from clarion.compute import Buffer
from clarion.particles import System
from clarion.particles.volumes.grid import GasGrid, gas_grid_of
from clarion.render._backdrop.backdrop import Backdrop, Layer, Stage, Survey
from clarion.render._backdrop.daylight import Daylight
from clarion.render._camera.camera import View, matrix_rows, pixel_rays
from clarion.render._film.film import FAST_MATH, Film
from clarion.render._look import Look
from clarion.render._raytrace.solids import Light
from clarion.render._splat.glow import Glow
from clarion.render._velocity.velocity_pass import reprojection
from clarion.render._volume.collider_light import ColliderLight
from clarion.render._volume.lit_gases import SLICES, LitGases

_GLOW = 0.5  # of that of added light, which would veil a flame
_LONGEST_STRIDE = 8


class _Quality(NamedTuple):
    rays_per_cell: float  # across the picture; a cell that is wider than this many pixels shares its rays
    slice_rows: int  # the most columns of slices.cl, down the picture
    group: tuple[int, int]  # a GPU's rays should be close together, and a CPU's pixels in order


_CPU_QUALITY, _GPU_QUALITY = _Quality(2.0, 54, (128, 1)), _Quality(2.2, 135, (8, 8))


def gases_in(systems: Sequence[System]) -> list[System]:
    return [system for system in systems if system.model.has_volume]


class VolumeRenderer:
    """Serves one linear film and one set of grids. A frame calls `begin`, the rest for each pass, and `develop`.

    Particles that are blended need the gases behind them first, and are then dimmed one by one: use `over_layer`
    and `slices`. Over particles that hide what is behind them, the gases are laid afterwards: use `over_film`.
    """

    def __init__(self, film: Film, gases: LitGases, wide_atomics: bool) -> None:
        self.film, self._gases = film, gases
        ctx, shape = film.context, film.size[::-1]
        self._program = gases.program("composite.cl")
        self._step = min(each.grid.cell for each in gases.grids)
        self._coarse = {"coarse": ctx.empty((*shape, 4), "f4"), "coarse_ends": ctx.empty(shape, "f4")}
        self._strided: dict[int, tuple[Callable[..., None], Callable[..., None]]] = {}
        self._grid = film.size
        boxes = [np.add(each.bounds, [[-each.grid.cell], [each.grid.cell]]).T for each in gases.grids]
        self._corners = np.array([(*corner, 1) for box in boxes for corner in itertools.product(*box)])
        self._quality = _CPU_QUALITY if ctx.device.prefers_long_loops else _GPU_QUALITY
        self._nothing = ctx.empty(shape, "f4")
        self._nothing.fill(float(np.finfo("f4").max))
        self._blank: Layer | None = None
        self._target: Buffer | None = None
        self._slices: Buffer | None = None
        self._collider_light: ColliderLight | None = None
        self._glow = Glow(film, wide_atomics)
        develop = film.program(Path(__file__).with_name("develop.cl"), FAST_MATH)
        self._gather_flame = develop["gather_flame"].covering(self._glow.grid)
        outputs = {"size": film.size, "color": film.color, "picture": film.picture, "grid": self._glow.grid}
        self._develop = develop["develop"].covering(film.size, (128, 1)).bind(**outputs, per_cell=1 / self._glow.cell)

    @classmethod
    def serving(
        cls, film: Film, systems: Sequence[System], last: VolumeRenderer | None, wide_atomics: bool
    ) -> VolumeRenderer:
        """`last` if it will do. The systems must have been advanced, as that may give them new grids."""
        grids = [grid for system in systems if (grid := gas_grid_of(system)) is not None]
        if last is None or last._gases.grids != grids:
            return cls(film, LitGases(film.context, grids), wide_atomics)
        return last if last.film is film else cls(film, last._gases, wide_atomics)

    def begin(self, systems: Sequence[System], look: Look, light: Light) -> None:
        self._look, self._daylight = look, Daylight.of(light)
        self._gain = 1.0 if look.mode == "surface" else look.exposure  # a liquid's film exposes all that is behind it
        self.stage = Stage(Daylight.of(light, self._gain))
        """What the colliders must be drawn with."""
        self._gases.describe(systems, look, self._daylight)
        self._seconds: float | None = None

    @functools.cached_property
    def see_through(self) -> Buffer:
        """For a liquid to fill in, as composite.cl describes."""
        return self.film.context.zeros((*self.film.size[::-1], 4), "f4")

    def light(self, backdrop: Backdrop, colliders: Layer | None, view: View, seconds: float) -> Layer | None:
        """Lights the gases as they are `seconds` after the frame's time, and returns the colliders in their light."""
        gases, look = self._gases, self._look
        if seconds != self._seconds:
            gases.light(seconds, view, look, self._daylight, backdrop, colliders)
        self._seconds = seconds
        self._colliders: dict[str, Buffer | None] = dict.fromkeys(
            ("collider_nearest", "collider_color", *Survey._fields)
        )
        if colliders is None or backdrop.survey is None:
            return None
        if self._collider_light is None or self._collider_light.made_for is not colliders.film:
            self._collider_light = ColliderLight(gases, colliders)
        film = self._collider_light.film
        self._colliders = {"collider_nearest": film.depth, "collider_color": film.color, **backdrop.survey._asdict()}
        return self._collider_light.draw(backdrop, colliders, view, look, self.stage.daylight, self._gain)

    def over_layer(self, layer: Layer | None, scenery: Layer | None, view: View) -> Layer:
        """Returns a layer with the gases over this one. `scenery` is its colliders and solids."""
        layer = layer or self._blank_layer()
        if self._target is None:
            self._target = self.film.context.empty((*self.film.size[::-1], 4), "f4")
        film = copy.copy(layer.film)  # `develop` makes the picture, so the layer's own may lack the gases
        film.color = self._target
        self._composite(layer.film, film, layer, scenery, view)
        return dataclasses.replace(layer, film=film)

    def over_film(self, layer: Layer | None, scenery: Layer | None, view: View) -> None:
        """`layer` is what the film was drawn over."""
        self._composite(self.film, self.film, layer, scenery, view)

    def alone(self, layer: Layer | None, view: View) -> None:
        """Fills the film with the gases and the scenery, where there are no particles."""
        layer = layer or self._blank_layer()
        self._composite(layer.film, self.film, layer, layer, view)
        assert layer.film.depth is not None and self.film.depth is not None
        layer.film.depth.copy_to(self.film.depth)

    def slices(self, view: View) -> tuple[dict[str, int], dict[str, Any]]:
        """The defines and the arguments of slices.cl."""
        width, height = self.film.size
        stride = max(round(height / self._quality.slice_rows), 2 * self._stride(view))
        grid = width // stride + 2, height // stride + 2
        if self._slices is None or len(self._slices) != grid[0] * grid[1] * (SLICES + 1):
            self._slices = self.film.context.empty((grid[0] * grid[1] * (SLICES + 1), 4), "f4")
            self._march_slices = self._launch("march_slices", grid, grid=grid, slices=self._slices)
        self._march_slices(camera=pixel_rays(view), stride=stride)
        return {"GAS_SLICES": SLICES}, {"gas_slices": self._slices, "gas_columns": (*grid, 1 / stride)}

    def mark_depth(self, layer: Layer | None, view: View, previous: View, seconds: float) -> None:
        """Adds the gases to the film's depth and velocity. `previous` is the view of the last frame, `seconds` ago."""
        film, rows = self.film, matrix_rows(view)
        own = {
            "camera": pixel_rays(view),
            "size": film.size,
            "seconds": seconds,
            **rows,
            **reprojection(view, previous),
        }
        own |= {"film_depth": film.depth, "film_velocity": film.velocity}
        own["layer_depth"] = self._nothing if layer is None else layer.depth
        for index, gas in enumerate(self._gases.grids):
            self._launch("mark_depth", film.size, **own, g=index, velocity=gas.velocity)()

    def develop(self) -> None:
        """Adds the flame's glow to the film's light, and makes the picture of that."""
        look, glow, (width, height) = self._look, self._glow, self.film.size
        if look.glow:
            per_cell = self._grid[0] / width * glow.cell, self._grid[1] / height * glow.cell
            self._gather_flame(self._coarse["coarse"], self._grid, per_cell, glow.grid, glow.cells)
            glow.spread(look.exposure, _GLOW * look.glow)
        self._develop(glow=glow.light if look.glow else None, background=look.background)

    def _composite(self, source: Film, target: Film, layer: Layer | None, scenery: Layer | None, view: View) -> None:
        stride, size, look = self._stride(view), self.film.size, self._look
        grid = self._grid = -(-size[0] // stride), -(-size[1] // stride)
        if stride not in self._strided:
            both = {"size": size, "stride": stride, "grid": grid, **self._coarse}
            self._strided[stride] = self._launch("march_coarse", grid, **both), self._launch("composite", size, **both)
        march, composite = self._strided[stride]
        nearest, depth = (self._nothing, self._nothing) if layer is None else (layer.film.depth, layer.depth)
        surfaces = {"camera": pixel_rays(view), "film_depth": source.depth, "layer_nearest": nearest}
        march(**surfaces, layer_depth=depth)
        composite(
            **surfaces,
            **self._colliders,
            layer_depth=depth,
            solid_nearest=None if scenery is None else scenery.film.depth,
            solid_color=None if scenery is None else scenery.film.color,
            see_through=self.see_through if look.mode == "surface" else None,
            daylight=self._daylight._asdict(),
            firelight=look.firelight,
            outline=self._outline(view),
            gain=look.exposure,
            source=source.color,
            target=target.color,
        )

    def _blank_layer(self) -> Layer:
        if self._blank is None:
            self._blank = Layer(Film(self.film.context, self.film.size, linear=True), self._nothing, self._nothing)
        return self._blank

    def _launch(self, name: str, size: tuple[int, int], /, **own: Any) -> Callable[..., None]:
        return self._gases.launch(self._program, name, size, self._quality.group, step=self._step, **own)

    def _outline(self, view: View) -> tuple[int, ...]:
        seen = self._corners @ view.matrix.T
        if seen[:, 2].min() <= 0:
            return 0, 0, *view.size
        pixels = np.clip(seen[:, :2] / seen[:, 2:], -1, max(view.size))
        return *pixels.min(axis=0).astype(int).tolist(), *pixels.max(axis=0).astype(int).tolist()

    def _stride(self, view: View) -> int:
        """The pixels from one coarse ray to the next."""
        pixels = min(_cell_pixels(gas, view) for gas in self._gases.grids)
        return min(max(int(pixels / self._quality.rays_per_cell + 0.3), 1), _LONGEST_STRIDE)


def _cell_pixels(gas: GasGrid, view: View) -> float:
    """The width in the picture of a cell that is a little beyond the gas's middle."""
    middle = [(low + high) / 2 for low, high in zip(*gas.bounds, strict=True)]
    return view.focal * gas.grid.cell / (math.dist(middle, view.position) + 0.1 * math.dist(*gas.bounds))
