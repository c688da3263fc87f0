from pathlib import Path

import pytest
from typer.testing import CliRunner

from clarion.cli._app import app
from clarion.errors import ArgumentError
from clarion.scene import PointCloud
from clarion.scene._playback import system_builder

SCENE = Path(__file__).parents[1] / "particles" / "fixtures" / "version1.toml"


def run(*words):
    result = CliRunner().invoke(app, ["run", str(SCENE), *words], catch_exceptions=False)
    assert result.exit_code == 0, result.output


@pytest.mark.long
@pytest.mark.parametrize("suffix", ["ply", "png"])
def test_a_resumed_run_writes_the_remaining_frames(tmp_path, monkeypatch, suffix):
    monkeypatch.chdir(tmp_path)
    run("--out", f"whole/%02d.{suffix}")
    run("--out", f"parts/%02d.{suffix}", "--frames", "5", "--checkpoint", "new/folders/saved")
    run("--out", f"parts/%02d.{suffix}", "--resume", "new/folders/saved")
    whole, parts = (  # a PLY's header has the time of writing
        [file.read_bytes().split(b"end_header")[-1] for file in sorted(Path(name).iterdir())]
        for name in ("whole", "parts")
    )
    assert len(whole) == len(parts) == 12
    assert parts == whole


def test_a_resumed_run_keeps_its_count_though_the_device_now_seems_slower(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("s.toml").write_text('capacity = 100\ngpu_capacity = 900\nemitters = [{ type = "ball", pool = 100 }]')
    for count, words in (300, "--frames 1 --checkpoint saved"), (200, "--frames 2 --resume saved"):
        monkeypatch.setattr(system_builder, "default_capacities", lambda plans, device, count=count: [count])
        CliRunner().invoke(app, f"run s.toml --out %d.ply {words}".split(), catch_exceptions=False)
    assert len(PointCloud.load("1.ply")) == 300


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--checkpoint", "saved"], "needs --out"),
        (["--out", "a.png", "--checkpoint", "a.png"], "another use"),
        (["--out", "old.mp4", "--resume", "saved"], "would replace"),
        (["--out", "a.ply", "--frames", "6", "--resume", str(SCENE.with_suffix(".checkpoint"))], "6 frames already"),
    ],
)
def test_what_cannot_work_is_refused(tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(tmp_path)
    Path("old.mp4").touch()
    with pytest.raises(ArgumentError, match=message):
        run(*words)
