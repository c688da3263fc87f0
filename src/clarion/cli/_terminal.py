"""How a run behaves in a terminal: Ctrl-C, errors, warnings, and the profile at its end."""

from __future__ import annotations

import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

from clarion.errors import BuildError, ClarionWarning, Error, KernelError

if TYPE_CHECKING:
    from clarion.cli._options import Options
    from clarion.compute import Context
    from clarion.distributed.communicator import Communicator

INTERRUPTED = 130  # as a shell reports Ctrl-C


def print_error(error: Error | ClarionWarning) -> None:
    if isinstance(error, KernelError):
        from clarion.compute.supervision import is_supervised

        if not is_supervised():  # or it has been printed already
            print("clarion:", error, file=sys.stderr)
        return
    # A BuildError's second line is the source at fault. Later errors mostly follow from the first.
    shown = str(error).split("\n")[: 2 if isinstance(error, BuildError) else 1]
    print("clarion:", "\n".join(shown), file=sys.stderr)


@contextmanager
def plain_warnings() -> Iterator[None]:
    """Prints each warning once, as one line with no source."""
    if isinstance(warnings.showwarning, _WarningPrinter):  # nested in another such block
        yield
        return
    with warnings.catch_warnings():
        warnings.simplefilter("always", ClarionWarning, append=True)  # after any filters that the user has set
        warnings.simplefilter("always", RuntimeWarning, append=True)
        warnings.showwarning = _WarningPrinter()
        yield


class _WarningPrinter:
    def __init__(self) -> None:
        self.lines: list[str] = []  # the distinct warnings so far
        self.is_silent = False
        self._lock = threading.Lock()

    def __call__(self, message: Warning | str, *details: object, **more: object) -> None:
        line = " ".join(part.strip() for part in str(message).splitlines())
        with self._lock:
            if line not in self.lines:
                self.lines.append(line)
                if not self.is_silent:
                    print(f"clarion: warning: {line}", file=sys.stderr)


@contextmanager
def warnings_of_ranks(comm: Communicator) -> Iterator[Callable[[], None]]:
    """Lets only rank 0 print warnings. It yields a function that all ranks call together to send theirs to it."""
    with plain_warnings():
        printer = warnings.showwarning
        assert isinstance(printer, _WarningPrinter)
        printer.is_silent = bool(comm.rank)

        def gather() -> None:
            for lines in comm.allgather(list(printer.lines)):
                for line in lines:
                    printer(line)

        yield gather


@contextmanager
def one_interrupt(*, leave_ignored: bool = False) -> Iterator[None]:
    """Makes Ctrl-C or SIGTERM raise only once. Launchers repeat the signal, which would stop the video from closing."""

    def interrupt(*details: object) -> None:
        ignore_interrupts()
        raise KeyboardInterrupt

    previous = {number: signal.signal(number, interrupt) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, signal.SIG_IGN if leave_ignored else signal.SIG_DFL if handler is None else handler)


def reclaim_interrupts() -> None:
    """Puts Python's handlers back. A driver's LLVM installs its own, under which a repeated signal can kill."""
    if threading.current_thread() is not threading.main_thread():  # a shard's thread may not set handlers
        return
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, signal.getsignal(number))


def ignore_interrupts() -> None:
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, signal.SIG_IGN)


@contextmanager
def profiled(ctx: Context, options: Options) -> Iterator[None]:
    """Prints the profile if one was asked for, even after Ctrl-C, which is a usual way to end a run."""
    trace = options.trace
    if not options.profile and trace is None:
        yield
        return
    interrupt = None
    with ctx.profile() as profile:
        try:
            yield
        except (KeyboardInterrupt, typer.Exit) as error:
            interrupt = error
    typer.echo(f"{profile}\n")
    if trace is not None:
        profile.save(trace)
        typer.echo(f"Wrote {trace}; open it at ui.perfetto.dev.")
    if interrupt:
        raise interrupt
