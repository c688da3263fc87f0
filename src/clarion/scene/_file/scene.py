"""A scene file, read and checked without touching a device."""

import os
from pathlib import Path
from typing import Any

from clarion.errors import ArgumentError, FileError, SceneError
from clarion.files import as_path
from clarion.records import settings, suggestion
from clarion.render import Look
from clarion.render.editable import uses_light
from clarion.render.renderers import leave_mode_open
from clarion.scene._file import mesh_preview
from clarion.scene._file.colliders import find_lenders
from clarion.scene._file.document import Document, Table, as_table, as_tables, only, refuse_unknown
from clarion.scene._file.entry import Entry, Place
from clarion.scene._file.schema import (
    SCENE_LISTS,
    SCENE_TABLES,
    TRACED_LOOK,
    VERSION,
    Playback,
)
from clarion.scene._file.sources import find_sources
from clarion.scene._file.system_plan import SYSTEM_KEYS, read_system
from clarion.scene._file.tables import TableReader

_SCENE_KEYS = [*settings(Playback), *SCENE_TABLES, *SCENE_LISTS, "systems"]


def builtin_scenes() -> dict[str, Path]:
    """The files of the scenes that come with Clarion, by name."""
    paths = (Path(__file__).parents[1] / "builtin").rglob("*.toml")
    return {path.stem: path for path in sorted(paths, key=lambda path: path.name)}


class Scene:
    """A scene file that has been read and checked, ready for a `Player` to run.

    It needs no device, and loads the scene's meshes and pictures.
    """

    _data: bytes | None = None  # the file as it was read; a mesh preview has none

    def __init__(self, source: str | os.PathLike[str], *, up: str | None = None) -> None:
        """Reads a TOML file, a built-in scene by its name, or a mesh file to ray trace.

        `up` is a mesh file's upward axis. Any fault in the file raises a `SceneError` that names the file and the key.
        """
        self._place = place = Place(_locate(source))
        self._up, self._is_mesh_preview = up, mesh_preview.is_mesh_file(place.file)
        if up is not None and not self._is_mesh_preview:
            raise ArgumentError(f"up: applies only to a mesh file; in {place.file.name}, give `up` beside each mesh")
        file = None if self._is_mesh_preview else Document(place, self._data)
        self._data = None if file is None else file.data
        document = mesh_preview.SETTINGS if file is None else file.table
        version = document.get("version")
        if isinstance(version, int) and version > VERSION:
            raise (place / "version").error(f"{version} needs a newer Clarion; this one reads version {VERSION}")
        refuse_unknown(document, _SCENE_KEYS + SYSTEM_KEYS, place)

        reader = TableReader(file)
        self._playback = reader.read(Playback, only(document, settings(Playback)), place)
        self._tables = {
            key: reader.read(cls, as_table(document.get(key, {}), place / key), place / key)
            for key, cls in SCENE_TABLES.items()
        }
        if isinstance(look := self._tables["render"].record, Look) and "mode" not in document.get("render", {}):
            leave_mode_open(look)
        self._solids = _read_mesh_preview(place, up) if self._is_mesh_preview else _read_solids(reader, document, place)
        has_particles = not self._solids or bool(only(document, [*SYSTEM_KEYS, "systems"]))
        _refuse_idle_keys(document, place, has_solids=bool(self._solids), has_particles=has_particles)
        self._has_background = "background" in document.get("render", {})
        systems = _system_tables(document, place) if has_particles else []
        self._systems = [read_system(reader, table, where) for table, where in systems]
        mode = look.mode if isinstance(look, Look) else ""
        if "light" in document and not uses_light((plan.model for plan in self._systems), self._solids, mode):
            raise (place / "light").error("applies only to a ray-traced scene, which lists [[solids]], a gas or grains")
        if "meshing" in document and not self._has_liquid:
            raise (place / "meshing").error("applies only to a scene that has a liquid, jelly, sand or snow")
        self._sources = find_sources(self._systems)
        self._lenders = find_lenders(self._systems)
        self._files = tuple(dict.fromkeys([place.file, *reader.assets.files]))

    @classmethod
    def _from_data(cls, path: Path, data: bytes) -> "Scene":
        """The scene that the file at `path` would give if it held `data`."""
        scene = cls.__new__(cls)
        scene._data = data
        cls.__init__(scene, path)
        return scene

    @property
    def path(self) -> Path:
        """The scene file."""
        return self._place.file

    @property
    def files(self) -> tuple[Path, ...]:
        """The scene file, then the meshes, pictures and sources that it names."""
        return self._files

    @property
    def _has_liquid(self) -> bool:
        return any(plan.model.particle_spacing is not None for plan in self._systems)

    def __repr__(self) -> str:
        return f"Scene({str(self.path)!r})"


def _locate(source: str | os.PathLike[str]) -> Path:
    builtin, path = builtin_scenes(), as_path("Scene.source", source)
    if isinstance(source, str) and source in builtin:
        return builtin[source]
    if not path.suffix and not os.path.exists(path):  # noqa: PTH110  Path.exists raises on a name that is too long.
        raise Place(path).error(f"no such file or built-in scene; {suggestion(path.name.lower(), builtin)}")
    return path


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


def _refuse_idle_keys(document: Table, place: Place, *, has_solids: bool, has_particles: bool) -> None:
    """Refuses the keys for particles in a scene without any, and likewise for solids, as they would have no effect."""
    if not has_particles:
        stray = [place / key for key in only(document, ["meshing", "warm_up"])]
        stray += [place / "render" / key for key in document.get("render", {}) if key not in TRACED_LOOK]
        if stray:
            raise stray[0].error("is for particles, and this scene has only [[solids]]")
    if not has_solids and "samples" in document:
        raise (place / "samples").error("applies only to a ray-traced scene, which lists [[solids]]")


def _system_tables(document: Table, place: Place) -> list[tuple[Table, Place]]:
    loose = only(document, SYSTEM_KEYS)
    tables = as_tables(document.get("systems", []), place / "systems")
    if not tables:
        return [(loose, place)]
    if loose:
        raise (place / next(iter(loose))).error("belongs inside one of the [[systems]]")
    return [(table, place / "systems" / index) for index, table in enumerate(tables)]
