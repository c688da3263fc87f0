"""A checkpoint of a player, kept in the host's memory."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clarion.geometry import Mesh
from clarion.particles import checkpoint
from clarion.particles.checkpoint import DeviceRows, Tree
from clarion.particles.inspection import LISTS
from clarion.scene._editor.live_player import LivePlayer


@dataclasses.dataclass(frozen=True)
class _HostRows:
    """Stands where a checkpoint file has `StoredRows`."""

    rows: NDArray[Any]

    def chunks(self, dtype: str, shape: tuple[int, ...]) -> Iterator[tuple[int, NDArray[Any]]]:
        if shape[0]:
            yield 0, self.rows.view(dtype).reshape(shape)


@dataclasses.dataclass(frozen=True)
class Snapshot:
    time: float
    simulated: float
    systems: list[Tree]
    nbytes: int

    @classmethod
    def take(cls, player: LivePlayer, most_bytes: int) -> Snapshot | None:
        """Blocks until the device has finished. If the state is too large, it reads no particle and returns None."""
        states = [checkpoint.system_state(system, player.systems) for system in player.systems]
        for state in states:  # Restoring needs no settings, and they may hold whole pictures.
            for record in state["model"], state["appearance"], *(each for name in LISTS for each in state[name]):
                del record["settings"]
        sizes: list[int] = []
        _mapped([state["run"] for state in states], lambda value: sizes.append(_size(value)))
        if sum(sizes) > most_bytes:
            return None
        states = [state | {"run": _mapped(state["run"], _kept)} for state in states]
        return cls(player.time, player.simulated, states, sum(sizes))

    def restore(self, player: LivePlayer) -> None:
        player.empty_at(self.time, self.simulated)
        for system, state in zip(player.systems, self.systems, strict=True):
            checkpoint.restore_system(system, state | {"run": _mapped(state["run"], _kept)})


def _mapped(value: Any, function: Callable[[Any], Any]) -> Any:
    if isinstance(value, dict):
        return {key: _mapped(item, function) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_mapped(item, function) for item in value]
    return function(value)


def _size(value: Any) -> int:
    if isinstance(value, DeviceRows):
        return math.prod(value.shape) * np.dtype(value.dtype).itemsize
    if isinstance(value, Mesh):  # one pose of an animation
        return int(value.vertices.nbytes)
    return value.nbytes if isinstance(value, np.ndarray) else 0


def _kept(value: Any) -> Any:
    """A copy that the run cannot change, in the form that a checkpoint file gives."""
    if isinstance(value, DeviceRows):
        return _HostRows(value.buffer.read(size=value.shape[0]).reshape(-1) if value.shape[0] else np.empty(0))
    if isinstance(value, np.ndarray):
        return value.copy()
    return value.item() if isinstance(value, np.generic) else value
