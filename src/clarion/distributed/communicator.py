"""The shards of one run, as each of them sees the others. They are MPI's ranks, or threads."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from clarion.errors import Error

PATIENCE = 10.0  # seconds that the others get to close their files, once one has failed


class Stopped(Exception):
    """Another shard has failed."""


class Team:
    """Shards speak along a binomial tree whose root is rank 0. Whoever waits also listens for a failure."""

    def __init__(self, rank: int, size: int, local_rank: int) -> None:
        """`local_rank` counts only the shards on this machine."""
        self.rank, self.size, self.local_rank = rank, size, local_rank
        self.parent = rank & (rank - 1) if rank else None
        span = rank & -rank or size
        self.children = [rank + 2**n for n in range(size.bit_length()) if 2**n < min(span, size - rank)]
        self.clean_ups: list[Callable[[], None]] = []
        """What rank 0 calls after a failure, when the others have stopped."""

    def send(self, rank: int, value: Any) -> None:
        """Waits for the receiver, so that no shard runs far ahead. Neither side may change the value afterwards."""
        raise NotImplementedError

    def receive(self, rank: int) -> Any:
        raise NotImplementedError

    def exchange(self, value: Any) -> list[Any]:
        """Waits for every shard's value, and gives them in order of rank."""
        values = [value]
        for child in self.children:
            values += self.receive(child)
        if self.parent is not None:
            self.send(self.parent, values)
            values = self.receive(self.parent)
        for child in reversed(self.children):
            self.send(child, values)
        return values

    def _stop_for(self, failure: BaseException | None) -> None:
        """An interrupt stays one, so that each shard keeps its frames as it would alone."""
        if failure is not None:
            raise KeyboardInterrupt if isinstance(failure, KeyboardInterrupt) else Stopped


def attributed(error: BaseException, who: str) -> BaseException:
    """Puts the name of a shard before its message."""
    return type(error)(f"{who}: {error}") if isinstance(error, Error) else error
