"""The command itself: two real MPI ranks on loopback, and two of PoCL's devices in one process."""

import os
import subprocess
import sys

import av
import numpy as np
import pytest
from PIL import Image

from clarion.scene import Player

# For Open MPI; others ignore them.
SETTINGS = {
    "HWLOC_COMPONENTS": "-opencl",  # see docs/scaling.md
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,tcp",
    "OMPI_MCA_btl_tcp_if_include": "127.0.0.0/8",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
}

# `clarion`, with something done to rank 1 before its fourth frame. In the second, its handler is taken, as by LLVM.
TROUBLED = """
import ctypes, signal
from clarion import DeviceError
from clarion.cli import main
from clarion.distributed.player import ShardPlayer

def step(player, step=ShardPlayer.step):
    if player.frame == 1:
        ctypes.CDLL(None).signal(signal.SIGTERM, ctypes.c_void_p(signal.SIG_IGN))
    if (player.comm.rank, player.frame) == (1, 3):
        {trouble}
    step(player)

ShardPlayer.step = step
main()
"""


@pytest.fixture
def mpirun(need, tmp_path):
    need(program="mpirun")
    need(module="mpi4py")

    def run(*words):
        command = ["mpirun", *map(str, words)]
        return subprocess.run(
            command, env=os.environ | SETTINGS, cwd=tmp_path, capture_output=True, text=True, timeout=200
        )

    return run


def complaints(result):
    assert result.returncode and "Traceback" not in result.stderr
    return [line for line in result.stderr.splitlines() if line.startswith("clarion:")]


def assert_is_the_picture(path, player):
    *_, picture = player.frames(8)
    np.testing.assert_array_equal(np.array(Image.open(path).convert("RGBA")), picture)


@pytest.mark.long
def test_two_ranks_make_the_picture_of_one_device(ctx, mpirun, scenes, load, tmp_path):
    result = mpirun("-n", 2, sys.executable, "-m", "clarion", "run", scenes["flows"], "--frames", 8, "--out", "a.png")
    assert result.returncode == 0, result.stderr
    assert f"2 shards on {ctx.device.name}" in result.stdout
    player = Player(ctx, load("flows"))
    assert_is_the_picture(tmp_path / "a.png", player)
    assert result.stdout.count(f"Particles  {sum(system.count for system in player.systems):,} alive") == 1
    assert result.stdout.count("Wrote") == 1


def test_an_error_on_one_rank_ends_the_job(mpirun, scenes, tmp_path):
    (tmp_path / "a.mp4").write_text("earlier")
    script = TROUBLED.format(trouble="raise DeviceError('the device is lost')")
    [complaint] = complaints(mpirun("-n", 2, sys.executable, "-c", script, "run", scenes["small"], "--out", "a.mp4"))
    assert complaint.startswith("clarion: rank 1 on ") and complaint.endswith(": the device is lost")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_signal_to_one_rank_keeps_the_frames_so_far(mpirun, scenes, tmp_path):
    script = TROUBLED.format(trouble="signal.raise_signal(signal.SIGTERM)")
    result = mpirun("-n", 2, sys.executable, "-c", script, "run", scenes["small"])
    assert result.returncode == 130
    assert "a window needs one device" in result.stdout and result.stdout.count("Interrupted; wrote small.mp4") == 1
    with av.open(tmp_path / "small.mp4") as video:
        assert len(list(video.decode())) in (2, 3)


@pytest.mark.parametrize(
    ("first", "second", "words"),
    [
        (["flock"], ["flock"], "act on each other"),
        (["lorenz"], ["lorenz", "--device", "nonesuch"], "no OpenCL device matches"),
    ],
)
def test_a_fault_at_the_start_is_told_once(mpirun, first, second, words):
    command = "-n", 1, sys.executable, "-m", "clarion", "run"
    [complaint] = complaints(mpirun(*command, *first, ":", *command, *second))
    assert words in complaint


def test_ranks_without_mpi4py_do_not_run_as_copies(mpirun, tmp_path):
    script = "import sys; sys.modules['mpi4py'] = None; from clarion.cli import main; main()"
    [complaint] = complaints(mpirun("-n", 2, sys.executable, "-c", script, "run", "lorenz"))
    assert 'pip install "clarion[mpi]"' in complaint and not list(tmp_path.iterdir())


def test_all_devices_in_one_process_need_no_mpi(ctx, python, scenes, load, tmp_path):
    if ctx.device.platform != "Portable Computing Language":
        pytest.skip("only PoCL can be made to present two devices")
    script = "import sys; sys.modules['mpi4py'] = None; from clarion.cli import main; main()"
    words = "run", scenes["flows"], "--frames", 8, "--devices", "all", "--out", tmp_path / "a.png"
    one_task = {"SLURM_STEP_NUM_TASKS": "1", "SLURM_PROCID": "0"}
    result = python("-c", script, *words, POCL_DEVICES="pthread pthread", **one_task)
    assert "2 shards on" in result.stdout, result.stderr
    assert_is_the_picture(tmp_path / "a.png", Player(ctx, load("flows")))
