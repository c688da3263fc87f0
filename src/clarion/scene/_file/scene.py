"""A scene file, read and checked without touching a device."""

import dataclasses
import os
import re
import tomllib
from pathlib import Path
from typing import Any

from clarion.errors import ArgumentError, FileError, SceneError
from clarion.files import as_path
from clarion.io.point_cloud import PointCloud
from clarion.particles import Appearance, Ballistic, Model
from clarion.particles.inspection import has_own_colors
from clarion.records import kinds, settings, suggestion
from clarion.render import Look
from clarion.render.renderers import leave_mode_open
from clarion.scene._file import mesh_preview
from clarion.scene._file.entry import Entry, Place
from clarion.scene._file.schema import (
    SCENE_LISTS,
    SCENE_TABLES,
    SYSTEM_LISTS,
    SYSTEM_TABLES,
    VERSION,
    Playback,
    Population,
)
from clarion.scene._file.tables import Table, TableReader, as_table, as_tables, only, refuse_unknown

MAX_BYTES = 32 << 20  # about 100,000 keyframed transforms
_DEEP_KEY = re.compile(rb"(?:\.[ \t]*+[^.,\s]++[ \t]*+){1000}")  # Such a key takes tomllib quadratic time and memory.

# Bright only just after birth, so that the emitter's shape shows through what it has thrown.
_DEFAULT_COLORS = (
    *("#ffe8b0", "#f06030a0", "#c0308080", "#8030d070", "#5040f070", "#3050ff70", "#2060ff70", "#1870ff70"),
    *("#1080ff70", "#1090ff68", "#10a0f060", "#10b0e050", "#10c0d040", "#10c8c030", "#10d0b018", "#10d0a000"),
)

_SCENE_KEYS = [*settings(Playback), *SCENE_TABLES, *SCENE_LISTS, "systems"]
_SYSTEM_KEYS = [*settings(Population), *SYSTEM_TABLES, *SYSTEM_LISTS]


def builtin_scenes() -> dict[str, Path]:
    """The files of the scenes that come with Clarion, by name."""
    return {path.stem: path for path in sorted((Path(__file__).parents[1] / "builtin").glob("*.toml"))}


@dataclasses.dataclass(frozen=True)
class SystemPlan:
    """Everything that one `System` is made from, as read from the file."""

    population: Entry[Population]
    tables: dict[str, Entry[Any]]
    lists: dict[str, list[Entry[Any]]]
    points: PointCloud | None = None

    @property
    def model(self) -> Model:
        return _model_in(self.tables)


class Scene:
    """A checked scene, with its meshes and pictures loaded. A `Player` runs it."""

    def __init__(self, source: str | os.PathLike[str], *, up: str | None = None) -> None:
        """Reads a TOML file, a built-in scene, or a mesh file whose upward axis is `up`.

        Any fault in the file is a `SceneError` with file and key.
        """
        self._place = place = Place(_locate(source))
        self._up, self._is_mesh_preview = up, mesh_preview.is_mesh_file(place.file)
        if up is not None and not self._is_mesh_preview:
            raise ArgumentError(f"up: applies only to a mesh file; in {place.file.name}, give `up` beside each mesh")
        document = mesh_preview.SETTINGS if self._is_mesh_preview else _parse(place)
        version = document.get("version")
        if isinstance(version, int) and version > VERSION:
            raise (place / "version").error(f"{version} needs a newer Clarion; this one reads version {VERSION}")
        refuse_unknown(document, _SCENE_KEYS + _SYSTEM_KEYS, place)

        reader = TableReader()
        self._playback = reader.read(Playback, only(document, settings(Playback)), place)
        self._tables = {
            key: reader.read(cls, as_table(document.get(key, {}), place / key), place / key)
            for key, cls in SCENE_TABLES.items()
        }
        if isinstance(look := self._tables["render"].record, Look) and "mode" not in document.get("render", {}):
            leave_mode_open(look)
        self._solids = _read_mesh_preview(place, up) if self._is_mesh_preview else _read_solids(reader, document, place)
        _refuse_mixture(document, place, traced=bool(self._solids))
        systems = [] if self._solids else _system_tables(document, place)
        self._systems = [_read_system(reader, table, where) for table, where in systems]
        self._files = tuple(dict.fromkeys([place.file, *reader.files]))

    @property
    def path(self) -> Path:
        """The scene file."""
        return self._place.file

    @property
    def files(self) -> tuple[Path, ...]:
        """The scene file, then the meshes, pictures and sources that it names."""
        return self._files

    def __repr__(self) -> str:
        return f"Scene({str(self.path)!r})"


def _locate(source: str | os.PathLike[str]) -> Path:
    builtin, path = builtin_scenes(), as_path("Scene.source", source)
    if isinstance(source, str) and source in builtin:
        return builtin[source]
    if not path.suffix and not os.path.exists(path):  # noqa: PTH110  Path.exists raises on a name that is too long.
        raise Place(path).error(f"no such file or built-in scene; {suggestion(path.name.lower(), builtin)}")
    return path


def _parse(place: Place) -> Table:
    try:
        with place.file.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise place.error(f"larger than the limit of {MAX_BYTES >> 20} MiB for a scene file")
        if _DEEP_KEY.search(data):
            raise place.error("a key is nested more than 1,000 deep")
        return tomllib.loads(data.decode("utf-8-sig"))
    except OSError as error:
        raise place.error(f"cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise place.error("not UTF-8 text, as TOML must be; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise place.error(f"not valid TOML: {error}") from None


def _read_mesh_preview(place: Place, up: str | None) -> list[Entry[Any]]:
    try:
        return [Entry(solid, place) for solid in mesh_preview.solids(place.file, up)]
    except FileError as error:  # It names the file already.
        raise SceneError(str(error)) from None
    except ArgumentError as error:
        subject, _, reason = str(error).partition(": ")
        raise (ArgumentError(f"up: {reason}") if subject == "Mesh.up" else place.error(reason)) from None


def _read_solids(reader: TableReader, document: Table, place: Place) -> list[Entry[Any]]:
    return [
        reader.read(family, table, place / key / index)
        for key, family in SCENE_LISTS.items()
        for index, table in enumerate(as_tables(document.get(key, []), place / key))
    ]


def _refuse_mixture(document: Table, place: Place, *, traced: bool) -> None:
    """Refuses particle keys in a ray-traced scene, and the reverse, since they would have no effect."""
    if traced and (stray := only(document, [*_SYSTEM_KEYS, "systems", "render", "warm_up"])):
        raise (place / next(iter(stray))).error("is for particles, which a ray-traced scene of [[solids]] cannot hold")
    if not traced and (stray := only(document, ["light", "samples"])):
        raise (place / next(iter(stray))).error("applies only to a ray-traced scene, which lists [[solids]]")


def _system_tables(document: Table, place: Place) -> list[tuple[Table, Place]]:
    loose = only(document, _SYSTEM_KEYS)
    tables = as_tables(document.get("systems", []), place / "systems")
    if not tables:
        return [(loose, place)]
    if loose:
        raise (place / next(iter(loose))).error("belongs inside one of the [[systems]]")
    return [(table, place / "systems" / index) for index, table in enumerate(tables)]


def _read_system(reader: TableReader, table: Table, place: Place) -> SystemPlan:
    refuse_unknown(table, _SYSTEM_KEYS, place)
    population = reader.read(Population, only(table, settings(Population)), place)
    tables: dict[str, Entry[Any]] = {
        key: reader.read(family, as_table(table[key], place / key), place / key)
        for key, family in SYSTEM_TABLES.items()
        if key in table
    }
    lists: dict[str, list[Entry[Any]]] = {
        key: [
            reader.read(family, item, place / key / index)
            for index, item in enumerate(as_tables(table.get(key, []), place / key))
        ]
        for key, family in SYSTEM_LISTS.items()
    }
    model = _model_in(tables)
    points = _read_points(reader, population.record, model, place / "points")
    if not lists["emitters"] and points is None:
        raise (place / "emitters").error("missing; without one there is nothing to draw")
    if "model" in tables:
        _check_model(tables["model"])
    fills = [entry for entry in lists["emitters"] if getattr(entry.record, "fill", False)]
    if fills and not model.takes_fills:
        types = " or ".join(f'"{kind}"' for kind, cls in kinds(Model).items() if cls.takes_fills)
        raise (fills[0].place / "fill").error(f"needs a [model] of type = {types}; otherwise use burst or pool")
    colored = any("color" in item for item in table.get("emitters", [])) or any(
        has_own_colors(entry.record) for entry in lists["emitters"]
    )
    if "appearance" not in tables and not colored and (points is None or points.color is None):
        appearance = model.default_appearance() or {"colors": _DEFAULT_COLORS}
        tables["appearance"] = reader.read(Appearance, appearance, place / "appearance")
    return SystemPlan(population, tables, lists, points)


def _read_points(reader: TableReader, population: Population, model: Model, place: Place) -> PointCloud | None:
    if population.points is None:
        return None
    path = reader.file(population.points, place)
    try:
        cloud = PointCloud.load(path, attributes=model.attributes)
    except FileError as error:
        raise place.error(str(error)) from None
    if len(cloud) > population.capacity:
        raise place.error(f"{path} has {len(cloud):,}; raise `capacity` from {population.capacity:,}")
    return cloud


def _model_in(tables: dict[str, Entry[Any]]) -> Model:
    return tables["model"].record if "model" in tables else Ballistic()


def _check_model(entry: Entry[Model]) -> None:
    """Checks at time zero and at every keyframe, since each setting has its extremes at a keyframe."""
    trial = entry.instance()
    for time in sorted({0.0}.union(*(track.times for track in entry.tracks.values()))):
        trial.seek(time)
        with entry.place.locating_errors():
            trial.record.check()
