"""Writes docs/scene-reference.md from the records."""

import inspect
import json
import re
from collections import defaultdict
from pathlib import Path

from clarion.particles import Region
from clarion.records import kinds, settings
from clarion.scene._file.assets import MESH_OPTIONS
from clarion.scene._file.keyframes import Keyframes
from clarion.scene._file.schema import (
    DEFAULT_KINDS,
    SCENE_LISTS,
    SCENE_TABLES,
    SYSTEM_LISTS,
    SYSTEM_TABLES,
    MeshOptions,
    Playback,
    Population,
)
from clarion.scene._file.tables import mesh_options

PAGE = Path(__file__).parents[1] / "docs/scene-reference.md"
HEAD = """# Scene keys

<!-- Written by tools/scene_reference.py, from the records. -->

This page lists every key of a [scene file](scenes.md), with its default. The keys are also the arguments of the Python
classes, and the settings in Blender. A table takes the keys at the head of its section, and those of its `type`.
A key marked "Fixed" cannot be [keyframed](scenes.md#keyframes).

`[[forces]]` with `type = "drag"` and `linear = 2`, for example, is `particles.Drag(linear=2)`."""
FEWEST_SHARED_WORDS = 10  # Keys that take fewer words are repeated, as a link to them would be no shorter.


def as_toml(value):
    if isinstance(value, tuple | list):
        return "[" + ", ".join(map(as_toml, value)) + "]"
    return f"{value:.6g}" if isinstance(value, float) else json.dumps(value)


def entry(field):
    has_default = not field.required and field.default is not None
    key = f"`{field.name} = {as_toml(field.default)}`" if has_default else f"`{field.name}`"
    choices = [f'`"{choice}"`' for choice in getattr(field.type, "__args__", ()) if isinstance(choice, str)]
    meaning = field.doc + (f" One of {', '.join(choices)}." if choices else "") + " Fixed." * (not field.live)
    return f"- {key}{' (required)' * field.required}: {meaning}"


def names(keys):
    *others, last = (f"`{key}`" for key in keys)
    return f"{', '.join(others)} and {last}" if others else last


def link(text, heading):
    return f"[{text}](#{re.sub(r'[^a-z0-9 -]', '', heading.lower()).replace(' ', '-')})"


def keys(fields, here, described):
    """A list of the fields. `described` has a link for each entry so far, which is not written a second time."""
    entries, earlier = {field.name: entry(field) for field in fields}, defaultdict(list)
    for name, text in entries.items():
        if text in described:
            earlier[described[text]].append(name)
    references = []
    for place, shared in earlier.items():
        if sum(len(entries[name].split()) for name in shared) >= FEWEST_SHARED_WORDS + len(shared):
            references.append(f"- {names(shared)}: As in {place}.")
            entries = {name: text for name, text in entries.items() if name not in shared}
    for text in entries.values():
        described.setdefault(text, here)
    return ["\n".join([*references, *entries.values()])] if fields else []


def beside_mesh(cls):
    if not (options := mesh_options(cls)):
        return []
    hidden = "".join(f", but for `{name}`" for name in MESH_OPTIONS if name not in options)
    return [f"It also takes the [keys beside a mesh](#beside-a-mesh){hidden}."]


def section(title, family, described):
    shared = settings(family)
    blocks = [f"## {title}", *keys(shared.values(), link(title, title), described), *beside_mesh(family)]
    for kind, cls in kinds(family).items():
        if not cls.__module__.startswith("clarion."):
            continue
        fields = [field for name, field in settings(cls).items() if name not in shared or field != shared[name]]
        heading = f'`"{kind}"` ({cls.__name__})' + ", the default" * (DEFAULT_KINDS.get(family) == kind)
        lacking = [name for name in shared if name not in settings(cls)]
        blocks += [
            f"### {heading}",
            inspect.getdoc(cls).splitlines()[0] + (f" It lacks {names(lacking)}." if lacking else ""),
            *keys(fields, link(cls.__name__, heading), described),
            *beside_mesh(cls),
        ]
    return blocks


def page():
    tables, lists = SCENE_TABLES | SYSTEM_TABLES, SYSTEM_LISTS | SCENE_LISTS
    titles = {key: f"`[{key}]`" for key in tables} | {key: f"`[[{key}]]`" for key in lists}
    families = {
        "Top level": Playback,
        "Top level, or `[[systems]]`": Population,
        **{titles[key]: family for key, family in (tables | lists).items()},
        "`within`": Region,
        "Beside a mesh": MeshOptions,
        "Keyframe tables": Keyframes,
    }
    blocks, described = [HEAD, ", ".join(link(title, title) for title in titles.values())], {}
    for title, family in families.items():
        blocks += section(title, family, described)
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
