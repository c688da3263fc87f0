"""Draws particle systems with atomics from a kernel, which needs no OpenGL."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from clarion.compute import Context
from clarion.particles import Flock, System, Visitor
from clarion.render._camera.camera import Camera
from clarion.render._checks import checked_size
from clarion.render._look import Look, choose_mode, leave_mode_open
from clarion.render._radii import largest_radius, usual_radius
from clarion.render._renderer import Renderer
from clarion.render._splat import staging
from clarion.render._splat.film import AdditiveFilm, OpaqueFilm

_DART_LENGTH = 0.4  # of a flock's radius, for boids that have no size


class Splatter(Renderer):
    """Draws systems into a picture on the device. `look` and `camera` may be changed or replaced between frames."""

    _name = "Splatter"

    def __init__(
        self, ctx: Context, size: tuple[int, int] = (1280, 720), look: Look | None = None, camera: Camera | None = None
    ) -> None:
        super().__init__(ctx, leave_mode_open(Look()) if look is None else look, camera)
        self._wide_atomics = _has_wide_atomics(ctx)
        self._modes: dict[str, tuple[AdditiveFilm | OpaqueFilm, Visitor]] = {}
        self.resize(size)

    def resize(self, size: tuple[int, int]) -> None:
        """Changes the picture's size, keeping the framing. The picture is blank until the next `draw`."""
        width, height = checked_size(size)
        self._picture = self._ctx.zeros((height, width, 4), "u1")
        self._size = (width, height)
        self._loaded: AdditiveFilm | OpaqueFilm | None = None
        self._tray: staging.Tray | None = None

    def draw(self, systems: System | Sequence[System], advance: float = 0.0) -> None:
        """Advances the systems by that many seconds, drawing them in their last step, and develops the picture."""
        systems = self._checked_frame(systems, advance)
        choose_mode(self.look, systems, may_be_surface=False)
        view, advance = self._aiming.begin(systems, self.camera, self._size, float(advance))
        seconds = self._aiming.seconds

        layer = self._backdrop.draw(systems, view, self.look.background)
        film, visitor = self._mode()
        if self._loaded is not film:
            film.load(self._size, self._picture)
            seconds = math.inf
        self._loaded = None  # if a step raises, the sums are left dirty, and must be loaded again
        count = max(1, sum(system.capacity for system in systems))
        unit = _unit(count)
        tray = self._tray_for(film, count)
        visitor.defines = {**visitor.defines, "SPLAT_BACKDROP": int(layer is not None), "SPLAT_TRAY": int(bool(tray))}
        x, y, z = view.matrix.tolist()
        radii = (*_radii(self.look.point_size, count, self._size), view.focal / 2)
        visitor.arguments = dict(
            tray.arguments(unit) if tray else {},
            splat_sums=film.sums,
            splat_size=self._size,
            splat_x=tuple(x),
            splat_y=tuple(y),
            splat_z=tuple(z),
            splat_radii=radii,
            splat_plane=film.plane,
            splat_cutoff=None if layer is None else layer.cutoff,
        )
        if self.look.mode != "darts":
            visitor.arguments["splat_unit"] = unit
        self._splat(systems, visitor, advance)
        if tray:
            tray.empty()
        if self._complete(film):
            film.develop(self.look, view, unit, seconds, None if layer is None else layer.color)
        self._loaded = film

    def _read_exposure(self) -> float:
        return self._loaded.read_exposure() if isinstance(self._loaded, AdditiveFilm) else 0.0

    def _restore_exposure(self, exposure: float) -> None:
        film, _ = self._mode()
        if isinstance(film, AdditiveFilm):
            film.load(self._size, self._picture)
            film.write_exposure(exposure)
            self._loaded = film

    def _complete(self, film: AdditiveFilm | OpaqueFilm) -> bool:
        """Where shards join their sums. False if this one has given its own away, and cleared them."""
        return True

    def _splat(self, systems: list[System], visitor: Visitor, advance: float) -> None:
        # Both passes of the plain depth test must run one kernel, or their depths could differ in the last bit.
        passes = 2 if self.look.mode != "additive" and not self._wide_atomics else 1
        for index in range(passes):
            visitor.arguments["splat_pass"] = index
            for system in systems:
                if self.look.mode == "darts":
                    visitor.arguments["splat_length"] = _dart_length(self.look, system)
                if advance and passes == 1:
                    system.advance(advance, then=visitor)
                    continue
                if advance and index == 0:
                    system.advance(advance)
                system.visit(visitor)

    def _tray_for(self, film: AdditiveFilm | OpaqueFilm, count: int) -> staging.Tray | None:
        if not (self.look.mode == "additive" and self._wide_atomics and staging.suits(self._ctx, count)):
            return None
        if self._tray is None or self._tray.sums is not film.sums:
            self._tray = staging.Tray(self._ctx, film.sums, self._size[0] * self._size[1])
        return self._tray

    def _mode(self) -> tuple[AdditiveFilm | OpaqueFilm, Visitor]:
        mode = self.look.mode
        if mode not in self._modes:
            film = (AdditiveFilm if mode == "additive" else OpaqueFilm)(self._ctx, self._wide_atomics)
            defines = {"WIDE_ATOMICS": int(self._wide_atomics), "SPLAT_OPAQUE": int(mode == "opaque")}
            source = Path(__file__).with_name("darts.cl" if mode == "darts" else "splat.cl")
            self._modes[mode] = film, Visitor(source, defines=defines, arguments={})
        return self._modes[mode]


def _has_wide_atomics(ctx: Context) -> bool:
    return all(f"cl_khr_int64_{kind}_atomics" in ctx.device.extensions for kind in ("base", "extended"))


def _dart_length(look: Look, system: System) -> float:
    """In metres, for particles that have no size; 0 where they are sized in pixels."""
    return _DART_LENGTH * system.model.radius if isinstance(system.model, Flock) and not look.point_size else 0.0


def _unit(count: int) -> float:
    """What a white particle adds to a sum: fine steps for few particles, and few carries for many."""
    return float(min(max(2**35 >> count.bit_length(), 32), 4096))


@lru_cache(16)
def _radii(point_size: float, count: int, size: tuple[int, int]) -> tuple[float, float]:
    """In pixels: the radius of a particle that has no size, and the largest radius."""
    largest = largest_radius(count)
    return min(point_size / 2 or usual_radius(count, size), largest), largest
