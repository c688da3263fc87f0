import signal
import subprocess
import sys
import time

import av
import OpenEXR
import pytest
from PIL import Image

from clarion.cli import main

CLARION = [sys.executable, "-c", "from clarion.cli import main; main()"]
SMALL = ["--size", "97x55", "--particles", "2k"]


@pytest.fixture
def clarion(ctx, tmp_path):
    return lambda *words: subprocess.run([*CLARION, *words], cwd=tmp_path, capture_output=True, text=True)


@pytest.fixture
def in_process(ctx, tmp_path, monkeypatch, capfd):
    """The same, without the seconds that a new process takes to load the engine."""

    def run(*words):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", ["clarion", *words])
        with pytest.raises(SystemExit) as ending:
            main()
        return subprocess.CompletedProcess(words, ending.value.code, *capfd.readouterr())

    return run


def frame_count(path):
    with av.open(str(path)) as video:
        return sum(1 for _ in video.decode(video=0))


def test_without_out_it_writes_a_video_and_says_so(clarion, ctx, tmp_path):
    result = clarion("run", "lorenz", "--frames", "4", *SMALL)
    assert result.returncode == 0, result.stderr
    assert frame_count(tmp_path / "lorenz.mp4") == 4
    for part in "No --out", "lorenz.mp4", ctx.device.name, "2,000 alive of 2,000", "Step ", "Frame ":
        assert part in result.stdout
    assert "4/4" in result.stderr


@pytest.mark.long
def test_a_copied_scene_gives_the_builtin_ones_frames_and_is_not_overwritten(in_process, tmp_path):
    assert "picture" in in_process("scenes").stdout
    assert in_process("scenes", "picture", "mine").returncode == 0
    for scene, folder in ("picture", "a"), ("mine/picture.toml", "b"):
        assert in_process("run", scene, "--frames", "2", "--out", f"{folder}/%04d.png", *SMALL).returncode == 0
    assert Image.open(tmp_path / "a/0001.png").size == (97, 55)
    assert (tmp_path / "a/0001.png").read_bytes() == (tmp_path / "b/0001.png").read_bytes()

    (tmp_path / "mine/picture.toml").write_text("edited")
    assert in_process("scenes", "picture", "mine").returncode == 1
    assert (tmp_path / "mine/picture.toml").read_text() == "edited"


def channels(path):
    return {name: each.pixels for name, each in OpenEXR.File(str(path), separate_channels=True).channels().items()}


@pytest.mark.long
def test_exr_frames_have_alpha_and_velocity(in_process, tmp_path):
    (tmp_path / "s.toml").write_text("""
        fps = 10
        capacity = 1
        emitters = [{ type = "point", burst = 1, speed = 0 }]
        forces = [{ type = "gravity" }]
        appearance = { size = 1 }
        camera = { position = [0, -10, 0], target = [0, 0, 0], fov = 90 }
        render = { background = "#00000000", mode = "opaque" }
    """)
    result = in_process("run", "s.toml", "--frames", "2", "--size", "200x200", "--out", "shot/####.exr")
    assert result.returncode == 0, result.stderr
    for frame in 0, 1:
        stored, fall = channels(tmp_path / f"shot/000{frame}.exr"), 9.81 * 0.1 * (frame + 1) * 0.1
        assert (stored["A"][0, 0], stored["A"][101, 100]) == (0, 1)
        assert stored["forward.v"][101, 100] == pytest.approx(-fall * 100 / stored["Z"][101, 100], rel=0.02)


@pytest.mark.long
def test_a_traced_still_has_alpha_and_its_last_frames_velocity(in_process, tmp_path):
    (tmp_path / "s.toml").write_text("""
        fps = 10
        duration = 1
        solids = [{ type = "sphere", radius = 1, position = { times = [0, 1], values = [[-5, 0, 0], [0, 0, 0]] } }]
        camera = { position = [0, -10, 0], target = [0, 0, 0], fov = 90 }
        render = { background = "#00000000" }
    """)
    for out in "a.exr", "a.png":
        assert in_process("run", "s.toml", "--samples", "2", "--size", "64x64", "--out", out).returncode == 0
    stored, picture = channels(tmp_path / "a.exr"), Image.open(tmp_path / "a.png")
    assert (stored["A"][0, 0], stored["A"][32, 32]) == (0, 1)
    assert (picture.getpixel((0, 0))[3], picture.getpixel((32, 32))[3]) == (0, 255)
    assert stored["forward.u"][32, 32] == pytest.approx(0.5 * 32 / 9, rel=0.02)


def test_a_pixel_kernel_has_no_layers(in_process, tmp_path):
    assert "k.cl is a pixel kernel, which has none" in in_process("run", "k.cl", "--out", "a.exr").stderr


@pytest.mark.parametrize("out", ["shot2003.png", "shot%d.png", "shot2%03d.png"])
def test_frames_do_not_replace_the_scenes_own_picture(in_process, tmp_path, out):
    Image.new("RGB", (2, 2)).save(tmp_path / "shot2003.png")
    (tmp_path / "s.toml").write_text("emitters = [{ type = 'picture', picture = 'shot2003.png', rate = 1 }]")
    assert "shot2003.png is read by s.toml" in in_process("run", "s.toml", "--frames", "1", "--out", out).stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["bad.toml"], "bad.toml: emitters[0].rat: unknown key; did you mean 'rate'?"),
        (["lorenz", "--size", "big"], "--size: expected"),
        (["lorenz", "--size", "99999x2"], "--size: expected"),
        (["lorenz", "--frames", "0"], "--frames: expected"),
        (["lorenz", "--fps", "nan"], "--fps: expected"),
        (["lorenz", "--particles", "1.5"], "--particles: expected"),
        (["lorenz", "--particles", "1e12"], "--particles: expected"),
        (["huge.toml"], "huge.toml: capacity: 128,000,000,000 particles do not fit"),
    ],
)
def test_bad_input_gets_one_line_and_overwrites_nothing(in_process, tmp_path, words, message):
    (tmp_path / "bad.toml").write_text("emitters = [{ type = 'point', rat = 1 }]")
    (tmp_path / "huge.toml").write_text("[[systems]]\ncapacity = 2e9\nemitters = [{ type = 'point', rate = 1 }]\n" * 64)
    (tmp_path / "old.mp4").write_bytes(b"old")
    result = in_process("run", *words, "--out", "old.mp4")
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert message in line
    assert (tmp_path / "old.mp4").read_bytes() == b"old"
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send a child Ctrl-C")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_leaves_a_playable_video(ctx, tmp_path, number):
    command = [*CLARION, "run", "lorenz", "--frames", "10000000", "--out", "a.mp4", *SMALL]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            while not any(file.stat().st_size for file in tmp_path.iterdir()):
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.05)
            process.send_signal(number)
            process.send_signal(number)  # as launchers repeat it
            output, errors = process.communicate(timeout=60)
        finally:
            process.kill()
    assert process.returncode == 130, errors
    assert [file.name for file in tmp_path.iterdir()] == ["a.mp4"]
    assert f"a.mp4 ({frame_count(tmp_path / 'a.mp4'):,} frame" in output
