"""What an event emitter and a reader of events have in common."""

from __future__ import annotations

import math
import weakref
from typing import TYPE_CHECKING, Annotated, NamedTuple

from msgspec import Meta

from clarion.errors import ArgumentError
from clarion.particles._codegen.component import Component
from clarion.particles._events.layout import KINDS
from clarion.records import Fraction, NonNegative, setting, suggestion

if TYPE_CHECKING:
    from clarion.particles import System
    from clarion.particles._events.queue import EventQueue

MaxEvents = Annotated[int, Meta(ge=1, le=2**26)]
_SPACING = 0.1


class Feed(NamedTuple):
    """A queue that a system's events go to."""

    on: str
    listener: weakref.ref[Listener]  # a source must not keep alive a reader that its user has dropped
    queue: EventQueue
    limit: int  # the most events that may wait in it
    seed: int = 0  # chooses the events that a `probability` keeps


class Listener(Component):
    """Chooses some of a system's events."""

    on: str = setting(
        default="death", doc='"birth", "death", "collision", "path", or a name that a rule gives to `raise_event`.'
    )
    probability: Fraction = setting(default=1.0, doc="The share of the events that count.", span=(0, 1))
    min_speed: NonNegative = setting(
        default=0.0, doc="Slower events do not count. A collision's speed is that of its approach.", span=(0, 20)
    )
    spacing: Annotated[float, Meta(ge=1e-6)] = setting(
        default=_SPACING, doc='For "path", the metres between two events.', span=(0.005, 1)
    )
    collider: Annotated[int, Meta(ge=0, lt=64)] | None = setting(
        default=None, doc='For "collision", only this one of the colliders counts. The first is 0.'
    )

    def _feeds_from(self, source: System) -> list[Feed]:
        """Returns its queues for this system's events."""
        raise NotImplementedError

    def _hours(self) -> tuple[float, float]:
        """Returns the times from and until which it listens."""
        return -math.inf, math.inf

    def _check_source(self, source: System) -> None:
        owner = type(self).__name__
        if source._run.storage.stripes.shards > 1:
            raise ArgumentError(f"{owner}: events cannot pass between shards; run this on one device")
        if self.on not in KINDS and self.on not in source._run.raised_events:
            known = [*KINDS, *sorted({name for rule in source._setup().rules for name in rule._raised_events()})]
            if self.on not in known:
                raise ArgumentError(f"{owner}.on: its source has no event {self.on!r}; {suggestion(self.on, known)}")
        if self.spacing != _SPACING and self.on != "path":
            raise ArgumentError(f'{owner}.spacing: applies only with on="path"')
        if self.collider is not None and self.on != "collision":
            raise ArgumentError(f'{owner}.collider: applies only with on="collision"')
        if self.collider is not None and self.collider >= len(source.colliders):
            raise ArgumentError(f"{owner}.collider: its source has {len(source.colliders)}, and the first is 0")
