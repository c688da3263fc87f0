"""Textures and renderbuffers that kernels see as images."""

from __future__ import annotations

import dataclasses
import math

from clarion.compute import Buffer, Context, Image
from clarion.compute.checks import Shape, as_count, as_shape
from clarion.compute.interop import RawMemory
from clarion.compute.memory_state import check_holds_image, raw_memory, set_unusable, stored_format
from clarion.errors import ArgumentError, DeviceError
from clarion.gl._es_images import EsRenderbuffer, EsTexture
from clarion.gl._formats import PixelFormat
from clarion.gl._names import gl_name
from clarion.gl._objects import (
    ImageObject,
    RenderbufferObject,
    TextureObject,
    copy_buffer,
    new_buffer,
    new_renderbuffer,
    new_texture,
)
from clarion.gl._repack import repacker
from clarion.gl._shared import NOT_ACQUIRED, Shared, exchange
from clarion.types.datatype import as_type


class _SharedImage(Shared[Image]):
    """Unless the driver links the object itself, its pixels pass through a linked buffer and an image of our own."""

    _converted: Buffer | None = None
    _relay = 0  # a GL buffer between the staging buffer and the object, if one is needed

    def _share(self, target: ImageObject) -> None:
        ctx, format = self.context, target.format
        link = self._route.link(target)
        image = None if link is None else self._as_image(link.memory, target)
        if image is None:
            if link is not None:
                link.close()
                link = None
            image = ctx.empty_image(target.size, format.name, target.kind)
            target.format = dataclasses.replace(format, stored_channels=stored_format(image).channels)
        self._attach(target, link)
        self._held = image
        set_unusable(image, NOT_ACQUIRED)
        if self._staged:
            self._prepare_staging(target, image)

    def _prepare_staging(self, target: ImageObject, image: Image) -> None:
        """Where GL transfers another layout than the image's, a kernel converts it, by way of one more buffer."""
        ctx, stored, pixels = self.context, target.format.stored, math.prod(target.size)
        self._from_gl = None if target.download == stored else repacker(ctx, pixels, target.download, stored)
        self._to_gl = None if target.upload == stored else repacker(ctx, pixels, stored, target.upload)
        # NVIDIA converts some RGB formats on the host, from a cached copy of the buffer that misses OpenCL's writes.
        if target.format.channels == 3 and self.route == "external":
            self._relay = new_buffer(self._owned, target.nbytes)
        count, scalar = pixels * stored.channels, as_type(image.dtype)
        if self._from_gl or self._to_gl:
            self._converted = ctx.empty(count, scalar)
        self._incoming, self._outgoing = (
            self._converted
            if convert and self._converted is not None
            else Buffer(ctx, (count,), scalar, self._link.memory)
            for convert in (self._from_gl, self._to_gl)
        )

    def _share_texture(self, name: int, level: int, format: PixelFormat | None = None) -> None:
        api = self._owned.api
        self._share(EsTexture(self._owned, name, level, format) if api.is_es else TextureObject(api, name, level))

    def _share_renderbuffer(self, name: int) -> None:
        self._share((EsRenderbuffer if self._owned.api.is_es else RenderbufferObject)(self._owned, name))

    def _as_image(self, memory: RawMemory, target: ImageObject) -> Image | None:
        """The driver's own image, or None if its layout differs from what the other routes give."""
        try:
            image = Image(self.context, memory, target.format.channels)
        except (ArgumentError, DeviceError):
            return None
        return image if (stored_format(image), image.size) == (target.format.stored_name, target.size) else None

    @property
    def size(self) -> tuple[int, ...]:
        return self._held.size

    @property
    def format(self) -> str:
        return self._held.format

    def write(self, pixels: Buffer) -> None:
        """Replaces the contents with a buffer's, laid out as for `Image.copy_from`, by the shortest way."""
        check_holds_image(pixels, self._held, "write needs a Buffer")
        with exchange([(self, False, True)], lend=not self._staged):
            if not self._staged:
                self._held.copy_from(pixels)
            elif self._to_gl:
                self._to_gl(raw_memory(pixels), self._link.memory)
            else:
                Buffer(self.context, self._outgoing.shape, self._outgoing.type, raw_memory(pixels)).copy_to(
                    self._outgoing
                )

    def release(self) -> None:
        super().release()
        if self._converted is not None:
            self._converted.release()

    def _lend(self, *, contents: bool) -> None:
        super()._lend(contents=contents)
        if contents and self._staged:
            if self._from_gl:
                self._from_gl(self._link.memory, raw_memory(self._incoming))
            self._held.copy_from(self._incoming)

    def _upload(self) -> None:
        if self._relay:
            copy_buffer(self._owned.api, self._link.glo, self._relay, self._object.nbytes)
        self._object.copy_from(self._relay or self._link.glo)

    def _take_back(self, *, contents: bool) -> None:
        if contents and self._staged:
            self._held.copy_to(self._outgoing)
            if self._to_gl:
                self._to_gl(raw_memory(self._outgoing), self._link.memory)
        super()._take_back(contents=contents)


class SharedTexture(_SharedImage):
    """A new 2D or 3D texture with undefined contents, of which level 0 is shared. Share others with `share_texture`.

    In OpenGL ES its storage is immutable, as from `glTexStorage`. A "32f" texture there has the NEAREST filter, unless
    the driver has `GL_OES_texture_float_linear`.
    """

    def __init__(self, ctx: Context, size: Shape, format: str = "rgba8", levels: int = 1) -> None:
        sides, levels = _as_size(size, (2, 3)), as_count(levels, "levels")
        if not 1 <= levels <= max(sides).bit_length():
            raise ArgumentError(f"a texture of size {sides} has 1 to {max(sides).bit_length()} levels, not {levels}")
        self._begin(ctx)
        named = PixelFormat.named(format)
        self._share_texture(new_texture(self._owned, sides, named, levels), 0, named)


class SharedRenderbuffer(_SharedImage):
    """A new colour renderbuffer with undefined contents."""

    def __init__(self, ctx: Context, size: Shape, format: str = "rgba8") -> None:
        self._begin(ctx)
        name = new_renderbuffer(self._owned, _as_size(size, (2,)), PixelFormat.named(format))
        self._share_renderbuffer(name)


def share_texture(ctx: Context, texture: object, level: int = 0) -> SharedTexture:
    """Shares one mip level of an existing 2D, 3D or 2D array texture: a GL name, or a ModernGL or pyglet object.

    A kernel sees an RGB texture as RGBA, an sRGB one as its stored bytes, and a packed one, such as RGB10_A2, as 32-bit
    channels.

    In OpenGL ES, a kernel converts the pixels where ES transfers another layout than the image has. "rgba8", "rgba32f"
    and "rgba32ui" need no conversion. ES 3.0 cannot report a texture's size, so it is found by empty uploads. Some of
    those fail, which a debug callback reports as errors.
    """
    shared = SharedTexture.__new__(SharedTexture)
    shared._begin(ctx)
    shared._share_texture(gl_name(texture, "texture"), as_count(level, "level"))
    return shared


def share_renderbuffer(ctx: Context, renderbuffer: object) -> SharedRenderbuffer:
    """Shares an existing colour renderbuffer: a GL name, or a ModernGL or pyglet object."""
    shared = SharedRenderbuffer.__new__(SharedRenderbuffer)
    shared._begin(ctx)
    shared._share_renderbuffer(gl_name(renderbuffer, "renderbuffer"))
    return shared


def _as_size(size: Shape, dimensions: tuple[int, ...]) -> tuple[int, ...]:
    sides = as_shape(size, "size", least=1)
    if len(sides) not in dimensions or max(sides) >= 2**31:
        raise ArgumentError(f"size must be {' or '.join(map(str, dimensions))} numbers of pixels, not {size!r}")
    return sides
