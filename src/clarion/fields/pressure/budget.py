"""Chooses how many iterations to queue, without waiting for the solve at hand."""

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

    @property
    def has_failed(self) -> bool:
        """Whether more iterations are not to be had, or would not help."""
        return not self.has_converged and (self.iterations >= MOST or self.residual > 1e30)


class IterationBudget:
    def __init__(self) -> None:
        self.latest = Report(0, 0.0, 0.0)
        self.has_failed = False
        self._needs = deque[int](maxlen=_MEMORY)
        self._pending = deque[ReadEvent | Report]()

    def next(self) -> int:
        while len(self._pending) >= _LAG:
            report = _resolved(self._pending.popleft())
            self._note(report)
            self._needs.append(report.need)
        if not self._needs:
            return _FIRST
        need = max(self._needs)
        return min(max(need + 1 + need // 8, _LEAST), MOST)

    def expect(self, report: ReadEvent) -> None:
        self._pending.append(report)

    def check(self) -> None:
        """Waits for every report. They stay queued, so that a check does not change the run."""
        for report in self._pending:
            self._note(_resolved(report))

    def state(self) -> dict[str, Any]:
        return {"needs": list(self._needs), "reports": [list(_resolved(each)) for each in self._pending]}

    def restore(self, state: dict[str, Any]) -> None:
        self._needs = deque(checked("pressure needs", list[Count], state.get("needs")), _MEMORY)
        reports = checked("pressure reports", list[tuple[Count, NonNegative, NonNegative]], state.get("reports"))
        self._pending = deque(Report(*each) for each in reports)

    def _note(self, report: Report) -> None:
        self.latest = report
        self.has_failed |= report.has_failed


def _resolved(report: ReadEvent | Report) -> Report:
    if isinstance(report, Report):
        return report
    iterations, residual, tolerance = report.result()[:3].tolist()
    return Report(int(iterations), residual, tolerance)
