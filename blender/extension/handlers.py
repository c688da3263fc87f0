"""What Blender's events set off."""

from __future__ import annotations

import atexit
import sys
from typing import Any

import bpy
from bpy.app.handlers import persistent

from .display import point_mesh
from .output.baking import Baking
from .properties.catalog import MODELS
from .reading import scrubbing, textures
from .reading.describe import systems
from .simulating import timeline, trust


def _is_playing() -> bool:
    return any(window.screen.is_animation_playing for window in bpy.context.window_manager.windows)


def _before_frame(scene: Any, *_: Any) -> None:
    if not scrubbing.under_way():
        timeline.wire(scene)


def _after_frame(_scene: Any, depsgraph: Any) -> None:
    if not scrubbing.under_way():
        timeline.refresh(depsgraph, playing=depsgraph.mode != "RENDER" and not Baking.current and _is_playing())


def _after_edit(scene: Any, depsgraph: Any) -> None:
    if scrubbing.under_way():
        return
    if depsgraph.id_type_updated("IMAGE"):
        textures.forget()
    timeline.wire(scene)
    timeline.refresh(depsgraph, editing=True)
    left = systems(bpy.data)
    timeline.forget(keep=frozenset(system.session_uid for system in left))
    point_mesh.forget(keep=frozenset(mesh.session_uid for mesh in map(point_mesh.holder, left) if mesh))


def _after_undo(*_: Any) -> None:
    point_mesh.forget()
    if systems(bpy.data):
        timeline.wire(bpy.context.scene)
        timeline.refresh(bpy.context.evaluated_depsgraph_get())


def _before_load(*_: Any) -> None:
    timeline.forget()
    textures.forget()
    Baking.current = None


def _after_import(*_: Any) -> None:
    flows = [obj.clarion.flow for obj in bpy.data.objects]
    own = [flow for flow in flows if flow.text or flow.is_property_set("source")]
    trust.note_loaded(MODELS["flow"].read(flow)["source"] for flow in own)


def _after_load(*_: Any) -> None:
    _after_import()
    _after_undo()


def _before_save(*_: Any) -> None:
    point_mesh.empty_all()


def _after_save(*_: Any) -> None:
    point_mesh.refill_all()


_HANDLERS: dict[str, Any] = {
    "frame_change_pre": _before_frame,
    "frame_change_post": _after_frame,
    "depsgraph_update_post": _after_edit,
    "undo_post": _after_undo,
    "redo_post": _after_undo,
    "load_pre": _before_load,
    "load_post": _after_load,
    "save_pre": _before_save,
    "save_post": _after_save,
    "save_post_fail": _after_save,
}
if bpy.app.version >= (4, 3):
    _HANDLERS["blend_import_post"] = _after_import


def install() -> None:
    for event, handler in _HANDLERS.items():
        getattr(bpy.app.handlers, event).append(persistent(handler))
    atexit.register(_at_exit)


def _at_exit() -> None:
    """pip's Blender 4 hangs or crashes at exit while a handler is registered."""
    remove()
    # 4.2 also leaks the properties' update functions, and crashes unless Python empties their modules, as it does
    # with those that are still held at the very end.
    vars(sys)["_clarion_modules"] = [each for name, each in sys.modules.items() if name.startswith(__package__)]


def remove() -> None:
    for event, handler in _HANDLERS.items():
        if handler in (installed := getattr(bpy.app.handlers, event)):
            installed.remove(handler)
    timeline.forget()
    textures.forget()
    point_mesh.forget()
