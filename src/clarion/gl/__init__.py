"""OpenGL's buffers, textures and renderbuffers as OpenCL memory, by the best route that the machine has.

The same calls work in OpenGL ES 3. But ES can read back only the formats that it can draw into, so other textures need
`access="write"`, unless the "khr" route shares them directly.

| Format | Kernels can read it |
|---|---|
| `r8`, `rg8`, `rgb8`, `rgba8`, SRGB8_ALPHA8, RGB565, RGBA4, RGB10_A2 | yes |
| integers in 1, 2 or 4 channels | yes |
| floats in 1, 2 or 4 channels, and R11F_G11F_B10F | with ES 3.2 or `GL_EXT_color_buffer_float` |
| `r16`, `rg16`, `rgba16` | with `GL_EXT_texture_norm16` |
| other formats of three channels | on few drivers |
| `_snorm` formats | no |

Writing a 16-bit normalised format also needs `GL_EXT_texture_norm16`. Clarion's own window and sprite renderer need
desktop OpenGL.
"""

from clarion.errors import SharingError
from clarion.gl._choice import context, routes
from clarion.gl._shared import Shared, acquire
from clarion.gl._shared_buffer import SharedBuffer, share_buffer
from clarion.gl._shared_image import SharedRenderbuffer, SharedTexture, share_renderbuffer, share_texture

__all__ = [
    "Shared",
    "SharedBuffer",
    "SharedRenderbuffer",
    "SharedTexture",
    "SharingError",
    "acquire",
    "context",
    "routes",
    "share_buffer",
    "share_renderbuffer",
    "share_texture",
]
