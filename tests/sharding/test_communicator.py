"""How shards speak, fail and find their devices."""

import dataclasses
import os
import threading
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from clarion.cli._options import Options
from clarion.cli._run import run
from clarion.cli._sharded import record_in_threads
from clarion.distributed import device_choice, mpi
from clarion.distributed.threads import run_in_threads
from clarion.errors import ArgumentError, DeviceError, FileError
from clarion.scene import Scene


@pytest.mark.parametrize("size", [1, 2, 3, 6, 7, 16])
def test_an_exchange_gives_all_values_in_order(size):
    heard = []
    run_in_threads(size, lambda comm: heard.append(comm.allgather(10 * comm.rank)))
    assert heard == [list(range(0, 10 * size, 10))] * size


def test_arrays_of_any_length_reach_their_ranks():
    heard = {}

    def work(comm):
        others = [rank for rank in range(3) if rank != comm.rank]
        sent = {rank: np.full(rank, 10 * comm.rank + rank) for rank in others}
        received = {rank: np.full(2, -1) for rank in others}
        comm.exchange(sent, received)
        for array in sent.values():
            array.fill(99)
        heard[comm.rank] = [array.tolist() for array in received.values()]

    run_in_threads(3, work)
    assert heard == {0: [[-1, -1], [-1, -1]], 1: [[1, -1], [21, -1]], 2: [[2, 2], [12, 12]]}


@pytest.mark.parametrize("culprit", [0, 2, 3])
@pytest.mark.parametrize("error", [DeviceError("lost"), ZeroDivisionError("lost"), KeyboardInterrupt("lost")])
def test_one_failure_ends_every_shard(culprit, error):
    def work(comm):
        comm.allgather(None)
        if comm.rank == culprit:
            raise error
        while True:
            comm.allgather(None)

    with pytest.raises(type(error), match="lost"):
        run_in_threads(4, work)
    assert "clarion-shard" not in [thread.name for thread in threading.enumerate()]


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"OMPI_COMM_WORLD_SIZE": "4", "OMPI_COMM_WORLD_RANK": "3"}, (3, 4)),
        ({"PMI_SIZE": "2", "PMI_RANK": "1"}, (1, 2)),
        ({"SLURM_STEP_NUM_TASKS": "8", "SLURM_PROCID": "5"}, (5, 8)),
        ({"SLURM_STEP_NUM_TASKS": "1", "SLURM_NTASKS": "8", "SLURM_PROCID": "0"}, (0, 1)),
        ({"SLURM_NTASKS": "8", "SLURM_PROCID": "0"}, (0, 1)),  # a batch script
        ({"PMI_SIZE": "2", "PMI_RANK": "1", "CLARION_MPI": "0"}, (0, 1)),
    ],
)
def test_launchers_are_recognised(variables, expected):
    with mock.patch.dict(os.environ, variables, clear=True):
        assert mpi.launched() == expected


@dataclasses.dataclass(frozen=True)
class Card:
    name: str
    kind: str = "gpu"
    platform = vendor = version = driver = "made up"


def test_devices_are_narrowed_to_those_alike(monkeypatch):
    cards = [Card("big a"), Card("small b"), Card("big c"), Card("big host", "cpu")]
    named = {None: 0, "big": 0, "1": 1, "2": 2, "cpu": 3}
    monkeypatch.delenv("CLARION_DEVICE", raising=False)
    monkeypatch.setattr(device_choice, "devices", lambda: cards)
    monkeypatch.setattr(device_choice, "choose", lambda text: cards[named[text]])
    assert device_choice.matching(None) == device_choice.listed("all", None) == cards[:3]
    assert device_choice.matching("big") == [cards[0], cards[2]]
    assert device_choice.matching("1") == [cards[1]]
    assert device_choice.listed("all", "cpu") == [cards[3]]
    assert device_choice.listed("2, cpu", None) == cards[2:]


@pytest.mark.parametrize(
    ("scene", "options", "words"),
    [
        ("lorenz", {"devices": "0,"}, "expected all, or a list"),
        ("lorenz", {"devices": "0,0", "device": "cpu"}, "cannot be given with a list"),
        ("lorenz", {"devices": "0,0", "checkpoint": "saved"}, "--checkpoint: .* no checkpoints"),
        ("lorenz", {"devices": "0,0", "resume": "saved"}, "--resume: .* no checkpoints"),
        ("lorenz", {"devices": "0,0", "particles": "2", "out": Path("%d.vtu")}, r"index: cache\.pvd"),
        ("hose", {"devices": "0,0"}, "act on each other"),
        ("julia.cl", {"devices": "0,0"}, "pixel kernel"),
    ],
)
def test_the_command_refuses_clearly(tmp_path, monkeypatch, scene, options, words):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ArgumentError, match=words):
        run(scene, **{"out": Path("movie.mp4")} | options)
    assert not list(tmp_path.iterdir())


def test_shards_with_different_jobs_are_refused(ctx, tmp_path):
    unset = dict.fromkeys(field.name for field in dataclasses.fields(Options))
    jobs = [Options(**unset | {"source": Scene("lorenz"), "frames": frames}) for frames in (1, 2)]
    with pytest.raises(ArgumentError, match="different scenes or options"):
        record_in_threads(jobs.pop, tmp_path / "movie.mp4", [ctx.device] * 2)

    for height in "12":
        (folder := tmp_path / height).mkdir()
        (folder / "a.obj").write_text(f"v 0 0 0\nv 1 0 0\nv 0 1 {height}\nf 1 2 3")
        (folder / "s.toml").write_text("emitters = [{ type = 'mesh', mesh = 'a.obj', rate = 1 }]")
        jobs.append(Options(**unset | {"source": Scene(folder / "s.toml")}))
    with pytest.raises(FileError, match=r"shard 1: .*a\.obj: it differs"):
        record_in_threads(jobs.pop, tmp_path / "movie.mp4", [ctx.device] * 2)
