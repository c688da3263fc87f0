import numpy as np
import pytest

from clarion import geometry
from clarion.distributed.player import ShardPlayer
from clarion.scene.batch import BatchPlayer

CUBE = geometry.Mesh.primitive("cube")


@pytest.mark.long
def test_meshes_on_one_shard_hide_the_particles_of_another(ctx, in_shards, load):
    def pictures(player, mesh=CUBE):
        look = player.systems[1].appearance
        look.mesh, look.size, look.spin, look.size_spread, look.color_by = mesh, 0.3, 300, 0.5, "random"
        return list(player.frames(3))

    alone = pictures(BatchPlayer(ctx, load("flows")))
    shared = in_shards(2, lambda context, comm: pictures(ShardPlayer(context, load("flows"), comm)))[0]
    np.testing.assert_array_equal(shared, alone)
    assert (alone[-1] != pictures(BatchPlayer(ctx, load("flows")), None)[-1]).any(axis=2).mean() > 0.02
