"""Keeps a library's warnings from the user."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

_turn = threading.RLock()


@contextmanager
def quietly() -> Iterator[None]:
    """Threads take turns: if they overlapped, the last to leave would put back a filter that ignores everything."""
    with _turn, warnings.catch_warnings(action="ignore"):
        yield
