"""The materials of an OBJ file, taken as Blender takes them: `Kd` is linear, and `map_Kd` replaces it."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from clarion.geometry._formats.source import Source
from clarion.geometry._shape import Material
from clarion.geometry._texture import Texture

_OPTION = re.compile(r"-(?:([ost]|mm)((?:\s+[-+]?[\d.]+(?:e[-+]?\d+)?(?=\s)){1,3})|(\w+)\s+(\S+))\s+")


def statements(path: Path) -> Iterator[tuple[int, str]]:
    """Numbered lines. One that ends in a backslash goes on in the next."""
    with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
        parts = []
        for number, line in enumerate(file, 1):
            if "\\" in line and "#" not in line and line.rstrip().endswith("\\"):
                parts.append(line.rstrip()[:-1])
            elif parts:
                yield number, " ".join([*parts, line])
                parts = []
            else:
                yield number, line
        if parts:
            yield number, " ".join(parts)


def text_after(key: str, line: str) -> str:
    """A name, which may have spaces, and a # too, as 3ds Max's `Material #25` has."""
    return re.split(r"\s#(?:\s|$)", line.strip()[len(key) :])[0].strip()


def read_materials(source: Source, libraries: list[str], names: list[str]) -> list[Material]:
    """A material for each name. The empty name, and any that is not found, is plain white."""
    files: list[Path] = []
    for library in dict.fromkeys(libraries):
        whole = source.find(library.strip('"'))
        files += [whole] if whole else filter(None, map(source.find, library.split()))
    if not files and (namesake := source.find(f"{source.path.stem}.mtl")):
        files.append(namesake)
    tables: dict[str, dict[str, str]] = {}
    for file in files:
        table: dict[str, str] = {}
        for _, line in statements(file):
            key = next(iter(line.split()), "")
            if key == "newmtl":
                table = tables[text_after(key, line)] = {"folder": str(file.parent)}
            else:
                table[key.lower()] = text_after(key, line)

    missing = [name for name in names if name and name not in tables and name != "(null)"]
    if missing and libraries:
        lost = f"the material {missing[0]!r}" if files else f"the material file {libraries[0]!r}"
        source.warn(f"{lost} was not found, so its colours are left out")
    textures: dict[object, Texture | None] = {}
    return [_material(source, name, tables.get(name, {}), textures) for name in names]


def _material(source: Source, name: str, table: dict[str, str], textures: dict[object, Texture | None]) -> Material:
    try:
        color = _numbers(table.get("kd", "1"))
        red, green, blue = color * 3 if len(color) == 1 else color[:3]
        (alpha,) = _numbers(table.get("d", "1").removeprefix("-halo"))
    except ValueError:
        raise ValueError(f"the material {name!r} needs numbers after Kd and d") from None
    if not table.get("map_kd"):
        return Material((red, green, blue, alpha))

    file, options = _map(table["map_kd"])
    has_alpha, clamps = file == _map(table.get("map_d", ""))[0], options.get("clamp") == "on"
    key = table["folder"], file, has_alpha, clamps
    if key not in textures:
        pixels = source.picture(file, folder=Path(table["folder"]))
        channels = 4 if has_alpha else 3
        textures[key] = None if pixels is None else Texture(pixels[..., :channels], "clamp" if clamps else "repeat")
    if textures[key] is None:
        return Material((red, green, blue, alpha))
    scale, offset = [*_numbers(options.get("s", "1")), 1], [*_numbers(options.get("o", "0")), 0]
    matrix = np.array([(scale[0], 0, offset[0]), (0, scale[1], offset[1])])
    return Material((1, 1, 1, 1 if has_alpha else alpha), textures[key], matrix)


def _numbers(text: str) -> list[float]:
    return [float(word) for word in text.partition("#")[0].split()]


def _map(text: str) -> tuple[str, dict[str, str]]:
    """A texture's file, and the options before it."""
    options = {}
    while option := _OPTION.match(text):
        options[option[1] or option[3]], text = option[2] or option[4], text[option.end() :]
    return text.strip('"'), options
