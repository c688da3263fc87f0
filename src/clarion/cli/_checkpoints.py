"""`clarion run --checkpoint` and `--resume`."""

from __future__ import annotations

import time
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from clarion.errors import ArgumentError

if TYPE_CHECKING:
    from clarion.scene import Player, Scene
    from clarion.scene._recording import Writer

_INTERVAL = 60.0  # seconds of work that a kill may cost


class Checkpoints:
    """Saves only between frames, since an interrupt may come when a step is half done."""

    def __init__(self, source: Scene | Path, out: Path | None, save: Path | None, resume: Path | None) -> None:
        """Refuses what cannot work, before the slow work."""
        self._save, self._resume = save, resume
        self._player: Player | None = None
        self._last_frame, self._saved_at = 0, 0.0
        if save is None and resume is None:
            return
        flag = "--resume" if save is None else "--checkpoint"
        if isinstance(source, Path) or source._solids:
            raise ArgumentError(f"{flag}: only a scene of particles has checkpoints")
        if out is None:
            raise ArgumentError(f"{flag}: it needs --out")
        if save is not None:
            if save.is_dir() or not save.parent.is_dir():
                raise ArgumentError(f"--checkpoint: expected a file in a folder that exists, got {save}")
            if any(save.resolve() == file.resolve() for file in (out, source.path, *source.files)):
                raise ArgumentError(f"--checkpoint: this run has another use for {save}; choose another name")
        if resume is not None and out.suffix.lower() in (".mp4", ".gif") and out.exists():
            raise ArgumentError(f"--out: the remaining frames would replace {out}; choose another name")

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

    def after_frame(self, writer: Writer) -> None:
        if self._save is None or self._player is None:
            return
        if self._player.frame == self._last_frame or time.monotonic() - self._saved_at >= _INTERVAL:
            writer.flush()  # so that a checkpoint is never ahead of the frames on disk
            self._player._save(self._save)
            self._saved_at = time.monotonic()
