"""A live window, whose frames are a `for` loop."""

from __future__ import annotations

import itertools
import os
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
from numpy.typing import NDArray

from clarion.compute import Buffer, Context, Device, Image
from clarion.errors import ArgumentError, ClarionWarning
from clarion.files.picture_file import save_picture
from clarion.particles import System, World
from clarion.records import Count, as_color, checked
from clarion.render._camera.camera import Camera, View, aim
from clarion.render._camera.extent import Extent
from clarion.render._checks import Systems, as_world, check_class, checked_size
from clarion.render._look import Look, choose_mode, leave_mode_open
from clarion.render._pixel_kernel.pixel_kernel import PixelKernel
from clarion.render._raytrace.ray_tracer import RayTracer
from clarion.render._raytrace.solids import Light, Solid
from clarion.render._renderer import Renderer
from clarion.render._window.letterbox import Box, Letterbox, fitted
from clarion.render._window.no_window import NoWindowError
from clarion.render.renderers import picture_of, release, renderer_for
from clarion.render.slider import canvas_sliders

if TYPE_CHECKING:
    import moderngl

    from clarion.render._window.screen import ScreenTexture
    from clarion.render.colormap import Colormap, ColorMapper, Range

_SINGLE_STEP = 1 / 60
_LONGEST_FRAME = 0.1  # in seconds, so that time does not leap after a stall
_LONGEST_ADVANCE = 1 / 30  # a slow device plays in slow motion: catching up would take more substeps, and slow it more


class Window:
    """A live window, whose camera the mouse controls.

    Use it on the main thread, in a `with` block, and draw in `for frame in window:`. The loop ends when the user closes
    the window, or after `frames`. It raises `DeviceError` if no window can be opened.

    `context` is an OpenCL context that you already have. Without one, the window makes a context that shares well with
    its OpenGL, on `device` and by `route` if those are given.

    You may set `camera`, `look`, `light` and `paused` between frames.
    """

    def __init__(
        self,
        title: str = "Clarion",
        size: tuple[int, int] = (1280, 720),
        *,
        context: Context | None = None,
        device: Device | str | None = None,
        route: str | None = None,
        camera: Camera | None = None,
        look: Look | None = None,
        frames: int | None = None,
        vsync: bool = True,
    ) -> None:
        for name, value, cls in ("context", context, Context), ("camera", camera, Camera), ("look", look, Look):
            if value is not None:
                check_class("Window", name, value, cls)
        if context is not None and (device is not None or route is not None):
            raise ArgumentError("Window.context: it has its device and route already; give it or them, not both")
        self.camera, self.look = camera or Camera(), look or leave_mode_open(Look())
        self.light = Light()
        """What solids are lit by."""
        self.paused = False
        self.error: str | None = None
        """Shown in red until it is set to None."""
        title, size = checked("Window.title", str, title), checked_size(size)
        self._limit: int | None = None if frames is None else checked("Window.frames", Count, frames)
        self._time = self._dt = 0.0
        self._frames_played = -1
        self._closed = self._has_warned = False
        self._screen: ScreenTexture | None = None
        self._mapper: ColorMapper | None = None
        self._letterbox: Letterbox | None = None
        self._placement: tuple[tuple[int, int], Box] | None = None  # the last picture's size, and where it was shown
        self._renderer: Renderer | None = None
        self._tracer: RayTracer | None = None
        self._world: World | None = None
        self._progress = ""
        self._shown_view: View | None = None

        try:
            from clarion.render._window.glfw_window import GlfwWindow
        except ImportError as error:  # GLFW's library links to X11's or Wayland's, which a server may lack
            raise NoWindowError(f"there is no display that GLFW can use ({error})") from None
        from clarion import gl
        from clarion.render._window.interface import Interface
        from clarion.render._window.painter import Painter

        self._interface = Interface(self, title)
        self._glfw = GlfwWindow(title, size, vsync)
        try:
            self._context = gl.context(device=device, route=route) if context is None else context
            self._painter = Painter(self.gl)
            self._fit()
            self._screen_for(self._context, (4, 4))  # chooses the sharing route, so that `status` can show it
        except BaseException:
            self._glfw.destroy()
            raise

    @property
    def context(self) -> Context:
        """The OpenCL context."""
        return self._context

    @property
    def gl(self) -> moderngl.Context:
        """The window's ModernGL context.

        Drawing the window's text and panel leaves your enable flags, blend function and texture bindings as they were.
        """
        return self._glfw.gl

    @property
    def size(self) -> tuple[int, int]:
        """Width and height in pixels. On a HiDPI screen that is more than was asked for."""
        return self._glfw.size

    @property
    def view(self) -> View:
        """What the camera sees: the view of the systems last drawn, or else of a ball of radius 1 at the origin."""
        return self._shown_view or aim(self.camera, self.size, self._time, Extent.ball())

    @property
    def mouse(self) -> tuple[float, float, bool]:
        """Column and row of the pointer, in pixels from the top left, and whether the left button is down."""
        controls = self._interface.controls
        return *controls.pointer, controls.button == 0

    @property
    def mouse_cell(self) -> tuple[float, float, bool]:
        """As `mouse`, in the cells of the picture last shown. Cell `n` runs from `n` to `n + 1`."""
        x, y, is_down = self.mouse
        if self._placement is None:
            return x, y, is_down
        (columns, rows), (left, top, width, height) = self._placement
        # The pointer is in the middle of its pixel.
        return (x + 0.5 - left) * columns / width, (y + 0.5 - top) * rows / height, is_down

    @property
    def time(self) -> float:
        """Seconds played since the start or the last reset."""
        return self._time

    @property
    def dt(self) -> float:
        """The seconds that this frame added to `time`: 0 while paused, and never over 0.1."""
        return self._dt

    @property
    def restarted(self) -> bool:
        """Whether the user asked for a reset just before this frame."""
        return self._interface.restarted

    @property
    def status(self) -> str:
        """The status line: frame rate, particle count, device and sharing route."""
        shared = self._screen.shared if self._screen else None
        route = f"route: {shared.route}{', zero copy' * shared.zero_copy}" if shared else ""
        device = (self._screen.context if self._screen else self._context).device
        states = "paused" * self.paused, *self._interface.editor_states()
        return self._interface.hud.status(device.name, route, self._progress, *states)

    def __iter__(self) -> Iterator[int]:
        """Counts frames from 0. Each begins with the window cleared and bound, and is shown when the body ends."""
        last = time.perf_counter()
        for frame in itertools.islice(itertools.count(), self._limit):
            self._use()
            self._interface.restarted = False
            for event in self._glfw.poll(_SINGLE_STEP if self.paused or self._glfw.hidden else 0):
                self._interface.handle(event, self._glfw.scale)
            now = time.perf_counter()
            self._tick(now - last if frame else _SINGLE_STEP)
            last = now
            self._fit()
            red, green, blue, _ = as_color(self.look.background)
            self.gl.clear(red, green, blue, 1.0)
            self._interface.sliders.begin_frame()
            yield frame
            if self._closed:
                return
            self._use()
            self._warn_without_panel()
            self._interface.end_frame(self._glfw)
            if self._interface.may_close(self._glfw) or frame + 1 == self._limit:
                return  # without a swap, so that `read` still finds the last picture
            self._fit()
            self._interface.draw(self._painter)
            self._glfw.swap()

    def draw(self, systems: Systems, advance: float | None = None, *, solids: Solid | Sequence[Solid] = ()) -> None:
        """Advances a system, a list of them or a `World` in real time, and draws it with the window's `look`.

        A device that cannot draw 30 frames a second plays in slow motion. With `advance`, the systems move by that many
        seconds instead, even while paused. `solids` are ray traced into the same picture, in `light`.
        """
        self._use()
        world = self._world = as_world("Window.draw", systems, self._world)
        listed = world.systems
        if listed and listed[0].context is not self._context:
            raise ArgumentError("Window.draw: make the system on window.context, or give Window its context=")
        if self.restarted:
            world.reset()
        choose_mode(self.look, listed)
        self._renderer = renderer_for(self._context, self.size, self.look, self.camera, self.gl, self._renderer)
        self._renderer.solids, self._renderer.light = solids, self.light
        self._renderer.draw(world, min(self._dt, _LONGEST_ADVANCE) if advance is None else advance)
        self._present(self._renderer, listed, [solids] if isinstance(solids, Solid) else solids)

    def trace(self, solids: Solid | Sequence[Solid]) -> None:
        """Ray traces solids in `light`. The picture is refined from frame to frame while nothing changes.

        It shows the sky, and takes `antialias` from the window's `look`.
        """
        self._use()
        tracer = self._tracer = self._tracer or RayTracer(self._context, self.size)
        tracer.light, tracer.camera, tracer.antialias = self.light, self.camera, self.look.antialias
        if tracer.size != self.size:
            tracer.resize(self.size)
        if self.restarted:
            tracer.reset()
        tracer.draw(solids, self._dt)
        self._present(tracer, (), [solids] if isinstance(solids, Solid) else solids)

    def paint(self, kernel: PixelKernel) -> None:
        """Fills the window with a pixel kernel, given the time, mouse and camera. A save of its file rebuilds it."""
        check_class("Window.paint", "kernel", kernel, PixelKernel)
        if kernel.context is not self._context:
            raise ArgumentError("Window.paint: make the kernel on window.context, or give Window its context=")
        last_error = kernel.error
        kernel.refresh()
        if kernel.error != last_error:
            self.error = kernel.error
        with self.canvas() as image:
            kernel.draw(image, self._time, max(self._frames_played, 0), self.mouse, self.view)

    def show(
        self,
        picture: Buffer | Image | NDArray[Any] | moderngl.Texture,
        colormap: Colormap | None = None,
        range: Range | None = None,
        *,
        channel: int | None = None,
        layer: int | None = None,
        stretch: bool | None = None,
        alpha: bool | None = None,
    ) -> None:
        """Shows 2D data in its own proportions, with row 0 at the top.

        The shape is (height, width) or (height, width, channels), and a vector's lanes count as channels. Data on the
        device stays there. One channel goes through `colormap`, two show as red and green, and three or four show as
        RGB or RGBA with no gamma applied. A complex number shows its magnitude.

        - `colormap` is a name from the cmap package, which `_r` reverses. It may also be a list of colours, or a dict
          of them by their places from 0 to 1.
        - `range` is the values at the ends of the scale. An end that is None follows the data, as both do by default
          with one or two channels. With more, floats run from 0 to 1, 8- and 16-bit integers from 0 to their largest
          value, and wider integers from 0 to 255. A bool runs from 0 to 1.
        - `channel` shows that channel alone, through the colour map.
        - `layer` picks the layer of a 3D image or an array of images. The default is the middle one.
        - `stretch` fills the window.
        - `alpha` shows a checkerboard through what is transparent. False ignores alpha.

        A ModernGL texture, or a `Buffer` of RGBA bytes with none of the first four options, is taken as a finished
        frame. By default it is stretched, and its alpha is ignored.
        """
        import moderngl

        self._use()
        is_mapped = any(option is not None for option in (colormap, range, channel, layer))
        if isinstance(picture, moderngl.Texture):
            if is_mapped:
                raise ArgumentError(
                    "Window.show: a texture is shown as it is; to map it, show gl.share_texture's Image"
                )
            texture, is_frame = picture, True
        else:
            is_frame = not is_mapped and _holds_rgba_bytes(picture)
            pixels = cast(Buffer, picture) if is_frame else self._mapped(picture, colormap, range, channel, layer)
            screen = self._screen_for(pixels.context, (pixels.shape[1], pixels.shape[0]))
            screen.shared.write(pixels)
            texture = screen.texture
        stretch = is_frame if stretch is None else checked("Window.show: stretch", bool, stretch)
        alpha = not is_frame if alpha is None else checked("Window.show: alpha", bool, alpha)
        box = (0, 0, *self.size) if stretch else fitted(texture.size, self.size)
        self._placement = texture.size, box
        if is_frame and stretch and not alpha:
            self._painter.picture(texture)
        else:
            self._letterbox = self._letterbox or Letterbox(self.gl)
            self._letterbox.draw(texture, box, self.size[1], self._glfw.scale, alpha=alpha)

    def slider(self, name: str, default: Any, low: float | None = None, high: float | None = None) -> Any:
        """Returns the value of the slider of this name, which the first call adds to the panel.

        Call it in each frame. `default` is a number, a vector of 2 to 4, a bool for a switch, or "#rrggbb" or
        "#rrggbbaa" for a colour. The value is an integer if the default and the limits all are.
        """
        return self._interface.sliders.value(name, default, low, high)

    @contextmanager
    def canvas(self) -> Iterator[Image]:
        """An RGBA image of the window's size for a kernel to fill. It is shown when the block ends."""
        self._use()
        screen = self._screen_for(self._context, self.size)
        with screen.shared.acquire(access="write") as image:
            yield image
        self._placement = None
        self._painter.picture(screen.texture)

    def read(self) -> NDArray[np.uint8]:
        """What this frame has drawn so far, or the last frame after the loop: (height, width, 4), top row first."""
        self._use()
        width, height = self.size
        data = self.gl.screen.read((0, 0, width, height), components=4)
        pixels = np.frombuffer(data, "u1").reshape(height, width, 4)[::-1].copy()
        pixels[..., 3] = 255
        return pixels

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes `read()` in the format that the suffix names."""
        save_picture(self.read(), Path(path))

    def close(self) -> None:
        """Closes the window. Release your own shared objects first."""
        if self._closed:
            return
        self._use()
        try:
            self._context.finish()
            release(self._renderer)
            self._interface.panel.release()
            if self._screen:
                self._screen.release()
        finally:
            self._closed, self._renderer, self._tracer, self._interface.systems = True, None, None, ()
            self._world = self._mapper = None
            canvas_sliders.set(None)
            self._glfw.destroy()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def _use(self) -> None:
        if self._closed:
            raise ArgumentError("the window is closed")
        self._glfw.use()
        canvas_sliders.set(self._interface.sliders)

    def _fit(self) -> None:
        self._painter.size, self._painter.scale = self.size, self._glfw.scale
        self.gl.screen.viewport = (0, 0, *self.size)
        self.gl.screen.use()

    def _tick(self, seconds: float) -> None:
        asked = self._interface.steps_asked
        self._interface.steps_asked = max(asked - 1, 0)
        self._dt = (_SINGLE_STEP if asked else 0.0) if self.paused else min(seconds, _LONGEST_FRAME)
        self._time = self._dt + (0.0 if self.restarted else self._time)
        self._frames_played = 0 if self.restarted else self._frames_played + (self._dt > 0)

    def _mapped(self, picture: Any, *options: Any) -> Buffer:
        from clarion.render.colormap import ColorMapper

        ctx = picture.context if isinstance(picture, Buffer | Image) else self._context
        if self._mapper is None or self._mapper.context is not ctx:
            self._mapper = ColorMapper(ctx)
        try:
            return self._mapper.map(picture, *options)
        except ArgumentError as error:
            raise ArgumentError(f"Window.show: {error}") from None

    def _warn_without_panel(self) -> None:
        if not (self._interface.panel.available or self._has_warned) and self._interface.sliders:
            self._has_warned = True
            message = 'The sliders cannot be moved without the extra: pip install "clarion[ui]"'
            self._interface.hud.notify(message)
            warnings.warn(message, ClarionWarning, stacklevel=3)

    def _screen_for(self, ctx: Context, size: tuple[int, int]) -> ScreenTexture:
        from clarion.render._window.screen import ScreenTexture

        if self._screen is None or (self._screen.context, self._screen.size) != (ctx, size):
            if max(size) > (limit := self.gl.info["GL_MAX_TEXTURE_SIZE"]):
                raise ArgumentError(f"a picture of size {size} is too large: this OpenGL takes {limit:,} on a side")
            stale, self._screen = self._screen, None
            if stale:
                stale.release()
            self._screen = ScreenTexture(ctx, self.gl, size)
        return self._screen

    def _present(self, renderer: Renderer | RayTracer, systems: Sequence[System], solids: Sequence[Solid] = ()) -> None:
        """Shows a renderer's last picture, and lets the user edit its systems with the mouse and the panel."""
        self._interface.systems, self._interface.solids, self._shown_view = systems, solids, renderer.view
        samples = renderer.samples if isinstance(renderer, RayTracer) else 0
        self._progress = f"{samples:,} sample{'s' * (samples > 1)}" if samples else ""
        if isinstance(renderer, Renderer):  # or the automatic framing would chase what is dragged
            renderer._tracker.held = bool(self._interface.controls.dragged)
        self.show(picture_of(renderer), alpha=renderer._film.transparent or None)


def _holds_rgba_bytes(picture: object) -> bool:
    return (
        isinstance(picture, Buffer) and picture.shape[2:] == (4,) and picture.dtype == np.uint8 and picture.nbytes > 0
    )
