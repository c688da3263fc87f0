"""One shard's part in writing a point cache."""

from __future__ import annotations

import secrets
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from clarion.errors import ArgumentError, FileError
from clarion.files.atomic import TEMPORARY_PREFIX
from clarion.io.cache._format import Frame, PlyStill
from clarion.io.cache._writer import CacheWriter

if TYPE_CHECKING:
    from clarion.distributed.communicator import Team
    from clarion.particles import System


class ShardCache(CacheWriter):
    """Each shard writes its own particles to a draft. Rank 0 puts a frame in place once all have done so."""

    def __init__(self, path: Path, fps: float, team: Team) -> None:
        if path.suffix.lower() == ".vtu":
            raise ArgumentError(f"{path}: each shard writes a .vtu file of its own, so name their index: cache.pvd")
        self._locks_output = not team.rank
        super().__init__(path, fps)
        self._team, self._published = team, 0
        self._format.shard, self._format.shards = team.rank, team.size
        self._held: Frame | None = None  # the latest, if only the last is kept
        self._drafted: int | None = None  # the frame that is not yet in place
        self._prefix = TEMPORARY_PREFIX + secrets.token_hex(6)
        if not team.rank:
            team.clean_ups += self._remove_drafts, self._unlock
        self._prefix = team.exchange(self._prefix)[0]
        self._require_one_folder()

    @property
    def count(self) -> int:
        return self._published

    def write(self, systems: System | Iterable[System], *, time_scale: float = 1.0) -> None:
        states = [self._read(system) for system in (systems if isinstance(systems, Iterable) else [systems])]
        if isinstance(self._format, PlyStill):
            self._team.exchange(None)  # to hear of any failure
            self._held = Frame(self._held.number + 1 if self._held else 0, states, time_scale)
        else:
            self._hand_in(Frame(self._queued, states, time_scale))

    def close(self) -> None:
        if self._held is not None:
            self._hand_in(self._held)
        self._hand_in(None)
        self._finish()

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        try:
            if kind is None:
                self.close()
        finally:  # After a failure the shards cannot confer, so the cache ends with the last frame that is in place.
            with suppress(FileError):
                self._finish()

    def _hand_in(self, frame: Frame | None) -> None:
        """Starts to write a frame, and has the one before it put in place."""
        self.flush()
        counts = self._team.exchange(sum(map(len, frame.states)) if frame else 0)
        if self._drafted is not None:
            if not self._team.rank:
                with self._reporting():
                    self._format.publish(self._drafted, self._prefix)
            self._published = self._drafted + 1
        self._drafted = frame.number if frame else None
        if frame:
            self._queue(lambda _: self._format.draft_share(frame, self._prefix, counts), behind=0)

    def _finish(self) -> None:
        if not self._closed:
            self._stop()
            self._write_index()

    def _require_one_folder(self) -> None:
        team, probe = self._team, self._format.folder / self._prefix
        with self._reporting():
            if not team.rank:
                probe.touch()
            team.exchange(None)
            if not probe.exists():
                raise FileError(f"{self._path}: the ranks write a cache together, so they must all see its folder")
            team.exchange(None)
            if not team.rank:
                probe.unlink()

    def _remove_drafts(self) -> None:
        with suppress(OSError):
            for path in list(self._format.folder.glob(f"{self._prefix}*")):
                path.unlink()
