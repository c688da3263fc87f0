"""OpenGL's buffers, textures and renderbuffers as OpenCL memory, by the best route that the machine has."""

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
