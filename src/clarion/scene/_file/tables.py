"""Reads TOML tables into records. The keys come from the records themselves."""

import reprlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, get_args

from clarion.errors import ArgumentError, FileError
from clarion.geometry import Animation, Mesh
from clarion.particles.placement import Placed
from clarion.records import Setting, kinds, settings, suggestion
from clarion.scene._file.entry import PLACE_KEYS, Entry, Place, R
from clarion.scene._file.keyframes import Keyframes
from clarion.scene._file.schema import MeshOptions
from clarion.scene._file.shape_keyframes import AnimationKeyframes, AnimationOptions, MeshKeyframes, TransformKeyframes

Table = dict[str, Any]

MOST_TABLES = 256  # in one list


def as_table(value: Any, place: Place) -> Table:
    if not isinstance(value, dict):
        raise place.error(f"expected one table, as under [{_header(place)}], got {reprlib.repr(value)}")
    return value


def as_tables(value: Any, place: Place) -> list[Table]:
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise place.error(f"expected a list of tables, each under [[{_header(place)}]], got {reprlib.repr(value)}")
    if len(value) > MOST_TABLES:
        raise place.error(f"expected at most {MOST_TABLES}, got {len(value):,}")
    return value


def _header(place: Place) -> str:
    return ".".join(part.partition("[")[0] for part in place.key.split("."))


def refuse_unknown(table: Table, known: Iterable[str], place: Place) -> None:
    names = list(known)
    for key in table:
        if key not in names:
            raise (place / key).error(f"unknown key; {suggestion(key.lower(), names)}")


def only(table: Table, keys: Iterable[str]) -> Table:
    return {key: table[key] for key in keys if key in table}


class TableReader:
    """Reads the tables of one scene, and notes the files that they name."""

    def __init__(self) -> None:
        self.files: list[Path] = []

    def read(self, family: type[R], table: Table, place: Place) -> Entry[R]:
        """Reads a table as a record, with its values at time zero.

        If `family` has several kinds, the table's `type` chooses the class.
        """
        cls = _chosen_kind(family, table, place)
        fields = settings(cls)
        extras = ["type"] * bool(cls.kind) + ["transform"] * hasattr(cls, "transform")
        if any(field.type is Mesh for field in fields.values()):
            extras += [*settings(MeshOptions), *settings(AnimationOptions)]
        refuse_unknown(table, [*fields, *extras], place)

        arguments = only(table, ["transform"])
        if arguments and only(table, PLACE_KEYS):
            raise (place / "transform").error("give either this, or position, rotation and scale")
        tracks: dict[tuple[str, str | None], Keyframes] = {}
        if isinstance(arguments.get("transform"), dict):
            tracks["transform", None] = self._transform_keyframes(table["transform"], place / "transform")
            arguments["transform"] = tracks["transform", None].at(0)
        for name, field in fields.items():
            if name not in table:
                if field.required:
                    raise (place / name).error("missing")
                continue
            value = table[name]
            if field.type is Mesh and (track := self._mesh_track(name, table, place)):
                tracks[name, None] = track
                with place.locating_errors():
                    value = track.at(0)
            elif field.type is Mesh:
                value = self._mesh(name, table, place)
            elif Path in get_args(field.type):
                value = self._file_or_source(name, value, place / name)
            elif isinstance(value, dict) and isinstance(field.default, dict):
                value = dict(value)
                for inner, item in value.items():
                    if isinstance(item, dict):
                        tracks[name, inner] = self._keyframes(item, field, inner, place / name / inner)
                        value[inner] = tracks[name, inner].at(0)
            elif isinstance(value, dict) and not issubclass(cls, Keyframes):
                tracks[name, None] = self._keyframes(value, field, None, place / name)
                value = tracks[name, None].at(0)
            arguments[name] = _whole_if_needed(value, field)
        with place.locating_errors():
            return Entry(cls(**arguments), place, tracks)

    def _keyframes(self, table: Table, field: Setting, inner: str | None, place: Place) -> Keyframes:
        if not field.live:
            raise place.error("cannot be keyframed, because it is fixed when the scene starts")
        track = self.read(Keyframes, table, place).record
        values = []
        for index, value in enumerate(track.values):
            try:
                stored = field.check({inner: value})[inner] if inner else field.check(_whole_if_needed(value, field))
            except (ValueError, TypeError) as error:
                reason = str(error).replace("`", "").partition(" - at $")[0].partition(", got ")[0].lower()
                raise (place / "values" / index).error(f"{reason}, got {reprlib.repr(value)}") from None
            values.append(stored)
        track.values = tuple(values)
        with place.locating_errors():
            track.check_blendable()
        return track

    def _transform_keyframes(self, table: Table, place: Place) -> Keyframes:
        track, trial = self.read(TransformKeyframes, table, place).record, Placed()
        matrices = []
        for index, value in enumerate(track.values):
            with (place / "values" / index).locating_errors(with_key=False):
                trial.transform = value
            matrices.append(trial.transform)
        track.values = tuple(matrices)
        return track

    def _mesh_track(self, key: str, table: Table, place: Place) -> Keyframes | None:
        """The keyframes or animation of a mesh, or None if it does not change."""
        given = only(table, settings(AnimationOptions))
        with place.locating_errors():
            options = AnimationOptions(**given)
        if options.animation is not False:
            return self._animation(key, table, options, place)
        if given and "animation" not in given:
            raise (place / next(iter(given))).error("applies only beside `animation`")
        return self._mesh_keyframes(key, table, place) if isinstance(table[key], dict) else None

    def _animation(self, key: str, table: Table, options: AnimationOptions, place: Place) -> Keyframes:
        if isinstance(table[key], dict) or table[key] in Mesh.PRIMITIVES:
            raise (place / "animation").error(f"needs `{key}` to name one glTF or FBX file")
        if "detail" in table:
            raise (place / "detail").error("applies only to a primitive")
        path, clip = self.file(table[key], place / key), 0 if options.animation is True else options.animation
        with place.locating_errors():
            fit = MeshOptions(**only(table, settings(MeshOptions)))
            try:
                animation = Animation(path, clip, up=fit.up, size=fit.size, loop=options.animation_loop)
            except FileError as error:
                raise (place / key).error(str(error)) from None
            except ArgumentError as error:
                raise ArgumentError(str(error).replace("Animation.clip:", "Animation.animation:", 1)) from None
        return AnimationKeyframes(animation, options)

    def _mesh_keyframes(self, key: str, table: Table, place: Place) -> Keyframes:
        if stray := only(table, ["size", "detail"]):  # Fitting each file to a size would undo its motion.
            raise (place / next(iter(stray))).error("does not apply to a keyframed mesh")
        with place.locating_errors():
            up = MeshOptions(**only(table, ["up"])).up
        track, keys = self.read(MeshKeyframes, table[key], place / key).record, place / key / "values"
        files = track.values = tuple(self.file(name, keys / index) for index, name in enumerate(track.values))
        track.read_with(lambda index: _load_mesh(files[index], up, None, keys / index))
        return track

    def _mesh(self, key: str, table: Table, place: Place) -> Mesh:
        name = table[key]
        with place.locating_errors():
            options = MeshOptions(**only(table, settings(MeshOptions)))
            if name in Mesh.PRIMITIVES:
                return Mesh.primitive(name, options.detail, up=options.up, size=options.size)
            if isinstance(name, str) and not Path(name).suffix:
                raise (place / key).error(f"{name!r} is no mesh file or primitive; {suggestion(name, Mesh.PRIMITIVES)}")
            if "detail" in table:
                raise (place / "detail").error("applies only to a primitive")
            return _load_mesh(self.file(name, place / key), options.up, options.size, place / key)

    def _file_or_source(self, key: str, value: Any, place: Place) -> str | Path:
        if key == "source" and isinstance(value, str) and ("\n" in value or not value.lower().endswith(".cl")):
            return value
        return self.file(value, place)

    def file(self, name: Any, place: Place) -> Path:
        """The path of a file that the scene names, which must exist."""
        if not isinstance(name, str):
            raise place.error(f"expected text in quotes, got {reprlib.repr(name)}")
        path = place.file.parent / name.replace("\\", "/")  # A scene written on Windows runs anywhere.
        try:
            found = path.is_file()
        except OSError as error:
            raise place.error(f"{path}: {error.strerror}") from None
        if not found:
            raise place.error(f"{path}: no such file")
        self.files.append(path)
        return path


def _load_mesh(path: Path, up: str | None, size: float | None, place: Place) -> Mesh:
    try:
        return Mesh.load(path, up, size)
    except FileError as error:
        raise place.error(str(error)) from None


def _chosen_kind(family: type[R], table: Table, place: Place) -> type[R]:
    choices = kinds(family)
    if not choices:
        return family
    if "type" not in table:
        raise (place / "type").error("missing; expected one of " + ", ".join(choices))
    kind = table["type"]
    if not isinstance(kind, str) or kind not in choices:
        raise (place / "type").error(f"unknown type {reprlib.repr(kind)}; {suggestion(str(kind).lower(), choices)}")
    return choices[kind]


def _whole_if_needed(value: Any, field: Setting) -> Any:
    """Converts a whole float for a setting that needs an int. People write counts as 1e6, which is a float in TOML."""
    if isinstance(value, float) and value.is_integer():
        try:
            field.check(value)
        except (ValueError, TypeError):
            return int(value)
    return value
