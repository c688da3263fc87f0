import numpy as np
import pytest

from clarion import particles as ps
from clarion.geometry import Mesh, Texture
from clarion.particles import checkpoint
from clarion.particles._core import saved_setup

CORNERS, FACES = np.array([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)]), [(0, 1, 2), (0, 2, 3)]
RANDOM = np.random.default_rng(5)
PIXELS = RANDOM.integers(256, size=(3, 5, 4), dtype="u1")
COLORS = RANDOM.uniform(0.2, 1, (4, 4))


def births(ctx, mesh, **settings):
    return ps.System(ctx, 4000, emitters=[ps.MeshEmitter(mesh, pool=4000, **settings)]).read()


def colors_on_host(mesh, position):
    x, y = position[:, :2].T.astype("f8")
    weights = np.where((x > y)[:, None], np.column_stack([1 - x, x - y, y]), np.column_stack([1 - y, x, y - x]))
    return mesh.colors_at((x <= y).astype(int), weights)


def test_two_triangles_show_the_whole_picture_upright(ctx):
    state = births(ctx, Mesh(CORNERS, FACES, uv=CORNERS[:, :2], textures=[Texture(PIXELS, filter="nearest")]))
    column, row = (state.position[:, 0] * 5).astype(int), ((1 - state.position[:, 1]) * 3).astype(int)
    np.testing.assert_allclose(state.color, PIXELS[row, column] / 255, atol=1e-6)


@pytest.mark.parametrize("wrap", ["repeat", "clamp", "mirror", ("mirror", "repeat")])
@pytest.mark.parametrize("filter", ["linear", "nearest"])
@pytest.mark.parametrize("indices", [(1, 0), (-1, 1)])
def test_births_have_the_colours_of_the_mesh(ctx, wrap, filter, indices):
    textures = [Texture(PIXELS[::-1, :2]), Texture(PIXELS, wrap, filter)]
    mesh = Mesh(CORNERS, FACES, COLORS, uv=CORNERS[:, :2] * 5.3 - 2.4, textures=textures, texture_indices=indices)
    state = births(ctx, mesh, color=(1, 0.5, 1))
    error = np.abs(state.color - colors_on_host(mesh, state.position) * (1, 0.5, 1, 1)).max(axis=1)
    assert (error > 0.7 / 255).sum() <= 1  # a birth may lie within rounding of a texel's edge


def test_vertex_colours_blend_as_light_and_vertices_take_the_texture(ctx):
    plain = Mesh(CORNERS, FACES, COLORS)
    state = births(ctx, plain)
    np.testing.assert_allclose(state.color, colors_on_host(plain, state.position), atol=0.7 / 255)
    mesh = Mesh(CORNERS, FACES, COLORS, uv=CORNERS[:, :2] * 0.7, textures=[Texture(PIXELS)])
    state = births(ctx, mesh, sample="vertices")
    nearest = np.linalg.norm(state.position[:, None] - CORNERS, axis=2).argmin(axis=1)
    np.testing.assert_allclose(state.color, mesh.colors[nearest], atol=0.7 / 255)


@pytest.mark.parametrize("linear", [False, True])
def test_textures_survive_a_checkpoint(ctx, tmp_path, linear):
    def textured(pixels):
        return Mesh(CORNERS, FACES, COLORS, uv=CORNERS[:, :2] * 3, textures=[Texture(pixels, ("mirror", "clamp"))])

    emitter = ps.MeshEmitter(textured(PIXELS), rate=1000)
    emitter._linear_colors = linear
    whole = ps.System(ctx, 200, emitters=[emitter])
    whole.advance(0.1)
    whole.save(tmp_path / "saved")
    resumed = ps.System.load(ctx, tmp_path / "saved")
    for system in whole, resumed:
        system.advance(0.1)
    state = resumed.read()
    assert state.color.tobytes() == whole.read().color.tobytes()
    expected = colors_on_host(emitter.mesh, state.position)[:, :3]
    if linear:
        expected = np.where(expected < 0.04045, expected / 12.92, ((expected + 0.055) / 1.055) ** 2.4)
    np.testing.assert_allclose(state.color[:, :3], expected, atol=0.7 / 255)
    with checkpoint.opened(tmp_path / "saved") as tree:
        assert saved_setup.difference(whole._setup(), tree["systems"][0]) is None
        emitter.mesh = textured(255 - PIXELS)
        assert saved_setup.difference(whole._setup(), tree["systems"][0]) == "emitters[0].mesh"
