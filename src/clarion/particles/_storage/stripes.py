"""Which of a system's slots a shard holds."""

from __future__ import annotations

from typing import NamedTuple

_NARROWEST = 12  # 4096 slots, which every device's tile divides
_MOST_EACH = 1024  # stripes per shard; each costs a word in every exchange


class Stripes(NamedTuple):
    """Stripes of 2^bits slots are dealt to the shards in turn, so that a system that is part full is still balanced.

    A shard keeps its stripes end to end.
    """

    stripe_bits: int = _NARROWEST
    shard: int = 0
    shards: int = 1

    @classmethod
    def of(cls, capacity: int, shard: int, shards: int) -> Stripes:
        return cls(max((capacity // (shards * _MOST_EACH)).bit_length(), _NARROWEST), shard, shards)

    def held(self, end: int) -> int:
        """Returns how many of the whole system's first `end` slots this shard holds."""
        width = 1 << self.stripe_bits
        rounds, rest = divmod(end, width * self.shards)
        return rounds * width + min(max(rest - self.shard * width, 0), width)


WHOLE = Stripes()
