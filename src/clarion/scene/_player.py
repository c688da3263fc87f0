"""The frame loop: a scene on a device, one frame at a time."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clarion.compute import Context, Device
from clarion.errors import ArgumentError, BuildError, DeviceError
from clarion.particles import System
from clarion.render import Splatter
from clarion.scene._entry import Entry, Place
from clarion.scene._scene import Scene, SystemPlan
from clarion.scene._settings import Capacity, Playback, Population
from clarion.types._records import checked

# A GPU with this much of both takes the whole of a `gpu_capacity`.
_LARGE_GPU_UNITS = 128
_LARGE_GPU_MEMORY = 64 << 30
_POSITION_BYTES = 12


class Player:
    """Runs a scene on its own copy of the records. `particles` is the total capacity; births scale with it."""

    def __init__(
        self,
        ctx: Context,
        scene: Scene,
        *,
        size: tuple[int, int] | None = None,
        particles: int | None = None,
        fps: float | None = None,
    ) -> None:
        if not isinstance(scene, Scene):
            raise ArgumentError(f"Player.scene: expected a Scene, got {type(scene).__name__}")
        self._scene = scene
        self._animated: list[Entry[Any]] = []
        self._frame = 0
        self._playback: Playback = self._own(scene._playback)
        if size is not None:
            self._playback.size = size
        if fps is not None:
            self._playback.fps = fps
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
        look, camera = (self._own(scene._tables[key]) for key in ("render", "camera"))
        self._splatter = Splatter(ctx, self._playback.size, look, camera)

    @property
    def systems(self) -> tuple[System, ...]:
        """The running systems. Their records may be changed between frames, though keyframes override that."""
        return self._systems

    @property
    def splatter(self) -> Splatter:
        """The renderer, with its `camera`, its `look` and the last picture."""
        return self._splatter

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

    def step(self) -> None:
        """Queues the simulation and the picture of the next frame, without waiting for them."""
        with _named(self._scene._place):
            if self._frame == 0 and self._playback.warm_up:
                for system in self._systems:
                    system.advance(self._playback.warm_up)
            for entry in self._animated:
                entry.seek((self._frame + 1) / self.fps)
            self._splatter.draw(self._systems, advance=self._playback.time_scale / self.fps)
        self._frame += 1

    def frames(self, count: int | None = None) -> Iterator[NDArray[np.uint8]]:
        """The next `count` pictures, or the rest of the scene, each as (height, width, 4) RGBA."""
        for _ in itertools.repeat(None, self.length - self._frame if count is None else count):
            self.step()
            yield self._splatter.read()

    def _own(self, entry: Entry[Any], birth_scale: float = 1.0) -> Any:
        own = entry.instance(birth_scale)
        if own.tracks:
            self._animated.append(own)
        return own.record

    def _build(self, ctx: Context, plan: SystemPlan, capacity: int) -> System:
        population, place = plan.population.record, plan.population.place
        scale = capacity / population.capacity
        parts = {key: self._own(entry) for key, entry in plan.tables.items()}
        parts |= {key: [self._own(entry, scale) for entry in entries] for key, entries in plan.lists.items()}
        with _named(place):
            return System(ctx, capacity, seed=population.seed, **parts)


@contextmanager
def _named(place: Place) -> Iterator[None]:
    """Puts the scene's file before any fault that the engine finds."""
    try:
        with place.blamed():
            yield
    except (BuildError, DeviceError) as error:
        raise type(error)(f"{place}: {error}") from None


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
