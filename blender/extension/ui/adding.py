"""The operators that add a set-up to start from."""

from __future__ import annotations

from typing import Any, ClassVar

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ..properties.catalog import is_liquid
from ..properties.references import HAS_GEOMETRY
from ..reading.worlds import is_system

_WATER = 0.7, 0.9, 1, 1
_SPACINGS_ALONG_TANK = 80  # few enough to play on a CPU
_CELLS = 250_000  # of a gas, likewise


class _Adding(bpy.types.Operator):
    bl_options: ClassVar = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(context.mode == "OBJECT")


class AddSystem(_Adding):
    """Add a particle system at the cursor, with a fountain to start from"""

    bl_idname, bl_label = "clarion.add_system", "Clarion Particles"

    def execute(self, context: Any) -> set[str]:
        bpy.ops.object.empty_add(type="SINGLE_ARROW")
        context.object.name, emitter = "Emitter", context.object.clarion
        emitter.role, emitter.shape, emitter.cone.speed = "emitter", "cone", 8
        emitter.emitter.rate, emitter.emitter.speed_spread = 4000, 0.1
        emitter.emitter.lifetime = 1.6  # about until a particle lands
        system = _system(context, _box(context, "Particles", context.scene.cursor.location, (2, 2, 2)), "ballistic")
        system.appearance.size = 0.07  # several pixels in a new file's viewport, which darkens each point's rim
        return {"FINISHED"}


class AddLiquid(_Adding):
    """Add a tank at the cursor, with a block of water that breaks over a floating crate"""

    bl_idname, bl_label = "clarion.add_liquid", "Clarion Liquid"

    def execute(self, context: Any) -> set[str]:
        floor = context.scene.cursor.location
        _fill(_box(context, "Water", floor + Vector((-1.4, 0, 0.7)), (1.2, 2, 1.4))).color = _WATER
        crate = _box(context, "Crate", floor + Vector((0.5, 0.2, 0.2)), (0.6, 0.6, 0.4)).clarion
        crate.role, crate.collider.use_density, crate.collider.density = "collider", True, 300
        crate.collider.bounce, crate.collider.friction = 0.2, 0.3
        _tank(context, floor + Vector((0, 0, 1.25)), (4, 2, 2.5))
        return {"FINISHED"}


class QuickLiquid(_Adding):
    """Turn the selected objects into liquid, in a tank that fits round them"""

    bl_idname, bl_label = "clarion.quick_liquid", "Clarion Quick Liquid"

    def execute(self, context: Any) -> set[str]:
        chosen, corners = _selection(context)
        if not chosen or not np.ptp(corners, axis=0).all():
            self.report({"ERROR"}, "Select at least one closed mesh")
            return {"CANCELLED"}
        for obj in chosen:
            _fill(obj).color = _WATER
        sides = np.ptp(corners, axis=0)
        margin = sides.max()
        _tank(context, corners.min(axis=0) + sides / 2 - (0, 0, margin / 4), sides + margin)
        return {"FINISHED"}


class AddSmoke(_Adding):
    """Add a plume of smoke at the cursor"""

    bl_idname, bl_label = "clarion.add_smoke", "Clarion Smoke"

    def execute(self, context: Any) -> set[str]:
        _source_in_domain(context, is_fire=False)
        return {"FINISHED"}


class AddFire(_Adding):
    """Add a fire at the cursor. Its flames show in Material Preview, and the Solid view shows only its smoke"""

    bl_idname, bl_label = "clarion.add_fire", "Clarion Fire"

    def execute(self, context: Any) -> set[str]:
        _source_in_domain(context, is_fire=True)
        return {"FINISHED"}


class AddSand(_Adding):
    """Add a column of sand at the cursor, which collapses under a falling ball"""

    bl_idname, bl_label = "clarion.add_sand", "Clarion Sand"

    def execute(self, context: Any) -> set[str]:
        floor = context.scene.cursor.location
        bpy.ops.mesh.primitive_cylinder_add(radius=0.65, depth=0.9, location=floor + Vector((0, 0, 0.45)))
        _fill(context.object, name="Sand Column")
        bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=3, radius=0.25, location=floor + Vector((0.1, 0, 1.7)))
        context.object.name, ball = "Ball", context.object.clarion
        context.object.data.shade_smooth()
        ball.role, ball.collider.use_density, ball.collider.density, ball.collider.bounce = "collider", True, 2500, 0
        _tank(context, floor + Vector((0, 0, 1)), (3.5, 3.5, 2), "sand", 0.04)
        return {"FINISHED"}


class AddSnow(_Adding):
    """Add a snowball at the cursor, which bursts on a pillar"""

    bl_idname, bl_label = "clarion.add_snow", "Clarion Snow"

    def execute(self, context: Any) -> set[str]:
        floor = context.scene.cursor.location
        bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=3, radius=0.5, location=floor + Vector((-1.3, 0, 1.3)))
        _fill(context.object, name="Snowball").velocity = 4, 0, 0
        block = _box(context, "Pillar", floor + Vector((0.3, 0.2, 0.9)), (0.7, 0.7, 1.8))
        block.rotation_euler.z, block.clarion.role, block.clarion.collider.bounce = 0.6, "collider", 0
        _tank(context, floor + Vector((0, 0, 1)), (4, 3, 2), "snow", 0.035)
        return {"FINISHED"}


class AddJelly(_Adding):
    """Add a block of jelly at the cursor, which tumbles off a step"""

    bl_idname, bl_label = "clarion.add_jelly", "Clarion Jelly"

    def execute(self, context: Any) -> set[str]:
        floor = context.scene.cursor.location
        block = _box(context, "Jelly Block", floor + Vector((0, 0, 1.4)), (0.8, 0.8, 0.8))
        block.rotation_euler = 0.4, 0.5, 0
        _fill(block)
        step = _box(context, "Step", floor + Vector((-0.6, 0, 0.2)), (1, 1.6, 0.4)).clarion
        step.role, step.collider.bounce = "collider", 0
        _tank(context, floor + Vector((0, 0, 1.25)), (4, 4, 2.5), "jelly", 0.04)
        return {"FINISHED"}


class QuickSmoke(_Adding):
    """Make the selected objects smoke or burn, in a domain that fits round them"""

    bl_idname, bl_label = "clarion.quick_smoke", "Clarion Quick Smoke"
    __annotations__ = {"fire": bpy.props.BoolProperty(name="Fire", description="The objects burn")}

    def execute(self, context: Any) -> set[str]:
        chosen, corners = _selection(context)
        if not chosen or not (size := np.ptp(corners, axis=0).max()):
            self.report({"ERROR"}, "Select at least one mesh")
            return {"CANCELLED"}
        for obj in chosen:
            _feed_gas(obj, "mesh", is_fire=self.fire)
        low, high = corners.min(axis=0) - size * np.array([0.5, 0.5, 0.1]), corners.max(axis=0) + size / 2
        high[2] += size * 2
        _domain(context, (low + high) / 2, high - low, is_fire=self.fire)
        return {"FINISHED"}


class AddWhitewater(_Adding):
    """Add a system for this liquid's spray, foam and bubbles"""

    bl_idname, bl_label = "clarion.add_whitewater", "Add Whitewater"

    @classmethod
    def poll(cls, context: Any) -> bool:
        cls.poll_message_set("The active object is no Liquid")
        return super().poll(context) and is_system(context.object) and is_liquid(context.object.clarion)

    def execute(self, context: Any) -> set[str]:
        liquid = context.object
        obj = _box(context, "Whitewater", liquid.matrix_world.translation, (1, 1, 1))
        obj.data.clear_geometry()
        own = obj.clarion
        own.role, own.model, own.whitewater.source = "system", "whitewater", liquid
        own.frame_end, own.collection = liquid.clarion.frame_end, liquid.clarion.collection
        return {"FINISHED"}


def _selection(context: Any) -> tuple[list[Any], Any]:
    """The selected objects that have a mesh, and the corners of their boxes."""
    chosen = [obj for obj in context.selected_objects if obj.type in HAS_GEOMETRY and not is_system(obj)]
    return chosen, np.array([obj.matrix_world @ Vector(corner) for obj in chosen for corner in obj.bound_box])


def _box(context: Any, name: str, centre: Any, sides: Any) -> Any:
    bpy.ops.mesh.primitive_cube_add(size=1, location=centre, rotation=(0, 0, 0), enter_editmode=False)
    context.object.name = name
    context.object.data.transform(Matrix.Diagonal((*sides, 1)))
    return context.object


def _system(context: Any, obj: Any, model: str) -> Any:
    own, scene = obj.clarion, context.scene
    own.role, own.model, own.frame_start, own.frame_end = "system", model, scene.frame_start, scene.frame_end
    return own


def _fill(obj: Any, *, name: str = "") -> Any:
    obj.name, obj.display_type, obj.hide_render, obj.clarion.role = name or obj.name, "WIRE", True, "volume"
    return obj.clarion.volume


def _tank(context: Any, centre: Any, sides: Any, model: str = "liquid", spacing: float = 0) -> None:
    own = _system(context, _box(context, model.title(), centre, sides), model)
    spacing = getattr(own, model).spacing = spacing or max(sides) / _SPACINGS_ALONG_TANK
    own.capacity = int(np.prod(sides) / spacing**3 / (2 if is_liquid(own) else 5))


def _source_in_domain(context: Any, *, is_fire: bool) -> None:
    floor = context.scene.cursor.location
    bpy.ops.object.empty_add(type="SPHERE", radius=0.4, location=floor + Vector((0, 0, 0.1)))
    source = context.object
    source.name, source.clarion.ball.radius, source.scale.z = "Fuel" if is_fire else "Smoke Source", 0.4, 0.4
    _feed_gas(source, "ball", is_fire=is_fire)
    _domain(context, floor + Vector((0, 0, 2)), (2, 2, 4), is_fire=is_fire)


def _feed_gas(obj: Any, shape: str, *, is_fire: bool) -> None:
    own = obj.clarion
    own.role, own.shape = "emitter", shape
    own.emitter.rate, own.emitter.speed, own.emitter.fuel = 0, 0, float(is_fire)
    own.emitter.use_heat, own.emitter.heat = not is_fire, 300  # so that smoke rises through its domain in a few seconds


def _domain(context: Any, centre: Any, sides: Any, *, is_fire: bool) -> None:
    own = _system(context, _box(context, "Fire" if is_fire else "Smoke", centre, sides), "gas")
    own.gas.spacing, own.gas.max_substeps = (np.prod(sides) / _CELLS) ** (1 / 3), 2


CLASSES = [AddSystem, AddLiquid, AddSmoke, AddFire, AddSand, AddSnow, AddJelly, QuickLiquid, QuickSmoke, AddWhitewater]
