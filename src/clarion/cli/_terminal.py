"""How a run behaves in a terminal: Ctrl-C, errors, warnings, and the profile at its end."""

from __future__ import annotations

import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

from clarion.errors import BuildError, Error

if TYPE_CHECKING:
    from clarion.cli._options import Options
    from clarion.compute import Context

INTERRUPTED = 130  # as a shell reports Ctrl-C


def complain(error: Error) -> None:
    # A BuildError's second line is the source at fault. Later errors mostly follow from the first.
    shown = str(error).split("\n")[: 2 if isinstance(error, BuildError) else 1]
    print("clarion:", "\n".join(shown), file=sys.stderr)


@contextmanager
def plain_warnings() -> Iterator[None]:
    """Prints each warning once, as one line with no source."""
    seen: set[str] = set()

    def show_once(message: Warning | str, *details: object, **more: object) -> None:
        if str(message) not in seen:
            seen.add(str(message))
            print(f"clarion: warning: {message}", file=sys.stderr)

    with warnings.catch_warnings():
        warnings.filterwarnings("always", "the fluid needs", RuntimeWarning)
        warnings.showwarning = show_once
        yield


@contextmanager
def one_interrupt(*, leave_ignored: bool = False) -> Iterator[None]:
    """Ctrl-C or SIGTERM raises once. A repeat, as launchers send, would cut short the closing of the video."""

    def interrupt(*details: object) -> None:
        ignore_interrupts()
        raise KeyboardInterrupt

    previous = {number: signal.signal(number, interrupt) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, signal.SIG_IGN if leave_ignored else signal.SIG_DFL if handler is None else handler)


def ignore_interrupts() -> None:
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, signal.SIG_IGN)


@contextmanager
def profiled(ctx: Context, options: Options) -> Iterator[None]:
    """Reports after Ctrl-C too, which is a usual way to end a run."""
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
