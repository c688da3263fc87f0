"""The things that a viewer can play, behind one interface."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clarion.errors import ArgumentError, BuildError
from clarion.files.alpha import has_transparency
from clarion.particles import System, World
from clarion.records import Record
from clarion.render import Camera, Light, Look, PixelKernel, RayTracer, Solid, View
from clarion.render.editable import titled, titled_solids, uses_light
from clarion.render.renderers import OPENGL_MODES, Renderer, choose_mode, default_view, renderer_for
from clarion.render.slider import Slider, Sliders, canvas_sliders
from clarion.scene.inline import InlinePlayer

Pixels = NDArray[np.uint8]

_CHECKER_SIDE = 8


class Subject(ABC):
    """Only a subject with a `camera` has a `view`."""

    camera: Camera | None = None
    view: View | None = None
    systems: Sequence[System] = ()
    mouse = (0.0, 0.0, False)
    """Column, row and whether the left button is down."""
    follows_mouse = has_ended = False
    note = ""
    """Shown under the picture."""

    @abstractmethod
    def draw(self, seconds: float, time: float) -> Pixels:
        """Advances by `seconds`, which brings it to `time`, and returns the picture as RGB or RGBA."""

    @abstractmethod
    def restart(self) -> None: ...

    def records(self) -> dict[str, Record]:
        """What gets sliders, by title."""
        return {}

    def sliders(self) -> Iterable[Slider]:
        """Those that the user's own code declares."""
        return ()

    def change(self, record: Record, name: str, value: Any) -> None:
        """Makes a change that the user asked for with the mouse."""
        setattr(record, name, value)


class SceneSubject(Subject):
    def __init__(self, player: InlinePlayer) -> None:
        self._player, self.systems, self.camera = player, player.systems, player.renderer.camera

    def draw(self, seconds: float, time: float) -> Pixels:
        self._player.step(seconds)
        self.view, self.note = self._player.renderer.view, self._player.note
        return _over_checkers(self._player.read())

    def restart(self) -> None:
        self._player.reset()

    def records(self) -> dict[str, Record]:
        player, renderer = self._player, self._player.renderer
        records = titled(player.systems, player.system_names)
        records |= _solids_and_light(player.systems, player.solids, renderer.light, getattr(renderer, "look", None))
        records |= {} if isinstance(renderer, RayTracer) else {"render": renderer.look}
        return records | {"camera": renderer.camera, "playback": player.playback}

    def change(self, record: Record, name: str, value: Any) -> None:
        super().change(record, name, value)
        self._player.drop_keyframes(record, name)


class WorldSubject(Subject):
    camera: Camera

    def __init__(
        self, world: World, size: tuple[int, int], camera: Camera, look: Look, solids: Sequence[Solid]
    ) -> None:
        self._world, self._size, self._look, self._solids, self._light = world, size, look, solids, Light()
        self.systems, self.camera = world.systems, camera
        self._renderer: Renderer | None = None

    def draw(self, seconds: float, time: float) -> Pixels:
        look, ctx = self._look, self.systems[0].context
        choose_mode(look, self.systems)
        if look.mode in OPENGL_MODES:
            raise ArgumentError(f"Look.mode: {look.mode!r} needs OpenGL; in a notebook, use 'additive' or 'opaque'")
        self._renderer = renderer_for(ctx, self._size, look, self.camera, None, self._renderer)
        self._renderer.solids, self._renderer.light = self._solids, self._light
        self._renderer.draw(self._world, seconds)
        self.view = self._renderer.view
        return _over_checkers(self._renderer.read())

    def restart(self) -> None:
        self._world.reset()

    def records(self) -> dict[str, Record]:
        records = titled(self.systems, ()) | _solids_and_light(self.systems, self._solids, self._light, self._look)
        return records | {"render": self._look, "camera": self.camera}


class PixelSubject(Subject):
    follows_mouse = True

    def __init__(self, kernel: PixelKernel, size: tuple[int, int], camera: Camera) -> None:
        self._kernel, self._size, self._camera, self._frame = kernel, size, camera, 0
        self._image = kernel.context.empty_image(size, "rgba8")
        self.mouse = size[0] / 2, size[1] / 2, False

    def draw(self, seconds: float, time: float) -> Pixels:
        kernel = self._kernel
        kernel.refresh()
        if kernel.error:
            raise BuildError(kernel.error)
        self.camera = self._camera if kernel.wants_camera else None
        self.view = default_view(self._size, self._camera, time)
        self._frame += seconds > 0
        kernel.draw(self._image, time=time, frame=self._frame, mouse=self.mouse, camera=self.view)
        return self._image.read()[..., :3]

    def restart(self) -> None:
        self._frame = 0

    def records(self) -> dict[str, Record]:
        return {"camera": self.camera} if self.camera else {}

    def sliders(self) -> Iterable[Slider]:
        return self._kernel.sliders.values()


class GeneratorSubject(Subject):
    """Shows the next picture that a generator yields in each frame, however long the frame is."""

    _pixels: Pixels | None

    def __init__(self, start: Callable[[], Iterator[Any]], to_pixels: Callable[[Any], Pixels]) -> None:
        self._start, self._to_pixels, self._sliders = start, to_pixels, Sliders()
        self.restart()

    def draw(self, seconds: float, time: float) -> Pixels:
        if self._pixels is None or (seconds and not self.has_ended):
            self.has_ended = True  # as it is if the generator raises
            self._sliders.begin_frame()
            outer = canvas_sliders.set(self._sliders)
            try:
                for picture in self._pictures:
                    self._pixels, self.has_ended = _over_checkers(self._to_pixels(picture)), False
                    break
            finally:
                canvas_sliders.reset(outer)
        if self._pixels is None:
            raise ArgumentError("play: the generator yielded no picture")
        return self._pixels

    def restart(self) -> None:
        self._pictures, self.has_ended = self._start(), False
        self._pixels = None

    def sliders(self) -> Iterable[Slider]:
        return self._sliders


def _solids_and_light(
    systems: Sequence[System], solids: Sequence[Solid], light: Light, look: Look | None
) -> dict[str, Record]:
    is_lit = uses_light((each.model for each in systems), solids, look.mode if look else "")
    return titled_solids(solids) | {"light": light} if is_lit else {}


def _over_checkers(pixels: Pixels) -> Pixels:
    """Shows where an RGBA picture is transparent, since frames reach the browser without alpha."""
    if not has_transparency(pixels):
        return pixels
    rows, columns = (axis // _CHECKER_SIDE for axis in np.ogrid[: pixels.shape[0], : pixels.shape[1]])
    checkers, alpha = np.where((rows + columns) % 2, 70, 50)[..., None], pixels[..., 3:] / np.float32(255)
    blended: Pixels = np.rint(checkers + (pixels[..., :3] - checkers) * alpha).astype("u1")
    return blended
