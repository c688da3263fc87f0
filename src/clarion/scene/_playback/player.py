"""The frame loop: a scene on a device, one frame at a time."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from clarion.compute import Context
from clarion.errors import ArgumentError, Error
from clarion.files.png import as_png
from clarion.particles import Meshing, System, World
from clarion.records import Count, NonNegative, Record, checked, revision
from clarion.render import Camera, Layers, Look, RayTracer, Solid
from clarion.render.renderers import Renderer, Samples, choose_mode, release
from clarion.scene._file.entry import Entry
from clarion.scene._file.scene import Scene
from clarion.scene._file.schema import Playback
from clarion.scene._playback import system_builder
from clarion.scene._playback.native_code import warn_of_native_code
from clarion.scene.backend import Backend

if TYPE_CHECKING:
    import moderngl

_GPU_VIDEO_SAMPLES = 64


class Player:
    """Runs a scene on a device, one frame at a time.

    Use `frames` to get the pictures in turn. Or call `step`, which does not wait for the device, and then `read`. The
    player has its own copy of the scene's settings. Its `systems`, `solids`, `size` and the `renderer`'s look, light
    and camera may be changed between frames.

    - `size` and `fps` replace the scene's.
    - `particles` is the total capacity, and births scale with it. Without it, the count suits the device.
    - `gl_context` is where points and sprites are drawn. Without it, they are drawn in a headless context.
    - `samples` is the number of rays for each pixel of the scene's solids.
    - `draw=False` only simulates, and makes no renderer.
    """

    _backend = Backend()

    def __init__(
        self,
        ctx: Context,
        scene: Scene,
        *,
        size: tuple[int, int] | None = None,
        particles: int | None = None,
        fps: float | None = None,
        gl_context: moderngl.Context | None = None,
        samples: int | None = None,
        draw: bool = True,
    ) -> None:
        if not isinstance(ctx, Context):
            raise ArgumentError(f"Player.ctx: expected a Context, got {type(ctx).__name__}")
        if not isinstance(scene, Scene):
            raise ArgumentError(f"Player.scene: expected a Scene, got {type(scene).__name__}")
        if not draw and not scene._systems:
            raise ArgumentError(f"draw: {scene.path} is ray traced, so there is nothing to simulate")
        self._scene, self._ctx, self._gl, self._draws = scene, ctx, gl_context, draw
        self._animated: list[Entry[Any]] = []
        self._frame = self._whole_frames = 0
        # The time is whole_frames / fps + odd_seconds. Counting frames keeps rounding errors from adding up.
        self._odd_seconds = 0.0
        self._playback: Playback = self._copy_record(scene._playback)
        if size is not None:
            self._playback.size = size
        if fps is not None:
            self._playback.fps = fps
        if particles is not None and not scene._systems:
            raise ArgumentError(f"particles: {scene.path} is ray traced, and has none")
        if samples is not None and not scene._solids:
            raise ArgumentError(f"samples: {scene.path} is not ray traced")
        if samples is not None and not draw:
            raise ArgumentError("samples: with draw=False nothing is ray traced")
        if samples is not None:
            self._playback.samples = checked("samples", Samples, samples)
        self._solids: tuple[Solid, ...] = tuple(self._copy_record(entry) for entry in scene._solids)
        capacities = self._counts = self._backend.capacities(scene, ctx.device, particles)
        system_builder.require_room(scene, ctx.device, capacities, self._backend.shards)
        systems, self._entries = system_builder.build(ctx, scene, capacities, self._backend.new_system)
        self._animated += [each for entry in self._entries for each in entry.animated()]
        self._world = World(systems)
        self._meshing: Meshing = self._copy_record(scene._tables["meshing"])
        warn_of_native_code(scene, ctx.device)
        if not draw:
            return
        look, camera, light = (self._copy_record(scene._tables[key]) for key in ("render", "camera", "light"))
        choose_mode(look, self.systems)
        self._look, self._look_revision = look, -1  # for a ray tracer, which has none of its own
        with scene._place.locating_run_errors():
            self._renderer: Renderer | RayTracer = (
                self._renderer_for(self._playback.size, look, camera, None)
                if self.systems
                else RayTracer(ctx, self._playback.size, light, camera)
            )
        self._renderer.light = light
        if isinstance(self._renderer, Renderer):
            self._renderer.solids, self._renderer.solid_samples = self._solids, self._samples()
        else:
            self._follow_look(self._renderer)

    @property
    def systems(self) -> tuple[System, ...]:
        """The running systems. Their records may be changed between frames, though keyframes override that."""
        return self._world.systems

    @property
    def world(self) -> World:
        """The systems as one `particles.World`, which `step` advances."""
        return self._world

    @property
    def meshing(self) -> Meshing:
        """The scene's `[meshing]`, for a `CacheWriter`'s `surface`."""
        return self._meshing

    @property
    def solids(self) -> tuple[Solid, ...]:
        """What the scene has to ray trace. They may be changed between frames, though keyframes override that."""
        return self._solids

    @property
    def renderer(self) -> Renderer | RayTracer:
        """What draws the scene, with its `camera`, `look` or `light`, and picture. A new mode may replace it."""
        if not self._draws:
            raise ArgumentError("Player: with draw=False there is no renderer and no picture")
        return self._renderer

    @property
    def size(self) -> tuple[int, int]:
        """The picture's width and height in pixels. It may be set between frames."""
        return self.renderer.size

    @size.setter
    def size(self, size: tuple[int, int]) -> None:
        if size != self.renderer.size:
            self._renderer.resize(size)

    @property
    def fps(self) -> float:
        """Frames in a second of video."""
        return self._playback.fps

    @property
    def frame(self) -> int:
        """How many frames have been made."""
        return self._frame

    @property
    def length(self) -> int:
        """How many frames the scene's `duration` takes."""
        return max(round(self._playback.duration * self.fps), 1)

    def step(self, seconds: float | None = None) -> None:
        """Queues the simulation and the picture of the next frame, which is 1 / fps or `seconds` of video later."""
        if seconds is None:
            whole_frames, odd_seconds = self._whole_frames + 1, self._odd_seconds
        else:
            seconds = checked("Player.step: seconds", NonNegative, seconds)
            whole_frames, odd_seconds = self._whole_frames, self._odd_seconds + seconds
        playback = self._playback
        try:
            if self._frame == 0:
                self._warm_up()
            self._seek(whole_frames / playback.fps + odd_seconds)  # the time scale may have keyframes
            self._advance(playback.time_scale / playback.fps if seconds is None else playback.time_scale * seconds)
        except Error:
            with self._scene._place.locating_run_errors(self._entries):  # only now, as it would slow a small frame
                raise
        self._frame, self._whole_frames, self._odd_seconds = self._frame + 1, whole_frames, odd_seconds

    def read(self) -> NDArray[np.uint8]:
        """Waits for the last frame's picture, as (height, width, 4) RGBA."""
        return self.renderer.read()

    def keep_layers(self) -> None:
        """Makes later frames keep what `read_layers` returns, so that its first call need not draw a frame again."""
        self.renderer.keep_layers()

    def read_layers(self) -> Layers:
        """Waits for the last frame's linear colour, depth and velocity."""
        return self.renderer.read_layers()

    def reset(self) -> None:
        """Goes back to the first frame. Settings that have been changed stay changed."""
        self._frame, self._whole_frames, self._odd_seconds = 0, 0, 0.0
        with self._scene._place.locating_run_errors():
            self._seek(0)
            self._world.reset()
        if self._draws and isinstance(self._renderer, RayTracer):
            self._renderer.reset()

    def release(self) -> None:
        """Frees any OpenGL objects. If a `gl_context` was given, call this before that is destroyed."""
        if self._draws:
            release(self._renderer)

    def frames(self, count: int | None = None) -> Iterator[NDArray[np.uint8]]:
        """The next `count` pictures, or the rest of the scene, each as (height, width, 4) RGBA."""
        for _ in range(self.length - self._frame if count is None else checked("Player.frames: count", Count, count)):
            self.step()
            yield self.read()
        self._check()

    def _repr_png_(self) -> bytes | None:
        """Shows the last frame in Jupyter."""
        return as_png(self.read()) if self._draws else None

    def _warm_up(self) -> None:
        for plan, system in zip(self._scene._systems, self.systems, strict=True):
            system_builder.add_points(plan, system)
        self._world.start()  # so that emitters sweep from their places at time zero
        if self._playback.warm_up:
            self._world.advance(self._playback.warm_up)

    def _advance(self, seconds: float) -> None:
        """Queues the simulation and the picture."""
        if not self._draws:
            self._world.advance(seconds)
        elif self._scene._systems:
            renderer: Any = self._renderer  # `isinstance` is slow with an abstract class
            if renderer.look.mode != self._mode:
                renderer = self._renderer = self._renderer_for(renderer.size, renderer.look, renderer.camera, renderer)
            renderer.draw(self._world, seconds)
        elif isinstance(tracer := self._renderer, RayTracer):
            self._follow_look(tracer)
            tracer.draw(self._solids, seconds, samples=self._samples())

    def _renderer_for(self, size: tuple[int, int], look: Look, camera: Camera, last: Renderer | None) -> Renderer:
        renderer = self._backend.renderer_for(self._ctx, size, look, camera, self._gl, last)
        if last is not None and renderer is not last:
            renderer.solids, renderer.light, renderer.solid_samples = last.solids, last.light, last.solid_samples
        self._mode = look.mode  # for which the renderer was chosen
        return renderer

    def _samples(self) -> int:
        return self._playback.samples or (_GPU_VIDEO_SAMPLES if self._ctx.device.kind == "gpu" else 1)

    def _follow_look(self, tracer: RayTracer) -> None:
        """Passes on the scene's `[render]` when that changes. In between, the tracer's own settings may be changed."""
        if self._look_revision != revision(self._look):
            self._look_revision, tracer.antialias = revision(self._look), self._look.antialias
            tracer.background = self._look.background if self._scene._has_background else None

    def _check(self) -> None:
        """Blocks until the device has finished, and reports any trouble that `step` has not yet seen."""
        with self._scene._place.locating_run_errors():
            self._world.check()

    def _seek(self, time: float) -> None:
        for entry in self._animated:
            entry.seek(time)

    def _drop_keyframes(self, record: Record, name: str) -> None:
        """Stops animating a setting, because the user has changed it by hand."""
        time = self._whole_frames / self.fps + self._odd_seconds
        self._animated = [entry.without(name, time) if entry.record is record else entry for entry in self._animated]

    def _copy_record(self, entry: Entry[Any]) -> Any:
        """This player's own copy of an entry's record. Its keyframes, if any, are followed from now on."""
        own = entry.instance()
        self._animated += own.animated()
        return own.record
