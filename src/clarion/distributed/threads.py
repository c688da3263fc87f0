"""Shards as threads of this process."""

from __future__ import annotations

import collections
import threading
import time
from collections.abc import Callable
from typing import Any

from clarion.distributed.communicator import PATIENCE, Team, attributed


def run_in_threads(size: int, work: Callable[[Team], None]) -> None:
    """Calls `work` once for each shard, and raises the first failure. Rank 0 has this thread, so Ctrl-C reaches it."""
    post = _Post()
    first, *others = teams = [_ThreadTeam(rank, size, post) for rank in range(size)]

    def take_part(team: Team) -> None:
        try:
            work(team)
            team.exchange(None)
        except BaseException as error:
            post.fail(attributed(error, f"shard {team.rank}") if team.rank else error)

    threads = [threading.Thread(target=take_part, args=[team], name="clarion-shard", daemon=True) for team in others]
    try:
        for thread in threads:
            thread.start()
        take_part(first)
    except BaseException as error:  # Ctrl-C between the starts
        post.fail(error)
    deadline = time.monotonic() + PATIENCE
    for thread in filter(threading.Thread.is_alive, threads):
        thread.join(deadline - time.monotonic())
    if post.failure is not None:
        for clean_up in teams[0].clean_ups:
            clean_up()
        raise post.failure


class _Post:
    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.boxes: dict[tuple[int, int], list[Any]] = collections.defaultdict(list)  # by sender and receiver
        self.failure: BaseException | None = None

    def fail(self, error: BaseException) -> None:
        with self.changed:
            self.failure = self.failure or error
            self.changed.notify_all()


class _ThreadTeam(Team):
    def __init__(self, rank: int, size: int, post: _Post) -> None:
        super().__init__(rank, size, local_rank=rank)
        self._post = post

    def send(self, rank: int, value: Any) -> None:
        with self._post.changed:
            box = self._post.boxes[self.rank, rank]
            box.append(value)
            self._post.changed.notify_all()
            self._wait(lambda: not box)

    def receive(self, rank: int) -> Any:
        with self._post.changed:
            box = self._post.boxes[rank, self.rank]
            self._wait(lambda: bool(box))
            self._post.changed.notify_all()
            return box.pop()

    def _wait(self, is_ready: Callable[[], bool]) -> None:
        self._post.changed.wait_for(lambda: is_ready() or self._post.failure is not None)
        self._stop_for(self._post.failure)
