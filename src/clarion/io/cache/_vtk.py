"""VTK files for ParaView: an unstructured grid (.vtu) for each frame, and a .pvd index that lists them."""

import itertools
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from clarion.files.atomic import atomic_write
from clarion.io.cache._columns import joined_columns
from clarion.io.cache._format import Format, Frame, IndexedFormat
from clarion.particles import State


class Vtk(IndexedFormat):
    suffixes, example, frame_suffix = (".pvd",), "cache.pvd", ".vtu"

    def check(self, states: Sequence[State]) -> None:
        joined_columns(states, slice(0))

    def write_frame(self, path: Path, frame: Frame) -> None:
        _write_vtu(path, frame)

    def write_index(self, path: Path, numbers: range) -> None:
        from xml.etree import ElementTree

        root = ElementTree.Element("VTKFile", type="Collection", version="0.1")
        collection = ElementTree.SubElement(root, "Collection")
        for number, shard in itertools.product(numbers, range(self.shards)):
            file = self.link(self.frame_path(number, shard))
            ElementTree.SubElement(collection, "DataSet", timestep=repr(number / self.fps), part=str(shard), file=file)
        ElementTree.indent(root)
        ElementTree.ElementTree(root).write(path, "utf-8", xml_declaration=True)


class VtuFrames(Format):
    """Numbered files with no index."""

    suffixes, example, is_numbered = (".vtu",), "cache/%04d.vtu", True
    why_not_sharded = "each shard writes a .vtu file of its own, so name their index: cache.pvd"

    def check(self, states: Sequence[State]) -> None:
        joined_columns(states, slice(0))

    def add(self, frame: Frame) -> None:
        with atomic_write(self.pattern.prepared(frame.number)) as temporary:
            _write_vtu(temporary, frame)


def _write_vtu(path: Path, frame: Frame) -> None:
    import meshio

    columns = joined_columns(frame.states)
    points = columns.pop("position")
    # ParaView draws only cells, so each point is also a cell.
    cells = [("vertex", np.arange(len(points), dtype="i4" if len(points) < 2**31 else "i8")[:, None])]
    meshio.vtu.write(path, meshio.Mesh(points, cells, columns), compression=None, header_type="UInt64")
