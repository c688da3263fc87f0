"""Clarion's readers against Blender's importers, on files that Blender exports."""

import subprocess
from os import environ
from pathlib import Path

import numpy as np
import pytest

from clarion.geometry import Animation, Mesh

pytestmark = pytest.mark.filterwarnings("error::clarion.errors.ClarionWarning")

STILLS = [
    *("still.obj", "still.ply", "text.ply", "still.stl", "text.stl", "still.fbx", "turned.fbx", "embedded.fbx"),
    *("still.glb", "apart é.gltf", "draco.glb", "webp.glb", "mapped.glb"),
]
VIEW = 12.0
TIMES = (np.array([1, 4, 10, 17, 25]) - 1) / 24


@pytest.fixture(scope="module")
def folder(blender_python, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    variables = {name: value for name, value in environ.items() if name != "PYTHONPATH"}
    script = Path(__file__).with_name("export_models.py")
    result = subprocess.run([blender_python, script, folder], env=variables, capture_output=True, errors="replace")
    assert result.returncode == 0, result.stdout[-2000:] + result.stderr
    return folder


def load(path):
    return Mesh.load(path, up="y" if path.suffix == ".obj" else None)  # OBJ declares no axes; Blender writes Y up


def corners_of(mesh):
    return mesh.vertices[mesh.triangles].astype("f8")


def assert_same_corners(ours, theirs):
    assert len(ours) == len(theirs)
    distances = np.linalg.norm(ours.reshape(-1, 1, 3) - theirs.reshape(1, -1, 3), axis=2)
    assert max(distances.min(axis=0).max(), distances.min(axis=1).max()) < 1e-4


def area(corners):
    return np.linalg.norm(np.cross(*(corners[:, 1:] - corners[:, :1]).swapaxes(0, 1)), axis=1).sum() / 2


def seen_from_above(mesh, side):
    """sRGB colours at the pixels' centres, black where there is nothing."""
    axis = ((np.arange(side) + 0.5) / side - 0.5) * VIEW
    pixels = np.stack([*np.meshgrid(axis, axis), np.ones((side, side))], axis=2).reshape(-1, 3)
    corners = corners_of(mesh)
    flat = np.dstack([corners[..., :2], np.ones(corners.shape[:2])])
    facing = np.flatnonzero(np.abs(np.linalg.det(flat)) > 1e-9)
    weights = pixels @ np.linalg.inv(flat[facing])
    heights = np.where((weights >= 0).all(axis=2), (weights @ corners[facing, :, 2:])[..., 0], -np.inf)
    top = heights.argmax(axis=0)
    colors = mesh.colors_at(facing[top], weights[top, np.arange(len(pixels))])
    return (colors * np.isfinite(heights.max(axis=0))[:, None]).reshape(side, side, 4)


@pytest.mark.parametrize("name", STILLS)
def test_the_geometry_is_blenders(folder, name):
    ours, (theirs,) = corners_of(load(folder / name)), np.load(folder / f"{name}.npz")["poses"]
    assert_same_corners(ours, theirs)
    assert area(ours) == pytest.approx(area(theirs), rel=1e-5)
    assert np.linalg.det(ours).sum() == pytest.approx(np.linalg.det(theirs).sum(), rel=1e-5)


@pytest.mark.parametrize("name", STILLS)
def test_the_colours_are_those_that_cycles_shows(folder, name):
    light = np.load(folder / f"{name}.npz")["colors"]
    theirs = np.where(light <= 0.0031308, 12.92 * light, 1.055 * np.abs(light) ** (1 / 2.4) - 0.055)
    ours = seen_from_above(load(folder / name), len(theirs))
    covered = theirs[..., 3] > 0.5
    assert covered.sum() > 800
    wrong = np.abs(ours - theirs)[..., :3].max(axis=2) > 2.5 / 255
    assert wrong.sum() < 0.01 * covered.sum()  # a ray may fall on either side of an edge


@pytest.mark.parametrize(
    ("name", "reference"),
    [
        ("sampled.glb", "poses"),
        ("step.glb", "poses"),
        ("spline.glb", "authored"),  # Blender's importer drops a spline's tangents
        ("draco rig.glb", "poses"),
        ("rig.fbx", "poses"),
    ],
)
def test_a_rigged_and_morphing_character_takes_blenders_poses(folder, name, reference):
    poses, animation = np.load(folder / f"{name}.npz")[reference], Animation(folder / name)
    assert animation.duration == pytest.approx(1)
    assert np.abs(poses[0] - poses[-1]).max() > 0.3
    for time, theirs in zip(TIMES, poses, strict=True):
        assert_same_corners(corners_of(animation.at(time)), theirs)
        assert np.linalg.det(corners_of(animation.at(time))).sum() > 0


@pytest.mark.parametrize("name", ["sampled.glb", "rig.fbx"])
def test_a_rigged_character_loads_upright_and_in_metres(folder, name):
    authored = np.load(folder / f"{name}.npz")["authored"][0]
    assert np.ptp(Mesh.load(folder / name).bounds, axis=0)[2] == pytest.approx(np.ptp(authored[..., 2]), rel=0.03)
