"""Draws particle systems with atomics from a kernel, which needs no OpenGL.

Particles are drawn into an accumulation buffer of integers, which one last pass resolves into the picture. No result
depends on the order of the atomics; accumulation.cl has the layout. A white particle adds 4,096 steps in a small system
and 32 in the largest, and the rounding is dithered. A device without 64-bit atomics makes the same picture with three
32-bit adds, or in opaque mode with two passes that are not fused into the step.

A wide streak is the exact integral of the soft disc along a line, and a thin one is Wu's antialiased line. Once a
system has a particle for every four pixels, a thin streak is a row of points instead, about a billion in all at most. A
frame covers at most about two billion pixels, so a stroke that would exceed its share is made narrower, with the same
light.
"""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from clarion.compute import Context
from clarion.errors import ArgumentError
from clarion.particles import Appearance, Collider, System, Visitor, World
from clarion.particles.census import is_event_fed
from clarion.particles.inspection import has_sizes, is_body
from clarion.records import NonNegative, checked, revision
from clarion.render._backdrop.backdrop import Layer
from clarion.render._backdrop.daylight import Daylight
from clarion.render._blur.blur import Blur, Moment, at_moment, is_blurred
from clarion.render._camera.camera import Camera, View
from clarion.render._checks import Systems, check_class
from clarion.render._film.film import Film
from clarion.render._grains.painter import GrainPainter, GrainShot, grain_reach
from clarion.render._look import Look, choose_mode, grains_under, leave_mode_open, refuse_streaks_and_trails
from clarion.render._meshes.mesh_layer import has_mesh, without_meshes
from clarion.render._radii import largest_radius, usual_radius
from clarion.render._raytrace.solids import Light
from clarion.render._renderer import Pass, Renderer
from clarion.render._splat import staging
from clarion.render._splat.footprints import MOST_UNIT, Crowd, Footprint, absolute_footprint, footprints
from clarion.render._splat.resolve import AdditiveResolver, Metering, OpaqueResolver, Resolver
from clarion.render._splat.ribbons import draw_ribbons
from clarion.render._splat.user_buffers import Rows, UserBuffers
from clarion.render._velocity.reach import Reach, particle_reach

_DISCS, _DARTS, _STREAKS = (Path(__file__).with_name(name) for name in ("splat.cl", "darts.cl", "streak.cl"))
_BLURRED_DISCS = Path(__file__).parents[1] / "_blur/discs.cl"
_NO_SYSTEMS = World(())
_DART_LENGTH = 0.4  # of the length that a model's `resolution_setting` names, such as a flock's radius
_USUAL_STREAK = 1 / 60  # seconds


_FrameKey = tuple[Resolver, Layer | None, int, bool, float, Blur | None]


@dataclasses.dataclass(slots=True)
class _Frame:
    """What a frame is drawn with. It serves the next too while its key is the same, as Python bounds a small frame."""

    key: _FrameKey
    view: View
    layer: Layer | None
    blur: Blur | None  # of additive light
    resolver: Resolver
    unit: float
    radii: tuple[float, float]
    staged: staging.Staging | None
    defines: dict[str, int]  # these and the arguments are splat_common.cl's
    arguments: dict[str, Any]
    discs: Visitor
    seconds: float = 0.0  # over which the exposure adapts

    def aim(self, view: View) -> None:
        self.view, arguments = view, self.arguments
        arguments["splat_x"], arguments["splat_y"], arguments["splat_z"] = map(tuple, view.matrix.tolist())
        arguments["splat_radii"] = (*self.radii, view.focal / 2)


class _BareScene(NamedTuple):
    """Systems that are drawn as discs, with nothing else in the picture. Their next frame needs few checks."""

    world: World
    makeup: list[object]
    capacity: int


class Splatter(Renderer):
    """Draws particle systems in OpenCL, with no OpenGL or display.

    `look` and `camera` may be changed or replaced between frames. A pixel takes about 20 bytes of device memory, and
    on a CPU 8 more for each core if there are very many particles. The look's `mode` is one of these:

    - "additive": a particle adds the square of its colour, times its alpha. The automatic exposure ignores the
      brightest 2% of lit pixels, and adapts with a time constant of 0.4 simulated seconds.
    - "opaque": particles are lit balls that intersect in depth. An alpha of 0 hides one, and any other alpha is solid.
      Each pixel is also shaded by the depths around it, which shows the form of a cloud of single points.
    - "darts": each particle is a keel and two wings that beat with its age. Its size is its length. A boid with no size
      is 0.4 of its flock's `radius` long, and a dart under three pixels long is drawn as one pixel.
    - "grains": particles are fine grains in daylight, or one ball each if their model has no `particle_spacing`. A
      pixel then takes about 32 bytes, and the shading takes up to 150 MB more.

    Beside other particles, sand and snow stay grains in the additive and opaque modes, unless they have a streak or a
    trail themselves.

    A streak is as wide as its particle, and no longer than the particle has lived. Each part of a trail keeps the
    colour and size that the particle had there. In opaque mode, both are lit tubes that taper but do not fade.

    A trail is a curve through 120 recorded points in a system of up to 1,000 slots, falling to 15 from 9,000 slots on.
    Wiggles between those points are smoothed away, but a bounce stays sharp. A particle that jumps starts a new trail.
    Dead particles' trails may vanish early if lives are much shorter than `trail`.

    In a picture with streaks, trails or events, particles with no size are sized for each system alone. A few rockets
    then stand out among millions of sparks. The exposure also adapts more slowly, so that a burst flashes and fades.
    """

    _name = "Splatter"

    def __init__(
        self, ctx: Context, size: tuple[int, int] = (1280, 720), look: Look | None = None, camera: Camera | None = None
    ) -> None:
        super().__init__(ctx, leave_mode_open(Look()) if look is None else look, camera)
        self._user_buffers = UserBuffers(ctx)
        self._buffers_streak: float | None = None  # of the last `draw_buffers`
        self.resize(size)

    def resize(self, size: tuple[int, int]) -> None:
        """Changes the picture's size, keeping the framing. The picture is blank until the next `draw`."""
        self._film = self._new_film(size)
        self._resolver: Resolver | None = None
        self._resolver_mode = ""
        self._frame: _Frame | None = None
        self._bare: _BareScene | None = None
        self._staging: staging.Staging | None = None
        self._grains: GrainPainter | None = None
        self._under: list[System] = []  # the sand and snow that are drawn as grains, under the other particles

    def draw(self, systems: Systems, advance: float = 0.0) -> None:
        """Advances a system, a list of them or a `World` by `advance` seconds, and draws it.

        Drawing is fused into the last step. The call queues the work and returns.
        """
        if self._bare is not None and self._draw_bare(self._bare, systems, advance):
            return
        self._bare = None
        world = self._checked_frame(systems, advance)
        systems = world.systems
        choose_mode(self.look, systems, may_be_surface=False)
        self._under = grains_under(systems) if self.look.mode in ("additive", "opaque") else []
        if self.look.mode == "grains":
            self._draw_grains(world, float(advance))
            return
        if self._under:
            self._set_stage(world, is_layer=True)
        else:
            self._stage = self._grains = None
        if self._has_gas and self._is_gas_alone:
            view, advance = self._tracker.begin(world, self.camera, self.size, float(advance))
            for _ in self._passes(world, view, advance, self.look.exposure):
                pass
            self._finish_frame(world)
            return
        has_strokes = has_events = False
        for system in systems:
            if isinstance(look := system.appearance, Appearance):  # the step refuses one of another class
                has_strokes |= bool(look.streak or look.trail)
            has_events |= is_event_fed(system)
        if has_strokes and self.look.mode == "darts":
            refuse_streaks_and_trails("Splatter.draw", world, self.look.mode)
        view, advance = self._tracker.begin(world, self.camera, self._film.size, float(advance))
        is_plain = not (has_strokes or has_events) or self.look.mode == "darts"
        blur, sized = self._additive_blur(view), None
        for seen, layer, left, moment in self._splat_passes(world, view, advance, blur):
            count = max(1, sum(system.capacity for system in systems if not self._is_in_layer(system)))
            frame = self._open_frame(seen, layer, count, blur, is_plain=is_plain)
            if self._has_gas:  # each pass has a new layer, and so a new frame
                defines, arguments = self._gas_slices(world, seen)
                frame.defines.update(defines)
                frame.arguments.update(arguments)
            if not is_plain:
                sized = sized or self._footprints(systems)
            self._splat(world, frame, left, sized, moment)
            self._close_frame(frame, None if is_plain else _metering(has_strokes, has_events, self.size))
        self._finish_frame(world)
        if is_plain and layer is None and self._is_bare(world):
            self._bare = _BareScene(world, self._makeup(world), count)

    def _is_bare(self, world: World) -> bool:
        """Whether a plain frame with no backdrop is one fused pass of the same discs for every system."""
        has_bodies = any(is_body(collider) for system in world.systems for collider in system.colliders)
        has_passes = is_blurred(self.camera, self.look) or self._depth_passes() > 1 or self._keeps_layers
        return not (has_bodies or has_passes or self._has_gas or self._is_absolute or self.look.mode == "darts")

    def _draw_bare(self, scene: _BareScene, systems: Systems, advance: float) -> bool:
        """Draws the last frame's scene again, or returns False and does nothing if more than its view has changed."""
        world, makeup, count = scene
        camera = self.camera
        if systems is not world and (type(systems) is not System or (systems,) != world.systems):
            return False
        if type(camera) is not Camera or camera.shutter or camera.aperture:
            return False
        if type(advance) is not float or not 0 <= advance < math.inf or self._makeup(world) != makeup:
            return False
        view, advance = self._tracker.begin(world, camera, self._film.size, advance)
        frame = self._open_frame(view, None, count, None, is_plain=True)
        world.advance(advance, then=frame.discs)
        self._close_frame(frame, None)
        return True

    def _makeup(self, world: World) -> list[object]:
        """All but the camera that decides how a frame is drawn."""
        try:
            makeup = [self.look, self.look._revision, self.solids in ((), [])]
            for system in world.systems:
                makeup += system.appearance, system.appearance._revision, *system.emitters
                for collider in system.colliders:
                    makeup += collider, collider._revision
        except (AttributeError, TypeError):  # a setting has the wrong class, which the full checks report
            return []
        return makeup

    def _draw_grains(self, world: World, advance: float) -> None:
        refuse_streaks_and_trails("Splatter.draw", world, "grains")
        painter, daylight = self._set_stage(world, is_layer=False), Daylight.of(self.light)
        view, advance = self._tracker.begin(world, self.camera, self.size, advance)
        systems = [each for each in without_meshes(world) if each.capacity]
        for seen, layer, left, moment in self._passes(world, view, advance, self.look.exposure):
            if left:
                world.advance(left)
            shot = GrainShot(world.systems, self.look, daylight, view, seen, moment, layer, self._backdrop)
            painter.draw(systems, shot, self.look.exposure)
        self._finish_frame(world)

    def _set_stage(self, world: World, *, is_layer: bool) -> GrainPainter:
        """Prepares to draw grains, into the film or as a layer under other particles."""
        check_class(self._name, "light", self.light, Light)
        if self._grains is None or (self._grains.film is self._film) == is_layer:
            film = Film(self._ctx, self.size, linear=self._film.linear) if is_layer else self._film
            self._grains = GrainPainter(film, self._wide_atomics, is_layer=is_layer)
        self._stage = self._grains.stage(world.systems, self.look, self.light)
        return self._grains

    def _draw_opaque(
        self, world: World, view: View, advance: float, gain: float, moment: Moment | None
    ) -> tuple[Layer | None, float]:
        layer, advance = super()._draw_opaque(world, view, advance, gain, moment)
        if not (self._under and self._grains):
            return layer, advance
        world.advance(advance)
        daylight = Daylight.of(self.light)
        shot = GrainShot(world.systems, self.look, daylight, self.view, view, moment, layer, self._backdrop)
        return self._grains.layer(self._under, shot, gain), 0.0

    def _is_in_layer(self, system: System) -> bool:
        """Whether it was drawn with the colliders, as meshes or as grains."""
        return system in self._under or (self._meshes is not None and has_mesh(system))

    def draw_buffers(
        self,
        positions: Rows,
        colors: Rows | None = None,
        *,
        sizes: Rows | None = None,
        velocities: Rows | None = None,
        count: int | None = None,
        streak: float | None = None,
        advance: float = 0.0,
    ) -> None:
        """Draws your own buffers or NumPy arrays as particles, in any of this renderer's modes but "grains".

        - `positions` and `velocities` have three or four floats in a row. A fourth is ignored.
        - `colors` has three or four floats, or four bytes, in a row. An alpha of 0 hides a particle.
        - `sizes` has each particle's diameter in metres.
        - `count` is the number of rows to draw, if not all.
        - `streak` is the length of each streak in seconds. With `velocities` it is 1/60 by default, except for darts,
          or when the camera has a `shutter`, which blurs along the velocities instead.
        - `advance` is the seconds since the last frame, by which the camera orbits and the exposure adapts. If it is 0,
          a different `positions` buffer is framed and exposed afresh.
        """
        caller, subject = "Splatter.draw_buffers", self._user_buffers
        self._check_settings()
        if self.look.mode == "grains":
            raise ArgumentError(f'{caller}: the mode "grains" needs a System; use "opaque", or add the points to one')
        self._stage = self._grains = self._bare = None
        self._under = []
        advance, is_darts = checked(f"{caller}: advance", NonNegative, advance), self.look.mode == "darts"
        if streak is None:
            streak = 0.0 if is_darts or velocities is None or self.camera.shutter else _USUAL_STREAK
        elif (streak := checked(f"{caller}: streak", NonNegative, streak)) and (is_darts or velocities is None):
            raise ArgumentError(f'{caller}: a streak needs velocities, and the mode "additive" or "opaque"')
        is_new = subject.take(count, positions=positions, colors=colors, sizes=sizes, velocities=velocities)
        if is_new and not advance:
            self._tracker.cut()
        subject.time += advance
        self._expect_gas(False)
        self._set_background(self.look.background)  # type: ignore[arg-type]
        self._take_solids(advance)
        self._tracker.expect(advance)
        view = self._tracker.look_at((subject,), subject.time, self.camera, self.size)

        count, blur = max(subject.capacity, 1), self._additive_blur(view)
        for seen, layer, _, moment in self._splat_passes(_NO_SYSTEMS, view, 0.0, blur):
            frame = self._open_frame(seen, layer, count, blur, is_plain=not streak)
            arguments = frame.arguments | ({"splat_length": 0.0} if is_darts else {})
            if streak:
                (footprint,) = self._footprints_of([Crowd(count, count, True, False)])
                arguments = _stroke_arguments(frame, footprint) | {"streak_seconds": streak}
            elif self._is_absolute:
                arguments = self._absolute_arguments(frame, count, sizes is not None)
            defines = frame.defines | {"DRAWS_DARTS": int(is_darts), "DRAWS_STREAKS": int(streak > 0)}
            if moment:
                defines, arguments = defines | moment.defines, arguments | moment.arguments
            for index in range(self._depth_passes()):
                subject.draw(defines, arguments | {"splat_pass": index}, age=math.inf if streak else subject.time)
            self._close_frame(frame, _metering(True, False, self.size) if streak else None)
        self._world, self._buffers_streak = None, streak
        if self._keeps_layers:
            reach = self._with_blur(particle_reach(self.look, self.size, count, streak))
            self._find_velocity([(subject.claim_pixels, reach)])

    def _draw_again(self) -> None:
        if self._world is None and self._buffers_streak is not None:
            subject = self._user_buffers
            self.draw_buffers(**subject.buffers, count=subject.capacity, streak=self._buffers_streak)
        else:
            super()._draw_again()

    def _reach(self, system: System) -> Reach:
        if self.look.mode == "grains" or system in self._under:
            return grain_reach(system, self.look, self.size)
        if self.look.mode != "darts":
            return self._with_blur(super()._reach(system))
        return particle_reach(self.look, self.size, system.capacity, 0.0, _dart_length(self.look, system))

    def _with_blur(self, reach: Reach) -> Reach:
        """Added light is blurred as it is drawn, and its depth with it. The other modes' depth is sharp."""
        blur = self._additive_blur(self.view)
        return reach if blur is None else reach._replace(shutter=blur.frames, lens=blur.confusion)

    def _additive_blur(self, view: View) -> Blur | None:
        """Added light is blurred particle by particle, in one pass."""
        return self._blur(view) if is_blurred(self.camera, self.look) and self.look.mode == "additive" else None

    def _splat_passes(self, world: World, view: View, advance: float, blur: Blur | None) -> Iterable[Pass]:
        if blur is None:
            return self._passes(world, view, advance, self.look.exposure)
        advance = self._begin_solids(world, view, advance)
        if self._under or any(map(has_mesh, world.systems)):
            world.advance(advance)
            advance = 0.0
        layers, key = self._layers_by_moment(world, blur), self._still_solids(world, blur)
        return ((view, self._layer_average().with_cutoffs(layers, blur, key), advance, None),)

    def _still_solids(self, world: World, blur: Blur) -> object:
        """All that decides the blurred colliders' picture, or None if more than that is drawn, or they move."""
        colliders = [each for system in world.systems for each in system.colliders if isinstance(each, Collider)]
        moves = any(map(is_body, colliders)) or (self._motion is not None and not self._motion.is_still)
        if moves or self._has_gas or self._under or self._meshes is not None or any(map(has_mesh, world.systems)):
            return None
        solids = self._solid_layer and (self._solid_layer, self._solid_layer.revision)
        revisions = {each: revision(each) for each in colliders}
        return blur._replace(seconds=0.0), self._tracker.previous, self.look.background, revisions, solids

    def _splat(
        self, world: World, frame: _Frame, advance: float, sized: dict[System, Footprint] | None, moment: Moment | None
    ) -> None:
        """Advances the systems, and draws them into the accumulation buffer. A plain frame has no `sized`."""
        systems = world.systems
        ribbons: dict[System, dict[str, Any]] = {}
        if self.look.mode == "darts":
            visitors = [self._darts(system, frame) for system in systems]
        elif sized is not None:
            visitors = [_own_visitor(system, frame, sized[system], advance) for system in systems]
            ribbons = {each: _stroke_arguments(frame, sized[each]) for each in systems if each.appearance.trail}
        elif self._is_absolute:
            own = [self._absolute_arguments(frame, each.capacity, has_sizes(each)) for each in systems]
            visitors = [Visitor(frame.discs.source, frame.defines, arguments) for arguments in own]
        else:
            visitors = [frame.discs] * len(systems)
        if moment:
            visitors = [at_moment(visitor, moment) for visitor in visitors]
        elif frame.blur:
            visitors = [_with_own_budget(*pair, frame.blur) for pair in zip(visitors, systems, strict=True)]
        passes = self._depth_passes()
        if passes > 1 and advance:
            world.advance(advance)  # the passes must run the same kernel, or their depths could differ in the last bit
            advance = 0.0
        unlayered = [None if self._is_in_layer(each) else own for each, own in zip(systems, visitors, strict=True)]
        for index in range(passes):
            for visitor in visitors:
                visitor.arguments["splat_pass"] = index
            world.advance(advance, then=unlayered)
            for system, arguments in ribbons.items():
                draw_ribbons(system, frame.defines, arguments | {"splat_pass": index})

    def _open_frame(self, view: View, layer: Layer | None, count: int, blur: Blur | None, *, is_plain: bool) -> _Frame:
        """In a plain frame, all particles without a size are alike, and none has a streak or a trail."""
        resolver, frame, mode, seconds = self._resolver, self._frame, self.look.mode, self._tracker.seconds
        self._resolver = None  # if a step raises, the accumulation buffer is left dirty, and must not be used again
        if resolver is None or self._resolver_mode != mode:
            resolver, seconds = self._new_resolver(), math.inf
        key = resolver, layer, count, is_plain, self.look.point_size, blur
        if frame is None or frame.key != key:
            frame = self._frame = self._new_frame(key, view)
        elif frame.view is not view:
            frame.aim(view)
        frame.seconds, frame.arguments["splat_plane"] = seconds, resolver.plane
        if frame.defines["SPLAT_DEPTH"]:
            self._film.clear_depth()
        return frame

    def _new_frame(self, key: _FrameKey, view: View) -> _Frame:
        resolver, layer, count, is_plain, point_size, blur = key
        film, mode = self._film, self.look.mode
        unit = _unit(count) if is_plain and not blur else _unit(count, MOST_UNIT)
        staged = self._staging_for(resolver, count) if is_plain else None
        keeps_depth = self._keeps_layers and mode == "additive"
        defines = {
            "WIDE_ATOMICS": int(self._wide_atomics),
            "SPLAT_OPAQUE": int(mode == "opaque"),
            "SPLAT_BACKDROP": int(layer is not None),
            "SPLAT_DEPTH": int(keeps_depth),
            "SPLAT_GAIN": int(not is_plain),
            "SPLAT_PREFETCH": int(not is_plain and self._ctx.device.prefers_long_loops),
            **(staged.defines if staged else {}),
        }
        arguments = dict(
            staged.arguments(unit) if staged else {},
            splat_accum=resolver.accum,
            splat_size=film.size,
            splat_pass=0,
            splat_cutoff=None if layer is None else layer.cutoff,
        )
        if mode != "darts":
            arguments["splat_unit"] = unit
        if keeps_depth:
            arguments["splat_depth"] = film.depth
        if blur:
            defines |= blur.additive_defines
            arguments |= blur.additive_arguments(count)
        discs = Visitor(_BLURRED_DISCS if blur else _DISCS, defines, arguments)
        radii = _radii(point_size, count, film.size)
        frame = _Frame(key, view, layer, blur, resolver, unit, radii, staged, defines, arguments, discs)
        frame.aim(view)
        return frame

    def _close_frame(self, frame: _Frame, metering: Metering | None) -> None:
        if frame.staged:
            frame.staged.flush()
        if self._reduce(frame.resolver):
            backdrop = None if frame.layer is None else frame.layer.film
            frame.resolver.resolve(self.look, frame.view, frame.unit, frame.seconds, backdrop, metering)
        self._resolver = frame.resolver

    def _read_exposure(self) -> float:
        return self._resolver.read_exposure() if isinstance(self._resolver, AdditiveResolver) else 0.0

    def _restore_exposure(self, exposure: float) -> None:
        self._resolver = self._new_resolver()
        if isinstance(self._resolver, AdditiveResolver):
            self._resolver.write_exposure(exposure)

    def _reduce(self, resolver: Resolver) -> bool:
        """The hook where shards merge their accumulation buffers. Returns whether this device resolves."""
        return True

    def _depth_passes(self) -> int:
        """Without 64-bit atomics, the depth test takes two passes over the particles."""
        return 1 if self._wide_atomics or self.look.mode == "additive" else 2

    def _darts(self, system: System, frame: _Frame) -> Visitor:
        return Visitor(_DARTS, frame.defines, frame.arguments | {"splat_length": _dart_length(self.look, system)})

    def _footprints(self, systems: Sequence[System]) -> dict[System, Footprint]:
        count = self._tracker.usual_count
        crowds = [Crowd(s.capacity, count(s), s.appearance.streak > 0, s.appearance.trail > 0) for s in systems]
        crowds = [Crowd(1, 1, False, False) if s in self._under else c for s, c in zip(systems, crowds, strict=True)]
        return dict(zip(systems, self._footprints_of(crowds), strict=True))

    def _footprints_of(self, crowds: Sequence[Crowd]) -> list[Footprint]:
        if self._is_absolute:
            return [absolute_footprint(each, self.look.point_size, self.size) for each in crowds]
        return footprints(crowds, self.look.point_size, self.size)

    @property
    def _is_absolute(self) -> bool:
        return not self.look.auto_exposure and self.look.mode == "additive"

    def _absolute_arguments(self, frame: _Frame, capacity: int, is_sized: bool) -> dict[str, Any]:
        """A plain frame's kernel has no gain, so the unit carries it."""
        footprint = absolute_footprint(Crowd(capacity, capacity, False, False), self.look.point_size, self.size)
        radii = footprint.radius, footprint.largest, frame.view.focal / 2
        return frame.arguments | {"splat_radii": radii, "splat_unit": frame.unit * (1 if is_sized else footprint.gain)}

    def _staging_for(self, resolver: Resolver, count: int) -> staging.Staging | None:
        pixels = math.prod(self.size)
        kind = staging.kind_for(self._ctx, count, pixels)
        if not (kind and self.look.mode == "additive" and self._wide_atomics):
            return None
        if self._staging is None or self._staging.accum is not resolver.accum:
            self._staging = kind(self._ctx, resolver.accum, pixels)
        return self._staging

    def _new_resolver(self) -> Resolver:
        self._resolver_mode = mode = self.look.mode
        return (AdditiveResolver if mode == "additive" else OpaqueResolver)(self._film, self._wide_atomics)


def _own_visitor(system: System, frame: _Frame, footprint: Footprint, advance: float) -> Visitor:
    if not system.appearance.streak:
        return Visitor(frame.discs.source, frame.defines, _disc_arguments(frame, footprint))
    # A pool's first particles claim ages that they never lived.
    seconds = min(system.appearance.streak, system.time + advance)
    return Visitor(_STREAKS, frame.defines, _stroke_arguments(frame, footprint) | {"streak_seconds": seconds})


def _with_own_budget(visitor: Visitor, system: System, blur: Blur) -> Visitor:
    """A few sparks stay smooth beside millions. A system that events feed is seldom more than an eighth full."""
    count = system.capacity / (8 if is_event_fed(system) else 1)
    return Visitor(visitor.source, visitor.defines, visitor.arguments | blur.additive_arguments(count))


def _disc_arguments(frame: _Frame, footprint: Footprint) -> dict[str, Any]:
    radii = footprint.radius, footprint.largest, frame.view.focal / 2
    return frame.arguments | {"splat_radii": radii, "splat_gain": footprint.gain}


def _stroke_arguments(frame: _Frame, footprint: Footprint) -> dict[str, Any]:
    return _disc_arguments(frame, footprint) | {"stroke_pixels": footprint.pixels, "stroke_samples": footprint.samples}


def _metering(has_strokes: bool, has_events: bool, size: tuple[int, int]) -> Metering:
    """Strokes spread their light thinly. Events come in bursts, whose flash and fading the exposure must not undo."""
    metering = Metering(Metering().dimmest / 16) if has_strokes else Metering()
    return metering._replace(rise=0.3, enough=0.04 * size[0] * size[1]) if has_events else metering


def _dart_length(look: Look, system: System) -> float:
    """In metres, for particles that have no size; 0 where they are sized in pixels."""
    model = system.model
    if look.point_size or model.default_mode != "darts" or model.resolution_setting is None:
        return 0.0
    return _DART_LENGTH * float(getattr(model, model.resolution_setting))


def _unit(count: int, most: int = 4096) -> float:
    """What a white particle adds to a channel. More is more precise, but in a large system causes many carries."""
    return float(min(max(2**35 >> count.bit_length(), 32), most))


@lru_cache(16)
def _radii(point_size: float, count: int, size: tuple[int, int]) -> tuple[float, float]:
    """In pixels: the radius of a particle that has no size, and the largest radius."""
    largest = largest_radius(count)
    return min(point_size / 2 or usual_radius(count, size), largest), largest
