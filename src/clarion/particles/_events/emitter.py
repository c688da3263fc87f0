"""The emitter whose births are caused by events."""

from __future__ import annotations

import weakref
from collections.abc import Hashable, Set
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from msgspec import Meta
from numpy.typing import NDArray

from clarion.errors import ArgumentError
from clarion.particles._codegen.module import EngineModule
from clarion.particles._emitters.emitters import Degrees, Emitter, Shape
from clarion.particles._events.layout import EventLayout, births_module
from clarion.particles._events.linked import Linked, Source, as_any_source
from clarion.particles._events.listener import Feed, Listener, MaxEvents
from clarion.records import Convert, Converted, NonNegative, Vector, setting

if TYPE_CHECKING:
    from clarion.particles import System
    from clarion.particles._core.setup import Setup

MOST_BIRTHS = 2**26  # of one emitter in one step, so that those of all fit in a uint
_FEWEST_WAITING, _MOST_WAITING = 2**12, 2**22  # the bounds of the default `max_events`


class EventEmitter(Listener, Emitter, Linked, kind="event"):
    """Turns a system's events into births, at each event's own time and place.

    Births head out of the surface after a collision, and otherwise the way that the particle was going.

    A birth event follows the `on_birth` rules, and a collision is the step's hardest contact. A path is taken as
    straight within a step, and a jump that a rule makes does not count. A particle raises each name at most once in a
    step. In a fluid or a flock, a death by age happens at the step's end.

    `inherit_color` takes the colour that an emitter or a rule set, without the appearance's gradient. The births' own
    `on_birth` rules run last. `delay_gradient` counts from the world's origin. Beyond `max_events`, the events of the
    lowest slots are kept.

    An event comes too late for its target's step in a chain, in a cycle, or if the target takes shorter steps. Its
    births then appear one step later, and make up the time in their first step. In a fluid or a flock they have the
    right age, but start at the event's place.

    A source records only the kinds of event that something listens to. Each kind takes 64 bytes and the stored
    attributes for every slot, so no event is lost to timing. A system with a pool may take twice that, as a slot can
    hold two particles in one step. Each listener's queue takes as much for each event that may wait in it.
    """

    source: Annotated[Source, Convert(as_any_source)] = setting(
        default=None, doc="The system whose events these are. If none is given, its own.", kw_only=False, live=False
    )
    count: Annotated[int, Meta(ge=0, le=MOST_BIRTHS)] = setting(default=1, doc="Births for each event.", span=(0, 1000))
    radius: NonNegative = setting(default=0.0, doc="Births lie within this many metres of the event.", span=(0, 1))
    angle: Degrees = setting(default=180.0, doc="Directions stray by up to this many degrees.", span=(0, 180))
    inherit: float = setting(default=0.0, doc="The share of the particle's velocity that births take.", span=(0, 1))
    inherit_color: bool = setting(default=False, doc="Whether births take the particle's colour, times `color`.")
    inherit_attributes: Converted[tuple[str, ...]] = setting(
        default=(), doc="The attributes that births take from the particle. Both systems must have them.", live=False
    )
    max_events: MaxEvents | None = setting(
        default=None, doc="More events than this in a step are dropped. By default, as many as would fill the system."
    )

    # Events give the time and the place, so these are not settings here.
    rate: ClassVar[float] = 0.0  # type: ignore[misc]
    burst: ClassVar[int] = 0  # type: ignore[misc]
    every: ClassVar[float] = 0.0  # type: ignore[misc]
    pool: ClassVar[int] = 0  # type: ignore[misc]
    position: ClassVar[Vector] = 0.0, 0.0, 0.0  # type: ignore[misc]
    rotation: ClassVar[Vector] = 0.0, 0.0, 0.0  # type: ignore[misc]
    scale: ClassVar[Vector] = 1.0, 1.0, 1.0  # type: ignore[misc]

    _shape: ClassVar[Shape] = Shape.EVENT

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name == "source":
            self._introduce()

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        twin._introduce()
        return twin

    def emit(self, count: int) -> None:
        raise ArgumentError("emit: an EventEmitter has no place of its own; only events give it births")

    def _introduce(self) -> None:
        """Makes itself known to its source, which must record events from its very next step."""
        if not isinstance(self.source, str | None):
            self.source._listeners.add(self)

    def _check_link(self, target: System) -> None:
        self._check_source(self._source_for(target) or target)
        self._births_module(target._setup())

    def _feed(self, source: System, target: System) -> Feed:
        filling = -(-target.capacity // max(self.count, 1))
        limit = self.max_events or min(max(filling, _FEWEST_WAITING), _MOST_WAITING)
        queue = target._run.events.queue_of(self)
        queue.follow(source._run, target.time)
        return Feed(
            self.on, weakref.ref(self), queue, limit, hash((target.seed, target.capacity, target.emitters.index(self)))
        )

    def _feeds_from(self, source: System) -> list[Feed]:
        if self.source is not source:
            return []
        targets = [each for each in self._systems() if each is not source and each.context is source.context]
        return [self._feed(source, target) for target in targets]

    def _hours(self) -> tuple[float, float]:
        return (self.start or -float("inf"), self.stop) if self.enabled else (0.0, 0.0)

    def _births_module(self, setup: Setup) -> EngineModule:
        if isinstance(self.source, str):
            return births_module()
        offsets = EventLayout((self.source or setup).attributes).offsets
        given = {each.name: (each.type, offset) for each, offset in offsets.items()}
        own = {each.name: each for each in setup.attributes if each.stored}
        for name in self.inherit_attributes:
            for side, stored in ("source", given), ("own system", own):
                if name not in stored:
                    raise ArgumentError(f"EventEmitter.inherit_attributes: its {side} stores no attribute {name!r}")
            if given[name][0] != own[name].type:
                raise ArgumentError(
                    f"EventEmitter.inherit_attributes: {name} is a {given[name][0]} in its source, "
                    f"but a {own[name].type} in its own system"
                )
        return births_module(tuple((own[n], own[n].array, given[n][1]) for n in self.inherit_attributes))

    def _program_key(self) -> Hashable:
        return super()._program_key(), self.inherit_attributes, getattr(self.source, "attributes", self.source)

    def _needs(self) -> Set[str]:
        return super()._needs() | {"event_births"}

    def _dimensions(self) -> Vector:
        return 0.0, 0.0, 0.0

    def _extent(self) -> NDArray[Any] | None:
        return None

    def _has_own_colors(self) -> bool:
        return self.inherit_color
