"""Writes docs/scene-reference.md from the records."""

import inspect
import json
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
    Playback,
    Population,
)
from clarion.scene._file.tables import mesh_options

PAGE = Path(__file__).parents[1] / "docs/scene-reference.md"
HEAD = """# Scene keys

<!-- Written by tools/scene_reference.py, from the records. -->

Every key of a [scene file](scenes.md). They are also the arguments of the Python classes, and the settings in Blender.
A table takes the keys at the head of its section, and those of its `type`. A key marked "Fixed" cannot be
[keyframed](scenes.md#keyframes)."""


def as_toml(value):
    if isinstance(value, tuple | list):
        return "[" + ", ".join(map(as_toml, value)) + "]"
    return f"{value:.6g}" if isinstance(value, float) else json.dumps(value)


def rows(fields):
    lines = ["| Key | Default | Meaning |", "|---|---|---|"]
    for field in fields:
        default = "required" if field.required else "" if field.default is None else f"`{as_toml(field.default)}`"
        choices = [f'`"{choice}"`' for choice in getattr(field.type, "__args__", ()) if isinstance(choice, str)]
        meaning = field.doc + (f" One of {', '.join(choices)}." if choices else "") + " Fixed." * (not field.live)
        lines.append(f"| `{field.name}` | {default} | {meaning.replace('|', '&#124;')} |")
    return ["\n".join(lines)] if fields else []


def beside_mesh(cls):
    if not (options := mesh_options(cls)):
        return []
    hidden = "".join(f", but for `{name}`" for name in MESH_OPTIONS if name not in options)
    return [f"It also takes the [keys beside a mesh](#beside-a-mesh){hidden}."]


def section(title, family):
    shared = settings(family)
    blocks = [f"## {title}", *rows(list(shared.values())), *beside_mesh(family)]
    for kind, cls in kinds(family).items():
        if not cls.__module__.startswith("clarion."):
            continue
        fields = [field for name, field in settings(cls).items() if name not in shared or field != shared[name]]
        title = f'### `type = "{kind}"`' + ", the default" * (DEFAULT_KINDS.get(family) == kind)
        lacking = ", ".join(f"`{name}`" for name in shared if name not in settings(cls))
        blocks += [
            title,
            inspect.getdoc(cls).splitlines()[0] + f" It has no {lacking}." * bool(lacking),
            *rows(fields),
            *beside_mesh(cls),
        ]
    return blocks


def page():
    tables, lists = SCENE_TABLES | SYSTEM_TABLES, SYSTEM_LISTS | SCENE_LISTS
    titles = {key: f"`[{key}]`" for key in tables} | {key: f"`[[{key}]]`" for key in lists}
    blocks = [HEAD, ", ".join(f"[{title}](#{key})" for key, title in titles.items())]
    blocks += section("Top level", Playback) + section("Top level, or `[[systems]]`", Population)
    for key, family in (tables | lists).items():
        blocks += section(titles[key], family)
    blocks += [*section("`within`", Region), "## Beside a mesh", *rows(list(MESH_OPTIONS.values()))]
    blocks += section("Keyframe tables", Keyframes)
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
