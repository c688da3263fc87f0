"""Sand, snow and jelly in scene files, in caches and on the command line."""

import numpy as np
import pytest
import trimesh
from pxr import Usd, UsdGeom

from clarion.cli._run import run
from clarion.distributed.player import require_shardable
from clarion.errors import ArgumentError
from clarion.scene import Player, PointCloud, Scene

BLOCK = """
[[systems]]
capacity = 216
model = { type = "KIND", spacing = 0.1, bounds = [[-1, -1, 0], [1, 1, 1]] }
emitters = [{ type = "box", size = 0.6, position = [0, 0, 0.4], fill = true, velocity = [1, 0, -3] }]
forces = [{ type = "gravity" }]
"""
KINDS = "sand", "snow", "jelly"
ALL = "".join(BLOCK.replace("KIND", kind) for kind in KINDS)


@pytest.mark.parametrize("kind", KINDS)
def test_shards_refuse_it(write, kind):
    with pytest.raises(ArgumentError, match=f"{kind} particles act on each other"):
        require_shardable(Scene(write(BLOCK.replace("KIND", kind))))


@pytest.mark.long
def test_more_particles_are_finer_and_fill_the_same_block(ctx, write):
    player = Player(ctx, Scene(write(ALL)), particles=3 * 8 * 216, draw=False)
    for system in player.systems:
        assert (system.count, system.model.spacing) == (8 * 216, pytest.approx(0.05))
        np.testing.assert_allclose(np.ptp(system.read().position, axis=0), 0.55, atol=0.03)


@pytest.mark.long
def test_a_resumed_run_writes_the_same_points(write, tmp_path):
    scene, saved = str(write(ALL)), tmp_path / "saved"
    run(scene, out=tmp_path / "whole.ply", frames=6)
    run(scene, out=tmp_path / "part%d.ply", frames=3, checkpoint=saved)
    run(scene, out=tmp_path / "part%d.ply", frames=6, resume=saved)
    whole, first, last = (PointCloud.load(tmp_path / f"{name}.ply").position for name in ("whole", "part0", "part5"))
    assert len(whole) == 3 * 216 and whole[:, 2].mean() < first[:, 2].mean() - 0.03
    np.testing.assert_array_equal(last, whole)


@pytest.mark.long
def test_a_jelly_is_meshed_and_grains_only_if_they_are_alone(write, tmp_path):
    run(str(write(ALL)), out=tmp_path / "c.usdc", frames=2, surface=True)
    stage = Usd.Stage.Open(str(tmp_path / "c.usdc"))
    types = [stage.GetPrimAtPath(f"/Particles/system{index}").GetTypeName() for index in range(3)]
    assert types == ["Points", "Points", "Mesh"]
    prim = UsdGeom.Mesh.Get(stage, "/Particles/system2")
    jelly = trimesh.Trimesh(prim.GetPointsAttr().Get(0), np.reshape(prim.GetFaceVertexIndicesAttr().Get(0), (-1, 3)))
    run(str(write(BLOCK.replace("KIND", "snow"))), out=tmp_path / "snow.ply", frames=1, surface=True)
    for mesh in jelly, trimesh.load(tmp_path / "snow.ply"):
        assert mesh.volume == pytest.approx(0.6**3, rel=0.15)
