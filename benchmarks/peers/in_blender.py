"""Run by blender.py, in Blender's Python: in_blender.py EXTENSION.zip RESULTS.json"""

import importlib
import json
import statistics
import sys
import time
from pathlib import Path

import bpy
import numpy as np

FRAMES = 72  # three seconds: falling, bouncing, then sliding and resting
FALLING = 10  # frames before any lands
BOUNCE = 0.4


def new_scene():
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    return bpy.context.scene


def ground_height(x, y):
    return 0.1 * (x * x + y * y) + 0.1 * np.sin(3 * x) * np.sin(3 * y)


def rain_scene():
    """A bumpy dish of 1,000 triangles, and a plane above it."""
    scene = new_scene()
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=25, y_subdivisions=20, size=8)
    dish = bpy.context.object
    for vertex in dish.data.vertices:
        vertex.co.z = ground_height(*vertex.co.xy)
    bpy.ops.mesh.primitive_plane_add(size=3, location=(0, 0, 2))
    return scene, dish, bpy.context.object


def frame_times(scene):
    """The means of the fall and of the whole, without the first frame, in which all are born."""
    scene.frame_set(1)
    moments = [time.perf_counter()]
    for frame in range(2, FRAMES + 2):
        scene.frame_set(frame)
        moments.append(time.perf_counter())
    times = np.diff(moments) * 1e3
    return times[:FALLING].mean(), times.mean()


def check_landed(positions, count):
    above = positions[:, 2] - ground_height(positions[:, 0], positions[:, 1])
    assert len(positions) == count and np.mean((above > -0.05) & (above < 0.2)) > 0.9, "the rain has not settled"


def blenders_rain(count):
    scene, dish, cloud = rain_scene()
    dish.modifiers.new("", "COLLISION")
    dish.collision.damping_factor, dish.collision.friction_factor = 1 - BOUNCE, 0.1
    own = cloud.modifiers.new("", "PARTICLE_SYSTEM").particle_system.settings
    own.count, own.frame_end, own.lifetime, own.normal_factor, own.timestep = count, 1, 1000, 0, 1 / 24
    elapsed = frame_times(scene)
    positions = np.empty((count, 3), "f4")
    evaluated = cloud.evaluated_get(bpy.context.evaluated_depsgraph_get())
    evaluated.particle_systems[0].particles.foreach_get("location", positions.ravel())
    check_landed(positions, count)
    return elapsed


def our_system(cloud, count):
    cloud.clarion.role, emitter = "emitter", cloud.clarion.emitter
    emitter.rate, emitter.burst, emitter.speed, emitter.use_lifetime = 0, count, 0, False
    bpy.ops.mesh.primitive_cube_add()
    system = bpy.context.object
    system.clarion.capacity, system.clarion.role = count, "system"
    return system


def our_rain(count):
    scene, dish, cloud = rain_scene()
    dish.clarion.role, dish.clarion.collider.bounce, dish.clarion.collider.friction = "collider", BOUNCE, 0.1
    system = our_system(cloud, count)
    elapsed = frame_times(scene)
    check_landed(extension.reading.shapes.positions(extension.display.point_mesh.mesh_of(system)), count)
    return elapsed


def hand_over(count):
    """Each writes into the same mesh, which Blender has evaluated since the last write, as in playback."""
    scene, _, cloud = rain_scene()
    system = our_system(cloud, count)
    scene.frame_set(1)
    mesh = extension.display.point_mesh.mesh_of(system)
    simulation = extension.simulating.timeline.status(system).run._simulation
    looks = simulation.description.looks
    (points,) = simulation.points(looks)
    arrays = {
        "position": ("vector", points.position),
        "velocity": ("vector", points.velocity),
        "particle_color": ("color", points.color),
        "radius": ("value", points.size / 2),
        "age": ("value", points.age),
        "id": ("value", points.id.astype("i4")),
    }

    def bare():
        for name, (key, values) in arrays.items():
            mesh.attributes[name].data.foreach_set(key, values.ravel())

    works = {
        "bare": bare,
        "arrays": lambda: extension.display.point_mesh.write(mesh, points),
        "device": lambda: extension.display.point_mesh.write(mesh, *simulation.points(looks)),
    }
    times = {name: [] for name in works}
    extension.handlers.remove()
    for _ in range(15):
        for name, work in works.items():
            mesh.update_tag()
            bpy.context.view_layer.update()
            started = time.perf_counter()
            work()
            times[name].append((time.perf_counter() - started) * 1e3)
    assert np.array_equal(extension.reading.shapes.positions(mesh), points.position) and len(points) == count
    return {name: statistics.median(values) for name, values in times.items()}


bpy.ops.extensions.package_install_files(filepath=sys.argv[1], repo="user_default", enable_on_install=True)
extension = importlib.import_module("bl_ext.user_default.clarion")
blender = f"Blender {bpy.app.version_string}'s own"
ours, theirs = np.median([our_rain(100_000) for _ in range(3)], axis=0), blenders_rain(100_000)
handing = hand_over(1_000_000)
rows = [
    ("A frame in Blender, 100,000 particles on 1,000 triangles", ours[1], theirs[1], blender, 5),
    ("A frame in Blender, before any of them lands", ours[0], theirs[0], blender, None),
    ("Handing Blender 1M particles from arrays", handing["arrays"], handing["bare"], "bare `foreach_set`", 0.5),
    ("Handing Blender 1M particles from the device", handing["device"], handing["bare"], "bare `foreach_set`", 0.5),
]
Path(sys.argv[2]).write_text(json.dumps(rows))
