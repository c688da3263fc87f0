"""The base classes of point cache formats.

A format has `suffixes`, an `example` name and `add(frame)`, and sets `is_numbered` if it writes a file for each frame.
`joined_columns` makes one table of a frame's systems. An `IndexedFormat` can be written by shards with no more code.
"""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import ClassVar, NamedTuple

from clarion.errors import ArgumentError
from clarion.files.atomic import TEMPORARY_PREFIX, atomic_write
from clarion.geometry import Mesh
from clarion.io._file_format import FileFormat
from clarion.io.cache._usd_bodies import BodyPose
from clarion.io.frame_pattern import FramePattern
from clarion.particles import State, Volume

_UNLISTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")  # A surrogate stands for a byte that is not UTF-8.


class Frame(NamedTuple):
    number: int
    states: Sequence[State]  # one for each system
    time_scale: float
    surfaces: Mapping[int, Mesh | None] = {}  # by the index of a system that is meshed, whose state is then empty
    bodies: Sequence[BodyPose] = ()
    volumes: Sequence[Volume] = ()  # one for each gas


class Format(FileFormat):
    """Writes frames to files. A subclass must define `add`. For sharded runs it also defines the two shard methods."""

    faults: tuple[type[Exception], ...] = (OSError,)
    """The exceptions that it raises when a file cannot be written."""
    why_not_sharded: ClassVar[str | None] = "several shards cannot write this format; use one device"
    """The error for a sharded run. A format that has `write_shard` and `commit_shards` sets it to None."""
    holds_surfaces: ClassVar[bool] = False
    """Whether it writes a frame's `surfaces`."""
    holds_volumes: ClassVar[bool] = False
    """Whether it writes a frame's `volumes`. The frame then has nothing else."""
    shard, shards = 0, 1  # this writer's index among those that write the cache together, and their number

    def __init__(self, path: Path, fps: float) -> None:
        self.path, self.fps, self.pattern = path, fps, FramePattern(path)
        self.folder = self.pattern.folder

    def first_files(self, number: int) -> list[Path]:
        """The files that it writes for its first frame, which has this number."""
        return [self.pattern.path(number)]

    def check(self, states: Sequence[State]) -> None:
        """Raises an ArgumentError if it cannot store these systems' attributes. It sees only the first frame."""

    def add(self, frame: Frame) -> None:
        """Writes a frame. It is called on a background thread, for one frame at a time."""
        raise NotImplementedError

    def write_shard(self, frame: Frame, prefix: str, counts: Sequence[int]) -> None:
        """Replaces `add` in a sharded run: writes this shard's particles to a temporary file.

        The file's name must start with `prefix`. `counts` has the number of particles in every shard.
        """
        raise NotImplementedError

    def commit_shards(self, number: int, prefix: str) -> None:
        """Renames a frame's temporary files. Rank 0 calls it, once every shard has written its part."""
        raise NotImplementedError

    def finish(self) -> None:
        """Makes the frames that were added readable, as by writing an index."""


class KeepsOnlyLast(Format):
    """Put before a numbered format among a class's bases, it makes that write the last frame alone."""

    is_numbered, keeps_only_last = False, True

    _last: Frame | None = None

    def add(self, frame: Frame) -> None:
        self._last = frame

    def finish(self) -> None:
        last, self._last = self._last, None
        if last is not None:
            super().add(last)


class IndexedFormat(Format):
    """An index file, with a folder of frames beside it. A subclass defines `write_frame` and `write_index`."""

    frame_suffix: ClassVar[str]
    why_not_sharded = None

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
        with atomic_write(self.frame_path(frame.number), self.frame_suffix) as temporary:
            self.write_frame(temporary, frame)
            start = self._numbers.start if self._numbers else self._replace_earlier_run(frame.number, temporary.name)
        self._update_index(range(start, frame.number + 1))

    def write_shard(self, frame: Frame, prefix: str, counts: Sequence[int]) -> None:
        self.write_frame(_temporary_path(self.frame_path(frame.number, self.shard), prefix), frame)

    def commit_shards(self, number: int, prefix: str) -> None:
        start = self._numbers.start if self._numbers else self._replace_earlier_run(number, prefix)
        for shard in range(self.shards):
            path = self.frame_path(number, shard)
            _temporary_path(path, prefix).replace(path)
        self._update_index(range(start, number + 1))

    def _update_index(self, numbers: range) -> None:
        self._numbers = numbers
        if len(self._numbers) >= self._next_index:  # At growing intervals, so that a killed run has an index.
            self._next_index = len(self._numbers) * 9 // 8 + 1
            self.finish()

    def finish(self) -> None:
        if self._numbers:
            with atomic_write(self.path, self.path.suffix) as temporary:
                self.write_index(temporary, self._numbers)

    def frame_path(self, number: int, shard: int = 0) -> Path:
        return self.folder / f"{number:06d}{self.shard_name(shard, '.')}{self.frame_suffix}"

    def shard_name(self, shard: int, separator: str) -> str:
        """The part of a name that tells shards apart. It is empty if there is only one."""
        return f"{separator}shard{shard}" * (self.shards > 1)

    def link(self, path: Path) -> str:
        """How the index refers to a frame's file."""
        return f"{self._links}/{path.name}"

    def write_frame(self, path: Path, frame: Frame) -> None:
        raise NotImplementedError

    def write_index(self, path: Path, numbers: range) -> None:
        raise NotImplementedError

    def _replace_earlier_run(self, first: int, own_prefix: str) -> int:
        """Deletes an earlier run's frames from `first` on. Returns the start of the unbroken series before it."""
        self.path.unlink(missing_ok=True)
        for path in list(self.folder.glob(f"{TEMPORARY_PREFIX}*")):
            if not path.name.startswith(own_prefix):  # A killed run left it.
                path.unlink()
        for path in list(self.folder.glob(f"*{self.frame_suffix}")):
            if (name := re.fullmatch(r"([0-9]{6,})(\.shard[0-9]+)?", path.stem)) and int(name[1]) >= first:
                path.unlink()
        while first and self.frame_path(first - 1).is_file():
            first -= 1
        return first


def _temporary_path(path: Path, prefix: str) -> Path:
    return path.with_name(f"{prefix}-{path.name}")
