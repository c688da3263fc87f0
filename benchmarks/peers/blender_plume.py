"""Bakes a plume of hot smoke as OpenVDB files, in Blender. baking.py has the arguments; CELLS is the number upward."""

from pathlib import Path

import bpy
import numpy as np
from baking import CELLS, FRAMES, box, compare, mantaflow_domain, mantaflow_flow

DOMAIN = np.array([2.0, 2, 3])
CELL = DOMAIN[2] / CELLS
HEAT = 3.0  # kelvins, which are few enough for the lift to be proportional to them, as Mantaflow's is
LIFT = 1 / DOMAIN.max()  # as a share of gravity; that of Mantaflow's default heat


def source():
    bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=3, radius=0.25, location=(1, 1, 0.4))
    return bpy.context.object


def mantaflow():
    """One step a frame, with every side open. The source holds its surface at one level."""
    flow = mantaflow_flow(source())
    flow.flow_type, flow.flow_behavior, flow.use_absolute = "SMOKE", "INFLOW", True
    flow.surface_distance = 1.5  # cells, which makes its shell as thick as Clarion's
    domain = box((0, 0, 0), DOMAIN)
    own = mantaflow_domain(domain, "GAS")
    own.resolution_max, own.use_adaptive_timesteps, own.alpha, own.vorticity = CELLS, False, 0, 0.02

    def describe():
        now = domain.evaluated_get(bpy.context.evaluated_depsgraph_get()).modifiers[0].domain_settings
        return plume(np.reshape(now.density_grid[:], now.domain_resolution[:][::-1]).T)

    return bpy.ops.fluid.bake_all, describe


def clarion():
    own = source().clarion
    own.role, own.emitter.rate, own.emitter.speed = "emitter", 0, 0
    own.emitter.use_heat, own.emitter.heat = True, HEAT
    own = box((0, 0, 0), DOMAIN).clarion
    own.role, own.model, own.frame_end = "system", "gas", FRAMES
    gas = own.gas
    gas.spacing, gas.closed, gas.max_step, gas.max_substeps = CELL, set(), 0.05, 1
    gas.buoyancy, gas.weight, gas.vorticity, gas.dissipation, gas.cooling = LIFT * 293 / HEAT, 0, 0.2, 0, 0
    gas.turbulence = gas.patchiness = 0

    def describe():
        bpy.utils.expose_bundled_modules()
        import openvdb

        grid = openvdb.read(str(Path(own.bake_folder, f"gas_{bpy.context.scene.frame_current:06d}.vdb")), "density")
        smoke = np.zeros(np.round(DOMAIN / CELL).astype(int), "f4")
        grid.copyToArray(smoke, ijk=tuple(round(each) for each in grid.transform.worldToIndex([CELL / 2] * 3)))
        return plume(smoke)

    return bpy.ops.clarion.bake, describe


def plume(smoke):
    layers = smoke.sum(axis=(0, 1), dtype=float)
    height = np.average((np.arange(len(layers)) + 0.5) * CELL, weights=layers)
    return {"cells": smoke.size, "smoke": layers.sum() * CELL**3, "height": height}


compare(mantaflow, [clarion], (FRAMES // 2, FRAMES))
