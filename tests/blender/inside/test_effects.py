"""Goals, regions, masks, delays and random looks."""

import bpy
import numpy as np
import pytest
from stage import at, image, keyed, marked, point_emitter, seen

PLANE, EMPTY = bpy.ops.mesh.primitive_plane_add, bpy.ops.object.empty_add


def still_system():
    return marked("system", settings={"gravity": 0, "capacity": 1000})


def sheet(**values):
    return marked("emitter", PLANE, settings={"rate": 0, "burst": 1000, "speed": 0} | values)


@pytest.mark.long
def test_particles_gather_on_a_goal_and_take_its_colour(scene):
    point_emitter(burst=200, use_lifetime=False)
    goal = marked("goal", PLANE, location=(5, 0, 2), settings={"strength": 200, "color_rate": 20})
    goal.data.materials.append(material := bpy.data.materials.new("paint"))
    material.diffuse_color = 0.2, 0.5, 0.8, 1
    if material.node_tree:
        material.node_tree.nodes["Principled BSDF"].inputs["Base Color"].default_value = material.diffuse_color
    system = still_system()
    position = at(system, 48)
    np.testing.assert_allclose([position.min(axis=0), position.max(axis=0)], [(4, -1, 2), (6, 1, 2)], atol=0.1)
    np.testing.assert_allclose(seen(system)["particle_color"], [(0.2, 0.5, 0.8, 1)] * 200, atol=0.01)

    # Only the top right quarter of this image Empty, which is 4 m by 2 m, is opaque.
    goal.clarion.role = "none"
    shown = marked("goal", EMPTY, type="IMAGE", settings={"strength": 200, "color_rate": 20})
    shown.data = image([[(0, 0, 0, 0)] * 4, [(0, 0, 0, 0)] * 2 + [(1, 0.4, 0, 1)] * 2])
    shown.empty_display_size = 4
    position = at(system, 48)
    np.testing.assert_allclose([position.min(axis=0), position.max(axis=0)], [(0, 0, 0), (2, 1, 0)], atol=0.1)
    np.testing.assert_allclose(seen(system)["particle_color"], [(1, 0.133, 0, 1)] * 200, atol=0.01)


@pytest.mark.long
def test_a_moving_region_limits_an_emitter_and_a_still_one_a_field(scene):
    emitter = sheet(every=0.5, lifetime=0.4)
    EMPTY(type="SPHERE", radius=0.5)
    ball = emitter.clarion.emitter.within.object = bpy.context.object
    keyed(ball, "location", {5: (-0.5, 0, 0), 8: (0.5, 0, 0)})
    ball.hide_viewport = True
    bpy.ops.object.effector_add(type="WIND")
    wind = bpy.context.object
    wind.field.flow = 0
    wind.clarion.field.within.object = marked("none", size=1, location=(0, 2, 0))
    wind.clarion.field.within.object.scale = 9, 4, 9  # all of y > 0
    system = still_system()
    for frame, x in (4, -0.5), (16, 0.5):
        position = at(system, frame)
        assert len(position) == pytest.approx(1000 * np.pi / 16, rel=0.2), system.clarion.problem
        assert 0.45 < np.linalg.norm(position[:, :2] - (x, 0), axis=1).max() < 0.501
        np.testing.assert_array_equal(seen(system)["velocity"][:, 2] > 0, position[:, 1] > 0)
    wind.clarion.field.within.object = emitter
    assert wind.clarion.field.within.shape == "plane"
    wind.clarion.field.within.shape = "box"
    assert len(at(system, 4)) == 0 and "is flat. Set the region's Shape to Plane" in system.clarion.problem


@pytest.mark.long
def test_a_vertex_group_an_attribute_and_an_image_mask_the_births(scene):
    emitter, system = sheet(), still_system()
    right = [each.index for each in emitter.data.vertices if each.co.x > 0]
    emitter.vertex_groups.new(name="other").add(range(4), 1, "REPLACE")
    emitter.vertex_groups.new(name="right").add(right, 1, "REPLACE")
    emitter.data.color_attributes.new("paint", "FLOAT_COLOR", "CORNER")  # so that each corner is a vertex of its own
    emitter.data.attributes.default_color_name = "paint"
    emitter.data.attributes.new("top", "FLOAT", "POINT").data.foreach_set("value", [0, 0, 1, 1])
    # A weight that rises from 0 to 1 across the plane has its centroid a third of the way out.
    for emitter.clarion.mesh.mask_group, centroid in ("right", (1 / 3, 0)), ("top", (0, 1 / 3)), ("lost", (0, 0)):
        np.testing.assert_allclose(at(system, 1)[:, :2].mean(axis=0), centroid, atol=0.06)
    assert system.clarion.problem == "emitter: it has no vertex group called lost, so its mask has no effect."
    rows = np.zeros((32, 32, 4))
    rows[..., 3], rows[16:, :16], rows[:16, 16:] = 1, 1, (0.4, 0.4, 0.4, 1)
    # As in a shader, 0.4 is 0.133 in an sRGB image.
    for is_data, weight in (True, 0.4), (False, 0.133):
        emitter.clarion.mesh.mask_image = image(rows, is_data=is_data)
        x, y, _ = at(system, 1).T
        assert len(x) == 1000 and np.mean(x * y > 0.1) == 0
        assert np.mean((x > 0) & (y < 0)) == pytest.approx(weight / (1 + weight), abs=0.04)


@pytest.mark.long
def test_a_delay_sweeps_across_and_colours_and_sizes_vary(scene):
    emitter = sheet(delay=0.25, delay_gradient=(0.5, 0, 0), velocity=(0, 0, 1))
    system = still_system()
    for color in (1, 0, 0, 1), (0, 0, 1, 1):
        emitter.clarion.emitter.colors.add().value = color
    system.clarion.appearance.size, system.clarion.appearance.size_spread = 2, 0.5
    x, _, z = at(system, 18).T
    np.testing.assert_allclose(z, np.maximum(0.5 - 0.5 * (x + 1), 0), atol=0.01)
    red, green, blue, _ = seen(system)["particle_color"].T
    np.testing.assert_allclose(red + blue, 1, atol=0.01)
    np.testing.assert_allclose(np.percentile(red, [0, 50, 100]), (0, 0.5, 1), atol=0.05)
    np.testing.assert_allclose(np.percentile(seen(system)["radius"], [0, 50, 100]), (0.5, 1, 1.5), atol=0.05)
    assert not green.any()
