"""Arrays in a real window, and a program's own sliders."""

import sys
import time

import numpy as np
import pytest

import clarion
from clarion import particles, render

GAIN = """// slider gain = 0.25 from 0 to 1
kernel void flat(write_only image2d_t out, float gain) {
    write_imagef(out, (int2)(get_global_id(0), get_global_id(1)), (float4)(gain, 0, 0, 1));
}"""


def magnified(cells, factor):
    return cells.repeat(factor, 0).repeat(factor, 1)


def test_a_picture_keeps_its_proportions_its_cells_and_its_alpha(open_window, ctx):
    window = open_window((200, 120), look=render.Look(background="#102030"))
    frames, rng = iter(window), np.random.default_rng(0)

    def shown(*arguments, **options):
        next(frames)
        window.show(*arguments, **options)
        return window.read()[..., :3]

    tall = rng.integers(0, 256, (6, 4), "u1")
    for picture in tall, window.context.buffer(tall), ctx.image(tall):
        found = shown(picture, "gray", (0, 255))
        np.testing.assert_array_equal(found[:, 60:140, 1], magnified(tall, 20))
        assert (found[:, :60] == (16, 32, 48)).all() and (found[:, 140:] == (16, 32, 48)).all()
    np.testing.assert_array_equal(shown(tall, "gray", (0, 255), stretch=True)[..., 0], tall.repeat(20, 0).repeat(50, 1))
    large = rng.integers(0, 256, (120, 600, 3), "u1")
    np.testing.assert_allclose(shown(large)[40:80], large.reshape(40, 3, 200, 3, 3).mean((1, 3)), atol=1)

    colors = rng.integers(0, 256, (3, 5, 4), "u1")
    rgb, alpha = np.split(magnified(colors, 40), [3], axis=2)
    board = np.where((np.indices((120, 200)) // 8).sum(0) % 2, 51, 31)[..., None]
    over_board = board + (rgb - board) * (alpha / 255)
    np.testing.assert_allclose(shown(colors), over_board, atol=1)
    np.testing.assert_array_equal(shown(colors, alpha=False), rgb)
    np.testing.assert_allclose(shown(window.context.buffer(colors), alpha=True), over_board, atol=1)

    # A finished frame is stretched smoothly, whatever its alpha.
    frame = np.array([[[0, 0, 0, 0], [200, 200, 200, 0]]], "u1")
    texture = window.gl.texture((2, 1), 4, frame.tobytes())
    texture.repeat_x = False
    for picture in window.context.buffer(frame), texture:
        np.testing.assert_allclose(
            shown(picture)[0, :, 0], np.interp(np.arange(200) + 0.5, (50, 150), (0, 200)), atol=2
        )
        assert shown(picture, stretch=False)[[0, 60], 101, 0].tolist() == [16, 200]


@pytest.mark.long
def test_a_transparent_background_is_a_checkerboard(open_window):
    window = open_window((160, 120), look=render.Look(background="#00000000"), frames=2)
    window.camera.zoom = 0.3
    ball = particles.BallEmitter(burst=5000, color="#00ff00", lifetime=9)
    system = particles.System(window.context, 5000, emitters=[ball])
    for frame in window:
        window.look.mode = ["opaque", "points"][frame]
        window.draw(system, advance=0.1)
        picture = window.read().astype(int)
        assert picture[0, [0, 8, 16], :3].tolist() == [[31] * 3, [51] * 3, [31] * 3]
        assert (picture[..., 1] - picture[..., 0]).max() > 60


@pytest.mark.long
def test_the_mouse_moves_sliders_and_points_at_cells(open_window, user, imgui, tmp_path):
    window = open_window((700, 300))
    (tmp_path / "flat.cl").write_text(GAIN)
    kernel, frames, values = render.PixelKernel(window.context, tmp_path / "flat.cl"), iter(window), {}

    def frame(paint=lambda: window.paint(kernel)):
        time.sleep(0.01)
        next(frames)
        values.update(feed=window.slider("feed", 0.055, 0, 0.1), on=window.slider("on", False))
        values.update(n=window.slider("n", 2, 1, 5), tint=window.slider("tint", "#ff0000"))
        values.update(at=window.slider("at", (1.0, 2.0)), grid=window.slider("grid", (1, 2, 3), 1, 2000))
        paint()

    def click(x, row):
        user.move(x, 73 + 23 * row)
        for action in "mousedown", "mouseup":
            frame(), frame()
            user.xdotool(action, 1)
        frame(), frame()

    for _ in range(3):
        frame()
    untouched = {"feed": 0.055, "on": False, "n": 2, "tint": (1, 0, 0), "at": (1, 2), "grid": (1, 2, 3)}
    assert values == untouched and window.read()[200, 9, 0] == 64
    for x, row in (560, 0), (380, 1), (560, 2), (560, 6):
        click(x, row)
    assert values == untouched | {"feed": 0.1, "on": True, "n": 5} and window.read()[200, 9, 0] == 255

    kernel.path.write_text("oops")
    user.until(lambda: window.error, frame)
    kernel.path.write_text(GAIN.replace("gain, 0, 0", "0, gain, 0"))
    user.until(lambda: window.error is None, frame)
    assert window.read()[200, 9].tolist() == [0, 255, 0, 255]

    other, small = render.PixelKernel(window.context, kernel.path), window.context.empty_image((4, 4))
    frame(lambda: other.draw(small))
    assert [*window._interface.sliders][6:] == [other.sliders["gain"]]

    user.move(215, 255)
    user.xdotool("mousedown", 1)
    user.until(lambda: window.mouse[2], lambda: frame(lambda: window.show(np.zeros((30, 40), "u1"))))
    assert window.mouse_cell == (6.55, 25.55, True)
    user.xdotool("mouseup", 1)


def test_without_the_extra_sliders_keep_their_defaults_and_say_why(open_window, monkeypatch, recwarn):
    monkeypatch.setitem(sys.modules, "imgui_bundle", None)
    window = open_window(frames=3)
    assert [window.slider("feed", 0.055, 0, 0.1) for _ in window] == [0.055] * 3
    (warning,) = (each for each in recwarn if each.category is clarion.ClarionWarning)
    assert "clarion[ui]" in str(warning.message) and warning.filename == __file__
