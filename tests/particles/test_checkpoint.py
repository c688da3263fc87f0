import dataclasses
import errno
import io
import json
import os
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from clarion import particles as p
from clarion.errors import FileError
from clarion.geometry import Mesh
from clarion.particles import checkpoint
from clarion.particles._storage.tiling import Tiling
from clarion.scene import Player, Scene
from clarion.scene.batch import BatchPlayer

FIXTURES = Path(__file__).parent / "fixtures"


def fountain(ctx, folder=None):
    hose = p.HoseEmitter(rate=2777, budget=1500, lifetime=0.12, lifetime_spread=0.5)
    return p.System(ctx, 300, seed=2**40, emitters=[hose, p.BallEmitter(pool=20, lifetime=0.1)], forces=[p.Gravity()])


def meshes(ctx, folder):
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (4, 5, 3), "u1")).save(folder / "input.png")
    picture = p.PictureEmitter(folder / "input.png", rate=999, position=(0, 0, 0.55), speed=-3)
    ball = p.MeshCollider(Mesh.primitive("sphere", 8))
    return p.System(ctx, 900, emitters=[picture], colliders=[ball])


def lorenz(ctx, folder):
    return p.System(ctx, 100, model=p.Lorenz(), emitters=[p.BallEmitter(pool=100, lifetime=0.17)])


def flow(ctx, folder):
    (folder / "input.cl").write_text("gain * (float3)(-p.y, p.x, t)")
    return p.System(ctx, 100, model=p.Flow(folder / "input.cl", {"gain": 2}), emitters=[p.BallEmitter(rate=170)])


def fluid(ctx, folder=None):
    model = p.Fluid(spacing=0.05, bounds=((-0.2, -0.2, 0), (0.2, 0.2, 0.6)))
    block = p.BoxEmitter(size=0.2, position=(0, 0, 0.1), fill=True)
    hose = p.HoseEmitter(position=(0, 0, 0.4), speed=1.3, lifetime=0.2)
    return p.System(ctx, 400, model=model, emitters=[block, hose], forces=[p.Gravity()])


def disturb(system):
    """Leaves changes that the next step has yet to act on."""
    for ball in system.colliders:
        ball.vertices = ball.vertices * (1.1, 0.9, 1.02) + (0.01, 0, 0)
        ball.transform = ball.transform + np.eye(4, k=1) * 0.03
    if not isinstance(system.model, p.Lorenz):  # which is to stay on its clock
        last = system.emitters[-1]
        last.position = np.add(last.position, (0.02, 0, 0))
        last.emit(3)
        if system.time > 0.1 and isinstance(last, p.HoseEmitter):
            last.teleport()


def play(system, frames):
    for _ in range(frames):
        system.advance(0.03)
        disturb(system)


def snapshot(system):
    columns = [column.tobytes() for column in dataclasses.astuple(system.read()) if column is not None]
    return system.time, system.count, system.dropped, columns


@pytest.mark.parametrize("frames", [0, 7])
@pytest.mark.parametrize("make", [fountain, meshes, lorenz, flow, fluid])
def test_a_resumed_run_equals_an_unbroken_one(ctx, tmp_path, monkeypatch, make, frames):
    monkeypatch.setattr(checkpoint, "_CHUNK", 64)
    unbroken, saved = make(ctx, tmp_path), make(ctx, tmp_path)
    play(unbroken, frames + 6)
    play(saved, frames)
    saved.save(tmp_path / "run")
    play(saved, 6)
    assert unbroken.count > 20
    assert snapshot(saved) == snapshot(unbroken)
    for file in tmp_path.glob("input.*"):
        file.unlink()
    resumed = p.System.load(ctx, tmp_path / "run")
    play(resumed, 6)
    assert snapshot(resumed) == snapshot(unbroken)


def test_it_opens_under_another_tiling(ctx, tmp_path, monkeypatch):
    system = fountain(ctx)
    play(system, 7)
    system.save(tmp_path / "new/folders/run")
    monkeypatch.setattr(Tiling, "choose", lambda *_, light: Tiling(1, 64, 64))
    moved = p.System.load(ctx, tmp_path / "new/folders/run")
    for each in system, moved:
        play(each, 5)
    assert (moved.count, moved.dropped) == (system.count, system.dropped)
    np.testing.assert_array_equal(moved.read().id, system.read().id)
    np.testing.assert_allclose(moved.read().position, system.read().position, atol=1e-5)


def test_a_failed_save_leaves_the_last_one(ctx, tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    system = fountain(ctx)
    system.save(tmp_path / "run")
    play(system, 1)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(FileError, match="No space left"):
        system.save(tmp_path / "run")
    assert list(tmp_path.iterdir()) == [tmp_path / "run"]
    assert p.System.load(ctx, tmp_path / "run").time == 0


@pytest.mark.parametrize(
    ("fault", "message"),
    [("newer", "version 2"), ("slot", "out of range"), ("short", "is not <f4"), ("cut", "damaged"), ("bit", "CRC")],
)
def test_a_bad_file_is_refused(ctx, tmp_path, fault, message):
    system, path = fluid(ctx), tmp_path / "run"
    play(system, 1)
    system.save(path)
    whole = path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    index = json.loads(members["checkpoint.json"])
    name = index["systems"][0]["run"]["storage"]["arrays"]["entry_positions"]["$rows"]
    entries, changed = np.load(io.BytesIO(members[name])), io.BytesIO()
    if fault in ("cut", "bit"):
        flipped = whole.replace(entries.tobytes(), (entries * np.float32([2, 1, 1, 1])).tobytes())
        path.write_bytes(whole[:-40] if fault == "cut" else flipped)
    else:
        entries.view("u4")[:, 3] += np.uint32(10**6 * (fault == "slot"))
        np.save(changed, entries[1:] if fault == "short" else entries)
        index["version"] += fault == "newer"
        with zipfile.ZipFile(path, "w") as archive:
            for key, data in (members | {name: changed.getvalue(), "checkpoint.json": json.dumps(index)}).items():
                archive.writestr(key, data)
    with pytest.raises(FileError, match=message):
        p.System.load(ctx, path)


def test_version_one_still_opens_and_resumes_its_scene(ctx):
    checkpoint, scene = FIXTURES / "version1.checkpoint", Scene(FIXTURES / "version1.toml")
    assert p.System.load(ctx, checkpoint).time == pytest.approx(0.2)
    unbroken, resumed = Player(ctx, scene), BatchPlayer.resumed(ctx, scene, checkpoint)
    assert [len(list(player.frames())) for player in (unbroken, resumed)] == [12, 6]
    first, second = unbroken.systems[0].read(), resumed.systems[0].read()
    np.testing.assert_array_equal(first.id, second.id)
    np.testing.assert_allclose(first.position, second.position, atol=1e-5)


def test_a_changed_scene_is_refused(ctx, tmp_path):
    (tmp_path / "other.toml").write_text((FIXTURES / "version1.toml").read_text().replace("700", "800"))
    with pytest.raises(FileError, match=r"emitters\[0\].rate is different"):
        BatchPlayer.resumed(ctx, Scene(tmp_path / "other.toml"), FIXTURES / "version1.checkpoint")
