"""What the writers share: frames that wait for a thread, and the report of a failure."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Self

from msgspec import Meta

from clarion.errors import ArgumentError, FileError

FrameNumber = Annotated[int, Meta(ge=0)]


class BackgroundWriter:
    """`faults` are what the format raises if a file cannot be written."""

    def __init__(self, path: Path, folder: Path, faults: tuple[type[Exception], ...], threads: int = 1) -> None:
        self._path, self._faults = path, faults
        with self._reporting():
            if path.is_dir():
                raise FileError(f"{path}: cannot be written: it is a folder")
            folder.mkdir(parents=True, exist_ok=True)
        self._threads = ThreadPoolExecutor(threads, "clarion-writer")
        self._pending: deque[Future[None]] = deque()
        # The threads keep the outcome themselves, because Ctrl-C may cut the caller short at any line.
        self._queued = self._written = 0
        self._failure: Exception | None = None
        self._lock = threading.Lock()
        self._closed = False

    @property
    def count(self) -> int:
        """How many frames it has taken; once it is closed, how many were written."""
        return self._written if self._closed else self._queued

    def flush(self) -> None:
        """Waits for the frames that are still in the background."""
        self._wait(leaving=0)

    def __enter__(self) -> Self:
        return self

    def _require_open(self) -> None:
        if self._closed:
            raise ArgumentError(f"{self._path}: the writer is closed")

    def _queue(self, write: Callable[[int], None], *, behind: int) -> None:
        """Has `write` called with the frame's index, once no more than `behind` frames are ahead of it."""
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
        """Returns when the threads have ended."""
        self._closed = True
        self._threads.shutdown(cancel_futures=cancel)
        self._pending.clear()

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except self._faults as error:
            reason = " ".join(str(getattr(error, "strerror", None) or error).split())
            raise FileError(f"{self._path}: cannot be written: {reason}") from error
