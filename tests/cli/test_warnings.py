"""The command prints each warning as one plain line, once."""

import os
import subprocess
import sys
import warnings
from pathlib import Path
from types import SimpleNamespace

import pytest

from clarion import ClarionWarning
from clarion.cli import main
from clarion.scene import Player, Scene, builtin_scenes
from clarion.scene._playback.native_code import warn_of_native_code

SCENE = Path(__file__).parents[1] / "particles" / "fixtures" / "version1.toml"
POOL = 'capacity = 9\nemitters = [{ type = "ball", pool = 9 }]\n'
OWN_FORCE = POOL + 'forces = [{ type = "custom", source = "-p" }]'
OWN_FLOW = POOL + 'model = { type = "flow", source = "-p" }'


@pytest.fixture
def clarion(ctx, tmp_path, monkeypatch, capfd):
    """Gives the status, and the lines of stderr but for the progress bar."""

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["clarion", *map(str, words)])
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code, [line for line in capfd.readouterr().err.splitlines() if "Frames" not in line]

    monkeypatch.chdir(tmp_path)
    return run


def warn_in(monkeypatch, owner, name, message):
    function = getattr(owner, name)

    def warning(*arguments, **options):
        warnings.warn(message, ClarionWarning, stacklevel=1)
        return function(*arguments, **options)

    monkeypatch.setattr(owner, name, warning)


def test_a_warning_is_one_line_once_from_loading_to_the_last_frame(clarion, monkeypatch):
    warn_in(monkeypatch, Scene, "__init__", "100% [odd]\n  mesh")
    warn_in(monkeypatch, Player, "step", "too fast")
    lines = ["clarion: warning: 100% [odd] mesh", "clarion: warning: too fast"]
    for _ in range(2):
        assert clarion("run", SCENE, "--out", "a.ply") == (0, lines)
    warnings.simplefilter("ignore", ClarionWarning)
    assert clarion("run", SCENE, "--out", "a.ply") == (0, [])
    warnings.simplefilter("error", ClarionWarning)
    assert clarion("run", SCENE, "--out", "a.ply") == (1, ["clarion: 100% [odd]"])


def test_other_commands_print_warnings_alike(clarion, monkeypatch):
    warn_in(monkeypatch, Path, "rglob", "odd folder")
    assert clarion("scenes") == (0, ["clarion: warning: odd folder"])


EACH_RANK_WARNS = """
import warnings
from clarion import ClarionWarning
from clarion.cli import main
from clarion.distributed.player import ShardPlayer

def step(player, step=ShardPlayer.step):
    for message in "from all", f"from rank {player.comm.rank}":
        warnings.warn(message, ClarionWarning)
    step(player)

ShardPlayer.step = step
main()
"""


def test_ranks_print_a_warning_once_between_them(need, tmp_path):
    need(program="mpirun")
    need(module="mpi4py")
    settings = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1", "HWLOC_COMPONENTS": "-opencl"}
    settings |= {"OMPI_MCA_rmaps_base_oversubscribe": "1", "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,tcp"}
    settings |= {"OMPI_MCA_btl_tcp_if_include": "127.0.0.0/8"}
    command = ["mpirun", "-n", "2", sys.executable, "-c", EACH_RANK_WARNS, "run", SCENE, "-o", tmp_path / "d##/a.ply"]
    result = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True, timeout=200)
    assert result.returncode == 0, result.stderr
    lines = [line for line in result.stderr.splitlines() if line.startswith("clarion:")]
    assert lines == [f"clarion: warning: from {who}" for who in ("all", "rank 0", "rank 1")]
    assert sorted(path.name for path in tmp_path.iterdir()) == [f"d{frame:02}" for frame in range(12)]


@pytest.mark.parametrize(
    ("text", "kind", "count"),
    [
        (OWN_FORCE, "cpu", 1),
        (OWN_FLOW, "cpu", 1),
        (f"[[systems]]\n{POOL}\n[[systems]]\n{OWN_FORCE}\n[[systems]]\n{OWN_FLOW}", "cpu", 1),
        (OWN_FORCE, "gpu", 0),
        (POOL + 'model = { type = "lorenz" }', "cpu", 0),
    ],
)
def test_only_a_scenes_own_code_on_a_cpu_is_warned_of(tmp_path, recwarn, text, kind, count):
    (tmp_path / "s.toml").write_text(text)
    warn_of_native_code(Scene(tmp_path / "s.toml"), SimpleNamespace(kind=kind))
    assert [warning.category for warning in recwarn] == [ClarionWarning] * count


def test_the_code_of_builtin_scenes_is_trusted(recwarn):
    for name in builtin_scenes():
        warn_of_native_code(Scene(name), SimpleNamespace(kind="cpu"))
    assert not recwarn


@pytest.mark.parametrize("name", ["k.cl"])
def test_a_run_says_that_a_files_code_is_native(clarion, ctx, name):
    Path("s.toml").write_text(OWN_FORCE)
    Path("k.cl").write_text("kernel void k(write_only image2d_t image) {}")
    status, lines = clarion("run", name, "--frames", 2, "--out", "a.png" if name == "k.cl" else "a.ply")
    assert status == 0 and len(lines) == (ctx.device.kind == "cpu")
    assert all(line.startswith(f"clarion: warning: {name} has its own OpenCL C") for line in lines)
