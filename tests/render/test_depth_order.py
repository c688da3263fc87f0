import numpy as np
import pytest

import clarion
from clarion import gl, particles, render
from clarion.render._sprites import headless

SIZE = (96, 64)


def camera(y=-5):
    return render.Camera(position=(0, y, 0), target=(0, 0, 0))


def layered(colors):
    """Laid over black, first to last."""
    result = np.zeros(3)
    for *color, alpha in colors:
        result += (color - result) * alpha
    return 255 * result


@pytest.fixture
def screen():
    with headless.headless_context() as graphics:
        framebuffer = graphics.simple_framebuffer(SIZE)
        framebuffer.use()
        framebuffer.clear()
        yield framebuffer
        assert graphics.error == "GL_NO_ERROR"
        graphics.fbo = None
        framebuffer.release()


def view_from(ctx, y=-5):
    splatter = render.Splatter(ctx, SIZE, camera=camera(y))
    splatter.draw([])
    return splatter.view


def test_alpha_is_laid_from_far_to_near_across_systems_as_the_camera_moves(ctx):
    random = np.random.default_rng(2)
    depths, colors = random.permutation(np.linspace(-8, 8, 40)), random.integers(40, 200, (40, 4)) / 255
    systems = [particles.System(ctx, 300), particles.System(ctx, 77)]
    for system, part in zip(systems, (slice(0, 25), slice(25, 40)), strict=True):
        system.add(np.outer(depths[part], (0, 1, 0)), color=colors[part])
    look = render.Look(mode="points", blend="alpha", background=(0, 0, 0), point_size=9)
    renderer = render.SpriteRenderer(ctx, SIZE, look)
    for y in -5, 5:
        renderer.camera, ahead = camera(y), 5 - depths * np.sign(y)
        renderer.draw(systems)
        order = [index for index in np.argsort(-ahead) if ahead[index] > 0]
        np.testing.assert_allclose(renderer.read()[32, 48, :3], layered(colors[order]), atol=1.5)
    renderer.draw(particles.System(ctx, 10))
    assert not renderer.read()[..., :3].any()
    renderer.release()


def test_the_users_buffers_are_sorted_too(ctx, screen):
    colors = np.array([(1, 0, 0, 0.5), (0, 1, 0, 0.5), (0, 0, 1, 0.5), (1, 1, 1, 1)])
    buffers = [gl.SharedBuffer(ctx, 4, clarion.float4) for _ in range(2)]
    with gl.acquire(*buffers, access="write") as (position, color):
        position.write([(0, 0, 0, 0), (0, 0.002, 0, 0), (0, 0.001, 0, 0), (np.nan, 0, 0, 0)])
        color.write(colors)
    sprites = render.Sprites(ctx, screen.ctx, blend="alpha", mode="points", point_size=9)
    sprites.draw_buffers(*buffers, view_from(ctx))
    np.testing.assert_allclose(list(screen.read((48, 32, 1, 1))), layered(colors[[1, 2, 0]]), atol=1.5)
    for owned in sprites, *buffers:
        owned.release()


def test_spheres_intersect_as_the_splatters_balls_do(ctx, cloud):
    systems = [cloud([(-0.3, 0, 0)], (1, 0, 0), 2), cloud([(0.5, -0.3, 0.2)], (0, 1, 0), 1.4)]
    spheres = render.SpriteRenderer(ctx, SIZE, render.Look(mode="spheres", background=(0, 0, 0)), camera())
    splatter = render.Splatter(ctx, SIZE, render.Look(mode="opaque", background=(0, 0, 0)), camera())
    owners = []
    for renderer in spheres, splatter:
        renderer.draw(systems)
        red, green, _, _ = renderer.read().astype(int).transpose(2, 0, 1)
        owners.append(np.sign(red - green))
    assert min((owners[0] == side).sum() for side in (-1, 1)) > 400
    assert (owners[0] != owners[1]).sum() <= 3
    assert spheres.read()[22, 32, 0] > 1.5 * spheres.read()[48, 46, 0] > 0  # lit from the upper left
    spheres.release()


def test_a_sphere_writes_the_depth_that_gl_matrix_gives_its_surface(ctx, cloud, screen):
    view, sprites = view_from(ctx), render.Sprites(ctx, screen.ctx, mode="spheres")
    sprites.draw(cloud([(0, 0, 0)], size=2), view)
    depths = np.frombuffer(screen.read(components=1, attachment=-1, dtype="f4"), "f4").reshape(64, 96)
    *_, z, w = np.array([0, -1, 0, 1]) @ view.gl_matrix()
    assert depths[32, 48] == pytest.approx(0.5 + 0.5 * z / w, abs=1e-5) and depths[0, 0] == 1
    sprites.release()
