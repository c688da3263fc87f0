"""Where an event's record keeps its particle's attributes, and the kernel modules that write and read them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from clarion.particles._codegen.module import EngineModule
from clarion.particles._rules.rule import RULES
from clarion.particles._storage.attributes import Attribute
from clarion.types import float32, int64, uint32, uint64

KINDS = "birth", "death", "collision", "path"  # in the order of their bits in rules.cl; the rules' own follow

_HERE = Path(__file__).parent
_EVENT = np.dtype([  # as in event.cl
    ("position", "f4", 3), ("early", "f4"), ("velocity", "f4", 3), ("speed", "f4"), ("normal", "f4", 3),
    ("collider", "i4"), ("slot", "u4"), ("generation", "u4"), ("color", "u1", 4), ("unused", "u4"),
])  # fmt: skip
_SPAWNING = EngineModule(_HERE / "event_births.cl", hooks={"spawn_from_event": "spawn_event_birth"}, registers=64)


class EventLayout:
    """The record of a system's events, in words of four bytes."""

    def __init__(self, attributes: Sequence[Attribute]) -> None:
        self.offsets: dict[Attribute, int] = {}
        end = _EVENT.itemsize // 4
        for each in attributes:
            if each.stored:
                self.offsets[each], end = end, end + _words(each)
        self.words = -(-end // 4) * 4

    @property
    def dtype(self) -> np.dtype[Any]:
        """A record, with the field "event" and one for each attribute, whose name starts with a dot."""
        return np.dtype({
            "names": ["event", *(f".{each.name}" for each in self.offsets)],
            "formats": [_EVENT, *(each.type.dtype for each in self.offsets)],
            "offsets": [0, *(4 * offset for offset in self.offsets.values())],
            "itemsize": 4 * self.words,
        })  # fmt: skip

    def staging_module(self) -> EngineModule:
        """Returns the module that stages one kind of event. Its instance's number is that kind's bit."""
        copies = [
            f"{{ {_overlay(each)} both.value = p->{each.field}; {_each_word(each)} words[{at} + k] = both.words[k]; }}"
            for each, at in self.offsets.items()
        ]
        return EngineModule(
            _HERE / "staging.cl",
            buffers={"marks": uint32, "staged": uint32},
            writes_buffers=True,
            hooks={"record_events": "stage_event"},
            requires=(RULES,),
            declarations=f"#define EVENT_WORDS {self.words}",
            text=_function("copy_attributes_to_event(const RuleParticle *p, global uint *words)", copies),
        )


@lru_cache(64)
def births_module(inherited: tuple[tuple[Attribute, str, int], ...] = ()) -> EngineModule:
    """Returns an event emitter's module. It copies attributes to these arrays from these offsets of the record."""
    hooks, text = {"count_event_births": "count_taken_births", "find_cause": "find_taken_event"}, ""
    if inherited:
        hooks["inherit_attributes"] = name = "inherit_" + "_".join(f"{array}_{at}" for _, array, at in inherited)
        copies = [
            f"{{ {_overlay(each)} {_each_word(each)} both.words[k] = words[{at} + k]; "
            f"system->{array}[slot] = both.value; }}"
            for each, array, at in inherited
        ]
        text = _function(
            f"{name}(constant EventBirths *self, const System *system, uint slot, const Cause *cause, QUEUE_BUFFERS)",
            ["if (cause->listener != self) return;", "global const uint *words = (global const uint *)cause->event;",
             *copies],
        )  # fmt: skip
    uniforms = dict.fromkeys(("emitter", "births_each", "inherits_color", "size", "words"), uint32)
    return EngineModule(
        _SPAWNING.source,
        "EventBirths",
        uniforms=uniforms | {"radius": float32, "step_start": uint32[2]},
        buffers={"records": uint32, "step_ends": int64, "counters": uint64},
        hooks=hooks,
        requires=(_SPAWNING,),
        text=text,
    )


def _words(attribute: Attribute) -> int:
    return -(-attribute.type.dtype.itemsize // 4)


def _overlay(attribute: Attribute) -> str:
    return f"union {{ uint words[{_words(attribute)}]; {attribute.type.name} value; }} both = {{{{0}}}};"


def _each_word(attribute: Attribute) -> str:
    return f"for (int k = 0; k < {_words(attribute)}; k++)"


def _function(head: str, statements: Sequence[str]) -> str:
    return "\n".join([f"INLINE void {head} {{", *(f"    {each}" for each in statements), "}"])
