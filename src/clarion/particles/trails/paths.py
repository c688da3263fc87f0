"""Reads a system's trails to the host, as lines for another program to draw."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clarion.particles.trails.history import KNOT, KNOT_START, history_of, microseconds

if TYPE_CHECKING:
    from clarion.particles import System


class Paths(NamedTuple):
    """The points of every path in turn, each from its tail to its head. A smooth curve should go through them."""

    counts: NDArray[np.int64]  # of each path's points: 2 or more
    position: NDArray[np.float32]
    color: NDArray[np.float32]  # RGBA, as the particle had when it passed
    size: NDArray[np.float32]  # likewise
    fade: NDArray[np.float32]  # 1 for a point that was passed just now, and 0 for one `trail` seconds ago


def read_paths(system: System) -> Paths:
    """Waits for the device, and returns the trails of the live particles and of those that died recently."""
    history, trail = history_of(system), microseconds(system.appearance.trail)
    knots, held = np.zeros((0, 1), KNOT), np.zeros((0, 1), bool)
    if history is not None and history.slots and trail:
        counts = history.rings.read(size=history.slots)[:, 0].astype("i8")
        used, ring = np.flatnonzero(counts), history.ring_size
        stored = history.knots.read(size=(used.max(initial=0) + 1) * ring).view(KNOT).reshape(-1, ring)
        numbers = counts[used, None] + np.arange(-ring, 0)  # oldest first
        knots, held = stored[used[:, None], numbers % ring], numbers >= 0
    fade = 1 - (microseconds(system.time) - knots["time"]) / max(trail, 1)
    # Whether each knot is joined to the one before, and to the one after. No ring's first knot joins the last.
    arrives = np.roll(held, 1, axis=1) & (knots["kind"] != KNOT_START) & (fade > 0)
    arrives[:, 0] = False
    kept = arrives | np.roll(arrives, -1, axis=1)
    knots, firsts = knots[kept], np.flatnonzero(~arrives[kept])
    points = np.column_stack([knots["position"], knots["color"] / 255, knots["size"], fade[kept]])

    cut = firsts[points[firsts, -1] < 0]  # these tails are older than the trail
    share = points[cut, -1:] / (points[cut, -1:] - points[cut + 1, -1:])
    points[cut] += share * (points[cut + 1] - points[cut])
    rows = points.astype("f4")
    return Paths(np.diff(firsts, append=len(rows)), rows[:, :3], rows[:, 3:7], rows[:, 7], rows[:, 8].clip(0, 1))
