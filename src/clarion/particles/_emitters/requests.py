"""What one system owes for an emitter: the bursts that `emit` asked for, and a hose's remaining supply."""

from __future__ import annotations

from typing import Annotated

from msgspec import Meta

from clarion.particles._emitters.emitters import Emitter, HoseEmitter
from clarion.particles._emitters.hose_supply import HoseSupply, Refills
from clarion.particles.checkpoint import Tree, take


class Requests:
    """Each method takes the emitter. Holding it would keep it alive in the system's weak dictionary."""

    def __init__(self, emitter: Emitter) -> None:
        self._owed = emitter._asked - emitter._delivered  # births to serve; at first, those that no system has
        self._seen = emitter._asked  # how much of the emitter's total this system has taken into account
        self._supply: HoseSupply | None = None
        if isinstance(emitter, HoseEmitter):
            latest = emitter._latest_supply
            self._supply = emitter._latest_supply = HoseSupply(latest.seen if latest else Refills())

    def pending(self, emitter: Emitter) -> int:
        """Births asked for while the emitter was off this system's list count only if no other system served them."""
        if self._seen == emitter._asked:
            return self._owed
        return self._owed + max(emitter._asked - max(self._seen, emitter._delivered), 0)

    def add_burst(self, emitter: Emitter, count: int) -> None:
        """Called by `emit`, before it adds `count` to the emitter's total."""
        self._owed, self._seen = self.pending(emitter) + count, emitter._asked + count

    def take_burst(self, emitter: Emitter) -> int:
        count = self.pending(emitter)
        if count:
            self._owed = 0
            self._seen = emitter._delivered = emitter._asked
        return count

    def allow(self, emitter: Emitter, births: int) -> int:
        """Returns how many of these births a hose's supply allows, and spends them. Other emitters have no limit."""
        if self._supply is None or not isinstance(emitter, HoseEmitter):
            return births
        self._supply.catch_up(emitter.budget, emitter._refills)
        births = min(births, max(emitter.budget - self._supply.spent, 0))
        self._supply.spent += births
        emitter._latest_supply = self._supply
        return births

    def remaining(self, hose: HoseEmitter) -> int:
        assert self._supply is not None
        return self._supply.remaining(hose.budget, hose._refills)

    def reset(self, emitter: Emitter) -> None:
        self.take_burst(emitter)
        if isinstance(emitter, HoseEmitter):
            self._supply = emitter._latest_supply = HoseSupply(emitter._refills)

    def state(self, emitter: Emitter) -> Tree:
        state = {"requested": self.pending(emitter)}
        if self._supply is not None and isinstance(emitter, HoseEmitter):
            self._supply.catch_up(emitter.budget, emitter._refills)
            state["spent"] = self._supply.spent
        return state

    def restore(self, emitter: Emitter, state: Tree) -> None:
        self._owed, self._seen = take(state, "requested", Annotated[int, Meta(ge=0)]), emitter._asked
        if isinstance(emitter, HoseEmitter):
            self._supply = emitter._latest_supply = HoseSupply(emitter._refills, take(state, "spent", int))
