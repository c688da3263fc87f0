"""Draws particles as the surface of a liquid, in screen space, with no OpenGL.

1. Each particle writes the depth of a ball round it. It also adds its volume to two coarse maps of thickness, one from
the eye and one from the sun. All three hold integers, so the particles' order does not matter.
2. Eight passes of a narrow-range filter smooth the depths, and keep a jump of over 2.5 spacings as an edge. A
`Liquid`'s particles lie less regularly, so small holes are closed first, and it takes four wider passes too.
3. Each pixel refracts a ray into the tank, and absorbs light along it by Beer's law. A reflected ray is mixed in by an
approximation of Fresnel's law. Colliders are refracted from their picture, so their hidden sides never show.
4. The sun's map gives the liquid's shadow, and its curvature gives the caustics, by a thin-lens estimate.
5. Each particle of whitewater adds its area in front of the surface or behind it, with no sorting and no refraction.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from clarion.color import decode_gamma
from clarion.compute import Buffer, Context
from clarion.particles import Appearance, System, Visitor, World
from clarion.particles.inspection import dyes_liquid, has_varied_sizes, is_gridded, is_whitewater
from clarion.render._backdrop.backdrop import Layer
from clarion.render._backdrop.daylight import Daylight
from clarion.render._backdrop.shadows import NO_SHADOWS, ShadowMap
from clarion.render._blur.blur import Moment, at_moment
from clarion.render._camera.camera import Camera, View, matrix_rows, pixel_rays, target_distance
from clarion.render._checks import Systems
from clarion.render._film.film import FAST_MATH, Film
from clarion.render._grains.painter import GrainPainter, GrainShot, grain_reach
from clarion.render._liquid.screen_space import ScreenSurface, SunMap
from clarion.render._liquid.tank import SUN, Tank, tank_around
from clarion.render._look import Look, has_solid_matter, refuse_streaks_and_trails
from clarion.render._meshes.mesh_layer import has_mesh, without_meshes
from clarion.render._radii import largest_radius
from clarion.render._renderer import Renderer
from clarion.render._velocity.reach import Reach, liquid_reach, whitewater_reach

_STEPS = 4096  # fixed-point steps of thickness in one spacing
_IRREGULAR_SUN_CELL = 2.0  # times the usual one; irregular particles would speckle finer caustics
_SPLAT = Path(__file__).with_name("liquid_splat.cl")
_SKIN, _WHITEWATER = _SPLAT.with_name("liquid_skin.cl"), _SPLAT.with_name("whitewater_splat.cl")
_SKIN_SUMS, _WHITEWATER_LAYERS = 5, 4  # for each pixel, as in those files
_CHANNELS = "red", "green", "blue"
_DEFAULT_LOOK, _NEUTRAL = Look(), (0.6, 0.6, 0.6)
_DARKEST = 0.004  # of an encoded channel, which must let some light through; liquid_splat.cl has it too
_DARKEST_DYE = -2 * math.log(_DARKEST)  # its optical depth


class SurfaceRenderer(Renderer):
    """Draws systems as one liquid in its tank, with its whitewater: the mode "surface".

    It is used as a `Splatter` is, but its exposure is not automatic. A pixel takes about 24 bytes of device memory.
    Whitewater adds 16, and cloudy liquids of several colours add 20.

    Particles dye the liquid if their appearance has a `color_range`, or a `color_by` that is an attribute or "random".
    In a `Liquid`, an emitter's `color` or an appearance with one colour does so too. Dye replaces the look's `liquid`,
    except in the liquid's shadow.

    Particles with few neighbours are drawn as smaller drops, which whiten between 0.3 and 2 m/s. Particles within two
    spacings of the camera are left out. With a `Liquid`, colliders cast shadows and receive caustics. Several fluids
    share the tank round all their bounds.

    The renderer reads a model's `tank`, `particle_spacing` and `rest_density`. A model without them has no tank and no
    drops, and its `Appearance.size` stands for the spacing. With no size either, the spacing follows from the capacity
    and the camera's distance.
    """

    _name = "SurfaceRenderer"

    def __init__(
        self, ctx: Context, size: tuple[int, int] = (1280, 720), look: Look | None = None, camera: Camera | None = None
    ) -> None:
        super().__init__(ctx, Look(mode="surface") if look is None else look, camera)
        self._shadows = ShadowMap(ctx)
        self.resize(size)

    def resize(self, size: tuple[int, int]) -> None:
        """Changes the picture's size, keeping the framing. The picture is blank until the next `draw`."""
        film = self._film = self._new_film(size)
        program = film.program(Path(__file__).with_name("liquid_shade.cl"), FAST_MATH)
        self._shade = program["shade"].covering(film.size).bind(**film.arguments)
        self._buffers: tuple[ScreenSurface, SunMap] | None = None
        self._grains: GrainPainter | None = None

    def draw(self, systems: Systems, advance: float = 0.0) -> None:
        """Advances the systems by that many seconds, and draws them."""
        world = self._checked_frame(systems, advance)
        refuse_streaks_and_trails("SurfaceRenderer.draw", world, "surface")
        view, advance = self._tracker.begin(world, self.camera, self.size, float(advance))
        for seen, layer, left, moment in self._passes(world, view, advance, gain=1.0):  # the film's gain exposes all
            if left:
                world.advance(left)
            self._draw_pass(world, seen, self._with_grains(world, view, seen, layer, moment), moment)
        self._finish_frame(world)

    def _with_grains(
        self, world: World, frame_view: View, view: View, layer: Layer | None, moment: Moment | None
    ) -> Layer | None:
        """Sand and snow beside a liquid join the colliders' layer, so that they show through it."""
        if not (systems := _granular(world)):
            self._grains = None
            return layer
        if self._grains is None:
            film = Film(self._ctx, self.size, linear=self._film.linear)
            self._grains = GrainPainter(film, self._wide_atomics, is_layer=True)
        daylight = Daylight.of(self.light)._replace(sun=SUN)
        shot = GrainShot(world.systems, self.look, daylight, frame_view, view, moment, layer, self._backdrop)
        return self._grains.layer(systems, shot)

    def _draw_pass(self, world: World, view: View, layer: Layer | None, moment: Moment | None) -> None:
        granular = _granular(world) if self._grains else ()
        drawn = [each for each in without_meshes(world).systems if not (each.model.has_volume or each in granular)]
        systems = [system for system in drawn if not is_whitewater(system.model)]
        look = _with_defaults(self.look, systems)
        whitewater = [system for system in drawn if is_whitewater(system.model)]
        spacing = max((_spacing(system, view) for system in systems), default=1.0)
        has_grid = any(is_gridded(system.model) for system in systems)
        boxes = tuple(box for each in world if (box := each.model.tank) is not None and not each.model.has_volume)
        tank = tank_around(boxes, spacing * (_IRREGULAR_SUN_CELL if has_grid else 1))
        buffers, self._buffers = self._buffers, None  # if a visit raises, they are left dirty and must be replaced
        screen = buffers[0] if buffers else ScreenSurface(self._ctx, self.size)
        sun = buffers[1] if buffers and buffers[1].size == tank.map_size else SunMap(self._ctx, tank.map_size)
        screen.keep_dye(any(map(dyes_liquid, systems)) or len({self._color(each) for each in systems}) > 1)
        self._splat(systems, view, tank, screen, sun, spacing / _STEPS, moment)
        screen.resolve(spacing, view, spacing / _STEPS, is_irregular=has_grid)
        if look.tank:
            sun.resolve(spacing / _STEPS)
            sun.focus(cell=1 / (tank.cells_per_metre or 1.0))
        self._buffers = screen, sun
        solids = None if layer is None else layer.cutoff
        shadow_depth, shadow_view = NO_SHADOWS
        if self._grains:
            shadow_depth, shadow_view = self._grains.all_shadows()
        elif has_grid and layer is not None:
            box = tank.fields["low"], tank.fields["high"]
            shadow_depth, shadow_view = self._shadows.draw(world.systems, box, SUN)

        self._shade(
            frame=_frame_fields(view, screen) | _material(look, whitewater) | {"spacing": spacing},
            tank=tank.fields | _colors(look) | {"is_shown": int(look.tank and bool(tank.cells_per_metre))},
            skin=self._skin(systems, view, screen, moment) if screen.dye and look.opacity else None,
            whitewater_layers=self._layers(whitewater, view, screen, solids, spacing, moment) if whitewater else None,
            unmapped=self._average.unmapped if moment and self._average else None,
            see_through=self._volume and self._volume.see_through,
            surface=screen.surface,
            thickness=screen.thickness.metres,
            **{f"dye_{name}": screen.dye[k].metres if screen.dye else None for k, name in enumerate(_CHANNELS)},
            per_dye=_DARKEST_DYE / look.clarity,
            sun_thickness=sun.metres,
            sun_gain=sun.gain,
            shadow_depth=shadow_depth,
            shadow_view=shadow_view,
            collider_color=None if layer is None else layer.film.picture,
            collider_depth=None if layer is None else layer.depth,
            holdout_depth=None if layer is None else layer.holdout_depth,
            front_depth=None if layer is None else layer.front_depth,
            **dict(zip(("glass_color", "glass_depth"), self._backdrop.glass or (None, None), strict=True)),
            **self._film.over(None if layer is None else layer.film),
        )

    def _reach(self, system: System) -> Reach:
        if self._world is not None and system in _granular(self._world):
            return grain_reach(system, self.look, self.size)
        if is_whitewater(system.model):
            return whitewater_reach(system.capacity)
        return liquid_reach(system.capacity, _spacing(system, self.view), is_sized=_is_sized(system))

    def _splat(
        self, systems: Sequence[System], view: View, tank: Tank, screen: ScreenSurface, sun: SunMap, step: float,
        moment: Moment | None,
    ) -> None:  # fmt: skip
        largest = _largest_radius(systems)
        x, y, z = map(tuple, view.matrix.tolist())
        arguments: dict[str, Any] = {
            "liquid_keys": screen.keys,
            "liquid_size": self.size,
            "liquid_thickness": screen.thickness.accum,
            "liquid_thickness_size": screen.thickness.size,
            "liquid_sun": sun.accum,
            "liquid_sun_size": sun.size,
            "liquid_x": x,
            "liquid_y": y,
            "liquid_z": z,
            "liquid_u": tank.fields["to_u"],
            "liquid_v": tank.fields["to_v"],
            "liquid_scale": (view.focal, largest, 1 / screen.cell, tank.cells_per_metre * self.look.tank),
        }
        if screen.dye:
            arguments |= {f"liquid_{name}": each.accum for name, each in zip(_CHANNELS, screen.dye, strict=True)}
        for system in systems:
            per_density = 1 / (system.model.rest_density or math.inf)
            arguments["liquid_material"] = (_spacing(system, view), per_density, 1 / step)
            if screen.dye:
                arguments["liquid_color"] = self._own_color(system)
            switches = {"DYED": bool(screen.dye), "SIZED": _is_sized(system), "GRIDDED": is_gridded(system.model)}
            defines = {f"LIQUID_{name}": int(on) for name, on in switches.items()}
            system.visit(at_moment(Visitor(_SPLAT, defines, arguments), moment))

    def _own_color(self, system: System) -> tuple[float, ...]:
        return *self._color(system)[:3], float(dyes_liquid(system))

    def _color(self, system: System) -> tuple[float, ...]:
        """Of its liquid, unless its particles dye that."""
        return _filled_in(self.look, system.model.default_look()).liquid  # type: ignore[return-value]

    def _skin(self, systems: Sequence[System], view: View, screen: ScreenSurface, moment: Moment | None) -> Buffer:
        """Sums the colours of the particles at the surface."""
        sums, largest = screen.cleared_sums(_SKIN_SUMS), _largest_radius(systems)
        for system in systems:
            own = {"scale": (view.focal, largest, _spacing(system, view)), "color": self._own_color(system)}
            arguments = _over_surface("skin", view, screen, sums=sums, **own)
            system.visit(at_moment(Visitor(_SKIN, arguments=arguments), moment))
        return sums

    def _layers(
        self, systems: Sequence[System], view: View, screen: ScreenSurface, solids: Buffer | None, spacing: float,
        moment: Moment | None,
    ) -> Buffer:  # fmt: skip
        """Sums the whitewater in front of the surface and behind it."""
        layers, thickness = screen.cleared_sums(_WHITEWATER_LAYERS), screen.thickness
        arguments = _over_surface(
            "white", view, screen, layers=layers, solids=solids, thickness=thickness.metres, cells=thickness.size,
            per_cell=1 / screen.cell, scale=(view.focal, _largest_radius(systems), spacing, 1 / self.look.clarity),
        )  # fmt: skip
        if keeps_depth := self._keeps_layers or self._has_gas:
            self._film.clear_depth()
            arguments["white_depth"] = self._film.depth
        for system in systems:
            system.visit(at_moment(Visitor(_WHITEWATER, {"WHITE_DEPTH": int(keeps_depth)}, arguments), moment))
        return layers


def _granular(world: World) -> list[System]:
    """The systems that are drawn as grains. With no liquid beside them, they are the surface that was asked for."""
    plain = [each for each in world.systems if not has_mesh(each)]
    others = [each for each in plain if each.model.default_mode != "surface" and each.capacity]
    has_surface = any(each.model.default_mode == "surface" for each in plain)
    return others if others and has_surface and has_solid_matter(plain) else []


def _with_defaults(look: Look, systems: Sequence[System]) -> Look:
    """The look, with the first model's own settings where it has its defaults. Each of the models must have some."""
    if not (systems and all(system.model.default_look() for system in systems)):
        return look
    defaults = systems[0].model.default_look()
    if any(map(dyes_liquid, systems)):  # the colour is then only the shadow's
        stops = systems[0].appearance.colors
        defaults["liquid"] = stops[0] if len(systems) == len(stops) == 1 and stops != Appearance.colors else _NEUTRAL
    return _filled_in(look, defaults)


def _filled_in(look: Look, defaults: dict[str, Any]) -> Look:
    look = copy.copy(look) if defaults else look
    for name, value in defaults.items():
        if getattr(look, name) == getattr(_DEFAULT_LOOK, name):
            setattr(look, name, value)
    return look


def _is_sized(system: System) -> bool:
    """Whether each particle's own size stands for the spacing."""
    return system.model.particle_spacing is None and has_varied_sizes(system)


def _largest_radius(systems: Sequence[System]) -> float:
    return largest_radius(max(1, sum(system.capacity for system in systems)))


def _over_surface(prefix: str, view: View, screen: ScreenSurface, **own: Any) -> dict[str, Any]:
    """The arguments of a visitor that reads the smoothed surface."""
    rows = dict(zip("xyz", map(tuple, view.matrix.tolist()), strict=True))
    return {
        f"{prefix}_{name}": value
        for name, value in (own | rows | {"size": view.size, "surface": screen.surface}).items()
    }


def _spacing(system: System, view: View) -> float:
    """The side of the cube of liquid that a particle stands for. With no spacing or size, it follows the view."""
    if (spacing := system.model.particle_spacing) is not None:
        return spacing
    span = target_distance(view)
    return system.appearance.size or span * min(0.15 / math.cbrt(max(system.capacity, 1)), 0.01)


def _frame_fields(view: View, screen: ScreenSurface) -> dict[str, Any]:
    return (
        pixel_rays(view)
        | matrix_rows(view)
        | {"size": view.size}
        | {"thickness_size": screen.thickness.size, "per_cell": 1 / screen.cell, "sunward": _sunward(view)}
    )


def _sunward(view: View) -> tuple[float, float]:
    """The way to the sun in the picture, over which whitewater shades itself."""
    reach = 0.004 * math.dist(view.position, view.target)
    here, there = view.project(np.add(view.target, np.outer((0, reach), SUN)))
    return there[0] - here[0], there[1] - here[1]


def _material(look: Look, whitewater: Sequence[System]) -> dict[str, Any]:
    foam = whitewater[0].appearance.colors[0] if whitewater else (1.0, 1.0, 1.0)
    return {
        "gain": look.exposure,
        "whitening": look.whitening,
        "clarity": look.clarity,
        "albedo": decode_gamma(look.liquid)[:3],
        "foam_color": decode_gamma(foam)[:3],
    }


def _colors(look: Look) -> dict[str, Any]:
    """Absorption and scattering per metre, for the Beer-Lambert law, and the background's linear light."""
    transmitted = decode_gamma([max(float(channel), _DARKEST) for channel in look.liquid])
    absorption = tuple(-math.log(channel) / look.clarity for channel in transmitted)
    scattering = look.opacity / (1.001 - look.opacity) / look.clarity
    return {"absorption": absorption, "scattering": scattering, "background": decode_gamma(look.background)}
