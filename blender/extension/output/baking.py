"""Bakes a system, one frame at a time."""

from __future__ import annotations

from typing import Any

from clarion import ArgumentError

from ..reading import scrubbing
from ..simulating import bakes, timeline


class Baking:
    """A bake in progress. It looks its system up for each frame, as the user may edit or undo in between."""

    current: Baking | None = None

    def __init__(self, system: Any, scene: Any) -> None:
        own = system.clarion
        self.frames = range(own.frame_start, own.frame_end + 1)
        if not self.frames:
            raise ArgumentError(f"{system.name}: its end frame is before its start")
        bakes.free(system)
        timeline.restart(system)
        self.uid, self.done = system.session_uid, 0
        self.warnings: dict[str, None] = {}
        self._folder = bakes.new_folder(system)
        self._original_time = scrubbing.current_time(scene)
        Baking.current = self

    @property
    def progress(self) -> float:
        return self.done / len(self.frames)

    def step(self, context: Any) -> None:
        system = self._system(context.scene)
        if system is None:
            raise ArgumentError("the particle system is no longer in the scene")
        frame = self.frames[self.done]
        context.scene.frame_set(frame)
        bakes.write(self._folder, frame, timeline.points_now(system, context.evaluated_depsgraph_get()))
        self.warnings |= dict.fromkeys(timeline.status(system).warnings)
        self.done += 1

    def finish(self, context: Any) -> None:
        """Keeps the frames so far as the bake, even if it was stopped or has failed."""
        Baking.current = None
        if self.done and (system := self._system(context.scene)):
            bakes.adopt(system, self._folder)
        scrubbing.set_time(context.scene, self._original_time)

    def _system(self, scene: Any) -> Any:
        return next((obj for obj in scene.objects if obj.session_uid == self.uid), None)
