"""GL's pixel formats, and the image formats that stand for them."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Sequence
from typing import NamedTuple

from clarion.errors import ArgumentError, SharingError

_SUFFIXES = {0x8C17: "", 0x8F9C: "_snorm", 0x1406: "f", 0x1404: "i", 0x1405: "ui"}  # by GL's component type
# For each kind of channel: GL's type, and its internal formats with one to four channels.
_CHANNELS = {
    "8": (0x1401, (0x8229, 0x822B, 0x8051, 0x8058)),
    "16": (0x1403, (0x822A, 0x822C, 0x8054, 0x805B)),
    "8_snorm": (0x1400, (0x8F94, 0x8F95, 0x8F96, 0x8F97)),
    "16_snorm": (0x1402, (0x8F98, 0x8F99, 0x8F9A, 0x8F9B)),
    "16f": (0x140B, (0x822D, 0x822F, 0x881B, 0x881A)),
    "32f": (0x1406, (0x822E, 0x8230, 0x8815, 0x8814)),
    "8i": (0x1400, (0x8231, 0x8237, 0x8D8F, 0x8D8E)),
    "8ui": (0x1401, (0x8232, 0x8238, 0x8D7D, 0x8D7C)),
    "16i": (0x1402, (0x8233, 0x8239, 0x8D89, 0x8D88)),
    "16ui": (0x1403, (0x8234, 0x823A, 0x8D77, 0x8D76)),
    "32i": (0x1404, (0x8235, 0x823B, 0x8D83, 0x8D82)),
    "32ui": (0x1405, (0x8236, 0x823C, 0x8D71, 0x8D70)),
}
# By the number of channels: GL's format for plain ones, and for integers.
_ORDERS = {1: (0x1903, 0x8D94), 2: (0x8227, 0x8228), 3: (0x1907, 0x8D98), 4: (0x1908, 0x8D99)}
_RGB10_A2_WORD = 0x8368


class Layout(NamedTuple):
    """How a pixel lies in a buffer."""

    channels: int
    channel: str  # a key of _CHANNELS, or "10_2" or "10_2ui" for all of RGB10_A2 in one word

    @property
    def is_packed(self) -> bool:
        return self.channel.startswith("10_2")

    @property
    def scalar_size(self) -> int:
        return 4 if self.is_packed else int(self.channel.rstrip("_snormfui")) // 8

    @property
    def itemsize(self) -> int:
        return self.scalar_size * (1 if self.is_packed else self.channels)

    @property
    def transfer(self) -> tuple[int, int]:
        """The `format` and `type` of a pixel transfer."""
        order = _ORDERS[self.channels][self.channel.endswith("i")]
        return order, _RGB10_A2_WORD if self.is_packed else _CHANNELS[self.channel][0]


@dataclasses.dataclass(frozen=True)
class PixelFormat:
    channels: int
    channel: str  # a key of _CHANNELS
    stored_channels: int  # on the device
    packed_bits: tuple[int, ...] = ()  # of each channel in GL, if they were widened

    @classmethod
    def named(cls, name: object) -> PixelFormat:
        found = re.fullmatch(r"(r|rg|rgb|rgba)(\d\w*)", str(name).lower())
        if not found or found[2] not in _CHANNELS:
            raise ArgumentError(f'{name!r} is not a pixel format such as "rgba8", "rgba16f", "r32f" or "rg16ui"')
        return cls._padded(len(found[1]), found[2])

    @classmethod
    def holding(cls, bits: Sequence[int], component_type: int, owner: str) -> PixelFormat:
        """The format that holds these channels without loss. Packed ones, such as RGB10_A2, widen to 32 bits."""
        if not bits[0] or component_type not in _SUFFIXES:
            raise SharingError(
                f"{owner} has no red channel: draw depth or stencil into an R32F texture, and share that"
            )
        suffix, used = _SUFFIXES[component_type], [count for count in bits if count]
        channel = f"{used[0]}{suffix}"
        if len(set(used)) > 1 or channel not in _CHANNELS:
            return cls._padded(len(used), "32" + (suffix if suffix.endswith("i") else "f"), tuple(used))
        return cls._padded(len(used), channel)

    @classmethod
    def _padded(cls, channels: int, channel: str, packed_bits: tuple[int, ...] = ()) -> PixelFormat:
        return cls(channels, channel, 4 if channels == 3 else channels, packed_bits)

    @property
    def name(self) -> str:
        return "rgba"[: self.channels] + self.channel

    @property
    def stored_name(self) -> str:
        return "rgba"[: self.stored_channels] + self.channel

    @property
    def is_integer(self) -> bool:
        return self.channel.endswith("i")

    @property
    def stored(self) -> Layout:
        return Layout(self.stored_channels, self.channel)

    @property
    def internal(self) -> int:
        return _CHANNELS[self.channel][1][self.channels - 1]
