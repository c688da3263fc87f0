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
    from clarion.scene import Scene
    from clarion.scene.batch import BatchPlayer
    from clarion.scene.recording import Writer

_INTERVAL = 60.0  # seconds between saves
_REPEAT = 1.0  # A second Ctrl-C within this many seconds is ignored, as launchers repeat the signal.


class Checkpoints:
    """Saves a run's checkpoints. That is possible only between frames, so Ctrl-C waits for the frame to end."""

    def __init__(self, source: Scene | Path, out: Path | None, save: Path | None, resume: Path | None) -> None:
        """Checks the options, so that a mistake shows before the slow work."""
        from clarion.io.frame_pattern import FramePattern
        from clarion.io.video import is_one_video
        from clarion.scene.inspection import is_ray_traced

        self._save, self.resume = save, resume
        self._saved_frame: int | None = None
        self._interrupted_at: float | None = None
        self._is_saving = False
        self._player: BatchPlayer | None = None
        self._last_frame, self._saved_at = 0, 0.0
        if save is None and resume is None:
            return
        flag = "--resume" if save is None else "--checkpoint"
        if isinstance(source, Path) or is_ray_traced(source):
            raise ArgumentError(f"{flag}: only a scene of particles has checkpoints")
        if out is None:
            raise ArgumentError(f"{flag}: it needs --out")
        # Path.is_dir raises on a name that is too long.
        if save is not None and os.path.isdir(save):  # noqa: PTH112
            raise ArgumentError(f"--checkpoint: expected a file, got the folder {save}")
        inputs = set(map(os.path.realpath, source.files))
        if save is not None and (FramePattern(out).includes(save) or os.path.realpath(save) in inputs):
            raise ArgumentError(f"--checkpoint: this run has another use for {save}; choose another name")
        if resume is not None and FramePattern(out).includes(resume):
            raise ArgumentError(f"--out: this run has another use for {resume}; choose another name")
        if resume is not None and is_one_video(out) and out.exists():
            raise ArgumentError(f"--out: the remaining frames would replace {out}; choose another name")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Locks the checkpoint. Raises a FileError if it cannot be written, or another run is saving to it."""
        from clarion.files.folders import make_folder
        from clarion.io.outputs import OutputLock, check_writable, writing

        if self._save is None:
            yield
            return
        with writing(f"--checkpoint: {self._save}"):
            target = Path(os.path.realpath(self._save))  # A save follows links.
            check_writable(target)
            make_folder(target.parent)
            lock = OutputLock(target.parent, target.name)
        try:
            yield
        finally:
            lock.release()

    def begin(self, player: BatchPlayer, frames: int) -> int:
        """Starts to watch a new or resumed player, and returns the number of its next frame."""
        if self.resume is not None:
            if player.frame >= frames:
                made = f"{self.resume} has made {player.frame:,} frames already"
                raise ArgumentError(f"--resume: {made}, and the run has {frames:,}; raise --frames to go on")
            typer.echo(f"Resuming after {player.frame:,} of {frames:,} frames.")
        self._player, self._last_frame, self._saved_at = player, frames, time.monotonic()
        return player.frame

    def defer_interrupts(self) -> None:
        """From now on Ctrl-C is only noted, and `after_frame` raises it. Call this inside `one_interrupt`."""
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
        self._player.save(self._save)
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
