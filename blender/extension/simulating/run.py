"""Takes joined systems to any frame, and detects when an edit has made their simulated frames stale.

A script's edits raise no event, so an edit is detected by comparing a frame's hash with the one that was simulated.
"""

from __future__ import annotations

import time
import warnings
from collections.abc import Container, Generator, Hashable, Iterator
from contextlib import contextmanager

import clarion

from ..points import Points
from ..reading.describe import Description, Look
from .checkpoints import Checkpoints
from .simulation import Simulation

# A coroutine that computes each system's points at one frame. It yields each frame number whose description it needs,
# and is sent it.
FrameTask = Generator[int, Description, list[Points]]

_RECENT_FRAMES = 3  # enough for the subframes on both sides of one


class Run:
    """A simulation along the timeline. `outdated` is set once an edit affects frames already simulated.

    `systems` identifies the systems, in their order.
    """

    def __init__(self, ctx: clarion.Context, start: int, systems: Hashable) -> None:
        self.context, self.start, self.systems = ctx, start, systems
        self.outdated = False
        self.checkpoints = Checkpoints()
        self.saves_checkpoints = True  # a bake needs none, as it keeps every frame
        self._simulation: Simulation | None = None
        self._frame = start - 1
        self._digests: dict[int, int] = {}
        self._unseen: int | None = None
        self._recent: dict[int, tuple[list[Look], list[Points]]] = {}
        self._of_scene: dict[int, tuple[str, ...]] = {}
        self._of_engine: dict[str, None] = {}

    def warnings(self, index: int) -> tuple[str, ...]:
        """A system's warnings about the frame that was last read, and all that the engine has given since the start."""
        of_points = self._simulation.warnings[index] if self._simulation else ()
        return *self._of_scene.get(index, ()), *self._of_engine, *of_points

    def check_frame(self, frame: int, description: Description) -> None:
        """Marks the run as outdated if a frame differs from how it was when it was simulated."""
        self._of_scene = dict(enumerate(each.warnings for each in description.systems))
        self.outdated |= self._digests.get(frame, description.digest) != description.digest
        if frame in self._recent and self._recent[frame][0] != description.looks:
            self._recent.clear()

    def check_unseen(self, checksum: int) -> None:
        """Marks the run as outdated after an edit that the current frame may not show: to keyframes, or to a text."""
        self.outdated |= bool(self._digests) and self._unseen != checksum
        self._unseen = checksum

    def reach(self, target: int, *, live: bool, in_full: Container[int] = ()) -> FrameTask:
        """Simulates up to a frame. If `live`, it continues even when outdated, so that edits show without a pause."""
        trusted = not self.outdated or (live and target != self.start)
        if trusted and target in self._recent:
            return self._recent[target][1]
        steps = target - self._frame
        if not (trusted and self._simulation and (steps in (0, 1) or (live and steps > 0))):
            yield from self._go_back(target)
        description, is_fresh = None, False
        while self._frame < target:
            started = time.perf_counter()
            if self._simulation is None:
                description, is_fresh = (yield from self._begin()), True
            else:
                description = yield self._frame + 1
                if change := description.fixed_change(self._simulation.description):
                    if is_fresh:  # The change is animated, not an edit, so a restart would meet it again.
                        raise clarion.ArgumentError(change.format(self._frame + 1))
                    self.forget()
                    continue
            with self._noting_warnings():
                self._step(description)
            self.checkpoints.add_work(time.perf_counter() - started)
        if description is None:
            description = yield target
        assert self._simulation
        started = time.perf_counter()
        self._of_scene = dict(enumerate(each.warnings for each in description.systems))
        with self._noting_warnings():
            points = self._simulation.points(description.looks, in_full=in_full)
        self.checkpoints.add_work(time.perf_counter() - started)  # On a GPU, most of the time is in this read.
        self._recent = dict([*self._recent.items(), (target, (description.looks, points))][-_RECENT_FRAMES:])
        return points

    def forget(self) -> None:
        self._simulation, self._frame, self.outdated = None, self.start - 1, False
        self._digests.clear()
        self._recent.clear()
        self._of_engine.clear()
        self.checkpoints.clear()

    @contextmanager
    def _noting_warnings(self) -> Iterator[None]:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", clarion.ClarionWarning)
            yield
        for text in (str(each.message) for each in caught):
            self._of_engine[f"{text[:1].upper()}{text[1:]}."] = None

    def _go_back(self, target: int) -> Generator[int, Description, None]:
        """Rewinds to the nearest state at or before `target`: the present one, a checkpoint or the start."""
        own = self._frame if self._simulation and self._frame <= target else None
        base = max((each for each in (own, self.checkpoints.latest(target)) if each is not None), default=None)
        # A script's edits raise no event, so the first and last of the frames to be reused are checked.
        for frame in dict.fromkeys([self.start] if base is None else [self.start, base]):
            if not self.outdated or frame == self.start:
                self.check_frame(frame, (yield frame))
        if self.outdated:
            self.forget()
        elif base is None or base != own:
            self._simulation = None  # frees its memory first
            self._simulation = None if base is None else self.checkpoints.load(self.context, base)
            self._frame = base if self._simulation and base is not None else self.start - 1

    def _begin(self) -> Generator[int, Description, Description]:
        """Makes the simulation, one step short of the start frame, and returns that frame's description."""
        first = description = yield self.start
        if description.inherits:
            earlier = yield self.start - 1
            description = yield self.start  # again, as the change of frame has freed its meshes
            first = description.with_emitters_of(earlier)
        with self._noting_warnings():
            self._simulation, self._frame = Simulation.start(self.context, first), self.start - 1
        return description

    def _step(self, description: Description) -> None:
        assert self._simulation
        self.check_frame(self._frame + 1, description)
        self._simulation.step(description)
        self._frame += 1
        self._digests[self._frame] = description.digest
        self._recent.pop(self._frame, None)
        if self.saves_checkpoints and not self.outdated:
            self.checkpoints.save_if_due(self._frame, self._simulation)
