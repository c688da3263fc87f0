"""Shared buffers as the inputs of a vertex shader."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from clarion import gl
from clarion.errors import ArgumentError
from clarion.gl.inspection import check_ready
from clarion.particles import System, Visitor, World
from clarion.render._blur.blur import Moment, at_moment
from clarion.render._sprites.depth_order import DepthOrder
from clarion.types import float3, float4, float32, uchar4

if TYPE_CHECKING:
    import moderngl

    from clarion.render._camera.camera import View

Input = tuple[gl.SharedBuffer, str, list[str]]  # a buffer, its format for ModernGL, and the shader's names

# For each input of the shader: its argument's name, and ModernGL's format for each type that it may have.
_INPUTS = {
    "position": ("positions", {float4: "3f4 x4", float3: "3f4 x4"}),
    "color": ("colors", {float4: "4f4", uchar4: "4f1"}),
    "size": ("sizes", {float32: "1f4"}),
}


class Vertices:
    """A vertex array over shared buffers, of which the first has the positions."""

    def __init__(self, inputs: list[Input]) -> None:
        self._inputs, self._positions = inputs, inputs[0][0]
        self.colored = any("color" in names for _, _, names in inputs)
        self._order: DepthOrder | None = None
        self._array: moderngl.VertexArray | None = None
        self._array_key: tuple[moderngl.Program, bool] | None = None

    def __len__(self) -> int:
        return len(self._positions)

    def render(self, program: moderngl.Program, *, ordered: bool) -> None:
        """Draws every vertex, or if `ordered` those that were last sorted."""
        for buffer, _, _ in self._inputs:
            check_ready(buffer)  # OpenGL would silently draw from freed or half-written memory
        order = self._order if ordered else None
        count = len(self) if order is None else order.seen
        if not count:
            return
        if self._array is None or self._array_key != (program, ordered):
            self._forget_array()
            context = program.ctx
            content = [(context.external_buffer(b.glo, b.nbytes), layout, *names) for b, layout, names in self._inputs]
            indices = None if order is None else context.external_buffer(order.indices.glo, order.indices.nbytes)
            self._array = context.vertex_array(program, content, index_buffer=indices, mode=context.POINTS)
            self._array_key = program, ordered
        self._array.render(vertices=count)

    def release(self) -> None:
        self._forget_array()
        if self._order is not None:
            self._order.indices.release()

    def _depth_order(self) -> DepthOrder:
        if self._order is None:
            self._order = DepthOrder(self._positions.context, len(self))
        return self._order

    def _forget_array(self) -> None:
        if self._array is not None:
            self._array.release()
            self._array = None


class UserVertices(Vertices):
    """The user's positions, with colours and sizes if there are any."""

    def __init__(
        self, positions: gl.SharedBuffer, colors: gl.SharedBuffer | None, sizes: gl.SharedBuffer | None
    ) -> None:
        self.buffers = positions, colors, sizes
        given = [
            (name, b) for name, b in zip(_INPUTS, self.buffers, strict=True) if b is not None or name == "position"
        ]
        super().__init__([_checked(name, buffer, positions) for name, buffer in given])

    def sort(self, view: View) -> None:
        if len(self):
            order = self._depth_order()
            with gl.acquire(self._positions, order.indices, access=("read", "write")) as (positions, indices):
                order.sort(positions, indices, view)


class SystemVertices(Vertices):
    """Owns buffers with room for every slot of one or more systems, so that they can be sorted together."""

    def __init__(self, systems: tuple[System, ...]) -> None:
        self.systems = systems
        ctx, count = systems[0].context, sum(system.capacity for system in systems)
        self._shared = [gl.SharedBuffer(ctx, count, float4), gl.SharedBuffer(ctx, (count, 4), "f2")]
        self._visitors = [Visitor(Path(__file__).with_name("vertices.cl")) for _ in systems]
        super().__init__([(self._shared[0], "3f4 1f4", ["position", "size"]), (self._shared[1], "4f2", ["color"])])

    def write(
        self, world: World, advance: float, sort_for: View | None, radii: Sequence[float], moment: Moment | None,
        gas: tuple[dict[str, int], dict[str, Any]],
    ) -> None:  # fmt: skip
        """Advances the systems, writing the vertices in their last step. The buffers are acquired only once.

        `radii` has the pixels of each system's particles that have no size, or 0 for the shader's choice.
        `gas` has the defines and the arguments by which a gas dims them, if one does.
        """
        shared = self._shared if sort_for is None else [*self._shared, self._depth_order().indices]
        with gl.acquire(*shared, access="write") as (positions, colors, *indices):
            positions.fill(math.nan)
            colors.fill(0)
            first = 0
            for system, visitor, radius in zip(world, self._visitors, radii, strict=True):
                visitor.defines, visitor.arguments = gas[0], gas[1] | {"vertex_unsized": -radius}
                visitor.arguments.update(vertex_positions=positions, vertex_colors=colors, vertex_first=first)
                first += system.capacity
            world.advance(advance, then=[at_moment(each, moment) for each in self._visitors])
            if sort_for is not None:
                self._depth_order().sort(positions, indices[0], sort_for)

    def release(self) -> None:
        super().release()
        for buffer in self._shared:
            buffer.release()


def _checked(name: str, buffer: object, positions: gl.SharedBuffer) -> Input:
    argument, layouts = _INPUTS[name]
    if not isinstance(buffer, gl.SharedBuffer):
        raise ArgumentError(f"draw_buffers: {argument} must be a gl.SharedBuffer, got {type(buffer).__name__}")
    if (held := buffer.type) not in layouts:
        raise ArgumentError(f"draw_buffers: {argument} must hold {' or '.join(map(str, layouts))}, not {held}")
    if len(buffer) < len(positions):
        raise ArgumentError(f"draw_buffers: there are {len(buffer):,} {argument} for {len(positions):,} positions")
    return buffer, layouts[held], [name]
