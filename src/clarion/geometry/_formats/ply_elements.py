"""The elements of a PLY file, as arrays.

trimesh cannot read a binary file that mixes triangles with quads, which is what Blender writes, and plyfile is GPL.
"""

import dataclasses
import re
import struct
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clarion.geometry._polygons import ranges
from clarion.geometry._shape import as_fractions

_MAX_HEADER = 1 << 20
_TYPES = {
    "char": "b",
    "uchar": "B",
    "short": "h",
    "ushort": "H",
    "int": "i",
    "uint": "I",
    "float": "f",
    "double": "d",
    "int8": "b",
    "uint8": "B",
    "int16": "h",
    "uint16": "H",
    "int32": "i",
    "uint32": "I",
    "int64": "q",
    "uint64": "Q",
    "float16": "e",
    "float32": "f",
    "float64": "d",
}
_BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}


class _Property(NamedTuple):
    name: str
    type: str  # a code of the struct module, which NumPy reads too
    length_type: str | None = None  # of a list


@dataclasses.dataclass
class Element:
    """`values` has a column for each property. A list's items are joined, and `lengths` has each row's number."""

    name: str
    count: int
    properties: list[_Property] = dataclasses.field(default_factory=list)
    values: dict[str, NDArray[Any]] = dataclasses.field(default_factory=dict)
    lengths: dict[str, NDArray[np.int64]] = dataclasses.field(default_factory=dict)

    def columns(self, *names: str) -> NDArray[Any] | None:
        if all(name in self.values and name not in self.lengths for name in names):
            return np.column_stack([self.values[name] for name in names])
        return None

    def colors(self, rows: Any = slice(None)) -> NDArray[np.float32] | None:
        """sRGB RGBA from 0 to 1 for some rows, under any of the names that programs give it."""
        for names in "red green blue alpha", "diffuse_red diffuse_green diffuse_blue diffuse_alpha", "r g b a":
            *rgb, alpha = names.split()
            if (channels := self._fractions(rows, *rgb)) is not None:
                opacity = self._fractions(rows, alpha)
                return np.column_stack([channels, np.ones(len(channels), "f4") if opacity is None else opacity])
        return None

    def _fractions(self, rows: Any, *names: str) -> NDArray[np.float32] | None:
        if (values := self.columns(*names)) is None:
            return None
        kind = next(each.type for each in self.properties if each.name == names[0])
        return as_fractions(values[rows], None if kind in "efd" else 65535 if kind in "hH" else 255)


def read_elements(path: Path) -> tuple[dict[str, Element], list[str]]:
    """The elements by name, and the files that `comment TextureFile` names."""
    with path.open("rb") as file:
        head = file.read(_MAX_HEADER)
        end = re.search(rb"(?<=[\r\n])[ \t]*end_header[ \t]*(?:\r\n|\n|\r|\Z)", head)
        if end is None:
            raise ValueError("it has no header")
        encoding, elements, textures = _header(head[: end.start()].decode("utf-8-sig", "surrogateescape"))
        file.seek(end.end())
        data = file.read()
    if encoding == "ascii":  # Text becomes a binary file in which every number is a double.
        try:
            data = np.fromstring(data.rstrip(b"\0\x1a \t\r\n"), sep=" ").tobytes()
        except ValueError:
            raise ValueError("it has something other than a number after its header") from None
    body, offset = _Body(data, _BYTE_ORDERS[encoding], encoding == "ascii"), 0
    for element in elements:
        offset = body.read(element, offset)
    if len(data) > offset and (encoding == "ascii" or data[offset:].strip(b"\0\r\n")):
        raise ValueError("it holds more than its header promises")
    return {element.name: element for element in elements}, textures


def _header(text: str) -> tuple[str, list[Element], list[str]]:
    encoding, elements, textures = None, list[Element](), []
    for line in text.splitlines():
        match line.lower().split():
            case ["format", name, *_] if name in _BYTE_ORDERS:
                encoding = name
            case ["element", name, count] if count.isdecimal():
                elements.append(Element(name, int(count)))
            case ["property", "list", length, item, name] if elements and {length, item} <= _TYPES.keys():
                elements[-1].properties.append(_Property(name, _TYPES[item], _TYPES[length]))
            case ["property", kind, name] if elements and kind in _TYPES:
                elements[-1].properties.append(_Property(name, _TYPES[kind]))
            case ["comment", "texturefile", _, *_]:
                textures.append(line.split(None, 2)[2].strip())
            case ["format" | "element" | "property", *_]:
                raise ValueError(f"its header has the line {line[:80]!r}")
    if encoding is None:
        raise ValueError("its header names no format")
    return encoding, elements, textures


@dataclasses.dataclass(frozen=True)
class _Body:
    data: bytes
    order: str
    doubles: bool

    def read(self, element: Element, start: int) -> int:
        """Fills in the element that starts at a byte, and gives the byte after it."""
        if element.count and not element.properties:
            return start
        least = sum(self._dtype(each.length_type or each.type).itemsize for each in element.properties)
        if start + element.count * least > len(self.data):
            raise _cut_short(element)
        return self._read_even(element, start) or self._read_ragged(element, start)

    def _read_even(self, element: Element, start: int) -> int | None:
        """Reads the usual case, in which every row's lists are as long as the first row's."""
        if not element.count:
            return None
        (starts,), (lengths,), end = self._walk(element, start, 1)
        stride = end - start
        if start + element.count * stride > len(self.data):
            return None
        for each, first, length in zip(element.properties, starts, lengths, strict=True):
            if each.length_type:
                kind = self._dtype(each.length_type)
                if (np.ndarray(element.count, kind, self.data, first - kind.itemsize, stride) != length).any():
                    return None
                element.lengths[each.name] = np.full(element.count, length)
            kind = self._dtype(each.type)
            rows = np.ndarray((element.count, length), kind, self.data, first, (stride, kind.itemsize))
            element.values[each.name] = rows.reshape(-1)
        return int(start + element.count * stride)

    def _read_ragged(self, element: Element, start: int) -> int:
        starts, lengths, end = self._walk(element, start, element.count)
        for each, firsts, counts in zip(element.properties, starts.T, lengths.T, strict=True):
            kind = self._dtype(each.type)
            at_any_byte = np.ndarray(max(len(self.data) - kind.itemsize + 1, 0), kind, self.data, 0, 1)
            places = np.repeat(firsts, counts) + ranges(np.zeros_like(counts), counts) * kind.itemsize
            element.values[each.name] = at_any_byte[places]
            if each.length_type:
                element.lengths[each.name] = counts
        return end

    def _walk(self, element: Element, offset: int, rows: int) -> tuple[NDArray[np.int64], NDArray[np.int64], int]:
        """Where each row's properties start, how many items they have, and where the rows end."""
        steps = [
            (each.length_type and struct.Struct(self._code(each.length_type)), self._dtype(each.type).itemsize)
            for each in element.properties
        ]
        starts, lengths = [], []
        for _ in range(rows):
            for counter, size in steps:
                length = 1
                if counter:
                    if offset + counter.size > len(self.data):
                        raise _cut_short(element)
                    (stored,) = counter.unpack_from(self.data, offset)
                    if not stored >= 0 or stored % 1:
                        raise ValueError(f"a {element.name} has a list of {stored} items")
                    length, offset = int(stored), offset + counter.size
                starts.append(offset)
                lengths.append(length)
                offset += length * size
        if offset > len(self.data):
            raise _cut_short(element)
        shape = rows, len(steps)
        return np.array(starts, np.int64).reshape(shape), np.array(lengths, np.int64).reshape(shape), offset

    def _code(self, kind: str) -> str:
        return self.order + ("d" if self.doubles else kind)

    def _dtype(self, kind: str) -> np.dtype[Any]:
        return np.dtype(self._code(kind))


def _cut_short(element: Element) -> ValueError:
    return ValueError(f"it ends before its last {element.name}; its header promises {element.count:,}")
