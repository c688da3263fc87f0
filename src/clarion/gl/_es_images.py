"""Textures and renderbuffers in OpenGL ES, which reads pixels only from a framebuffer and converts none it uploads."""

from __future__ import annotations

import bisect
from collections.abc import Iterator
from contextlib import contextmanager

from clarion.errors import SharingError
from clarion.gl import _api as gl
from clarion.gl._formats import Layout, PixelFormat
from clarion.gl._objects import COLOR_ATTACHMENT, COMPONENT_TYPE, RenderbufferObject, TextureObject, tightly_packed
from clarion.gl._owned import Owned

_ATTACHMENT_BITS, _ATTACHMENT_DEPTH = (0x8212, 0x8213, 0x8214, 0x8215), 0x8216
_COMPLETE = 0x8CD5
_BEYOND_ANY_SIDE = 1 << 17


class _EsPixels:
    name: int
    format: PixelFormat

    @property
    def download(self) -> Layout:
        """The one layout that every driver's glReadPixels takes for this format."""
        channel, packed = self.format.channel, self.format.packed_bits
        if packed and max(packed) <= 8:
            channel = "8"
        elif packed == (10, 10, 10, 2) and not self.format.is_integer:
            channel = "10_2"
        elif channel.endswith(("f", "i")):
            channel = "32" + channel.lstrip("0123456789")
        return Layout(4, channel)

    @property
    def upload(self) -> Layout:
        channel, packed = self.format.channel, self.format.packed_bits
        if packed and max(packed) <= 8:
            channel = "8"
        elif packed == (10, 10, 10, 2):
            channel = "10_2" + "ui" * self.format.is_integer
        return Layout(self.format.channels, channel)

    def _refuse_signed_normalised(self, kind: str) -> None:
        """Even with GL_EXT_render_snorm, Mesa's glReadPixels turns negative values into 0."""
        if self.format.channel.endswith("snorm"):
            raise self._unreadable(kind, "it may lose negative values, so use floats or integers")

    def _unreadable(self, kind: str, cause: str) -> SharingError:
        subject = f"{kind} {self.name} ({self.format.name})"
        return SharingError(f'OpenGL ES cannot read {subject}: {cause}; to write it only, acquire it with "write"')


class EsTexture(_EsPixels, TextureObject):
    def __init__(self, owned: Owned, name: int, level: int, format: PixelFormat | None = None) -> None:
        """Give the `format` if it is known: a driver may store and report wider channels than it takes."""
        self._frame, self._known_format = owned.create("Framebuffers"), format
        super().__init__(owned.api, name, level)

    def _describe(self) -> None:
        # glGetTexLevelParameter came with ES 3.1.
        can_ask = self.api.version >= (3, 1)
        if can_ask:
            super()._describe()
        self.format = self._known_format or (self.format if can_ask else self._attached_format())
        if not self._takes_upload_at(0, 0):
            raise SharingError(
                f"texture {self.name} is compressed, or has another format that OpenGL ES cannot fill with "
                f"{self.format.name} pixels: give it a sized format, such as RGBA8"
            )
        if not can_ask:
            self.size = tuple(map(self._probed_side, range(self._dimensions)))

    def _attached_format(self) -> PixelFormat:
        api = self.api

        def parameter(name: int) -> int:
            return api.ask(api.GetFramebufferAttachmentParameteriv, gl.READ_FRAMEBUFFER, COLOR_ATTACHMENT, name)

        action = f"find the format of level {self.level} of texture {self.name}, which may need OpenGL ES 3.1"
        with api.checked(action), self._attached(0):
            bits, depth = list(map(parameter, _ATTACHMENT_BITS)), parameter(_ATTACHMENT_DEPTH)
            component = parameter(COMPONENT_TYPE) if any(bits) else 0
        if not any(bits) and not depth:
            raise self._without_storage()
        return PixelFormat.holding(bits, component, f"texture {self.name}")

    def _probed_side(self, axis: int) -> int:
        """An upload of no pixels is an error only if it starts outside the texture, so a search finds the edge."""
        offsets = range(1, _BEYOND_ANY_SIDE)
        side = bisect.bisect_left(offsets, True, key=lambda offset: not self._takes_upload_at(axis, offset))
        if side == len(offsets):
            raise SharingError(f"this driver does not tell the size of texture {self.name}: use OpenGL ES 3.1 or later")
        if not side:
            raise self._without_storage()
        return side

    def _takes_upload_at(self, axis: int, offset: int) -> bool:
        corner = [offset * (each == axis) for each in range(self._dimensions)]
        try:
            with self.api.checked("upload"):
                self._upload(0, corner, [0] * self._dimensions, b"")
        except SharingError:
            return False
        return True

    def measure(self) -> tuple[int, ...] | None:
        if self.api.version >= (3, 1):
            return super().measure()
        # Probing the size would consume the user's pending GL errors.
        return self.size if self.api.IsTexture(self.name) else None

    def copy_to(self, buffer: int) -> None:
        self._refuse_signed_normalised("texture")
        width, height, layers = (*self.size, 1)[:3]
        layout = self.download
        with tightly_packed(self.api, gl.PIXEL_PACK_BUFFER, buffer):
            for layer in range(layers):
                with self._attached(layer):
                    if self.api.CheckFramebufferStatus(gl.READ_FRAMEBUFFER) != _COMPLETE:
                        raise self._unreadable("texture", self._why_not_renderable())
                    self.api.ReadPixels(0, 0, width, height, *layout.transfer, layer * width * height * layout.itemsize)

    def _why_not_renderable(self) -> str:
        if self.format.channel.endswith("f") and "GL_EXT_color_buffer_float" not in self.api.extensions:
            return "reading floats needs GL_EXT_color_buffer_float"
        if self.format.channels == 3:
            return "it reads few formats of three channels, so use four"
        return "it reads only what it can draw into, so check the format, and that the mipmaps are complete"

    @contextmanager
    def _attached(self, layer: int) -> Iterator[None]:
        """Attaches a layer to the framebuffer during the block. Left attached, a deleted texture keeps its memory."""
        api, point = self.api, (gl.READ_FRAMEBUFFER, COLOR_ATTACHMENT)
        with api.bound(gl.READ_FRAMEBUFFER, self._frame):
            if self.kind == "2d":
                api.FramebufferTexture2D(*point, self.target, self.name, self.level)
            else:
                api.FramebufferTextureLayer(*point, self.name, self.level, layer)
            try:
                yield
            finally:
                api.FramebufferTexture2D(*point, gl.TEXTURE_2D, 0, 0)


class EsRenderbuffer(_EsPixels, RenderbufferObject):
    def copy_to(self, buffer: int) -> None:
        api = self.api
        self._refuse_signed_normalised("renderbuffer")
        with tightly_packed(api, gl.PIXEL_PACK_BUFFER, buffer), api.bound(gl.READ_FRAMEBUFFER, self._own_frame):
            api.ReadPixels(0, 0, *self.size, *self.download.transfer, None)

    def _staging_texture(self, name: int) -> TextureObject:
        return EsTexture(self._owned, name, 0, self.format)
