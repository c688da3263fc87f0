import moderngl
import numpy as np
import pytest
from PIL import Image

import clarion
from clarion import gl, particles, render
from clarion.render._sprites import headless

SIZE = (160, 120)
RED, GREEN, BLUE, CLEAR = (255, 0, 0, 255), (0, 255, 0, 255), (0, 0, 255, 255), (255, 255, 255, 0)
QUARTERS = np.array([[RED, GREEN], [BLUE, CLEAR]], "u1").repeat(16, 0).repeat(16, 1)
FOCAL = 60 / np.tan(np.radians(35 / 2))


def front():
    """Looks along +Y from 5 m, so X is right and Z is up."""
    return render.Camera(position=(0, -5, 0), target=(0, 0, 0))


def at_pixel(column, row):
    return ((column - 80) * 5 / FOCAL, 0, (60 - row) * 5 / FOCAL)


@pytest.fixture
def renderer(ctx):
    made = []

    def make(camera=None, **look):
        look = render.Look(**{"mode": "sprites", "background": (0, 0, 0), "glow": 0} | look)
        made.append(render.SpriteRenderer(ctx, SIZE, look, camera or front()))
        return made[-1]

    yield make
    for each in made:
        each.release()


def picture(renderer, systems):
    renderer.draw(systems)
    return renderer.read()[..., :3].astype(int)


@pytest.fixture
def screen():
    """A framebuffer of the user's, in use in a current context."""
    with headless.headless_context() as graphics:
        framebuffer = graphics.simple_framebuffer(SIZE)
        framebuffer.use()
        framebuffer.clear()
        yield framebuffer
        assert graphics.error == "GL_NO_ERROR"
        graphics.fbo = None
        framebuffer.release()


def shown(framebuffer):
    return np.frombuffer(framebuffer.read(), "u1").reshape(120, 160, 3)[::-1].astype(int)


@pytest.fixture
def view(ctx):
    splatter = render.Splatter(ctx, SIZE, camera=front())
    splatter.draw([])
    return splatter.view


@pytest.mark.parametrize(("size", "point_size"), [(0, 1), (0, 7), (0.3, 0)])
def test_soft_discs_give_the_splatters_picture_with_the_same_automatic_camera(ctx, cloud, renderer, size, point_size):
    system = cloud(np.random.default_rng(1).normal(size=(300, 3)), (1, 0.5, 0.2), size)
    sprites = renderer(render.Camera(), point_size=point_size, glow=1)
    splatter = render.Splatter(ctx, SIZE, render.Look(background=(0, 0, 0), point_size=point_size))
    ours, theirs = picture(sprites, system), picture(splatter, system)
    np.testing.assert_array_equal(sprites.view.matrix, splatter.view.matrix)
    assert (theirs.max(axis=2) > 100).sum() > 200
    assert (abs(ours - theirs).max(axis=2) > 12).sum() <= 4


@pytest.mark.parametrize("distance", [2, 5, 9])
def test_a_size_is_a_diameter_in_metres(cloud, renderer, distance):
    pixels = picture(renderer(mode="points", blend="alpha"), cloud([(0, distance - 5, 0)], size=0.5))
    assert pixels[..., 0].sum() / 255 == pytest.approx(np.pi * (0.25 * FOCAL / distance) ** 2, rel=0.02)


@pytest.mark.parametrize("centre", [(-8, 60), (168, 60), (80, -8), (165, 125)])
def test_a_sprite_whose_centre_is_outside_still_shows(cloud, renderer, centre):
    pixels = picture(renderer(blend="alpha", point_size=40), cloud([at_pixel(*centre)]))
    rows, columns = np.mgrid[:120, :160] + 0.5
    expected = 255 * np.maximum(1 - ((columns - centre[0]) ** 2 + (rows - centre[1]) ** 2) / 400, 0) ** 2
    np.testing.assert_allclose(pixels[..., 0], expected, atol=1.5)


def test_alpha_covers_in_slot_order_at_one_depth_and_additive_adds(cloud, renderer):
    systems = [cloud([(0, 0, 0)], (1, 0, 0, 1), 1), cloud([(0, 0, 0)], (0, 1, 0, 0.25), 1)]
    drawing = renderer(mode="points", blend="alpha", background=(0, 0, 1))
    pixels = picture(drawing, systems)
    np.testing.assert_allclose([pixels[60, 80], pixels[0, 0]], [(191, 64, 0), (0, 0, 255)], atol=1)
    drawing.look.blend = "additive"
    red, green, blue = picture(drawing, systems)[60, 80]
    assert blue == 255 and red > green > 100


def test_a_picture_is_upright_and_its_clear_parts_leave_no_fringe(cloud, renderer, tmp_path):
    Image.fromarray(QUARTERS).save(tmp_path / "sprite.png")
    drawing = renderer(sprite=tmp_path / "sprite.png", blend="alpha", point_size=60)
    system = cloud([(0, 0, 0)])
    pixels = picture(drawing, system)
    assert pixels[45:76:30, 65:96:30].tolist() == [[[255, 0, 0], [0, 255, 0]], [[0, 0, 255], [0, 0, 0]]]
    assert pixels[65:, :, :2].max() == 0
    drawing.look.sprite = None
    assert picture(drawing, system)[60, 80].min() > 250


def test_a_wide_picture_keeps_its_shape(ctx, cloud, screen, view):
    sprites = render.Sprites(ctx, screen.ctx, np.full((10, 40, 3), 255, "u1"), point_size=80)
    sprites.draw(cloud([(0, 0, 0)]), view)
    rows, columns = np.nonzero(shown(screen)[..., 0])
    assert (columns.min(), columns.max(), rows.min(), rows.max()) == (40, 119, 50, 69)
    sprites.release()


@pytest.mark.parametrize("pool", [0, 64])
def test_free_slots_and_the_dead_are_not_drawn(ctx, renderer, pool):
    emitter = particles.BallEmitter(radius=0.5, lifetime=0.1, **({"pool": pool} if pool else {"rate": 300}))
    system = particles.System(ctx, 128, emitters=[emitter])
    drawing = renderer(mode="points", blend="alpha", point_size=1)
    for _ in range(12):
        drawing.draw(system, advance=0.03)
        columns, rows, _ = drawing.view.project(system.read().position).astype(int).T
        assert {*zip(*np.nonzero(drawing.read()[..., 0]), strict=True)} == {*zip(rows, columns, strict=True)}
    assert system.time == pytest.approx(0.36) and system.count


def test_the_texture_and_an_earlier_read_each_hold_their_own_frame(cloud, renderer, tmp_path):
    drawing = renderer(point_size=9)
    drawing.draw(cloud([at_pixel(30, 20)]))
    first, texture = drawing.read_async(), drawing.texture
    drawing.draw(cloud([at_pixel(100, 90)]))
    assert first.result()[20, 30, 0] > 100 and first.result()[90, 100, 0] == 0
    with drawing.gl_context:
        assert texture.read() == drawing.read().tobytes() != first.result().tobytes()
    drawing.save(tmp_path / "a.png")
    np.testing.assert_array_equal(Image.open(tmp_path / "a.png"), drawing.read()[..., :3])


def test_resizing_frees_the_last_picture_and_so_does_dropping_the_renderer(ctx, cloud, renderer):
    def freed(texture):
        return isinstance(texture.mglo, moderngl.InvalidObject)

    drawing, system = render.SpriteRenderer(ctx, camera=front()), cloud([(0, 0, 0)], size=0.5)
    textures = []
    for side in range(21, 61, 2):
        drawing.resize((side, 31))
        drawing.draw([])
        assert picture(drawing, system)[15, side // 2, 0] > 100
        textures.append(drawing.texture)
    assert list(map(freed, textures)) == [True] * 19 + [False]
    del drawing
    renderer()
    assert freed(textures[-1])


def test_in_the_users_context_their_framebuffer_stays_in_use(ctx, cloud, screen):
    drawing = render.SpriteRenderer(ctx, (64, 64), camera=front(), gl_context=screen.ctx)
    drawing.draw(cloud([(0, 0, 0)], size=1))
    assert drawing.read()[32, 32, 0] > 100
    assert screen.ctx.detect_framebuffer().glo == screen.glo and not shown(screen).any()
    drawing.release()


def shared(ctx, values, kind):
    buffer = gl.SharedBuffer(ctx, len(values), kind)
    with buffer.acquire(access="write") as target:
        target.write(values)
    return buffer


@pytest.mark.parametrize(("kind", "scale"), [(clarion.float4, 1), (clarion.uchar4, 255)])
def test_the_users_buffers_are_drawn_upright_and_bad_points_are_dropped(ctx, screen, view, kind, scale):
    points = [at_pixel(30.5, 20.5), at_pixel(100.5, 90.5), (0, -9, 0), (np.nan, 0, 0), (np.inf, 0, 0)]
    positions = shared(ctx, points, clarion.float3)
    colors = shared(ctx, scale * np.array([(1, 0, 0, 1)] + [(0, 1, 1, 1)] * 4), kind)
    sprites = render.Sprites(ctx, screen.ctx, point_size=1)
    sprites.draw_buffers(positions, colors, view)
    pixels = shown(screen)
    assert (pixels[20, 30].tolist(), pixels[90, 100].tolist(), pixels.sum()) == ([255, 0, 0], [0, 255, 255], 3 * 255)
    sprites.draw_buffers(positions, None, view)
    assert shown(screen)[20, 30].tolist() == [255, 255, 255]
    for owned in sprites, positions, colors:
        owned.release()


def test_sprites_leave_the_users_depth_test_on_and_blending_off(ctx, cloud, screen, view):
    graphics = screen.ctx
    sprites = render.Sprites(ctx, graphics)
    graphics.enable_only(moderngl.DEPTH_TEST)
    sprites.draw(cloud([(0, 0, 0)], size=1), view)
    program = graphics.program(
        "#version 330\nuniform float z;"
        "void main() { gl_Position = vec4(gl_VertexID % 2 * 4 - 1, gl_VertexID / 2 * 4 - 1, z, 1); }",
        "#version 330\nuniform vec4 color; out vec4 pixel; void main() { pixel = color; }",
    )
    for program["z"], program["color"] in (0.9985, (1, 0, 0, 0)), (0.9995, (0, 1, 0, 1)):
        graphics.vertex_array(program, []).render(vertices=3)
    graphics.enable_only(moderngl.NOTHING)
    assert (shown(screen) == (255, 0, 0)).all()
    sprites.release()


def test_the_view_is_stretched_over_the_viewport(ctx, cloud, screen, view):
    screen.viewport = (80, 60, 80, 60)  # the top right quarter
    sprites = render.Sprites(ctx, screen.ctx, QUARTERS, "alpha", point_size=40)
    sprites.draw(cloud([(0, 0, 0)]), view)
    screen.viewport = (0, 0, *SIZE)
    rows, columns = np.nonzero(shown(screen)[..., 0] > 128)
    assert (columns.min(), columns.max(), rows.min(), rows.max()) == (110, 119, 20, 29)
    sprites.release()


def test_bad_input_to_sprites_is_named(ctx, cloud, screen, view, tmp_path):
    sprites = render.Sprites(ctx, screen.ctx)
    four, two = gl.SharedBuffer(ctx, 4, clarion.float4), gl.SharedBuffer(ctx, 2, clarion.float4)
    whole = gl.SharedBuffer(ctx, 4, clarion.int4)
    (tmp_path / "broken.png").write_text("no picture")
    for call, message in [
        (lambda: render.Sprites(ctx, None), "must be a ModernGL context"),
        (lambda: render.Sprites(ctx, screen.ctx, blend="multiply"), "blend"),
        (lambda: render.Sprites(ctx, screen.ctx, tmp_path / "broken.png"), "^sprite: cannot read .*broken.png"),
        (lambda: render.Sprites(ctx, screen.ctx, 7), "^sprite: expected a path"),
        (lambda: sprites.draw(four, view), "expected a System"),
        (lambda: sprites.draw([], front()), "must be a render.View"),
        (lambda: sprites.draw_buffers(ctx.zeros(4, clarion.float4), None, view), "must be a gl.SharedBuffer"),
        (lambda: sprites.draw_buffers(whole, None, view), "float4 or float3, not int4"),
        (lambda: sprites.draw_buffers(four, two, view), "2 colors for 4 positions"),
    ]:
        with pytest.raises(clarion.Error, match=message):
            call()
    sprites.draw_buffers(four, None, view)
    with four.acquire(), pytest.raises(clarion.Error, match="acquire"):
        sprites.draw_buffers(four, None, view)
    four.release()
    with pytest.raises(clarion.Error, match="released"):
        sprites.draw_buffers(four, None, view)
    for owned in sprites, two, whole:
        owned.release()
    with pytest.raises(clarion.Error, match="released"):
        sprites.draw([], view)


def test_bad_input_to_the_renderer_is_named_and_it_carries_on(cloud, renderer, tmp_path):
    drawing, system = renderer(point_size=9), cloud([(0, 0, 0)])
    with pytest.raises(clarion.ArgumentError, match="advance"):
        drawing.draw(system, advance=-1)
    with pytest.raises(clarion.ArgumentError, match="size"):
        drawing.resize((0, 5))
    drawing.look.mode = "opaque"
    with pytest.raises(clarion.ArgumentError, match="drawn by a Splatter"):
        drawing.draw(system)
    drawing.look.mode, drawing.look.sprite = "sprites", tmp_path / "missing.png"
    with pytest.raises(clarion.FileError, match=r"missing\.png"):
        drawing.draw(system)
    drawing.look.sprite = None
    assert picture(drawing, system)[60, 80, 0] > 100


def test_without_egl_the_error_gives_the_remedy(python):
    code = "import clarion; clarion.render.SpriteRenderer(clarion.Context())"
    result = python("-c", code, GLCONTEXT_LINUX_LIBEGL="libNoSuchEGL.so")
    assert "DeviceError: cannot open OpenGL" in result.stderr and "apt install libegl1" in result.stderr


def test_a_renderer_that_is_never_released_exits_quietly_and_importing_loads_no_opengl(python):
    code = """if True:
        import sys, clarion, clarion.render
        assert not {"moderngl", "glfw", "clarion.gl"} & set(sys.modules)
        ctx = clarion.Context()
        system = clarion.particles.System(ctx, 10)
        for _ in range(2):
            drawing = clarion.render.SpriteRenderer(ctx, (32, 32))
            drawing.draw(system)"""
    result = python("-c", code)
    assert (result.returncode, result.stderr) == (0, "")
