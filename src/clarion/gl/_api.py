"""The few OpenGL calls that sharing needs, through ctypes, so that it works beside any GL library."""

from __future__ import annotations

import ctypes
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from clarion.errors import SharingError
from clarion.gl._window_system import NativeContext

# Each function's result and parameters: v void, u unsigned, i int, b boolean, z size, q 64 bits, p pointer, s string.
_C_TYPES = {
    "v": None, "u": ctypes.c_uint, "i": ctypes.c_int, "b": ctypes.c_ubyte, "z": ctypes.c_ssize_t,
    "q": ctypes.c_uint64, "p": ctypes.c_void_p, "s": ctypes.c_char_p,
}  # fmt: skip
_SIGNATURES = {
    "GetString": "su", "GetStringi": "suu", "GetError": "u", "GetIntegerv": "vup", "Finish": "v",
    "IsEnabled": "bu", "Enable": "vu", "Disable": "vu", "PixelStorei": "vui",
    "GenBuffers": "vip", "DeleteBuffers": "vip", "IsBuffer": "bu", "BindBuffer": "vuu", "BufferData": "vuzpu",
    "BufferStorage": "vuzpu", "BufferSubData": "vuzzp", "GetBufferSubData": "vuzzp", "CopyBufferSubData": "vuuzzz",
    "MapBufferRange": "puzzu", "UnmapBuffer": "bu", "GetBufferParameteri64v": "vuup",
    "GenTextures": "vip", "DeleteTextures": "vip", "IsTexture": "bu", "BindTexture": "vuu", "TexParameteri": "vuui",
    "GetTexLevelParameteriv": "vuiup", "GetTexImage": "vuiuup", "TexImage2D": "vuiiiiiuup", "TexImage3D": "vuiiiiiiuup",
    "TexSubImage2D": "vuiiiiiuup", "TexSubImage3D": "vuiiiiiiiuup",
    "TexStorage2D": "vuiuii", "TexStorage3D": "vuiuiii",
    "GenRenderbuffers": "vip", "DeleteRenderbuffers": "vip", "IsRenderbuffer": "bu", "BindRenderbuffer": "vuu",
    "RenderbufferStorage": "vuuii", "GetRenderbufferParameteriv": "vuup",
    "GenFramebuffers": "vip", "DeleteFramebuffers": "vip", "BindFramebuffer": "vuu", "BlitFramebuffer": "viiiiiiiiuu",
    "FramebufferRenderbuffer": "vuuuu", "FramebufferTexture2D": "vuuuui", "FramebufferTextureLayer": "vuuuii",
    "GetFramebufferAttachmentParameteriv": "vuuup", "CheckFramebufferStatus": "uu", "ReadPixels": "viiiiuup",
    "ObjectLabel": "vuuis", "GetObjectLabel": "vuuipp",
    "GetUnsignedBytei_vEXT": "vuup", "CreateMemoryObjectsEXT": "vip", "DeleteMemoryObjectsEXT": "vip",
    "ImportMemoryFdEXT": "vuqui", "BufferStorageMemEXT": "vuzuq",
}  # fmt: skip

COPY_READ_BUFFER, COPY_WRITE_BUFFER, PIXEL_PACK_BUFFER, PIXEL_UNPACK_BUFFER = 0x8F36, 0x8F37, 0x88EB, 0x88EC
TEXTURE_2D, TEXTURE_3D, TEXTURE_2D_ARRAY, TEXTURE_RECTANGLE = 0x0DE1, 0x806F, 0x8C1A, 0x84F5
RENDERBUFFER, READ_FRAMEBUFFER, DRAW_FRAMEBUFFER = 0x8D41, 0x8CA8, 0x8CA9
_VENDOR, _RENDERER, _VERSION, _EXTENSIONS = 0x1F00, 0x1F01, 0x1F02, 0x1F03
_EXTENSION_COUNT, _DEVICE_UUID = 0x821D, 0x9597
_OUT_OF_MEMORY, _MAP_READ = 0x0505, 0x1

# For each target: the function that binds to it, and the query for what is bound.
_BINDINGS = {
    COPY_READ_BUFFER: ("BindBuffer", 0x8F36),
    COPY_WRITE_BUFFER: ("BindBuffer", 0x8F37),
    PIXEL_PACK_BUFFER: ("BindBuffer", 0x88ED),
    PIXEL_UNPACK_BUFFER: ("BindBuffer", 0x88EF),
    TEXTURE_2D: ("BindTexture", 0x8069),
    TEXTURE_3D: ("BindTexture", 0x806A),
    TEXTURE_2D_ARRAY: ("BindTexture", 0x8C1D),
    TEXTURE_RECTANGLE: ("BindTexture", 0x84F6),
    RENDERBUFFER: ("BindRenderbuffer", 0x8CA7),
    READ_FRAMEBUFFER: ("BindFramebuffer", 0x8CAA),
    DRAW_FRAMEBUFFER: ("BindFramebuffer", 0x8CA6),
}


class Api:
    """One context's functions, as attributes without the `gl` prefix or the suffix that OpenGL ES gives some."""

    def __init__(self, native: NativeContext) -> None:
        self.native = native
        self._suffixes: dict[str, str] = {}
        version = self.GetString(_VERSION).decode(errors="replace")
        numbers = re.match(r"(?:OpenGL ES )?(\d+)\.(\d+)", version)
        self.is_es: bool = version.startswith("OpenGL ES")
        self.version = (int(numbers[1]), int(numbers[2])) if numbers else (0, 0)
        if self.version < ((3, 0) if self.is_es else (3, 2)):
            raise SharingError(f"sharing needs OpenGL 3.2, OpenGL ES 3.0 or later, but this context is {version}")
        self._suffixes = {"BufferStorage": "EXT"} if self.is_es else {}
        if self.is_es and self.version < (3, 2):
            self._suffixes |= {"ObjectLabel": "KHR", "GetObjectLabel": "KHR"}
        self.storage_extension = "GL_EXT_buffer_storage" if self.is_es else "GL_ARB_buffer_storage"
        self.vendor: str = self.GetString(_VENDOR).decode(errors="replace")
        self.renderer: str = self.GetString(_RENDERER).decode(errors="replace")
        self.extensions = {self.GetStringi(_EXTENSIONS, i).decode() for i in range(self.integer(_EXTENSION_COUNT))}

    def __getattr__(self, name: str) -> Any:
        if name not in _SIGNATURES:
            raise AttributeError(name)
        symbol = "gl" + name + self._suffixes.get(name, "")
        if not (address := self.native.address_of(symbol)):
            raise SharingError(f"this OpenGL has no {symbol}")
        function = ctypes.CFUNCTYPE(*(_C_TYPES[code] for code in _SIGNATURES[name]))(address)  # type: ignore[arg-type]
        setattr(self, name, function)
        return function

    def ask(self, function: Any, *arguments: int) -> int:
        """The number, not negative, that a function writes through its last parameter."""
        value = ctypes.c_uint64()  # also holds a 32-bit answer, on a little-endian host
        function(*arguments, ctypes.byref(value))
        return value.value

    def integer(self, name: int) -> int:
        return self.ask(self.GetIntegerv, name)

    def device_uuid(self) -> bytes | None:
        if "GL_EXT_memory_object" not in self.extensions:
            return None
        uuid = ctypes.create_string_buffer(16)
        self.GetUnsignedBytei_vEXT(_DEVICE_UUID, 0, uuid)
        return uuid.raw

    def read_buffer(self, name: int, nbytes: int, address: int) -> None:
        """Copies the first bytes of a buffer to the host."""
        with self.bound(COPY_READ_BUFFER, name):
            if not self.is_es:
                self.GetBufferSubData(COPY_READ_BUFFER, 0, nbytes, address)
            elif mapping := self.MapBufferRange(COPY_READ_BUFFER, 0, nbytes, _MAP_READ):
                ctypes.memmove(address, mapping, nbytes)
                self.UnmapBuffer(COPY_READ_BUFFER)
            else:
                raise SharingError(f"OpenGL ES cannot map buffer {name} to read it: unmap it first")

    @contextmanager
    def bound(self, target: int, name: int) -> Iterator[None]:
        """Binds an object, and then gives the target back to what the user had there."""
        function, query = _BINDINGS[target]
        bind, before = getattr(self, function), self.integer(query)
        bind(target, name)
        try:
            yield
        finally:
            bind(target, before)

    @contextmanager
    def checked(self, action: str) -> Iterator[None]:
        """Raises if the calls inside fail. It consumes the user's pending GL errors, so it is used only in set-up."""
        for _ in range(16):  # a lost context reports errors for ever
            if not self.GetError():
                break
        yield
        if error := self.GetError():
            cause = "is out of memory" if error == _OUT_OF_MEMORY else f"reports error {error:#06x}"
            raise SharingError(f"cannot {action}: OpenGL {cause}")
