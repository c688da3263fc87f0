"""Writes a release's checkpoints, with the particles that it found in them and a few steps later.

At a release, run `python tools/released_checkpoints.py tests/released/VERSION`. The files are never written again.
The steps are short and simple, so that a later correction of the physics need not change their result.
"""

import dataclasses
import sys
from pathlib import Path

import numpy as np

import clarion
from clarion import particles as p
from clarion.geometry import Mesh

STEP, STEPS = 0.005, 4


def fluid(ctx):
    """Two blocks that meet in mid-air, far from the walls, under a hose."""
    model = p.Fluid(spacing=0.05, bounds=((-1, -1, 0), (1, 1, 2)), viscosity=2, sound_speed=12)
    blocks = [p.BoxEmitter(size=0.2, position=(x, x / 4, 1), velocity=(-4 * x, 0, 0), fill=True) for x in (-0.13, 0.13)]
    hose = p.HoseEmitter(position=(0, 0, 1.5), radius=0.06, speed=4, lifetime=5)
    return p.System(ctx, 250, seed=1, model=model, emitters=[*blocks, hose], forces=[p.Gravity()]), 0.08


def flock(ctx):
    emitter = p.BallEmitter(pool=60, rate=200, radius=1.5, speed=3, lifetime=2, color="#40d8d0")
    return p.System(ctx, 120, seed=2, model=p.Flock(goal=(3, 0, 1)), emitters=[emitter]), 0.1


def lone_pool(ctx):
    """With no other emitter, a pool has a clock in place of an array of ages."""
    emitter = p.BallEmitter(pool=100, radius=2, position=(0, 0, 20), lifetime=0.17)
    return p.System(ctx, 100, seed=3, model=p.Lorenz(), emitters=[emitter]), 0.25


def mesh_collider(ctx):
    """Particles bounce off the top of a box that stands still."""
    box = p.MeshCollider(Mesh.primitive("cube", size=2), position=(0, 0, -1), rotation=(0, 0, 30), bounce=0.6)
    rain = p.BoxEmitter(size=0.2, position=(0.1, 0, 0.25), rate=1000, velocity=(0.5, 0, -4), lifetime=1)
    return p.System(ctx, 150, seed=4, emitters=[rain], forces=[p.Gravity()], colliders=[box]), 0.1


def particles_of(system, prefix):
    state = dataclasses.asdict(system.read())
    return {f"{prefix}_{name}": values for name, values in state.items() if values is not None}


def write(folder):
    ctx = clarion.Context()
    for make in fluid, flock, lone_pool, mesh_collider:
        path = folder / f"{make.__name__}.checkpoint"
        if path.exists():
            sys.exit(f"{path} exists, and a release's files are never written again")
        system, seconds = make(ctx)
        for _ in range(round(seconds / STEP)):
            system.advance(STEP)
        system.save(path)
        results = {"time": system.time, "step": STEP, "steps": STEPS} | particles_of(system, "saved")
        for _ in range(STEPS):
            system.advance(STEP)
        np.savez_compressed(path.with_suffix(".npz"), **results, **particles_of(system, "later"))


if __name__ == "__main__":
    write(Path(sys.argv[1]))
