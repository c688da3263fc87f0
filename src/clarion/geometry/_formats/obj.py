"""Wavefront OBJ.

The libraries with wheels for every system round to float32, which ruins survey coordinates, or misread negative
indices and concave faces.
"""

from array import array
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clarion.geometry._formats.mtl import read_materials, statements, text_after
from clarion.geometry._formats.source import Source
from clarion.geometry._model import Model, Part
from clarion.geometry._polygons import triangulate
from clarion.geometry._shape import as_fractions, point_shape, triangle_shape


def read(source: Source) -> Model:
    file = _File(source.path)
    positions, colors = np.frombuffer(file.positions).reshape(-1, 3), file.colors()
    corners = _checked(file.corners, len(positions), "vertex")
    places, faces = triangulate(positions, corners, np.frombuffer(file.sides, np.int64))
    if file.has_free_forms and not len(places):
        raise ValueError("it holds only free-form curves or surfaces; export them as polygons")
    if file.has_free_forms:
        source.warn("its free-form curves and surfaces are left out; export them as polygons")
    if short := np.count_nonzero(np.frombuffer(file.sides, np.int64) < 3):
        source.warn(f"{short:,} of its faces have fewer than three corners, and are left out")
    if not len(places):
        return Model([Part(point_shape(positions, colors))])

    uv = None
    if file.uv:  # The last row serves the corners that name none.
        rows = np.append(file.uv, (0, 0)).reshape(-1, 2)
        uv = rows[_checked(file.uv_corners, len(rows) - 1, "texture coordinate")[places.ravel()]]
    triangles = corners[places]
    materials = read_materials(source, file.libraries, list(file.material_names))
    corner_colors = None if colors is None else colors[triangles.ravel()]
    chosen = np.frombuffer(file.materials, np.int64)[faces]
    return Model([Part(triangle_shape(positions, triangles, corner_colors, uv, materials, chosen))])


def _checked(indices: "array[int]", count: int, what: str) -> NDArray[np.int64]:
    values = np.frombuffer(indices, np.int64)
    if values.max(initial=-1) >= count:
        raise ValueError(f"a face names {what} {values.max() + 1:,}, but there are {count:,}")
    return values


def _counted_back(index: int, count: int) -> int:
    """Resolves negative indices, which count back from the statements so far."""
    if not -count <= index < 0:
        raise ValueError
    return count + index


class _File:
    """The statements of a file, gathered into flat arrays with indices from 0."""

    def __init__(self, path: Path) -> None:
        self.positions, self.uv = array("d"), array("d")
        self.corners, self.uv_corners, self.sides, self.materials = array("q"), array("q"), array("q"), array("q")
        self.libraries: list[str] = []
        self.material_names = {"": 0}
        self.has_free_forms = False
        self._colored, self._colors, self._material = array("q"), array("d"), 0
        self._polypaint = bytearray()
        for number, line in statements(path):
            try:
                self._read(line)
            except (ValueError, OverflowError):
                raise ValueError(f"line {number:,} is not understood: {line.strip()[:80]!r}") from None

    def colors(self) -> NDArray[Any] | None:
        """The vertex colours. A vertex that has none is white."""
        colors = np.ones((len(self.positions) // 3, 4), np.float32)
        if self._colored:
            given = np.frombuffer(self._colors).reshape(-1, 4)
            colors[self._colored, :3] = as_fractions(given[:, :3])
            has_alpha = given[:, 3] >= 0
            colors[np.array(self._colored)[has_alpha], 3] = as_fractions(given[has_alpha, 3])
        elif self._polypaint and len(self._polypaint) == colors.size:
            colors[:, :3] = np.frombuffer(self._polypaint, np.uint8).reshape(-1, 4)[:, 1:] / 255
        else:
            return None
        return colors

    def _read(self, line: str) -> None:
        key, *words = line.partition("#")[0].split() or [""]
        if key == "v" and len(words) == 3:
            self.positions.extend(map(float, words))
        elif key == "v":
            x, y, z, *more = map(float, words)
            if len(more) >= 3:
                self._colored.append(len(self.positions) // 3)
                self._colors.extend((*more, -1)[:4])
            self.positions.extend((x, y, z))
        elif key == "f":
            self._read_face(words)
        elif key == "vt":
            u, v, *_ = *map(float, words), 0
            self.uv.extend((u, v))
        elif key == "usemtl":
            self._material = self.material_names.setdefault(text_after(key, line), len(self.material_names))
        elif key == "mtllib":
            self.libraries.append(text_after(key, line))
        elif key in ("surf", "curv"):
            self.has_free_forms = True
        elif line.startswith("#MRGB "):  # ZBrush's colours, as mask, red, green and blue
            self._polypaint += bytes.fromhex(line[6:])

    def _read_face(self, words: list[str]) -> None:
        for word in words:
            vertex, _, rest = word.partition("/")
            index, uv_index = int(vertex), int(rest.partition("/")[0] or 0) if rest else 0
            self.corners.append(index - 1 if index > 0 else _counted_back(index, len(self.positions) // 3))
            self.uv_corners.append(uv_index - 1 if uv_index >= 0 else _counted_back(uv_index, len(self.uv) // 2))
        self.sides.append(len(words))
        self.materials.append(self._material)
