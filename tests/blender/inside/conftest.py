"""Run with a Python that has bpy and pytest, but not Clarion: `.venv-blender/bin/python -m pytest tests/blender/inside`

The zip is built and installed before the tests are collected, so they may import bpy and clarion at the top.
"""

import importlib
import subprocess
import tempfile
from os import environ
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[3]
OUTER_PYTHON = environ.get("CLARION_PYTHON", str(ROOT / ".venv/bin/python"))
MODULE = "bl_ext.user_default.clarion"


def build_zip(folder):
    subprocess.run([OUTER_PYTHON, ROOT / "blender/build.py", "--platform", "this", "--out", folder], check=True)
    return next(Path(folder).glob("*.zip"))


def pytest_configure(config):
    folder = tempfile.TemporaryDirectory(prefix="clarion-blender-", ignore_cleanup_errors=True)
    config.add_cleanup(folder.cleanup)
    environ["BLENDER_USER_RESOURCES"] = folder.name  # read as bpy is imported
    archive = environ.get("CLARION_BLENDER_ZIP") or str(build_zip(folder.name))
    import bpy

    bpy.ops.extensions.package_install_files(filepath=archive, repo="user_default", enable_on_install=True)
    if MODULE not in bpy.context.preferences.addons:
        raise pytest.UsageError("Blender could not enable the extension: its traceback is above")


@pytest.fixture(scope="session")
def extension():
    """The installed package."""
    return importlib.import_module(MODULE)


@pytest.fixture
def scene():
    """An empty scene in a new file. The preferences stay, and so the extension does."""
    import bpy

    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    return bpy.context.scene


@pytest.fixture
def steps(extension, monkeypatch):
    """A list that grows with each frame simulated. A state is kept on every fifth frame."""
    taken, simulation = [], extension.simulating.simulation.Simulation
    kept = extension.simulating.checkpoints.Checkpoints
    step, save = simulation.step, kept.save_if_due
    monkeypatch.setattr(simulation, "step", lambda *given: (taken.append(1), step(*given)))
    monkeypatch.setattr(kept, "save_if_due", lambda self, frame, running: frame % 5 or save(self, frame, running))
    monkeypatch.setattr(extension.simulating.checkpoints, "LEAST_WORK", 0)
    monkeypatch.setattr(extension.simulating.checkpoints, "WORK_PER_SAVE", 0)
    return taken


@pytest.fixture(scope="session")
def clarion_command():
    """The start of a command line that runs `clarion` outside Blender."""
    return [OUTER_PYTHON, "-m", "clarion"]


@pytest.fixture
def render(scene, tmp_path):
    """Renders frames with Cycles from above, under a white sky, as RGBA with row 0 at the least Y."""
    import bpy
    from stage import SIDE

    bpy.ops.object.camera_add(location=(0, 0, 10))
    scene.camera = bpy.context.object
    scene.camera.data.type, scene.camera.data.ortho_scale = "ORTHO", 4
    scene.world = bpy.data.worlds.new("sky")
    scene.world.color = (1, 1, 1)
    scene.view_settings.view_transform = "Standard"
    scene.use_gravity, scene.cycles.samples, scene.cycles.use_denoising = False, 32, False
    settings = scene.render
    settings.engine, settings.film_transparent, settings.filepath = "CYCLES", True, str(tmp_path / "#")
    settings.resolution_x = settings.resolution_y = SIDE

    def frames(first, last):
        scene.frame_start, scene.frame_end = first, last
        bpy.ops.render.render(animation=True)
        images = [bpy.data.images.load(str(tmp_path / f"{frame}.png")) for frame in range(first, last + 1)]
        return [np.reshape(image.pixels, (SIDE, SIDE, 4)) for image in images]

    return frames
