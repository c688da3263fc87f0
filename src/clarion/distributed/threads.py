"""Shards as threads of this process."""

from __future__ import annotations

import collections
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any

from numpy.typing import NDArray

from clarion.distributed.communicator import SHUTDOWN_SECONDS, Communicator, attributed

__all__ = ["run_in_threads"]


def run_in_threads(size: int, work: Callable[[Communicator], None]) -> None:
    """Calls `work` once for each shard, and raises the first failure. Rank 0 has this thread, so Ctrl-C reaches it."""
    mail = _Mailboxes()
    first, *others = comms = [_ThreadCommunicator(rank, size, mail) for rank in range(size)]

    def run_rank(comm: Communicator) -> None:
        try:
            work(comm)
            comm.allgather(None)
        except BaseException as error:
            mail.fail(attributed(error, f"shard {comm.rank}") if comm.rank else error)

    threads = [threading.Thread(target=run_rank, args=[comm], name="clarion-shard", daemon=True) for comm in others]
    try:
        for thread in threads:
            thread.start()
        run_rank(first)
    except BaseException as error:  # Ctrl-C between the starts
        mail.fail(error)
    deadline = time.monotonic() + SHUTDOWN_SECONDS
    for thread in filter(threading.Thread.is_alive, threads):
        thread.join(deadline - time.monotonic())
    if mail.failure is not None:
        for clean_up in comms[0].on_failure:
            clean_up()
        raise mail.failure


class _Mailboxes:
    """The state that the threads share: the messages under way, and the first failure."""

    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.boxes: dict[tuple[int, int], list[Any]] = collections.defaultdict(list)  # by sender and receiver
        self.failure: BaseException | None = None

    def fail(self, error: BaseException) -> None:
        with self.changed:
            self.failure = self.failure or error
            self.changed.notify_all()


class _ThreadCommunicator(Communicator):
    def __init__(self, rank: int, size: int, mail: _Mailboxes) -> None:
        super().__init__(rank, size, local_rank=rank)
        self._mail = mail

    def send(self, rank: int, value: Any) -> None:
        with self._mail.changed:
            box = self._mail.boxes[self.rank, rank]
            box.append(value)
            self._mail.changed.notify_all()
            self._wait(lambda: not box)

    def receive(self, rank: int) -> Any:
        with self._mail.changed:
            box = self._mail.boxes[rank, self.rank]
            self._wait(lambda: bool(box))
            self._mail.changed.notify_all()
            return box.pop()

    def exchange(self, sent: Mapping[int, NDArray[Any]], received: Mapping[int, NDArray[Any]]) -> None:
        offers = self.allgather(sent)
        for rank, array in received.items():
            offer = offers[rank][self.rank]
            array[: len(offer)] = offer
        self.allgather(None)  # The others have then copied this shard's arrays too.

    def _wait(self, is_ready: Callable[[], bool]) -> None:
        self._mail.changed.wait_for(lambda: is_ready() or self._mail.failure is not None)
        self._raise_if_failed(self._mail.failure)
