"""Rules, goals, regions, masks and delays give the same particles in shards as on one device."""

import numpy as np
import pytest

from clarion.distributed.player import ShardPlayer
from clarion.scene import Player, Scene

SCENE = """
capacity = 13_001
fps = 30
size = [97, 61]
attributes = { heat = "float", hits = "int2" }
appearance = { colors = ["#ff0000", "#00ffff"], color_by = "heat", streak = 0.05 }
colliders = [{ type = "plane", position = [0, 0, -0.6] }]
forces = [
    { type = "gravity", within = { shape = "sphere", size = 1.2, falloff = 0.3 } },
    { type = "goal", target = "torus", detail = 8, strength = 5, strength_spread = 0.5, color_rate = 2 },
]
[[emitters]]
type = "mesh"
mesh = "quad"
mask = [0, 1, 2, 3]
burst = 9000
delay_gradient = [0.2, 0, 0]
delay_spread = 0.05
velocity = [0, 0, -2]
[[emitters]]
type = "ball"
rate = 20_000
colors = ["#ffffff", "#808080"]
within = { shape = "plane", position = { times = [0, 0.4], values = [[0, 0, 0], [0, 0, 0.4]] } }
[[rules]]
on_birth = "p.heat = random();"
on_step = "p.heat -= cooling[p.slot % len(cooling)] * dt * random(); if (p.heat < 0) kill();"
on_collision = "p.hits += (int2)(1, p.slot);"
parameters.cooling = [1, 2, 3, 4, 5]
"""


@pytest.mark.long
@pytest.mark.filterwarnings("ignore:.*has its own OpenCL C")
def test_particles_attributes_and_pictures_equal_those_of_one_device(ctx, in_shards, tmp_path):
    (path := tmp_path / "s.toml").write_text(SCENE)

    def play(player):
        for _ in range(12):
            player.step()
        state = player.systems[0].read()
        return player.read(), {"id": state.id, "position": state.position, "color": state.color, **state.attributes}

    picture, whole = play(Player(ctx, Scene(path)))
    assert whole["hits"].any() and (whole["id"] >> np.uint64(32)).any()
    (shared, first), (_, second) = in_shards(2, lambda context, comm: play(ShardPlayer(context, Scene(path), comm)))
    order = np.argsort(np.concatenate([first["id"], second["id"]]))
    for name, values in whole.items():
        assert np.concatenate([first[name], second[name]])[order].tobytes() == values.tobytes(), name
    np.testing.assert_array_equal(shared, picture)
