"""`clarion run` with a display, and without."""

import contextlib
import signal
import subprocess
import sys
from os import environ

import numpy as np
import pytest
from PIL import Image

SCENE = """capacity = 5000
[[emitters]]
type = "ball"
rate = 20000
lifetime = 0.2
color = "{}"
"""
KERNEL = """kernel void paint(write_only image2d_t image, float time) {{
    write_imagef(image, (int2)(get_global_id(0), get_global_id(1)), (float4)({}, 1));
}}
"""
RED, GREEN, BLUE = range(3)


@pytest.fixture
def start(tmp_path):
    with contextlib.ExitStack() as stack:

        def start_one(*words, **variables):
            command = [sys.executable, "-m", "clarion", "run", *words, "--size", "320x240"]
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
            process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, env=environ | variables, **pipes))
            stack.callback(process.kill)
            return process

        yield start_one


def shows(picture, channel):
    middle = picture[90:150, 130:190].mean(axis=(0, 1))
    return middle[channel] > 20 + np.delete(middle, channel).max()


def shows_error(picture):
    return (picture[-3, 2] == (120, 16, 24)).all()


@pytest.mark.parametrize("mode", ["additive", "sprites"])
def test_frames_closes_the_window_and_nothing_is_written(start, display, tmp_path, mode):
    (tmp_path / "a.toml").write_text(SCENE.format("#ffffff") + f'[render]\nmode = "{mode}"')
    process = start("a.toml", "--frames", "5", DISPLAY=display)
    out, errors = process.communicate()
    assert (process.returncode, errors) == (0, "")
    assert "Showed 5 frames" in out and "route: " in out
    assert [file.name for file in tmp_path.iterdir()] == ["a.toml"]


@pytest.mark.parametrize(
    ("name", "text", "green", "broken", "blue", "complaint"),
    [
        ("live.toml", SCENE, "#00ff00", "greenish", "#0000ff", "live.toml: emitters[0].color"),
        ("live.cl", KERNEL, "0, 1, 0", "0, oops, 0", "0, 0, 1", "oops"),
    ],
    ids=["scene", "kernel"],
)
def test_saving_reloads_and_a_fault_is_shown_over_the_last_good_one(
    start, user, tmp_path, name, text, green, broken, blue, complaint
):
    file, user.title = tmp_path / name, "live"
    file.write_text(text.format(green))
    process = start(name, DISPLAY=user.display)
    user.until(lambda: shows(user.look(), GREEN))
    assert not shows_error(user.look())
    file.write_text(text.format(broken))
    user.until(lambda: shows_error(user.look()))
    assert shows(user.look(), GREEN)
    file.unlink()
    file.write_text(text.format(blue))
    user.until(lambda: shows(picture := user.look(), BLUE) and not shows_error(picture))
    user.press("Escape")
    assert complaint in process.communicate()[1]
    assert process.returncode == 0


def test_a_dragged_emitter_leaves_its_keyframes_and_the_camera_outlasts_a_reload(start, user, tmp_path):
    held = "position = { times = [0, 1], values = [[0, 0, 0], [0, 0, 0]] }\nradius = 0.1\n"
    text = SCENE + held.replace("{", "{{").replace("}", "}}") + "[camera]\nposition = [0, -3, 0]\ntarget = [0, 0, 0]"
    file, user.title = tmp_path / "live.toml", "live.*"
    file.write_text(text.format("#00ff00"))

    def is_at(x, y, channel):
        return shows(np.roll(user.look(), (120 - y, 160 - x), (0, 1)), channel)

    process = start("live.toml", DISPLAY=user.display)
    user.until(lambda: is_at(160, 120, GREEN))
    user.drag((160, 120), (260, 170))
    user.until(lambda: is_at(260, 170, GREEN) and not is_at(160, 120, GREEN))
    process.send_signal(signal.SIGHUP)  # as when its terminal is closed
    out, errors = process.communicate()
    assert (errors, process.returncode) == ("", 130)
    assert "live-unsaved.toml" in out and "times" not in (tmp_path / "live-unsaved.toml").read_text()

    start("live.toml", DISPLAY=user.display)
    user.until(lambda: is_at(160, 120, GREEN))
    user.drag((200, 60), (100, 60), button=3)
    user.until(lambda: is_at(60, 120, GREEN))
    file.write_text(text.format("#ff0000"))
    user.until(lambda: is_at(60, 120, RED))


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere there is always a display")
@pytest.mark.parametrize("fault", ["no display", "cannot be opened", "no OpenGL"])
def test_with_no_window_to_be_had_it_writes_a_video_and_says_why(start, request, tmp_path, fault, need):
    need(module="av")
    import av

    variables = {}
    if fault == "cannot be opened":
        variables = {"DISPLAY": "not a display"}
    elif fault == "no OpenGL":
        old_mesa = {"__GLX_VENDOR_LIBRARY_NAME": "mesa", "MESA_GL_VERSION_OVERRIDE": "2.1"}
        variables = {"DISPLAY": request.getfixturevalue("display")} | old_mesa
    process = start("lorenz", "--frames", "3", "--particles", "2k", **variables)
    out, errors = process.communicate()
    assert process.returncode == 0, errors
    assert fault in out and "lorenz.mp4" in out
    with av.open(str(tmp_path / "lorenz.mp4")) as video:
        assert len(list(video.decode(video=0))) == 3


def test_a_pixel_kernel_is_filmed_at_even_times(start, tmp_path):
    (tmp_path / "fade.cl").write_text(KERNEL.format("time, 0, 0"))
    process = start("fade.cl", "--out", "%d.png", "--frames", "3", "--fps", "5")
    assert "Wrote" in process.communicate()[0]
    for frame in range(3):
        picture = np.asarray(Image.open(tmp_path / f"{frame}.png"))
        assert picture.shape[:2] == (240, 320) and (picture[..., :3] == (51 * frame, 0, 0)).all()


def test_a_scene_names_its_sprite(start, tmp_path):
    (tmp_path / "in").mkdir()
    Image.new("RGB", (4, 4), "red").save(tmp_path / "in/dot.png")
    look = '[render]\nmode = "sprites"\nsprite = "dot.png"\nblend = "alpha"\npoint_size = 8'
    (tmp_path / "in/a.toml").write_text(SCENE.format("#ffffff") + look)
    process = start("in/a.toml", "--out", "a.png", "--frames", "10")
    errors = process.communicate()[1]
    assert process.returncode == 0, errors
    assert shows(np.asarray(Image.open(tmp_path / "a.png"))[..., :3], RED)
