"""Chooses how many iterations to queue, and of which kind, without waiting for the solve at hand."""

from __future__ import annotations

import math
from collections import deque
from typing import Any, NamedTuple

from clarion.compute import ReadEvent
from clarion.records import Count, NonNegative, checked

_LAG = 2  # solves between a report and its use. It is fixed, so that a run repeats.
_MEMORY = 8  # solves whose needs count
_FIRST = 40
_LEAST = 5
MOST = 200
_SLOW = 11  # iterations; when three solves in a row need this many, thin walls are the likely cause
_WALL_SOLVES = 250  # after this many that mind thin walls, the cheaper cycle is tried again


class Report(NamedTuple):
    iterations: int
    residual: float
    tolerance: float

    @property
    def has_converged(self) -> bool:
        return self.residual <= 1.001 * self.tolerance  # the device compares in float32

    @property
    def need(self) -> int:
        """The iterations that it took, or would have taken at the rate that it made, up to three times as many."""
        if self.has_converged:
            return self.iterations
        progress = math.log(self.residual) / math.log(self.tolerance) if self.residual < 1 else 0
        return math.ceil(self.iterations / max(progress, 1 / 3)) + 1

    def has_failed(self, most: int) -> bool:
        """Whether more iterations are not to be had, or would not help."""
        return not self.has_converged and (self.iterations >= most or self.residual > 1e30)


class IterationBudget:
    def __init__(self, most: int | None = None) -> None:
        self.most = most or MOST
        self.latest = Report(0, 0.0, 0.0)
        self.has_failed = False
        self._needs = deque[int](maxlen=_MEMORY)
        self._pending = deque[ReadEvent | Report]()
        self._wall_solves = 0  # that are still to come

    @property
    def minds_walls(self) -> bool:
        """Whether to run thin_walls.cl, which can save two iterations in three but nearly doubles their launches."""
        return self._wall_solves > 0

    def next(self) -> int:
        while len(self._pending) >= _LAG:
            report = _resolved(self._pending.popleft())
            self._note(report)
            self._needs.append(report.need)
        if self._wall_solves:
            self._wall_solves -= 1
            if not self._wall_solves:
                self._needs.append(_FIRST)
        elif sum(need >= _SLOW for need in list(self._needs)[-3:]) == 3:
            self._wall_solves = _WALL_SOLVES
        if not self._needs:
            return _FIRST
        need = max(self._needs)
        return min(max(need + 1 + need // 8, _LEAST), self.most)

    def expect(self, report: ReadEvent) -> None:
        self._pending.append(report)

    def check(self) -> None:
        """Waits for every report. They stay queued, so that a check does not change the run."""
        for report in self._pending:
            self._note(_resolved(report))

    def state(self) -> dict[str, Any]:
        reports = [list(_resolved(each)) for each in self._pending]
        return {"needs": list(self._needs), "reports": reports, "wall_solves": self._wall_solves}

    def restore(self, state: dict[str, Any]) -> None:
        self._needs = deque(checked("pressure needs", list[Count], state.get("needs")), _MEMORY)
        reports = checked("pressure reports", list[tuple[Count, NonNegative, NonNegative]], state.get("reports"))
        self._pending = deque(Report(*each) for each in reports)
        self._wall_solves = checked("pressure wall_solves", Count, state.get("wall_solves", 0))

    def _note(self, report: Report) -> None:
        self.latest = report
        self.has_failed |= report.has_failed(self.most)


def _resolved(report: ReadEvent | Report) -> Report:
    if isinstance(report, Report):
        return report
    iterations, residual, tolerance = report.result()[:3].tolist()
    return Report(int(iterations), residual, tolerance)
