"""A value that changes with time."""

import bisect
import itertools
from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta

from clarion.errors import ArgumentError
from clarion.particles.placement import OVERSHOOT
from clarion.records import Convert, NonNegative, Record, setting

_SAME_TIME = 1e-9  # seconds; times this close count as equal, so that rounding cannot make a frame miss its key


def _as_values(values: Any) -> tuple[Any, ...]:
    if not isinstance(values, Sequence) or isinstance(values, str):
        raise TypeError("expected a list")
    return tuple(values)


class Keyframes(Record):
    """The inline table that may stand in for any number, vector, colour or switch."""

    times: Annotated[tuple[NonNegative, ...], Meta(min_length=1)] = setting(doc="Rising, in seconds of video.")
    values: Annotated[tuple[Any, ...], Convert(_as_values)] = setting(doc="One for each time.")
    ease: Literal["linear", "smooth", "step"] = setting(
        "linear", "Between two keys: a steady change, one that starts and ends at rest, or a jump at the second."
    )
    repeat: bool = setting(False, "After the last key, starts again from the first.")

    def __post_init__(self) -> None:
        if any(later <= earlier for earlier, later in itertools.pairwise(self.times)):
            raise ArgumentError("Keyframes.times: expected each time to be later than the one before")
        if len(self.values) != len(self.times):
            raise ArgumentError(f"Keyframes.values: expected one for each of {len(self.times)} times")

    def check_blendable(self) -> None:
        """Raises an ArgumentError unless the values can be interpolated. They must be in their stored form."""
        arrays = [np.asarray(value) for value in self.values]
        if any(array.dtype.kind not in "bif" for array in arrays):
            raise ArgumentError("Keyframes.values: only numbers, vectors, colours and switches can be keyframed")
        if any(array.shape != arrays[0].shape for array in arrays):
            raise ArgumentError("Keyframes.values: expected values of one length")
        if self.ease != "step" and not np.isfinite(arrays).all():
            raise ArgumentError('Keyframes.values: inf needs ease = "step"')

    def at(self, time: float) -> Any:
        """The value at a time. It is constant before the first key and after the last."""
        time, index = self._locate(time)
        if index in (-1, len(self.times) - 1) or self.ease == "step" or time <= self.times[index] + _SAME_TIME:
            return self._key(max(index, 0))
        share = (time - self.times[index]) / (self.times[index + 1] - self.times[index])
        return self._between(index, share * (share * (3 - 2 * share)) if self.ease == "smooth" else share)

    def just_after(self, time: float) -> float:
        """A slightly later time: by a tiny fraction of the interval between the keys on either side."""
        index = self._locate(time)[1]
        if index in (-1, len(self.times) - 1):
            return time
        return time + OVERSHOOT * (self.times[index + 1] - self.times[index])

    def _locate(self, time: float) -> tuple[float, int]:
        """The time within the first repeat, and the index of the last key up to then."""
        first, last = self.times[0], self.times[-1]
        if self.repeat and time > last > first:
            time = first + (time - first) % (last - first)
        return time, bisect.bisect_right(self.times, time + _SAME_TIME) - 1

    def is_unchanged(self, present: Any, value: Any) -> bool:
        """Whether setting the value can be skipped. Only keyframes that are costly to set need to compare."""
        return False

    def _key(self, index: int) -> Any:
        return self.values[index]

    def _between(self, index: int, share: float) -> Any:
        """The value at a fraction of the way from one key to the next."""
        start = self.values[index]
        if isinstance(start, bool):
            return start
        if isinstance(start, float):
            return start + (self.values[index + 1] - start) * share
        blend = start + np.subtract(self.values[index + 1], start) * share
        return round(float(blend)) if isinstance(start, int) else blend.tolist()
