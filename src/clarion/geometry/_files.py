"""Reads a mesh file of any format, and places it in Clarion's axes."""

import dataclasses
import importlib
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clarion.errors import ClarionWarning, FileError
from clarion.geometry._formats.source import Source, require_small
from clarion.geometry._model import TO_Z_UP, Floats, Model, Part
from clarion.geometry._shape import point_shape

_READERS = {".obj": "obj", ".stl": "stl", ".ply": "ply", ".gltf": "gltf", ".glb": "gltf", ".fbx": "fbx"}
SUFFIXES = tuple(_READERS)


@dataclasses.dataclass(frozen=True)
class Placement:
    """Turns vertices upright, then centres and scales them."""

    turn: Floats
    centre: Floats | float = 0.0
    scale: float = 1.0

    @classmethod
    def of(cls, vertices: NDArray[Any], turn: Any, size: float | None) -> "Placement":
        upright = cls(np.array(turn, np.float64))
        if size is None:
            return upright
        turned = upright.apply(vertices)
        low, high = turned.min(axis=0), turned.max(axis=0)
        return cls(upright.turn, (low + high) / 2, size / ((high - low).max() or 1.0))

    def apply(self, vertices: NDArray[Any]) -> Floats:
        return np.asarray((vertices @ self.turn.T - self.centre) * self.scale)


def read_model(source: Source) -> Model:
    """Reads the file with the reader for its suffix. Call it within `source.reading()`."""
    path = source.path
    if path.suffix.lower() not in SUFFIXES:
        raise FileError(f"{path}: not a kind of mesh that Clarion reads ({', '.join(SUFFIXES)})")
    if not path.is_file():
        raise FileError(f"{path}: no such file")
    with require_small(path).open("rb") as file:
        start = file.read(84)
    if start == bytes(84):  # an STL's header and count; the readers would be slow to give up
        raise source.error("the mesh is empty: the file starts with zeros, as an unfinished download may")
    if start.startswith(b"version https://git-lfs"):
        raise source.error("it is only a pointer to the mesh; fetch that with `git lfs pull`")
    model: Model = importlib.import_module(f"clarion.geometry._formats.{_READERS[path.suffix.lower()]}").read(source)
    if len(model.parts) == 1 and not len((part := model.parts[0]).shape.triangles) and not model.clips:
        kept = finite_points(source, part.shape.vertices)
        if not kept.all() and part.skin is None and not part.morphs:
            colors = None if part.shape.colors is None else part.shape.colors[kept]
            model.parts = [Part(point_shape(part.shape.vertices[kept], colors), part.node, part.instances)]
    if not model.parts:
        raise source.error("the mesh is empty, or the file is cut short")
    return model


def rest_vertices(source: Source, model: Model, up: str | None, size: float | None) -> tuple[Floats, Placement]:
    """The placed vertices of the file's rest pose, and the placement, which applies to every other pose too."""
    vertices = model.vertices(model.rest)
    if not np.isfinite(vertices).all():
        raise source.error(f"vertex {np.isfinite(vertices).all(axis=1).argmin():,} is not finite")
    placement = Placement.of(vertices, model.to_z_up if up is None else TO_Z_UP[up.lower()], size)
    placed = placement.apply(vertices)
    check_precision(source, placed, "give a `size` to centre it first")
    return placed, placement


def finite_points(source: Source, *blocks: NDArray[Any]) -> NDArray[np.bool_]:
    """Which rows are finite in every block. A scanner writes NaN where it saw nothing."""
    kept: NDArray[np.bool_] = np.all([np.isfinite(block.astype(np.float32)).all(axis=1) for block in blocks], axis=0)
    if not kept.any():
        raise source.error("none of its points is finite")
    if not kept.all():
        source.warn(f"{len(kept) - kept.sum():,} of its {len(kept):,} points are not finite, and are left out")
    return kept


def check_precision(source: Source, points: NDArray[Any], remedy: str) -> None:
    """Warns when points lie so far from the origin, for their spread, that float32 blurs them."""
    if points.dtype.itemsize <= 4:
        return
    error, extent = np.abs(points.astype(np.float32) - points).max(), np.ptp(points, axis=0).max()
    if extent and 1e-5 * extent < error < np.inf and error > min(1e-4, 1e-3 * extent):
        source.warn(
            f"it lies {np.abs(points).max():,.0f} from the origin, so precision is lost: "
            f"float32 moves its points by up to {error:.2g}; {remedy}"
        )


def tell_warnings(source: Source) -> None:
    """Issues the file's warnings.

    Call it from the public function that read the file, so that a warning names that function's caller.
    """
    for message in source.warnings:
        warnings.warn(message, ClarionWarning, stacklevel=3)
