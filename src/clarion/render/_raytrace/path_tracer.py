"""Adds samples of solids to a film, for as long as nothing changes."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

from msgspec import Meta

from clarion.compute import Buffer
from clarion.render._camera.camera import Camera, View
from clarion.render._film.film import Film
from clarion.render._raytrace.device_scene import GAMMA, DeviceScene
from clarion.render._raytrace.setup import NO_OPTICS, packed_optics, packed_setup
from clarion.render._raytrace.solids import Light

MAX_SAMPLES = 4096  # more would not show in 8 bits, and an idle window should let the device rest
Samples = Annotated[int, Meta(ge=1, le=MAX_SAMPLES)]

_TILE = (8, 8)
_FADE_IN = 8  # samples over which the noisy mean replaces the first picture
_SMOOTHING_RAYS, _BLURRING_RAYS = 5, 17  # for each pixel of the first picture


class Shot(NamedTuple):
    """All that a traced picture depends on, besides the solids."""

    camera: Camera
    view: View
    previous: View  # the last frame's view
    light: Light
    background: Sequence[float] | None  # None for the sky
    antialias: bool
    has_velocity: bool  # whether the film's velocity is wanted


class _Variant(NamedTuple):
    """The switches of trace.cl."""

    refining: bool
    bouncing: bool
    textured: bool
    background: bool
    blurred: bool


class PathTracer:
    def __init__(self, scene: DeviceScene, film: Film) -> None:
        self.film, self._scene = film, scene
        self.samples = 0
        """How many each pixel has had since anything changed."""
        self._traced: tuple[bytes, int] = b"", 0  # the settings, and the revision of the solids
        self.restored: tuple[int, int, int] | None = None
        """What `restore` was given, until the next frame."""
        self._accum: Buffer | None = None
        self._launches: dict[_Variant, Callable[..., None]] = {}

    def refine(self, shot: Shot, samples: int, limit: int) -> bool:
        """Adds samples up to a limit, starting afresh if anything has changed. Returns whether it traced any."""
        scene, camera = self._scene, shot.camera
        is_blurred, has_motion = bool(camera.aperture or camera.shutter), camera.shutter > 0 or shot.has_velocity
        setup = packed_setup(shot.view, shot.light, shot.background)
        optics = NO_OPTICS
        if is_blurred or shot.antialias or self.film.linear:
            optics = packed_optics(camera, shot.view, shot.previous if has_motion else shot.view)
        rays = _BLURRING_RAYS if is_blurred else _SMOOTHING_RAYS if shot.antialias else 1
        settings = b"".join((setup, optics, bytes((rays, shot.background is None)), scene.load_motions(has_motion)))
        if (settings, scene.revision) != self._traced:
            self._traced, self.samples = (settings, scene.revision), 0
        if self.restored:
            count, *saved = self.restored
            samples += count if saved == [zlib.crc32(settings), scene.revision] else 0
            self.restored = None
        wanted = range(self.samples, min(self.samples + samples, limit))
        if wanted.stop > _FADE_IN:  # nothing of the first picture will be left but its depth and velocity
            rays = 1
        for sample in wanted:
            is_refining = sample > 0
            # Without mirrors or glass, the first sample needs no loop over bounces, and so far fewer registers.
            variant = _Variant(
                is_refining, is_refining or scene.has_bounces, scene.has_textures, shot.background is not None,
                is_blurred or (shot.antialias and not is_refining),
            )  # fmt: skip
            self._launch(variant)(setup, optics, sample, rays, scene.count, *scene.buffers)
            self.samples = sample + 1
        return bool(wanted)

    def state(self) -> list[int]:
        """For a checkpoint: how far the picture has converged, and a checksum of its settings."""
        return [self.samples, zlib.crc32(self._traced[0])]

    def restore(self, samples: int, checksum: int) -> None:
        """Makes the next frame trace those samples again, unless the solids or the settings change before it."""
        self.restored = samples, checksum, self._scene.revision

    def _launch(self, variant: _Variant) -> Callable[..., None]:
        if variant not in self._launches:
            film, ctx = self.film, self.film.context
            defines = {name.upper(): value for name, value in variant._asdict().items()}
            rows = min(_TILE[1], ctx.device.max_group_shape[1])  # Apple's CPU device allows one
            source = Path(__file__).with_name("trace.cl")
            program = film.program(source, (), COLOR_GAMMA=GAMMA, TILE_ROWS=rows, FADE_IN=_FADE_IN, **defines)
            if variant.refining and self._accum is None:
                self._accum = ctx.empty((*film.size[::-1], 4), "f4")
            launch = program.trace.covering(film.size, _TILE).bind(size=film.size, accum=self._accum, **film.arguments)
            self._launches[variant] = launch.without_event()
        return self._launches[variant]
