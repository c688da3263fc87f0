"""The GL objects that Clarion made for one shared object, and must delete."""

from __future__ import annotations

import ctypes
import uuid

from clarion.gl._api import COPY_WRITE_BUFFER, Api

_BUFFER = 0x82E0


class Owned:
    def __init__(self, api: Api) -> None:
        self.api = api
        self._names: list[tuple[str, int]] = []
        # A new context can have the address of a destroyed one. A labelled buffer tells them apart.
        self._label = f"clarion {uuid.uuid4().hex}".encode()
        self._labelled_buffer = 0
        if "GL_KHR_debug" in api.extensions or (api.is_es and api.version >= (3, 2)):
            self._labelled_buffer = self.create("Buffers")
            with api.bound(COPY_WRITE_BUFFER, self._labelled_buffer):
                api.ObjectLabel(_BUFFER, self._labelled_buffer, -1, self._label)

    def create(self, family: str) -> int:
        """A new name among "Buffers", "Textures", "Renderbuffers", "Framebuffers" or "MemoryObjectsEXT"."""
        name = self.api.ask(getattr(self.api, ("Create" if family.endswith("EXT") else "Gen") + family), 1)
        self._names.append((family, name))
        return name

    @property
    def reachable(self) -> bool:
        """Whether the context that they were made in is the current one."""
        if not self.api.native.is_current:
            return False
        if not self._labelled_buffer:
            return True
        label = ctypes.create_string_buffer(64)
        if self.api.IsBuffer(self._labelled_buffer):
            self.api.GetObjectLabel(_BUFFER, self._labelled_buffer, len(label), None, label)
        return label.value == self._label

    def delete(self) -> None:
        while self._names:
            family, name = self._names.pop()
            getattr(self.api, "Delete" + family)(1, ctypes.byref(ctypes.c_uint(name)))
