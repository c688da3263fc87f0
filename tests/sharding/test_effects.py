"""Goals, regions, masks, delays and random colours give shards what they give one device."""

import numpy as np
import pytest

from clarion import particles as ps
from clarion.geometry import Mesh
from clarion.particles.shard import Shard

BALL = Mesh.primitive("sphere", 8)
PICTURE = np.random.default_rng(0).integers(256, size=(4, 5, 4), dtype="u1")


def play(make):
    region = ps.Region("plane", falloff=0.3)
    ash = ps.MeshEmitter(
        BALL, pool=5000, rate=90_000, lifetime=0.1, mask=BALL.vertices[:, 0].clip(0), within=region,
        colors=["#ff0000", "#0000ff"], delay_gradient=(0, 0.05, 0), delay_spread=0.02, delay_noise=0.03,
    )  # fmt: skip
    forces = [ps.Goal(PICTURE, strength_spread=0.5, color_rate=3), ps.Drag(within=region)]
    system = make(capacity=13_001, emitters=[ash], forces=forces)
    system.advance(0.1)
    region.position = (0, 0, 0.2)
    system.advance(0.15)
    return system.read()


@pytest.mark.long
def test_effects_equal_those_of_one_device(ctx, in_shards):
    def play_shard(context, comm):
        return play(lambda **parts: Shard(context, shard=comm.rank, shards=2, exchange=comm.allgather, **parts))

    whole, parts = play(lambda **parts: ps.System(ctx, **parts)), in_shards(2, play_shard)
    assert min(map(len, parts)) > 3000
    order = np.argsort(np.concatenate([part.id for part in parts]))
    for column in "id", "position", "velocity", "color", "age":
        joined = np.concatenate([getattr(part, column) for part in parts])[order]
        np.testing.assert_array_equal(joined, getattr(whole, column))
