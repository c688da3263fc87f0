"""Attributes, rules and custom forces, with their parameters."""

import bpy
import numpy as np
import pytest
from stage import added, at, image, keyed, marked, parameter, point_emitter, same, seen, text


def test_attributes_reach_the_points_and_the_appearance_live_and_baked(scene, tmp_path):
    point_emitter((1, 2, 3), burst=4)
    system = marked("system", settings={"gravity": 0, "capacity": 64, "frame_end": 12})
    own = system.clarion
    for name, kind in {"heat": "float", "n": "int", "uv": "float2", "home": "float3", "tint": "float4"}.items():
        added(own.attributes, name=name, type=kind)
    birth = "p.home = p.position;\np.uv = (float2)(5, 6);\np.tint = tint;"
    rule = added(own.rules, on_birth_text=text("birth", birth), on_step="p.heat += twice(rate) * dt; p.n++;")
    rule.header_text = text("helpers", "float twice(float x) { return 2 * x; }")
    parameter(rule, "tint", "color", (0.1, 0.2, 0.3, 0.4))
    rate = parameter(rule, "rate", "number", 0)
    keyed(rate, "number", {6: 0, 7: 1})
    look = own.appearance
    look.color_by, look.color_attribute, look.size_by, look.size_attribute = "attribute", "heat", "attribute", "n"
    look.use_size_range, look.size_range, look.size = True, (0, 24), 2
    for color, size in ((0, 0, 1, 1), 0), ((1, 0, 0, 1), 1):
        look.colors.add().value, look.sizes.add().value = color, size
    expected = {"particle_heat": 0.5, "particle_n": 12, "particle_uv": (5, 6), "particle_home": (1, 2, 3)}
    expected |= {"particle_tint": (0.1, 0.2, 0.3, 0.4), "particle_color": (0.5, 0, 0.5, 1), "radius": 0.5}

    def check():
        assert len(at(system, 12)) == 4, own.problem
        for name, value in expected.items():
            np.testing.assert_allclose(seen(system)[name], [value] * 4, atol=1e-5, err_msg=name)

    check()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.clarion.bake()
    own.attributes.clear()
    check()
    at(system, 11, 0.5)
    np.testing.assert_allclose(seen(system)["particle_heat"], 0.5 - 1 / 24, atol=1e-5)


@pytest.mark.long
def test_code_reads_images_meshes_and_places(scene):
    point_emitter((0, 0, 5), burst=1)
    floor = marked("none", bpy.ops.mesh.primitive_plane_add)
    keyed(floor, "location", {1: (0, 0, 0), 5: (4, 0, 1)})
    floor.hide_viewport = True
    system = marked("system", settings={"gravity": 0, "capacity": 64})
    for name in "nearest", "place", "top", "height":
        added(system.clarion.attributes, name=name, type="float3")
    code = """p.nearest = closest_point(ground, p.position).position; p.place = centre + shift;
        p.top = sample(picture, (float2)(0.5, 0.75)).xyz; p.height = sample(map, (float2)(0.5, 0.25)).xyz;"""
    rule = added(system.clarion.rules, on_step_text=text("reads", code))
    rows = [[(0.2, 0.4, 0.6, 1)], [(1, 0.4, 0, 1)]]
    parameter(rule, "ground", "mesh", floor)
    parameter(rule, "centre", "location", floor)
    parameter(rule, "shift", "vector", (0, 7, 0))
    parameter(rule, "picture", "image", image(rows))
    parameter(rule, "map", "image", image(rows, is_data=True))
    assert len(at(system, 6)) == 1, system.clarion.problem
    # As in a shader, v points up, and a colour is in linear light: 0.4 in sRGB is 0.133.
    expected = {"nearest": (3, 0, 1), "place": (4, 7, 1), "top": (1, 0.1329, 0), "height": (0.2, 0.4, 0.6)}
    for name, value in expected.items():
        np.testing.assert_allclose(seen(system)[f"particle_{name}"][0], value, atol=1e-3, err_msg=name)
    keyed(floor, "location", {3: (0, 0, 3)})  # on another frame than this one
    at(system, 3)
    np.testing.assert_allclose(seen(system)["particle_nearest"][0], (0, 0, 3), atol=1e-3)
    rule.parameters["map"].image = None
    assert len(at(system, 3)) == 0 and system.clarion.problem == "Rule, parameter map: choose its image"


@pytest.mark.long
def test_a_custom_force_and_a_pair_rule(scene):
    for x in -1, 1:
        point_emitter((x, 0, 0), burst=1)
    force = marked("force", bpy.ops.object.empty_add, settings={"source": "(float3)(0, lift * particle.mass, 0)"})
    parameter(force.clarion.force, "lift", "number", 2)
    system = marked("system", settings={"gravity": 0, "capacity": 64})
    added(system.clarion.attributes, name="mass")
    added(system.clarion.rules, on_birth="p.mass = 3;")
    pairs = added(system.clarion.pair_rules, source="p.velocity.z = other.mass * offset.x;", radius=3)
    assert len(at(system, 24)) == 2, system.clarion.problem
    velocity = seen(system)["velocity"][np.argsort(seen(system)["position"][:, 0])]
    pairs.mute = True
    np.testing.assert_allclose(at(system, 24)[:, 1:], [(3, 0)] * 2, atol=1e-3)
    assert abs(velocity[0, 2]) == pytest.approx(6) and velocity[0, 2] == -velocity[1, 2]


def test_a_build_error_names_the_text_and_its_line(scene):
    point_emitter(burst=2)
    system = marked("system", settings={"capacity": 64})
    rule = added(system.clarion.rules, name="Cool", on_step_text=text("my rule", "// cools\n\np.velocity *= typo;"))
    assert len(at(system, 2)) == 0 and "my rule:3:" in system.clarion.problem and "typo" in system.clarion.problem
    rule.on_step_text.name = 'a"\\\n#error\\'
    at(system, 2)
    assert "typo" in system.clarion.problem and system.clarion.problem.count("error:") == 1
    rule.on_step_text, rule.on_step = None, "p.velocity *= typo;"
    at(system, 2)
    assert "Cool, On Step:1:" in system.clarion.problem


@pytest.mark.parametrize("name", ["a; kill(); float b", "a\n#error", "", "é", "a\n"])
def test_a_name_never_becomes_code(scene, name):
    point_emitter(burst=2)
    system = marked("system", settings={"capacity": 64})
    own = system.clarion
    attribute = added(own.attributes, name=name)
    at(system, 2)
    assert "identifier" in own.problem
    attribute.name = "fine"
    parameter(added(own.rules, on_step="p.fine = 1;"), name, "number", 1)
    at(system, 2)
    assert "identifier" in own.problem and own.problem.startswith("Rule: ")


@pytest.mark.long
def test_an_edit_to_a_text_reaches_back_to_the_start(scene):
    point_emitter(burst=1)
    system = marked("system", settings={"gravity": 0, "capacity": 64})
    code = added(system.clarion.rules, on_birth_text=text("birth", "p.position.x = 1;")).on_birth_text
    same(at(system, 9), [(1, 0, 0)])
    code.from_string("p.position.x = 2;")
    same(at(system, 10), [(2, 0, 0)])
