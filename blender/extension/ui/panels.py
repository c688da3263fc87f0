"""The panels, in the Physics tab."""

from __future__ import annotations

from typing import Any, ClassVar

import bpy

from ..device import opencl
from ..display import gas, nodes, point_mesh, surface
from ..output.baking import Baking
from ..properties.catalog import (
    APPEARANCE,
    DRAGS,
    EVENTS,
    FEEDS,
    FIELD,
    MEMBERS,
    MESHING,
    MODELS,
    OF_BODIES,
    RULES,
    SHAPES,
    can_show_surface,
    has_bounds,
    is_body,
    is_gas,
    is_granular,
    is_gridded,
    is_liquid,
    is_meshed,
    is_whitewater,
    model_of,
)
from ..properties.system_lists import GAS_LEVELS, draw_attributes
from ..reading.fields import is_field
from ..reading.members import goal_image
from ..reading.worlds import is_system, joined
from ..simulating import bakes, timeline, trust
from . import messages, preferences

_MOST_WARNINGS = 4  # so that the settings stay in reach; the console has them all
_DELAYS = "delay", "delay_spread", "delay_gradient", "delay_noise", "delay_noise_size"
_IN_SUBPANELS = {*_DELAYS, *GAS_LEVELS, "mask", "within"}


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
            messages.draw(layout, own.problem, "ERROR")
        elif own.role == "system":
            RolePanel._fill_system(layout, obj, own)
        elif own.role == "emitter":
            layout.prop(own, "shape")
            shape, group = SHAPES[own.shape], getattr(own, own.shape)
            shape.draw(layout, group, without=_IN_SUBPANELS)
            if own.shape == "mesh":
                layout.prop(own, "use_material")
            MEMBERS["emitter"].draw(layout, own.emitter, without={*shape.names, *_IN_SUBPANELS})
        elif own.role == "collider":
            MEMBERS["collider"].draw(layout, own.collider, without=OF_BODIES)
        elif own.role == "goal":
            MEMBERS["goal"].draw(layout, own.goal, without={*_IN_SUBPANELS, *["width"] * (not own.goal.image)})
            if not goal_image(obj):
                layout.prop(own, "use_material")
        elif own.role in MEMBERS:
            MEMBERS[own.role].draw(layout, getattr(own, own.role), without=_IN_SUBPANELS)
            if own.role == "hose" and not own.hose.rate:
                messages.draw(layout, "With no rate, it runs full into a fluid or a gas, and gives others nothing.")

    @staticmethod
    def _fill_system(layout: Any, obj: Any, own: Any) -> None:
        status = timeline.status(obj)
        preferences.draw_status(layout)
        if status.problem and status.problem != opencl.status()[1]:
            messages.draw(layout, status.problem, "ERROR")
            if status.problem.endswith(trust.REFUSAL):
                layout.operator("clarion.allow_flows")
        first = joined(obj, bpy.context.scene)[0].clarion
        for name in "model", "capacity", "seed", "frame_start", "time_scale", "collection":
            layout.prop(first if name in ("frame_start", "time_scale") else own, name)
        layout.separator()
        if bakes.folder(obj):
            messages.draw(layout, "Baked frames ignore changes until the bake is freed.")
        else:  # always there, so that an edit does not move the settings from under the pointer
            changed = not status.problem and bool(status.behind or (status.run and status.run.outdated))
            text = "Update to Show Changes" if changed else "Update"
            layout.operator("clarion.update", text=text, icon="FILE_REFRESH", depress=changed)
        for text in timeline.warnings(obj)[:_MOST_WARNINGS]:
            messages.draw(layout, text, "ERROR")


class _MemberPanel(_Panel):
    """Shows `names`, of the settings of the object's role."""

    bl_parent_id = RolePanel.bl_idname
    bl_options: ClassVar = {"DEFAULT_CLOSED"}
    names: ClassVar[tuple[str, ...]]

    @classmethod
    def poll(cls, context: Any) -> bool:
        return context.object is not None and bool(cls._forms(context.object))

    @classmethod
    def fill(cls, layout: Any, obj: Any, _own: Any) -> None:
        for form, group in cls._forms(obj):
            form.draw(layout, group, only=cls.names)

    @classmethod
    def _forms(cls, obj: Any) -> list[tuple[Any, Any]]:
        own = obj.clarion
        forms = [(MEMBERS[own.role], getattr(own, own.role))] if own.role in MEMBERS else []
        forms += [(SHAPES[own.shape], getattr(own, own.shape))] * (own.role == "emitter")
        return [(form, group) for form, group in forms if cls.names[0] in form.names]


class BodyPanel(_Panel):
    bl_idname, bl_label, bl_parent_id = "CLARION_PT_body", "Rigid Body", RolePanel.bl_idname

    @classmethod
    def poll(cls, context: Any) -> bool:
        return context.object is not None and context.object.clarion.role == "collider"

    @staticmethod
    def fill(layout: Any, obj: Any, own: Any) -> None:
        MEMBERS["collider"].draw(layout, own.collider, only=OF_BODIES if is_body(obj) else ["density"])
        if not is_body(obj):
            messages.draw(
                layout, "With a density, a Liquid, Sand, Snow or Jelly moves it. Below 1000, it floats in water."
            )


class GasLevelsPanel(_MemberPanel):
    bl_idname, bl_label, names = "CLARION_PT_gas_levels", "Smoke and Fire", GAS_LEVELS

    @classmethod
    def fill(cls, layout: Any, obj: Any, own: Any) -> None:
        super().fill(layout, obj, own)
        messages.draw(layout, "It feeds a Gas all the time. With a Burst and no Rate, it gives one puff.")


class MaskPanel(_MemberPanel):
    bl_idname, bl_label, names = "CLARION_PT_mask", "Mask", ("mask",)


class DelayPanel(_MemberPanel):
    bl_idname, bl_label, names = "CLARION_PT_delay", "Delay", _DELAYS


class RegionPanel(_MemberPanel):
    bl_idname, bl_label, names = "CLARION_PT_region", "Region", ("within",)


class FieldRegionPanel(_MemberPanel):
    bl_idname, bl_label, names = "CLARION_PT_field_region", "Force Field's Region", ("within",)

    @classmethod
    def _forms(cls, obj: Any) -> list[tuple[Any, Any]]:
        return [(FIELD, obj.clarion.field)] * is_field(obj)


class _SystemPanel(_Panel):
    bl_parent_id = RolePanel.bl_idname

    @classmethod
    def poll(cls, context: Any) -> bool:
        return is_system(context.object)


class ModelPanel(_SystemPanel):
    bl_idname, bl_label = "CLARION_PT_model", "Motion"

    @staticmethod
    def fill(layout: Any, _obj: Any, own: Any) -> None:
        if is_gas(own):
            messages.draw(layout, "It fills the box round this object's mesh. Raise Capacity for particles in it.")
        elif has_bounds(own):
            messages.draw(layout, "The particles stay in the box round this object's mesh.")
        if not model_of(own).takes_forces:
            messages.draw(layout, "Gravity and force fields do not act on this model.")
        elif is_whitewater(own):
            messages.draw(layout, "It takes its liquid's tank, gravity and colliders.")
            layout.prop(own, "fields")
        else:
            layout.prop(own, "gravity")
            layout.prop(own, "fields")
        MODELS[own.model].draw(layout, getattr(own, own.model))
        if is_liquid(own):
            layout.operator("clarion.add_whitewater", icon="ADD")


class AttributesPanel(_SystemPanel):
    bl_idname, bl_label = "CLARION_PT_attributes", "Attributes"
    bl_options: ClassVar = {"DEFAULT_CLOSED"}

    @staticmethod
    def fill(layout: Any, _obj: Any, own: Any) -> None:
        draw_attributes(layout, own)


class RulesPanel(_SystemPanel):
    bl_idname, bl_label = "CLARION_PT_rules", "Rules"
    bl_options: ClassVar = {"DEFAULT_CLOSED"}

    @staticmethod
    def fill(layout: Any, _obj: Any, own: Any) -> None:
        for rules in RULES:
            rules.draw(layout, own)


class EventsPanel(_SystemPanel):
    bl_idname, bl_label = "CLARION_PT_events", "Births from Events"
    bl_options: ClassVar = {"DEFAULT_CLOSED"}

    @staticmethod
    def fill(layout: Any, obj: Any, own: Any) -> None:
        if others := [each.name for each in joined(obj, bpy.context.scene) if each != obj]:
            text = (
                f"It shares its start frame and speed with {', '.join(others)}. They are baked and exported together."
            )
            messages.draw(layout, text)
        if not is_whitewater(own):
            layout.prop(own, "use_emitters")
        EVENTS.draw(layout, own)


class DragsPanel(_SystemPanel):
    bl_idname, bl_label = "CLARION_PT_gas_drags", "Carried by a Gas"
    bl_options: ClassVar = {"DEFAULT_CLOSED"}

    @staticmethod
    def fill(layout: Any, _obj: Any, own: Any) -> None:
        DRAGS.draw(layout, own)


class FeedsPanel(_SystemPanel):
    bl_idname, bl_label = "CLARION_PT_feeds", "Smoke from Particles"
    bl_options: ClassVar = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return super().poll(context) and is_gas(context.object.clarion)

    @staticmethod
    def fill(layout: Any, _obj: Any, own: Any) -> None:
        FEEDS.draw(layout, own)


class AppearancePanel(_SystemPanel):
    bl_idname, bl_label = "CLARION_PT_appearance", "Appearance"
    bl_options: ClassVar = {"DEFAULT_CLOSED"}

    @staticmethod
    def fill(layout: Any, obj: Any, own: Any) -> None:
        if is_gas(own):
            _draw_material(layout, obj, gas.MATERIAL, "Gas Material")
            for name, socket in point_mesh.gas_controls(obj).items():
                layout.prop(socket, "default_value", text=name)
            if not own.capacity:
                return
        if can_show_surface(own):
            layout.prop(own, "use_surface")
        as_surface = can_show_surface(own) and own.use_surface
        _draw_material(layout, obj, surface.MATERIAL if as_surface else nodes.MATERIAL, "Material")
        if as_surface and not is_gridded(own):
            layout.prop(own, "surface_method")
        if is_meshed(own):
            MESHING.draw(layout, own.meshing)
            APPEARANCE.draw(layout, own.appearance, only=_colors_in_use(own.appearance))
        elif not as_surface:
            if is_granular(own):
                layout.prop(own, "grains")
            APPEARANCE.draw(layout, own.appearance, only=_appearance_in_use(own.appearance))


def _draw_material(layout: Any, obj: Any, node_name: str, text: str) -> None:
    if node := point_mesh.node_of(obj, node_name):
        layout.prop(node.inputs["Material"], "default_value", text=text)


def _colors_in_use(look: Any) -> list[str]:
    return ["colors", "color_by", "color_range", *["speed_range"] * (look.color_by == "speed")]


def _appearance_in_use(look: Any) -> list[str]:
    names = ["colors", "color_by", "color_range", "size", "size_spread", "sizes", "size_by", "size_range"]
    names += ["speed_range"] * ("speed" in (look.color_by, look.size_by))
    return [*names, "streak", "trail", "mesh", *["orientation", "spin"] * bool(look.mesh)]


class BakePanel(_SystemPanel):
    bl_idname, bl_label = "CLARION_PT_bake", "Bake and Export"

    @staticmethod
    def fill(layout: Any, obj: Any, own: Any) -> None:
        layout.prop(own, "frame_end")
        if (baking := Baking.current) and obj.session_uid in baking.folders:
            layout.progress(factor=baking.progress, text=f"{baking.done} of {len(baking.frames)}. Esc stops")
        elif frames := bakes.frames(obj):
            messages.draw(layout, f"Frames {frames[0]} to {frames[-1]} are baked.", "CHECKMARK")
            if (place := bakes.folder(obj)) and not bakes.is_at_home(place):
                messages.draw(layout, f"They are in {place}. Free them and bake again to have them beside this file.")
            layout.operator("clarion.free_bake")
        else:
            if own.bake_folder:
                messages.draw(layout, f"The bake is missing from {own.bake_folder}", "ERROR")
            if is_gridded(own) and is_meshed(own):
                layout.prop(own, "bake_particles")
            if is_gas(own):
                layout.prop(own, "bake_velocity")
            layout.operator("clarion.bake")
        layout.operator("clarion.export_scene")


def draw_add_menu(menu: Any, _context: Any) -> None:
    menu.layout.operator("clarion.add_system", icon="PARTICLES")
    menu.layout.operator("clarion.add_liquid", icon="MOD_FLUIDSIM")
    menu.layout.operator("clarion.add_smoke", icon="OUTLINER_OB_VOLUME")
    menu.layout.operator("clarion.add_fire", icon="OUTLINER_OB_VOLUME")
    menu.layout.operator("clarion.add_sand", icon="OUTLINER_OB_POINTCLOUD")
    menu.layout.operator("clarion.add_snow", icon="FREEZE")
    menu.layout.operator("clarion.add_jelly", icon="MOD_SOFT")


def draw_quick_menu(menu: Any, _context: Any) -> None:
    menu.layout.operator("clarion.quick_liquid")
    menu.layout.operator("clarion.quick_smoke")


_OF_MEMBERS = BodyPanel, GasLevelsPanel, MaskPanel, DelayPanel, RegionPanel, FieldRegionPanel
_OF_LINKS = EventsPanel, FeedsPanel, DragsPanel
CLASSES = [RolePanel, *_OF_MEMBERS, ModelPanel, AttributesPanel, RulesPanel, *_OF_LINKS, AppearancePanel, BakePanel]
