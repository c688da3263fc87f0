"""A user's own buffers of particles: their checks, and the host's side of user_buffers.cl."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clarion.compute import Buffer, Context, Program, ReadEvent
from clarion.errors import ArgumentError
from clarion.records import Count, checked
from clarion.render._programs import kept_program

Rows = Buffer | NDArray[Any]

_SOURCE = Path(__file__).with_name("user_buffers.cl")
_CALLER = "Splatter.draw_buffers"
_VECTORS = "float3, float4, or float32 of shape (n, 3) or (n, 4)"
# For each argument: the scalars and the shapes of a row that it may have, and those in words.
_FORMS: dict[str, tuple[set[tuple[str, tuple[int, ...]]], str]] = {
    "positions": ({("f4", (3,)), ("f4", (4,))}, _VECTORS),
    "colors": ({("f4", (3,)), ("f4", (4,)), ("u1", (4,))}, f"uchar4, {_VECTORS}"),
    "sizes": ({("f4", ())}, "float32 of shape (n,)"),
    "velocities": ({("f4", (3,)), ("f4", (4,))}, _VECTORS),
}


class UserBuffers:
    """What a camera sees of the buffers that were given last. It stays the same subject when they are swapped."""

    bounds = None

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._buffers: dict[str, Buffer | None] = {}
        self._layouts: dict[str, int] = {}
        self.capacity = 0
        self.time = 0.0

    @property
    def buffers(self) -> dict[str, Any]:
        """By the names of their arguments."""
        return self._buffers

    def take(self, count: int | None, **given: Rows | None) -> bool:
        """Checks the arguments, and keeps them. Returns whether the positions are another buffer than before."""
        buffers = {name: self._checked(name, rows) for name, rows in given.items()}
        positions = buffers["positions"]
        if positions is None:
            raise ArgumentError(f"{_CALLER}: positions must be a Buffer or a NumPy array, got None")
        count = len(positions) if count is None else checked(f"{_CALLER}: count", Count, count)
        for name, buffer in buffers.items():
            if buffer is not None and len(buffer) < count:
                raise ArgumentError(f"{_CALLER}: there are {len(buffer):,} {name} for {count:,} particles")
        is_new = positions is not self._buffers.get("positions")
        self._buffers, self.capacity, colors = buffers, count, buffers["colors"]
        self._layouts = {
            "POSITION_FLOATS": _stride(positions),
            "VELOCITY_FLOATS": _stride(buffers["velocities"]),
            "COLOR_FLOATS": 0 if colors is not None and colors.dtype == "u1" else _stride(colors),
            "COLOR_HAS_ALPHA": int(colors is None or colors.shape[1] == 4),
        }
        return is_new

    def draw(self, defines: dict[str, int], arguments: dict[str, Any], age: float) -> None:
        kernel = self._program(defines)["draw_rows"]
        kernel.covering(self.capacity, 64)(**self._buffers, count=self.capacity, age=age, **arguments)

    def claim_pixels(self, defines: dict[str, int], arguments: dict[str, Any]) -> None:
        """Runs the velocity layer's visitor."""
        self.draw(defines | {"DRAWS_VELOCITY": 1}, arguments, age=arguments["claim_sweep"][0])

    def sample(self, count: int) -> ReadEvent:
        rows, buffers = self._ctx.empty((count, 4), "f4"), self._buffers
        stride = max(-(-self.capacity // count), 1)
        launch = self._program({"SAMPLES": 1})["sample_rows"].covering(count, 64)
        launch(buffers["positions"], buffers["colors"], self.capacity, stride, rows, count)
        return rows.read_async()

    def _program(self, defines: dict[str, int]) -> Program:
        return kept_program(self._ctx, _SOURCE, ("-cl-denorms-are-zero",), defines | self._layouts)

    def _checked(self, name: str, rows: Rows | None) -> Buffer | None:
        if rows is None:
            return None
        if not isinstance(rows, Buffer | np.ndarray):
            raise ArgumentError(f"{_CALLER}: {name} must be a Buffer or a NumPy array, got {type(rows).__name__}")
        if isinstance(rows, np.ndarray) and rows.dtype.kind == "f":
            rows = np.ascontiguousarray(rows, "f4")
        forms, words = _FORMS[name]
        if not rows.shape or (rows.dtype.str[1:], rows.shape[1:]) not in forms:
            raise ArgumentError(f"{_CALLER}: {name} must hold {words}, not {rows.dtype} of shape {rows.shape}")
        if isinstance(rows, np.ndarray):
            return self._ctx.buffer(rows)
        if rows.context is not self._ctx:
            raise ArgumentError(f"{_CALLER}: {name} belong to another Context than the renderer")
        return rows


def _stride(buffer: Buffer | None) -> int:
    """The floats from one row to the next. A float3 is padded to four."""
    return 3 if buffer is not None and buffer.shape[1] == 3 and buffer.type.lanes == 1 else 4
