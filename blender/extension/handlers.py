"""The handlers of Blender's events: frame changes, edits, undo, loading and saving."""

from __future__ import annotations

import atexit
import itertools
import sys
from typing import Any

import bpy
from bpy.app.handlers import persistent

from .addon import PACKAGE
from .display import gas, point_mesh
from .output.baking import Baking
from .properties.catalog import stored_groups
from .reading import scrubbing, textures
from .reading.worlds import systems
from .simulating import bakes, timeline, trust

_HAS_IMPORT_EVENT = bpy.app.version >= (4, 3)
_newest_id = 0  # of the objects and texts whose code `_look_for_import` has noted


def _is_playing() -> bool:
    return any(window.screen.is_animation_playing for window in bpy.context.window_manager.windows)


def _before_frame(scene: Any, *_: Any) -> None:
    if not scrubbing.is_active():
        _look_for_import()
        timeline.set_up_display(scene)


def _after_frame(_scene: Any, depsgraph: Any) -> None:
    if not scrubbing.is_active():
        timeline.refresh(depsgraph, playing=depsgraph.mode != "RENDER" and not Baking.current and _is_playing())


def _after_edit(scene: Any, depsgraph: Any) -> None:
    if scrubbing.is_active():
        return
    _look_for_import()
    if depsgraph.id_type_updated("IMAGE"):
        textures.forget()
    timeline.set_up_display(scene)
    timeline.refresh(depsgraph, editing=True)
    left = systems(bpy.data)
    timeline.forget(keep=frozenset(system.session_uid for system in left))
    hidden = (data for system in left for data in (*point_mesh.meshes_of(system), point_mesh.volume_of(system)))
    point_mesh.forget(keep=frozenset(data.session_uid for data in hidden if data))


def _after_undo(*_: Any) -> None:
    point_mesh.forget()
    if systems(bpy.data):
        timeline.set_up_display(bpy.context.scene)
        timeline.refresh(bpy.context.evaluated_depsgraph_get())


def _before_load(*_: Any) -> None:
    timeline.forget()
    textures.forget()
    trust.expect_file()
    Baking.current = None


def _after_import(*_: Any) -> None:
    """Notes any OpenCL C that came with the file, so that it waits for the user's consent.

    That includes what is not in use, as a driver or one click may bring it into use.
    """
    groups = (each for obj in bpy.data.objects for each in stored_groups(obj.clarion))
    lines = (line for form, group in groups for line in form.code(group))
    trust.note_loaded(itertools.chain(lines, (text.as_string() for text in bpy.data.texts)))


def _look_for_import() -> None:
    """Blender 4.2 has no event for an append, a link or a paste. Each leaves a library, and data with new ids."""
    global _newest_id
    if not _HAS_IMPORT_EVENT and bpy.data.libraries:
        newest = max((each.session_uid for each in (*bpy.data.objects, *bpy.data.texts)), default=0)
        if newest > _newest_id:
            _after_import()
            _newest_id = newest


def _after_load(*_: Any) -> None:
    _after_import()
    _after_undo()


def _before_save(*_: Any) -> None:
    point_mesh.empty_all()
    for system, volume in _volumes():
        gas.store(volume, bakes.gas_sequence(system))


def _after_save(*_: Any) -> None:
    point_mesh.refill_all()
    for _system, volume in _volumes():
        gas.restore(volume)


def _volumes() -> list[tuple[Any, Any]]:
    return [(each, volume) for each in systems(bpy.data) if not each.library and (volume := point_mesh.volume_of(each))]


_HANDLERS: dict[str, Any] = {
    "frame_change_pre": _before_frame,
    "frame_change_post": _after_frame,
    "depsgraph_update_post": _after_edit,
    "undo_post": _after_undo,
    "redo_post": _after_undo,
    "load_pre": _before_load,
    "load_post": _after_load,
    "load_post_fail": _after_import,
    "save_pre": _before_save,
    "save_post": _after_save,
    "save_post_fail": _after_save,
}
if _HAS_IMPORT_EVENT:
    _HANDLERS["blend_import_post"] = _after_import


def install() -> None:
    for event, handler in _HANDLERS.items():
        getattr(bpy.app.handlers, event).append(persistent(handler))
    atexit.register(_at_exit)


def _at_exit() -> None:
    """Removes the handlers, because pip's Blender 4 hangs or crashes at exit while one is registered."""
    remove()
    # Blender 4.2 also leaks the properties' update functions, and crashes unless Python clears their modules.
    # Python clears the modules that are still referenced at the very end, so this keeps a reference.
    vars(sys)["_clarion_modules"] = [each for name, each in sys.modules.items() if name.startswith(PACKAGE)]


def remove() -> None:
    for event, handler in _HANDLERS.items():
        if handler in (installed := getattr(bpy.app.handlers, event)):
            installed.remove(handler)
    timeline.forget()
    textures.forget()
    point_mesh.forget()
