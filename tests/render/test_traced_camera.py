"""The ray tracer's background, edges, lens, shutter and velocity, by the alpha that they leave."""

import numpy as np
import pytest

from clarion import ArgumentError
from clarion.geometry import Mesh
from clarion.render import Camera, MeshSolid, RayTracer, Sphere

SIZE = (96, 24)
FOCAL = 12 / np.tan(np.radians(5))
COLUMNS = np.arange(96) + 0.5
MIRROR = Sphere(position=(0, 0, -99), material="metal")


@pytest.fixture
def tracer(ctx):
    camera = Camera(position=(0, -10, 0), target=(0, 0, 0), fov=10)
    tracer = RayTracer(ctx, SIZE, camera=camera, background="#ffffff")
    tracer.keep_layers()
    return tracer


def wall(edge=0.0, y=0.0):
    """It faces the camera, and covers all that is to the right of `edge`."""
    return MeshSolid(Mesh.primitive("quad", size=20), position=(10 + edge, y, 0), rotation=(90, 0, 0), material="matte")


def trace(tracer, solid, advance=0.0, samples=1):
    """Gives the share of each pixel that is covered. An unseen mirror makes all these tests use the same kernels."""
    tracer.draw([solid, MIRROR], advance, samples=samples)
    return tracer._film.color.read()[..., 3]


def test_the_background_keeps_its_colour_and_may_be_transparent(tracer):
    trace(tracer, wall())
    white = tracer.read()
    assert (white[:, :48] == 255).all() and white[:, 48:, :3].max() < 250
    tracer.background = "#00000000"
    trace(tracer, wall())
    assert not tracer.read()[:, :48].any()
    np.testing.assert_allclose(tracer.read()[:, 48:].astype(int), white[:, 48:], atol=1)
    with pytest.raises(ArgumentError, match=r"RayTracer\.background"):
        tracer.background = "sky"


def test_glass_lets_a_transparent_background_through_by_fresnels_equations(tracer):
    tracer.background = "#00000000"
    tracer.draw(Sphere(radius=0.8, material="glass", color=(1, 1, 1)))
    # Of the light at the middle, only the 4% that the first surface reflects comes from the sky.
    assert tracer.read_layers().color[10:14, 46:50, 3].mean() == pytest.approx(0.04, abs=0.001)


@pytest.mark.long
def test_antialiasing_smooths_the_first_sample(tracer):
    tracer.antialias = True
    covered = trace(tracer, Sphere(radius=0.8, material="matte"))
    y, x = (np.indices((SIZE[1] * 16, SIZE[0] * 16)) + 0.5) / 16
    inside = np.hypot(x - 48, y - 12) < FOCAL * 0.8 / (100 - 0.64) ** 0.5
    expected = inside.reshape(SIZE[1], 16, SIZE[0], 16).mean(axis=(1, 3))
    errors = np.abs(covered - expected)
    assert errors.max() < 0.3 and errors[expected % 1 > 0].mean() < 0.1


def test_a_shifted_and_rolled_camera_keeps_places_and_depths(tracer):
    tracer.camera.roll, tracer.camera.shift_x, tracer.camera.shift_y = 90, 1, 0.1
    rows, columns = np.nonzero(trace(tracer, Sphere(radius=0.4, position=(0, 0, 1), material="matte")))
    assert (columns.mean() + 0.5, rows.mean() + 0.5) == pytest.approx((48 - 24 + FOCAL / 10, 12 + 2.4), abs=0.2)
    assert tracer.read_layers().depth.min() == pytest.approx(9.6, abs=0.01)


def test_velocity_is_the_motion_of_solid_and_camera_since_the_last_frame(tracer):
    solid = wall()
    trace(tracer, solid, 0.1)
    solid.position = (10.1, 0, 0)
    tracer.camera.position, tracer.camera.target = (0, -10, 0.2), (0, 0, 0.2)
    for advance, speed in (0.1, FOCAL / 10), (0, FOCAL / 10), (0.1, 0):  # a frame that is drawn again keeps its motion
        tracer.resize(SIZE)
        trace(tracer, solid, advance)
        velocity = tracer.read_layers().velocity
        assert np.abs(velocity[:, 52:] - (0.1 * speed, 0.2 * speed)).max() < 1e-3
        assert not velocity[:, :46].any()


@pytest.mark.long
@pytest.mark.parametrize(("samples", "tolerance"), [(1, 0.1), (129, 0.015)])
def test_an_edge_out_of_focus_is_spread_over_the_circle_of_confusion(tracer, samples, tolerance):
    tracer.camera.aperture = 0.03
    radius = 0.036 * FOCAL / 96 / 0.03 / 2 * FOCAL * (1 / 5 - 1 / 10)
    profile = trace(tracer, wall(y=-5), samples=samples).mean(axis=0)
    edge = np.clip((48 - COLUMNS) / radius, -1, 1)
    assert radius > 10
    assert np.abs(profile - (np.arccos(edge) - edge * np.sqrt(1 - edge**2)) / np.pi).max() < tolerance
    tracer.camera.focus = 5
    profile = trace(tracer, wall(y=-5), samples=samples).mean(axis=0)
    assert np.abs(profile - (COLUMNS > 48)).max() < 0.01


@pytest.mark.long
@pytest.mark.parametrize(("samples", "tolerance"), [(1, 0.1), (129, 0.015)])
@pytest.mark.parametrize("mover", ["camera", "solid"])
def test_a_moving_edge_is_spread_over_the_time_that_the_shutter_is_open(tracer, mover, samples, tolerance):
    camera, solid = tracer.camera, wall(-3 * (mover == "solid"))
    camera.shutter = 180
    if mover == "camera":
        camera.position, camera.target = (3, -10, 0), (3, 0, 0)
    trace(tracer, solid, 0.1)
    camera.position, camera.target, solid.position = (0, -10, 0), (0, 0, 0), (10, 0, 0)
    profile = trace(tracer, solid, 0.1, samples).mean(axis=0)
    assert np.abs(profile - np.clip(0.5 + (COLUMNS - 48) / (0.15 * FOCAL), 0, 1)).max() < tolerance
    profile = trace(tracer, solid, 0.1, samples).mean(axis=0)
    assert np.abs(profile - (COLUMNS > 48)).max() < 0.01
