"""Sorts vertices from far to near, on the device."""

from __future__ import annotations

from pathlib import Path

from clarion import algorithms, gl
from clarion.compute import Buffer, Context
from clarion.render._camera.camera import View

_KEY_BITS = 24  # tells apart depths that differ by one part in 65,000
_GROUP = 128


class DepthOrder:
    """An index buffer over `count` vertices. After `sort`, the first `seen` are in front of the camera."""

    def __init__(self, ctx: Context, count: int) -> None:
        program = ctx.program(Path(__file__).with_name("depth_order.cl"), defines={"KEY_BITS": _KEY_BITS}, cache="auto")
        self.indices = gl.SharedBuffer(ctx, count, "u4")
        self._keys, self._seen = ctx.empty(count, "u4"), ctx.zeros(1, "u4")
        self._make_keys = program["make_keys"].covering(count, _GROUP).bind(count=count, keys=self._keys)
        self._count_seen = program["count_seen"].over(1).bind(sorted_keys=self._keys, count=count, seen=self._seen)

    @property
    def seen(self) -> int:
        """Blocks until the device has finished. That costs nothing, as releasing the indices to OpenGL just did."""
        return int(self._seen.read()[0])

    def sort(self, positions: Buffer, indices: Buffer, view: View) -> None:
        """Takes the two buffers while they are acquired. Equal depths keep their order, so they do not flicker."""
        self._make_keys(positions=positions, ahead=tuple(view.matrix[2].tolist()), indices=indices)
        algorithms.sort(self._keys, indices, bits=_KEY_BITS)
        self._count_seen()
