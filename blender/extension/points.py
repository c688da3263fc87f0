"""The particles of one frame, and their interpolation between frames."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clarion import particles


@dataclasses.dataclass(frozen=True, eq=False)
class Points:
    """Positions are in world space. Velocities and ages are in simulated seconds. `attributes` are the model's own."""

    id: NDArray[np.uint64]
    position: NDArray[np.float32]
    velocity: NDArray[np.float32]
    color: NDArray[np.float32]
    size: NDArray[np.float32]
    age: NDArray[np.float32]
    time_scale: float = 1.0
    fps: float = 24.0
    attributes: dict[str, NDArray[Any]] = dataclasses.field(default_factory=dict)

    @classmethod
    def of(cls, system: particles.System, time_scale: float, fps: float) -> Points:
        state = system.read(order="slot")
        standard = {name: getattr(state, name) for name in COLUMNS}
        return cls(**standard, time_scale=time_scale, fps=fps, attributes=state.attributes)

    def __len__(self) -> int:
        return len(self.id)

    def drifted(self, frames: float) -> Points:
        """The same particles, moved along their velocities."""
        seconds = np.float32(frames * self.time_scale / self.fps)
        return dataclasses.replace(self, position=self.position + self.velocity * seconds, age=self.age + seconds)

    def towards(self, later: Points, share: float) -> Points:
        """Interpolates a `share` of the way to the next frame.

        A new particle appears at its time of birth. One that dies between the frames disappears half way.
        """
        _, here, there = np.intersect1d(self.id, later.id, assume_unique=True, return_indices=True)
        dying, born = self.drifted(share), later.drifted(share - 1)
        is_dying, is_born = np.full(len(self), share < 0.5), born.age >= 0
        is_dying[here] = is_born[there] = False

        def joined(of_dying: Any, of_born: Any, first: Any, last: Any) -> Any:
            staying = first[here]
            if staying.dtype.kind == "f":
                staying = staying + (last[there] - staying) * np.float32(share)
            return np.concatenate([staying, of_dying[is_dying], of_born[is_born]])

        standard = {name: joined(*(getattr(each, name) for each in (dying, born, self, later))) for name in COLUMNS}
        own = {}
        for name, last in later.attributes.items():
            # A frame before the start, or from an older bake, lacks the model's attributes.
            first = self.attributes.get(name, np.zeros((len(self), *last.shape[1:]), last.dtype))
            own[name] = joined(first, last, first, last)
        return dataclasses.replace(later, **standard, attributes=own)


# The type and shape of each standard attribute, as bakes store them.
COLUMNS = {
    "id": ("u8", ()),
    "position": ("f4", (3,)),
    "velocity": ("f4", (3,)),
    "color": ("f4", (4,)),
    "size": ("f4", ()),
    "age": ("f4", ()),
}
_NOTHING: dict[str, Any] = {name: np.empty((0, *shape), dtype) for name, (dtype, shape) in COLUMNS.items()}
NO_POINTS = Points(**_NOTHING)
