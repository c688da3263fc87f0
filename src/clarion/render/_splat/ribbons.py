"""The host's side of ribbons.cl."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from clarion.particles import System
from clarion.particles.trails.history import history_of, microseconds
from clarion.render._programs import kept_program

_SOURCE = Path(__file__).with_name("ribbons.cl")
_GPU_ITEMS = 16  # work-items for each slot


def draw_ribbons(system: System, defines: dict[str, int], arguments: dict[str, Any]) -> None:
    """Adds the system's trails to the frame. `arguments` are stroke.cl's."""
    history = history_of(system)
    if history is None or not history.slots:
        return
    ctx = system.context
    items = 1 if ctx.device.prefers_long_loops else _GPU_ITEMS
    kernel = kept_program(ctx, _SOURCE, ("-cl-denorms-are-zero",), defines | {"RIBBON_ITEMS": items})["draw_ribbons"]
    now, trail = microseconds(system.time), max(system.appearance.trail, 1e-6)
    launch = kernel.covering(history.slots * items, 64)
    launch(history.knots, history.rings, history.ring_size, history.slots, now, trail, **arguments)
