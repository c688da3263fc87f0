"""Moves a player to any time, by restoring a snapshot and simulating on from there."""

from __future__ import annotations

import bisect
from array import array
from time import perf_counter

from clarion.errors import Error
from clarion.scene._editor.live_player import LivePlayer
from clarion.scene._editor.snapshot import Snapshot

MOST_BYTES = 512 << 20  # for all snapshots together
_MOST_SNAPSHOTS = 100
_LEAST_BYTES = 12  # of a particle
_WORK_SECONDS = 0.03, 0.2  # the least and the most catching up in one frame of the window
_PATIENCE = 0.5  # seconds between pictures of the way to the goal
# While it plays and while it catches up: the largest snapshot, the fewest seconds between two, and their share of time.
_PLAYING, _SEEKING = (MOST_BYTES // 8, 0.25, 0.01), (MOST_BYTES // 4, 0.05, 0.2)


class Timeline:
    """It notes the time of every frame and takes the same steps again, so a frame comes back as it was seen."""

    def __init__(self, player: LivePlayer) -> None:
        self.goal: float | None = None  # the time that it is catching up to
        self.end = player._playback.duration
        self.snapshots: dict[int, Snapshot] = {}  # by frame
        self._player = player
        self._times, self._frame = array("d", [player.time]), 0
        self._is_edited = self._must_restart = False
        self._least_bytes = _LEAST_BYTES * sum(system.capacity for system in player.systems)  # of a snapshot
        self._snapshot_at, self._snapshot_cost = -float("inf"), 0.0
        self._drawn_at = self._paused_at = 0.0  # by the clock: when catching up last drew, and last gave way

    @property
    def time(self) -> float:
        return self._player.time

    def seek(self, time: float) -> None:
        """Sets the goal, which the next calls of `step` work towards."""
        if self.goal is None:
            self._drawn_at = self._paused_at = perf_counter()
        self.goal = max(time, 0.0)

    def seek_previous_frame(self) -> None:
        now = self.time if self.goal is None else self.goal
        known = self._times[0] < now <= self._times[-1]
        self.seek(self._times[max(self._nearest(now) - 1, 0)] if known else now - 1 / self._player.fps)

    def restart(self) -> None:
        self._must_restart = True
        self.seek(0.0)

    def forget(self) -> None:
        """Call it after an edit. The run goes on, but what came before is no longer what these settings give."""
        self._clear()
        self._is_edited, self._snapshot_at = True, perf_counter()

    def step(self, seconds: float) -> bool:
        """Plays on and draws, or else works towards the goal for a moment. Returns whether it has played on."""
        if self.goal is not None:
            try:
                self._catch_up(self.goal)
            except Error:
                self.goal, self._player.warm_up_left = None, 0.0
                self.forget()
                raise
            return False
        if not seconds:
            self._player.draw_at(self.time)
            return False
        self._take_snapshot(*_PLAYING)
        time = self.time + seconds
        self._player.draw_at(time)
        self._append(time)
        return True

    def _catch_up(self, goal: float) -> None:
        player, began = self._player, perf_counter()
        least, most = _WORK_SECONDS
        work = min(max(began - self._paused_at, least), most)  # A slow window must not leave it a sliver of the time.
        self._start_before(goal)
        while self._step_towards(goal):
            player._ctx.finish()  # or a quick host would queue far more than a moment's work
            if perf_counter() - began > work:
                if perf_counter() - self._drawn_at > _PATIENCE:
                    player.draw_at(self.time)
                    self._drawn_at = perf_counter()
                self._paused_at = perf_counter()
                return
        self.goal = None
        player.draw_at(self.time)

    def _step_towards(self, goal: float) -> bool:
        """Returns False if it is there already."""
        if self._player.warm_up_left:
            self._player.warm_up()
            return True
        is_known, now = self._frame + 1 < len(self._times), self._times[self._frame]
        time = self._times[self._frame + 1] if is_known else now + 1 / self._player.fps
        if abs(time - goal) >= abs(now - goal):
            return False
        self._take_snapshot(*_SEEKING)
        self._player.simulate_to(time)
        if is_known:
            self._frame += 1
        else:
            self._append(time)
        return True

    def _start_before(self, goal: float) -> None:
        """Goes to the latest state at hand that is not past the goal."""
        wanted = self._nearest(goal)
        saved = max((frame for frame in self.snapshots if frame <= wanted), default=-1)
        is_before_edit = self._is_edited and (goal == 0 or goal < self._times[0] - 0.5 / self._player.fps)
        if self._must_restart or is_before_edit or (saved < 0 and wanted < self._frame):
            self._player.rewind()
            self._clear()
            self._is_edited = self._must_restart = False
            self._snapshot_at = -float("inf")
        elif wanted < self._frame or saved > self._frame:
            self.snapshots[saved].restore(self._player)
            self._frame = saved

    def _nearest(self, time: float) -> int:
        after = min(bisect.bisect_left(self._times, time), len(self._times) - 1)
        return min(max(after - 1, 0), after, key=lambda frame: abs(self._times[frame] - time))

    def _append(self, time: float) -> None:
        """Notes a new frame. Frames vary in length, so any that had followed the last one will not come again."""
        self._frame += 1
        if self._frame < len(self._times):
            del self._times[self._frame :]
            self.snapshots = {frame: each for frame, each in self.snapshots.items() if frame < self._frame}
        self._times.append(time)
        self.end = max(self.end, time)

    def _clear(self) -> None:
        self._times, self._frame, self.snapshots = array("d", [self.time]), 0, {}

    def _take_snapshot(self, most_bytes: int, interval: float, share: float) -> None:
        is_due = perf_counter() - self._snapshot_at >= max(interval, self._snapshot_cost / share)
        if not is_due or self._frame in self.snapshots or self._least_bytes > most_bytes:
            return
        self._player._ctx.finish()
        began = self._snapshot_at = perf_counter()
        try:
            snapshot = Snapshot.take(self._player, most_bytes)
        except Error:  # If the run itself is at fault, its next step says so.
            return
        self._snapshot_at = perf_counter()
        self._snapshot_cost = self._snapshot_at - began
        if snapshot is None:
            self._least_bytes = most_bytes + 1
            return
        self.snapshots[self._frame] = snapshot
        while (
            len(self.snapshots) > _MOST_SNAPSHOTS or sum(each.nbytes for each in self.snapshots.values()) > MOST_BYTES
        ):
            del self.snapshots[self._least_useful()]

    def _least_useful(self) -> int:
        """The snapshot that saves the fewest steps, for its distance from the present frame. The first is kept."""
        frames = sorted(self.snapshots)
        triples = zip(frames, frames[1:], [*frames[2:], len(self._times)], strict=False)
        return min(triples, key=lambda each: (each[2] - each[0]) / (1 + abs(each[1] - self._frame)))[1]
