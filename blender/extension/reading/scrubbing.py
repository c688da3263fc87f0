"""Evaluates the scene at other frames, and then returns to the current one."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

_is_active = False


def is_active() -> bool:
    """Whether a scrubber is open. The handlers then ignore the frame changes and edits that it causes."""
    return _is_active


def current_time(scene: Any) -> tuple[int, float]:
    """The frame, and the fraction of the way to the next. Before frame 0, Blender's own subframe may be negative."""
    frames, share = divmod(scene.frame_subframe, 1)
    return scene.frame_current + int(frames), share


def set_time(scene: Any, time: tuple[int, float]) -> None:
    scene.frame_set(time[0], subframe=time[1])


class Scrubber:
    def __init__(self, scene: Any, view_layer: Any) -> None:
        self._scene, self._view_layer = scene, view_layer
        self._frame: int | None = None

    def seek(self, frame: int) -> Any:
        """The viewport's depsgraph at a frame."""
        if frame != self._frame:
            self._scene.frame_set(frame)
            self._frame = frame
        return self._view_layer.depsgraph


@contextmanager
def scrubber(scene: Any, view_layer: Any, systems: list[Any]) -> Iterator[Scrubber]:
    """Lets the caller visit other frames. The time and the systems' visibility are restored afterwards."""
    global _is_active
    _is_active = True
    try:
        with ExitStack() as undo:
            # Frames set from a frame handler leave the evaluated view layer incomplete, and an edit may then crash.
            undo.callback(scene.update_tag)
            undo.callback(set_time, scene, current_time(scene))
            for system in systems:
                _reveal(system, scene, view_layer, undo)
            yield Scrubber(scene, view_layer)
    finally:
        _is_active = False


def _reveal(system: Any, scene: Any, view_layer: Any, undo: ExitStack) -> None:
    """Makes a system visible until `undo` closes, because Blender does not evaluate what is hidden."""
    if system.hide_viewport:
        undo.callback(setattr, system, "hide_viewport", True)
        system.hide_viewport = False
    if not system.visible_get(view_layer=view_layer) and system not in scene.collection.objects.values():
        undo.callback(scene.collection.objects.unlink, system)
        scene.collection.objects.link(system)
