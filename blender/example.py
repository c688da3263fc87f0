"""Builds the scene in docs/blender.md's picture. Run it in Blender's text editor, in an empty file."""

import math
from typing import Any

import bpy

scene = bpy.context.scene


def added(operator: Any, role: str = "none", **placement: Any) -> Any:
    operator(**placement)
    bpy.context.object.clarion.role = role
    return bpy.context.object


def paint(obj: Any, grey: float, roughness: float) -> None:
    material = bpy.data.materials.new(obj.name)
    material.diffuse_color, material.roughness = (grey, grey, grey * 1.2, 1), roughness
    if material.node_tree:
        inputs = material.node_tree.nodes["Principled BSDF"].inputs
        inputs["Base Color"].default_value, inputs["Roughness"].default_value = material.diffuse_color, roughness
    obj.data.materials.append(material)


floor = added(bpy.ops.mesh.primitive_plane_add, "collider", size=60)
floor.clarion.collider.bounce, floor.clarion.collider.friction = 0.35, 0.25
paint(floor, 0.02, 0.35)

monkey = added(bpy.ops.mesh.primitive_monkey_add, "collider", location=(0, 0, 0.5), rotation=(-0.62, 0, 0.45))
monkey.modifiers.new("Smooth", "SUBSURF").levels = 2
monkey.data.shade_smooth()
monkey.clarion.collider.bounce = 0.3
paint(monkey, 0.3, 0.4)

spout = added(bpy.ops.object.empty_add, "emitter", location=(-3.4, 0.3, 0.1), rotation=(0, 0.55, -0.06)).clarion
spout.shape, spout.cone.speed, spout.cone.angle, spout.emitter.speed_spread = "cone", 6.4, 3.5, 0.05
spout.emitter.rate, spout.emitter.lifetime = 30_000, 2.4

system = added(bpy.ops.mesh.primitive_cube_add, "system").clarion
system.appearance.size = 0.018
for color in (1, 0.8, 0.3, 1), (1, 0.35, 0.03, 1), (0.9, 0.03, 0.15, 1), (0.2, 0.08, 1, 1), (0.02, 0.5, 1, 1):
    system.appearance.colors.add().value = color

added(bpy.ops.object.light_add, type="SUN", rotation=(0.7, -0.5, 0)).data.energy = 4
scene.camera = added(bpy.ops.object.camera_add, location=(-0.3, -9.5, 3.4), rotation=(math.radians(73), 0, 0))
scene.world = bpy.data.worlds.new("Sky")
scene.world.color = 0.12, 0.13, 0.17
scene.view_settings.view_transform = "Standard"
scene.render.engine, scene.render.use_motion_blur, scene.render.motion_blur_shutter = "CYCLES", True, 0.4
scene.frame_set(60)
