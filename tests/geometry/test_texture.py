"""Textures on a mesh, against values worked out by hand from the sRGB formula."""

import numpy as np
import pytest

from clarion.errors import ArgumentError
from clarion.geometry import Mesh, Texture

RED, GREEN, BLUE, WHITE = (255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 255)
PIXELS = np.array([[RED, GREEN], [BLUE, WHITE]], np.uint8)
HALF_LIGHT = 0.735357  # the sRGB value of linear 0.5
CORNERS = [(0, 0, 0), (1, 0, 0), (0, 1, 0)]


def color_at(u, v, colors=None, **sampler):
    mesh = Mesh(CORNERS, [(0, 1, 2)], colors, uv=[(0, 0), (1, 0), (0, 1)], textures=[Texture(PIXELS, **sampler)])
    return mesh.colors_at([0], [(1 - u - v, u, v)])[0, :3]


@pytest.mark.parametrize(
    ("u", "v", "wrap", "expected"),
    [
        (0.25, 0.75, "repeat", RED),
        (0.75, 0.25, "repeat", WHITE),
        (1.25, 0.75, "repeat", RED),
        (1.25, 0.75, "mirror", GREEN),
        (1.75, 0.75, "mirror", RED),
        (-0.25, 0.75, "mirror", RED),
        (7.25, -3.25, "clamp", WHITE),
        (1.25, 1.25, ("clamp", "repeat"), WHITE),
    ],
)
@pytest.mark.parametrize("filter", ["linear", "nearest"])
def test_the_top_row_is_at_v_1_and_the_picture_wraps(u, v, wrap, filter, expected):
    assert color_at(u, v, wrap=wrap, filter=filter) * 255 == pytest.approx(expected, abs=0.01)


def test_texels_blend_and_multiply_in_linear_light():
    assert color_at(0.5, 0.75) == pytest.approx([HALF_LIGHT, HALF_LIGHT, 0], abs=1e-5)
    assert color_at(0.5, 0.75, [(HALF_LIGHT, 1, 1)] * 3) == pytest.approx([0.537099, HALF_LIGHT, 0], abs=1e-5)


def test_colors_include_the_textures_and_poses_share_them():
    mesh = Mesh(
        CORNERS * 2, [(0, 1, 2), (3, 4, 5)], uv=[(0.25, 0.75)] * 6, textures=[Texture(PIXELS)], texture_indices=[-1, 0]
    )
    assert mesh.base_colors is None
    assert mesh.colors[:, :3] * 255 == pytest.approx(np.array([WHITE] * 3 + [RED] * 3))
    moved = mesh.with_vertices(mesh.vertices + 1)
    assert moved.colors is mesh.colors and moved.uv is mesh.uv and moved.textures == mesh.textures


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"textures": [Texture(PIXELS)]}, "Mesh.uv: textures need"),
        ({"textures": [PIXELS], "uv": [(0, 0)] * 3}, "a list of Texture"),
        ({"uv": [(0, 0)]}, "each of 3 vertices"),
        ({"uv": [(0, np.nan)] * 3}, "finite"),
        ({"uv": [(0, 0)] * 3, "textures": [Texture(PIXELS)] * 2}, "among 2 textures"),
        ({"uv": [(0, 0)] * 3, "textures": [Texture(PIXELS)], "texture_indices": [1]}, "names texture 1"),
    ],
)
def test_textures_that_do_not_fit_are_refused(given, message):
    with pytest.raises(ArgumentError, match=message):
        Mesh(CORNERS, [(0, 1, 2)], **given)
