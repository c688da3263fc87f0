"""Bakes a dam break with its mesh, in Blender. baking.py has the arguments; CELLS is the number along the tank."""

import sys
from functools import partial

import bpy
import numpy as np
from baking import CELLS, FRAMES, box, compare, mantaflow_domain, mantaflow_flow

TANK, WATER = np.array([4.0, 2, 2]), np.array([1.5, 2, 1.25])
CELL = TANK[0] / CELLS


def mantaflow():
    """Its defaults, but with a fixed set of particles all through the liquid. Its outermost cells are the walls."""
    flow = mantaflow_flow(box((0, 0, 0), WATER))
    flow.flow_type, flow.flow_behavior = "LIQUID", "GEOMETRY"
    tank = box(np.full(3, -CELL), TANK + CELL)
    own = mantaflow_domain(tank, "LIQUID")
    own.resolution_max, own.use_mesh, own.particle_band_width = CELLS + 2, True, 1000
    own.particle_min, own.particle_max = 0, 1000
    return bpy.ops.fluid.bake_all, partial(shape, tank, lambda evaluated: len(evaluated.particle_systems[0].particles))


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

    return bpy.ops.clarion.bake, partial(shape, tank, count)


def shape(tank, count):
    evaluated = tank.evaluated_get(bpy.context.evaluated_depsgraph_get())
    evaluated.data.calc_loop_triangles()
    vertices = np.array([tank.matrix_world @ each.co for each in evaluated.data.vertices])
    corners = vertices[[each.vertices[:] for each in evaluated.data.loop_triangles]]
    volumes = np.linalg.det(corners) / 6  # of the tetrahedra from the origin
    return {
        "volume": volumes.sum() / WATER.prod(),
        "centre": np.average(corners.sum(axis=1) / 4, axis=0, weights=volumes).tolist(),
        "triangles": len(corners),
        "particles": count(evaluated),
    }


compare(mantaflow, [clarion, partial(clarion, like_mantaflow=False)], (12, FRAMES))  # mid-tank, and at the end
