"""Shared buffers as the inputs of a vertex shader."""

from __future__ import annotations

from typing import TYPE_CHECKING

from clarion import gl
from clarion.errors import ArgumentError
from clarion.types import float3, float4, float32, uchar4

if TYPE_CHECKING:
    import moderngl

    from clarion.particles import System

# For each input of the shader: its argument's name, and ModernGL's format for each type that it may have.
_INPUTS = {
    "position": ("positions", {float4: "3f4 x4", float3: "3f4 x4"}),
    "color": ("colors", {float4: "4f4", uchar4: "4f1"}),
    "size": ("sizes", {float32: "1f4"}),
}


class Vertices:
    """Positions, with colours and sizes if there are any, and a vertex array over them."""

    def __init__(
        self, positions: gl.SharedBuffer, colors: gl.SharedBuffer | None, sizes: gl.SharedBuffer | None
    ) -> None:
        self.positions, self.colors, self.sizes = positions, colors, sizes
        self._array: moderngl.VertexArray | None = None
        inputs = {
            name: buffer
            for name, buffer in zip(_INPUTS, (positions, colors, sizes), strict=True)
            if buffer is not None or name == "position"
        }
        self._content = [self._checked(name, buffer) for name, buffer in inputs.items()]

    def __len__(self) -> int:
        return len(self.positions)

    def render(self, program: moderngl.Program) -> None:
        for buffer, _, _ in self._content:
            buffer._check_ready()  # OpenGL would draw from freed or half-written memory without a word
        if not len(self):
            return
        context = program.ctx
        if self._array is None or self._array.program is not program:
            self._forget_array()
            content = [(context.external_buffer(b.glo, b.nbytes), layout, name) for b, layout, name in self._content]
            self._array = context.vertex_array(program, content, mode=context.POINTS)
        self._array.render(vertices=len(self))

    def release(self) -> None:
        self._forget_array()

    def _forget_array(self) -> None:
        if self._array is not None:
            self._array.release()
            self._array = None

    def _checked(self, name: str, buffer: object) -> tuple[gl.SharedBuffer, str, str]:
        argument, layouts = _INPUTS[name]
        if not isinstance(buffer, gl.SharedBuffer):
            raise ArgumentError(f"draw_buffers: {argument} must be a gl.SharedBuffer, got {type(buffer).__name__}")
        if (held := buffer.type) not in layouts:
            raise ArgumentError(f"draw_buffers: {argument} must hold {' or '.join(map(str, layouts))}, not {held}")
        if len(buffer) < len(self):
            raise ArgumentError(f"draw_buffers: there are {len(buffer):,} {argument} for {len(self):,} positions")
        return buffer, layouts[held], name


class SystemVertices(Vertices):
    """Owns buffers with room for each of a system's slots."""

    def __init__(self, system: System) -> None:
        self._system = system
        self._shared = [gl.SharedBuffer(system.context, system.capacity, kind) for kind in (float4, float4, float32)]
        super().__init__(*self._shared)

    def write(self) -> None:
        with gl.acquire(*self._shared, access="write") as (positions, colors, sizes):
            self._system.write_vertices(positions, colors, sizes)

    def release(self) -> None:
        super().release()
        for buffer in self._shared:
            buffer.release()
