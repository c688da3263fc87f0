import numpy as np
import pytest

from clarion.distributed.player import ShardPlayer
from clarion.scene import Scene
from clarion.scene.batch import BatchPlayer

# In the smaller picture, the particles are crowded enough to be drawn as points.
SCENE = """
size = {size}
fps = 30
warm_up = 0.3
render = {{ mode = "{mode}" }}
[[systems]]
capacity = 9_000
emitters = [{{ type = "ball", rate = 25_000, speed = 3, lifetime = 0.3, lifetime_spread = 0.2 }}]
appearance = {{ streak = 0.1, colors = ["#ffc060", "#ff2000"] }}
[[systems]]
capacity = 5_000
emitters = [{{ type = "ball", position = [2, 0, 0], rate = 25_000, speed = 3, lifetime = 0.2 }}]
appearance = {{ trail = 0.2, size = 0.05, colors = ["#4080ff"] }}
"""


@pytest.mark.long
@pytest.mark.parametrize("mode", ["additive", "opaque"])
@pytest.mark.parametrize("size", [[97, 61], [240, 160]], ids=["points", "lines"])
def test_streaks_and_ribbons_equal_those_of_one_device(ctx, in_shards, tmp_path, mode, size):
    path = tmp_path / "scene.toml"
    path.write_text(SCENE.format(mode=mode, size=size))

    def play(player):
        return [(player.step(), player.read() if player.draws else None)[1] for _ in range(3)]

    pictures = play(BatchPlayer(ctx, Scene(path)))
    assert (pictures[0][..., 0] > 150).any() and (pictures[0][..., 2] > 150).any()
    shared = in_shards(2, lambda context, comm: play(ShardPlayer(context, Scene(path), comm)))[0]
    np.testing.assert_array_equal(shared, pictures)
