import runpy
from pathlib import Path

import bpy
import numpy as np
import pytest
from stage import SIDE, added, blob, keyed, marked, seen


def shot(velocity):
    """One red particle, 0.5 m across, from a squashed and moving system."""
    values = {"rate": 0, "burst": 1, "speed": 0, "velocity": velocity, "color": (1, 0, 0, 1)}
    emitter = marked("emitter", bpy.ops.object.empty_add, location=(-2, 0, 0), settings=values)
    emitter.hide_render = True
    system = marked("system", rotation=(0, 0, 1))
    system.scale, system.clarion.appearance.size = (3, 1, 0.2), 0.5
    keyed(system, "location", {1: (0, 0, 0), 10: (0, 20, 0)})


def test_cycles_shows_a_round_red_point_where_it_is_on_each_frame(render):
    shot((6, 0, 0))
    for frame, picture in enumerate(render(6, 8), 6):
        centre, spread = blob(picture)
        np.testing.assert_allclose(centre, (-2 + frame / 4, 0), atol=0.02)
        np.testing.assert_allclose(spread, 0.125, atol=0.015)  # half the radius, for a disc
        red, green, blue = picture[picture[..., 3] > 0.99, :3].mean(axis=0)
        assert red > 2 * max(green, blue) and red > 0.15


def test_motion_blur_is_as_long_as_the_shutter_makes_it(render, scene):
    shot((24, 0, 0))
    scene.render.use_motion_blur, scene.render.motion_blur_shutter = True, 1
    for frame, picture in enumerate(render(2, 3), 2):
        centre, spread = blob(picture)
        np.testing.assert_allclose(centre, (frame - 2, 0), atol=0.04)
        np.testing.assert_allclose(spread, (np.hypot(0.125, 12**-0.5), 0.125), atol=0.025)


@pytest.mark.long
@pytest.mark.parametrize("setting", ["streak", "trail"])
def test_cycles_shows_a_line_that_narrows_behind_its_particle(render, setting):
    shot((6, 0, 0))
    setattr(bpy.context.object.clarion.appearance, setting, 1 / 3)
    for frame, picture in enumerate(render(10, 11), 10):
        widths = picture[..., 3].sum(axis=0) * 4 / SIDE
        behind = np.interp(frame / 4 - 2 - np.array([2.2, 1.5, 1, 0.5]), (np.arange(SIDE) + 0.5) * 4 / SIDE - 2, widths)
        np.testing.assert_allclose(behind, (0, 0.22, 0.375, 0.47), atol=0.05)
        red, green, blue = picture[SIDE // 2, frame * 4 - 16, :3]
        assert red > 2 * max(green, blue) and red > 0.15


@pytest.mark.long
def test_cycles_shows_an_instance_in_the_particles_colour_or_its_own_material(render):
    bar = marked("none", size=1)
    for vertex in bar.data.vertices:
        vertex.co.z *= 4
    bar.hide_render = True
    shot((0, 3, 0))
    bpy.data.objects["emitter"].location.x = 0
    look = bpy.context.object.clarion.appearance
    look.mesh, look.orientation, look.size = bar, "velocity", 2
    for channel in 0, 1:
        (picture,) = render(4, 4)
        centre, spread = blob(picture)
        np.testing.assert_allclose(centre, (0, 0.5), atol=0.02)
        assert spread[1] == pytest.approx(2 / 12**0.5, abs=0.02) and spread[0] < 0.2
        color = np.sort(rgb := picture[picture[..., 3] > 0.99, :3].mean(axis=0))
        assert rgb.argmax() == channel and color[2] > 2 * color[1]
        bar.data.materials.append(green := bpy.data.materials.new("green"))
        green.use_nodes = True
        green.node_tree.nodes["Principled BSDF"].inputs["Base Color"].default_value = 0, 1, 0, 1


@pytest.mark.long
def test_a_source_that_is_hidden_in_renders_gives_its_events(render):
    shot((6, 0, 0))
    rockets = bpy.context.object
    rockets.hide_render, bpy.data.objects["emitter"].clarion.emitter.lifetime = True, 0.5
    keyed(rockets.clarion, "time_scale", {0: 0, 1: 1})  # which a render's depsgraph would not apply
    rockets.clarion.time_scale = 0
    sparks = marked("system", settings={"use_emitters": False})
    added(sparks.clarion.events, source=rockets, count=1, speed=0, velocity=(0, 6, 0))
    sparks.clarion.appearance.size = 0.5
    for frame, picture in enumerate(render(14, 15), 14):
        np.testing.assert_allclose(blob(picture)[0], (1, frame / 4 - 3), atol=0.02)


def test_a_render_uses_the_viewports_colliders(render):
    shot((6, 0, 0))
    wall = marked("collider", bpy.ops.mesh.primitive_plane_add, rotation=(0, np.pi / 2, 0), settings={"bounce": 0})
    thick = wall.modifiers.new("", "SOLIDIFY")
    thick.thickness, thick.offset, thick.show_render, wall.hide_render = 2, 0, False, True
    assert blob(render(9, 10)[-1])[0][0] == pytest.approx(-1, abs=0.02)


@pytest.mark.parametrize(("method", "faces_for_a_vertex"), [("mesh", 2), ("volume", 1)])
def test_a_fluids_surface_is_one_skin_round_its_volume(scene, method, faces_for_a_vertex):
    marked("volume", size=0.6)
    system = marked("system", settings={"model": "fluid", "gravity": 0, "capacity": 300, "use_surface": True})
    system.scale, system.clarion.fluid.spacing = (3, 1, 0.5), 0.1
    assert system.clarion.surface_method == "mesh"
    system.clarion.surface_method = method
    scene.frame_set(1)
    mesh = system.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    corners = [system.matrix_world @ mesh.vertices[i].co for i in {i for face in mesh.polygons for i in face.vertices}]
    faces, (material,) = len(mesh.polygons), {mesh.materials[face.material_index].name for face in mesh.polygons}
    np.testing.assert_allclose(np.abs(corners).max(axis=0), 0.3, atol=0.05)
    assert len(corners) - faces / faces_for_a_vertex == 2 and material == "Clarion Liquid"  # Euler's formula
    system.clarion.use_surface = False
    assert len(seen(system)["position"]) == 216


def test_the_example_shows_its_spray(scene, tmp_path):
    runpy.run_path(str(Path(__file__).parents[3] / "blender/example.py"))
    scene.render.resolution_percentage, scene.cycles.samples, scene.cycles.use_denoising = 5, 4, False
    scene.render.filepath = str(tmp_path / "spray.png")
    bpy.ops.render.render(write_still=True)
    red, _, blue, _ = np.reshape(bpy.data.images.load(scene.render.filepath).pixels, (-1, 4)).T
    assert np.mean(red > blue + 0.2) > 0.01 and np.mean(blue > red + 0.2) > 0.01
