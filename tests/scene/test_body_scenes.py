"""Rigid bodies in scene files."""

import numpy as np
import pytest

from clarion import SceneError
from clarion.scene import Player, Scene

POOL = """
[[systems]]
name = "pool"
capacity = 600
model = { type = "liquid", spacing = 0.04, bounds = [[-0.2, -0.2, 0], [0.2, 0.2, 1]] }
emitters = [{ type = "box", size = [0.4, 0.4, 0.2], position = [0, 0, 0.1], fill = true }]
forces = [{ type = "gravity" }]
colliders = [{ type = "box", size = 0.2, position = [0, 0, 0.8], density = 500 }]

[[systems]]
capacity = 1
colliders_from = "pool"
emitters = [{ type = "point", position = [0, 0, 0.6], burst = 1, speed = 0 }]
"""


def load(tmp_path, text):
    (tmp_path / "scene.toml").write_text(text)
    return Scene(tmp_path / "scene.toml")


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ('from = "pool"', 'from = "poll"', r"systems\[1\]\.colliders_from: no system is called 'poll'"),
        ('"liquid"', '"fluid"', r'colliders\[0\]\.density: needs a \[model\] of type = .*"liquid"'),
        (
            "[0, 0, 0.8]",
            "{ times = [0, 1], values = [[0, 0, 0], [0, 0, 1]] }",
            r"colliders\[0\]\.position: cannot have",
        ),
    ],
)
def test_a_body_that_could_not_work_is_refused_at_its_key(tmp_path, old, new, error):
    with pytest.raises(SceneError, match=error):
        load(tmp_path, POOL.replace(old, new))


@pytest.mark.long
def test_another_system_meets_the_body_as_it_falls(ctx, tmp_path):
    player = Player(ctx, load(tmp_path, POOL), draw=False)
    for _ in range(15):
        player.step()
    pool, dust = player.systems
    assert dust.colliders == pool.colliders
    np.testing.assert_allclose(dust.pose(pool.colliders[0])[:3, 3], (0, 0, 0.8 - 9.81 / 32), atol=0.025)
    assert dust.read().position[0, 2] < 0.41
