"""The GL side of a shared object: what it is, and how its contents go to and from a GL buffer, on the GPU."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from clarion.errors import SharingError
from clarion.gl import _api as gl
from clarion.gl._formats import Layout, PixelFormat
from clarion.gl._owned import Owned

_BUFFER_SIZE, _DYNAMIC_DRAW = 0x8764, 0x88E8
_TEXTURE_SIZE, _TEXTURE_COMPRESSED, _TEXTURE_RED_TYPE = (0x1000, 0x1001, 0x8071), 0x86A1, 0x8C10
_TEXTURE_BITS = (0x805C, 0x805D, 0x805E, 0x805F)
_MAG_FILTER, _MIN_FILTER, _MAX_LEVEL, _NEAREST, _LINEAR = 0x2800, 0x2801, 0x813D, 0x2600, 0x2601
_RENDERBUFFER_SIZE, _RENDERBUFFER_FORMAT, _RENDERBUFFER_SAMPLES = (0x8D42, 0x8D43), 0x8D44, 0x8CAB
_RENDERBUFFER_BITS = (0x8D50, 0x8D51, 0x8D52, 0x8D53)
COLOR_ATTACHMENT, COMPONENT_TYPE, _COLOR_BIT = 0x8CE0, 0x8211, 0x4000
_SCISSOR_TEST, _SRGB_CONVERSION, _RASTERIZER_DISCARD = 0x0C11, 0x8DB9, 0x8C89
# Alignment, then byte swapping, row length, image height, and skipped rows, pixels and images.
_PIXEL_STORE = {
    gl.PIXEL_PACK_BUFFER: {0x0D05: 1} | dict.fromkeys((0x0D00, 0x0D02, 0x806C, 0x0D03, 0x0D04, 0x806B), 0),
    gl.PIXEL_UNPACK_BUFFER: {0x0CF5: 1} | dict.fromkeys((0x0CF0, 0x0CF2, 0x806E, 0x0CF3, 0x0CF4, 0x806D), 0),
}
_NOT_IN_ES = {0x0D00, 0x0CF0, 0x806C, 0x806B}  # byte swapping, and the packing of several images
_REVERSE_ROWS = 0x93A4
_FLOAT_TARGETS = "GL_EXT_color_buffer_float"
_TARGETS = {gl.TEXTURE_2D: "2d", gl.TEXTURE_3D: "3d", gl.TEXTURE_2D_ARRAY: "2d_array", gl.TEXTURE_RECTANGLE: "2d"}


def new_buffer(owned: Owned, nbytes: int) -> int:
    api, name = owned.api, owned.create("Buffers")
    with api.checked(f"allocate {nbytes:,} bytes"), api.bound(gl.COPY_WRITE_BUFFER, name):
        api.BufferData(gl.COPY_WRITE_BUFFER, nbytes, None, _DYNAMIC_DRAW)
    return name


def copy_buffer(api: gl.Api, source: int, target: int, nbytes: int) -> None:
    with api.bound(gl.COPY_READ_BUFFER, source), api.bound(gl.COPY_WRITE_BUFFER, target):
        api.CopyBufferSubData(gl.COPY_READ_BUFFER, gl.COPY_WRITE_BUFFER, 0, 0, nbytes)


@contextmanager
def tightly_packed(api: gl.Api, direction: int, buffer: int) -> Iterator[None]:
    """Has pixel transfers use this buffer, with no gaps, and then restores the user's settings."""
    wanted = _PIXEL_STORE[direction]
    if api.is_es:
        wanted = {name: value for name, value in wanted.items() if name not in _NOT_IN_ES}
        if direction == gl.PIXEL_PACK_BUFFER and "GL_ANGLE_pack_reverse_row_order" in api.extensions:
            wanted[_REVERSE_ROWS] = 0
    users = {name: value for name in wanted if (value := api.integer(name)) != wanted[name]}
    for name in users:
        api.PixelStorei(name, wanted[name])
    try:
        with api.bound(direction, buffer):
            yield
    finally:
        for name, value in users.items():
            api.PixelStorei(name, value)


class BufferObject:
    def __init__(self, api: gl.Api, name: int) -> None:
        self.api, self.name = api, name
        size = self.measure()
        if size is None:
            raise SharingError(f"{name} is not a buffer in the current OpenGL context")
        self.size = size
        (self.nbytes,) = size

    def measure(self) -> tuple[int, ...] | None:
        """Its size now; None if it does not exist."""
        return (self.parameter(_BUFFER_SIZE),) if self.api.IsBuffer(self.name) else None

    def parameter(self, name: int) -> int:
        with self.api.bound(gl.COPY_READ_BUFFER, self.name):
            return self.api.ask(self.api.GetBufferParameteri64v, gl.COPY_READ_BUFFER, name)

    def copy_to(self, buffer: int) -> None:
        copy_buffer(self.api, self.name, buffer, self.nbytes)

    def copy_from(self, buffer: int) -> None:
        copy_buffer(self.api, buffer, self.name, self.nbytes)


class _Pixels:
    size: tuple[int, ...]
    format: PixelFormat

    @property
    def download(self) -> Layout:
        """What `copy_to` writes."""
        return self.format.stored

    @property
    def upload(self) -> Layout:
        """What `copy_from` reads."""
        return self.format.stored

    @property
    def nbytes(self) -> int:
        return math.prod(self.size) * max(self.download.itemsize, self.upload.itemsize)


class TextureObject(_Pixels):
    """One mip level of a texture."""

    def __init__(self, api: gl.Api, name: int, level: int) -> None:
        self.api, self.name, self.level = api, name, level
        if not api.IsTexture(name):
            raise SharingError(f"{name} is not a texture in the current OpenGL context")
        self.target = self._find_target()
        self.kind = _TARGETS[self.target]
        self._dimensions = 2 if self.kind == "2d" else 3
        self._describe()

    def _describe(self) -> None:
        """Finds the size and the format."""
        api, name, level = self.api, self.name, self.level
        with api.checked(f"find level {level} of texture {name}"), api.bound(self.target, name):
            self.size = self._size()
            bits, component = [self._parameter(bit) for bit in _TEXTURE_BITS], self._parameter(_TEXTURE_RED_TYPE)
            compressed = self._parameter(_TEXTURE_COMPRESSED)
        if not all(self.size):
            raise self._without_storage()
        if compressed:
            raise SharingError(f"texture {name} is compressed: share an uncompressed one, such as RGBA8")
        self.format = PixelFormat.holding(bits, component, f"texture {name}")

    def _without_storage(self) -> SharingError:
        remedy = "build its mipmaps first" if self.level else "give it a size with glTexImage first"
        return SharingError(f"level {self.level} of texture {self.name} has no storage: {remedy}")

    def _find_target(self) -> int:
        for target in _TARGETS:
            try:
                with self.api.checked("bind"), self.api.bound(target, self.name):
                    pass
            except SharingError:
                continue
            return target
        raise SharingError(f"texture {self.name} is not a 2D, 3D or 2D array texture: copy it into one that is")

    def _parameter(self, name: int) -> int:
        return self.api.ask(self.api.GetTexLevelParameteriv, self.target, self.level, name)

    def _size(self) -> tuple[int, ...]:
        return tuple(map(self._parameter, _TEXTURE_SIZE[: self._dimensions]))

    def measure(self) -> tuple[int, ...] | None:
        if not self.api.IsTexture(self.name):
            return None
        with self.api.bound(self.target, self.name):
            return self._size()

    def copy_to(self, buffer: int) -> None:
        with tightly_packed(self.api, gl.PIXEL_PACK_BUFFER, buffer), self.api.bound(self.target, self.name):
            self.api.GetTexImage(self.target, self.level, *self.download.transfer, None)

    def copy_from(self, buffer: int) -> None:
        self._upload(buffer, [0] * self._dimensions, self.size)

    def _upload(self, buffer: int, corner: Sequence[int], size: Sequence[int], pixels: bytes | None = None) -> None:
        upload = self.api.TexSubImage2D if self.kind == "2d" else self.api.TexSubImage3D
        with tightly_packed(self.api, gl.PIXEL_UNPACK_BUFFER, buffer), self.api.bound(self.target, self.name):
            upload(self.target, self.level, *corner, *size, *self.upload.transfer, pixels)


def new_texture(owned: Owned, size: tuple[int, ...], format: PixelFormat, levels: int, internal: int = 0) -> int:
    api, internal = owned.api, internal or format.internal
    _require_format(api, format)
    name, target = owned.create("Textures"), gl.TEXTURE_2D if len(size) == 2 else gl.TEXTURE_3D
    with api.checked(f"make a texture of size {size}"), api.bound(target, name), api.bound(gl.PIXEL_UNPACK_BUFFER, 0):
        if api.is_es:  # Its glTexImage wants the exact layout of the format, even with no pixels.
            (api.TexStorage2D if len(size) == 2 else api.TexStorage3D)(target, levels, internal, *size)
        else:
            define = api.TexImage2D if len(size) == 2 else api.TexImage3D
            for level in range(levels):
                define(
                    target, level, internal, *(max(side >> level, 1) for side in size), 0, *format.stored.transfer, None
                )
        api.TexParameteri(target, _MAX_LEVEL, levels - 1)
        # The default filter needs mipmaps, and blends. A texture that cannot be blended would be sampled as black.
        blends = not format.is_integer
        if api.is_es and format.channel == "32f":
            blends = "GL_OES_texture_float_linear" in api.extensions
        if levels == 1 or not blends:
            for parameter in _MIN_FILTER, _MAG_FILTER:
                api.TexParameteri(target, parameter, _LINEAR if blends else _NEAREST)
    return name


def _require_format(api: gl.Api, format: PixelFormat) -> None:
    if api.is_es and format.channel in ("16", "16_snorm") and "GL_EXT_texture_norm16" not in api.extensions:
        raise SharingError(f"this OpenGL ES has no {format.name}, which needs GL_EXT_texture_norm16: use 16f or 16ui")


def new_renderbuffer(owned: Owned, size: tuple[int, ...], format: PixelFormat) -> int:
    api, name = owned.api, owned.create("Renderbuffers")
    _require_format(api, format)
    if api.is_es and format.channels == 3 and format.channel != "8":
        raise SharingError(f"OpenGL ES has no renderbuffers of {format.name}: use {format.stored_name}")
    if api.is_es and api.version < (3, 2) and format.channel.endswith("f") and _FLOAT_TARGETS not in api.extensions:
        raise SharingError(f"this OpenGL ES has no renderbuffers of {format.name}, which need {_FLOAT_TARGETS}")
    with api.checked(f"make a renderbuffer of size {size} and format {format.name}"), api.bound(gl.RENDERBUFFER, name):
        api.RenderbufferStorage(gl.RENDERBUFFER, format.internal, *size)
    return name


class RenderbufferObject(_Pixels):
    """Pixels cannot be uploaded to a renderbuffer, so its contents pass through a texture."""

    kind = "2d"

    def __init__(self, owned: Owned, name: int) -> None:
        self.api, self.name, self._owned = owned.api, name, owned
        api, size = self.api, self.measure()
        if size is None or not all(size):
            raise SharingError(f"{name} is not a renderbuffer with storage in the current OpenGL context")
        samples, self._internal, *bits = self._parameters(
            _RENDERBUFFER_SAMPLES, _RENDERBUFFER_FORMAT, *_RENDERBUFFER_BITS
        )
        if samples:
            raise SharingError(f"renderbuffer {name} is multisampled: resolve it into a plain one, and share that")
        self._own_frame, component = owned.create("Framebuffers"), 0
        if any(bits):
            with api.bound(gl.READ_FRAMEBUFFER, self._own_frame):
                api.FramebufferRenderbuffer(gl.READ_FRAMEBUFFER, COLOR_ATTACHMENT, gl.RENDERBUFFER, name)
                query = gl.READ_FRAMEBUFFER, COLOR_ATTACHMENT, COMPONENT_TYPE
                component = api.ask(api.GetFramebufferAttachmentParameteriv, *query)
        self.size, self.format = size, PixelFormat.holding(bits, component, f"renderbuffer {name}")
        self._staging: tuple[TextureObject, int] | None = None

    def _parameters(self, *names: int) -> tuple[int, ...]:
        with self.api.bound(gl.RENDERBUFFER, self.name):
            return tuple(self.api.ask(self.api.GetRenderbufferParameteriv, gl.RENDERBUFFER, name) for name in names)

    def measure(self) -> tuple[int, ...] | None:
        return self._parameters(*_RENDERBUFFER_SIZE) if self.api.IsRenderbuffer(self.name) else None

    def copy_to(self, buffer: int) -> None:
        texture, frame = self._texture()
        self._blit(self._own_frame, frame)
        texture.copy_to(buffer)

    def copy_from(self, buffer: int) -> None:
        texture, frame = self._texture()
        texture.copy_from(buffer)
        self._blit(frame, self._own_frame)

    def _texture(self) -> tuple[TextureObject, int]:
        if self._staging is None:
            name = new_texture(self._owned, self.size, self.format, 1, self._internal)
            frame = self._owned.create("Framebuffers")
            with self.api.bound(gl.READ_FRAMEBUFFER, frame):
                self.api.FramebufferTexture2D(gl.READ_FRAMEBUFFER, COLOR_ATTACHMENT, gl.TEXTURE_2D, name, 0)
            self._staging = self._staging_texture(name), frame
        return self._staging

    def _staging_texture(self, name: int) -> TextureObject:
        texture = TextureObject(self.api, name, 0)
        texture.format = self.format
        return texture

    def _blit(self, source: int, target: int) -> None:
        api = self.api
        has_srgb_switch = not api.is_es or "GL_EXT_sRGB_write_control" in api.extensions
        alter_a_blit = [_SCISSOR_TEST, _RASTERIZER_DISCARD] + [_SRGB_CONVERSION] * has_srgb_switch
        enabled = list(filter(api.IsEnabled, alter_a_blit))
        for switch in enabled:
            api.Disable(switch)
        with api.bound(gl.READ_FRAMEBUFFER, source), api.bound(gl.DRAW_FRAMEBUFFER, target):
            api.BlitFramebuffer(0, 0, *self.size, 0, 0, *self.size, _COLOR_BIT, _NEAREST)
        for switch in enabled:
            api.Enable(switch)


ImageObject = TextureObject | RenderbufferObject
GlObject = BufferObject | ImageObject
