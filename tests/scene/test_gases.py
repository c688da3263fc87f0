"""Gases in scene files, in caches and on the command line."""

from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from clarion import particles as ps
from clarion.cli._app import app
from clarion.distributed.player import require_shardable
from clarion.errors import ArgumentError, ClarionWarning, DeviceError, FileError, SceneError
from clarion.render.editable import editable_settings
from clarion.scene import CacheWriter, Player, Scene
from clarion.scene._playback import system_builder

GAS = 'model = { type = "gas", spacing = 0.1, bounds = [[-1, -1, 0], [1, 1, 2]] }\n'
PUFF = 'emitters = [{ type = "ball", position = [0, 0, 1], radius = 0.4, burst = 1 }]\n'
LINKED = f"""
[[systems]]
name = "fire"
gpu_capacity = 1_000_000
{GAS}
forces = [{{ type = "wind", velocity = {{ times = [0, 0.1], values = [[0, 0, 0], [3, 0, 0]] }} }}]
emitters = [{{ type = "particles", source = "embers", fuel = 1 }}]

[[systems]]
name = "embers"
capacity = 8
emitters = [{{ type = "point", position = [0.9, 0, 1], rate = 60, speed = 4, angle = 180 }}]
forces = [{{ type = "gas-drag", source = "fire" }}]
"""


def run(words):
    return CliRunner().invoke(app, ["run", *words.split()], catch_exceptions=False).output


@pytest.mark.parametrize(("count", "side"), [(None, 20), (1000, 10), (27_000, 30)])
def test_the_count_of_a_gas_is_its_cells_and_its_puff_survives_scaling(ctx, write, count, side):
    player = Player(ctx, Scene(write(GAS + PUFF)), particles=count, draw=False)
    player.step()
    (gas,) = player.systems
    assert gas.volume().smoke.shape == (side,) * 3
    assert gas.volume().smoke.max() > 0.9
    assert gas.capacity == 0


def test_a_gas_has_particles_if_it_asks_for_them(ctx, write):
    for text, capacity in ("", 8000), ("capacity = 50", 50):
        player = Player(ctx, Scene(write(GAS + PUFF.replace("burst = 1", "burst = 9") + text)), draw=False)
        player.step()
        assert (player.systems[0].capacity, player.systems[0].count) == (capacity, 9)


def test_a_resumed_run_of_linked_systems_writes_the_same_files_at_the_saved_resolution(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(LINKED)
    monkeypatch.setattr(system_builder, "default_capacities", lambda plans, device: [4096, 8])
    assert "4,096 cells (16 x 16 x 16) of 0.125 m" in run("s.toml --frames 8 --out whole/%d.vdb --checkpoint end")
    run("s.toml --frames 4 --out parts/%d.vdb --checkpoint saved")
    monkeypatch.setattr(system_builder, "default_capacities", lambda plans, device: [8000, 8])
    run("s.toml --frames 8 --out parts/%d.vdb --resume saved")
    whole, parts = ([file.read_bytes() for file in sorted(Path(name).iterdir())] for name in ("whole", "parts"))
    assert len(set(whole)) == 8
    assert parts == whole
    with pytest.raises(FileError, match="saved with particles = 4096"):
        run("s.toml --frames 8 --out parts/%d.vdb --resume saved --particles 5000")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LINKED.replace('source = "fire"', 'source = "fir"'), r"forces\[0\].source: no system is called 'fir'"),
        (LINKED.replace('source = "fire"', 'source = "embers"'), r"forces\[0\].source: .*Ballistic, not a Gas"),
        (LINKED.replace('source = "embers"', "source = 1"), "expected the name of a system"),
        (GAS + PUFF.replace("burst = 1", "fill = true"), "burst = 1 gives one puff"),
    ],
)
def test_a_fault_names_its_key(ctx, write, text, message):
    with pytest.raises(SceneError, match=message):
        Player(ctx, Scene(write(text)), particles=1008, draw=False)


def test_shards_refuse_a_gas(write):
    with pytest.raises(ArgumentError, match="a gas is solved on one grid"):
        require_shardable(Scene(write(LINKED)))


def test_a_cache_says_what_it_cannot_hold(ctx, write, tmp_path):
    gas = Player(ctx, Scene(write(GAS + PUFF)), draw=False).world
    with pytest.warns(ClarionWarning, match="holds only particles"), CacheWriter(tmp_path / "%d.ply") as cache:
        cache.write([*gas, ps.System(ctx, 8)])
    with pytest.raises(ArgumentError, match="and there are none"), CacheWriter(tmp_path / "%d.ply") as cache:
        cache.write(gas)
    with pytest.raises(ArgumentError, match="no system is one"), CacheWriter(tmp_path / "%d.vdb") as cache:
        cache.write(ps.System(ctx, 8))
    with pytest.raises(ArgumentError, match="holds no particles"):
        CacheWriter(tmp_path / "%d.vdb", size=0.1)
    with pytest.raises(ArgumentError, match=r"is a cache of gases, and .*fountain.toml has none"):
        run(f"fountain --out {tmp_path}/%d.vdb")


@pytest.mark.long
def test_the_explosion_is_a_fireball_and_then_a_mushroom(ctx):
    player = Player(ctx, Scene("explosion"), size=(96, 54), particles=30_000, fps=10)
    *_, fireball = player.frames(7)
    *_, cloud = player.frames(30)
    fiery = [((each[..., 0] > 200) & (each[..., 2] < 200)).sum() for each in (fireball, cloud)]
    assert fiery[0] > 30 > fiery[1]
    smoke = player.systems[0].volume().smoke
    areas = (smoke > 0.2 * smoke.max()).sum(axis=(0, 1))
    assert np.argmax(areas) > len(areas) / 3
    assert areas.max() > 4 * areas[len(areas) // 8] > 0
    assert not any(system.dropped for system in player.systems)


def test_a_gas_that_is_too_fine_is_told_a_spacing_that_fits(ctx, write):
    with pytest.raises(DeviceError, match="a spacing of"):
        Player(ctx, Scene(write(GAS.replace("0.1", "1e-4") + PUFF)), draw=False)


def test_an_emitter_has_sliders_only_for_what_its_system_takes(ctx):
    def sliders(capacity, model):
        system = ps.System(ctx, capacity, model=model, emitters=[ps.BallEmitter()])
        return {field.name for field, _, _ in editable_settings(system.emitters[0], [system])} & {"fuel", "lifetime"}

    gas = ps.Gas(spacing=0.5, bounds=((-1, -1, 0), (1, 1, 2)))
    assert sliders(5, ps.Ballistic()) == {"lifetime"}
    assert sliders(0, gas) == {"fuel"}
    assert sliders(5, gas) == {"fuel", "lifetime"}
