"""Interleaves the steps of one system or several."""

from __future__ import annotations

import heapq
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from clarion.particles._bodies.sharing import movers_first
from clarion.particles._events.links import sources_first, tie_clocks

if TYPE_CHECKING:
    from clarion.particles._core.system import System
    from clarion.particles._output.visitor import Visitor


def advance_together(
    systems: Sequence[System], seconds: float, visitors: Sequence[Visitor | None], *, exact: bool
) -> None:
    """Runs the systems' steps in order of their end times. Steps that end together run sources of events first."""
    if len(systems) == 1 and seconds and systems[0]._step_again(seconds, visitors[0], exact=exact):
        return
    has_links = False
    if len(systems) > 1:
        for system in systems:
            system._update()  # it may start a new run, whose queues the others must then feed
        if any(system._run.bodies.listed for system in systems):
            order = movers_first(systems, must_move=bool(seconds))
            systems, visitors = [systems[index] for index in order], [visitors[index] for index in order]
        if has_links := any(system._linked for system in systems):
            order = sources_first(systems)
            systems, visitors = [systems[index] for index in order], [visitors[index] for index in order]
    counts = [each._count_steps(seconds, then, exact=exact) for each, then in zip(systems, visitors, strict=True)]
    if len(systems) == 1 and systems[0]._run.bodies.listed:
        movers_first(systems, must_move=bool(seconds))
    if has_links:
        tie_clocks(systems)
    for system in systems:
        system._run.start()
    if not seconds:
        for system, then in zip(systems, visitors, strict=True):
            if then is not None:
                system._run.visit(then)
        return
    for system in systems:
        system._run.plan()
    steps = [_step_ends(index, count) for index, count in enumerate(counts)]
    for fraction, index in steps[0] if len(steps) == 1 else heapq.merge(*steps):
        systems[index]._run.step(
            seconds / counts[index], fraction, visitors[index] if fraction == 1 else None, exact=exact
        )
    for system, count in zip(systems, counts, strict=True):
        system._diagnosis.after_steps(seconds / count)


def _step_ends(index: int, count: int) -> Iterator[tuple[float, int]]:
    return ((step / count, index) for step in range(1, count + 1))
