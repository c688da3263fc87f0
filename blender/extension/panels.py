"""The panels, in the Physics tab."""

from __future__ import annotations

import textwrap
from typing import Any, ClassVar

import bpy

from . import bakes, display, engine, nodes, preferences, surface, timeline, trust
from .baking import Baking
from .describe import is_system
from .settings import APPEARANCE, MEMBERS, MODELS, SHAPES


def _say(layout: Any, text: str, icon: str = "INFO") -> None:
    column = layout.box().column(align=True)
    lines = [part for line in text.splitlines() for part in textwrap.wrap(line, 48)]
    for index, line in enumerate(lines[:12]):
        column.label(text=line, icon="BLANK1" if index else icon, translate=False)


class _Panel(bpy.types.Panel):
    bl_space_type, bl_region_type, bl_context = "PROPERTIES", "WINDOW", "physics"

    def draw(self, context: Any) -> None:
        self.layout.use_property_split = True
        self.fill(self.layout.column(), context.object, context.object.clarion)


class RolePanel(_Panel):
    bl_idname, bl_label = "CLARION_PT_role", "Clarion"

    @classmethod
    def poll(cls, context: Any) -> bool:
        return context.object is not None

    @staticmethod
    def fill(layout: Any, obj: Any, own: Any) -> None:
        layout.prop(own, "role")
        if own.role == "system" and obj.type != "MESH":
            _say(layout, "Only a mesh object can be a particle system.", "ERROR")
        elif own.role == "system":
            RolePanel._fill_system(layout, obj, own)
        elif own.role == "emitter":
            layout.prop(own, "shape")
            shape, group = SHAPES[own.shape], getattr(own, own.shape)
            shape.draw(layout, group)
            MEMBERS["emitter"].draw(layout, own.emitter, without=shape.read(group))
        elif own.role in MEMBERS:
            if own.role == "hose" and not own.hose.rate:
                _say(layout, "With no rate, it runs full into a fluid, and gives other systems nothing.")
            MEMBERS[own.role].draw(layout, getattr(own, own.role))

    @staticmethod
    def _fill_system(layout: Any, obj: Any, own: Any) -> None:
        status = timeline.status(obj)
        preferences.draw_status(layout)
        if status.problem and status.problem != engine.status()[1]:
            _say(layout, status.problem, "ERROR")
            layout.operator("clarion.allow_flows" if trust.waiting() else "clarion.update")
        elif bakes.folder(obj):
            _say(layout, "Baked frames ignore changes until the bake is freed.")
        elif status.behind or (status.run and status.run.outdated):
            _say(layout, "Changed since it was simulated. Go to another frame, or update.")
            layout.operator("clarion.update")
        for name in "model", "capacity", "seed", "frame_start", "time_scale", "collection":
            layout.prop(own, name)


class _SystemPanel(_Panel):
    bl_parent_id = RolePanel.bl_idname

    @classmethod
    def poll(cls, context: Any) -> bool:
        return is_system(context.object)


class ModelPanel(_SystemPanel):
    bl_idname, bl_label = "CLARION_PT_model", "Motion"

    @staticmethod
    def fill(layout: Any, _obj: Any, own: Any) -> None:
        if own.model in ("fluid", "flock"):
            _say(layout, "The particles stay in the box round this object's mesh.")
        if own.model not in ("lorenz", "flow"):
            layout.prop(own, "gravity")
            layout.prop(own, "fields")
        MODELS[own.model].draw(layout, getattr(own, own.model))


class AppearancePanel(_SystemPanel):
    bl_idname, bl_label = "CLARION_PT_appearance", "Appearance"
    bl_options: ClassVar = {"DEFAULT_CLOSED"}

    @staticmethod
    def fill(layout: Any, obj: Any, own: Any) -> None:
        if own.model == "fluid":
            layout.prop(own, "use_surface")
        as_surface = own.model == "fluid" and own.use_surface
        name = surface.MATERIAL if as_surface else nodes.MATERIAL
        if (modifier := display.modifier(obj)) and (node := modifier.node_group.nodes.get(name)):
            layout.prop(node.inputs["Material"], "default_value", text="Material")
        if not as_surface:
            APPEARANCE.draw(layout, own.appearance)


class BakePanel(_SystemPanel):
    bl_idname, bl_label = "CLARION_PT_bake", "Bake and Export"

    @staticmethod
    def fill(layout: Any, obj: Any, own: Any) -> None:
        layout.prop(own, "frame_end")
        if (baking := Baking.current) and baking.uid == obj.session_uid:
            layout.progress(factor=baking.progress, text=f"{baking.done} of {len(baking.frames)}. Esc stops")
        elif frames := bakes.frames(obj):
            layout.label(text=f"Frames {frames[0]} to {frames[-1]} are baked")
            if (place := bakes.folder(obj)) and not bakes.is_at_home(place):
                _say(layout, f"They are in {place}. Free them and bake again to have them beside this file.")
            layout.operator("clarion.free_bake")
        else:
            if own.bake_folder:
                _say(layout, f"The bake is missing from {own.bake_folder}", "ERROR")
            layout.operator("clarion.bake")
        layout.operator("clarion.export_scene")


def draw_add_menu(menu: Any, _context: Any) -> None:
    menu.layout.operator("clarion.add_system", icon="PARTICLES")


CLASSES = [RolePanel, ModelPanel, AppearancePanel, BakePanel]
