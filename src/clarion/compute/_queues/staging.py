"""Pinned staging arrays for asynchronous reads. NVIDIA's driver blocks the host during a read into other memory."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clarion.errors import DeviceError

_KEPT_BYTES = 128 << 20


class Staging:
    """A queue's idle arrays. Pinning is slow, so each is used again."""

    def __init__(self) -> None:
        self._idle: list[NDArray[np.uint8]] = []
        self._lock = threading.Lock()

    def borrow(
        self, pin: Callable[[int], NDArray[np.uint8]], shape: tuple[int, ...], dtype: np.dtype[Any]
    ) -> NDArray[Any] | None:
        """An idle array, or a new one from `pin`. Gives None if there is nothing to read, or too much to pin."""
        nbytes = math.prod(shape) * dtype.itemsize
        if not 0 < nbytes <= _KEPT_BYTES:
            return None
        with self._lock:
            found = next((index for index, data in enumerate(self._idle) if data.nbytes == nbytes), None)
            data = None if found is None else self._idle.pop(found)
        if data is None:
            try:
                data = pin(nbytes)
            except DeviceError:  # the read still works without
                return None
        return np.ndarray(shape, dtype, data)

    def give_back(self, array: NDArray[Any]) -> None:
        with self._lock:
            self._idle.append(array.base)  # type: ignore[arg-type]
            while sum(data.nbytes for data in self._idle) > _KEPT_BYTES:
                del self._idle[0]
