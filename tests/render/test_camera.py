import itertools

import numpy as np
import pytest

import clarion
from clarion.render import Camera, Look
from clarion.render._camera.camera import aim
from clarion.render._camera.extent import Extent

SIZE = (320, 180)


def look_at(points, position, target, fov, size):
    """The textbook construction, with cross products."""
    ahead = np.subtract(target, position) / np.linalg.norm(np.subtract(target, position))
    right = np.cross(ahead, (0, 0, 1))
    right /= np.linalg.norm(right)
    x, y, depth = np.array([right, np.cross(right, ahead), ahead]) @ (points - position).T
    scale = size[1] / 2 / np.tan(np.radians(fov / 2)) / depth
    return np.stack([size[0] / 2 + x * scale, size[1] / 2 - y * scale, depth], axis=1)


@pytest.mark.parametrize("seed", range(5))
def test_projection_matches_look_at(seed):
    rng = np.random.default_rng(seed)
    position, target, fov = rng.normal(size=3) * 9, rng.normal(size=3), rng.uniform(10, 120)
    points = rng.normal(size=(50, 3))
    view = aim(Camera(position=position, target=target, fov=fov), SIZE, 0, Extent.ball())
    np.testing.assert_allclose(view.project(points), look_at(points, position, target, fov, SIZE), atol=1e-7)


@pytest.mark.parametrize(
    ("camera", "time", "direction"),
    [
        (Camera(azimuth=0, elevation=0), 0, (0, -1, 0)),
        (Camera(azimuth=90, elevation=0), 0, (1, 0, 0)),
        (Camera(azimuth=0, elevation=90), 0, (0, 0, 1)),
        (Camera(azimuth=0, elevation=0, orbit=45), 4, (0, 1, 0)),
        (Camera(position=(0, -3, 0), orbit=90), 1, (1, 0, 0)),
    ],
)
def test_angles(camera, time, direction):
    position = np.array(aim(camera, SIZE, time, Extent.ball()).position)
    np.testing.assert_allclose(position / np.linalg.norm(position), direction, atol=1e-12)


def test_straight_down_has_x_to_the_right_and_y_up():
    view = aim(Camera(position=(0, 0, 1), target=(0, 0, 0), fov=90), SIZE, 0, Extent.ball())
    np.testing.assert_allclose(view.project([(1, 0, 0), (0, 1, 0)]), [(250, 90, 1), (160, 0, 1)], atol=1e-9)


def test_zoom_divides_the_distance():
    near, far = (aim(Camera(zoom=zoom), SIZE, 0, Extent.ball()).position for zoom in (2, 1))
    np.testing.assert_allclose(np.multiply(near, 2), far)


@pytest.mark.parametrize("seed", range(20))
def test_any_box_stays_in_the_picture_all_the_way_round_and_nearly_fills_it(seed):
    rng = np.random.default_rng(seed)
    low = rng.normal(size=3) * 10
    high = low + 10 ** rng.uniform(-2, 1, 3)
    corners = list(itertools.product(*zip(low, high, strict=True)))
    extent = Extent.around(np.empty((3, 0)), [(low, high)])
    camera, size = (
        Camera(elevation=rng.uniform(-90, 90), fov=rng.uniform(15, 90), orbit=1),
        SIZE[:: rng.choice([1, -1])],
    )
    seen = np.concatenate([aim(camera, size, time, extent).project(corners) for time in range(0, 360, 5)])
    assert (seen[:, 2] > 0).all()
    assert 0.6 < np.abs(seen[:, :2] / size * 2 - 1).max() <= 1


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Camera(fov=180), "Camera.fov"),
        (lambda: Camera(position=(0, np.nan, 0)), "Camera.position"),
        (lambda: Look(mode="solid"), "Look.mode"),
        (lambda: aim(Camera(position=(1, 2, 3), target=(1, 2, 3)), SIZE, 0, Extent.ball()), "same point"),
    ],
)
def test_bad_settings(make, words):
    with pytest.raises(clarion.ArgumentError, match=words):
        make()
