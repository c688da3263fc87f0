"""Finds the links between systems: who listens to whom, and so who must step first."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from clarion.errors import ArgumentError
from clarion.particles._events.linked import Linked
from clarion.particles._events.listener import Feed
from clarion.particles.checkpoint import Tree

if TYPE_CHECKING:
    from clarion.particles import System

_SAVED_NAME = "system {}"
_UNSAVED = "a system that was not saved with it"


def feeds_from(system: System) -> list[Feed]:
    """Returns the queues that this system's events go to. It checks the system's own event emitters too."""
    feeds = []
    for emitter in system._event_emitters:
        if (source := emitter._source_for(system)) is not None:
            if source.context is not system.context:
                raise ArgumentError("EventEmitter.source: it belongs to another context than the emitter's system")
            emitter._check_source(system if system._run.storage.stripes.shards > 1 else source)
            feed = emitter._feed(source, system)
            feeds += [feed] * (source is system)
    return feeds + [feed for listener in list(system._listeners) for feed in listener._feeds_from(system)]


def require_sources(system: System) -> None:
    for record in system._linked:
        if isinstance(record.source, str):
            raise ArgumentError(
                f"{type(record).__name__}.source: {record.source!r} is only a name; set it to a System. "
                "World.save and World.load keep the links between systems"
            )
        if record not in system._event_emitters:  # those are checked as their queues are found
            record._check_link(system)


def sources_first(systems: Sequence[System]) -> list[int]:
    """Returns the systems' indices with each after its sources. Otherwise, and in a cycle, the first listed leads."""
    waiting, order = dict(enumerate(systems)), []
    while waiting:
        ready = (
            index
            for in_cycle in (False, True)
            for index, system in waiting.items()
            if not _sources(system, in_cycle=in_cycle) & set(waiting.values())
        )
        order.append(next(ready, min(waiting)))
        del waiting[order[-1]]
    return order


def tie_clocks(systems: Sequence[System]) -> None:
    """Makes now the same moment in systems that step together. One may have been warmed up, or paused, on its own."""
    for system in systems:
        for emitter in system._event_emitters:
            if (source := emitter._source_for(system)) is not None and source in systems:
                system._run.events.queue_of(emitter).tie(system.time - source.time)


def name_sources(system: System, records: Tree, saved_with: Sequence[System]) -> None:
    """Notes each linked record's source in its checkpoint, by its place among the systems that are saved."""
    own = system.model, *system.emitters, *system.forces
    for record, saved in zip(own, (records["model"], *records["emitters"], *records["forces"]), strict=True):
        if isinstance(record, Linked):
            source = record._source_for(system)
            name = _SAVED_NAME.format(saved_with.index(source)) if source in saved_with else _UNSAVED
            saved["settings"]["source"] = None if source is system else name


def link_loaded(systems: Sequence[System]) -> None:
    """Replaces the names that `name_sources` gave by the systems."""
    by_name = {_SAVED_NAME.format(index): system for index, system in enumerate(systems)}
    for system in systems:
        for record in system._linked:
            if isinstance(record.source, str):
                record.source = by_name.get(record.source, record.source)


def _sources(system: System, *, in_cycle: bool) -> set[System | None]:
    return {each._source_for(system) for each in system._linked if not (in_cycle and each._gives_way)} - {system}
