"""The operators behind the buttons."""

from __future__ import annotations

import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any, ClassVar

import bpy
from bpy import props
from bpy_extras.io_utils import ExportHelper

import clarion

from ..output import export
from ..output.baking import Baking
from ..properties import declaring
from ..reading import scrubbing
from ..reading.worlds import is_system, joined
from ..simulating import bakes, timeline, trust
from . import list_editing

_SECONDS_BETWEEN_REDRAWS = 0.1


class _OnSystem(bpy.types.Operator):
    """Acts on the active particle system, and reports the engine's errors."""

    bl_options: ClassVar = {"UNDO"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        cls.poll_message_set("A bake is running" if Baking.current else "The active object is no particle system")
        return is_system(context.object) and not Baking.current

    def execute(self, context: Any) -> set[str]:
        return self.guarded(self.act, context)

    def guarded(self, work: Any, context: Any) -> set[str]:
        try:
            return work(context) or {"FINISHED"}
        except clarion.Error as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}

    def warn(self, texts: Iterable[str]) -> None:
        for text in texts:
            self.report({"WARNING"}, text)


def _show_again(context: Any) -> None:
    """Sets the current frame again, so that the handlers refresh the particles."""
    scrubbing.set_time(context.scene, scrubbing.current_time(context.scene))


class Bake(_OnSystem):
    """Simulate every frame from start to end, and keep them on disk. Esc stops it"""

    bl_idname, bl_label = "clarion.bake", "Bake"

    def act(self, context: Any) -> None:
        baking = Baking(context.object, context.scene, is_watched=False)
        try:
            while baking.progress < 1:
                baking.step(context)
        finally:
            baking.finish(context)
        self.warn(baking.warnings)

    def invoke(self, context: Any, _event: Any) -> set[str]:
        return self.guarded(self._begin, context)

    def _begin(self, context: Any) -> set[str]:
        self._baking = Baking(context.object, context.scene)
        self._timer = context.window_manager.event_timer_add(0.01, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Any) -> set[str]:
        if event.type not in ("ESC", "TIMER"):
            return {"PASS_THROUGH"}
        if event.type == "TIMER" and self.guarded(self._bake_a_while, context) == {"RUNNING_MODAL"}:
            return {"RUNNING_MODAL"}
        self.cancel(context)
        self.warn(self._baking.warnings)
        return {"FINISHED"}  # also when stopped, as the frames so far are kept

    def _bake_a_while(self, context: Any) -> set[str]:
        baking, until = self._baking, time.monotonic() + _SECONDS_BETWEEN_REDRAWS
        baking.step(context)
        while baking.progress < 1 and time.monotonic() < until:
            baking.step(context)
        context.workspace.status_text_set(f"Baking particles: {baking.progress:.0%}. Esc stops.")
        return {"RUNNING_MODAL"} if baking.progress < 1 else {"FINISHED"}

    def cancel(self, context: Any) -> None:
        context.window_manager.event_timer_remove(self._timer)
        if Baking.current is self._baking:  # not once another file has been opened
            context.workspace.status_text_set(None)
            self._baking.finish(context)


class FreeBake(_OnSystem):
    """Delete the baked frames, and simulate live again"""

    bl_idname, bl_label = "clarion.free_bake", "Free Bake"

    def act(self, context: Any) -> None:
        for system in joined(context.object, context.scene):
            bakes.free(system)
        _show_again(context)


class Update(_OnSystem):
    """Simulate again from the start up to this frame"""

    bl_idname, bl_label = "clarion.update", "Update"

    def act(self, context: Any) -> None:
        timeline.restart(context.object)
        _show_again(context)


class Allow(_OnSystem):
    """Run the rules, forces and flows that came with this file. They are programs, so allow only what you trust"""

    bl_idname, bl_label = "clarion.allow_flows", "Allow Code"

    def act(self, context: Any) -> None:
        trust.allow()
        _show_again(context)


class Export(_OnSystem, ExportHelper):
    """Write this system's set-up as a scene file for `clarion run`"""

    bl_idname, bl_label, filename_ext = "clarion.export_scene", "Export Scene File", ".toml"
    bl_options: ClassVar[set[str]] = set()
    __annotations__ = {
        "for_compositing": props.BoolProperty(
            name="For Compositing",
            description="Make the background transparent, the exposure fixed and every collider a holdout",
        )
    }

    def act(self, context: Any) -> None:
        path, layer = Path(bpy.path.abspath(self.filepath)), context.view_layer
        self.warn(export.export(context.object, context.scene, layer, path, for_compositing=self.for_compositing))


class _OnSettings(bpy.types.Operator):
    """Edits the active object's settings."""

    bl_options: ClassVar = {"UNDO", "INTERNAL"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return context.object is not None and context.object.is_editable and not Baking.current


class ResizeList(_OnSettings):
    bl_idname, bl_label = "clarion.resize_list", "Edit List"
    ACTIONS: ClassVar = {"ADD": "Add an item", "REMOVE": "Remove the item", "UP": "Move it up", "DOWN": "Move it down"}
    __annotations__ = {
        "path": props.StringProperty(),
        "action": props.EnumProperty(items=declaring.choices(ACTIONS)),
        "index": props.IntProperty(default=-1, min=-1, description="-1 for the last item", options={"SKIP_SAVE"}),
    }

    @classmethod
    def description(cls, _context: Any, properties: Any) -> str:
        return cls.ACTIONS[properties.action]

    def execute(self, context: Any) -> set[str]:
        obj = context.object
        items = obj.path_resolve(self.path)
        index = len(items) - 1 if self.index < 0 else self.index
        if self.action == "ADD":
            list_editing.add(items)
        elif not 0 <= index < len(items):
            return {"CANCELLED"}
        elif self.action == "REMOVE":
            list_editing.remove(obj, self.path, index)
        else:
            list_editing.swap(obj, self.path, index, index + (1 if self.action == "DOWN" else -1))
        declaring.tag(obj)
        return {"FINISHED"}


class EditCode(_OnSettings):
    """Edit this code in the Text Editor. A line that was typed here is moved to a new text"""

    bl_idname, bl_label = "clarion.edit_code", "Edit Code"
    __annotations__ = {name: props.StringProperty() for name in ("path", "line", "text")}

    def execute(self, context: Any) -> set[str]:
        group = context.object.path_resolve(self.path)
        if not (text := getattr(group, self.text)):
            text = bpy.data.texts.new(f"{group.name or context.object.name} {self.line.replace('_', ' ')}.cl")
            text.from_string(getattr(group, self.line))
            text.use_fake_user = False
            setattr(group, self.text, text)
            group.property_unset(self.line)
        if editors := [area for area in getattr(context.screen, "areas", ()) if area.type == "TEXT_EDITOR"]:
            editors[0].spaces.active.text = text
        elif not bpy.app.background:
            bpy.ops.wm.window_new()
            area = context.window_manager.windows[-1].screen.areas[0]
            area.type = "TEXT_EDITOR"
            area.spaces.active.text = text
        return {"FINISHED"}


CLASSES = [Bake, FreeBake, Update, Allow, Export, ResizeList, EditCode]
