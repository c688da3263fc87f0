"""Reads TOML tables into records. The keys come from the records themselves."""

import reprlib
from pathlib import Path
from typing import Any, cast

from clarion.geometry import Mesh
from clarion.particles.inspection import Linked, UserCode, code_settings, label_code
from clarion.particles.placement import Placed
from clarion.records import Record, Setting, kinds, settings, suggestion
from clarion.scene._file.assets import MESH_OPTIONS, Assets, names_array, names_mesh
from clarion.scene._file.document import Document, Table, as_table, only, read_keyframes, refuse_unknown, require_keys
from clarion.scene._file.entry import PLACE_KEYS, Entry, Place, R, Tracks
from clarion.scene._file.keyframes import Keyframes
from clarion.scene._file.schema import DEFAULT_KINDS
from clarion.scene._file.shape_keyframes import TransformKeyframes


def mesh_options(cls: type[Record]) -> dict[str, Setting]:
    """The keys that may stand beside the record's mesh. A setting of its own hides one of the same name."""
    fields = settings(cls)
    takes_mesh = any(Mesh in field.alternatives for field in fields.values())
    return {name: option for name, option in MESH_OPTIONS.items() if takes_mesh and name not in fields}


class TableReader:
    """Reads the tables of one scene. `document` is the file that holds them, if there is one."""

    def __init__(self, document: Document | None) -> None:
        self.assets, self._document = Assets(), document

    def read(self, family: type[R], table: Table, place: Place) -> Entry[R]:
        """Reads a table as a record, with its values at time zero.

        If `family` has several kinds, the table's `type` chooses the class.
        """
        cls = _chosen_kind(family, table, place)
        fields, options = settings(cls), only(table, mesh_options(cls))
        extras = ["type"] * bool(cls.kind) + ["transform"] * (hasattr(cls, "transform") and "position" in fields)
        refuse_unknown(table, [*fields, *extras, *mesh_options(cls)], place)
        require_keys(table, cls, place)

        values = only(table, ["transform"])
        if values and only(table, PLACE_KEYS):
            raise (place / "transform").error("give either this, or position, rotation and scale")
        if isinstance(values.get("transform"), dict):
            values["transform"] = _transform_keyframes(table["transform"], place / "transform")
        nested: dict[str, Entry[Any]] = {}
        code = code_settings(cast(type, cls)) if issubclass(cls, UserCode) else ()
        for name, value in only(table, fields).items():
            field, where = fields[name], place / name
            if name in code:
                values[name] = self._code(value, where)
            elif name == "source" and issubclass(cls, Linked) and not isinstance(value, str):
                raise where.error(f"expected the name of a system, got {reprlib.repr(value)}")
            elif field.record_type is not None:
                nested[name] = self.read(field.record_type, as_table(value, where), where)
                values[name] = nested[name].record
            elif Mesh in field.alternatives and (Path not in field.alternatives or names_mesh(value)):
                values[name], options = self.assets.mesh(name, value, options, place), {}
            elif name == "parameters" and code and isinstance(value, dict):
                values[name] = {key: self._parameter(item, field, key, where) for key, item in value.items()}
            else:
                values[name] = self._value(value, field, where)
        if options:
            raise (place / next(iter(options))).error("applies only beside a mesh")

        tracks: Tracks = {}
        with place.locating_errors():
            record = cls(**{name: _at_start(name, value, tracks) for name, value in values.items()})
        for name, text in only(values, code).items():
            if isinstance(text, str) and isinstance(record, UserCode):
                self._label(record, name, text, place / name)
        return Entry(record, place, tracks, nested)

    def _value(self, value: Any, field: Setting, place: Place) -> Any:
        if Path in field.alternatives:
            if field.name == "mask" and (names_array(value) or isinstance(value, list)):
                return value if isinstance(value, list) else self.assets.array(value, place)
            return self.assets.file(value, place)
        if not isinstance(value, dict):
            return _whole_if_needed(value, field)
        if not isinstance(field.default, dict):
            return _keyframes(value, field, None, place)
        return {
            key: _keyframes(item, field, key, place / key) if isinstance(item, dict) else item
            for key, item in value.items()
        }

    def _parameter(self, value: Any, field: Setting, name: str, parameters: Place) -> Any:
        """One of the values that code reads. A file's suffix says whether it is an array, a mesh or a picture."""
        place = parameters / name
        if isinstance(value, dict) and "mesh" in value:
            refuse_unknown(value, ["mesh", *MESH_OPTIONS], place)
            return self.assets.mesh("mesh", value["mesh"], only(value, MESH_OPTIONS), place)
        if isinstance(value, dict):
            return _keyframes(value, field, name, place)
        if names_mesh(value):
            return self.assets.mesh(name, value, {}, parameters)
        if isinstance(value, str):
            value = (self.assets.array if names_array(value) else self.assets.picture)(value, place)
        return _stored(value, field, name, place)

    def _code(self, value: Any, place: Place) -> str | Path:
        if isinstance(value, str) and ("\n" in value or not value.lower().endswith(".cl")):
            return value
        return self.assets.file(value, place)

    def _label(self, record: UserCode, name: str, text: str, place: Place) -> None:
        """Makes a build error point to the line of the scene file, or failing that to the key."""
        assert self._document is not None
        line = self._document.first_line(place, text)
        label_code(record, name, place.key if line is None else str(place.file), line or 1)


def _at_start(name: str, value: Any, tracks: Tracks, inner: str | None = None) -> Any:
    """A setting's value at time zero. Any keyframes in it are added to `tracks`."""
    if isinstance(value, Keyframes):
        tracks[name, inner] = value
        return value.at(0)
    if isinstance(value, dict) and inner is None:
        return {key: _at_start(name, item, tracks, key) for key, item in value.items()}
    return value


def _keyframes(table: Table, field: Setting, inner: str | None, place: Place) -> Keyframes:
    if not field.live:
        raise place.error("cannot be keyframed, because it is fixed when the scene starts")
    track = read_keyframes(Keyframes, table, place)
    track.values = tuple(_stored(each, field, inner, place / "values" / at) for at, each in enumerate(track.values))
    with place.locating_errors():
        track.check_blendable()
    return track


def _stored(value: Any, field: Setting, inner: str | None, place: Place) -> Any:
    """The stored form of a setting's value, or of the one named `inner` in a setting that is a table."""
    try:
        return field.check(_whole_if_needed(value, field)) if inner is None else field.check({inner: value})[inner]
    except (ValueError, TypeError) as error:
        reason = str(error).replace("`", "").partition(" - at $")[0].partition(", got ")[0]
        raise place.error(f"{reason[:1].lower()}{reason[1:]}, got {reprlib.repr(value)}") from None


def _transform_keyframes(table: Table, place: Place) -> Keyframes:
    track, trial = read_keyframes(TransformKeyframes, table, place), Placed()
    matrices = []
    for index, value in enumerate(track.values):
        with (place / "values" / index).locating_errors(with_key=False):
            trial.transform = value
        matrices.append(trial.transform)
    track.values = tuple(matrices)
    return track


def _chosen_kind(family: type[R], table: Table, place: Place) -> type[R]:
    choices = kinds(family)
    if not choices:
        return family
    kind = table.get("type", DEFAULT_KINDS.get(family))
    if kind is None:
        raise (place / "type").error("missing; expected one of " + ", ".join(choices))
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
