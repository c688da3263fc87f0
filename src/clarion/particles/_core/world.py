"""Several systems that move through time together."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from clarion.errors import ArgumentError
from clarion.particles import checkpoint
from clarion.particles._core.stepping import advance_together
from clarion.particles._core.system import System, require_context
from clarion.particles._events.links import link_loaded
from clarion.particles._output.visitor import Visitor
from clarion.records import NonNegative, checked

if TYPE_CHECKING:
    from clarion import Context

Visitors = Visitor | Sequence[Visitor | None] | None


class World:
    """Steps systems in order. Each takes steps of its own length, and none gets ahead of the others by more than one.

    The `source` of another's emitter, force or model steps ahead of it, wherever it is listed.
    A call with a wrong argument or setting changes none of the systems.

    Steps run in the order in which they end. Among those that end together, sources go first, and then the order is the
    list's. If a source or its target has been advanced on its own, the world brings their clocks together again.

    Systems may share an emitter, a force or a collider, and each keeps its own progress. Both serve an `emit`, and each
    has its own supply in a hose.
    """

    def __init__(self, systems: Iterable[System]) -> None:
        if not isinstance(systems, Iterable):
            raise ArgumentError(f"World: expected a list of systems, got {type(systems).__name__}")
        self._systems = tuple(systems)
        for system in self._systems:
            if not isinstance(system, System):
                raise ArgumentError(f"World: expected a particles.System, got {type(system).__name__}")
        if len(set(self._systems)) < len(self._systems):
            raise ArgumentError("World: the same system is listed twice")

    def __repr__(self) -> str:
        return f"<World of {len(self)} system{'s' * (len(self) != 1)}, at {self.time:g} s>"

    def __iter__(self) -> Iterator[System]:
        return iter(self._systems)

    def __len__(self) -> int:
        return len(self._systems)

    @property
    def systems(self) -> tuple[System, ...]:
        return self._systems

    @property
    def time(self) -> float:
        """The simulated seconds of the system that has run longest."""
        return max((system.time for system in self._systems), default=0.0)

    def step(self, dt: float, *, then: Visitors = None) -> None:
        """Takes exactly one step of `dt` seconds in each system. `then` is a visitor for all, or one for each."""
        advance_together(self._systems, checked("step: dt", NonNegative, dt), self._visitors(then), exact=True)

    def advance(self, seconds: float, *, then: Visitors = None) -> None:
        """Moves each system on by `seconds`, as `System.advance` does. `then` is a visitor for all, or one for each."""
        seconds = checked("advance: seconds", NonNegative, seconds)
        advance_together(self._systems, seconds, self._visitors(then), exact=False)

    def start(self) -> None:
        """Calls `System.start` on each system."""
        for system in self._systems:
            system.start()

    def check(self) -> None:
        """Calls `System.check` on each system."""
        for system in self._systems:
            system.check()

    def reset(self) -> None:
        """Goes back to time zero with the present settings."""
        for system in self._systems:
            system._check_reset()
        for system in self._systems:
            system.reset()

    def save(self, path: checkpoint.FilePath) -> None:
        """Waits for the device, and writes all the systems to one checkpoint.

        It keeps the links between the systems and the events that are waiting, but no `EventReader`.
        """
        checkpoint.write(path, {"systems": [system._state(self._systems) for system in self._systems]})

    @classmethod
    def load(cls, ctx: Context, path: checkpoint.FilePath) -> World:
        """Loads all the systems in a checkpoint. Records that they shared become separate copies, but for bodies."""
        require_context(ctx)
        with checkpoint.opened(path) as tree:
            systems: list[System] = []
            for state in tree["systems"]:
                systems.append(System._from_state(ctx, state, systems))
        link_loaded(systems)
        return cls(systems)

    def _visitors(self, then: Visitors) -> Sequence[Visitor | None]:
        if then is None or isinstance(then, Visitor):
            return [then] * len(self._systems)
        if not isinstance(then, list | tuple) or len(then) != len(self._systems):
            raise ArgumentError(f"then: expected a Visitor, or a list with one for each of {len(self)} systems")
        return then
