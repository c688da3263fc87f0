"""Keeps a library's warnings from the user."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

__all__ = ["quietly"]

_lock = threading.RLock()


@contextmanager
def quietly() -> Iterator[None]:
    """Ignores warnings inside the block.

    Threads take turns, because if they overlapped, the last to leave would restore a filter that ignores everything.
    """
    with _lock, warnings.catch_warnings(action="ignore"):
        yield
