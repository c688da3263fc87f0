"""Sliders that a program or a pixel kernel declares, apart from any widget. `Slider` is public; the rest is shared."""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from typing import Any, Literal

import numpy as np

from clarion.errors import ArgumentError
from clarion.records import Color, checked

__all__ = ["Slider", "Sliders", "canvas_sliders"]

_LARGEST = {"int": 2**30 - 1, "float": 1e38}  # the most that ImGui's sliders allow


class Slider:
    """A value that the user may change. Its `kind` follows from the default and the limits.

    A bool is a "switch", and "#rrggbb" or "#rrggbbaa" is a "color", whose value is three or four floats. A number, or a
    vector of two to four, is an "int" if it and the limits are all integers, and otherwise a "float".
    """

    def __init__(self, name: str, default: Any, low: float | None = None, high: float | None = None) -> None:
        self.name: str = checked("a slider's name", str, name)
        self.kind: Literal["float", "int", "switch", "color"]
        default = _plain(default)
        parts = default if isinstance(default, tuple) else (default,)
        if isinstance(default, str):
            self.kind, self._lanes = "color", 4 if len(default) == len("#rrggbbaa") else 3
        elif isinstance(default, bool):
            self.kind, self._lanes = "switch", 1
        elif isinstance(default, tuple) and not 2 <= len(default) <= 4:
            raise self._refusal(f"a vector has 2 to 4 numbers, got {default!r}")
        else:
            is_whole = all(isinstance(each, numbers.Integral | None) for each in (*parts, low, high))
            self.kind, self._lanes = "int" if is_whole else "float", len(parts)
        self.low, self.high = self._checked_limits(low, high)
        self.value = default
        self.default = self.value

    @property
    def value(self) -> Any:
        """What the slider is set to. Setting it to something of another kind, or beyond its limits, is an error."""
        return self._value

    @value.setter
    def value(self, value: Any) -> None:
        value = _plain(value)
        if self.kind == "color":
            self._value: Any = checked(f"slider {self.name!r}", Color, value)[: self._lanes]
            return
        if self.kind == "switch":
            self._value = checked(f"slider {self.name!r}", bool, value)
            return
        parts = value if isinstance(value, tuple) else (value,)
        if len(parts) != self._lanes:
            raise self._refusal(f"expected {self._lanes} number{'s' * (self._lanes > 1)}, got {value!r}")
        parts = tuple(map(self._number, parts))
        if parts != self._clamped(parts):
            raise self._refusal(f"{value!r} is not between {self.low} and {self.high}")
        self._value = parts if self._lanes > 1 else parts[0]

    def __repr__(self) -> str:
        limits = "" if self.low is None else f" from {self.low} to {self.high}"
        return f"<Slider {self.name} = {self.value}{limits}>"

    def _move(self, value: Any) -> None:
        """Sets the value, or the nearest that the limits allow."""
        self.value = self._clamped(value) if self.kind in _LARGEST else value

    def _set_limits(self, low: float | None, high: float | None) -> None:
        self.low, self.high = self._checked_limits(low, high)
        self._move(self.value)

    def _checked_limits(self, low: Any, high: Any) -> tuple[float | None, float | None]:
        if low is not None or high is not None:
            if self.kind not in _LARGEST:
                raise self._refusal(f"a {self.kind} has no limits")
            if low is None or high is None:
                raise self._refusal("give both limits, or neither")
            low, high = self._number(low), self._number(high)
            if low > high:
                raise self._refusal(f"the low limit, {low}, is above the high one, {high}")
        return low, high

    def _number(self, value: Any) -> float:
        if isinstance(value, bool) or not isinstance(value, numbers.Integral if self.kind == "int" else numbers.Real):
            raise self._refusal(f"expected {'a whole' if self.kind == 'int' else 'a'} number, got {value!r}")
        number: Any = value
        if not abs(number) <= _LARGEST[self.kind]:
            raise self._refusal(f"expected a number within ±{_LARGEST[self.kind]:,}, got {value!r}")
        return int(number) if self.kind == "int" else float(number)

    def _clamped(self, value: Any) -> Any:
        if isinstance(value, tuple | list):
            return tuple(map(self._clamped, value))
        return min(
            max(value, -math.inf if self.low is None else self.low), math.inf if self.high is None else self.high
        )

    def _refusal(self, reason: str) -> ArgumentError:
        return ArgumentError(f"slider {self.name!r}: {reason}")


class Sliders:
    """The sliders of one window or view: the program's own, then those of its pixel kernels."""

    def __init__(self) -> None:
        self._own: dict[str, Slider] = {}
        self._last_calls: dict[str, tuple[Any, Any]] = {}  # the default that was given, and the value returned
        self._borrowed: dict[object, Mapping[str, Slider]] = {}
        self._is_new_frame = False

    def value(self, name: str, default: Any, low: float | None = None, high: float | None = None) -> Any:
        """The value of the slider of this name, which the first call makes.

        Another default starts it afresh, unless that is the value just returned, as in `x = slider("x", x)`.
        """
        default = _plain(default)
        if not isinstance(name, str) or default not in self._last_calls.get(name, ()):
            self._own[name] = Slider(name, default, low, high)
        slider = self._own[name]
        if (low, high) != (slider.low, slider.high):
            slider._set_limits(low, high)
        self._last_calls[name] = default, slider.value
        return slider.value

    def begin_frame(self) -> None:
        self._is_new_frame = True

    def borrow(self, owner: object, sliders: Mapping[str, Slider]) -> None:
        """Includes an object's sliders. Those borrowed in earlier frames go, as their kernels are no longer drawn."""
        if self._is_new_frame:
            self._is_new_frame = False
            self._borrowed.clear()
        self._borrowed[owner] = sliders

    def __iter__(self) -> Iterator[Slider]:
        return (slider for group in (self._own, *self._borrowed.values()) for slider in group.values())

    def __bool__(self) -> bool:
        return bool(self._own) or any(self._borrowed.values())


canvas_sliders: ContextVar[Sliders | None] = ContextVar("canvas_sliders", default=None)
"""Those of the window that was used last. A pixel kernel adds its own when it draws."""


def _plain(value: Any) -> Any:
    """Python's own numbers and tuples, which can be compared."""
    if isinstance(value, np.ndarray | np.generic):
        # By its text, or a float32's 0.1 would be beyond a limit of 0.1.
        value = (value.astype(str).astype(float) if value.dtype.kind == "f" else value).tolist()
    return tuple(map(_plain, value)) if isinstance(value, list | tuple) else value
