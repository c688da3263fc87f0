"""Warns, once in a run, of particles that are not finite, motion that float32 cannot resolve and unused settings."""

from __future__ import annotations

import sys
import warnings
from collections import deque
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from clarion.errors import ClarionWarning
from clarion.particles._core.unused_settings import unused_setting_warnings
from clarion.particles._output.reading import Sampler
from clarion.particles._user_code.record import UserCode

if TYPE_CHECKING:
    from clarion import ReadEvent
    from clarion.particles._core.run import Run
    from clarion.particles._core.setup import Setup

_POLL_EVERY = 128  # calls of `step` or `advance`
_SAMPLES = 1024
_COARSE = 0.005  # m/s; positions are too coarse if rounding can swallow this speed
_SHORTEST_STEP = 2e-4  # seconds; a shorter one is taken for a remainder, in which nothing is meant to move
_SLOWEST, _SLOW_SHARE, _NEVER_SLOW = 1e-5, 0.01, 0.01  # in m/s, as a share of the top speed, and in m/s


class Diagnosis:
    """Watches a run without changing it. A step only starts reads and collects finished ones, so it never blocks."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._until_poll = 1
        self._longest_step = 0.0  # since the last sample
        self._fastest = 0.0
        self._sampler = Sampler(with_velocity=True)
        self._losses: ReadEvent | None = None
        self._samples: deque[tuple[ReadEvent, float]] = deque()
        self._has_told_losses = self._has_told_rounding = False
        self._told_settings: set[str] = set()

    def after_steps(self, dt: float) -> None:
        if dt > self._longest_step:
            self._longest_step = dt
        self._until_poll -= 1
        if self._until_poll:
            return
        self._until_poll = _POLL_EVERY
        self._judge_settings()
        if self._losses is not None and self._losses.done:
            losses, self._losses = self._losses, None
            self._judge_losses(losses)
        if self._losses is None and not self._has_told_losses:
            self._losses = self._run.storage.read_losses()
        while self._samples and self._samples[0][0].done:
            self._judge_motion(*self._samples.popleft())
        self._sample()

    def finish(self) -> None:
        """Waits for the device, and issues any pending warnings."""
        self._sample()
        self._judge_losses(self._run.storage.read_losses())
        while self._samples:
            self._judge_motion(*self._samples.popleft())

    def _judge_settings(self) -> None:
        for message in unused_setting_warnings(self._run):
            if message not in self._told_settings:
                self._told_settings.add(message)
                warn(message)

    def _judge_losses(self, losses: ReadEvent) -> None:
        storage = self._run.storage
        if (storage.note_losses(losses) or storage.has_hidden) and not self._has_told_losses:
            self._has_told_losses = True
            # Each shard knows only its own count. With one text for all, the warning shows once.
            count = f"{storage.lost():,} so far" if storage.stripes.shards == 1 else "in one shard or more"
            warn(f"particles that are not finite were removed ({count}): {_likely_cause(self._run.setup)}")

    def _sample(self) -> None:
        """Starts reading a sample of the particles, but only if some are born far from the origin."""
        if self._has_told_rounding or not self._longest_step:
            return
        run, dt = self._run, max(self._longest_step, _SHORTEST_STEP)
        self._longest_step = 0.0
        places = [float(np.abs(emitter._world_corners()).max(initial=0)) for emitter in run.setup.emitters]
        if max([run.farthest_added, *places]) * 2**-24 >= _COARSE * dt:
            self._samples.append((self._sampler.take(run, _SAMPLES), dt))

    def _judge_motion(self, sample: ReadEvent, dt: float) -> None:
        rows: NDArray[Any] = sample.result().reshape(-1, 8)
        rows = rows[rows[:, 3] > 0]
        if self._has_told_rounding or not len(rows):
            return
        position, velocity = rows[:, :3], rows[:, 4:7].astype("f8")
        self._fastest = max(self._fastest, float(np.abs(velocity).max()))
        # Particles that are coming to rest are no cause for alarm.
        matters = np.abs(velocity) > np.clip(_SLOW_SHARE * self._fastest, _SLOWEST, _NEVER_SLOW)
        with np.errstate(over="ignore", invalid="ignore"):
            gaps = np.abs(np.spacing(position))
            error = np.abs(((position + velocity * dt).astype("f4") - position) / dt - velocity)
        unresolved = matters & (gaps / 2 >= _COARSE * dt) & (error > np.abs(velocity) / 4)
        if unresolved.any(axis=1).mean() >= 0.1:
            self._has_told_rounding = True
            distance, gap, speed = (np.median(np.abs(each[unresolved])) for each in (position, gaps, velocity))
            warn(
                f"float32 cannot resolve the motion: {distance:,.0f} m from the origin, positions are "
                f"{gap * 1000:.2g} mm apart, but particles move {speed * dt * 1000:.2g} mm in a step; "
                "move the scene nearer to the origin"
            )


def _likely_cause(setup: Setup) -> str:
    named: list[tuple[str, object]] = [("the model", setup.model)]
    for name in "forces", "rules":
        named += [(f"{name}[{index}]", record) for index, record in enumerate(getattr(setup, name))]
    if sources := [name for name, record in named if isinstance(record, UserCode)]:
        return f"the source of {' or '.join(sources)} may divide by zero, take the root of a negative, or overflow"
    return setup.model._why_not_finite


def warn(message: str, category: type[Warning] = ClarionWarning) -> None:
    """Reports the warning at the line that called into this package, however deep the call has gone."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("clarion.particles."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
