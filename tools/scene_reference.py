"""Rewrites the key reference at the end of docs/scenes.md from the records."""

import inspect
import json
from pathlib import Path

from clarion.geometry import Mesh
from clarion.scene._keyframes import Keyframes
from clarion.scene._settings import (
    SCENE_LISTS,
    SCENE_TABLES,
    SYSTEM_LISTS,
    SYSTEM_TABLES,
    MeshOptions,
    Playback,
    Population,
)
from clarion.types._records import kinds, settings

PAGE = Path(__file__).parents[1] / "docs/scenes.md"
MARK = "<!-- The rest is written by tools/scene_reference.py. -->\n"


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


def section(title, family):
    shared = settings(family)
    blocks = [f"### {title}", *rows(list(shared.values()))]
    for kind, cls in kinds(family).items():
        if not cls.__module__.startswith("clarion."):
            continue
        fields = [field for name, field in settings(cls).items() if name not in shared or field != shared[name]]
        if any(field.type is Mesh for field in fields):
            fields += settings(MeshOptions).values()
        blocks += [f'#### `type = "{kind}"`', inspect.getdoc(cls).splitlines()[0], *rows(fields)]
    return blocks


def page():
    blocks = [*section("Top level", Playback), *section("Top level, or `[[systems]]`", Population)]
    for key, family in (SCENE_TABLES | SYSTEM_TABLES).items():
        blocks += section(f"`[{key}]`", family)
    for key, family in (SYSTEM_LISTS | SCENE_LISTS).items():
        blocks += section(f"`[[{key}]]`", family)
    blocks += section("Keyframe tables", Keyframes)
    return PAGE.read_text("utf-8").partition(MARK)[0] + MARK + "\n" + "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
