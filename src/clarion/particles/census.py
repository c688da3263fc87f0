"""Counts the particles of systems that events feed. It is shared within Clarion, and is not public API."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from clarion.particles._events.linked import Linked

if TYPE_CHECKING:
    from clarion.particles import System

__all__ = ["is_event_fed", "start_count"]


def is_event_fed(system: System) -> bool:
    """Returns whether events or a liquid cause its births. Its capacity then says little about its count."""
    return isinstance(system.model, Linked) or "event" in [
        getattr(emitter, "kind", None) for emitter in system.emitters
    ]


def start_count(system: System) -> Callable[[], int]:
    """Starts counting the particles that are alive now. The function that it returns waits for the count."""
    system.start()
    storage = system._run.storage
    reads = storage._start_count()
    return lambda: storage._total(*reads)
