"""What a checked process leaves on disk for `clarion debug`, which can then speak for it after a crash."""

from __future__ import annotations

import dataclasses
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import TracebackType

from clarion.compute._debug.mode import JOURNAL_VARIABLE
from clarion.errors import KernelError


@dataclasses.dataclass
class Journal:
    """One process's launches so far."""

    launches: int = 0
    faults: int = 0
    is_running: bool = False
    kernel: str = ""  # of the latest launch
    launch: str = ""  # its size, its place in Python and its buffers


_own = Journal()
_printed: set[str] = set()


def is_supervised() -> bool:
    """Whether `clarion debug` started this process. Each report is then printed as it is found."""
    return JOURNAL_VARIABLE in os.environ


@contextmanager
def recording(kernel: str, launch: str) -> Iterator[None]:
    """Notes a launch and its fault, if `clarion debug` started this process. The program may catch the error."""
    if not is_supervised():
        yield
        return
    _own.launches, _own.is_running, _own.kernel, _own.launch = _own.launches + 1, True, kernel, launch
    _save()
    try:
        yield
    except KernelError as error:
        _own.faults += 1
        if launch not in _printed:  # a frame loop may go on, and meet it again
            _printed.add(launch)
            print(f"clarion: {error}", file=sys.stderr, flush=True)
        raise
    finally:
        _own.is_running = False
        _save()


def _save() -> None:
    path = Path(os.environ[JOURNAL_VARIABLE], f"{os.getpid()}.json")
    with suppress(FileNotFoundError):  # a process may outlive the command
        path.with_suffix(".new").write_text(json.dumps(vars(_own)))
        path.with_suffix(".new").replace(path)


def read_journals(folder: Path) -> list[Journal]:
    """The journals of all the processes that launched a kernel, the latest last."""
    paths = sorted(folder.glob("*.json"), key=lambda path: path.stat().st_mtime_ns)
    return [Journal(**json.loads(path.read_text())) for path in paths]


def without_repeating(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
    """An exception hook that leaves out a report that has been printed."""
    if not isinstance(error, KernelError):
        sys.__excepthook__(kind, error, traceback)
