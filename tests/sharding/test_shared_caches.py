"""Shards write one cache together."""

from xml.etree import ElementTree

import meshio
import numpy as np
import pytest
from pxr import Usd, UsdGeom

from clarion.distributed.player import ShardPlayer
from clarion.errors import FileError
from clarion.io.cache import ShardCacheWriter, _vtk
from clarion.scene import CacheWriter, Player
from clarion.scene.recording import Recording

FRAMES = 3


def read(path, frame):
    """A frame's rows of system, id and position, in order, found from the index as a reader would."""
    parts = []
    if path.suffix == ".usdc":
        stage = Usd.Stage.Open(str(path))
        for points in filter(None, map(UsdGeom.Points, stage.Traverse())):
            ids, system = np.array(points.GetIdsAttr().Get(frame)), int(points.GetPath().name[len("system")])
            parts.append((np.full(len(ids), system), ids, np.reshape(points.GetPointsAttr().Get(frame), (-1, 3))))
    else:
        files = [str(path).replace("%d", str(frame))]
        if path.suffix == ".pvd":
            listed = ElementTree.parse(path).iter("DataSet")
            files = [path.parent / each.get("file") for each in listed if float(each.get("timestep")) == frame / 30]
        parts = [(mesh.point_data["system"], mesh.point_data["id"], mesh.points) for mesh in map(meshio.read, files)]
    return np.unique(np.concatenate([np.column_stack(part) for part in parts]), axis=0, return_counts=True)


@pytest.fixture
def write(in_shards, load):
    def run(shards, path):
        def work(context, comm):
            with ShardCacheWriter(path, 30, comm) as cache:
                Recording(context, ShardPlayer(context, load("flows"), comm, draw=False), cache).run(FRAMES, list)
            return cache.count

        return in_shards(shards, work)

    return run


@pytest.mark.parametrize("name", ["cache.usdc", "cache.pvd", "%d.ply", "last.ply"])
def test_a_cache_has_the_particles_of_one_device(ctx, load, write, tmp_path, name):
    alone, shared = tmp_path / "alone" / name, tmp_path / "shared" / name
    with CacheWriter(alone, 30) as cache:
        Recording(ctx, Player(ctx, load("flows"), draw=False), cache).run(FRAMES, list)
    assert write(3, shared) == [FRAMES] * 3
    assert write(2, shared) == [FRAMES] * 2  # It replaces the earlier cache.
    for frame in range(FRAMES):
        (rows, repeats), (expected, _) = read(shared, frame), read(alone, frame)
        np.testing.assert_array_equal(rows, expected)
        assert len(rows) > 30_000 and repeats.max() == 1
    assert not [*shared.parent.rglob(".clarion-*"), *shared.parent.rglob(f"*.shard2{shared.suffix}")]


def test_a_full_disk_on_one_shard_leaves_the_frames_before_it(write, tmp_path, monkeypatch):
    write_frame = _vtk.Vtk.write_frame

    def fill_up(self, path, frame):
        write_frame(self, path, frame)
        if (self.shard, frame.number) == (1, 1):
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(_vtk.Vtk, "write_frame", fill_up)
    with pytest.raises(FileError, match=r"^shard 1: .*No space left"):
        write(2, tmp_path / "cache.pvd")
    names = ["000000.shard0.vtu", "000000.shard1.vtu"]
    assert sorted(path.name for path in (tmp_path / "cache.pvd.frames").iterdir()) == names
    assert len(read(tmp_path / "cache.pvd", 0)[0]) > 30_000


def test_shards_that_see_different_folders_are_refused(in_shards, tmp_path):
    with pytest.raises(FileError, match="must all see its folder"):
        in_shards(2, lambda _, comm: ShardCacheWriter(tmp_path / str(comm.rank) / "%d.ply", 30, comm))
    assert not list(tmp_path.rglob(".clarion-*"))
