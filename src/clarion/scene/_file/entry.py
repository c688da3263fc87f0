"""One table of a scene file, as a record and the keyframes that drive it."""

import copy
import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

from clarion.errors import ArgumentError, BuildError, DeviceError, FileError, SceneError, SimulationError
from clarion.geometry import Mesh
from clarion.particles import MeshEmitter
from clarion.particles.inspection import check_mesh
from clarion.records import Record, settings
from clarion.render import Camera
from clarion.scene._file.keyframes import Keyframes

R = TypeVar("R", bound=Record)
Tracks = dict[tuple[str, str | None], Keyframes]  # by a setting's name and, if it is a table, a name within it

PLACE_KEYS = ("position", "rotation", "scale")


@dataclasses.dataclass(frozen=True)
class Place:
    """Where a value stands, for error messages: a file and a key in it, such as `emitters[0].rate`."""

    file: Path
    key: str = ""

    def __truediv__(self, part: str | int) -> "Place":
        if isinstance(part, int):
            return Place(self.file, f"{self.key}[{part}]")
        return Place(self.file, f"{self.key}.{part}" if self.key else part)

    def __str__(self) -> str:
        return f"{self.file}: {self.key}" if self.key else str(self.file)

    def error(self, reason: str) -> SceneError:
        return SceneError(" ".join(f"{self}: {reason}".splitlines()))

    @contextmanager
    def locating_errors(self, *, with_key: bool = True, among: Iterable["Entry[Any]"] = ()) -> Iterator[None]:
        """Turns a record's `Class.key: reason` into a SceneError at that key of this table.

        Without `with_key`, the error names only this place. If just one entry `among` those given is of that class and
        sets that key, the error is at that entry's table.
        """
        try:
            yield
        except SceneError:
            raise
        except (ArgumentError, FileError) as error:
            subject, _, reason = str(error).partition(": ")
            owner, _, key = subject.partition(".")
            if not (owner.isidentifier() and owner[0].isupper()):
                raise self.error(str(error)) from None
            places = [each.place for each in among if type(each.record).__name__ == owner and each._sets(key)]
            if len(places) > 1:
                raise self.error(str(error)) from None
            place = places[0] if places else self
            raise (place / key if key and with_key else place).error(reason) from None

    @contextmanager
    def locating_run_errors(self, among: Iterable["Entry[Any]"] = ()) -> Iterator[None]:
        """Like `locating_errors`, and also puts this place before the message of any build, device or simulation error.

        The errors' notes are dropped, as they are meant for programmers.
        """
        try:
            with self.locating_errors(among=among):
                yield
        except (BuildError, DeviceError, SimulationError) as error:
            raise type(error)(f"{self}: {error}") from None


@dataclasses.dataclass(frozen=True)
class Entry(Generic[R]):
    """A record that was read from a table, with its keyframes and the entries of the records that its settings hold.

    `factors` multiply settings, to adapt the record to another count of particles than the scene's own.
    """

    record: R
    place: Place
    tracks: Tracks = dataclasses.field(default_factory=dict)
    nested: dict[str, "Entry[Any]"] = dataclasses.field(default_factory=dict)
    factors: Mapping[str, float] = dataclasses.field(default_factory=dict)

    def instance(self, factors: Mapping[str, float] | None = None) -> "Entry[R]":
        """A copy for a player to change, so that the scene stays as it was loaded."""
        nested = {name: each.instance() for name, each in self.nested.items()}
        entry = dataclasses.replace(self, record=copy.copy(self.record), nested=nested, factors=factors or {})
        for name in settings(type(self.record)):
            value = getattr(self.record, name)
            if name in nested:
                entry._set(name, nested[name].record)
            elif isinstance(value, dict):
                entry._set(name, dict(value))
            elif name in entry.factors:
                entry._set(name, value)
        return entry

    def animated(self) -> Iterator["Entry[Any]"]:
        """Those of this entry and the ones within it that have keyframes."""
        if self.tracks:
            yield self
        for each in self.nested.values():
            yield from each.animated()

    def seek(self, time: float) -> None:
        """Gives each keyframed setting its value at a time.

        Interpolation may meet an invalid value, as a scale from 1 to -1 does at 0. The value just after is used then.
        """
        for key, track in self.tracks.items():
            try:
                self._follow(key, time)
            except SceneError:
                self._follow(key, track.just_after(time))
        if isinstance(camera := self.record, Camera) and camera.target and camera.position == camera.target:
            for key, track in self.tracks.items():
                self._follow(key, track.just_after(time))

    def _follow(self, key: tuple[str, str | None], time: float) -> None:
        (name, inner), track = key, self.tracks[key]
        value, present = track.at(time), getattr(self.record, name)
        if not track.is_unchanged(present if inner is None else present.get(inner), value):
            self._set(name, value if inner is None else present | {inner: value})

    def without(self, name: str, time: float) -> "Entry[R]":
        """An entry for the same record, without the keyframes of a setting that was changed by hand at this time.

        Of a table such as `parameters`, only the values that were changed lose theirs.
        """
        names = (name, "transform") if name in PLACE_KEYS else (name,)

        def is_kept(setting: str, inner: str | None) -> bool:
            if setting not in names or inner is None:
                return setting not in names
            present = getattr(self.record, setting)[inner]
            return isinstance(present, Mesh) or np.allclose(present, self.tracks[setting, inner].at(time), 1e-6, 0)

        return dataclasses.replace(self, tracks={key: each for key, each in self.tracks.items() if is_kept(*key)})

    def _sets(self, name: str) -> bool:
        """Whether a setting may differ from its default."""
        field = settings(type(self.record)).get(name)
        return field is None or field.default is not None or getattr(self.record, name) is not None

    def _set(self, name: str, value: Any) -> None:
        if name in self.factors and value is not None:
            # Whole counts round down, so that pools which fitted together still do.
            scaled = value * self.factors[name]
            value = int(scaled + 1e-6) if isinstance(value, int) else scaled
        try:
            if name == "mesh" and isinstance(self.record, MeshEmitter):
                check_mesh(self.record, value)  # now, so that the error names this table
            setattr(self.record, name, value)
        except (ArgumentError, FileError):
            with self.place.locating_errors():  # only now, as it would slow a small frame
                raise
