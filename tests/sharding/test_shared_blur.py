import numpy as np
import pytest

from clarion.distributed.player import ShardPlayer
from clarion.scene import Scene
from clarion.scene.batch import BatchPlayer

SCENE = """
size = [97, 61]
fps = 30
capacity = 9_000
emitters = [{{ type = "ball", pool = 9_000, speed = 8, lifetime = 0.3 }}]
colliders = [{{ type = "sphere", position = {{ times = [0, 0.2], values = [[0, -1, 0], [2, -1, 0]] }}, radius = 0.4 }}]
render = {{ mode = "{mode}", samples = 3 }}
camera = {{ shutter = {shutter}, aperture = 0.05, orbit = 60 }}
"""


@pytest.mark.long
@pytest.mark.parametrize("mode", ["additive", "opaque"])
def test_blur_equals_that_of_one_device(ctx, in_shards, tmp_path, mode):
    path = tmp_path / "scene.toml"
    path.write_text(SCENE.format(mode=mode, shutter=180))

    def play(player):
        return [(player.step(), player.read() if player.draws else None)[1] for _ in range(3)]

    pictures = play(BatchPlayer(ctx, Scene(path)))
    shared = in_shards(2, lambda context, comm: play(ShardPlayer(context, Scene(path), comm)))[0]
    np.testing.assert_array_equal(shared, pictures)
    path.write_text(SCENE.format(mode=mode, shutter=1))
    assert (play(BatchPlayer(ctx, Scene(path)))[-1] != pictures[-1]).any(axis=2).mean() > 0.05
