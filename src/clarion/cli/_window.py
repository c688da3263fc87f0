"""`clarion run` in a window."""

from __future__ import annotations

import contextlib
import importlib.util
import signal
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from clarion.render import Window
    from clarion.scene import Scene


def show(window: Window, source: Scene | Path, *, particles: int | None, fps: float | None) -> None:
    """Plays a scene or a pixel kernel until the window closes. What the window shows in red is printed too."""
    from clarion.scene.pixel_player import PixelViewer
    from clarion.scene.viewer import Viewer

    with contextlib.ExitStack() as stack:
        if isinstance(source, Path):
            step = PixelViewer(window, source).step
        else:
            viewer = Viewer(window, source, particles=particles, fps=fps, echo=typer.echo)
            if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
                # Closing the terminal ends the run as SIGTERM does, so that unsaved changes are rescued.
                signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
                stack.callback(signal.signal, signal.SIGHUP, signal.SIG_DFL)
            stack.callback(viewer.release)
            step = viewer.step
            if not importlib.util.find_spec("imgui_bundle"):
                typer.echo('For a panel of sliders, install the extra: pip install "clarion[ui]"')
        count, printed, start = 0, None, time.perf_counter()
        for count, _ in enumerate(window, 1):  # noqa: B007
            step()
            if window.error != printed:
                printed = window.error
                typer.echo(printed or "Running again.", err=True)
        seconds = time.perf_counter() - start
    typer.echo(f"Showed {count:,} frame{'s' * (count != 1)} in {seconds:.3g} s.")
    typer.echo(window.status)
