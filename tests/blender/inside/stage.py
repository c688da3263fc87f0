"""Builds scenes as a user's script would, and reads particles as a renderer gets them."""

import sys

import bpy
import numpy as np

SIDE = 64  # pixels of a render, for 4 m


def marked(role, add=bpy.ops.mesh.primitive_cube_add, *, name=None, settings=None, **placement):
    add(**placement)
    obj = bpy.context.object
    obj.name = name or role
    obj.clarion.role = role
    for key, value in (settings or {}).items():
        setattr(getattr(obj.clarion, role) if role != "system" else obj.clarion, key, value)
    return obj


def point_emitter(location=(0, 0, 0), **values):
    return marked("emitter", bpy.ops.object.empty_add, location=location, settings={"rate": 0, "speed": 0} | values)


def added(items, **values):
    item = items.add()
    for key, value in values.items():
        setattr(item, key, value)
    return item


def parameter(group, name, kind, value):
    return added(group.parameters, name=name, type=kind, **{kind: value})


def text(name, code):
    made = bpy.data.texts.new(name)
    made.from_string(code)
    return made


def image(rows, *, is_data=False):
    """An image of RGBA bytes, given as floats with the bottom row first."""
    rows = np.array(rows, "f4")
    made = bpy.data.images.new("image", rows.shape[1], rows.shape[0], alpha=True, is_data=is_data)
    made.pixels = rows.ravel()
    return made


def keyed(owner, name, keys):
    for frame, value in keys.items():
        setattr(owner, name, value)
        owner.keyframe_insert(name, frame=frame)


def rain():
    """A moving emitter with a rising rate, over a floor that tilts and rises. The system itself is squashed."""
    plane = bpy.ops.mesh.primitive_plane_add
    emitter = marked("emitter", plane, size=1, settings={"speed": -1, "lifetime": 1})
    keyed(emitter, "location", {1: (-1, 0, 1.5), 30: (1, 0, 1.5)})
    keyed(emitter.clarion.emitter, "rate", {1: 500, 30: 1500})
    floor = marked("collider", plane, size=8, settings={"bounce": 0.5, "friction": 0.25})
    keyed(floor, "location", {1: (0, 0, 0), 30: (0, 0, 0.5)})
    keyed(floor, "rotation_euler", {1: (0, 0, 0), 30: (0.2, 0, 0)})
    system = marked("system", location=(3, 2, 1), rotation=(0.3, 0, 1), settings={"capacity": 2000, "seed": 7})
    system.scale = (2, 1, 0.5)
    return system, emitter, floor


def fireworks():
    """A rocket rises at 10 m/s every half second, and bursts into 20 sparks at a height of 5 m."""
    launcher = point_emitter(burst=1, every=0.5, lifetime=0.5, velocity=(0, 0, 10))
    rockets = marked("system", name="rockets", settings={"gravity": 0, "capacity": 64})
    sparks = marked("system", name="sparks", settings={"gravity": 0, "capacity": 64, "use_emitters": False})
    added(sparks.clarion.events, source=rockets, count=20, speed=1)
    return rockets, sparks, launcher


def seen(system):
    """The attributes of the points that a system shows, in order of id."""
    for instance in bpy.context.evaluated_depsgraph_get().object_instances:
        if instance.is_instance and instance.parent.original == system and instance.object.type == "POINTCLOUD":
            np.testing.assert_allclose(instance.matrix_world, np.eye(4), atol=1e-5)
            return attributes(instance.object.data)
    return {"position": np.empty((0, 3)), "id": np.empty(0)}


def shown(system, kind):
    """The world matrix and attributes of each instance of this kind of object that a system makes."""
    return [
        (np.array(each.matrix_world), attributes(each.object.data))
        for each in bpy.context.evaluated_depsgraph_get().object_instances
        if each.is_instance and each.parent.original == system and each.object.type == kind
    ]


def attributes(cloud):
    forms = {"FLOAT_VECTOR": ("vector", 3), "FLOAT_COLOR": ("color", 4), "FLOAT": ("value", 1), "INT": ("value", 1)}
    forms["FLOAT2"] = "vector", 2
    found = {}
    for attribute in cloud.attributes:
        if attribute.data_type in forms:
            key, width = forms[attribute.data_type]
            values = np.empty(len(attribute.data) * width, "i4" if attribute.data_type == "INT" else "f4")
            attribute.data.foreach_get(key, values)
            found[attribute.name] = values.reshape(-1, width) if width > 1 else values
    order = np.argsort(found["id"], kind="stable") if "id" in found else slice(None)
    return {name: values[order] for name, values in found.items()}


def at(system, frame, subframe=0.0):
    bpy.context.scene.frame_set(frame, subframe=subframe)
    return seen(system)["position"]


def played(system, last):
    """The positions of each frame, from the first on."""
    return {frame: at(system, frame) for frame in range(1, last + 1)}


def afresh(system, frame):
    activate(system)
    bpy.context.scene.frame_set(frame)
    bpy.ops.clarion.update()
    return seen(system)["position"]


def engine_of(system):
    (engine,) = sys.modules["bl_ext.user_default.clarion"].simulating.timeline.status(system).run._simulation.world
    return engine


def activate(obj):
    for other in bpy.context.view_layer.objects:
        other.select_set(other == obj)
    bpy.context.view_layer.objects.active = obj


def same(first, second):
    assert len(first) > 0
    np.testing.assert_array_equal(first, second)


def blob(picture):
    """The centre and the standard deviations, in metres, of what covers a picture."""
    cover, across = picture[..., 3], (np.arange(SIDE) + 0.5) * 4 / SIDE - 2
    weights = cover.sum(axis=0), cover.sum(axis=1)
    centre = [np.average(across, weights=each) for each in weights]
    return centre, [
        np.average((across - mean) ** 2, weights=each) ** 0.5 for mean, each in zip(centre, weights, strict=True)
    ]


def pool():
    """Water 0.5 m deep, in a tank of 1.6 m each way whose floor is at 0."""
    marked("volume", size=1.6, location=(0, 0, -0.3))
    system = marked("system", name="pool", size=1.6, location=(0, 0, 0.8), settings={"model": "liquid"})
    system.clarion.capacity, system.clarion.liquid.spacing = 2000, 0.1
    return system


def skin(system):
    """A system's triangles, and their vertices' attributes in the world's axes."""
    mesh = system.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    matrix, corners = np.array(system.matrix_world), np.reshape([each.vertex_index for each in mesh.loops], (-1, 3))
    used, first, triangles = np.unique(corners.astype(int), return_index=True, return_inverse=True)
    if not len(used):
        return {"position": np.empty((0, 3))}
    found = {name: attributes(mesh)[name][used] for name in ("position", "velocity", "particle_color")}
    normals = np.array([each.vector for each in mesh.corner_normals])[first] @ np.linalg.inv(matrix[:3, :3])
    return found | {
        "position": found["position"] @ matrix[:3, :3].T + matrix[:3, 3],
        "velocity": found["velocity"] @ matrix[:3, :3].T,
        "normal": normals / np.linalg.norm(normals, axis=1, keepdims=True),
        "triangles": triangles.reshape(-1, 3)[:, :: -1 if system.matrix_world.is_negative else 1],
    }
