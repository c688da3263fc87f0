"""The events of one run: those that it records for its listeners, and those that wait for its event emitters."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from clarion.particles._codegen.module import layouts
from clarion.particles._emitters.emitters import Emitter
from clarion.particles._events.emitter import MOST_BIRTHS, EventEmitter
from clarion.particles._events.layout import EventLayout, births_module
from clarion.particles._events.listener import Feed
from clarion.particles._events.queue import TICKS, EventQueue, Staging
from clarion.particles._storage.storage import LaterBirths, Storage
from clarion.particles.checkpoint import Tree

if TYPE_CHECKING:
    from clarion import Buffer
    from clarion.particles._core.run import Run


class EventTraffic:
    """A step skips all of this unless `is_active`."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self.feeds: Sequence[Feed] = ()
        self._stagings: dict[str, Staging] = {}
        self._queues: dict[EventEmitter, EventQueue] = {}
        self._emitters: list[tuple[int, EventEmitter]] = []  # each with its place among all the emitters
        self._births: Buffer | None = None
        self._step_start = 0.0
        self._dropped_earlier = 0  # by the queues of emitters that are gone
        self.is_active = False

    @property
    def nbytes(self) -> int:
        return sum(each.nbytes for each in self._stagings.values()) + sum(each.nbytes for each in self._queues.values())

    @property
    def dropped(self) -> int:
        return self._dropped_earlier + sum(queue.dropped for queue in self._queues.values())

    def queue_of(self, emitter: EventEmitter) -> EventQueue:
        if emitter not in self._queues:
            self._queues[emitter] = EventQueue(self._storage.context)
        return self._queues[emitter]

    def follow(self, emitters: Sequence[Emitter], recorded: Sequence[str], *, has_pool_deaths: bool) -> None:
        """Takes the listed emitters, and the names of the events that the programs record, in their order."""
        storage, places = self._storage, 1 + has_pool_deaths
        known = {name: each for name, each in self._stagings.items() if each.places == places}
        self._emitters = [(index, each) for index, each in enumerate(emitters) if isinstance(each, EventEmitter)]
        for emitter in self._queues.keys() - set(emitters):
            self._dropped_earlier += self._queues.pop(emitter).dropped
        words = EventLayout(storage.attributes).words
        self._stagings = {
            name: known.get(name) or Staging(storage.context, storage.capacity, words, places, is_path=name == "path")
            for name in recorded
        }
        self.is_active = bool(self._emitters or recorded)

    def take(self, start: float, end: float) -> LaterBirths | None:
        """Readies the births of the step between these times."""
        if not self._emitters:
            return None
        if self._births is None:
            self._births = self._storage.context.empty(1, "u4")
        self._step_start, most = start, 0
        for order, (_, emitter) in enumerate(self._emitters):
            births_each = emitter.count * emitter.enabled
            most += self.queue_of(emitter).take(end, births_each, MOST_BIRTHS, self._births, is_first=not order)
        return LaterBirths(self._births, most)

    def packed(self) -> list[bytes]:
        """Packs each event emitter's struct `EventBirths`."""
        layout, (high, low) = layouts(births_module())[1], divmod(round(self._step_start * TICKS), 2**32)
        return [
            layout.pack_in_order(index, each.count, each.inherit_color, queue.size, queue.words, each.radius, low, high)
            for index, each in self._emitters
            for queue in [self.queue_of(each)]
        ]

    def buffers(self) -> list[Buffer]:
        queues = [buffer for _, emitter in self._emitters for buffer in self.queue_of(emitter).buffers]
        return queues + [buffer for each in self._stagings.values() for buffer in (each.marks, each.staged)]

    def deliver(self, source: Run) -> None:
        """Hands what has been staged to the listeners."""
        for on, reference, queue, limit, seed in self.feeds:
            if (staging := self._stagings.get(on)) and (listener := reference()):
                queue.append(staging, listener, limit, seed, source)
        for staging in self._stagings.values():
            staging.marks.fill(0)

    def state(self) -> Tree:
        queues = [self.queue_of(emitter).state() for _, emitter in self._emitters]
        return {"queues": queues, "dropped": self._dropped_earlier}

    def restore(self, state: Tree) -> None:
        self._dropped_earlier = int(state["dropped"])
        for (_, emitter), saved in zip(self._emitters, state["queues"], strict=True):
            self.queue_of(emitter).restore(saved)
