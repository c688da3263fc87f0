"""The shared texture through which a picture gets from a kernel to the screen."""

from __future__ import annotations

from typing import TYPE_CHECKING

from clarion import gl

if TYPE_CHECKING:
    import moderngl

    from clarion.compute import Context


class ScreenTexture:
    """An RGBA texture that OpenCL can write."""

    def __init__(self, ctx: Context, gl_context: moderngl.Context, size: tuple[int, int]) -> None:
        self.context, self.size = ctx, size
        self.texture = gl_context.texture(size, 4)
        self.texture.repeat_x = self.texture.repeat_y = False
        self.shared = gl.share_texture(ctx, self.texture)

    def release(self) -> None:
        self.shared.release()
        self.texture.release()
