"""The files of a point cache: one for each frame, and for some formats an index that lists them."""

import itertools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from clarion.errors import ArgumentError
from clarion.files.atomic import TEMPORARY_PREFIX, atomic_write
from clarion.io.cache._ply import write_rows
from clarion.io.frame_pattern import FramePattern
from clarion.particles import State

_UNLISTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")  # A surrogate stands for a byte that is not UTF-8.


class Frame(NamedTuple):
    number: int
    states: Sequence[State]  # one for each system
    time_scale: float


class Format:
    faults: tuple[type[Exception], ...] = (OSError,)  # what it raises if a file cannot be written
    shard, shards = 0, 1  # of those that write it together

    def __init__(self, path: Path, fps: float) -> None:
        self.path, self.fps, self.pattern = path, fps, FramePattern(path)
        self.folder = self.pattern.folder

    def first_files(self, number: int) -> list[Path]:
        """What it writes for its first frame, which has this number."""
        return [self.pattern.path(number)]

    def add(self, frame: Frame) -> None:
        raise NotImplementedError

    def draft_share(self, frame: Frame, prefix: str, counts: Sequence[int]) -> None:
        """In place of `add`, writes one shard's particles under a name that starts so. `counts` are of all shards."""
        raise NotImplementedError

    def publish(self, number: int, prefix: str) -> None:
        """Puts a frame in place. One shard calls it, once every share is atomic_write."""
        raise NotImplementedError

    def finish(self) -> None:
        """Makes whatever was added readable."""


class Indexed(Format):
    """Keeps its frames in a folder of its own beside the index."""

    frame_suffix: ClassVar[str]

    def __init__(self, path: Path, fps: float) -> None:
        super().__init__(path, fps)
        self.folder = path.with_name(path.name + ".frames")
        self._numbers = range(0)
        self._next_index = 1
        # USD and ParaView split the index's own path at a backslash, and would seek relative links in the wrong place.
        has_backslash = "\\" in path.absolute().as_posix() + path.parent.resolve().as_posix()
        self._links = self.folder.absolute().as_posix() if has_backslash else f"./{self.folder.name}"
        if _UNLISTABLE.search(self._links):
            raise ArgumentError(f"{str(path)!r}: an index cannot list a name that has control codes or is not UTF-8")

    def first_files(self, number: int) -> list[Path]:
        return [self.path, self.frame_path(number)]

    def add(self, frame: Frame) -> None:
        with atomic_write(self.frame_path(frame.number), self.frame_suffix) as draft:
            self.write_frame(draft, frame)
            start = self._numbers.start if self._numbers else self._take_over(frame.number, draft.name)
        self._list(range(start, frame.number + 1))

    def draft_share(self, frame: Frame, prefix: str, counts: Sequence[int]) -> None:
        self.write_frame(_draft_of(self.frame_path(frame.number, self.shard), prefix), frame)

    def publish(self, number: int, prefix: str) -> None:
        start = self._numbers.start if self._numbers else self._take_over(number, prefix)
        for shard in range(self.shards):
            path = self.frame_path(number, shard)
            _draft_of(path, prefix).replace(path)
        self._list(range(start, number + 1))

    def _list(self, numbers: range) -> None:
        self._numbers = numbers
        if len(self._numbers) >= self._next_index:  # Now and then, so that a killed run leaves an index too.
            self._next_index = len(self._numbers) * 9 // 8 + 1
            self.finish()

    def finish(self) -> None:
        if self._numbers:
            with atomic_write(self.path, self.path.suffix) as draft:
                self.write_index(draft, self._numbers)

    def frame_path(self, number: int, shard: int = 0) -> Path:
        return self.folder / f"{number:06d}{self.shard_name(shard, '.')}{self.frame_suffix}"

    def shard_name(self, shard: int, separator: str) -> str:
        """Nothing, unless there are several."""
        return f"{separator}shard{shard}" * (self.shards > 1)

    def link(self, path: Path) -> str:
        return f"{self._links}/{path.name}"

    def write_frame(self, path: Path, frame: Frame) -> None:
        raise NotImplementedError

    def write_index(self, path: Path, numbers: range) -> None:
        raise NotImplementedError

    def _take_over(self, first: int, own_drafts: str) -> int:
        """Removes an earlier run's frames from `first` on, and returns where those that lead up to it start."""
        self.path.unlink(missing_ok=True)
        for path in list(self.folder.glob(f"{TEMPORARY_PREFIX}*")):
            if not path.name.startswith(own_drafts):  # left by a kill
                path.unlink()
        for path in list(self.folder.glob(f"*{self.frame_suffix}")):
            if (name := re.fullmatch(r"([0-9]{6,})(\.shard[0-9]+)?", path.stem)) and int(name[1]) >= first:
                path.unlink()
        while first and self.frame_path(first - 1).is_file():
            first -= 1
        return first


class Vtk(Indexed):
    frame_suffix = ".vtu"

    def write_frame(self, path: Path, frame: Frame) -> None:
        _write_vtu(path, frame)

    def write_index(self, path: Path, numbers: range) -> None:
        root = ElementTree.Element("VTKFile", type="Collection", version="0.1")
        collection = ElementTree.SubElement(root, "Collection")
        for number, shard in itertools.product(numbers, range(self.shards)):
            file = self.link(self.frame_path(number, shard))
            ElementTree.SubElement(collection, "DataSet", timestep=repr(number / self.fps), part=str(shard), file=file)
        ElementTree.indent(root)
        ElementTree.ElementTree(root).write(path, "utf-8", xml_declaration=True)


class VtuFrames(Format):
    """Without an index, which alone could join the files of several shards."""

    def add(self, frame: Frame) -> None:
        with atomic_write(self.pattern.prepared(frame.number)) as draft:
            _write_vtu(draft, frame)


class PlyFrames(Format):
    def add(self, frame: Frame) -> None:
        with atomic_write(self.pattern.prepared(frame.number)) as draft:
            write_rows(draft, _merged(frame.states), [sum(map(len, frame.states))], 0)

    def draft_share(self, frame: Frame, prefix: str, counts: Sequence[int]) -> None:
        write_rows(self._shared_draft(frame.number, prefix), _merged(frame.states), counts, self.shard)

    def publish(self, number: int, prefix: str) -> None:
        self._shared_draft(number, prefix).replace(self.pattern.prepared(number))

    def _shared_draft(self, number: int, prefix: str) -> Path:
        return self.folder / f"{prefix}-{number}.ply"


class PlyStill(PlyFrames):
    """Keeps only the last frame."""

    _last: Frame | None = None

    def add(self, frame: Frame) -> None:
        self._last = frame

    def finish(self) -> None:
        last, self._last = self._last, None
        if last is not None:
            super().add(last)


def _draft_of(path: Path, prefix: str) -> Path:
    return path.with_name(f"{prefix}-{path.name}")


def _joined(parts: list[NDArray[Any]]) -> NDArray[Any]:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _write_vtu(path: Path, frame: Frame) -> None:
    import meshio

    columns = _merged(frame.states)
    points = columns.pop("position")
    # ParaView draws cells, so each point is one.
    cells = [("vertex", np.arange(len(points), dtype="i4" if len(points) < 2**31 else "i8")[:, None])]
    meshio.vtu.write(path, meshio.Mesh(points, cells, columns), compression=None, header_type="UInt64")


def _merged(states: Sequence[State]) -> dict[str, NDArray[Any]]:
    """The columns of all the systems, end to end. If one is a fluid, the others' density and pressure are 0."""
    names = ["position", "id", "velocity", "color", "size", "age"]
    columns = {name: _joined([getattr(state, name) for state in states]) for name in names}
    columns["system"] = np.repeat(np.arange(len(states), dtype="i4"), [len(state) for state in states])
    for name in "density", "pressure":
        parts = [(getattr(state, name), len(state)) for state in states]
        if any(part is not None for part, _ in parts):
            columns[name] = np.concatenate([np.zeros(count, "f4") if part is None else part for part, count in parts])
    return columns
