"""Runs every example, unchanged, in a real window, and looks at what it shows.

Run as a script, this file is the harness: it records an example's frames, drags the mouse, and closes the window.
"""

import ctypes
import json
import math
import os
import runpy
import shutil
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

EXAMPLES = sorted((Path(__file__).parents[1] / "examples").glob("*.py"))
FRAMES = {"gravity_moderngl": 100, "system_moderngl": 70, "gravity_pyglet": 40}  # for what takes time to unfold
FRAMES["quaternion_julia"] = 4  # slow on a CPU
DRAG_TO = {"julia_texture": "500 250", "gravity_pyglet": "640 320", "gray_scott": "420 310"}  # from (400, 300)


def lit(frame):
    return frame.max(axis=2) > 40


def changed(before, after):
    return (abs(after - before).max(axis=2) > 20).mean()


def check_gravity_moderngl(first, middle, last, output):
    # The central jet peaks at v² / 2g, which the example's shader puts on this row.
    height = 7.5**2 / (2 * 9.81)
    row = 320 * (1 - 2.8 * (0.96 * height - 0.8) / (7 - 0.28 * height))
    rows, columns = np.nonzero(lit(last))
    assert row - 45 < rows.min() < row
    assert columns.mean() == pytest.approx(480, abs=10) and np.ptp(columns) > 300
    assert lit(first).sum() < 200
    assert "sharing by the route" in output


def check_gravity_pyglet(first, middle, last, output):
    def spread(frame):
        rows, columns = np.nonzero(lit(frame))
        return np.hypot(rows - 320, columns - 480).mean()

    assert changed(first, middle) > 0.02
    assert spread(middle) == pytest.approx(spread(first), rel=0.1)  # the orbits are circles
    assert np.nonzero(lit(last))[1].mean() > np.nonzero(lit(middle))[1].mean() + 1  # drawn after the star


def check_system_moderngl(first, middle, last, output):
    assert lit(first).sum() < lit(middle).sum() < lit(last).sum()
    assert np.nonzero(lit(last))[0].mean() < np.nonzero(lit(first))[0].mean() - 10  # they rise


def saved_picture(output):
    """The photo that an example read and the one that it saved, which it names last."""
    path = Path(output.rstrip().rpartition(" to ")[2])
    pictures = [np.array(Image.open(each), float) for each in (EXAMPLES[0].parents[1] / "docs/images/lorenz.jpg", path)]
    shutil.rmtree(path.parent)
    return pictures


def check_gamma(first, middle, last, output):
    photo, corrected = saved_picture(output)
    np.testing.assert_allclose(corrected, 255 * (photo / 255) ** (1 / 2.2), atol=0.65)


def check_fft_blur(first, middle, last, output):
    photo, blurred = saved_picture(output)
    weights = np.exp(-0.5 * (np.arange(-30, 31) / 6) ** 2)
    for axis in 0, 1:  # the same Gaussian, summed directly
        photo = sum(weight * np.roll(photo, shift, axis) for shift, weight in enumerate(weights / weights.sum(), -30))
    np.testing.assert_allclose(blurred, photo, atol=0.6)


def check_mandelbrot(first, middle, last, output):
    picture = saved_picture(output)[1]
    rows, columns = np.mgrid[:640:4, :960:4]
    z = c = -0.743643887037151 + 0.13182590420533j + 0.012 / 960 * (columns + 0.5 - 480 + 1j * (320 - rows - 0.5))
    taken = np.ones(z.shape)
    for _ in range(150):  # points that escape later are too sensitive to compare floats with doubles
        taken += abs(z) < 16
        z = np.where(abs(z) < 16, z * z + c, z)
    escaped = abs(z) >= 16
    smooth = taken[escaped] + 3 - np.log2(np.log2(abs(z[escaped]) ** 2))
    expected = 255 * (0.52 + 0.48 * np.cos(0.55 * np.sqrt(smooth[:, None]) + (0.4, 1.0, 1.6)))
    assert escaped.mean() > 0.5 and np.quantile(abs(picture[::4, ::4, :3][escaped] - expected), 0.95) < 1
    assert not picture[:60, -60:, :3].any()  # this corner is in the set's main body


def check_wave_mesh(first, middle, last, output):
    assert 0.3 < lit(last).mean() < 0.7 and lit(last)[250:350, 380:580].all()
    assert last[250:350, 380:580, 1].std() > 15
    assert changed(first, last) > 0.02


def check_julia_texture(first, middle, last, output):
    np.testing.assert_array_equal(first, middle)
    rows, columns = np.mgrid[:640:4, :960:4]
    for frame, c in (first, -0.79 + 0.15j), (last, -0.69 + 0.2j):
        z = 2.3 * (columns + 0.5 - 480 + 1j * (320 - rows - 0.5)) / 640
        for _ in range(200):
            z = np.where(abs(z) < 16, z * z + c, z)
        inside, black = abs(z) < 16, frame[::4, ::4].max(axis=2) == 0
        assert (inside & black).sum() > 0.9 * (inside | black).sum() > 0


def check_gray_scott(first, middle, last, output):
    """The middle frame is 120 steps from the start. Then the mouse draws at the cell (120, 90)."""
    import cmap

    seeds = np.kron(np.random.default_rng(0).random((27, 48)) < 0.02, np.ones((8, 8)))
    u, v = 1 - seeds / 2, seeds / 4
    for _ in range(120):
        du, dv = (sum(np.roll(each, by, axis) for by in (-1, 1) for axis in (0, 1)) - 4 * each for each in (u, v))
        u, v = u + 0.2 * du - u * v * v + 0.037 * (1 - u), v + 0.1 * dv + u * v * v - 0.097 * v
    centers = np.ix_(*(((np.arange(count) + 0.5) * 10 / 3).astype(int) for count in v.shape))
    expected = 255 * cmap.Colormap("magma")(np.clip(v / 0.4, 0, 1))[..., :3]
    np.testing.assert_allclose(middle[centers][45:], expected[45:], atol=4)  # below the text and the panel
    assert not lit(middle)[295:305, 395:405].any() and lit(last)[295:305, 395:405].all()


def check_vector_add(first, middle, last, output):
    assert output.endswith(f"{3 * np.arange(1_000_000, dtype='f4')}\n")


def check_reduction(first, middle, last, output):
    assert float(output.split()[-1]) == pytest.approx(math.log(1_000_003) + np.euler_gamma, abs=2e-5)


def check_quaternion_julia(first, middle, last, output):
    copper = last[..., 0] > last[..., 2] + 40
    assert 0.02 < copper.mean() < 0.4 and np.nonzero(copper)[1].mean() == pytest.approx(480, abs=80)
    assert changed(first, last) > 0.001


def check_galaxies(first, middle, last, output):
    """tests/contract checks the physics."""
    first, last = first[180:], last[180:]  # below the text and the panel
    left, right = (half[lit(half)] for half in np.hsplit(last, 2))
    assert len(left) > 3000 and left[:, 2].mean() > left[:, 0].mean()
    assert len(right) > 3000 and right[:, 0].mean() > right[:, 2].mean()
    assert not lit(last)[:, 440:520].any() and changed(first, last) > 0.005


@pytest.mark.long
def test_the_galaxies_are_saved_and_resumed(python, display, tmp_path):
    path, times = tmp_path / "run", []
    for _ in range(2):
        result = python(__file__, EXAMPLES[0].with_name("galaxies.py"), tmp_path / "frames.npy", path, DISPLAY=display)
        assert (result.returncode, result.stderr) == (0, "")
        with zipfile.ZipFile(path) as archive:
            (system,) = json.loads(archive.read("checkpoint.json"))["systems"]
        times.append(system["run"]["time"])
    assert 0 < 1.2 * times[0] < times[1]


def test_the_quaternion_julia_set_of_zero_is_a_smooth_edged_ball_with_a_shadow(ctx):
    program = ctx.program(EXAMPLES[0].with_name("quaternion_julia.cl"))
    down = np.array([[1 / 200, 0, -0.32], [0, 1 / 200, -0.32], [0, 0, -1]])
    config = {
        "camera": {"position": (0, 0, 10), "rays": down},
        "fractal": {"c": (0, 0, 0, 0), "iterations": 20, "cut": 2, "shell": (1, 0, 0), "core": (1, 0, 0)},
        "sun": {"direction": (-0.8, 0, 0.6), "color": (0, 1, 0), "softness": 0.005},
        "floor": {"height": -1, "color": (0, 1, 0)},
        "sky": (1, 0, 0),
    }
    image = ctx.empty_image((128, 128))
    program.paint[image.size](image, config | {"samples_across": 1})
    coarse = image.read().astype(int)
    program.paint[image.size](image, config | {"samples_across": 3})
    y, x = (np.mgrid[:128, :128] - 63.5) / 200
    off_center = 10 * np.sin(np.arctan(np.hypot(x, y)))  # how near each ray comes to the origin
    ball, floor = off_center < 0.95, off_center > 1.05
    assert (coarse[ball, 0] > 60).all() and (coarse[floor, 0] < 60).all()
    off_shadow = np.linalg.norm(np.cross(np.dstack([11 * x, 11 * y, -np.ones_like(x)]), (-0.8, 0, 0.6)), axis=2)
    assert coarse[floor & (off_shadow < 0.95), 1].max() < 8 < coarse[floor & (off_shadow > 1.05), 1].min()
    softened = abs(image.read()[..., 0] - coarse[..., 0]) > 25
    assert softened.sum() > 20 and not softened[ball | floor].any()


@pytest.mark.long
@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_example(example, python, display, tmp_path, need):
    if example.stem in DRAG_TO:
        need(program="xdotool")
    if example.stem == "fft_blur" and not os.environ.get("CI"):
        pytest.importorskip("pyvkfft")
    result = python(__file__, example, tmp_path / "frames.npy", DISPLAY=display)
    assert (result.returncode, result.stderr) == (0, "")
    check = globals().get(f"check_{example.stem}")
    assert check, f"write check_{example.stem}(first, middle, last, output) in {__file__}"
    frames = np.load(tmp_path / "frames.npy").astype(int)
    check(*(frames if len(frames) else [None] * 3), result.stdout)


def read_window(width, height):
    """In raw OpenGL, which disturbs none of the example's state."""
    rgba, unsigned_byte, pixels = 0x1908, 0x1401, np.zeros((height, width, 4), "u1")
    ctypes.CDLL("libGL.so.1").glReadPixels(0, 0, width, height, rgba, unsigned_byte, pixels.ctypes)
    return pixels[::-1, :, :3]


def record(example, path):
    """Saves the first frame, the middle one and the last. Any drag comes just after the middle."""
    import glfw
    import pyglet

    total, frames, count = FRAMES.get(example.stem, 12), [], 0
    end = DRAG_TO.get(example.stem)
    drag = ["mousemove 400 300", "mousedown 1", f"mousemove {end}", "mouseup 1"] if end else []

    def is_last(size, window_id):
        nonlocal count
        count += 1
        if count in (1, total // 2, total):
            frames.append(read_window(*size))
        if count >= total // 2 and drag:
            action = drag.pop(0).replace("mousemove", f"mousemove --window {window_id}")
            subprocess.run(["xdotool", *action.split()], check=True)
            time.sleep(0.1)
        return count == total

    def swap_buffers(window, swap=glfw.swap_buffers):
        if is_last(glfw.get_framebuffer_size(window), glfw.get_x11_window(window)):
            glfw.set_window_should_close(window, True)
        swap(window)

    def flip(window):
        if is_last(window.get_framebuffer_size(), window._window):
            pyglet.clock.schedule_once(lambda _: window.dispatch_event("on_close"), 0)
        real_flip(window)

    glfw.swap_buffers = swap_buffers
    if "pyglet" in example.read_text("utf-8"):
        real_flip, pyglet.window.Window.flip = pyglet.window.Window.flip, flip
    runpy.run_path(str(example), run_name="__main__")
    np.save(path, frames)


if __name__ == "__main__":
    record(Path(sys.argv.pop(1)), sys.argv.pop(1))  # the example gets the other arguments
