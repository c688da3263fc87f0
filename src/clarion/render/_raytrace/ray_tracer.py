"""A ray tracer that draws a quick first picture, and refines it while nothing changes."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated

import numpy as np
from msgspec import Meta

from clarion.color import decode_gamma
from clarion.compute import Buffer, Context, Image, Kernel
from clarion.errors import ArgumentError
from clarion.records import NonNegative, checked
from clarion.render._camera.camera import Camera, View, aim, needs_extent, view_axes
from clarion.render._camera.extent import Extent
from clarion.render._checks import check_class, is_paintable
from clarion.render._film.device_picture import DevicePicture
from clarion.render._raytrace.device_scene import GAMMA, DeviceScene
from clarion.render._raytrace.solids import Light, Solid
from clarion.types.convert import describe

MAX_SAMPLES = 4096  # more would not show in 8 bits, and an idle window should let the device rest
Samples = Annotated[int, Meta(ge=1, le=MAX_SAMPLES)]

_TILE = (8, 8)
_ANY_EXTENT = Extent.ball()


class RayTracer(DevicePicture):
    """Draws solids into a picture on the device. `light` and `camera` may be changed or replaced between frames."""

    def __init__(
        self,
        ctx: Context,
        size: tuple[int, int] = (1280, 720),
        light: Light | None = None,
        camera: Camera | None = None,
    ) -> None:
        if not isinstance(ctx, Context):
            raise ArgumentError(f"RayTracer.ctx: expected a clarion.Context, got {describe(ctx)}")
        self.light = Light() if light is None else light
        self.camera = Camera() if camera is None else camera
        self._check_settings()
        self._ctx, self._scene = ctx, DeviceScene(ctx)
        self._view: View | None = None
        self._time = 0.0
        self.resize(size)

    @property
    def view(self) -> View | None:
        """The view of the last frame drawn, with the automatic framing worked in."""
        return self._view

    @property
    def samples(self) -> int:
        """How many samples each pixel has had since anything last changed."""
        return self._samples

    def resize(self, size: tuple[int, int]) -> None:
        """Changes the picture's size. It is blank until the next `draw`."""
        self._film = self._new_film(size)
        self._samples, self._setup = 0, b""
        self._accum: Buffer | None = None
        self._launches: dict[tuple[bool, ...], Callable[..., None]] = {}

    def reset(self) -> None:
        """Starts again: the camera's orbit, its framing and the refinement."""
        self._time, self._samples = 0.0, 0
        self._scene.forget_extent()

    def draw(
        self, solids: Solid | Sequence[Solid], advance: float = 0.0, *, samples: int = 1, into: Image | None = None
    ) -> None:
        """Queues more samples for each pixel, starting afresh if anything has changed.

        `advance` is seconds of the camera's orbit. `into` is an image, such as a shared texture, that gets the picture.
        """
        advance = checked("RayTracer.draw: advance", NonNegative, advance)
        samples = checked("RayTracer.draw: samples", Samples, samples)
        self._check_settings()
        if into is not None:
            self._check_image(into)
        scene = self._scene
        if scene.update(solids):
            self._samples = 0
        extent = scene.extent if needs_extent(self.camera) else _ANY_EXTENT
        self._view = aim(self.camera, self.size, self._time + advance, extent)
        self._time += advance
        setup = _packed_setup(self._view, self.light)
        if setup != self._setup:
            self._setup, self._samples = setup, 0

        for sample in range(self._samples, min(self._samples + samples, MAX_SAMPLES)):
            self._launch(refining=sample > 0)(setup, sample, scene.count, *scene.buffers)
            self._samples = sample + 1
        if into is not None:
            # One shape of group, because PoCL compiles a kernel anew for each.
            self._copier.over(self.size, (math.gcd(self.size[0], 32), 1))(self.picture, into)

    def _launch(self, *, refining: bool) -> Callable[..., None]:
        # Without mirrors or glass, the first sample needs no loop over bounces, and so far fewer registers.
        variant = refining, refining or self._scene.has_bounces, self._scene.has_textures
        if variant not in self._launches:
            rows = min(_TILE[1], self._ctx.device.max_group_shape[1])  # Apple's CPU device allows one
            defines = {"REFINING": refining, "BOUNCING": variant[1], "TEXTURED": variant[2], "TILE_ROWS": rows}
            program = self._film.program(Path(__file__).with_name("trace.cl"), (), COLOR_GAMMA=GAMMA, **defines)
            width, height = self.size
            if refining and self._accum is None:
                self._accum = self._ctx.empty((height, width, 4), "f4")
            launch = program.trace.covering(self.size, _TILE)
            launch = launch.bind(size=self.size, accum=self._accum, **self._film.arguments)
            self._launches[variant] = launch.without_event()
        return self._launches[variant]

    @cached_property
    def _copier(self) -> Kernel:
        return self._ctx.program(Path(__file__).parents[1] / "_pixel_kernel/pixels.cl").from_uchar4

    def _check_settings(self) -> None:
        check_class("RayTracer", "light", self.light, Light)
        check_class("RayTracer", "camera", self.camera, Camera)

    def _check_image(self, image: Image) -> None:
        if not is_paintable(image):
            raise ArgumentError(f"RayTracer.draw: into: expected a 2d Image such as rgba8, got {describe(image)}")
        if image.size != self.size:
            raise ArgumentError(f"RayTracer.draw: into: the image's size is {image.size}, not {self.size}")


def _packed_setup(view: View, light: Light) -> bytes:
    """The bytes of trace.h's `Setup`. It avoids NumPy, which is slow on single vectors, as it runs each frame."""
    across, below, ahead = view_axes(view)
    right, down = ([each / view.focal for each in axis] for axis in (across, below))
    azimuth, elevation = math.radians(light.azimuth), math.radians(light.elevation)
    sun = math.sin(azimuth) * math.cos(elevation), -math.cos(azimuth) * math.cos(elevation), math.sin(elevation)
    rows = (
        (*view.position, 0),
        (*ahead, 0),
        (*right, 0),
        (*down, 0),
        (*sun, math.tan(math.radians(light.sun_size) / 2)),
        (*decode_gamma(light.sun_color, GAMMA, light.sun * light.exposure), 0),
        (*decode_gamma(light.sky, GAMMA, light.exposure), 0),
        (*decode_gamma(light.horizon, GAMMA, light.exposure), 0),
    )
    return np.array(rows, "f4").tobytes()
