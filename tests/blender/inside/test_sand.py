"""Sand, Snow and Jelly: their grains, surfaces, materials and rigid bodies."""

import subprocess

import bpy
import numpy as np
import pytest
from stage import activate, at, engine_of, marked, same, seen, skin

SPACING = 0.1


def heap(model, **values):
    """A block 0.8 m each way, on the floor of a tank. All have the crate, so that they share one program."""
    crate = marked("collider", name="crate", size=0.4, location=(0, 0, 1.2))
    crate.clarion.collider.use_density, crate.clarion.collider.density = True, 300
    marked("volume", size=0.8, location=(0, 0, 0.4)).hide_render = True
    system = marked("system", name="heap", location=(0, 0, 1), settings={"model": model, "capacity": 600} | values)
    getattr(system.clarion, model).spacing = SPACING
    return system


def materials_of(system):
    """The names of those that its points and its mesh have."""
    depsgraph = bpy.context.evaluated_depsgraph_get()
    shown = (each.object.data for each in depsgraph.object_instances if each.object.original == system)
    return {material.name for data in shown for material in data.materials if material}


def test_sand_is_shown_as_grains_that_stay_with_their_particles(scene):
    system = heap("sand", grains=1)
    coarse = {frame: at(system, frame) for frame in (1, 2)}
    points = seen(system)
    same(coarse[2], engine_of(system).read(order="slot").position)
    red, green, blue, _ = points["particle_color"].T
    assert (red > green).all() and (green > blue).all() and materials_of(system) == {"Clarion Sand"}
    assert (4 / 3 * np.pi * points["radius"] ** 3).sum() == pytest.approx(0.8**3, rel=0.02)

    system.clarion.grains = 8
    fine = {frame: at(system, frame) for frame in (1, 2)}
    assert len(np.unique(fine[2], axis=0)) == 8 * len(coarse[2])
    share = seen(system)["radius"] / points["radius"][0]
    assert 0.4 < share.min() == share.max() < 0.5
    moves = [np.linalg.norm(each[2] - each[1], axis=1) for each in (fine, coarse)]
    np.testing.assert_allclose(*(np.percentile(each, [10, 50, 90]) for each in moves), atol=SPACING / 50)

    system.clarion.grains = 0
    assert len(at(system, 1)) == 27 * len(coarse[1])
    system.clarion.grains = 8
    bpy.data.objects["volume"].clarion.volume.color, system.clarion.appearance.size = (0, 0, 1, 1), 0.04
    scene.frame_set(1)
    np.testing.assert_allclose(seen(system)["particle_color"], [(0, 0, 1, 1)] * len(fine[1]))
    np.testing.assert_allclose(seen(system)["radius"], 0.02 * share, rtol=1e-5)


def test_each_model_has_its_look_until_the_user_chooses(scene):
    system = heap("liquid")
    for model, name, is_surface in ("snow", "Snow", False), ("jelly", "Jelly", True), ("sand", "Sand", False):
        system.clarion.model, getattr(system.clarion, model).spacing = model, SPACING
        scene.frame_set(2)
        assert not system.clarion.problem and materials_of(system) == {f"Clarion {name}"}
        assert (len(skin(system)["position"]) > 0, len(seen(system)["position"]) == 0) == (is_surface, is_surface)
        assert not bpy.ops.clarion.add_whitewater.poll()
    own = bpy.data.materials.new("own")
    system.modifiers[0].node_group.nodes["Clarion Surface Material"].inputs["Material"].default_value = own
    system.clarion.use_surface, system.clarion.model = True, "snow"
    scene.frame_set(1)
    assert len(skin(system)["position"]) and materials_of(system) == {"own"}


def test_a_body_rests_on_jelly_and_is_baked_and_exported(scene, clarion_command, tmp_path):
    system = heap("jelly", frame_end=20)
    system.clarion.jelly.use_stiffness, system.clarion.jelly.stiffness = True, 3e5
    scene.frame_set(20)
    height, surface = bpy.data.objects["crate"].matrix_world.translation.z, skin(system)["position"]
    assert 0.9 < height < 1.15 and not system.clarion.problem
    red, green, _, _ = skin(system)["particle_color"].T
    assert (red > 10 * green).all()
    expected = engine_of(system).read().position

    activate(system)
    bpy.ops.clarion.bake()
    scene.frame_set(1)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.clarion.export_scene(filepath=str(tmp_path / "shot.toml"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.context.scene.frame_set(20)
    same(skin(bpy.data.objects["heap"])["position"], surface)
    assert bpy.data.objects["crate"].matrix_world.translation.z == pytest.approx(height, abs=1e-5)
    bpy.ops.clarion.free_bake()

    code = "import clarion, numpy as np; from clarion.scene import Player, Scene"
    code += "\nplayer = Player(clarion.Context(), Scene('shot.toml'), draw=False)\nfor _ in range(20): player.step()"
    code += "\nnp.save('positions', player.systems[0].read().position)"
    subprocess.run([clarion_command[0], "-c", code], cwd=tmp_path, check=True)
    same(np.load(tmp_path / "positions.npy"), expected)


@pytest.mark.parametrize("model", ["sand", "snow", "jelly"])
def test_each_menu_entry_makes_its_matter(scene, model):
    getattr(bpy.ops.clarion, f"add_{model}")()
    system = bpy.context.object
    scene.frame_set(2)
    assert not system.clarion.problem and engine_of(system).count > 3000
    assert materials_of(system) == {f"Clarion {model.title()}"}
