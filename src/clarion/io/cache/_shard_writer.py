"""Writes one shard's part of a point cache.

A frame appears once every shard has written it. In USD and VTK each shard has its own file, and in PLY each fills its
own rows of one file. So `last.ply` is not written if a sharded run ends early.
"""

from __future__ import annotations

import secrets
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from clarion.errors import ArgumentError, FileError
from clarion.files.atomic import TEMPORARY_PREFIX
from clarion.io.cache._format import Frame
from clarion.io.cache._registry import format_for
from clarion.io.cache._writer import CacheWriter

if TYPE_CHECKING:
    from clarion.particles import System


class Communicator(Protocol):
    """What the writer needs of `clarion.distributed.communicator.Communicator`."""

    rank: int
    size: int
    on_failure: list[Callable[[], None]]

    def allgather(self, value: Any) -> list[Any]: ...


class ShardCacheWriter(CacheWriter):
    """Each shard writes its particles to a temporary file. Once all have, rank 0 gives the frame its real name."""

    def __init__(self, path: Path, fps: float, comm: Communicator) -> None:
        if reason := format_for(path, fps).why_not_sharded:
            raise ArgumentError(f"{path}: {reason}")
        self._locks_output = not comm.rank
        super().__init__(path, fps)
        self._comm, self._committed = comm, 0
        self._format.shard, self._format.shards = comm.rank, comm.size
        self._held: Frame | None = None  # the latest frame, if the format keeps only the last
        self._pending_number: int | None = None  # of the frame that is not yet committed
        self._prefix = TEMPORARY_PREFIX + secrets.token_hex(6)
        if not comm.rank:
            comm.on_failure += self._remove_temporary_files, self._unlock
        self._prefix = comm.allgather(self._prefix)[0]
        self._require_one_folder()

    @property
    def count(self) -> int:
        return self._committed

    def write(self, systems: System | Iterable[System], *, time_scale: float = 1.0) -> None:
        states = self._read_all(systems if isinstance(systems, Iterable) else [systems])
        if self._format.keeps_only_last:
            self._comm.allgather(None)  # raises if another shard has failed
            self._held = Frame(self._held.number + 1 if self._held else 0, states, time_scale)
        else:
            self._submit(Frame(self._queued, states, time_scale))

    def close(self) -> None:
        if self._held is not None:
            self._submit(self._held)
        self._submit(None)
        self._finish()

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        try:
            if kind is None:
                self.close()
        finally:  # After a failure the shards cannot communicate, so the cache ends with the last committed frame.
            with suppress(FileError):
                self._finish()

    def _submit(self, frame: Frame | None) -> None:
        """Commits the previous frame, and starts to write this one. None commits without starting another."""
        self.flush()
        counts = self._comm.allgather(sum(map(len, frame.states)) if frame else 0)
        if self._pending_number is not None:
            if not self._comm.rank:
                with self._reporting():
                    self._format.commit_shards(self._pending_number, self._prefix)
            self._committed = self._pending_number + 1
        self._pending_number = frame.number if frame else None
        if frame:
            self._queue(lambda _: self._format.write_shard(frame, self._prefix, counts), behind=0)

    def _finish(self) -> None:
        if not self._closed:
            self._stop()
            self._write_index()

    def _require_one_folder(self) -> None:
        comm, probe = self._comm, self._format.folder / self._prefix
        with self._reporting():
            if not comm.rank:
                probe.touch()
            comm.allgather(None)
            if not probe.exists():
                raise FileError(f"{self._path}: the ranks write a cache together, so they must all see its folder")
            comm.allgather(None)
            if not comm.rank:
                probe.unlink()

    def _remove_temporary_files(self) -> None:
        with suppress(OSError):
            for path in list(self._format.folder.glob(f"{self._prefix}*")):
                path.unlink()
