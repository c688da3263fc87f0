"""Names the argument or the array that one of Oclgrind's addresses is in, or beside."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from clarion.compute._debug.call import Call
from clarion.compute._debug.messages import Access, Message
from clarion.compute._launch.parameters import ImageParameter, LocalParameter, PointerParameter

# Oclgrind's allocations lie this far apart, so a stray address is still nearest to the one that it was meant for.
_SPACING = {"global": 1 << 48, "constant": 1 << 48, "local": 1 << 48, "private": 1 << 32}
_LOCAL_DECLARATION = re.compile(r"\b(?:__)?local\s+[\w\s]+?([^;(){}]*\[[^;{}]*|\w+);")


class Target(NamedTuple):
    """What an address is in, or beside."""

    name: str
    element: int | None = None
    length: int | None = None


def target_of(call: Call, message: Message, addresses: Sequence[int]) -> Target:
    spacing = _SPACING.get(message.space, 1 << 48)
    offset = (message.address + spacing // 2) % spacing - spacing // 2
    base, access = (message.address - offset) % 2**64, message.accesses[0]
    if message.space == "local":
        return _local_target(call, access, offset)
    if message.space == "private":
        return Target(array_at(call, access) or "a private variable")
    if base in addresses:
        region = call.regions[addresses.index(base)]
        nearest = region.nearest(byte := region.span.start + offset)
        names = [_as_called(call, each.parameter.name, access) for each in nearest]
        index, length = nearest[0].element_at(byte), nearest[0].length
        if message.heading.startswith("Invalid") and 0 <= index < length:  # a wide access that starts inside
            index = length
        return Target(" or ".join(names), index, length)
    if base == 0:
        given = {each.position for each in call.arguments}
        nulls = [p.name for i, p in enumerate(call.parameters) if isinstance(p, PointerParameter) and i not in given]
        return Target(f"{_named_at(call, access, nulls) or 'a pointer'}, which is None or empty")
    images = [each.name for each in call.parameters if isinstance(each, ImageParameter)]
    if images and "_image" in message.details:
        return Target(f"the image {_named_at(call, access, images)}")
    return Target(array_at(call, access) or "all its buffers")


def _local_target(call: Call, access: Access, offset: int) -> Target:
    """Oclgrind numbers local memory in no set order, so only the source line can tell which it is."""
    parameters = {each.name: index for index, each in enumerate(call.parameters) if isinstance(each, LocalParameter)}
    declarations = _LOCAL_DECLARATION.findall(call.built.text)
    declared = [name for each in declarations for name in re.findall(r"(\w+)\s*(?:\[[^;,]*)?(?:,|$)", each)]
    name = _named_at(call, access, [*parameters, *dict.fromkeys(declared)])
    position = parameters.get(name.strip("`"))
    if position is None or not (type := call.parameters[position].type):
        return Target(f"local {name}" if name else "local memory")
    nbytes = call.parameters[position].check(call.values[position], call.group)
    return Target(f"local {name}", offset // type.itemsize, nbytes // type.itemsize)


def _code(call: Call, access: Access) -> str:
    return call.built.origins[access.line - 1].text if 0 < access.line <= len(call.built.origins) else ""


def _named_at(call: Call, access: Access, names: Sequence[str]) -> str:
    """Those of some names that an access may be to, by its line."""
    on_line = [name for name in names if re.search(rf"\b{name}\b", _code(call, access))]
    exact = [name for name in on_line if f"`{name}`" == array_at(call, access)]
    return " or ".join(f"`{name}`" for name in exact or on_line or names[: len(names) == 1])


def array_at(call: Call, access: Access) -> str:
    """The array that is indexed at an access. A load's column is its name's, and a store's is its operator's."""
    code = _code(call, access)
    column = len(code.encode(errors="replace")[: max(access.column - 1, 0)].decode(errors="ignore"))  # it counts bytes
    indexing = r"(\w+)\s*(?:\[(?:[^][]|\[[^][]*\])*\]\s*)+"
    found = re.match(indexing, code[column:]) or re.search(rf"{indexing}(?:\.\w+\s*)*$", code[:column])
    return f"`{found[1]}`" if found else ""


def _as_called(call: Call, name: str, access: Access) -> str:
    """A parameter's name, after the name by which the line reaches it if that differs, as it does in a function."""
    array = array_at(call, access).strip("`")
    if not array or any(each.name == array for each in call.parameters):
        return f"`{name}`"
    # The particle engine prefixes the names of a rule's parameters.
    return f"`{array}`" if name.endswith(f"_user_{array}_") else f"`{array}` (the argument `{name}`)"
