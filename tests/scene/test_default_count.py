"""Counts for devices whose speeds are given here, so that nothing depends on the machine's load."""

from types import SimpleNamespace

import numpy as np
import pytest

from clarion.compute.speed import Speed
from clarion.distributed.player import ShardPlayer
from clarion.distributed.threads import run_in_threads
from clarion.errors import FileError
from clarion.scene import PointCloud, Scene, builtin_scenes
from clarion.scene._playback import default_count, system_builder
from clarion.scene.batch import BatchPlayer


def device(speed, units, gib, kind="gpu", discrete=False, allocation=1 / 4):
    memory = int(gib * 2**30)
    sizes = {"memory": memory, "max_allocation": int(memory * allocation)}
    return SimpleNamespace(speed=speed, kind=kind, compute_units=units, is_discrete=discrete, **sizes)


# A speed of None may not be asked for. The others are round figures for each class of device.
H200, H100, H100_PCIE = (device(None, units, gib, discrete=True) for units, gib in [(132, 139), (132, 79), (114, 79)])
INTEGRATED = device(Speed(1.5e9, 60e9, 3e12), 128, 62)
ROOMY_INTEGRATED = device(INTEGRATED.speed, 128, 90)
MID_RANGE = device(Speed(20e9, 240e9, 14e12), 24, 8, discrete=True)
BOARD = device(Speed(2e7, 4e9, 2e10), 2, 4)
SLOW_CPU, FAST_CPU = device(Speed(3e8), 2, 16, "cpu"), device(Speed(9e9), 256, 512, "cpu")


@pytest.fixture
def count(monkeypatch):
    monkeypatch.setattr(default_count, "speed_of", lambda device: device.speed or pytest.fail("it was measured"))
    return lambda scene, device, total=None: sum(system_builder.capacities(Scene(scene), device, total))


@pytest.mark.parametrize("name", builtin_scenes())
def test_a_large_gpu_takes_all_and_a_fast_cpu_takes_the_capacity(count, name):
    populations = [plan.population.record for plan in Scene(name)._systems]
    for card in H200, H100, H100_PCIE:
        assert count(name, card) == sum(each.gpu_capacity or each.capacity for each in populations)
    assert count(name, FAST_CPU) == sum(each.capacity for each in populations)


@pytest.mark.parametrize("gpu", [INTEGRATED, ROOMY_INTEGRATED, MID_RANGE])
def test_a_frame_of_lorenz_fits_sixty_a_second_and_uses_the_gpu(count, gpu):
    particles = count("lorenz", gpu)
    seconds = particles * 24 / gpu.speed.traffic + particles / gpu.speed.splats
    assert 1 / 500 < seconds < 1 / 90


def test_slow_devices_go_below_the_capacity_while_that_is_quicker(count):
    assert [count("lorenz", each) for each in (SLOW_CPU, BOARD)] == [710_000, 500_000]
    assert [count(name, BOARD) for name in ("dam-break", "collision", "flock")] == [15_625, 200_000, 6_000]


def test_a_fluids_substeps_are_counted(count):
    fast, slow = (count("dam-break", device(Speed(1e9, 1e11, rate), 24, 8)) for rate in (60e12, 60e12 / 16))
    assert (fast, slow) == (157_464, 20_000)


def test_the_weakest_rate_decides(count):
    for rate in Speed._fields:
        speed = Speed(70e9, 3e12, 60e12)
        assert count("collision", device(speed._replace(**{rate: getattr(speed, rate) / 8}), 60, 48)) == 2_500_000


def test_a_fast_card_keeps_within_its_memory(count, write):
    fast = Speed(1e11, 4e12, 1e14)
    system = "[[systems]]\ncapacity = 1000\ngpu_capacity = 400_000_000\nemitters = [{ type = 'point', rate = 1 }]\n"
    assert 5e7 < count(write(system * 3), device(fast, 60, 8, discrete=True)) <= 7e7
    assert 6e7 < count("lorenz", device(fast, 60, 64, allocation=1 / 64)) <= 2**30 / 16


def test_nothing_is_measured_unless_the_count_depends_on_it(count, write):
    only_capacity = write("capacity = 7_654_321\nemitters = [{ type = 'point', rate = 1 }]")
    for kind in "gpu", "cpu":
        assert count(only_capacity, device(None, 2, 0.25, kind)) == 7_654_321
        assert count("lorenz", device(None, 2, 1, kind), 1234) == 1234
    assert count("dam-break", device(None, 2, 1, "cpu")) == 15_625


TWO_SYSTEMS = """
[[systems]]
capacity = 300
gpu_capacity = 900
emitters = [{ type = "ball", pool = 300, speed = 1 }]
[[systems]]
capacity = 50
emitters = [{ type = "ball", pool = 50, speed = 1 }]
"""


def test_a_resumed_run_has_the_counts_of_its_checkpoint(ctx, write, tmp_path, monkeypatch):
    scene, saved = Scene(write(TWO_SYSTEMS)), tmp_path / "saved"
    monkeypatch.setattr(system_builder, "default_capacities", lambda plans, device: [123, 50])
    first = BatchPlayer(ctx, scene, draw=False)
    first.step()
    first.save(saved)
    monkeypatch.setattr(system_builder, "default_capacities", lambda plans, device: pytest.fail("it was measured"))
    second = BatchPlayer.resumed(ctx, scene, saved, draw=False)
    for player in first, second:
        player.step()
    for ours, theirs in zip(first.systems, second.systems, strict=True):
        np.testing.assert_array_equal(ours.read().position, theirs.read().position)
    edited = Scene(write(TWO_SYSTEMS.replace("capacity = 50", "capacity = 60")))
    for source, count in (edited, None), (scene, 700):
        with pytest.raises(FileError, match="saved with particles"):
            BatchPlayer.resumed(ctx, source, saved, particles=count, draw=False)


def test_only_the_first_shard_chooses(ctx, write, monkeypatch):
    answers, seen, path = [[123, 50]], [], write(TWO_SYSTEMS)
    monkeypatch.setattr(system_builder, "default_capacities", lambda plans, device: answers.pop())

    def work(comm):
        seen.append([system.capacity for system in ShardPlayer(ctx, Scene(path), comm, draw=False).systems])

    run_in_threads(2, work)
    assert seen == [[123, 50]] * 2


def test_points_are_shared_out_where_numpys_integers_have_32_bits(monkeypatch):
    """As on Windows before NumPy 2."""
    arange, added = np.arange, []
    monkeypatch.setattr(np, "arange", lambda *range, dtype="i4": arange(*range, dtype=dtype))

    cloud = PointCloud(arange(100_000))
    plan = SimpleNamespace(points=cloud, population=SimpleNamespace(record=SimpleNamespace(capacity=100_000)))
    system_builder.add_points(plan, SimpleNamespace(capacity=50_000, add=lambda rows, *_, **__: added.append(rows)))
    np.testing.assert_array_equal(added[0], arange(0, 100_000, 2))
