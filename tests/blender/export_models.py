"""Run by Blender's Python: exports models into a folder, imports each file again, and saves what Blender then shows.

Beside `NAME` lies `NAME.npz`, with the triangles of each pose and, for a still model, its base colours seen from above.
"""

import math
import sys
from functools import partial
from pathlib import Path

import bpy
import numpy as np

FOLDER = Path(sys.argv[1])
PIXELS, VIEW = 64, 12.0  # the picture's side, and how many metres it spans
FRAMES = 1, 4, 10, 17, 25


def clear():
    data = bpy.data
    data.batch_remove([*data.objects, *data.meshes, *data.materials, *data.images, *data.actions, *data.armatures])
    bpy.context.scene.frame_set(1)


def add(name, data, **placement):
    new = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(new)
    for key, value in placement.items():
        setattr(new, key, value)
    return new


def prism(outline, heights=(0, 0.5)):
    count, top = len(outline), len(outline) * (len(heights) - 1)
    faces = [range(count)[::-1], range(top, top + count)]
    for ring in range(0, top, count):
        for k in range(count):
            here, ahead = ring + k, ring + (k + 1) % count
            faces.append((here, ahead, ahead + count, here + count))
    mesh = bpy.data.meshes.new("prism")
    mesh.from_pydata([(x, y, z) for z in heights for x, y in outline], [], [list(face) for face in faces])
    return mesh


def square(side):
    return [(-side / 2, -side / 2), (side / 2, -side / 2), (side / 2, side / 2), (-side / 2, side / 2)]


def unwrap(mesh, name, scale):
    for loop, corner in zip(mesh.loops, mesh.uv_layers.new(name=name).data, strict=True):
        corner.uv = mesh.vertices[loop.vertex_index].co.xy * scale


def material(name, color=(0.8, 0.8, 0.8), **sampler):
    """With sampler settings, it has a texture."""
    new = bpy.data.materials.new(name)
    new.use_nodes = True
    base = new.node_tree.nodes["Principled BSDF"].inputs["Base Color"]
    base.default_value = *color, 1
    if sampler:
        # It is smooth, because Cycles blends texels before it decodes them, and OpenGL after.
        x, y = np.meshgrid(np.arange(32) * math.tau / 32, np.arange(24) * math.tau / 24)
        image = bpy.data.images.new(name, 32, 24)
        image.pixels = np.dstack([*(0.55 + 0.4 * np.sin([x, y + 1, x - y])), np.ones(x.shape)]).ravel()
        image.filepath_raw, image.file_format = str(FOLDER / f"{name}.png"), "PNG"
        image.save()
        node = new.node_tree.nodes.new("ShaderNodeTexImage")
        node.image = image
        for key, value in sampler.items():
            setattr(node, key, value)
        new.node_tree.links.new(node.outputs["Color"], base)
    return new


def still_life(paint):
    """Concave faces, mirrored and nested placements, two materials on one mesh, a texture and vertex colours."""
    clear()
    # It comes first, because in an OBJ file a mesh without a material takes the one before it.
    dart = prism([(0, 0), (2, 1), (4, 0), (2, 4)])
    colors = dart.color_attributes.new("Color", "FLOAT_COLOR", "POINT")
    for vertex, each in zip(dart.vertices, colors.data, strict=True):
        each.color = vertex.co.x / 4, 0.2, vertex.co.y / 4, 1
    dart.color_attributes.active_color_index = dart.color_attributes.render_color_index = 0
    add("dart", dart, location=(0.9, -5.1, 0))

    fork = prism([(0, 0), (1.5, 0), (3, 0), (3, 3), (2, 3), (2, 1), (1, 1), (1, 3), (0, 3)])
    fork.materials.append(material("Material #1", (0.6, 0.1, 0.02)))
    fork.materials.append(material("bleu foncé", (0.02, 0.1, 0.5)))
    for face in list(fork.polygons)[2::2]:
        face.material_index = 1
    parent = add("parent", None, location=(-4.5, 1.3, 0), rotation_euler=(0.4, 0.2, 0.1), scale=(1.1, 1.1, 1.1))
    add("fork", fork, parent=parent, scale=(1, 0.8, 2))
    add("mirrored", fork, parent=parent, location=(8, 0, 0), scale=(-1, 1, 1))

    slab = prism(square(4))
    unwrap(slab, "first", 0.4)
    slab.materials.append(material(paint, extension="REPEAT"))
    add("slab", slab, location=(-2.7, -3, 0), rotation_euler=(0, 0, 0.2))


def mapped_textures():
    """What only glTF holds: a second UV set, a texture transform, samplers, and GPU instances."""
    clear()
    for x, extension, interpolation in (-3, "MIRROR", "Closest"), (3, "EXTEND", "Linear"):
        slab = prism(square(5))
        unwrap(slab, "first", 0.1)
        unwrap(slab, "second", 0.37)
        slab.materials.append(paint := material(extension, extension=extension, interpolation=interpolation))
        nodes, links = paint.node_tree.nodes, paint.node_tree.links
        uv, mapping = nodes.new("ShaderNodeUVMap"), nodes.new("ShaderNodeMapping")
        uv.uv_map = "second"
        for name, value in ("Location", (0.3, 0.45, 0)), ("Rotation", (0, 0, 0.5)), ("Scale", (1.5, 0.7, 1)):
            mapping.inputs[name].default_value = value
        links.new(uv.outputs["UV"], mapping.inputs["Vector"])
        links.new(mapping.outputs["Vector"], nodes["Image Texture"].inputs["Vector"])
        add("slab", slab, location=(x, -3, 0))
    parent, block = add("parent", None, location=(0, 3, 0)), prism(square(1))
    block.materials.append(material("green", (0.1, 0.7, 0.2)))
    for x in -3, 0, 3:
        add("block", block, parent=parent, location=(x, 0, 0), rotation_euler=(0, x / 7, 0.3), scale=(1, 2, 1))


def key(owner, path, values, interpolation):
    for frame, value in zip((1, 13, 25), values, strict=True):
        setattr(owner, path, value)
        owner.keyframe_insert(path, frame=frame)
    for curve in owner.id_data.animation_data.action.fcurves:
        for point in curve.keyframe_points:
            point.interpolation = interpolation


def character(interpolation):
    """A bending, bulging column on a rig in centimetres, with a hat that rides on a bone."""
    clear()
    rig = add("rig", bpy.data.armatures.new("rig"), scale=(0.01, 0.01, 0.01), rotation_euler=(0, 0, 0.5))
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    parent = None
    for level in range(3):
        bone = rig.data.edit_bones.new(f"bone{level}")
        bone.head, bone.tail, bone.parent = (0, 0, 60 * level), (0, 0, 60 * level + 60), parent
        parent = bone
    bpy.ops.object.mode_set(mode="OBJECT")

    body = add("body", prism(square(30), range(0, 181, 20)), parent=rig)
    body.modifiers.new("skin", "ARMATURE").object = rig
    groups = [body.vertex_groups.new(name=f"bone{level}") for level in range(3)]
    for vertex in body.data.vertices:
        weights = np.exp(-(((vertex.co.z - np.array([30, 90, 150])) / 50) ** 2)) + 0.01
        for group, weight in zip(groups, weights / weights.sum(), strict=True):
            group.add([vertex.index], weight, "REPLACE")
    body.shape_key_add(name="Basis")
    bulge = body.shape_key_add(name="Bulge")
    for point in bulge.data[12:24]:
        point.co.xy *= 2
    add("hat", prism(square(40), (0, 10)), parent=rig, parent_type="BONE", parent_bone="bone2")

    key(bulge, "value", [0.25, 1, 0], interpolation)
    bones = rig.pose.bones
    key(bones[0], "location", [(0, 0, 0), (20, 10, 0), (50, 0, 30)], interpolation)
    turns = [(math.cos(angle), math.sin(angle), 0, 0) for angle in (0.1, 0.5, -0.3)]
    key(bones[1], "rotation_quaternion", turns, interpolation)
    key(bones[2], "scale", [(1, 1, 1), (1.5, 1.5, 1.5), (0.7, 0.7, 0.7)], interpolation)
    bpy.context.scene.frame_set(1)


def shown_objects():
    return [each for each in bpy.context.scene.objects if each.type == "MESH"]


def triangles():
    blocks = []
    for each in shown_objects():
        evaluated = each.evaluated_get(bpy.context.evaluated_depsgraph_get())
        world = np.array([evaluated.matrix_world @ vertex.co for vertex in evaluated.data.vertices])
        corners = world[[triangle.vertices[:] for triangle in evaluated.data.loop_triangles]]
        blocks.append(corners[:, ::-1] if evaluated.matrix_world.is_negative else corners)
    return np.concatenate(blocks)


def poses(frames):
    return [bpy.context.scene.frame_set(frame) or triangles() for frame in frames]


def base_colors():
    """Linear light, bottom row first. Each material glows with whatever gives its base colour."""
    for each in shown_objects():
        if not any(each.data.materials):
            each.data.materials.clear()
            each.data.materials.append(plain := material("plain", (1, 1, 1)))
            if each.data.color_attributes:
                tree = plain.node_tree
                node = tree.nodes.new("ShaderNodeVertexColor")
                node.layer_name = each.data.color_attributes[0].name
                tree.links.new(node.outputs["Color"], tree.nodes["Principled BSDF"].inputs["Base Color"])
    for tree in (each.node_tree for each in bpy.data.materials):
        nodes = {node.type: node for node in tree.nodes}
        base, glow = nodes["BSDF_PRINCIPLED"].inputs["Base Color"], tree.nodes.new("ShaderNodeEmission")
        glow.inputs["Color"].default_value = base.default_value
        for link in base.links:
            tree.links.new(link.from_socket, glow.inputs["Color"])
        tree.links.new(glow.outputs[0], nodes["OUTPUT_MATERIAL"].inputs["Surface"])
    scene = bpy.context.scene
    scene.camera = add("camera", bpy.data.cameras.new("camera"), location=(0, 0, 50))
    scene.camera.data.type, scene.camera.data.ortho_scale = "ORTHO", VIEW
    scene.render.engine, scene.render.film_transparent = "CYCLES", True
    scene.cycles.samples, scene.cycles.use_denoising, scene.cycles.filter_width = 1, False, 0.01
    scene.render.resolution_x = scene.render.resolution_y = PIXELS
    scene.render.filepath, scene.render.image_settings.file_format = str(FOLDER / "seen.exr"), "OPEN_EXR"
    bpy.ops.render.render(write_still=True)
    return np.reshape(bpy.data.images.load(scene.render.filepath).pixels[:], (PIXELS, PIXELS, 4))


def round_trip(name, frames=(), **options):
    path, ops = str(FOLDER / name), bpy.ops
    export, load = {
        ".obj": (ops.wm.obj_export, ops.wm.obj_import),
        ".ply": (ops.wm.ply_export, ops.wm.ply_import),
        ".stl": (ops.wm.stl_export, ops.wm.stl_import),
        ".fbx": (ops.export_scene.fbx, partial(ops.import_scene.fbx, anim_offset=0)),
    }.get(Path(name).suffix, (ops.export_scene.gltf, partial(ops.import_scene.gltf, bone_heuristic="TEMPERANCE")))
    export(filepath=path, **options)
    authored = poses(frames)
    if options.get("embed_textures"):
        Path(bpy.data.images[0].filepath).unlink()
    clear()
    load(filepath=path)
    if frames:
        first = round(min(action.frame_range[0] for action in bpy.data.actions))
        np.savez(f"{path}.npz", poses=poses([first + frame - 1 for frame in frames]), authored=authored)
    else:
        np.savez(f"{path}.npz", poses=[triangles()], colors=base_colors())


bpy.context.scene.frame_end = 25
for name, options in {
    "still.obj": {"export_colors": True, "path_mode": "RELATIVE"},
    "still.ply": {},
    "text.ply": {"ascii_format": True},
    "still.stl": {},
    "text.stl": {"ascii_format": True},
    "still.glb": {},
    "apart é.gltf": {"export_format": "GLTF_SEPARATE", "export_texture_dir": "my textures"},
    "draco.glb": {"export_draco_mesh_compression_enable": True, "export_draco_position_quantization": 20},
    "webp.glb": {"export_image_format": "WEBP"},
    "still.fbx": {"path_mode": "RELATIVE"},
    "turned.fbx": {"axis_up": "X", "axis_forward": "Z", "apply_scale_options": "FBX_SCALE_UNITS"},
    "embedded.fbx": {"path_mode": "COPY", "embed_textures": True},
}.items():
    still_life(f"paint of {name}")
    round_trip(name, **options)
mapped_textures()
round_trip("mapped.glb", export_gpu_instances=True)

together = {"export_animation_mode": "ACTIVE_ACTIONS"}
for name, interpolation, options in [
    ("sampled.glb", "BEZIER", together),
    ("step.glb", "CONSTANT", {"export_force_sampling": False, **together}),
    ("spline.glb", "BEZIER", {"export_force_sampling": False, **together}),
    ("draco rig.glb", "LINEAR", {"export_draco_mesh_compression_enable": True, **together}),
    ("rig.fbx", "BEZIER", {"bake_anim_use_all_actions": False, "bake_anim_use_nla_strips": False}),
]:
    character(interpolation)
    round_trip(name, FRAMES, **options)
