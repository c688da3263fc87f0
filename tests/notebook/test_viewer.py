"""The viewer without a browser: the tests send its widgets what a browser would."""

import io
import sys

import ipywidgets
import numpy as np
import pytest
from PIL import Image

import clarion
from clarion import notebook, particles, render
from clarion.notebook import _cells
from clarion.scene import Player, Scene

SIZE = 160, 90
SCENE = """
capacity = 2000
emitters = [{ type = "cone", rate = 2000, speed = 6, lifetime = 1 }]
forces = [{ type = "gravity" }]
"""


@pytest.fixture(autouse=True)
def close_viewers():
    yield
    for viewer in list(_cells._viewers):
        viewer.close()


def spray(ctx):
    emitter = particles.ConeEmitter(rate=2000, speed=6, lifetime=1)
    return particles.System(ctx, 2000, emitters=[emitter], forces=[particles.Gravity()])


def decoded(shown):
    return np.array(Image.open(io.BytesIO(shown._repr_png_())))


def frame(viewer):
    """Draws as the browser's request does. Returns whether the viewer asked for another frame."""
    canvas = viewer._page.canvas
    canvas._rfb_draw_requested = False
    canvas.get_frame()
    return canvas._rfb_draw_requested


def rows(viewer, title):
    viewer._panel._title.value = title
    return {row.children[0].value: row.children[1:] for row in viewer._panel._rows.children}


def drag(viewer, across, modifiers=()):
    """The last move comes after the release, as it may from a browser."""
    for kind, part in ("down", 0), ("move", 0.5), ("up", 1), ("move", 1):
        buttons = {"button": 1, "buttons": () if kind == "up" else (1,), "modifiers": modifiers}
        viewer._page.canvas.handle_event({"type": f"pointer_{kind}", "x": 40 + part * across, "y": 45, **buttons})


def message(viewer):
    return viewer._page._message.value


def test_a_system_plays_as_a_renderer_draws_it(ctx):
    viewer, splatter, twin = notebook.play(spray(ctx), SIZE), render.Splatter(ctx, SIZE), spray(ctx)
    viewer.step(0.5)
    for seconds in [0] + [1 / 60] * 30:
        splatter.draw(twin, seconds)
    assert viewer.read().max() > 100 and viewer.time == pytest.approx(0.5)
    np.testing.assert_array_equal(viewer.read(), splatter.read()[..., :3])
    np.testing.assert_array_equal(decoded(splatter), splatter.read())

    assert frame(viewer) and viewer.systems[0].time > 0.5
    viewer._page.pause.click()
    time = viewer.systems[0].time
    assert not all(frame(viewer) for _ in range(201)) and viewer.systems[0].time == time
    viewer._page.restart.click()
    assert (viewer.time, viewer.systems[0].count, viewer.paused) == (0, 0, True)


def test_the_mouse_moves_the_camera(ctx):
    camera = render.Camera(azimuth=10)
    viewer = notebook.play([spray(ctx)], SIZE, camera=camera)
    drag(viewer, 20)
    viewer._page.canvas.handle_event({"type": "wheel", "x": 0, "y": 0, "dy": -200, "buttons": ()})
    assert (camera.azimuth, camera.zoom, camera.position) == (10 - 20 / 90 * 180, pytest.approx(1.12**2), None)
    drag(viewer, 20, ["Shift"])
    assert camera.position is not None
    viewer._page.home.click()
    assert (camera.azimuth, camera.zoom, camera.position) == (10, 1, None)


def test_sliders_and_records_follow_each_other(ctx):
    system = spray(ctx)
    viewer, (emitter,) = notebook.play(particles.World([system]), SIZE), system.emitters
    settings = repr(viewer.records)
    for title in viewer._panel._title.options:
        assert rows(viewer, title)
    assert repr(viewer.records) == settings
    assert rows(viewer, "render")["mode"][0].options == ("additive", "opaque", "darts", "surface", "grains")

    controls = rows(viewer, "emitter 1: cone")
    controls["rate"][0].value = 500
    controls["position z"][0].value = 3
    controls["color"][1].value = 0.5
    controls["color"][0].value = "#ff0000"
    assert (emitter.rate, emitter.position, emitter.color) == (500, (0, 0, 3), (1, 0, 0, 0.5))
    emitter.speed, emitter.color = 1e3, (0.123, 0, 0)
    viewer.step(0)
    assert (controls["speed"][0].value, emitter.speed, emitter.color[0]) == (1e3, 1e3, 0.123)

    controls["color"][1].value = 7
    assert "ConeEmitter.color" in message(viewer)
    viewer.step(0)
    assert controls["color"][1].value == 1
    emitter.lifetime = np.inf
    viewer.step(0)
    rows(viewer, "emitter 1: cone")["lifetime"][0].value = "<b>"
    assert "&lt;b&gt;" in message(viewer)
    rows(viewer, "emitter 1: cone")["lifetime"][0].value = "2"
    assert emitter.lifetime == 2 and not message(viewer)


def test_an_error_is_shown_until_it_is_mended(ctx):
    look = render.Look()
    viewer = notebook.play(spray(ctx), SIZE, look=look)
    look.mode = "spheres"
    assert not frame(viewer) and "needs OpenGL" in viewer.error and "needs OpenGL" in message(viewer)
    look.mode = "additive"
    assert frame(viewer) and viewer.error is None and not message(viewer)


def test_a_scene_plays_without_opengl_and_a_slider_ends_keyframes(ctx, tmp_path):
    path = tmp_path / "s.toml"
    path.write_text(f"{SCENE}render = {{ mode = 'sprites' }}\ncamera.fov = {{ times = [0, 1], values = [30, 60] }}")
    viewer = notebook.play(path, SIZE, context=ctx, particles=1000)
    assert "needs OpenGL" in message(viewer) and viewer.error is None
    viewer.step(0.5)
    (fov,) = rows(viewer, "camera")["fov"]
    assert fov.value == pytest.approx(45) and viewer.systems[0].capacity == 1000 and viewer.read().max() > 100
    viewer.step(0.1)
    fov.value = 45 + fov.step / 2  # a browser's late echo
    viewer.step(0.1)
    assert viewer.records["camera"].fov == pytest.approx(51)
    fov.value = 20
    viewer.step(0.1)
    assert viewer.records["camera"].fov == 20

    path.write_text(SCENE)
    player = Player(ctx, Scene(path), size=SIZE)
    player.step(0.3)
    np.testing.assert_array_equal(decoded(player), player.read())
    assert Player(ctx, Scene(path), draw=False)._repr_png_() is None


def test_closing_frees_buffers_and_widgets(ctx):
    def held():
        return ctx.live_objects().get("Buffer", 0), len(ipywidgets.widget._instances)

    notebook.play(spray(ctx), SIZE).close()  # fills the context's caches
    before, viewer = held(), notebook.play(spray(ctx), SIZE)
    rows(viewer, "camera")
    assert held()[0] > before[0]
    viewer.close()
    assert held() == before
    with pytest.raises(clarion.ArgumentError, match="closed"):
        viewer.step()


def test_a_pixel_kernel_gets_the_mouse_and_its_sliders(ctx):
    program = ctx.program("""
        // slider blue = 0.2 from 0 to 1
        kernel void paint(write_only image2d_t picture, float2 mouse, float blue) {
            write_imagef(picture, (int2)(get_global_id(0), get_global_id(1)), (float4)(mouse / 255, blue, 1));
        }""")
    kernel = render.PixelKernel(ctx, program.paint)
    viewer = notebook.play(kernel, SIZE)
    assert viewer.read()[0, 0].tolist() == [80, 45, 51]
    rows(viewer, "sliders")["blue"][0].value = 1
    drag(viewer, 10)
    frame(viewer)
    assert viewer.read()[0, 0].tolist() == [50, 45, 255] == decoded(kernel)[0, 0, :3].tolist()
    assert notebook.play(program.paint, SIZE).read()[0, 0, 2] == 51
    assert decoded(render.PixelKernel(ctx, program.paint))[0, 0].tolist() == [255, 180, 51, 255]


def test_a_generator_plays_until_it_raises_and_restarts(ctx):
    def levels():
        for level in 0, 1:
            yield ctx.buffer(np.full((4, 8), level * notebook.slider("gain", 1.0, 0, 1)), "f4")
        raise KeyError("the user's own")

    viewer = notebook.play(levels, colormap="gray", range=(0, 1))
    assert viewer._page.size == (640, 320) and viewer.read().max() == 0
    assert frame(viewer) and viewer.read().min() == 255
    assert not frame(viewer) and not frame(viewer) and "KeyError" in viewer.error
    assert "in levels" in viewer.error and "_draw_frame" not in viewer.error
    rows(viewer, "sliders")["gain"][0].value = 0
    viewer.restart()
    assert frame(viewer) and viewer.error is None and viewer.read().max() == 0
    assert decoded(notebook.show(np.eye(2), "gray"))[::240, ::240, 0].tolist() == [[255, 0], [0, 255]]


@pytest.mark.parametrize(
    ("subject", "options", "reason"),
    [
        (3, {}, "expected a scene"),
        ([], {}, "no system"),
        ("lorenz", {"look": render.Look()}, "look does not apply to a scene"),
        ("lorenz", {"context": "gpu"}, "expected a Context"),
        ("lorenz", {"size": (0, 5)}, "size"),
        ("lorentz", {}, "did you mean 'lorenz'"),
        ((each for each in ()), {}, "without calling it"),
    ],
)
def test_what_cannot_be_played_is_refused(subject, options, reason):
    with pytest.raises(clarion.Error, match=reason):
        notebook.play(subject, **options)


def test_without_the_extra_the_error_says_what_to_install(ctx, monkeypatch):
    monkeypatch.delitem(sys.modules, "clarion.notebook._page", raising=False)
    monkeypatch.setitem(sys.modules, "jupyter_rfb", None)
    with pytest.raises(clarion.Error, match=r"clarion\[notebook\]"):
        notebook.play(spray(ctx))
