"""Evaluates the scene at other frames, and puts it back."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

_under_way = False


def under_way() -> bool:
    """Whether the frame changes and edits that Blender reports are these."""
    return _under_way


def now(scene: Any) -> tuple[int, float]:
    """The frame, and the share of the way to the next. Before frame 0, Blender's own subframe may be negative."""
    frames, share = divmod(scene.frame_subframe, 1)
    return scene.frame_current + int(frames), share


def go(scene: Any, time: tuple[int, float]) -> None:
    scene.frame_set(time[0], subframe=time[1])


class Trip:
    def __init__(self, scene: Any, view_layer: Any) -> None:
        self._scene, self._view_layer = scene, view_layer
        self._frame: int | None = None

    def to(self, frame: int) -> Any:
        """The viewport's depsgraph at a frame."""
        if frame != self._frame:
            self._scene.frame_set(frame)
            self._frame = frame
        return self._view_layer.depsgraph


@contextmanager
def trip(scene: Any, view_layer: Any, systems: list[Any]) -> Iterator[Trip]:
    global _under_way
    _under_way = True
    try:
        with ExitStack() as undo:
            # Frames set from a frame handler leave the evaluated view layer incomplete, and an edit may then crash.
            undo.callback(scene.update_tag)
            undo.callback(go, scene, now(scene))
            for system in systems:
                _reveal(system, scene, view_layer, undo)
            yield Trip(scene, view_layer)
    finally:
        _under_way = False


def _reveal(system: Any, scene: Any, view_layer: Any, undo: ExitStack) -> None:
    """Blender does not evaluate what is hidden."""
    if system.hide_viewport:
        undo.callback(setattr, system, "hide_viewport", True)
        system.hide_viewport = False
    if not system.visible_get(view_layer=view_layer) and system not in scene.collection.objects.values():
        undo.callback(scene.collection.objects.unlink, system)
        scene.collection.objects.link(system)
