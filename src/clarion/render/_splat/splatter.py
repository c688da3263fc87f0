"""Draws particle systems with atomics from a kernel, which needs no OpenGL."""

from __future__ import annotations

import math
from functools import lru_cache
from pathlib import Path

from clarion.compute import Context
from clarion.particles import System, Visitor, World
from clarion.render._camera.camera import Camera
from clarion.render._checks import Systems
from clarion.render._look import Look, choose_mode, leave_mode_open
from clarion.render._radii import largest_radius, usual_radius
from clarion.render._renderer import Renderer
from clarion.render._splat import staging
from clarion.render._splat.resolve import AdditiveResolver, OpaqueResolver, Resolver

_DART_LENGTH = 0.4  # of the length that a model's `resolution_setting` names, such as a flock's radius


class Splatter(Renderer):
    """Draws systems into a picture on the device. `look` and `camera` may be changed or replaced between frames."""

    _name = "Splatter"

    def __init__(
        self, ctx: Context, size: tuple[int, int] = (1280, 720), look: Look | None = None, camera: Camera | None = None
    ) -> None:
        super().__init__(ctx, leave_mode_open(Look()) if look is None else look, camera)
        self._wide_atomics = _has_wide_atomics(ctx)
        self._visitors: dict[str, Visitor] = {}
        self.resize(size)

    def resize(self, size: tuple[int, int]) -> None:
        """Changes the picture's size, keeping the framing. The picture is blank until the next `draw`."""
        self._film = self._new_film(size)
        self._resolver: Resolver | None = None
        self._resolver_mode = ""
        self._staging: staging.StagingBuffer | None = None

    def draw(self, systems: Systems, advance: float = 0.0) -> None:
        """Advances the systems by that many seconds, and draws them as a part of their last step."""
        world = self._checked_frame(systems, advance)
        systems = world.systems
        choose_mode(self.look, systems, may_be_surface=False)
        film, mode = self._film, self.look.mode
        view, advance = self._tracker.begin(world, self.camera, film.size, float(advance))
        layer = self._backdrop.draw(systems, view, self.look.background, linear=film.linear)

        resolver, seconds = self._resolver, self._tracker.seconds
        self._resolver = None  # if a step raises, the accumulation buffer is left dirty, and must not be used again
        if resolver is None or self._resolver_mode != mode:
            resolver, seconds = self._new_resolver(), math.inf
        count = max(1, sum(system.capacity for system in systems))
        unit = _unit(count)
        staged = self._staging_for(resolver, count)
        keeps_depth = film.linear and mode == "additive"
        visitor = self._visitor()
        visitor.defines = {
            "WIDE_ATOMICS": int(self._wide_atomics),
            "SPLAT_OPAQUE": int(mode == "opaque"),
            "SPLAT_BACKDROP": int(layer is not None),
            "SPLAT_STAGING": int(staged is not None),
            "SPLAT_DEPTH": int(keeps_depth),
        }
        x, y, z = view.matrix.tolist()
        visitor.arguments = dict(
            staged.arguments(unit) if staged else {},
            splat_accum=resolver.accum,
            splat_size=film.size,
            splat_x=tuple(x),
            splat_y=tuple(y),
            splat_z=tuple(z),
            splat_radii=(*_radii(self.look.point_size, count, film.size), view.focal / 2),
            splat_plane=resolver.plane,
            splat_cutoff=None if layer is None else layer.cutoff,
        )
        if mode != "darts":
            visitor.arguments["splat_unit"] = unit
        if keeps_depth:
            film.clear_depth()
            visitor.arguments["splat_depth"] = film.depth
        self._splat(world, visitor, advance)
        if staged:
            staged.flush()
        if self._reduce(resolver):
            resolver.resolve(self.look, view, unit, seconds, None if layer is None else layer.film)
        self._resolver = resolver

    def _read_exposure(self) -> float:
        return self._resolver.read_exposure() if isinstance(self._resolver, AdditiveResolver) else 0.0

    def _restore_exposure(self, exposure: float) -> None:
        self._resolver = self._new_resolver()
        if isinstance(self._resolver, AdditiveResolver):
            self._resolver.write_exposure(exposure)

    def _reduce(self, resolver: Resolver) -> bool:
        """The hook where shards merge their accumulation buffers. Returns whether this device makes the picture."""
        return True

    def _splat(self, world: World, visitor: Visitor, advance: float) -> None:
        if self.look.mode == "additive" or self._wide_atomics:
            world.advance(advance, then=self._visitors_for(world, visitor, 0))
            return
        # Without 64-bit atomics the depth test takes two passes. They must run the same kernel, or their depths
        # could differ in the last bit, so neither is fused into the step.
        if advance:
            world.advance(advance)
        for index in range(2):
            world.advance(0, then=self._visitors_for(world, visitor, index))

    def _visitors_for(self, world: World, visitor: Visitor, depth_pass: int) -> Visitor | list[Visitor]:
        visitor.arguments["splat_pass"] = depth_pass
        if self.look.mode != "darts":
            return visitor
        lengths = [{"splat_length": _dart_length(self.look, system)} for system in world]
        return [Visitor(visitor.source, visitor.defines, visitor.arguments | length) for length in lengths]

    def _staging_for(self, resolver: Resolver, count: int) -> staging.StagingBuffer | None:
        if not (self.look.mode == "additive" and self._wide_atomics and staging.is_worthwhile(self._ctx, count)):
            return None
        if self._staging is None or self._staging.accum is not resolver.accum:
            self._staging = staging.StagingBuffer(self._ctx, resolver.accum, math.prod(self.size))
        return self._staging

    def _new_resolver(self) -> Resolver:
        self._resolver_mode = mode = self.look.mode
        return (AdditiveResolver if mode == "additive" else OpaqueResolver)(self._film, self._wide_atomics)

    def _visitor(self) -> Visitor:
        name = "darts.cl" if self.look.mode == "darts" else "splat.cl"
        if name not in self._visitors:
            self._visitors[name] = Visitor(Path(__file__).with_name(name))
        return self._visitors[name]


def _has_wide_atomics(ctx: Context) -> bool:
    return all(f"cl_khr_int64_{kind}_atomics" in ctx.device.extensions for kind in ("base", "extended"))


def _dart_length(look: Look, system: System) -> float:
    """In metres, for particles that have no size; 0 where they are sized in pixels."""
    model = system.model
    if look.point_size or model.default_mode != "darts" or model.resolution_setting is None:
        return 0.0
    return _DART_LENGTH * float(getattr(model, model.resolution_setting))


def _unit(count: int) -> float:
    """What a white particle adds to a channel. More is more precise, but in a large system causes many carries."""
    return float(min(max(2**35 >> count.bit_length(), 32), 4096))


@lru_cache(16)
def _radii(point_size: float, count: int, size: tuple[int, int]) -> tuple[float, float]:
    """In pixels: the radius of a particle that has no size, and the largest radius."""
    largest = largest_radius(count)
    return min(point_size / 2 or usual_radius(count, size), largest), largest
