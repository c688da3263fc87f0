"""How the shards of one run exchange values. As in MPI, each has a rank from 0."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from numpy.typing import NDArray

from clarion.errors import Error

__all__ = ["SHUTDOWN_SECONDS", "Communicator", "PeerFailedError", "attributed"]

SHUTDOWN_SECONDS = 10.0  # how long the other shards get to close their files after one has failed


class PeerFailedError(Exception):
    """Another shard has failed."""


class Communicator:
    """One shard's link to the others. `allgather` follows a binomial tree whose root is rank 0.

    A shard that waits also watches for another's failure, so that a run never hangs.
    """

    def __init__(self, rank: int, size: int, local_rank: int) -> None:
        """`local_rank` counts only the shards on this machine."""
        self.rank, self.size, self.local_rank = rank, size, local_rank
        self.parent = rank & (rank - 1) if rank else None
        span = rank & -rank or size
        self.children = [rank + 2**n for n in range(size.bit_length()) if 2**n < min(span, size - rank)]
        self.on_failure: list[Callable[[], None]] = []
        """Clean-up functions that rank 0 calls after a failure, once the other shards have stopped."""

    def send(self, rank: int, value: Any) -> None:
        """Blocks until it is received, so that no shard runs far ahead. Neither side may change the value later."""
        raise NotImplementedError

    def receive(self, rank: int) -> Any:
        raise NotImplementedError

    def exchange(self, sent: Mapping[int, NDArray[Any]], received: Mapping[int, NDArray[Any]]) -> None:
        """Sends an array to each rank in `sent`, and fills the start of one from each rank in `received`.

        Every shard must call it. The arrays are contiguous, and may be changed once it returns.
        """
        raise NotImplementedError

    def allgather(self, value: Any) -> list[Any]:
        """Blocks until every shard has called it, and returns their values in order of rank."""
        values = [value]
        for child in self.children:
            values += self.receive(child)
        if self.parent is not None:
            self.send(self.parent, values)
            values = self.receive(self.parent)
        for child in reversed(self.children):
            self.send(child, values)
        return values

    def _raise_if_failed(self, failure: BaseException | None) -> None:
        """Another shard's Ctrl-C is raised as Ctrl-C here too, so that this shard keeps its frames."""
        if failure is not None:
            raise KeyboardInterrupt if isinstance(failure, KeyboardInterrupt) else PeerFailedError


def attributed(error: BaseException, who: str) -> BaseException:
    """Puts the name of a shard before the message of one of Clarion's errors."""
    return type(error)(f"{who}: {error}") if isinstance(error, Error) else error
