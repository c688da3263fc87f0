"""Generates what particle.cl needs to know of a system's attributes."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from clarion.particles._codegen.module import EngineModule
from clarion.particles._storage.attributes import Attribute

PARTICLE = EngineModule(Path(__file__).with_name("particle.cl"))
"""A record lists this module to use `RuleParticle`. A program has `particle_module` in its place."""


def particle_module(attributes: Sequence[Attribute], *, stores_velocity: bool) -> EngineModule:
    """What code may not set is const, so that trying is an error at the user's line and not lost in silence."""
    stored, derived = [each for each in attributes if each.stored], [each for each in attributes if not each.stored]
    fields = [
        "float3 position;",
        f"{'' if stores_velocity else 'const '}float3 velocity;",
        "float4 color;",
        "float size, lifetime;",
        "const float age;",
        "const uint slot;",
        "const ulong id;",
        *(f"{'' if each.stored else 'const '}{each.type.name} {each.field};" for each in attributes),
    ]
    initialisers = " ".join(f".{each.field} = from.{each.field}," for each in derived)
    settable = ["position", *["velocity"] * stores_velocity, "color", "size", "lifetime"]
    functions = {
        "load_own_attributes(const System *system, uint slot, RuleParticle *p)": [
            f"p->{each.field} = system->{each.array}[slot];" for each in stored
        ],
        "store_own_attributes(const System *system, uint slot, const RuleParticle *before, const RuleParticle *p)": [
            f"if ({_has_changed(each)}) system->{each.array}[slot] = p->{each.field};" for each in stored
        ],
        "take_changes_(RuleParticle *to, const RuleParticle *from)": [
            f"to->{name} = from->{name};" for name in (*settable, *(each.field for each in stored))
        ],
    }
    return EngineModule(
        PARTICLE.source,
        declarations=_block("typedef struct", fields)
        + f" RuleParticle;\n#define DERIVED_ATTRIBUTES_(from) {initialisers}",
        text="\n".join(_block(f"INLINE void {head}", body) for head, body in functions.items()),
    )


def _has_changed(attribute: Attribute) -> str:
    """Floats are compared as bits, since the compiler cannot know that an untouched float equals itself."""
    name, lanes = attribute.type.name, attribute.type.lanes
    bits = "as_" + name.replace("float", "uint").replace("double", "ulong")
    differs = f"{bits}(p->{attribute.field}) != {bits}(before->{attribute.field})"
    return differs if lanes == 1 else f"any({differs})"


def _block(head: str, lines: Sequence[str]) -> str:
    return "\n".join([head + " {", *(f"    {line}" for line in lines), "}"])
