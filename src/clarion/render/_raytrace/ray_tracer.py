"""A ray tracer that draws a quick first picture, and refines it while nothing changes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from clarion.compute import Context, Image, Kernel
from clarion.errors import ArgumentError
from clarion.records import Color, NonNegative, checked
from clarion.render._camera.camera import Camera, View, aim, needs_extent
from clarion.render._camera.extent import Extent
from clarion.render._camera.lens import is_jump_cut
from clarion.render._checks import check_class, is_paintable
from clarion.render._film.device_picture import DevicePicture
from clarion.render._raytrace.device_scene import GAMMA, DeviceScene
from clarion.render._raytrace.path_tracer import MAX_SAMPLES, PathTracer, Samples, Shot
from clarion.render._raytrace.solids import Light, Solid
from clarion.types.convert import describe

_ANY_EXTENT = Extent.ball()


class RayTracer(DevicePicture):
    """Ray traces solids, and refines the picture while nothing changes.

    Its settings may be changed or replaced between frames. A pixel takes 20 bytes of device memory. An automatic camera
    frames the meshes and spheres where they are when the list is first drawn, and does not follow them.

    The first sample has no noise. Its shadows are hard, nothing blocks the sky's light, and plastic reflects only the
    sun and the sky. Later samples are random paths, whose mean replaces the first picture over eight samples. With an
    `aperture` or a `shutter`, the first sample has 17 rays for each pixel. The shutter blurs the motion of the camera
    and the solids, but not a mesh's deformation.
    """

    _gamma = GAMMA

    def __init__(
        self,
        ctx: Context,
        size: tuple[int, int] = (1280, 720),
        light: Light | None = None,
        camera: Camera | None = None,
        *,
        background: Color | str | None = None,
        antialias: bool = False,
    ) -> None:
        if not isinstance(ctx, Context):
            raise ArgumentError(f"RayTracer.ctx: expected a clarion.Context, got {describe(ctx)}")
        self.light = Light() if light is None else light
        self.camera = Camera() if camera is None else camera
        self.background = background
        self.antialias = antialias
        """Whether the first sample has smooth edges too, for five times the work."""
        self._check_settings()
        self._ctx, self._scene = ctx, DeviceScene(ctx)
        self._view: View | None = None
        self._previous: View | None = None
        self._time = 0.0
        self.resize(size)

    @property
    def background(self) -> Any:
        """The RGBA colour that shows where there is no solid, or None for the sky. "#00000000" is transparent."""
        return self._own_background

    @background.setter
    def background(self, color: Any) -> None:
        self._own_background = None if color is None else checked("RayTracer.background", Color, color)

    @property
    def view(self) -> View | None:
        """The view of the last frame drawn, with the automatic framing worked in."""
        return self._view

    @property
    def samples(self) -> int:
        """How many samples each pixel has had since anything changed. At 4,096, `draw` adds no more."""
        return self._tracer.samples

    def resize(self, size: tuple[int, int]) -> None:
        """Changes the picture's size. It is blank until the next `draw`."""
        self._film = self._new_film(size)
        self._tracer = PathTracer(self._scene, self._film)

    def reset(self) -> None:
        """Starts again: the camera's orbit, its framing and the refinement."""
        self._time, self._view, self._tracer.samples = 0.0, None, 0
        self._scene.forget_extent()

    def draw(
        self, solids: Solid | Sequence[Solid], advance: float = 0.0, *, samples: int = 1, into: Image | None = None
    ) -> None:
        """Queues `samples` more samples for each pixel, or starts afresh if anything has changed.

        `advance` is the seconds since the last frame. It turns the camera's `orbit`, and makes a change of place count
        as motion. `into` is an image of the same size, such as a shared texture, that also gets the picture.
        """
        advance = checked("RayTracer.draw: advance", NonNegative, advance)
        samples = checked("RayTracer.draw: samples", Samples, samples)
        self._check_settings()
        if into is not None:
            self._check_image(into)
        scene, background = self._scene, self.background
        self._set_background(background or DevicePicture._background)
        scene.update("RayTracer.draw", solids, is_later=advance > 0)
        self._aim(advance)
        self._refine(samples)
        if into is not None:
            # One shape of group, because PoCL compiles a kernel anew for each.
            self._copier.over(self.size, (math.gcd(self.size[0], 32), 1))(self.picture, into)

    def _renew_with_last_frame(self) -> None:
        samples = self.samples
        self._renew_film()
        if samples:
            self._refine(samples)

    def _refine(self, samples: int) -> None:
        view, previous = self._view, self._previous
        assert view is not None and previous is not None
        shot = Shot(self.camera, view, previous, self.light, self.background, self.antialias, self._keeps_layers)
        self._tracer.refine(shot, samples, MAX_SAMPLES)

    def _aim(self, advance: float) -> None:
        """Finds this frame's view and the last one's. More samples of the same frame keep both."""
        extent = self._scene.extent if needs_extent(self.camera) else _ANY_EXTENT
        last, view = self._view, aim(self.camera, self.size, self._time + advance, extent)
        if advance:
            is_cut = last is None or last.size != view.size or is_jump_cut(last, view)
            self._previous = aim(self.camera, self.size, self._time, extent) if is_cut else last
        elif last is None or not np.array_equal(last.matrix, view.matrix):
            self._previous = view
        self._view, self._time = view, self._time + advance

    @cached_property
    def _copier(self) -> Kernel:
        return self._ctx.program(Path(__file__).parents[1] / "_pixel_kernel/pixels.cl").from_uchar4

    def _check_settings(self) -> None:
        check_class("RayTracer", "light", self.light, Light)
        check_class("RayTracer", "camera", self.camera, Camera)
        check_class("RayTracer", "antialias", self.antialias, bool)

    def _check_image(self, image: Image) -> None:
        if not is_paintable(image):
            raise ArgumentError(f"RayTracer.draw: into: expected a 2d Image such as rgba8, got {describe(image)}")
        if image.size != self.size:
            raise ArgumentError(f"RayTracer.draw: into: the image's size is {image.size}, not {self.size}")
