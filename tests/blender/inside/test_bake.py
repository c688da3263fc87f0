import shutil
import subprocess
import tomllib
import types
from pathlib import Path
from unittest import mock

import bpy
import numpy as np
import pytest
import trimesh
from stage import activate, at, keyed, marked, played, rain, same, seen


@pytest.fixture
def saved(scene, tmp_path):
    """A system of 20 frames in a saved file, and the positions in each."""
    system, *_ = rain()
    system.clarion.frame_end = 20
    (tmp_path / "first é").mkdir()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "first é/shot.blend"))
    return system, played(system, 22)


def test_a_bake_outlasts_edits_and_a_move_and_needs_no_device(saved, tmp_path, extension, monkeypatch):
    system, expected = saved
    between = at(system, 7, 0.5)
    system.hide_viewport = True
    with bpy.context.temp_override(object=system):
        assert bpy.ops.clarion.bake() == {"FINISHED"}
    system.hide_viewport, system.clarion.gravity = False, 0
    bpy.context.scene.frame_set(15)
    bpy.ops.wm.save_mainfile()
    shutil.move(tmp_path / "first é", tmp_path / "second")
    monkeypatch.setattr(extension.device.opencl, "context", None)
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "second/shot.blend"))
    system = bpy.data.objects["system"]
    same(seen(system)["position"], expected[15])
    for frame in 20, 3, 11:
        same(at(system, frame), expected[frame])
    same(at(system, 7, 0.5), between)


def test_a_bake_simulates_each_frame_once_and_saves_no_checkpoint(scene, extension, steps):
    system, *_ = rain()
    system.clarion.frame_end = 10
    with bpy.context.temp_override(object=system):
        bpy.ops.clarion.bake()
    checkpoints = extension.simulating.timeline.status(system).run.checkpoints
    assert len(steps) <= 11 and checkpoints.latest(10) is None  # a step may precede the bake
    at(system, 15)
    assert checkpoints.latest(15) == 15


def test_a_models_own_attributes_are_shown_blended_and_baked(scene, tmp_path):
    marked("volume", location=(0, 0, -0.25), size=0.5)
    system = marked("system", size=1, settings={"model": "fluid", "capacity": 200, "frame_end": 3})
    system.clarion.fluid.spacing = 0.1
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))

    def shown(frame, subframe=0.0):
        scene.frame_set(frame, subframe=subframe)
        return np.array([seen(system)[name] for name in ("particle_density", "particle_pressure")])

    second, third = shown(2), shown(3)
    assert 700 < np.median(third[0]) < 1100 and not np.array_equal(second, third)
    bpy.ops.clarion.bake()
    system.clarion.fluid.density = 500
    same(shown(3), third)
    np.testing.assert_allclose(shown(2, 0.5), (second + third) / 2, rtol=1e-4, atol=1e-2)

    # An older bake has the same points, and no attributes of the model's.
    file = next(tmp_path.glob("shot_clarion/*/000001.clarion.npz"))
    with np.load(file) as archive:
        standard = {name: archive[name] for name in archive if not name.startswith("attributes.")}
    np.savez(file, **standard)
    assert len(at(system, 1)) == second.shape[1] and "particle_density" not in seen(system)
    np.testing.assert_allclose(shown(1, 0.5), second / 2)


def test_freeing_deletes_only_frames_that_nothing_uses(saved, tmp_path, extension):
    system, expected = saved
    bpy.ops.clarion.bake()
    same(at(system, 22), expected[22])  # past its end
    folder = extension.simulating.bakes.folder(system)
    bpy.ops.object.duplicate()
    twin = bpy.context.object
    twin.clarion.gravity = 0
    same(at(twin, 9), expected[9])
    bpy.ops.clarion.free_bake()
    assert len(list(folder.iterdir())) == 20 and not np.array_equal(seen(twin)["position"], expected[9])
    (folder / "notes.txt").write_text("mine")
    activate(system)
    bpy.ops.clarion.free_bake()
    assert [file.name for file in folder.iterdir()] == ["notes.txt"]
    same(at(system, 9), expected[9])


def test_a_file_saved_under_a_new_name_leaves_the_earlier_ones_bake(saved, tmp_path, extension):
    system, expected = saved
    bpy.ops.clarion.bake()
    earlier = extension.simulating.bakes.folder(system)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "take 2.blend"))
    system.clarion.gravity = 0
    same(at(system, 9), expected[9])
    bpy.ops.clarion.bake()
    assert len(list(earlier.iterdir())) == 20
    assert extension.simulating.bakes.folder(system).parent.name == "take 2_clarion"


@pytest.mark.parametrize("instanced", [False, True])
def test_a_bake_shows_in_a_file_that_links_it(saved, instanced):
    system, expected = saved
    effect = bpy.data.collections.new("effect")
    effect.objects.link(system)
    bpy.context.scene.collection.children.link(effect)
    bpy.ops.clarion.bake()
    bpy.ops.wm.save_mainfile()
    library = bpy.data.filepath
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.wm.link(directory=f"{library}/Collection/", filename="effect", instance_collections=instanced)
    system = bpy.data.objects["system"]
    for frame in 15, 4:
        same(at(bpy.data.objects["effect"] if instanced else system, frame), expected[frame])
    bpy.context.scene.frame_set(21)
    assert ("21 is not baked" in system.clarion.problem) == instanced


def test_escape_stops_a_bake_and_keeps_its_frames(saved, extension, monkeypatch):
    """Headless Blender has no event loop, so this plays its part."""
    system, expected = saved
    monkeypatch.setattr(extension.ui.operators, "_SECONDS_BETWEEN_REDRAWS", 0)
    bases = extension.ui.operators._OnSystem, extension.ui.operators.Bake
    members = {
        name: each for base in bases for name, each in vars(base).items() if isinstance(each, types.FunctionType)
    }
    operator = type("Bake", (), members)()
    names = "object", "scene", "evaluated_depsgraph_get"
    context = mock.Mock(**{name: getattr(bpy.context, name) for name in names})
    assert operator.invoke(context, None) == {"RUNNING_MODAL"}
    for _ in range(5):
        assert operator.modal(context, mock.Mock(type="TIMER")) == {"RUNNING_MODAL"}
    assert "25%" in context.workspace.status_text_set.call_args.args[0] and not bpy.ops.clarion.bake.poll()
    assert operator.modal(context, mock.Mock(type="ESC")) == {"FINISHED"}
    assert extension.simulating.bakes.frames(system) == [1, 2, 3, 4, 5] and bpy.context.scene.frame_current == 22
    same(seen(system)["position"], expected[22])


def test_a_damaged_frame_and_an_unwritable_folder_are_named(saved, tmp_path, extension):
    system, _ = saved
    (tmp_path / "first é/shot_clarion").write_text("in the way")
    with pytest.raises(RuntimeError, match="cannot write the frame"):
        bpy.ops.clarion.bake()
    (tmp_path / "first é/shot_clarion").unlink()
    bpy.ops.clarion.bake()
    file = extension.simulating.bakes.folder(system) / "000004.clarion.npz"
    file.write_bytes(file.read_bytes()[:500])
    assert (
        len(at(system, 4)) == 0
        and "000004.clarion.npz: the baked frame is damaged" in extension.simulating.timeline.status(system).problem
    )


def test_clarion_run_makes_the_same_particles_from_an_export(scene, tmp_path, clarion_command):
    system, emitter, floor = rain()
    system.clarion.frame_start, system.clarion.frame_end = 3, 32
    emitter.name, emitter.clarion.emitter.color = 'a "quoted" \\ name', (0.5, 0.5, 0.5, 1)
    floor.modifiers.new("", "SUBSURF").subdivision_type = "SIMPLE"
    floor.modifiers.new("", "WAVE").height = 0.2
    keyed(system.clarion, "time_scale", {10: 1, 20: 0.5})
    bpy.ops.object.effector_add(type="WIND", rotation=(0, 1.5, 0))
    keyed(bpy.context.object.field, "strength", {5: 0, 15: 3})
    bpy.ops.object.camera_add(rotation=(np.pi / 2, 0, 0))
    scene.camera, scene.render.resolution_percentage = bpy.context.object, 50
    keyed(scene.camera, "location", {3: (0, -9, 1), 32: (2, -9, 1)})
    activate(system)
    expected = at(system, 32)
    bpy.ops.clarion.export_scene(filepath=str(tmp_path / "shot.toml"))
    assert scene.frame_current == 32
    subprocess.run([*clarion_command, "run", "shot.toml", "--out", "last.ply"], cwd=tmp_path, check=True)
    baked = trimesh.load(tmp_path / "last.ply").metadata["_ply_raw"]["vertex"]["data"]
    order = np.argsort(baked["id"] % 2**32)
    same(np.column_stack([baked[axis] for axis in "xyz"])[order], expected)
    assert set(baked["red"]) == {188}  # half of the light
    written = tomllib.loads((tmp_path / "shot.toml").read_text())
    assert written["size"] == [960, 540] and written["camera"]["position"]["values"][-1] == [2, -9, 1]
    assert written["camera"]["target"]["values"][-1] == pytest.approx([2, 122**0.5 - 9, 1], abs=1e-4)
    assert np.tan(np.radians(written["camera"]["fov"] / 2)) == pytest.approx(18 * 9 / 16 / 50)


def test_a_faulty_export_leaves_the_earlier_file(scene, tmp_path):
    marked("system")
    (tmp_path / "shot.toml").write_text("earlier")
    with pytest.raises(RuntimeError, match=r"shot\.toml: emitters: missing"):
        bpy.ops.clarion.export_scene(filepath=str(tmp_path / "shot.toml"))
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_a_file_and_a_bake_of_version_1_open_whole(scene):
    bpy.ops.wm.open_mainfile(filepath=str(Path(__file__).parent / "fixtures/version1.blend"))
    system = bpy.data.objects["system"]
    assert bpy.data.objects["emitter"].clarion.shape == "point"
    for frame in 2, 24:  # baked, and past the bake
        seconds = frame / 24
        np.testing.assert_allclose(at(system, frame), [(seconds, 0, -9.81 / 4 * seconds**2)] * 4, atol=1e-4)
        np.testing.assert_allclose(seen(system)["particle_color"], [(0.25, 0.5, 1, 1)] * 4)
    system.clarion.gravity = 0
    assert at(system, 2)[0, 2] < 0
