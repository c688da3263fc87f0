"""A real window, worked through the X server."""

import math
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from clarion import particles, render


class Show:
    """A still green ball of particles, in a window whose frames the test turns."""

    def __init__(self, window):
        self.window, self._frames = window, iter(window)
        window.look.mode = "opaque"  # whose exposure does not drift
        self.emitter = particles.BallEmitter(radius=0.25, rate=50_000, lifetime=0.05, color="#00ff00")
        self.system = particles.System(window.context, 10_000, emitters=[self.emitter])
        self.settle()

    def frame(self):
        next(self._frames)
        self.window.draw(self.system)

    def settle(self, frames=12):
        for _ in range(frames):
            time.sleep(0.01)
            self.frame()


def ball(picture):
    """The column and row of the green ball's middle, and its spread."""
    rows, columns = np.nonzero(picture[..., 1].astype(int) - picture[..., 0] > 30)
    return columns.mean(), rows.mean(), rows.std()


def fixed_camera():
    return render.Camera(position=(0, -3, 0), target=(0, 0, 0))


@pytest.mark.parametrize("camera", [render.Camera, fixed_camera])
def test_orbit_pan_zoom_and_back(open_window, user, camera):
    window = open_window(camera=camera())
    window.camera.zoom = 0.5
    show = Show(window)
    user.press("Tab")  # the text would cover part of the ball
    show.settle()

    def angles():
        x, y, z = np.subtract(window.view.position, window.view.target)
        return np.degrees([math.atan2(x, -y), math.atan2(z, math.hypot(x, y))])

    start, (x, y, _) = angles(), ball(user.look())
    user.drag((40, 60), (80, 80))
    show.settle()
    np.testing.assert_allclose(angles() - start, (-30, 15), atol=0.01)

    user.drag((40, 60), (70, 45), button=3)
    show.settle()
    np.testing.assert_allclose(ball(user.look())[:2], (x + 30, y - 15), atol=4)

    spread = ball(user.look())[2]
    user.xdotool("click", "--repeat", 3, "--delay", 5, 4)
    show.settle()
    assert window.camera.zoom == pytest.approx(0.5 * 1.12**3)
    assert ball(user.look())[2] == pytest.approx(spread * 1.12**3, rel=0.12)

    user.press("c")
    show.settle()
    np.testing.assert_allclose(angles(), start, atol=0.01)
    np.testing.assert_allclose(ball(user.look())[:2], (x, y), atol=4)


@pytest.mark.parametrize("density", [1, 2])
def test_a_dragged_emitter_stays_under_the_pointer(open_window, user, monkeypatch, density):
    if density == 2:  # as on macOS, a point of the pointer is two pixels
        monkeypatch.setattr("glfw.get_window_size", lambda handle: (400, 120))
        monkeypatch.setattr("glfw.get_window_content_scale", lambda handle: (2.0, 2.0))
    show = Show(open_window((800, 240), camera=fixed_camera()))
    user.drag((400 / density, 120 / density), (480 / density, 160 / density))
    show.settle(20)
    picture = user.look()
    np.testing.assert_allclose(ball(picture)[:2], (480, 160), atol=6)
    metres_per_pixel = 3 * math.tan(math.radians(35 / 2)) / 120
    np.testing.assert_allclose(show.emitter.position, np.array([80, 0, -40]) * metres_per_pixel, atol=1e-6)
    assert show.window.mouse == (480, 160, False)


def test_pause_step_reset_screenshot_and_close(open_window, user):
    show = Show(open_window(camera=fixed_camera()))
    window, system = show.window, show.system
    user.press("space")
    user.until(lambda: window.paused, show.frame)
    paused_at = system.time
    user.until(lambda: f"{system.count:,} particles" in window.status, show.frame)
    assert system.time == paused_at > 0 and "paused" in window.status

    user.press("Right", "Right")
    show.settle()
    assert system.time == pytest.approx(paused_at + 2 / 60)

    assert user.look()[:24].max() > 200  # the status text
    user.press("Tab", "s", "s")
    show.settle()
    saved = np.asarray(Image.open("under-test-001.png"))
    np.testing.assert_array_equal(saved[:140], user.look()[:140])  # above the notice that it was saved
    first = Path("under-test-001.png").read_bytes()

    user.press("r")
    show.settle()
    assert system.time == window.time == system.count == 0
    user.press("s")
    show.settle()
    assert Path("under-test-001.png").read_bytes() == first != sorted(Path().glob("*.png"))[-1].read_bytes()

    user.press("Escape")
    with pytest.raises(StopIteration):
        show.settle(1000)


def test_resizing_keeps_the_picture_whole(open_window, user):
    show = Show(open_window(camera=fixed_camera()))
    user.press("Tab")
    for size in (501, 333), (97, 260), (640, 200):
        user.resize(*size)
        user.until(lambda size=size: show.window.size == size, show.frame)
        show.settle(4)
        np.testing.assert_allclose(ball(user.look())[:2], np.divide(size, 2), atol=4)
        np.testing.assert_allclose(ball(show.window.read())[:2], np.divide(size, 2), atol=4)


def test_a_slider_changes_its_setting_and_not_the_camera(open_window, user, imgui):
    show = Show(open_window((900, 500), camera=fixed_camera()))
    user.click(700, 97)  # unfolds the emitter
    show.settle()
    user.move(600, 120)  # its position's x
    user.xdotool("mousedown", 1, "mousemove_relative", 290, 0)
    show.settle()
    user.xdotool("mouseup", 1)
    show.settle()
    assert show.emitter.position == (10, 0, 0)
    user.move(600, 120)
    for words in ("keydown", "ctrl", "click", 1), ("keyup", "ctrl"), ("type", "0.25"), ("key", "Return"):
        user.xdotool(*words)
        show.settle()
    assert show.emitter.position == (0.25, 0, 0)
    assert show.window.camera.position == (0, -3, 0)


def test_without_the_extra_there_is_text_but_no_panel(open_window, user, monkeypatch):
    monkeypatch.setitem(sys.modules, "imgui_bundle", None)
    show = Show(open_window((900, 500), camera=fixed_camera()))
    show.window.error = "a fault\n\nof three lines"
    show.settle()
    picture = user.look()
    assert picture[:24, :300].max() > 200
    assert (picture[-3, 2] == (120, 16, 24)).all()
    assert picture[40:300, 600:].max() < 30


def test_every_kind_of_record_has_widgets(open_window, imgui):
    from clarion.records import kinds, settings
    from clarion.render._window.sliders import edit

    show = Show(open_window((900, 500)))
    records = [render.Look(), fixed_camera(), particles.Appearance(colors=["#ff0000", "#0000ff"])]
    records.append(particles.CustomForce("k * v + w", {"k": 1.0, "w": (0, 0, 1)}))
    for family in particles.Model, particles.Emitter, particles.Force, particles.Collider:
        records += [cls() for cls in kinds(family).values() if not any(f.required for f in settings(cls).values())]
    show.window._interface.panel._begin_frame(900, 500)
    for index, record in enumerate(records):
        imgui.begin(str(index))
        top = imgui.get_cursor_pos_y()
        edit(record, lambda *change: pytest.fail(f"untouched, yet changed: {change}"), [])
        sliding = [name for name, field in settings(type(record)).items() if field.live and field.span]
        rows = sum(getattr(record, name) not in (None, ()) for name in sliding)
        assert imgui.get_cursor_pos_y() - top >= rows * imgui.get_frame_height(), record
        imgui.end()
    imgui.end_frame()


def test_a_rules_numbers_and_a_forces_region_have_sliders(open_window, imgui, monkeypatch):
    from clarion.render._window.sliders import edit
    from clarion.render.editable import titled

    window = open_window((900, 500))
    rule = particles.Rule(parameters={"k": 0.1, "other": 0.1, "table": np.arange(9.0)})
    force = particles.Gravity(within=particles.Region())
    lists = {"emitters": [], "colliders": [], "forces": [force], "rules": [rule]}
    system = SimpleNamespace(model=particles.Ballistic(), appearance=particles.Appearance(), attributes=(), **lists)
    table = rule.parameters["table"]
    for widget in "drag_float", "slider_float":  # as if the user had moved two of them to 2
        monkeypatch.setattr(imgui, widget, lambda label, *_, **__: (label in ("k", "falloff"), 2.0))
    window._interface.panel._begin_frame(900, 500)
    imgui.begin("all")
    assert titled([system] * 2, [None, "sparks"])["2 sparks, rule 1: particle"] is rule
    for record in titled([system], ()).values():
        edit(record, setattr, [system])
    imgui.end()
    imgui.end_frame()
    assert (rule.parameters["k"], rule.parameters["other"], force.within.falloff) == (2, 0.1, 2)
    assert rule.parameters["table"] is table
