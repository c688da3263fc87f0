"""Turns and paints the porcelain vase of the built-in `dissolve` and `morph` scenes."""

import io
import json
import struct
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

TARGET = Path(__file__).parents[1] / "src/clarion/scene/builtin/vase.glb"
# The outline as (radius, height), from the foot to the inside of the lip.
OUTLINE = (
    *((0.2, 0), (0.21, 0.03), (0.185, 0.07), (0.25, 0.2), (0.36, 0.42), (0.425, 0.66), (0.41, 0.84), (0.3, 1.0)),
    *((0.15, 1.1), (0.115, 1.22), (0.125, 1.36), (0.19, 1.47), (0.225, 1.5), (0.17, 1.49), (0.1, 1.38)),
)
RINGS, SEGMENTS, REPEATS = 56, 48, 3  # the painting goes round the vase three times
WIDTH, HEIGHT, OVERSAMPLING = 320, 800, 3
GLAZE, WASH, COBALT, GOLD = "#f4f4ee", "#5f8cd8", "#12329a", "#d8a038"
LAMP, SHADOW = np.array([-0.6, -0.62, 0.5]), np.array([0.05, 0.06, 0.1])


def outline():
    """Rounds the corners by Chaikin's rule, and gives evenly spaced points, so that the painting is not stretched."""
    points = np.array(OUTLINE)
    for _ in range(4):
        cuts = np.stack([0.75 * points[:-1] + 0.25 * points[1:], 0.25 * points[:-1] + 0.75 * points[1:]], axis=1)
        points = np.vstack([points[0], cuts.reshape(-1, 2), points[-1]])
    along = np.r_[0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum()]
    return [np.interp(np.linspace(0, along[-1], RINGS), along, axis) for axis in points.T]


class Brush:
    """Paints shapes given as complex numbers. The real part goes round the vase, from 0 to 1, and wraps."""

    def __init__(self):
        self.picture = Image.new("RGB", (WIDTH * OVERSAMPLING, HEIGHT * OVERSAMPLING), GLAZE)
        self._draw = ImageDraw.Draw(self.picture)

    def shape(self, points, fill=None, line=COBALT, width=0.007):
        for turn in -1, 0, 1:
            pixels = [(z.real, self.picture.height - z.imag) for z in (np.asarray(points) + turn) * self.picture.width]
            if fill:
                self._draw.polygon(pixels, fill)
            self._draw.line(pixels, line, round(width * self.picture.width), joint="curve")

    def band(self, height, width, color=COBALT):
        self.shape([height * 1j, 1 + height * 1j], line=color, width=width)

    def petal(self, root, reach, girth, fill=WASH):
        along = np.linspace(0, 1, 24)
        side = along + 1j * girth * np.sin(np.pi * along**1.3) * (1 - 0.4 * along**4)
        self.shape(root + reach * np.r_[side, side[::-1].conj()], fill)

    def flower(self, center, radius):
        for share, count, fill in (1, 10, COBALT), (0.8, 10, GLAZE), (0.62, 10, WASH), (0.36, 6, COBALT):
            for angle in (np.arange(count) + (share < 1) / 2) / count:
                self.petal(center, radius * share * np.exp(2j * np.pi * angle), 0.27, fill)
        self.shape(center + 0.13 * radius * np.exp(1j * np.linspace(0, 2 * np.pi)), GOLD)


def paint():
    brush = Brush()
    for center, mirror in (0.25 + 0.72j, 1), (0.75 + 1.02j, -1):  # a scroll of vines round two peonies
        along = np.linspace(0, 1, 120)
        vine = (0.17 + 0.2 * along**2) * np.exp(1j * (7.4 * along - 0.4))
        vine = center + vine.real + 1j * mirror * vine.imag
        brush.shape(vine, width=0.012)
        for index in range(22, 120, 7):
            heading = (vine[index] - vine[index - 1]) * np.exp(0.75j * (-1) ** index)
            brush.petal(vine[index], heading / abs(heading) * 0.1, 0.24, WASH if index % 3 else COBALT)
        brush.flower(center, 0.16)
    for x in np.arange(5) / 5:  # lotus panels at the foot, and a collar on the shoulder
        for share, fill in (1, COBALT), (0.78, GLAZE), (0.55, WASH):
            brush.petal(x + 0.1j, 0.32j * share, 0.32, fill)
            brush.petal(x + 1.58j, -0.24j * share, 0.42, fill)
    for x in np.arange(3) / 3:  # plantain leaves on the neck
        for share, fill in (1, COBALT), (0.8, WASH), (0.5, GLAZE):
            brush.petal(x + 1.68j, 0.44j * share, 0.34, fill)
    for height, width, color in (0.04, 0.1, COBALT), (0.1, 0.02, GOLD), (1.62, 0.1, COBALT), (1.62, 0.025, GOLD):
        brush.band(height, width, color)
    brush.band(2.2, 0.06)
    brush.band(2.29, 0.09, GOLD)
    return brush.picture.filter(ImageFilter.GaussianBlur(1.2)).reduce(OVERSAMPLING)


def turn():
    """The vertices, triangles, texture coordinates and shades. Particles are unlit, so the light is in the shades."""
    radius, height = (axis[:, None] for axis in outline())
    angle = np.linspace(0, 2 * np.pi, SEGMENTS + 1)

    def around(outward, upward):
        return np.stack(np.broadcast_arrays(outward * np.cos(angle), outward * np.sin(angle), upward), -1).reshape(
            -1, 3
        )

    normals = around(np.gradient(height, axis=0), -np.gradient(radius, axis=0))
    facing = normals @ LAMP / np.linalg.norm(normals, axis=1) / np.linalg.norm(LAMP)
    shades = SHADOW + np.outer(((facing + 0.6) / 1.6).clip(0) ** 1.6, (0.95, 0.93, 0.88))
    uv = np.stack(np.meshgrid(angle / (2 * np.pi) * REPEATS, np.linspace(1, 0, RINGS)), -1).reshape(-1, 2)
    corners = np.arange(RINGS * (SEGMENTS + 1)).reshape(RINGS, -1)[:-1, :-1].reshape(-1, 1)
    triangles = corners + np.array([0, 1, SEGMENTS + 2, 0, SEGMENTS + 2, SEGMENTS + 1])
    return around(radius, height), triangles, uv, shades


def glb():
    vertices, triangles, uv, shades = turn()
    vertices = (vertices[:, [0, 2, 1]] * (1, 1, -1)).astype("f4")  # glTF has Y up
    paint().save(picture := io.BytesIO(), "JPEG", quality=80)
    arrays = vertices, uv.astype("f4"), shades.astype("f4"), triangles.astype("u2").reshape(-1, 1)
    parts = [*(array.tobytes() for array in arrays), picture.getvalue()]
    starts = np.cumsum([0, *map(len, parts)]).tolist()
    accessors = [
        {"bufferView": index, "count": len(array), "type": kind, "componentType": 5123 if kind == "SCALAR" else 5126}
        for index, (array, kind) in enumerate(zip(arrays, ("VEC3", "VEC2", "VEC3", "SCALAR"), strict=True))
    ]
    accessors[0] |= {"min": vertices.min(axis=0).tolist(), "max": vertices.max(axis=0).tolist()}
    primitive = {"attributes": {"POSITION": 0, "TEXCOORD_0": 1, "COLOR_0": 2}, "indices": 3, "material": 0}
    document = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [primitive]}],
        "materials": [{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}, "metallicFactor": 0}}],
        "textures": [{"source": 0}],
        "images": [{"bufferView": 4, "mimeType": "image/jpeg"}],
        "accessors": accessors,
        "bufferViews": [
            {"buffer": 0, "byteOffset": starts[i], "byteLength": len(part)} for i, part in enumerate(parts)
        ],
        "buffers": [{"byteLength": starts[-1]}],
    }
    body = b""
    for kind, data, padding in (b"JSON", json.dumps(document).encode(), b" "), (b"BIN\0", b"".join(parts), b"\0"):
        body += struct.pack("<I4s", len(data) + -len(data) % 4, kind) + data + padding * (-len(data) % 4)
    return struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body


if __name__ == "__main__":
    TARGET.write_bytes(glb())
