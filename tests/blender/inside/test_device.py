import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from unittest.mock import Mock, patch

import bpy
import numpy as np
import pytest

import clarion
from clarion import particles
from clarion.geometry import Mesh

ROOM = (-2, -2, -2), (2, 2, 2)
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="it needs the PoCL of the Linux zip")


@pytest.fixture
def engine(extension, monkeypatch):
    """The engine as Blender starts. What it knew is put back afterwards."""
    for name, empty in {"_outcomes": {}, "_contexts": {}, "_device_names": []}.items():
        monkeypatch.setattr(extension.device.opencl, name, empty)
    return extension.device.opencl


@pytest.fixture
def preferences(extension):
    preferences = bpy.context.preferences.addons[extension.__name__].preferences
    yield preferences
    preferences.device_name = ""


@pytest.fixture(scope="module")
def only_the_zips_pocl(extension, tmp_path_factory):
    """The variables that hide the system's drivers. Debian's PoCL names its linker in full, so it would not do."""
    variables = {"OCL_ICD_VENDORS": str(tmp_path_factory.mktemp("vendors")), "CLARION_DEVICE": ""}
    with patch.dict(os.environ, variables):
        facts, _ = extension.device.opencl._run_probe("")
    if "this PoCL is older than the processor" in facts["problem"]:
        pytest.skip("the zip's PoCL cannot compile for this processor, so it never reaches its linker")
    return variables


@pytest.fixture
def linker(only_the_zips_pocl, tmp_path, monkeypatch):
    """Gives PoCL another `ld`, which is a real way to make a driver crash or hang on a small build."""

    def replace(script):
        (tmp_path / "ld").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "ld").chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
        for name, value in only_the_zips_pocl.items():
            monkeypatch.setenv(name, value)

    return replace


def shown(extension):
    layout = Mock()
    extension.ui.preferences.draw_status(layout)
    return " ".join(call.kwargs["text"] for call in layout.mock_calls if call[0].endswith("label"))


def test_the_zip_supplies_the_libraries():
    for name in "clarion", "pyopencl", "msgspec":
        assert Path(sys.modules[name].__file__).is_relative_to(os.environ["BLENDER_USER_RESOURCES"])


@pytest.mark.parametrize(
    "model",
    [
        particles.Ballistic(),
        particles.Lorenz(),
        particles.Flow("return -p;"),
        particles.Fluid(bounds=ROOM, spacing=0.2),
        particles.Flock(bounds=ROOM),
    ],
    ids=lambda model: type(model).__name__,
)
def test_every_model_runs_on_the_zips_wheels_alone(extension, model):
    source = particles.BoxEmitter(rate=600, speed=1)
    system = particles.System(extension.device.opencl.context(), 100, model=model, emitters=[source])
    system.advance(0.05)
    positions = system.read().position
    assert len(positions) > 10 and np.isfinite(positions).all()


@pytest.mark.parametrize("suffix", ["glb", "fbx", "obj", "ply", "stl"])
def test_mesh_files_are_read_on_the_zips_wheels_alone(scene, tmp_path, suffix):
    concave = bpy.data.meshes.new("concave")
    concave.from_pydata([(0, 0, 0), (2, 0, 0), (2, 1, 0), (1, 1, 0), (1, 2, 0), (0, 2, 0)], [], [range(6)])
    scene.collection.objects.link(bpy.data.objects.new("concave", concave))
    exporters = {
        "glb": partial(bpy.ops.export_scene.gltf, export_draco_mesh_compression_enable=True),
        "fbx": bpy.ops.export_scene.fbx,
    }
    path = tmp_path / f"concave.{suffix}"
    (exporters.get(suffix) or getattr(bpy.ops.wm, f"{suffix}_export"))(filepath=str(path))
    mesh = Mesh.load(path)
    a, b, c = mesh.vertices[mesh.triangles.T]
    assert np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2 == pytest.approx(3, rel=1e-3)


def test_the_device_is_a_preference_kept_by_name(engine, preferences, extension):
    assert engine.status() == (False, "not checked yet")
    assert preferences.device == "Automatic"
    automatic = engine.context()
    assert engine.context() is automatic
    assert engine.status() == (True, automatic.device.name)
    assert shown(extension) == ""

    preferences.device = name = engine.device_names()[-1]
    assert preferences.device_name == name
    assert engine.status() == (False, "not checked yet")
    assert engine.context() is not automatic
    assert engine.context().device.name == name

    preferences.device_name = "Unplugged 9000"
    assert preferences.device == "Unplugged 9000"
    with pytest.raises(clarion.DeviceError, match="Unplugged 9000 was not found"):
        engine.context()
    preferences.device = "Automatic"
    assert engine.status()[0]


@linux_only
def test_a_missing_driver_is_a_message_until_it_is_checked_again(engine, extension, monkeypatch):
    with monkeypatch.context() as changes:
        changes.setenv("OCL_ICD_VENDORS", "libmissing.so")
        with pytest.raises(clarion.DeviceError, match="install your GPU's OpenCL driver"):
            engine.context()
    with pytest.raises(clarion.DeviceError):  # remembered, though the driver is back
        engine.context()
    assert "No OpenCL device was found" in shown(extension)
    bpy.ops.clarion.check_device()
    assert engine.status() == (True, engine.context().device.name)


@linux_only
def test_a_driver_that_crashes_is_a_message(engine, linker, extension):
    linker("exit 1")
    with pytest.raises(clarion.DeviceError, match="crashed while building") as caught:
        engine.context()
    assert engine.device_names()[0] in str(caught.value)
    assert "crashed while building" in shown(extension)


@linux_only
def test_a_driver_that_hangs_is_a_message(engine, linker, monkeypatch):
    linker("while kill -0 $PPID 2>/dev/null; do sleep 0.2; done")
    monkeypatch.setattr(engine, "TIMEOUT", 3)
    with pytest.raises(clarion.DeviceError, match="hung for 3 seconds"):
        engine.context()


@linux_only
def test_blender_loads_no_driver_before_a_probe_passes(extension, linker, tmp_path):
    linker("exit 1")
    resources = shutil.copytree(os.environ["BLENDER_USER_RESOURCES"], tmp_path / "user", copy_function=os.link)
    script = f"""
import bpy, addon_utils, sys
bpy.ops.preferences.addon_enable(module={extension.__name__!r})
bpy.ops.clarion.check_device()
print(sys.modules[{extension.__name__!r}].device.opencl.status(), "libpocl" in open("/proc/self/maps").read())
addon_utils.disable({extension.__name__!r})
"""
    variables = os.environ | {"BLENDER_USER_RESOURCES": str(resources)}
    output = subprocess.check_output([sys.executable, "-c", script], env=variables, text=True, timeout=100)
    (line,) = (line for line in output.splitlines() if line.startswith("(False"))
    assert "crashed" in line and line.endswith(" False")
