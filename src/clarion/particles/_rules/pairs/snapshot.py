"""Chooses what is copied of each particle for its partners to read, and writes the C that packs it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from clarion.particles._codegen import names
from clarion.particles._storage.attributes import Attribute
from clarion.particles._user_code.source import Source
from clarion.types import DataType, float3, float4, float32, uint32, uint64

QUAD_BYTES = 16

_STANDARD = {
    "velocity": float3, "color": float4, "size": float32, "lifetime": float32, "age": float32, "slot": uint32,
    "id": uint64,
}  # fmt: skip


class Snapshot(NamedTuple):
    fields: dict[str, DataType]  # by their names in RuleParticle. The position is first.

    @classmethod
    def of(cls, source: Source, attributes: Sequence[Attribute]) -> Snapshot:
        """Takes the fields that the code mentions."""
        code = source.code_of("source")
        if "#" in source.code or re.search(r"\bother\b(?!\s*\.)", code):  # a macro or a function may read any field
            mentioned = names.words(source.code)
        else:
            mentioned = set(re.findall(r"\bother\s*\.\s*(\w+)", code))
        fields = [(name, type) for name, type in _STANDARD.items() if name in mentioned]
        fields += [(each.field, each.type) for each in attributes if each.name in mentioned]
        # Scalars fill the word after the position, which is loaded with it.
        fields.sort(key=lambda field: (field[1].scalar.itemsize != 4, -field[1].scalar.itemsize, field[1].lanes))
        return cls({"position": float3} | dict(fields))

    @property
    def quads(self) -> int:
        """How many uint4s a particle's copy takes."""
        struct = np.dtype([(name, type.scalar, (type.lanes,)) for name, type in self.fields.items()], align=True)
        return -(-struct.itemsize // QUAD_BYTES)

    def declarations(self) -> list[str]:
        """Returns the union and the functions that kernels.cl needs. Arrays stand for vectors, to leave no padding."""
        members, stores, loads = [], [], []
        for name, type in self.fields.items():
            own, lanes = f"copy.fields.{name}", type.lanes
            members.append(f"{type.name.rstrip('0123456789')} {name}[{lanes}];")
            stores.append(f"{own}[0] = p.{name};" if lanes == 1 else f"vstore{lanes}(p.{name}, 0, {own});")
            loads.append(f".{name} = " + (f"{own}[0]" if lanes == 1 else f"vload{lanes}(0, {own})"))
        return [
            f"typedef union {{ uint4 quads[PAIR_QUADS]; struct {{ {' '.join(members)} }} fields; }} PAIR(Copy);",
            "INLINE PAIR(Copy) PAIR(pack)(RuleParticle p) {",
            f"    PAIR(Copy) copy = {{{{(uint4)0}}}}; {' '.join(stores)} return copy;",
            "}",
            "INLINE RuleParticle PAIR(unpack)(PAIR(Copy) copy) {",
            f"    RuleParticle p = {{{', '.join(loads)}}}; return p;",
            "}",
        ]
