"""A frame from `clarion run` against Cycles' own, from the same camera."""

import subprocess
import tomllib

import bpy
import numpy as np
import pytest
import tomli_w
from stage import activate, keyed, marked

WIDTH, HEIGHT = 192, 128


def exported(system, path, **options):
    activate(system)
    bpy.ops.clarion.export_scene(filepath=str(path), **options)
    return tomllib.loads(path.read_text())


@pytest.fixture
def camera(scene):
    """It is tilted, rolled and shifted, and has an unusual sensor."""
    bpy.ops.object.camera_add(location=(3, -8, 3), rotation=(1.25, 0.2, 0.3))
    scene.camera = camera = bpy.context.object
    camera.data.lens, camera.data.sensor_width, camera.data.shift_x, camera.data.shift_y = 42, 30, 0.06, -0.04
    scene.render.resolution_x, scene.render.resolution_y = WIDTH, HEIGHT
    return camera


@pytest.fixture
def system(scene):
    """Balls that stay where they are born, in and around the origin."""
    marked("emitter", bpy.ops.mesh.primitive_ico_sphere_add, subdivisions=1, radius=1.5).hide_render = True
    emitter = bpy.context.object.clarion
    emitter.emitter.rate, emitter.emitter.burst, emitter.emitter.speed = 0, 40, 0
    emitter.emitter.color = (1, 0.3, 0.05, 1)
    scene.use_gravity = False
    system = marked("system", settings={"capacity": 40, "frame_end": 2})
    system.clarion.appearance.size = 0.3
    return system


def composited(scene, socket, path):
    """Renders with this socket as the compositor's result. Row 0 is at the top."""
    tree = scene.node_tree
    tree.links.new(socket, tree.nodes["Composite"].inputs[0])
    scene.render.filepath = str(path)
    bpy.ops.render.render(write_still=True)
    return np.reshape(bpy.data.images.load(str(path)).pixels, (HEIGHT, WIDTH, 4))[::-1]


def around(pixels):
    """Each pixel and its eight neighbours."""
    return np.lib.stride_tricks.sliding_window_view(np.pad(pixels, 1, "edge"), (3, 3)).reshape(HEIGHT, WIDTH, 9)


@pytest.mark.long
def test_a_frame_fits_over_a_render_by_cycles(scene, camera, system, tmp_path, clarion_command):
    held = marked("collider", bpy.ops.mesh.primitive_monkey_add, name="held", rotation=(0, 0, 0.5))
    drawn = marked("collider", name="drawn", size=1, location=(2.3, 0, 0.6), rotation=(0.3, 0.4, 0.5))
    keyed(drawn, "rotation_euler", {1: (0.3, 0.4, 0.3), 2: (0.3, 0.4, 0.5)})
    keyed(camera, "location", {1: (3.1, -8, 2.8), 2: (3, -8, 3)})
    scene.frame_set(2)
    document = exported(system, tmp_path / "shot.toml", for_compositing=True)
    assert [each["holdout"] for each in document["colliders"]] == [True, True]
    next(each for each in document["colliders"] if "times" in each["transform"])["holdout"] = False
    document["render"]["mode"] = "opaque"
    (tmp_path / "shot.toml").write_text(tomli_w.dumps(document))
    subprocess.run([*clarion_command, "run", "shot.toml", "--out", "frame.exr"], cwd=tmp_path, check=True)

    settings = scene.render
    settings.engine, settings.film_transparent, scene.view_layers[0].use_pass_z = "CYCLES", True, True
    settings.image_settings.file_format, settings.image_settings.color_mode = "OPEN_EXR", "RGBA"
    settings.image_settings.color_depth, scene.view_layers[0].use_pass_vector = "32", True
    scene.cycles.samples, scene.cycles.use_denoising, scene.cycles.pixel_filter_type = 32, False, "BOX"
    scene.world, scene.use_nodes = bpy.data.worlds.new("sky"), True
    scene.world.color = (0.5, 0.6, 0.8)
    nodes, links = scene.node_tree.nodes, scene.node_tree.links
    (frame := nodes.new("CompositorNodeImage")).image = bpy.data.images.load(str(tmp_path / "frame.exr"))
    cycles = nodes["Render Layers"].outputs
    assert {"Combined", "Depth", "Vector"} <= {each.name for each in frame.outputs if each.enabled}

    held.is_holdout = True
    ours, our_depth, our_vector, theirs, their_depth, their_vector = (
        composited(scene, outputs[name], tmp_path / f"{name} {outputs[0].node.name}.exr")
        for outputs in (frame.outputs, cycles)
        for name in (0, "Depth", "Vector")
    )
    alpha, expected = ours[..., 3], theirs[..., 3]
    is_edge = np.ptp(around(expected), axis=2) > 0.02
    assert 0.08 < expected.mean() < 0.3
    assert np.abs(alpha - expected)[~is_edge].max() < 0.15  # so no outline is a pixel away
    outline = np.hypot(*np.gradient(expected)).sum()  # its length in pixels
    assert np.abs(alpha - expected).sum() / outline < 0.12
    is_inside = (around(expected).min(axis=2) > 0.99) & (np.ptp(around(their_depth[..., 0]), axis=2) < 0.25)
    errors = np.abs(our_depth - their_depth)[..., 0][is_inside]
    assert is_inside.sum() > 500 and np.median(errors) < 0.001 and errors.max() < 0.03
    on_cube = is_inside & (np.arange(WIDTH) > 155)  # Cycles' own vectors of the points are wrong
    assert np.abs(their_vector[on_cube, :2]).mean() > 1
    assert np.abs(our_vector - their_vector)[on_cube, :2].mean() < 0.05

    held.is_holdout, system.hide_render, settings.film_transparent = False, True, False
    over = nodes.new("CompositorNodeAlphaOver")
    links.new(cycles[0], over.inputs[1])
    links.new(frame.outputs["Combined"], over.inputs[2])
    plate, composite = (
        composited(scene, each, tmp_path / f"{each.node.name}.exr") for each in (cycles[0], over.outputs[0])
    )
    np.testing.assert_allclose(composite, ours + (1 - ours[..., 3:]) * plate, atol=2e-3)


@pytest.mark.parametrize("rotation", [(1.25, 0.2, 0.3), (0, 0, 2), (np.pi, 0, -1), (2, 3, 1)])
@pytest.mark.parametrize("size", [(WIDTH, HEIGHT), (HEIGHT, WIDTH)])
def test_an_exported_camera_projects_as_blenders_does(scene, camera, system, tmp_path, rotation, size):
    from bpy_extras.object_utils import world_to_camera_view
    from mathutils import Vector

    from clarion.render._camera.camera import Camera, aim

    camera.rotation_euler, (scene.render.resolution_x, scene.render.resolution_y) = rotation, size
    view = aim(Camera(**exported(system, tmp_path / "shot.toml")["camera"]), size, 0, None)
    points = [camera.matrix_world @ Vector(each) for each in [(1, 2, -5), (-1, 0.5, -3), (0, -1, -9)]]
    x, y, depth = np.transpose([world_to_camera_view(scene, camera, point) for point in points])
    np.testing.assert_allclose(view.project(points).T, [x * size[0], (1 - y) * size[1], depth], atol=2e-3)


def test_an_export_has_the_lens_the_shutter_and_blenders_holdouts(scene, camera, system, tmp_path):
    marked("collider", name="plain")
    marked("collider", name="held", location=(5, 0, 0)).is_holdout = True
    camera.location, camera.rotation_euler = (0, -4, 1), (np.pi / 2, 0, 0)
    keyed(camera, "rotation_euler", {1: (np.pi / 2, 3.1, 0), 2: (np.pi / 2, 3.2, 0)})
    dof = camera.data.dof
    dof.use_dof, dof.aperture_fstop, dof.focus_object = True, 2, bpy.data.objects["held"]
    scene.render.use_motion_blur, scene.render.motion_blur_shutter = True, 0.25
    written = exported(system, tmp_path / "shot.toml")
    assert {each["transform"][0][3]: each.get("holdout") for each in written["colliders"]} == {0: None, 5: True}
    lens = written["camera"]
    assert (lens["aperture"], lens["focus"], lens["shutter"]) == pytest.approx((2 * 36 / 30, 4, 90))
    assert np.diff(lens["roll"]["values"]) == pytest.approx(-np.degrees(0.1), abs=1e-3)
    assert "render" not in written


def test_a_camera_that_cannot_be_matched_is_reported(scene, camera, system, tmp_path, extension):
    def warnings():
        return " ".join(extension.output.export.export(system, scene, bpy.context.view_layer, tmp_path / "shot.toml"))

    assert not warnings()
    scene.render.pixel_aspect_x = 2
    assert "pixels are square" in warnings()
    camera.data.type = "ORTHO"
    assert "not a perspective camera" in warnings()
