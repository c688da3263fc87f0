"""Kills and refused writes that come from the operating system itself."""

import signal
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from pxr import Usd

from clarion.cli._run import run
from clarion.errors import FileError
from clarion.particles import System
from clarion.scene import CacheWriter, PointCloud

resource = pytest.importorskip("resource", reason="Windows has no SIGKILL and no limit on a file's size")

SCENE = str(Path(__file__).parents[1] / "particles" / "fixtures" / "version1.toml")

# `clarion`, saving after each frame. It dies in the third save, between the arrays and their index.
DOOMED = """
import itertools, signal, zipfile
from clarion.cli import _checkpoints, main

write, saves = zipfile.ZipFile.writestr, itertools.count(1)
zipfile.ZipFile.writestr = lambda *words: signal.raise_signal(signal.SIGKILL) if next(saves) == 3 else write(*words)
_checkpoints._INTERVAL = 0
main()
"""


@contextmanager
def files_of_at_most(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.fixture
def system(ctx):
    system = System(ctx, 100_000)
    system.add(np.arange(30).reshape(10, 3))
    return system


def swell(system):
    system.add(np.random.default_rng(0).normal(size=(99_000, 3)))
    system.read()  # builds its kernels while the driver may still write files


def test_a_kill_in_mid_save_leaves_the_last_checkpoint(ctx, python, tmp_path):
    saved, out = tmp_path / "saved", tmp_path / "parts/%02d.ply"
    result = python("-c", DOOMED, "run", SCENE, "--out", out, "--checkpoint", saved)
    assert result.returncode == -signal.SIGKILL, result.stderr
    (leftover,) = tmp_path.glob(".*.partial")
    system = System.load(ctx, saved)
    assert system.time == pytest.approx(2 / 30)
    system.save(tmp_path / "another")
    assert leftover.exists()

    run(SCENE, out=out, checkpoint=saved, resume=saved)
    run(SCENE, out=tmp_path / "whole.ply")
    assert sorted(file.name for file in tmp_path.iterdir()) == ["another", "parts", "saved", "whole.ply"]
    resumed, unbroken = (PointCloud.load(tmp_path / name).position for name in ("parts/11.ply", "whole.ply"))
    assert len(resumed) and resumed.tobytes() == unbroken.tobytes()


def test_a_save_with_no_room_leaves_the_last_checkpoint(system, tmp_path):
    system.save(tmp_path / "saved")
    before = (tmp_path / "saved").read_bytes()
    swell(system)
    with pytest.raises(FileError, match="File too large"), files_of_at_most(1 << 20):
        system.save(tmp_path / "saved")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [before]


@pytest.mark.parametrize("name", ["c.usdc", "c.pvd", "%06d.ply"])
def test_a_cache_with_no_room_keeps_the_frames_so_far(system, tmp_path, name):
    cache = CacheWriter(tmp_path / name)
    for _ in range(3):
        cache.write(system)
    swell(system)
    with pytest.raises(FileError, match=r"cannot be written: .{0,40}File too large$"), files_of_at_most(1 << 20), cache:
        for _ in range(3):
            cache.write(system)
    assert cache.count == 3
    assert sorted(file.stem for file in tmp_path.rglob("0*")) == ["000000", "000001", "000002"]
    assert not list(tmp_path.rglob(".*"))
    if name == "c.usdc":
        stage = Usd.Stage.Open(str(tmp_path / name))
        points = stage.GetAttributeAtPath("/Particles/system0.points")
        assert [len(points.Get(time)) for time in points.GetTimeSamples()] == [10] * 3


def test_the_next_run_clears_a_killed_ones_draft(system, tmp_path):
    (tmp_path / "c.pvd.frames").mkdir()
    (tmp_path / "c.pvd.frames/.clarion-0123456789ab.vtu").write_text("<VTK")
    with CacheWriter(tmp_path / "c.pvd") as cache:
        cache.write(system)
    assert [file.name for file in (tmp_path / "c.pvd.frames").iterdir()] == ["000000.vtu"]
