"""The frame loop: a scene on a device, one frame at a time."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from clarion.compute import Context, Device
from clarion.errors import ArgumentError, BuildError, DeviceError, FileError, SimulationError
from clarion.particles import Fluid, System, _archive, _saved_setup
from clarion.render import RayTracer, Solid, Splatter
from clarion.render._ray_tracer import Samples
from clarion.render._renderers import Renderer, release, renderer_for
from clarion.scene._entry import Entry, Place
from clarion.scene._resolution import length_scale
from clarion.scene._scene import Scene, SystemPlan
from clarion.scene._settings import Capacity, Playback, Population
from clarion.types._records import Count, NonNegative, Record, checked

if TYPE_CHECKING:
    import moderngl

# A GPU with this much of both takes the whole of a `gpu_capacity`.
_LARGE_GPU_UNITS = 128
_LARGE_GPU_MEMORY = 64 << 30
_POSITION_BYTES = 12
_GPU_VIDEO_SAMPLES = 64


class Player:
    """Runs a scene on its own copy of the records. `particles` is the total capacity; births scale with it.

    Points and sprites are drawn in `gl_context`, or else in a headless context. `samples` is for a ray-traced scene.
    With `draw=False` it only simulates, and has no renderer.
    """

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
        if not isinstance(scene, Scene):
            raise ArgumentError(f"Player.scene: expected a Scene, got {type(scene).__name__}")
        if not draw and scene._solids:
            raise ArgumentError(f"draw: {scene.path} is ray traced, so there is nothing to simulate")
        self._scene, self._ctx, self._gl, self._draws = scene, ctx, gl_context, draw
        self._animated: list[Entry[Any]] = []
        self._frame = self._whole_frames = 0
        self._odd_seconds = 0.0  # of video, in frames of other lengths than 1 / fps
        self._playback: Playback = self._own(scene._playback)
        if size is not None:
            self._playback.size = size
        if fps is not None:
            self._playback.fps = fps
        if particles is not None and scene._solids:
            raise ArgumentError(f"particles: {scene.path} is ray traced, and has none")
        if samples is not None and not scene._solids:
            raise ArgumentError(f"samples: {scene.path} is not ray traced")
        if samples is not None:
            self._playback.samples = checked("samples", Samples, samples)
        self._solids: tuple[Solid, ...] = tuple(self._own(entry) for entry in scene._solids)
        if particles is None:
            capacities = [default_capacity(plan.population.record, ctx.device) for plan in scene._systems]
        else:
            capacities = _shares(particles, [plan.population.record.capacity for plan in scene._systems])
        if sum(capacities) * _POSITION_BYTES > ctx.device.memory:  # Before any one system fills the memory.
            room = f"{ctx.device.name}, which has {ctx.device.memory / 2**30:.1f} GiB"
            raise DeviceError(f"{scene.path}: capacity: {sum(capacities):,} particles do not fit on {room}")
        self._systems = tuple(
            self._build(ctx, plan, capacity) for plan, capacity in zip(scene._systems, capacities, strict=True)
        )
        if not draw:
            return
        look, camera, light = (self._own(scene._tables[key]) for key in ("render", "camera", "light"))
        look._suit(self._systems)
        with _named(scene._place):
            self._renderer: Renderer | RayTracer = (
                RayTracer(ctx, self._playback.size, light, camera)
                if self._solids
                else renderer_for(ctx, self._playback.size, look, camera, gl_context)
            )

    @property
    def systems(self) -> tuple[System, ...]:
        """The running systems. Their records may be changed between frames, though keyframes override that."""
        return self._systems

    @property
    def solids(self) -> tuple[Solid, ...]:
        """What a ray-traced scene shows. They may be changed between frames, though keyframes override that."""
        return self._solids

    @property
    def renderer(self) -> Renderer | RayTracer:
        """What draws the scene, with its `camera`, `look` or `light`, and picture. A new mode may replace it."""
        if not self._draws:
            raise ArgumentError("Player: with draw=False there is no renderer and no picture")
        return self._renderer

    @property
    def splatter(self) -> Splatter:
        """`renderer`, in the modes that a `Splatter` draws."""
        renderer = self.renderer
        if isinstance(renderer, RayTracer):
            raise ArgumentError("Player.splatter: a ray-traced scene has none; use Player.renderer")
        if not isinstance(renderer, Splatter):
            raise ArgumentError(f"Player.splatter: mode {renderer.look.mode!r} has none; use Player.renderer")
        return renderer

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
        """How many frames were made."""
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
        with _named(self._scene._place):
            if self._frame == 0:
                for plan, system in zip(self._scene._systems, self._systems, strict=True):
                    _add_points(plan, system)
            if self._frame == 0 and self._playback.warm_up:
                for system in self._systems:
                    system.advance(self._playback.warm_up)
            for entry in self._animated:
                entry.seek(whole_frames / self.fps + odd_seconds)
            last, scale = self._renderer if self._draws else None, self._playback.time_scale
            advance = scale / self.fps if seconds is None else scale * seconds
            if last is None:
                for system in self._systems:
                    system.advance(advance)
            elif isinstance(last, RayTracer):
                usual = _GPU_VIDEO_SAMPLES if self._ctx.device.kind == "gpu" else 1
                last.draw(self._solids, advance, samples=self._playback.samples or usual)
            else:
                self._renderer = renderer_for(self._ctx, last.size, last.look, last.camera, self._gl, last)
                self._renderer.draw(self._systems, advance=advance)
        self._frame, self._whole_frames, self._odd_seconds = self._frame + 1, whole_frames, odd_seconds

    def read(self) -> NDArray[np.uint8]:
        """Waits for the last frame's picture, as (height, width, 4) RGBA."""
        return self.renderer.read()

    def reset(self) -> None:
        """Goes back to the first frame. Settings that have been changed stay changed."""
        self._frame, self._whole_frames, self._odd_seconds = 0, 0, 0.0
        with _named(self._scene._place):
            for entry in self._animated:
                entry.seek(0)
            for system in self._systems:
                system.reset()
        if self._draws and isinstance(self._renderer, RayTracer):
            self._renderer.reset()

    def release(self) -> None:
        """Frees any OpenGL objects. With a `gl_context`, call it before that goes."""
        if self._draws:
            release(self._renderer)

    def frames(self, count: int | None = None) -> Iterator[NDArray[np.uint8]]:
        """The next `count` pictures, or the rest of the scene, each as (height, width, 4) RGBA."""
        for _ in itertools.repeat(None, self.length - self._frame if count is None else count):
            self.step()
            yield self.read()

    def _check(self) -> None:
        """Waits, and raises if a system broke down in the last few frames, which `step` has not heard of yet."""
        with _named(self._scene._place):
            for system in self._systems:
                system._stepper.check()

    def _save(self, path: _archive.FilePath) -> None:
        """Writes a checkpoint of every system, and of the place in the video."""
        self._check()
        place = {"frame": self._frame, "whole_frames": self._whole_frames, "odd_seconds": self._odd_seconds}
        playback = {"fps": self.fps, "time_scale": self._playback.time_scale}
        _archive.write(path, {"player": place | playback, "systems": [system._state() for system in self._systems]})

    def _resume(self, path: _archive.FilePath) -> None:
        """Takes a new player to where `_save` was called, unless the simulation has been set up otherwise since."""

        def agree(name: str, now: object, saved: object) -> None:
            if now != saved:
                raise FileError(f"{path}: it was saved with {name} = {saved}, but this run has {now}")

        with _archive.opened(path) as tree:
            if "player" not in tree:
                raise FileError(f"{path}: it was saved from Python, not by `clarion run`; open it with System.load")
            place = tree["player"]
            agree("fps", self.fps, place["fps"])
            agree("systems", len(self._systems), len(tree["systems"]))
            self._frame, self._whole_frames = (_archive.take(place, key, Count) for key in ("frame", "whole_frames"))
            self._odd_seconds = _archive.take(place, "odd_seconds", NonNegative)
            for entry in self._animated:
                entry.seek(self._whole_frames / self.fps + self._odd_seconds)
            agree("time_scale", self._playback.time_scale, place["time_scale"])
            for system, state in zip(self._systems, tree["systems"], strict=True):
                agree("particles", system.capacity, state["capacity"])
                agree("seed", system.seed, state["seed"])
                if changed := _saved_setup.difference(system._setup(), state):
                    raise FileError(f"{path}: it does not suit {self._scene.path}, where {changed} is different")
                system._restore(state)

    def _hand_over(self, record: Record, name: str) -> None:
        """Ends the keyframes of a setting that the user has taken hold of."""
        self._animated = [entry.without(name) if entry.record is record else entry for entry in self._animated]

    def _own(self, entry: Entry[Any], birth_scale: float = 1.0, lengths: float = 1.0) -> Any:
        own = entry.instance(birth_scale, lengths)
        if own.tracks:
            self._animated.append(own)
        return own.record

    def _build(self, ctx: Context, plan: SystemPlan, capacity: int) -> System:
        population, place = plan.population.record, plan.population.place
        scale = capacity / population.capacity
        with _named(place):
            lengths = length_scale(ctx, plan, capacity)
        parts = {key: self._own(entry, lengths=lengths) for key, entry in plan.tables.items()}
        if lengths > 1 and isinstance(fluid := parts.get("model"), Fluid):
            try:
                fluid._grid()
            except ArgumentError:
                reason = f"{capacity:,} are too few for this tank, as the spacing would be {fluid.spacing:.3g} m"
                raise (place / "particles").error(reason) from None
        parts |= {key: [self._own(entry, scale) for entry in entries] for key, entries in plan.lists.items()}
        with _named(place):
            return System(ctx, capacity, seed=population.seed, **parts)


def _add_points(plan: SystemPlan, system: System) -> None:
    """A system with less than the scene's capacity takes that share of the points, evenly through the file."""
    if (cloud := plan.points) is not None:
        count = min(max(len(cloud) * system.capacity // plan.population.record.capacity, 1), len(cloud))
        rows = np.arange(count) * len(cloud) // count
        velocity = None if cloud.velocity is None else cloud.velocity[rows]
        system.add(cloud.position[rows], velocity, color=(1, 1, 1, 1) if cloud.color is None else cloud.color[rows])


@contextmanager
def _named(place: Place) -> Iterator[None]:
    """Puts the scene's file before any fault that the engine finds."""
    try:
        with place.blamed():
            yield
    except (BuildError, DeviceError) as error:
        raise type(error)(f"{place}: {error}") from None
    except SimulationError as error:  # without the advice that suits only a program
        reason = str(error).replace("call advance() in place of step(), or ", "").removesuffix("; then reset()")
        raise SimulationError(f"{place}: {reason}") from None


def default_capacity(population: Population, device: Device) -> int:
    """`capacity`, unless the scene has a count for GPUs and this is one."""
    if population.gpu_capacity is None or device.kind != "gpu":
        return population.capacity
    # Integrated GPUs count many small units and the host's memory, so both shares apply.
    share = min(device.compute_units / _LARGE_GPU_UNITS, 1) * min(device.memory / _LARGE_GPU_MEMORY, 1)
    if share == 1:
        return population.gpu_capacity
    return max(int(float(f"{population.gpu_capacity * share:.2g}")), min(population.capacity, population.gpu_capacity))


def _shares(total: int, weights: list[int]) -> list[int]:
    """Splits a total in proportion, exactly, with at least one for each."""
    total = checked("particles", Capacity, total)
    if total < len(weights):
        raise ArgumentError(f"particles: expected at least one for each of {len(weights)} systems, got {total}")
    marks = [0, *((total - len(weights)) * upto // sum(weights) for upto in itertools.accumulate(weights))]
    return [1 + end - start for start, end in itertools.pairwise(marks)]
