"""The typedefs and structs of one program: read by libclang, confirmed on the device, and kept with the binary.

libclang gets the driver's own values for the predefined macros that the source tests. A small kernel then reports every
size and offset. That costs one more build, or two with such macros, so it is done only when a type is needed.

A type is unresolved if it is incomplete, rests on something that only the driver declares, or holds other numbers on
the device than libclang found. Such a parameter takes NumPy values or bytes by value, and any buffer by pointer,
unchecked.
"""

from __future__ import annotations

import re
import threading
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from clarion.compute._context_base import ContextBase
from clarion.compute._devices import quirks
from clarion.compute._programs import probe
from clarion.compute._programs.build import Built
from clarion.errors import ArgumentError, BuildError
from clarion.types.convert import describe
from clarion.types.datatype import BOOL, BY_NAME, ArrayType, DataType, aliases
from clarion.types.layout import Description, from_description

_UNDECLARED = re.compile(r"void|queue_t")
_OWN_ATOMIC = re.compile(r"(atomic_\w+)\s*;")
_PREPROCESSOR_FLAG = re.compile(r"""(?<!\S)(-[DU]|-cl-std=)\s*((?:"[^"]*"|\S)+)""")
_MEMO = "types 2"  # cached programs keep their descriptions, so a change in what is read needs a new key


class SourceTypes:
    """A program's types, read on first use. All are read at once, since each question to the device costs a build."""

    def __init__(self, context: ContextBase, built: Built) -> None:
        self._context = context
        self._built = built
        self._lock = threading.Lock()
        self._described: dict[str, Description] | None = None
        self._types: dict[str, ArrayType] = {}

    def builtin(self, name: str) -> DataType | None:
        """One of OpenCL C's own types of data, which needs no reading."""
        return BY_NAME.get(name) or (BOOL if name == "bool" else BY_NAME.get(self._aliases.get(name, "")))

    def builtin_name(self, name: str) -> str | None:
        """What a typedef stands for, if that is one of OpenCL's own types."""
        return self._describe(name).get("builtin")

    def find(self, name: str) -> ArrayType | None:
        """The type of this name, or None if it could not be read or the host cannot share it."""
        if name not in self._types:
            description = self._describe(name)
            if not (
                description.keys() & {"fields", "element", "pointer"} or self.builtin(description.get("builtin", ""))
            ):
                return None
            self._types[name] = from_description(description | {"name": name})
        return self._types[name]

    def why_unshareable(self, name: str) -> str | None:
        """Why the host cannot share a type."""
        description = self._describe(name)
        if "refused" not in description:
            return None
        culprit = f"field `{'.'.join(description['path'])}` of {name}" if description["path"] else name
        return (
            f"{culprit} is {description['refused']}, which host and device cannot share: "
            "use an integer of fixed size, such as uint"
        )

    def looks_like_struct(self, name: str) -> bool:
        """True for the usual spellings of a struct, without the cost of reading the source."""
        closing = rf"\}}\s*{re.escape(name)}\s*;"
        return name.startswith(("struct ", "union ")) or re.search(closing, self._built.text) is not None

    def dtype(self, name: str) -> np.dtype[Any]:
        if not isinstance(name, str):
            raise ArgumentError(f"give a type's name as a str, not {describe(name)}")
        if builtin := self.builtin(name):
            return ArrayType(builtin, ()).dtype
        for spelling in (name, f"struct {name}", f"union {name}", f"enum {name}"):
            if found := self.find(spelling):
                return found.dtype
            if reason := self.why_unshareable(spelling):
                raise ArgumentError(reason)
        known = ", ".join(self._all()) or "none"
        raise ArgumentError(f"no complete type named {name!r} was found at file scope. The program's types: {known}")

    @cached_property
    def _aliases(self) -> dict[str, str]:
        own = _OWN_ATOMIC.findall(self._built.text)  # OpenCL C 1.2 has none, so programs declare their own
        return {
            name: scalar for name, scalar in aliases(self._context.device._raw.address_bits).items() if name not in own
        }

    def _describe(self, name: str) -> Description:
        return {} if _UNDECLARED.fullmatch(name) else self._all().get(name, {})

    def _all(self) -> dict[str, Description]:
        with self._lock:
            if self._described is None:
                self._described = self._built.memoize(_MEMO, self._read)
            return self._described

    def _read(self) -> dict[str, Description]:
        from clarion.types.clang import read_types  # libclang is slow to load, and most programs never need it

        context, text, flags = self._context, self._built.text, self._built.flags
        options = [flag + value.replace('"', "") for flag, value in _PREPROCESSOR_FLAG.findall(" ".join(flags))]
        with suppress(BuildError):  # a macro may not expand to a string; `_confirm` still catches a wrong branch
            options += probe.predefined_macros(context, text, flags)
        return self._confirm(read_types(text.replace(quirks.PRELUDE, "", 1), options, self._aliases))

    def _confirm(self, types: dict[str, Description]) -> dict[str, Description]:
        """Check the types on the device.

        One that its compiler does not know fails the build, and is found by bisection and left out.
        """
        try:
            return probe.confirm(self._context, self._built.text, self._built.flags, types)
        except BuildError:
            items, half = list(types.items()), len(types) // 2
            return self._confirm(dict(items[:half])) | self._confirm(dict(items[half:])) if half else {}
