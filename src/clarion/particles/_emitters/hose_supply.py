"""What is left in a hose. The record only logs its refills, and each system keeps a supply of its own."""

from __future__ import annotations

import dataclasses
from typing import NamedTuple


class Refills(NamedTuple):
    full: int = 0  # how often it was filled to its budget
    added: int = 0  # the particles added since it was last filled


@dataclasses.dataclass
class HoseSupply:
    seen: Refills = dataclasses.field(default_factory=Refills)
    spent: int = 0  # negative if it holds more than its budget

    def catch_up(self, budget: int, refills: Refills) -> None:
        if refills.full != self.seen.full:
            self.spent, self.seen = 0, Refills(refills.full)
        if refills.added != self.seen.added:
            self.spent, self.seen = min(self.spent, budget) - (refills.added - self.seen.added), refills

    def remaining(self, budget: int, refills: Refills) -> int:
        now = dataclasses.replace(self)
        now.catch_up(budget, refills)
        return max(budget - now.spent, 0)
