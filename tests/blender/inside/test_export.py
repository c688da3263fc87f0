"""Scene files hold rules, events and effects. test_bake.py has the plainer exports."""

import subprocess
import tomllib

import bpy
import numpy as np
import pytest
import trimesh
from stage import activate, added, fireworks, image, keyed, marked, parameter, same, text

PLANE, EMPTY = bpy.ops.mesh.primitive_plane_add, bpy.ops.object.empty_add
ROWS = [[(0.2, 0.4, 0.6, 1), (0, 0, 0, 0)], [(1, 1, 1, 1), (1, 0.4, 0, 1)]]


@pytest.fixture
def check_export(scene, tmp_path, extension, clarion_command):
    """Exports up to a frame, checks that `clarion run` makes the same positions, and returns the scene file."""
    positions = extension.reading.shapes.positions

    def check(systems, frame):
        scene.frame_set(frame)
        expected = [positions(extension.display.point_mesh.mesh_of(system)) for system in systems]
        assert [each.clarion.problem for each in systems] == [""] * len(systems) and all(map(len, expected))
        activate(systems[-1])
        systems[-1].clarion.frame_end = frame
        bpy.ops.clarion.export_scene(filepath=str(tmp_path / "shot.toml"))
        subprocess.run([*clarion_command, "run", "shot.toml", "--out", "last.ply"], cwd=tmp_path, check=True)
        rows = trimesh.load(tmp_path / "last.ply", process=False).vertices
        same(np.unique(rows, axis=0), np.unique(np.concatenate(expected), axis=0))
        return tomllib.loads((tmp_path / "shot.toml").read_text())

    return check


@pytest.mark.long
def test_joined_systems_with_rules_and_their_parameters(check_export):
    rockets, sparks, _ = fireworks()
    rockets.name = 'the "first" \\ stage'
    ground = marked("none", PLANE)
    keyed(ground, "location", {1: (0, 0, 0), 20: (1, 0, 2)})
    added(sparks.clarion.attributes, name="heat")
    code = """p.velocity += dt * p.heat * pull * (closest_point(ground, p.position).position - p.position);
        p.velocity += dt * sample(map, p.position.xy).xyz; p.color = tint * sample(paint, p.position.xy);"""
    rule = added(sparks.clarion.rules, on_birth="p.heat = random(); // like heat.cl", on_step_text=text("pull", code))
    keyed(parameter(rule, "pull", "number", 0), "number", {12: 0, 20: 3})
    parameter(rule, "ground", "mesh", ground)
    parameter(rule, "map", "image", image(ROWS, is_data=True))
    parameter(rule, "paint", "image", image(ROWS))
    parameter(rule, "tint", "color", (0.5, 0, 1, 1))
    added(sparks.clarion.pair_rules, source="p.velocity -= dt * offset;", radius=0.5)
    look = sparks.clarion.appearance
    look.trail, look.color_by, look.color_attribute = 0.5, "attribute", "heat"
    look.mesh = ground
    _, written = check_export([rockets, sparks], 20)["systems"]
    assert written["rules"][0]["parameters"]["tint"] == pytest.approx([0.735, 0, 1, 1], abs=1e-3)
    assert {"mesh", "trail", "color_by"} <= written["appearance"].keys()


@pytest.mark.long
def test_goals_regions_masks_and_delays(check_export):
    settings = {"rate": 0, "burst": 100, "delay_gradient": (0.1, 0, 0), "delay_spread": 0.1}
    by_image, by_group = (marked("emitter", PLANE, location=(x, 0, 0), settings=settings) for x in (-2, 2))
    by_image.clarion.mesh.mask_image = image(ROWS)
    by_group.vertex_groups.new(name="corner").add([1], 1, "REPLACE")
    by_group.clarion.mesh.mask_group = "corner"
    by_group.data.materials.append(material := bpy.data.materials.new("textured"))
    material.use_nodes = True
    (node := material.node_tree.nodes.new("ShaderNodeTexImage")).image = image(ROWS)
    material.node_tree.links.new(node.outputs[0], material.node_tree.nodes["Principled BSDF"].inputs[0])
    EMPTY(type="SINGLE_ARROW")
    keyed(front := bpy.context.object, "location", {1: (0, 0, -1), 12: (0, 0, 3)})
    solid = marked("goal", location=(0, 3, 2))
    solid.clarion.goal.within.object, solid.clarion.goal.within.falloff = front, 0.5
    flat = marked("goal", EMPTY, settings={"image": image(ROWS), "width": 3})
    keyed(flat.clarion.goal, "strength", {4: 0, 12: 30})
    written = check_export([marked("system", settings={"capacity": 200})], 12)
    assert [each["type"] for each in written["forces"]] == ["gravity", "goal", "goal"]


def test_a_mask_that_changes_is_refused(scene, tmp_path):
    emitter = marked("emitter")
    emitter.vertex_groups.new(name="near").add(range(8), 1, "REPLACE")
    emitter.clarion.mesh.mask_group = "near"
    mix = emitter.modifiers.new("", "VERTEX_WEIGHT_MIX")
    mix.vertex_group_a, mix.mix_set = "near", "A"
    keyed(mix, "default_weight_b", {103: 1, 105: 0.5})
    marked("system", settings={"frame_start": 100})
    with pytest.raises(RuntimeError, match="emitter: its mask changes at frame 104"):
        bpy.ops.clarion.export_scene(filepath=str(tmp_path / "shot.toml"))
