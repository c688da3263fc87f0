"""What does not work as the scene asks is said in `problem`, while the particles go on."""

import os
import shutil
import subprocess
import sys

import bpy
import pytest
from stage import at, marked, point_emitter


def empty_hose():
    marked("hose", bpy.ops.object.empty_add)


def tilted_tank():
    system = bpy.data.objects["system"]
    system.clarion.model, system.rotation_euler.x = "flock", 0.3


CASES = {
    "collider: it has no faces": lambda: marked("collider", bpy.ops.curve.primitive_bezier_circle_add),
    "Set Sample to Vertices": lambda: marked("emitter", bpy.ops.mesh.primitive_circle_add),
    "volume: a Fluid Volume fills only": lambda: marked("volume"),
    "hose: with no Rate": empty_hose,
    "system: it is tilted": tilted_tank,
    "Raise Capacity": lambda: point_emitter(burst=100),
}


@pytest.mark.parametrize("words", CASES)
def test_what_is_left_out_is_named(scene, words):
    point_emitter(burst=2)
    system = marked("system", settings={"capacity": 50})
    assert len(at(system, 3)) == 2 and system.clarion.problem == ""
    CASES[words]()
    assert len(at(system, 3)) >= 2 and words in system.clarion.problem


def test_a_spin_that_the_panel_hides_gives_no_warning(scene):
    point_emitter(burst=2)
    system = marked("system")
    system.clarion.appearance.spin = 90
    assert len(at(system, 3)) == 2 and system.clarion.problem == ""


def test_a_bake_and_an_export_report_warnings(scene, tmp_path, capfd):
    point_emitter(burst=2)
    bpy.ops.object.effector_add(type="TEXTURE")
    marked("system", settings={"frame_end": 2})
    for work in lambda: bpy.ops.clarion.export_scene(filepath=str(tmp_path / "a.toml")), bpy.ops.clarion.bake:
        capfd.readouterr()
        work()
        assert "Warning: TextureField: a Texture field has no effect" in capfd.readouterr().out


def test_a_pool_that_comes_later_is_refused(scene):
    emitter = marked("emitter", settings={"pool": 10})
    emitter.modifiers.new("", "BUILD").frame_duration = 12
    system = marked("system")
    assert len(at(system, 6)) == 0 and "Pool comes or goes at frame" in system.clarion.problem


def test_only_a_mesh_can_be_a_system(scene):
    assert "Only a mesh" in marked("system", bpy.ops.object.empty_add).clarion.problem


@pytest.mark.parametrize("way", ["append", "link", "instance"])
def test_a_system_from_another_file_locks_the_interface(scene, tmp_path, way):
    effect = bpy.data.collections.new("effect")
    effect.objects.link(marked("system"))
    scene.collection.children.link(effect)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "library.blend"))
    bpy.ops.wm.read_homefile(use_empty=True)
    render = bpy.context.scene.render
    assert not render.use_lock_interface
    bring = bpy.ops.wm.append if way == "append" else bpy.ops.wm.link
    bring(directory=f"{tmp_path}/library.blend/Collection/", filename="effect", instance_collections=way == "instance")
    bpy.context.view_layer.update()
    assert render.use_lock_interface
    render.use_lock_interface = False
    bpy.context.scene.frame_set(2)
    assert not render.use_lock_interface and "Lock Interface" in bpy.data.objects["system"].clarion.problem


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        ("sys.modules['numpy'] = None", "python3-numpy"),
        ("import numpy; numpy.__version__ = '1.24.2'", "1.26 or later, and this Blender has 1.24.2"),
        ("sys.modules['msgspec'] = None", "no msgspec for this Blender's Python 3."),
    ],
)
def test_a_python_that_lacks_something_gets_the_remedy(extension, tmp_path, spoil, words):
    resources = shutil.copytree(os.environ["BLENDER_USER_RESOURCES"], tmp_path / "user", copy_function=os.link)
    script = f"import bpy, sys; {spoil}; bpy.ops.preferences.addon_enable(module={extension.__name__!r})"
    variables = os.environ | {"BLENDER_USER_RESOURCES": str(resources)}
    errors = subprocess.run([sys.executable, "-c", script], env=variables, capture_output=True, text=True).stderr
    shown = errors.partition("RuntimeError: Error: ")[2]  # what the operator reports
    assert shown.startswith("Clarion") and words in shown
