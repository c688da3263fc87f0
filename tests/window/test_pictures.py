"""What reaches a real window. These need a display, but nobody at the mouse."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest

import clarion
from clarion import particles, render

RAMP = """kernel void ramp(write_only image2d_t image, int frame) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(image, at, (float4)(at.x, at.y, frame, 255) / 255);
}"""


def spray(ctx):
    emitter = particles.ConeEmitter(rate=20_000, speed=3, lifetime=1, color="#4090ff")
    return particles.System(ctx, 20_000, emitters=[emitter], forces=[particles.Gravity()])


@pytest.mark.parametrize("route", [None, "copy"])
def test_each_frame_shows_what_the_kernel_wrote_with_row_0_on_top(open_window, route):
    window = open_window((200, 120), route=route, frames=20)
    ramp = window.context.program(RAMP).ramp
    rows, columns = np.indices((120, 200))
    for frame in window:
        with window.canvas() as image:
            ramp[window.size](image, frame)
        expected = np.dstack([columns, rows, np.full_like(rows, frame), np.full_like(rows, 255)])
        np.testing.assert_array_equal(window.read(), expected)
    assert frame == 19
    np.testing.assert_array_equal(window.read(), expected)
    assert window.context.device.name in window.status and f"route: {route or ''}" in window.status


@pytest.mark.long
def test_a_checkerboard_shows_through_a_transparent_background(open_window, ctx):
    look = render.Look(background="#00000000")
    window, renderer = open_window(context=ctx, look=look, frames=1), render.Splatter(ctx, (320, 240), look)
    for _ in window:
        window.draw(spray(ctx), 0.4)
        shown = window.read()[..., :3] / 255
    renderer.draw(spray(ctx), 0.4)
    picture = renderer.read() / 255
    rows, columns = np.indices((240, 320))
    squares = np.where((rows // 8 + columns // 8) % 2, 0.2, 0.12)[..., None]
    assert picture[..., 3].max() > 0.8
    np.testing.assert_allclose(shown, squares + (picture[..., :3] - squares) * picture[..., 3:], atol=0.01)


@pytest.mark.parametrize("mode", ["additive", "opaque", "points", "sprites"])
def test_a_system_in_a_plain_context_looks_as_its_renderer_draws_it(open_window, ctx, mode):
    look = render.Look(mode=mode)
    window = open_window(context=ctx, look=look, frames=8)
    system, twin = spray(ctx), spray(ctx)
    if mode in ("points", "sprites"):
        renderer = render.SpriteRenderer(ctx, window.size, look, gl_context=window.gl)
    else:
        renderer = render.Splatter(ctx, window.size, look)
    for _ in window:
        renderer.draw(twin, advance=0.05)
        window.draw(system, advance=0.05)
    picture = window.read()[..., :3]
    assert (picture.max(axis=2) > 80).mean() > 0.005
    np.testing.assert_allclose(picture, renderer.read()[..., :3], atol=1)


def test_the_mode_may_change_in_any_frame(open_window):
    window = open_window(frames=8)
    system = spray(window.context)
    for frame in window:
        window.look.mode = ["additive", "sprites", "points", "opaque"][frame % 4]
        window.draw(system, advance=0.1)
        assert (window.read()[..., 2] > 80).any()
    assert system.time == pytest.approx(0.8)


def test_the_users_opengl_settings_outlast_the_overlay_and_the_panel(open_window):
    import moderngl

    window = open_window((900, 300), frames=3, look=render.Look(background=(0, 0, 0)))
    system, gl = spray(window.context), window.gl
    program = gl.program(
        "#version 330\nvoid main() { gl_Position = vec4(4 * (gl_VertexID & 1) - 1, 2 * (gl_VertexID & 2) - 1, 0, 1); }",
        "#version 330\nuniform sampler2D t; out vec4 color; void main() { color = texture(t, vec2(0.5)); }",
    )
    cover, texture = gl.vertex_array(program, []), gl.texture((1, 1), 4, bytes([10, 20, 30, 40]))
    texture.use(0)
    gl.enable(moderngl.BLEND)
    gl.blend_func = moderngl.ONE, moderngl.ONE
    for _ in window:
        window.draw(system)
        gl.clear()
        cover.render(vertices=3)
        cover.render(vertices=3)
        assert (window.read()[..., :3] == (20, 40, 60)).all()


def test_mistakes_are_named(open_window, ctx):
    window = open_window()
    with pytest.raises(clarion.ArgumentError, match=r"window\.context"):
        window.draw(spray(ctx))
    with pytest.raises(clarion.ArgumentError, match=r"Window\.show: .*1 to 4 channels"):
        window.show(window.context.zeros((4, 4, 5), "f4"))
    with pytest.raises(clarion.ArgumentError, match="texture is shown as it is"):
        window.show(window.gl.texture((2, 2), 1), "magma")
    with pytest.raises(clarion.ArgumentError, match="too large"):
        window.show(window.context.zeros((1, 70_000, 4), "u1"))
    with pytest.raises(clarion.ArgumentError, match="not both"):
        open_window(context=ctx, route="copy")
    window.close()
    with pytest.raises(clarion.ArgumentError, match="closed"):
        window.read()


def test_the_manuals_programs_draw_something(open_window, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/python-windows.md").read_text("utf-8")
    programs = re.findall(r"^```python window\n(.*?)^```", page, re.DOTALL | re.MULTILINE)
    pictures, frames = [], render.Window.__iter__

    def a_few_frames(window):
        yield from (frame for _, frame in zip(range(20), frames(window), strict=False))
        pictures.append(window.read())

    monkeypatch.setattr(render.Window, "__iter__", a_few_frames)
    for program in programs:
        exec(program, {"__name__": "__main__"})
    assert len(pictures) == len(programs) >= 3
    assert all((picture[..., :3].max(axis=2) > 80).mean() > 0.002 for picture in pictures)


def test_the_gl_matrix_agrees_with_the_view(ctx):
    splatter = render.Splatter(ctx, (300, 200), camera=render.Camera(position=(3, -4, 2), target=(0, 1, 0)))
    splatter.draw([])
    view, points = splatter.view, np.random.default_rng(0).uniform(-1, 1, (50, 3))
    clip = np.c_[points, np.ones(50)] @ view.gl_matrix(1, 20)
    x, y, z = (clip[:, :3] / clip[:, 3:]).T
    column, row, depth = view.project(points).T
    np.testing.assert_allclose([(x + 1) * 150, (1 - y) * 100], [column, row], atol=1e-3)
    np.testing.assert_allclose(z, (21 - 40 / depth) / 19, atol=1e-5)


def test_a_recent_count_catches_up_with_the_count(ctx):
    emitters = [particles.PointEmitter(rate=1000, lifetime=0.5), particles.PointEmitter(pool=70, lifetime=0.3)]
    system = particles.System(ctx, 5000, emitters=emitters)
    system.advance(0.2)
    earlier = system.count
    assert system.recent_count == 0
    system.advance(0.2)
    ctx.finish()
    assert system.recent_count == earlier
    ctx.finish()
    assert system.recent_count == system.count == len(system.read().id) > earlier


def test_importing_render_loads_no_opengl(python):
    result = python("-c", "import sys, clarion.render; print({'glfw', 'moderngl', 'imgui_bundle'} & set(sys.modules))")
    assert result.stdout == "set()\n", result.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere there is always a display")
def test_with_no_display_the_error_says_so():
    with pytest.raises(clarion.DeviceError, match="no display"):
        render.Window()
