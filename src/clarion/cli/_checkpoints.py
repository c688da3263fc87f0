"""`clarion run --checkpoint` and `--resume`."""

from __future__ import annotations

import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from clarion.cli._terminal import ignore_interrupts
from clarion.errors import ArgumentError

if TYPE_CHECKING:
    from clarion.scene import Player, Scene
    from clarion.scene.recording import Writer

_INTERVAL = 60.0  # seconds of work that a kill may cost
_REPEAT = 1.0  # seconds within which a second Ctrl-C is taken for a launcher's echo of the first


class Checkpoints:
    """Saves only between frames, so an interrupt waits for the end of the frame that it falls in."""

    def __init__(self, source: Scene | Path, out: Path | None, save: Path | None, resume: Path | None) -> None:
        """Refuses what cannot work, before the slow work."""
        from clarion.io.frame_pattern import FramePattern

        self._save, self._resume = save, resume
        self._saved_frame: int | None = None
        self._interrupted_at: float | None = None
        self._is_saving = False
        self._player: Player | None = None
        self._last_frame, self._saved_at = 0, 0.0
        if save is None and resume is None:
            return
        flag = "--resume" if save is None else "--checkpoint"
        if isinstance(source, Path) or source._solids:
            raise ArgumentError(f"{flag}: only a scene of particles has checkpoints")
        if out is None:
            raise ArgumentError(f"{flag}: it needs --out")
        # Path.is_dir raises on a name that is too long.
        if save is not None and (os.path.isdir(save) or not os.path.isdir(save.parent)):  # noqa: PTH112
            raise ArgumentError(f"--checkpoint: expected a file in a folder that exists, got {save}")
        inputs = set(map(os.path.realpath, source.files))
        if save is not None and (FramePattern(out).includes(save) or os.path.realpath(save) in inputs):
            raise ArgumentError(f"--checkpoint: this run has another use for {save}; choose another name")
        if resume is not None and FramePattern(out).includes(resume):
            raise ArgumentError(f"--out: this run has another use for {resume}; choose another name")
        if resume is not None and out.suffix.lower() in (".mp4", ".gif") and out.exists():
            raise ArgumentError(f"--out: the remaining frames would replace {out}; choose another name")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Refuses a checkpoint that cannot be written, or that another run is saving to."""
        from clarion.io.outputs import OutputLock, check_writable, writing

        if self._save is None:
            yield
            return
        with writing(f"--checkpoint: {self._save}"):
            target = Path(os.path.realpath(self._save))  # A save follows links.
            check_writable(target)
            lock = OutputLock(target.parent, target.name)
        try:
            yield
        finally:
            lock.release()

    def begin(self, player: Player, frames: int) -> int:
        """Resumes if asked to, and returns the number of the first frame to make."""
        if self._resume is not None:
            player._resume(self._resume)
            if player.frame >= frames:
                made = f"{self._resume} has made {player.frame:,} frames already"
                raise ArgumentError(f"--resume: {made}, and the run has {frames:,}; raise --frames to go on")
            typer.echo(f"Resuming after {player.frame:,} of {frames:,} frames.")
        self._player, self._last_frame, self._saved_at = player, frames, time.monotonic()
        return player.frame

    def defer_interrupts(self) -> None:
        """From now on, `after_frame` raises the interrupt. Call it inside `one_interrupt`, which undoes it."""
        if self._save is not None:
            for number in signal.SIGINT, signal.SIGTERM:
                signal.signal(number, self._note_interrupt)

    def _note_interrupt(self, number: int, frame: object) -> None:
        now = time.monotonic()
        if self._interrupted_at is None:
            self._interrupted_at = now
        elif number == signal.SIGINT and now - self._interrupted_at >= _REPEAT and not self._is_saving:
            ignore_interrupts()  # The user will not wait for this frame.
            raise KeyboardInterrupt

    def after_frame(self, writer: Writer) -> None:
        if self._save is None or self._player is None:
            return
        frame = self._player.frame
        is_due = frame == self._last_frame or time.monotonic() - self._saved_at >= _INTERVAL
        if not is_due and self._interrupted_at is None:
            return
        self._is_saving = True
        writer.flush()  # so that a checkpoint is never ahead of the frames on disk
        self._player._save(self._save)
        self._saved_frame, self._saved_at = frame, time.monotonic()
        if frame == self._last_frame:  # The run is complete, whatever comes now.
            ignore_interrupts()
        elif self._interrupted_at is not None:
            ignore_interrupts()
            raise KeyboardInterrupt
        self._is_saving = False

    def say_how_to_resume(self) -> None:
        if self._saved_frame is not None:
            frames = f"{self._saved_frame:,} of {self._last_frame:,} frames"
            typer.echo(f"Saved a checkpoint after {frames}; go on with --resume {self._save}")
        elif self._save is not None:
            typer.echo("No new checkpoint was saved.")
