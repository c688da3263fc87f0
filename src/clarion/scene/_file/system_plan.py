"""One system of a scene file, read and checked without touching a device."""

import dataclasses
from collections.abc import Iterator
from typing import Any

from clarion.errors import FileError
from clarion.io.point_cloud import PointCloud
from clarion.particles import Appearance, Attribute, Ballistic, Model, PairRule
from clarion.particles.inspection import cell_count, has_own_colors, is_whitewater, uses_colors
from clarion.records import kinds, settings, suggestion
from clarion.scene._file.document import Table, as_table, as_tables, only, refuse_unknown
from clarion.scene._file.entry import Entry, Place
from clarion.scene._file.schema import MOST_PARTICLES, SYSTEM_LISTS, SYSTEM_TABLES, Population
from clarion.scene._file.tables import TableReader
from clarion.types.datatype import BY_NAME

SYSTEM_KEYS = [*settings(Population), *SYSTEM_TABLES, *SYSTEM_LISTS]

# Bright only just after birth, so that the emitter's shape shows through what it has thrown.
_DEFAULT_COLORS = (
    *("#ffe8b0", "#f06030a0", "#c0308080", "#8030d070", "#5040f070", "#3050ff70", "#2060ff70", "#1870ff70"),
    *("#1080ff70", "#1090ff68", "#10a0f060", "#10b0e050", "#10c0d040", "#10c8c030", "#10d0b018", "#10d0a000"),
)


@dataclasses.dataclass(frozen=True)
class SystemPlan:
    """Everything that one `System` is made from, as read from the file."""

    population: Entry[Population]
    tables: dict[str, Entry[Any]]
    lists: dict[str, list[Entry[Any]]]
    attributes: tuple[Attribute, ...]  # its own, without the model's
    points: PointCloud | None
    has_particles: bool = True  # A gas may have none. Its `capacity` then only sets its resolution.

    @property
    def model(self) -> Model:
        return _model_in(self.tables)

    @property
    def pair_rules(self) -> list[Entry[PairRule]]:
        return [entry for entry in self.lists["rules"] if isinstance(entry.record, PairRule)]

    def entries(self) -> Iterator[Entry[Any]]:
        yield from self.tables.values()
        for entries in self.lists.values():
            yield from entries


def read_system(reader: TableReader, table: Table, place: Place) -> SystemPlan:
    refuse_unknown(table, SYSTEM_KEYS, place)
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
    attributes = tuple(_attribute(*each, place / "attributes") for each in population.record.attributes.items())
    points = _read_points(reader, population.record, (*model.attributes, *attributes), place / "points")
    if population.record.dimensions and model.resolution_setting:
        raise (place / "dimensions").error(f"does not apply to a {model.kind}, which knows its own")
    if not lists["emitters"] and points is None and not is_whitewater(model):
        raise (place / "emitters").error("missing; without one there is nothing to draw")
    if "model" in tables:
        _check_model(tables["model"])
    fills = [entry for entry in lists["emitters"] if getattr(entry.record, "fill", False)]
    if fills and not model.takes_fills:
        if model.has_volume:
            raise (fills[0].place / "fill").error("a gas takes no fill; burst = 1 gives one puff of this shape")
        types = " or ".join(f'"{kind}"' for kind, cls in kinds(Model).items() if cls.takes_fills)
        raise (fills[0].place / "fill").error(f"needs a [model] of type = {types}; otherwise use burst or pool")
    if "appearance" not in tables and not _brings_colors(table, lists) and (points is None or points.color is None):
        tables["appearance"] = reader.read(Appearance, default_appearance(model), place / "appearance")
    if not model.has_volume or "capacity" in table:
        return SystemPlan(population, tables, lists, attributes, points)
    population.record.capacity = min(cell_count(model), MOST_PARTICLES)
    has_particles = points is not None or any(map(_asks_for_particles, lists["emitters"]))
    return SystemPlan(population, tables, lists, attributes, points, has_particles)


def _asks_for_particles(entry: Entry[Any]) -> bool:
    """In a gas, a burst of one is only a puff."""
    emitter, animated = entry.record, {name for name, _ in entry.tracks}
    return bool(emitter.rate or emitter.pool or emitter.burst > 1 or "rate" in animated)


def default_appearance(model: Model) -> Table:
    """The [appearance] of a system that has none, and whose particles bring no colours."""
    return dict(model.default_appearance() or {"colors": _DEFAULT_COLORS})


def _attribute(name: str, type_name: str, place: Place) -> Attribute:
    types = {key: each for key, each in BY_NAME.items() if not key.startswith("half")}
    if type_name not in types:
        advice = suggestion(type_name, [key for key in types if key.startswith(("float", "int", "uint"))])
        raise (place / name).error(f"unknown type {type_name!r}; {advice}")
    with (place / name).locating_errors(with_key=False):
        return Attribute(name, types[type_name])


def _brings_colors(table: Table, lists: dict[str, list[Entry[Any]]]) -> bool:
    """Whether anything gives the particles colours, which the default appearance would then tint."""
    for entry in lists["rules"]:
        with entry.place.locating_errors():
            if uses_colors(entry.record):
                return True
    return (
        any("color" in item for item in table.get("emitters", []))
        or any(has_own_colors(entry.record) for entry in lists["emitters"])
        or any(item.get("color_rate") for item in table.get("forces", []))
    )


def _read_points(
    reader: TableReader, population: Population, attributes: tuple[Attribute, ...], place: Place
) -> PointCloud | None:
    if population.points is None:
        return None
    path = reader.assets.file(population.points, place)
    try:
        cloud = PointCloud.load(path, attributes=attributes)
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
