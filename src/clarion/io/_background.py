"""The base of the writers: it writes frames on background threads, and reports their failures."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Annotated, Self

from msgspec import Meta

from clarion.errors import ArgumentError
from clarion.files.folders import make_folder
from clarion.io.frame_pattern import FramePattern
from clarion.io.outputs import OutputLock, check_writable, writing

FrameNumber = Annotated[int, Meta(ge=0)]


class BackgroundWriter:
    """Locks its output against other writers until it is closed."""

    _locks_output = True  # False for all but one of the shards that write together.

    def __init__(
        self, path: Path, first_files: Sequence[Path], faults: tuple[type[Exception], ...], threads: int = 1
    ) -> None:
        """Checks that `first_files` can be written, so that a mistake shows before a long run.

        `faults` are the exceptions that the format raises when it cannot write.
        """
        self._path, self._faults = path, faults
        with self._reporting():
            pattern = FramePattern(path)
            make_folder(pattern.folder)
            for file in first_files:
                check_writable(file)
            self._output_lock = OutputLock(pattern.folder, pattern.key) if self._locks_output else None
        self._threads = ThreadPoolExecutor(threads, "clarion-writer")
        self._pending: deque[Future[None]] = deque()
        # The threads record the outcome themselves, because Ctrl-C may interrupt the caller at any line.
        self._queued = self._written = 0
        self._failure: Exception | None = None
        self._lock = threading.Lock()
        self._closed = False

    @property
    def count(self) -> int:
        """How many frames it has been given or, once it is closed, how many were written."""
        return self._written if self._closed else self._queued

    def flush(self) -> None:
        """Blocks until all the frames so far are written."""
        self._wait(leaving=0)

    def __enter__(self) -> Self:
        return self

    def _require_open(self) -> None:
        if self._closed:
            raise ArgumentError(f"{self._path}: the writer is closed")

    def _queue(self, write: Callable[[int], None], *, behind: int) -> None:
        """Waits until at most `behind` frames are pending, then has a thread call `write` with the frame's index."""
        self._wait(leaving=behind)
        self._pending.append(self._threads.submit(self._run, write, self._queued))
        self._queued += 1

    def _run(self, write: Callable[[int], None], index: int) -> None:
        if self._failure is not None:  # A later frame would leave a gap.
            return
        try:
            write(index)
        except Exception as error:
            self._failure = error
        else:
            with self._lock:
                self._written += 1

    def _wait(self, leaving: int) -> None:
        while len(self._pending) > leaving:
            self._pending[0].result()
            self._pending.popleft()
        if self._failure is not None:
            with self._reporting():
                raise self._failure

    def _stop(self, *, cancel: bool = False) -> None:
        """Blocks until the threads have ended."""
        self._closed = True
        self._threads.shutdown(cancel_futures=cancel)
        self._pending.clear()

    def _unlock(self) -> None:
        if self._output_lock is not None:
            self._output_lock.release()

    def _reporting(self) -> AbstractContextManager[None]:
        return writing(self._path, self._faults)
