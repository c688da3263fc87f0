"""Bakes a dam break with its mesh, in Blender: ... -- RESULTS.json CELLS [EXTENSION.zip]

With a zip it uses Clarion's Liquid, and without one Mantaflow. CELLS is the number along the tank.
"""

import json
import sys
import time
from pathlib import Path

import bpy
import numpy as np

results, cells, *archive = sys.argv[sys.argv.index("--") + 1 :]
TANK, WATER = np.array([4.0, 2, 2]), np.array([1.5, 2, 1.25])
CELL = TANK[0] / int(cells)
FRAMES = 48
CHECKED = 12, FRAMES  # as the wave crosses the tank, and at the end


def box(low, high):
    bpy.ops.mesh.primitive_cube_add(size=1, location=np.add(low, high) / 2)
    for vertex in bpy.context.object.data.vertices:
        vertex.co = np.array(vertex.co) * np.subtract(high, low)
    return bpy.context.object


def mantaflow():
    """Its defaults, but with a fixed set of particles all through the liquid. Its outermost cells are the walls."""
    flow = box((0, 0, 0), WATER).modifiers.new("", "FLUID")
    flow.fluid_type = "FLOW"
    flow.flow_settings.flow_type, flow.flow_settings.flow_behavior = "LIQUID", "GEOMETRY"
    tank = box(np.full(3, -CELL), TANK + CELL)
    tank.modifiers.new("", "FLUID").fluid_type = "DOMAIN"
    own = tank.modifiers[0].domain_settings
    own.domain_type, own.resolution_max, own.use_mesh, own.particle_band_width = "LIQUID", int(cells) + 2, True, 1000
    own.particle_min, own.particle_max = 0, 1000
    own.cache_type, own.cache_frame_end, own.cache_directory = "ALL", FRAMES, str(Path(results).with_name("cache"))
    return tank, bpy.ops.fluid.bake_all, lambda evaluated: len(evaluated.particle_systems[0].particles)


def clarion(*, like_mantaflow=True):
    box((0, 0, 0), WATER).clarion.role = "volume"
    tank = box((0, 0, 0), TANK)
    own = tank.clarion
    own.role, own.model, own.liquid.spacing, own.frame_end = "system", "liquid", CELL / 2, FRAMES
    own.capacity = round(8 * WATER.prod() / CELL**3)
    own.bake_particles = like_mantaflow
    if like_mantaflow:
        own.liquid.cfl, own.liquid.max_step, own.liquid.max_substeps, own.meshing.resolution = 4, 0.05, 4, 1

    def count(_):
        (system,) = sys.modules["bl_ext.user_default.clarion"].simulating.timeline.status(tank).run._simulation.world
        return system.count

    return tank, bpy.ops.clarion.bake, count


def measured(build, **options):
    bpy.ops.wm.read_homefile(use_empty=True)
    tank, bake, count = build(**options)
    bpy.context.view_layer.update()
    started, worked = time.perf_counter(), time.process_time()
    bake()
    found = {"ms": (time.perf_counter() - started) / FRAMES * 1e3, "cpu": (time.process_time() - worked) / FRAMES * 1e3}
    found["frames"] = []
    for frame in CHECKED:
        bpy.context.scene.frame_set(frame)
        evaluated = tank.evaluated_get(bpy.context.evaluated_depsgraph_get())
        evaluated.data.calc_loop_triangles()
        vertices = np.array([tank.matrix_world @ each.co for each in evaluated.data.vertices])
        corners = vertices[[each.vertices[:] for each in evaluated.data.loop_triangles]]
        volumes = np.linalg.det(corners) / 6  # of the tetrahedra from the origin
        shape = {
            "volume": volumes.sum() / WATER.prod(),
            "centre": np.average(corners.sum(axis=1) / 4, axis=0, weights=volumes).tolist(),
            "triangles": len(corners),
            "particles": count(evaluated),
        }
        found["frames"].append(shape)
    return found


if archive:
    bpy.ops.extensions.package_install_files(filepath=archive[0], repo="user_default", enable_on_install=True)
    measured(clarion)  # builds the kernels
    runs = [measured(clarion), measured(clarion, like_mantaflow=False)]
else:
    runs = [measured(mantaflow)]
Path(results).write_text(json.dumps({"version": bpy.app.version_string, "runs": runs}))
