"""Queues the passes that draw systems as grains into a film.

1. Each particle adds its volume to a pyramid of grids, and its depth to the sun's shadow map.
2. A particle near the surface takes its normal from the grids' gradient, and its share of the sky from their density
along that normal. That share is an estimate. Shadows are as soft as about two spacings.
3. The particle is drawn as enough grains to cover it, each about a pixel wide. Those round the camera are left out.
4. The same map and grids shade the ground, the colliders and the solids.

The map and the grids cover the models' bounds, or else a cube round the camera's target.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from clarion.compute import Buffer, Context
from clarion.geometry import Bounds
from clarion.particles import PlaneCollider, System, Visitor
from clarion.particles.inspection import has_sizes, stand_in_color
from clarion.render._backdrop.backdrop import Backdrop, Layer, Stage
from clarion.render._backdrop.daylight import Daylight
from clarion.render._backdrop.shadows import NO_SHADOWS, ShadowMap
from clarion.render._blur.blur import Moment, at_moment
from clarion.render._camera.camera import View, matrix_rows, pixel_rays, target_distance, view_axes
from clarion.render._film.film import FAST_MATH, Film
from clarion.render._grains.density import DensityPyramid
from clarion.render._look import Look
from clarion.render._radii import largest_radius, usual_radius
from clarion.render._raytrace.solids import Light
from clarion.render._velocity.reach import Reach

_SPLAT, _RESOLVE = (Path(__file__).with_name(name) for name in ("splat.cl", "resolve.cl"))
_DEPOSIT = -1  # as in splat.cl
_GROUND_COLOR = "#74777e"
_GRAIN_ROWS = 800  # grains to the picture's height
_FARTHEST_GRAIN = 3.0  # from its particle, in spacings
_SUN_PIXEL, _SUN_SIDES = 0.7, (256, 2048)  # in spacings; the least and the most pixels along the sun's map
_CELLS_EACH, _CELLS = 64, (2**20, 2**25)  # of density: the most for each particle, within these limits


class GrainShot(NamedTuple):
    """One view of a frame."""

    everything: Sequence[System]
    """All the frame's systems, whose colliders cast shadows."""
    look: Look
    daylight: Daylight
    frame_view: View
    """It is the same for all the views of a blurred frame."""
    view: View
    moment: Moment | None
    layer: Layer | None
    backdrop: Backdrop


class GrainPainter:
    """Draws into one film. Each frame takes its `stage` for the colliders, and then calls `draw` for each view."""

    def __init__(self, film: Film, wide_atomics: bool, *, is_layer: bool = False) -> None:
        ctx = self._ctx = film.context
        self.film, self._wide_atomics = film, wide_atomics
        self._keys = ctx.empty(film.size[::-1], "u8")
        self._depth, self._cutoff = (ctx.empty(film.size[::-1], "f4") if is_layer else None for _ in range(2))
        self._program = film.program(_RESOLVE, FAST_MATH, WIDE_ATOMICS=int(wide_atomics))
        resolve = self._program["resolve"].covering(film.size)
        own = {"own_depth": self._depth, "own_cutoff": self._cutoff}
        self._resolve = resolve.bind(keys=self._keys, size=film.size, **own, **film.arguments)
        self._shadows = ShadowMap(ctx)
        self._collider_shadows: tuple[Buffer | None, dict[str, Any]] = NO_SHADOWS
        self._ground = PlaneCollider(color=_GROUND_COLOR)
        self._maps: _Maps | None = None

    def stage(self, systems: Sequence[System], look: Look, light: Light) -> Stage:
        """The light, and a ground under the systems' tanks."""
        box = _tanks(systems) if look.tank else None
        if box is not None:
            place = 0.0, 0.0, box[0][2] - 2e-4 * math.dist(*box)  # under any collider that is level with it
            if place != self._ground.position:
                self._ground.position = place
        return Stage(Daylight.of(light, look.exposure), None if box is None else self._ground)

    def draw(self, systems: Sequence[System], shot: GrainShot, gain: float) -> None:
        """Draws the systems over the shot's layer. `gain` is the exposure."""
        everything, look, daylight, frame_view, view, moment, layer, backdrop = shot
        count = max(sum(system.capacity for system in systems), 1)
        materials = [_material(system, look, frame_view, count) for system in systems]
        box = _tanks(systems if self._depth is None else everything) or _box_in_view(frame_view)
        spacing = max((each["spacing"] for each in materials), default=math.dist(*box))
        if (maps := self._maps) is None or maps.key != (box, spacing, count):
            self._maps = None  # frees its memory first
            maps = self._maps = _Maps(self._ctx, box, spacing, count)
        collider_map, sun_view = self._collider_shadows = self._shadows.draw(everything, box, daylight.sun)
        lighting = {"layout": maps.density.layout, "sun_view": sun_view, "sun_side": maps.sun_side}
        lighting["daylight"] = daylight._asdict()
        shared = {"view": _view_fields(view), "lighting": lighting, "keys": self._keys, "density": maps.density.cells}
        shared |= {"sun_map": maps.sun, "collider_map": collider_map}
        shared["glass_depth"] = backdrop.glass and backdrop.glass.depth
        arguments = {f"grain_{name}": value for name, value in shared.items()}
        visitors = [
            at_moment(Visitor(_SPLAT, self._defines(system), arguments | {"grain_material": material}), moment)
            for system, material in zip(systems, materials, strict=True)
        ]

        def visit(grain_pass: int) -> None:
            for system, visitor in zip(systems, visitors, strict=True):
                visitor.arguments["grain_pass"] = grain_pass
                system.visit(visitor)

        self._keys.fill(0)
        maps.clear()
        visit(_DEPOSIT)
        maps.density.coarsen()
        for depth_pass in range(1 if self._wide_atomics else 2):
            visit(depth_pass)
        self._resolve(
            camera=pixel_rays(view),
            lighting=lighting,
            spacing=spacing,
            gain=gain,
            background=look.background[:3],
            density=maps.density.cells,
            sun_map=maps.sun,
            **_behind(layer, backdrop),
            **self.film.over(None if layer is None else layer.film),
        )

    def _defines(self, system: System) -> dict[str, int]:
        is_bulk = system.model.particle_spacing is not None
        switches = {"GRAIN_BULK": is_bulk, "GRAIN_SIZED": is_bulk and has_sizes(system)}
        return {"WIDE_ATOMICS": int(self._wide_atomics)} | {name: int(on) for name, on in switches.items()}

    def layer(self, systems: Sequence[System], shot: GrainShot, gain: float = 1.0) -> Layer:
        """Lays the systems over the shot's layer, for another renderer to draw over. It needs `is_layer`."""
        assert self._depth is not None and self._cutoff is not None
        self.draw(systems, shot, gain)
        kept = () if shot.layer is None else (shot.layer.holdout_depth, shot.layer.front_depth)
        return Layer(self.film, self._depth, self._cutoff, *kept)

    def all_shadows(self) -> tuple[Buffer, dict[str, Any]]:
        """What `ShadowMap.draw` gives, for the colliders and the grains that were last drawn."""
        assert self._maps is not None
        (colliders, view), sun, side = self._collider_shadows, self._maps.sun, self._maps.sun_side
        if colliders is not None:
            self._program["join_shadows"].covering((side, side))(sun, side, colliders, view["side"])
        scale = side / view["side"]
        rows = {name: tuple(scale * each for each in view[name]) for name in ("to_x", "to_y")}
        return sun, view | rows | {"side": side, "pixel": view["pixel"] / scale}


class _Maps:
    """The density and the sun's depths over a box. They are as fine as the particles, within limits."""

    def __init__(self, ctx: Context, box: Bounds, spacing: float, count: int) -> None:
        self.key = box, spacing, count
        sides, cell = [high - low for low, high in zip(*box, strict=True)], 2 * spacing
        most = min(max(_CELLS_EACH * count, _CELLS[0]), _CELLS[1])
        while math.prod(side / cell + 5 for side in sides) > most:
            cell *= 1.25
        self.density = DensityPyramid(ctx, box, cell)
        self.sun_side = min(max(math.ceil(math.dist(*box) / (_SUN_PIXEL * spacing)), _SUN_SIDES[0]), _SUN_SIDES[1])
        self.sun = ctx.empty(self.sun_side**2, "f4")

    def clear(self) -> None:
        self.density.cells.fill(0)
        self.sun.fill(math.inf)


def grain_reach(system: System, look: Look, size: tuple[int, int]) -> Reach:
    count = max(system.capacity, 1)
    metres = _FARTHEST_GRAIN * (system.model.particle_spacing or 0.0)
    radius, largest = _grain_radius(system, look, size, count), _FARTHEST_GRAIN * largest_radius(count)
    return Reach(radius, metres, 0.5, largest, 0.0, is_flat=False)


def _grain_radius(system: System, look: Look, size: tuple[int, int], count: int) -> float:
    """In pixels, for particles that have no size."""
    if system.model.particle_spacing is None:
        return look.point_size / 2 or usual_radius(count, size)
    return max(look.point_size or size[1] / _GRAIN_ROWS, 1) / 2


def _material(system: System, look: Look, view: View, count: int) -> dict[str, Any]:
    """The fields of `GrainMaterial` in splat.cl."""
    model, radius = system.model, _grain_radius(system, look, view.size, count)
    spacing = model.particle_spacing or system.appearance.size
    return {
        "tint": (stand_in_color(system) or (1, 1, 1))[:3],
        "spacing": spacing or _rounded(2 * radius * target_distance(view) / view.focal),
        "radius": radius,
        "largest": 2 * largest_radius(count),
        "softness": model.default_look().get("softness", 0.0) if look.softness is None else look.softness,
    }


def _tanks(systems: Sequence[System]) -> Bounds | None:
    """The box round the systems' tanks, if they have any."""
    corners = list(itertools.chain.from_iterable(system.model.tank or () for system in systems))
    if not corners:
        return None
    x, y, z = zip(*corners, strict=True)
    return (min(x), min(y), min(z)), (max(x), max(y), max(z))


def _box_in_view(view: View) -> Bounds:
    """A cube round the target that fills the picture. It changes in steps, so that the light holds still."""
    half = _rounded(1.3 * target_distance(view) * min(max(view.size) / 2 / view.focal, 2))
    x, y, z = (round(8 * each / half) * half / 8 for each in view.target)
    return (x - half, y - half, z - half), (x + half, y + half, z + half)


def _rounded(length: float) -> float:
    return float(2 ** (round(2 * math.log2(length)) / 2))


def _view_fields(view: View) -> dict[str, Any]:
    rows = matrix_rows(view)
    right, down, _ = view_axes(view)
    return rows | {"eye": view.position, "right": right, "down": down, "size": view.size, "focal": view.focal}


def _behind(layer: Layer | None, backdrop: Backdrop) -> dict[str, Buffer | None]:
    """The arguments of resolve.cl that describe what lies behind the grains."""
    names = "behind", "depth", "cutoff", "holdout_depth", "sunlit", "sunlit_depth", "glass_color", "glass_depth"
    if layer is None:
        return dict.fromkeys(names)
    own = layer.film.picture, layer.depth, layer.cutoff, layer.holdout_depth
    return dict(zip(names, (*own, *(backdrop.sunlit or (None, None)), *(backdrop.glass or (None, None))), strict=True))
