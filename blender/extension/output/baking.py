"""Bakes a system and those that it is joined to, one frame at a time."""

from __future__ import annotations

from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import bpy

from clarion import ArgumentError, FileError

from ..points import Points
from ..properties.catalog import bakes_in_full
from ..reading import scrubbing
from ..reading.worlds import frame_range, joined
from ..simulating import bakes, timeline


class Baking:
    """A bake in progress. It looks its systems up for each frame, as the user may edit or undo in between."""

    current: Baking | None = None

    def __init__(self, system: Any, scene: Any, *, is_watched: bool = True) -> None:
        together = joined(system, scene)
        self.frames = frame_range(system, together)
        for each in together:
            bakes.free(each)
            timeline.restart(each)
            timeline.status(each).bake = timeline.RunningBake(bakes_in_full(each.clarion), is_watched)
        self.done = 0
        self.warnings: dict[str, None] = {}
        self.folders = {each.session_uid: bakes.new_folder(each) for each in together}
        self._written = 0
        self._writer = ThreadPoolExecutor(1, "clarion-bake")  # writes a frame while the next is simulated
        self._writing: Future[None] | None = None
        self._original_time = scrubbing.current_time(scene)
        Baking.current = self

    @property
    def progress(self) -> float:
        return self.done / len(self.frames)

    def step(self, context: Any) -> None:
        systems = self._systems(context.scene)
        if len(systems) < len(self.folders):
            raise ArgumentError("the particle system is no longer in the scene")
        frame = self.frames[self.done]
        context.scene.frame_set(frame)
        found = timeline.points_now(systems, context.evaluated_depsgraph_get())
        self._wait()
        by_folder = {self.folders[system.session_uid]: points for system, points in found.items()}
        self._writing = self._writer.submit(self._write, frame, by_folder)
        for system in found:
            self.warnings |= dict.fromkeys(timeline.status(system).warnings)
        if frame == self.frames[-1]:
            self._wait()
        self.done += 1

    def finish(self, context: Any) -> None:
        """Keeps the frames so far as the bake, even if it was stopped or has failed."""
        Baking.current = None
        try:
            self._wait()
        except FileError as error:
            self.warnings[str(error)] = None
        self._writer.shutdown()
        for system in (obj for obj in bpy.data.objects if obj.session_uid in self.folders):
            timeline.status(system).bake = None
        for system in self._systems(context.scene) if self._written else ():
            bakes.adopt(system, self.folders[system.session_uid])
        scrubbing.set_time(context.scene, self._original_time)

    def _write(self, frame: int, by_folder: dict[Path, Points]) -> None:
        for place, points in by_folder.items():
            bakes.write(place, frame, points, self.frames[0])
        self._written += 1

    def _wait(self) -> None:
        """Blocks until the last frame is written, and raises its failure once."""
        writing, self._writing = self._writing, None
        if writing:
            writing.result()

    def _systems(self, scene: Any) -> list[Any]:
        return [obj for obj in scene.objects if obj.session_uid in self.folders]
