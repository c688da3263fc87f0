"""A shader that draws on the screen, and leaves the user's OpenGL settings as they were."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import moderngl


class ScreenShader:
    """Its file, in this folder, has both stages. The vertex stage makes its own corners, and is under `VERTEX`."""

    def __init__(self, gl: moderngl.Context, file_name: str) -> None:
        import moderngl

        self._gl = gl
        source = Path(__file__).with_name(file_name).read_text("utf-8")
        self.program = gl.program(f"#version 330\n#define VERTEX\n{source}", f"#version 330\n{source}")
        self.program["picture"] = gl.default_texture_unit
        self._strip = gl.vertex_array(self.program, [], mode=moderngl.TRIANGLE_STRIP)
        self._plain = gl.scope(gl.screen, enable_only=moderngl.NOTHING)

    def draw(self, corners: int, texture: moderngl.Texture | None) -> None:
        """Draws a strip of triangles, with the texture as the shader's `picture`."""
        gl = self._gl
        if texture is not None:
            texture.use(gl.default_texture_unit)  # ModernGL's scratch unit, which holds no texture of the user's
        wireframe, gl.wireframe = gl.wireframe, False
        with self._plain:
            self._strip.render(vertices=corners)
        gl.wireframe = wireframe
