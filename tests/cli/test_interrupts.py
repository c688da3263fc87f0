"""Ctrl-C and SIGTERM with `--checkpoint`, and what is refused before the first frame."""

import ctypes
import os
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import av
import pytest
from typer.testing import CliRunner

from clarion.cli import _checkpoints
from clarion.cli._app import app
from clarion.errors import ArgumentError, FileError
from clarion.particles import World
from clarion.scene import Player

SCENE = Path(__file__).parents[1] / "particles" / "fixtures" / "version1.toml"  # It has 12 frames.


@pytest.fixture(autouse=True)
def in_tmp_path(ctx, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*words, status=0, scene=SCENE):
    result = CliRunner().invoke(app, ["run", str(scene), *words], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def contents(folder):
    return {file.name: file.read_bytes() for file in Path(folder).iterdir()}


def signal_in_frame(patch, frame, *numbers):
    """Sends the signals when the systems have moved, but the player has not yet counted the frame."""
    step, advance, players = Player.step, World.advance, []

    def interrupted(*arguments, **options):
        advance(*arguments, **options)
        if players[-1].frame == frame:
            for number in numbers:
                signal.raise_signal(number)

    patch.setattr(Player, "step", lambda player, *seconds: (players.append(player), step(player, *seconds)))
    patch.setattr(World, "advance", interrupted)


@pytest.mark.long
@pytest.mark.parametrize(
    ("suffix", "mode", "number", "frame"),
    [
        ("ply", "additive", signal.SIGINT, 0),
        ("ply", "additive", signal.SIGTERM, 4),
        *(("png", "additive", signal.SIGINT, frame) for frame in (0, 4, 7, 13)),
        ("png", "points", signal.SIGTERM, 9),
    ],
)
def test_an_interrupted_run_resumes_to_the_same_files(suffix, mode, number, frame):
    Path("s.toml").write_text(f'{SCENE.read_text()}\n[render]\nmode = "{mode}"')
    run("--out", f"whole/##.{suffix}", "--frames", "24", scene="s.toml")
    words = "--out", f"parts/##.{suffix}", "--frames", "24", "--checkpoint", "saved"
    with pytest.MonkeyPatch.context() as patch:
        signal_in_frame(patch, frame, number, number)
        output = run(*words, status=130, scene="s.toml")
    assert f"after {frame + 1} of 24 frames; go on with --resume saved" in output
    assert len(contents("parts")) == frame + 1
    run(*words, "--resume", "saved", scene="s.toml")
    assert contents("parts") == contents("whole") and len(set(contents("whole").values())) > 8
    assert sorted(path.name for path in Path().iterdir()) == ["parts", "s.toml", "saved", "whole"]


def test_a_video_ends_where_its_checkpoint_does(monkeypatch):
    signal_in_frame(monkeypatch, 4, signal.SIGINT)
    run("--out", "a.mp4", "--checkpoint", "saved", status=130)
    run("--out", "b.mp4", "--resume", "saved")
    for name, count in ("a.mp4", 5), ("b.mp4", 7):
        with av.open(name) as video:
            assert len(list(video.decode())) == count


@pytest.mark.parametrize(("interval", "status", "frames"), [(0, 130, 1), (60, 0, 12)])
def test_signals_do_not_cut_a_save_short(ctx, monkeypatch, interval, status, frames):
    open_member = zipfile.ZipFile.open

    def interrupted(*arguments, **options):
        member = open_member(*arguments, **options)
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGINT:
            signal.raise_signal(number)
        return member

    monkeypatch.setattr(_checkpoints, "_INTERVAL", interval)
    monkeypatch.setattr(_checkpoints, "_REPEAT", 0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(zipfile.ZipFile, "open", lambda *a, **k: (interrupted if "w" in a else open_member)(*a, **k))
        run("--out", "parts/##.ply", "--checkpoint", "saved", status=status)
    assert World.load(ctx, "saved").time == pytest.approx(frames / 30) and len(contents("parts")) == frames
    assert not list(Path().rglob(".*"))


def test_a_later_ctrl_c_does_not_wait_for_the_frame(monkeypatch):
    run("--out", "##.ply", "--frames", "2", "--checkpoint", "saved")
    before = Path("saved").read_bytes()
    monkeypatch.setattr(_checkpoints, "_REPEAT", 0)
    signal_in_frame(monkeypatch, 4, signal.SIGINT, signal.SIGINT)
    assert "No new checkpoint" in run("--out", "##.ply", "--checkpoint", "saved", "--resume", "saved", status=130)
    assert Path("saved").read_bytes() == before


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send a child SIGTERM")
def test_a_real_run_keeps_others_out_and_saves_on_sigterm(ctx):
    words = "--frames", "10000000", "--out", "parts/%d.ply", "--checkpoint", "saved"
    command = [sys.executable, "-m", "clarion", "run", SCENE, *words]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            while not Path("parts/0.ply").exists():
                assert process.poll() is None, process.stdout.read()
                time.sleep(0.05)
            with pytest.raises(FileError, match=r"--checkpoint: saved: .*another run"):
                run("--out", "other.ply", "--checkpoint", "saved")
            with pytest.raises(FileError, match=r"\.ply: .*another run"):
                run("--out", "parts/%d.ply")
            process.terminate()
            output = process.communicate(timeout=60)[0]
        finally:
            process.kill()
    assert process.returncode == 130 and "Traceback" not in output
    assert World.load(ctx, "saved").time == pytest.approx(len(contents("parts")) / 30)


@pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux's /proc, where not even root can make a file")
@pytest.mark.parametrize(("flag", "name"), [("--checkpoint", "saved"), ("--trace", "t.json"), ("--out", "a.mp4")])
def test_an_unwritable_file_is_found_before_the_first_frame(monkeypatch, flag, name):
    monkeypatch.setattr(Player, "step", None)
    with pytest.raises(FileError, match=f"/proc/{name}: cannot be written"):
        run("--out", "a.ply", flag, f"/proc/{name}")
    assert not list(Path().iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such pipes")
def test_a_checkpoint_does_not_replace_a_pipe():
    os.mkfifo("pipe")
    with pytest.raises(FileError, match="not a regular file"):
        run("--out", "a.ply", "--checkpoint", "pipe")


@pytest.mark.parametrize("flag", ["--checkpoint", "--resume"])
def test_a_checkpoint_is_not_one_of_the_frames(flag):
    with pytest.raises(ArgumentError, match="another use"):
        run("--out", "f.##.ply", flag, "f.07.ply")


def test_a_still_is_not_reported_as_many_frames():
    assert "Wrote 50%done.ply (the last of 12 frames)." in run("--out", "50%done.ply")
    assert "Wrote d##/a.ply (12 frames)." in run("--out", "d##/a.ply")


@pytest.mark.skipif(sys.platform == "win32", reason="it calls the C library's signal()")
def test_a_signal_ends_the_run_after_a_driver_has_taken_its_handler(monkeypatch):
    signal_in_frame(monkeypatch, 4, signal.SIGTERM)
    step = Player.step

    def taking_the_handler(player, *seconds):
        if player.frame == 1:
            ctypes.CDLL(None).signal(signal.SIGTERM, ctypes.c_void_p(signal.SIG_IGN))
        step(player, *seconds)

    monkeypatch.setattr(Player, "step", taking_the_handler)
    assert "Interrupted; wrote" in run("--out", "##.ply", status=130)
