"""The smoke's shadow and the flame's light on the colliders. It is the host's side of relight.cl."""

from __future__ import annotations

import copy
import dataclasses

from clarion.color import decode_gamma
from clarion.render._backdrop.backdrop import Backdrop, Layer
from clarion.render._backdrop.daylight import Daylight
from clarion.render._camera.camera import View, pixel_rays
from clarion.render._look import Look
from clarion.render._volume.lit_gases import LAMPS, LitGases

_CPU_SIDE, _GPU_SIDE = 48, 128  # of a lamp's shadow map


class ColliderLight:
    """Relights the colliders' layer in each frame, so that their own rays are cast again only when something moves."""

    def __init__(self, gases: LitGases, layer: Layer) -> None:
        self.made_for, self._gases = layer.film, gases
        ctx, size = layer.film.context, layer.film.size
        is_cpu = ctx.device.prefers_long_loops
        stride, self._side = max(round(size[1] / (180 if is_cpu else 540)), 1), _CPU_SIDE if is_cpu else _GPU_SIDE
        grid = (size[0] - 1) // stride + 2, (size[1] - 1) // stride + 2
        self.film = film = copy.copy(layer.film)
        """It shares the colliders' depth and velocity."""
        film.picture, film.color = ctx.empty((*size[::-1], 4), "u1"), ctx.empty((*size[::-1], 4), "f4")
        self._maps = ctx.empty((LAMPS * len(gases.grids) * self._side**2, 4), "f4")
        program = gases.program("relight.cl")
        both = {"size": size, "stride": stride, "grid": grid, "shadows": ctx.empty((grid[0] * grid[1], 4), "f4")}
        self._find_shadows = gases.launch(
            program, "find_shadows", grid, None, **both, lamp_maps=self._maps, side=self._side
        )
        films = {"nearest": film.depth, "daylit": layer.film.color, "color": film.color, "picture": film.picture}
        self._relight = gases.launch(program, "relight", size, (128, 1), **both, **films)

    def draw(self, backdrop: Backdrop, layer: Layer, view: View, look: Look, daylight: Daylight, gain: float) -> Layer:
        """`gain` is the exposure, which the `daylight` has already."""
        assert backdrop.survey is not None
        side, lamps, camera, surfaces = self._side, self._gases.lamps, pixel_rays(view), backdrop.survey.surfaces
        backdrop.cast("map_lamps", (side, side, LAMPS * len(lamps)), lamps=lamps, side=side, lamp_maps=self._maps)
        self._find_shadows(camera=camera, surfaces=surfaces, depth=layer.depth)
        light = {"daylight": daylight._asdict(), "firelight": look.firelight * gain}
        self._relight(camera=camera, surfaces=surfaces, **light, background=decode_gamma(look.background))
        return dataclasses.replace(layer, film=self.film)
