"""A Gas: its Volume, its bake, and the systems that feed it and ride on it."""

import shutil
import subprocess
import sys
import tomllib
from os import environ
from pathlib import Path

import bpy
import numpy as np
import pytest
from stage import SIDE, activate, added, at, blob, engine_of, keyed, marked, point_emitter, same, seen

bpy.utils.expose_bundled_modules()
import openvdb  # noqa: E402

CELL = 0.125
SHAPE = 24, 16, 16  # of a grid from (-1.5, -1, -1)


def domain(**values):
    """Turned, squashed and mirrored, none of which may show in the gas."""
    system = marked("system", name="gas", rotation=(0, 0, np.pi / 2), settings={"model": "gas"} | values)
    system.scale, system.clarion.gas.spacing = (-1, 1.5, 1), CELL
    return system


def source(location=(0.5, -0.25, -0.5), **values):
    obj = point_emitter(location, **values)
    obj.clarion.shape, obj.clarion.ball.radius = "ball", 0.3
    return obj


def shown_file(system):
    """The file of the Volume that a renderer is given, or None."""
    for each in bpy.context.evaluated_depsgraph_get().object_instances:
        if each.is_instance and each.parent.original == system and each.object.type == "VOLUME":
            np.testing.assert_allclose(each.matrix_world, np.eye(4), atol=1e-5)
            return Path(each.object.data.filepath) if each.object.data.filepath else None
    return None


def values(file, name="density"):
    grid, found = openvdb.read(str(file), name), np.zeros(SHAPE + (3,) * (name == "velocity"), "f4")
    first = grid.transform.worldToIndex(tuple(np.add((-1.5, -1, -1), CELL / 2)))
    grid.copyToArray(found, ijk=tuple(map(round, first)))
    return found


def smoke(system, frame):
    bpy.context.scene.frame_set(frame)
    assert not system.clarion.problem
    return values(shown_file(system))


def centre(density):
    return np.average(np.indices(SHAPE).reshape(3, -1).T + 0.5, 0, density.ravel()) * CELL + (-1.5, -1, -1)


def test_the_volume_is_the_engines_and_a_jump_gives_the_same(scene, steps):
    source(fuel=1)
    system = domain()
    frames = {frame: smoke(system, frame) for frame in range(1, 13)}
    expected, last = engine_of(system).volume(), shown_file(system)
    for name, field in {"density": "smoke", "flame": "flame"}.items():
        same(values(last, name), getattr(expected, field))
    same(values(last, "temperature").clip(293), expected.temperature)
    assert expected.flame.max() > 0.1 and centre(frames[12])[2] > centre(frames[2])[2] + 0.1
    assert len(seen(system)["position"]) == 0

    steps.clear()
    same(smoke(system, 7), frames[7])
    assert len(steps) == 2
    scene.frame_set(7, subframe=0.75)
    same(values(shown_file(system)), frames[8])
    scene.frame_set(6)
    scene.frame_set(0)
    assert shown_file(system) is None and not last.exists()

    twin = system.copy()
    scene.collection.objects.link(twin)
    twin.clarion.frame_start = 3
    same(smoke(twin, 5), frames[3])
    same(smoke(system, 5), frames[5])
    system.clarion.model = "ballistic"
    scene.frame_set(2)
    assert shown_file(system) is None and system.clarion.capacity > 0


def test_wind_gravity_and_sides_act(scene):
    source()
    system = domain()
    system.clarion.gas.buoyancy = 3
    bpy.ops.object.effector_add(type="WIND", rotation=(0, -np.pi / 2, 0))
    wind = bpy.context.object.field
    wind.strength = wind.flow = 0
    free = smoke(system, 24)
    wind.strength, wind.flow = 3, 1
    assert centre(smoke(system, 24))[0] < centre(free)[0] - 0.15
    wind.strength = wind.flow = 0
    scene.gravity = 0, -9.81, 0
    system.clarion.gas.closed = set()
    np.testing.assert_array_less(abs(centre(smoke(system, 16)) - (0.5, 0.2, -0.5)), (0.05, 0.35, 0.05))
    system.clarion.gas.closed = {"+y"}
    assert smoke(system, 1).any() and engine_of(system).model.closed == ("+y",)


def test_only_a_gas_takes_fuel_and_a_gas_takes_no_goal(scene):
    source(fuel=1, rate=240)
    plain = marked("system")
    assert len(at(plain, 2)) == 20 and "only a Gas takes its smoke, heat and fuel" in plain.clarion.problem
    system = domain(capacity=100)
    assert len(at(system, 2)) == 20 and not plain.clarion.problem and not system.clarion.problem
    assert seen(system)["particle_temperature"].max() > 500
    bpy.data.objects.remove(plain)
    marked("goal")
    scene.frame_set(3)
    assert "a Goal has no effect on a Gas" in system.clarion.problem


def trail_and_rider():
    """A particle flies along X and leaves hot smoke, which lifts it."""
    point_emitter((-1.2, 0, -0.5), burst=1, velocity=(3, 0, 0))
    rocket = marked("system", name="rocket", settings={"gravity": 0, "capacity": 4})
    system = domain(use_emitters=False, frame_end=12)
    added(system.clarion.feeds, source=rocket, radius=0.2, use_heat=True, heat=1000)
    return system, rocket


def test_particles_feed_a_gas_and_ride_on_it(scene):
    system, rocket = trail_and_rider()
    along = smoke(system, 12).sum(axis=(1, 2))
    assert along[3:14].all() and not along[18:].any()
    assert at(rocket, 12)[0, 2] == -0.5
    drag = added(rocket.clarion.gas_drags, source=system, drag=10)
    assert at(rocket, 12)[0, 2] > -0.4
    drag.source = rocket
    scene.frame_set(2)
    assert "Gas Drag has no effect until its Source is another system that is a Gas" in rocket.clarion.problem


def test_an_exported_gas_is_the_same_outside_blender(scene, clarion_command, tmp_path):
    system, rocket = trail_and_rider()
    added(rocket.clarion.gas_drags, source=system)
    keyed(system.clarion.gas, "buoyancy", {1: 1, 12: 3})
    expected = smoke(system, 12)
    controls = bpy.data.materials["Clarion Smoke and Fire"].node_tree.nodes
    controls["Smoke Density"].outputs[0].default_value = 4
    controls["Smoke Color"].outputs[0].default_value = 1, 0, 0, 1
    activate(system)
    bpy.ops.clarion.export_scene(filepath=str(tmp_path / "trail.toml"))
    document = tomllib.loads((tmp_path / "trail.toml").read_text())
    (model,) = (each["model"] for each in document["systems"] if each["name"] == "gas")
    assert document["render"]["smoke_density"] == 4 and model["color"] == [1, 0, 0, 1]
    subprocess.run([*clarion_command, "run", "trail.toml", "--out", "gas/####.vdb"], cwd=tmp_path, check=True)
    same(values(max(tmp_path.glob("gas/*.vdb"))), expected)


def test_a_bake_plays_with_no_device_and_is_freed(scene, extension, tmp_path, monkeypatch):
    source()
    system = domain(frame_end=3)
    expected = smoke(system, 2)
    assert "velocity" not in [grid.name for grid in openvdb.readAllGridMetadata(str(shown_file(system)))]
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    same(values(shown_file(system)), expected)
    bpy.ops.clarion.bake()
    bpy.ops.wm.save_mainfile()
    monkeypatch.setattr(extension.device.opencl, "context", None)
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    system = bpy.data.objects["gas"]
    file = shown_file(system)
    assert (file.name, file.parents[1].name) == ("gas_000002.vdb", "shot_clarion")
    same(values(file), expected)
    assert values(file, "velocity")[..., 2].max() > 0.05

    file.with_name("gas_000003.vdb").unlink()
    bpy.context.scene.frame_set(3)
    assert "gas_000003.vdb: the baked gas is missing" in system.clarion.problem
    monkeypatch.undo()
    bpy.ops.clarion.free_bake()
    assert not (tmp_path / "shot_clarion").exists()


def test_a_temporary_folder_that_fails_is_reported(scene, monkeypatch):
    source()
    system = domain()
    scene.frame_set(1)
    monkeypatch.setattr("tempfile.tempdir", __file__)
    scene.frame_set(2)
    assert "cannot write the gas" in system.clarion.problem and shown_file(system) is None


def test_cycles_shows_smoke_blurs_it_and_colours_flame(render, scene):
    emitter = source((-0.75, -0.25, 0), burst=1, velocity=(12, 0, 0))
    system = domain()
    scene.cycles.samples = 8
    (sharp,) = render(1, 1)
    np.testing.assert_allclose(blob(sharp)[0], centre(smoke(system, 1))[:2], atol=0.6 * CELL)  # Cycles is half out
    scene.render.use_motion_blur, scene.render.motion_blur_shutter = True, 2
    (blurred,) = render(1, 1)
    assert blob(blurred)[1][0] > 1.05 * blob(sharp)[1][0]

    scene.render.use_motion_blur, scene.render.film_transparent, scene.world = False, False, None
    assert render(1, 1)[0][..., :3].max() < 0.01
    emitter.clarion.emitter.fuel = 1
    red, green, blue = render(2, 2)[0][..., :3].mean(axis=(0, 1))
    assert red > green > blue and red > 0.01


@pytest.mark.long
def test_a_moved_bake_renders_the_same_without_the_extension(render, scene, tmp_path):
    keyed(source(), "location", {-2: (-1, 0, 0), 3: (1, 0.5, 0)})
    domain(frame_start=-2, frame_end=3)
    scene.cycles.samples = 2
    (tmp_path / "first").mkdir()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "first/shot.blend"))
    bpy.ops.clarion.bake()
    expected = render(1, 2)
    scene.render.filepath = str(tmp_path / "bare#")
    bpy.ops.wm.save_mainfile()
    moved = shutil.move(tmp_path / "first", tmp_path / "second")
    code = "import bpy, sys; bpy.ops.wm.open_mainfile(filepath=sys.argv[1]); bpy.ops.render.render(animation=True)"
    code += "; assert not hasattr(bpy.types.Object, 'clarion')"
    bare = environ | {"BLENDER_USER_RESOURCES": str(moved)}
    subprocess.run([sys.executable, "-c", code, moved / "shot.blend"], env=bare, check=True)
    assert abs(expected[0] - expected[1]).max() > 0.3
    for frame, picture in enumerate(expected, 1):
        found = bpy.data.images.load(str(tmp_path / f"bare{frame}.png"))
        np.testing.assert_allclose(np.reshape(found.pixels, (SIDE, SIDE, 4)), picture, atol=0.01)


@pytest.mark.parametrize("operator", ["add_smoke", "add_fire", "quick_smoke"])
def test_each_menu_entry_makes_smoke(scene, operator):
    bpy.ops.mesh.primitive_monkey_add(location=(5, 0, 0))
    getattr(bpy.ops.clarion, operator)()
    system = bpy.context.object
    scene.frame_set(3)
    assert not system.clarion.problem
    grids = {grid.name: grid.activeVoxelCount() for grid in openvdb.readAll(str(shown_file(system)))[0]}
    assert grids["density"] > 100 and bool(grids["flame"]) == (operator == "add_fire")
