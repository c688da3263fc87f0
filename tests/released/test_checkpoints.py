"""Checkpoints that a release wrote open whole, and go on as they did in it. See tools/released_checkpoints.py."""

import dataclasses
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

from clarion.particles import System

HERE = Path(__file__).parent
NAMES = "fluid", "flock", "lone_pool", "mesh_collider"
RELEASES = sorted({"0.1.0", *(path.parent.name for path in HERE.glob("*/*.checkpoint"))})
each_checkpoint = pytest.mark.parametrize("name", [f"{release}/{name}" for release in RELEASES for name in NAMES])

# In SI units. They allow for another device's roundings, and are far below the change in the steps that are compared.
TOLERANCES = {"position": 1e-4, "velocity": 5e-3, "density": 0.1, "pressure": 15}


def assert_particles(system, released, moment, **tolerances):
    for name, values in dataclasses.asdict(system.read()).items():
        if (key := f"{moment}_{name}") in released:
            assert values.shape == released[key].shape, name
            if name == "id":
                np.testing.assert_array_equal(values, released[key])
            else:
                np.testing.assert_allclose(values, released[key], 0, tolerances.get(name, 1e-5), err_msg=name)


@each_checkpoint
def test_it_opens_whole_and_goes_on(ctx, name):
    system = System.load(ctx, HERE / f"{name}.checkpoint")
    with np.load(HERE / f"{name}.npz") as released:
        assert (system.time, system.count) == (released["time"], len(released["saved_id"]))
        assert_particles(system, released, "saved", **TOLERANCES | {"position": 0, "velocity": 1e-5})
        for _ in range(released["steps"]):
            system.advance(float(released["step"]))
        assert_particles(system, released, "later", **TOLERANCES)


@each_checkpoint
def test_its_settings_are_kept(ctx, name):
    with zipfile.ZipFile(HERE / f"{name}.checkpoint") as archive:
        (saved,) = json.loads(archive.read("checkpoint.json"))["systems"]
        meshes = [each["settings"].pop("mesh")["$mesh"] for each in saved["colliders"]]
        shapes = [[np.load(archive.open(part["$array"])) for part in mesh[:2]] for mesh in meshes]
    system = System.load(ctx, HERE / f"{name}.checkpoint")
    assert (system.capacity, system.seed) == (saved["capacity"], saved["seed"])
    pairs = [(system.model, saved["model"]), (system.appearance, saved["appearance"])]
    for key in "emitters", "forces", "colliders":
        pairs += zip(getattr(system, key), saved[key], strict=True)
    for record, stored in pairs:
        assert record.kind == stored["type"]
        for key, value in stored["settings"].items():
            expected = float(value["$float"]) if isinstance(value, dict) else value
            np.testing.assert_equal(getattr(record, key), expected, key)
    for collider, (vertices, triangles) in zip(system.colliders, shapes, strict=True):
        np.testing.assert_equal([collider.mesh.vertices, collider.mesh.triangles], [vertices, triangles])
