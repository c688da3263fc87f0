"""The GL side of a shared object: what it is, and how its contents go to and from a GL buffer, on the GPU."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager

from clarion.errors import SharingError
from clarion.gl import _api as gl
from clarion.gl._formats import PixelFormat
from clarion.gl._owned import Owned

_BUFFER_SIZE, _DYNAMIC_DRAW = 0x8764, 0x88E8
_TEXTURE_SIZE, _TEXTURE_COMPRESSED, _TEXTURE_RED_TYPE = (0x1000, 0x1001, 0x8071), 0x86A1, 0x8C10
_TEXTURE_BITS = (0x805C, 0x805D, 0x805E, 0x805F)
_MIN_FILTER, _MAX_LEVEL, _NEAREST, _LINEAR = 0x2801, 0x813D, 0x2600, 0x2601
_RENDERBUFFER_SIZE, _RENDERBUFFER_FORMAT, _RENDERBUFFER_SAMPLES = (0x8D42, 0x8D43), 0x8D44, 0x8CAB
_RENDERBUFFER_BITS = (0x8D50, 0x8D51, 0x8D52, 0x8D53)
_COLOR_ATTACHMENT, _COMPONENT_TYPE, _COLOR_BIT = 0x8CE0, 0x8211, 0x4000
_ALTER_A_BLIT = (0x0C11, 0x8DB9, 0x8C89)  # the scissor test, sRGB conversion, rasterizer discard
# Alignment, then byte swapping, row length, image height, and skipped rows, pixels and images.
_PIXEL_STORE = {
    gl.PIXEL_PACK_BUFFER: {0x0D05: 1} | dict.fromkeys((0x0D00, 0x0D02, 0x806C, 0x0D03, 0x0D04, 0x806B), 0),
    gl.PIXEL_UNPACK_BUFFER: {0x0CF5: 1} | dict.fromkeys((0x0CF0, 0x0CF2, 0x806E, 0x0CF3, 0x0CF4, 0x806D), 0),
}
_TARGETS = {gl.TEXTURE_2D: "2d", gl.TEXTURE_3D: "3d", gl.TEXTURE_2D_ARRAY: "2d_array", gl.TEXTURE_RECTANGLE: "2d"}


def new_buffer(owned: Owned, nbytes: int) -> int:
    api, name = owned.api, owned.create("Buffers")
    with api.checked(f"allocate {nbytes:,} bytes"), api.bound(gl.COPY_WRITE_BUFFER, name):
        api.BufferData(gl.COPY_WRITE_BUFFER, nbytes, None, _DYNAMIC_DRAW)
    return name


def copy_buffer(api: gl.Api, source: int, target: int, nbytes: int) -> None:
    with api.bound(gl.COPY_READ_BUFFER, source), api.bound(gl.COPY_WRITE_BUFFER, target):
        api.CopyBufferSubData(gl.COPY_READ_BUFFER, gl.COPY_WRITE_BUFFER, 0, 0, nbytes)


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
    def nbytes(self) -> int:
        return math.prod(self.size) * self.format.itemsize


class TextureObject(_Pixels):
    """One mip level of a texture."""

    def __init__(self, api: gl.Api, name: int, level: int) -> None:
        self.api, self.name, self.level = api, name, level
        if not api.IsTexture(name):
            raise SharingError(f"{name} is not a texture in the current OpenGL context")
        self.target = self._find_target()
        self.kind = _TARGETS[self.target]
        with api.checked(f"find level {level} of texture {name}"), api.bound(self.target, name):
            self.size = self._size()
            bits, component = [self._parameter(bit) for bit in _TEXTURE_BITS], self._parameter(_TEXTURE_RED_TYPE)
            compressed = self._parameter(_TEXTURE_COMPRESSED)
        if not all(self.size):
            remedy = "build its mipmaps first" if level else "give it a size with glTexImage first"
            raise SharingError(f"level {level} of texture {name} has no storage: {remedy}")
        if compressed:
            raise SharingError(f"texture {name} is compressed: share an uncompressed one, such as RGBA8")
        self.format = PixelFormat.holding(bits, component, f"texture {name}")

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
        return tuple(map(self._parameter, _TEXTURE_SIZE[: 2 if self.kind == "2d" else 3]))

    def measure(self) -> tuple[int, ...] | None:
        if not self.api.IsTexture(self.name):
            return None
        with self.api.bound(self.target, self.name):
            return self._size()

    def copy_to(self, buffer: int) -> None:
        with self._tightly_packed(gl.PIXEL_PACK_BUFFER, buffer):
            self.api.GetTexImage(self.target, self.level, *self.format.transfer, None)

    def copy_from(self, buffer: int) -> None:
        upload = self.api.TexSubImage2D if self.kind == "2d" else self.api.TexSubImage3D
        with self._tightly_packed(gl.PIXEL_UNPACK_BUFFER, buffer):
            upload(self.target, self.level, *[0] * len(self.size), *self.size, *self.format.transfer, None)

    @contextmanager
    def _tightly_packed(self, direction: int, buffer: int) -> Iterator[None]:
        api, wanted = self.api, _PIXEL_STORE[direction]
        users = {name: value for name in wanted if (value := api.integer(name)) != wanted[name]}
        for name in users:
            api.PixelStorei(name, wanted[name])
        try:
            with api.bound(direction, buffer), api.bound(self.target, self.name):
                yield
        finally:
            for name, value in users.items():
                api.PixelStorei(name, value)


def new_texture(owned: Owned, size: tuple[int, ...], format: PixelFormat, levels: int, internal: int = 0) -> int:
    api, name = owned.api, owned.create("Textures")
    target, define = (gl.TEXTURE_2D, api.TexImage2D) if len(size) == 2 else (gl.TEXTURE_3D, api.TexImage3D)
    with api.checked(f"make a texture of size {size}"), api.bound(target, name), api.bound(gl.PIXEL_UNPACK_BUFFER, 0):
        for level in range(levels):
            sides = (max(side >> level, 1) for side in size)
            define(target, level, internal or format.internal, *sides, 0, *format.transfer, None)
        api.TexParameteri(target, _MAX_LEVEL, levels - 1)
        if levels == 1 or format.is_integer:  # the default filter needs mipmaps, and integers cannot be blended
            for name_of_filter in (_MIN_FILTER, _MIN_FILTER - 1):
                api.TexParameteri(target, name_of_filter, _NEAREST if format.is_integer else _LINEAR)
    return name


def new_renderbuffer(owned: Owned, size: tuple[int, ...], format: PixelFormat) -> int:
    api, name = owned.api, owned.create("Renderbuffers")
    with api.checked(f"make a renderbuffer of size {size}"), api.bound(gl.RENDERBUFFER, name):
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
                api.FramebufferRenderbuffer(gl.READ_FRAMEBUFFER, _COLOR_ATTACHMENT, gl.RENDERBUFFER, name)
                query = gl.READ_FRAMEBUFFER, _COLOR_ATTACHMENT, _COMPONENT_TYPE
                component = api.ask(api.GetFramebufferAttachmentParameteriv, *query)
        self.size, self.format = size, PixelFormat.holding(bits, component, f"renderbuffer {name}")
        self._twin: tuple[TextureObject, int] | None = None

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
        if self._twin is None:
            name = new_texture(self._owned, self.size, self.format, 1, self._internal)
            frame = self._owned.create("Framebuffers")
            with self.api.bound(gl.READ_FRAMEBUFFER, frame):
                self.api.FramebufferTexture2D(gl.READ_FRAMEBUFFER, _COLOR_ATTACHMENT, gl.TEXTURE_2D, name, 0)
            self._twin = TextureObject(self.api, name, 0), frame
            self._twin[0].format = self.format
        return self._twin

    def _blit(self, source: int, target: int) -> None:
        api = self.api
        enabled = list(filter(api.IsEnabled, _ALTER_A_BLIT))
        for switch in enabled:
            api.Disable(switch)
        with api.bound(gl.READ_FRAMEBUFFER, source), api.bound(gl.DRAW_FRAMEBUFFER, target):
            api.BlitFramebuffer(0, 0, *self.size, 0, 0, *self.size, _COLOR_BIT, _NEAREST)
        for switch in enabled:
            api.Enable(switch)


ImageObject = TextureObject | RenderbufferObject
GlObject = BufferObject | ImageObject
