"""A player whose settings follow a draft, and which can simulate without drawing."""

from __future__ import annotations

import copy
import dataclasses
import tomllib
from collections.abc import Iterable
from typing import Any, cast

from clarion.compute import Context
from clarion.particles import Collider, Emitter
from clarion.records import Record, settings
from clarion.render import Look, RayTracer
from clarion.render.renderers import choose_mode
from clarion.scene._editor.draft import Values
from clarion.scene._editor.entries import by_key, completed
from clarion.scene._editor.statements import Key, value_at
from clarion.scene._editor.tidy import tidied, tidied_matrix, unscaled
from clarion.scene._file.entry import PLACE_KEYS, Entry
from clarion.scene._file.scene import Scene
from clarion.scene._playback import system_builder
from clarion.scene._playback.player import Player

_WARM_UP_PIECE = 0.05  # in seconds; short enough for a window to answer between two


class LivePlayer(Player):
    """Runs the scene of a draft's text, with the draft's values in place of the scene's."""

    def __init__(self, ctx: Context, scene: Scene, values: Values, **options: Any) -> None:
        self.scene = scene
        self.simulated = 0.0  # `time`, with the time scale worked in
        self.warm_up_left = 0.0
        self._copies: list[Entry[Any]] = []
        self._values: Values = {}
        self._document: dict[str, Any] | None = None
        self._has_jumped = False
        super().__init__(ctx, completed(scene), **options)
        self._final_samples = self._samples()
        self._by_key = by_key([*self._copies, *self._entries])
        self._keys = {entry.record: key for key, entry in self._by_key.items()}
        self._originals = {key: copy.copy(entry.record) for key, entry in self._by_key.items()}
        self.follow(values)

    @property
    def time(self) -> float:
        """Seconds of video."""
        return self._whole_frames / self.fps + self._odd_seconds

    def key_of(self, record: Record) -> Key | None:
        return self._keys.get(record)

    def table_of(self, key: Key) -> Key:
        """The key of the record that holds the setting at `key`."""
        return next(key[:depth] for depth in reversed(range(len(key))) if key[:depth] in self._by_key)

    def has_keyframes(self, key: Key) -> bool:
        """Whether the scene animates the setting."""
        table, name, inner = self._parts(key)
        return (name, inner) in self._by_key[table].tracks

    def values_with(self, record: Record, name: str, value: Any) -> Values:
        """The draft's values once the user has set this. Raises an ArgumentError if the record refuses it."""
        table, trial, field = self._keys[record], copy.copy(record), settings(type(record))[name]
        setattr(trial, name, value)
        before, after = getattr(record, name), getattr(trial, name)
        changes: dict[Key, Any]
        if isinstance(after, dict):
            changed = (each for each in after if value[each] is not before[each])
            changes = {(*table, name, each): tidied(after[each], before[each], field) for each in changed}
        elif name in PLACE_KEYS and self._has_transform(table):
            setattr(trial, name, tidied(after, before, field))
            changes = {(*table, "transform"): tidied_matrix(trial.transform)}  # type: ignore[attr-defined]
        else:
            factor = self._by_key[table].factors.get(name, 1)
            changes = {(*table, name): unscaled(tidied(after, before, field), factor)}
        originals = [key for key, each in changes.items() if self._is_original(key, each)]
        return {key: each for key, each in {**self._values, **changes}.items() if key not in originals}

    def follow(self, values: Values) -> None:
        """Gives the records these values, and the scene's own for the rest. A given value has no keyframes."""
        for key in self._values.keys() - values.keys():
            table, name, inner = self._parts(key)
            record, original = self._by_key[table].record, getattr(self._originals[table], name)
            setattr(record, name, original if inner is None else getattr(record, name) | {inner: original[inner]})
        for key, value in values.items():
            if self._values.get(key) != value:
                self._assign(self._by_key[self.table_of(key)], key, value)
        if any(key[-1] in ("streak", "trail") for key in (*values, *self._values)):
            self._choose_mode(values)
        self._values, self._animated = values, []
        for table, entry in self._by_key.items():
            tracks = {at: each for at, each in entry.tracks.items() if (*table, *filter(None, at)) not in values}
            if tracks:
                self._animated.append(dataclasses.replace(entry, tracks=tracks))

    def teleport(self, keys: Iterable[Key]) -> None:
        """Teleports the emitters and colliders that any of these settings place."""
        for key in keys:
            record = self._by_key[self.table_of(key)].record
            if key[-1] in (*PLACE_KEYS, "transform") and isinstance(record, Emitter | Collider):
                record.teleport()

    def set_quality(self, *, final: bool) -> None:
        """Solids get a video's count of rays in each frame, or else one, to which a window adds while nothing moves."""
        samples = self._final_samples if final else 1
        if self.solids and samples != self._playback.samples:
            self._playback.samples = samples
            if not isinstance(self._renderer, RayTracer):
                self._renderer.solid_samples = samples

    def draw_at(self, time: float) -> None:
        """Steps to a time that is not past, and draws."""
        if self._has_jumped and isinstance(tracer := self.renderer, RayTracer):  # It has its own clock for an orbit.
            tracer.reset()
            tracer.draw(self.solids, self.simulated)
        seconds, self._has_jumped = max(time - self.time, 0.0), False
        self.step(seconds)
        self.simulated += self._playback.time_scale * seconds

    def simulate_to(self, time: float) -> None:
        """Takes the step that `draw_at` would, without the picture."""
        seconds = max(time - self.time, 0.0)
        self._odd_seconds += seconds
        with self._scene._place.locating_run_errors(self._entries):
            self._seek(self.time)
            self.world.advance(self._playback.time_scale * seconds)
        self.simulated += self._playback.time_scale * seconds
        self._has_jumped = True

    def empty_at(self, time: float, simulated: float) -> None:
        """Gives the systems new runs, and the records their values at that time."""
        self.reset()
        self._frame, self._odd_seconds, self.simulated, self.warm_up_left = 1, time, simulated, 0.0
        self._has_jumped = True
        self._seek(time)

    def rewind(self) -> None:
        """Goes back to the start. Call `warm_up` until none is left."""
        self.empty_at(0.0, 0.0)
        with self._scene._place.locating_run_errors(self._entries):
            for plan, system in zip(self._scene._systems, self.systems, strict=True):
                system_builder.add_points(plan, system)
            self.world.start()
        self.warm_up_left = self._playback.warm_up

    def warm_up(self) -> None:
        seconds = self.warm_up_left if self.warm_up_left < 1.001 * _WARM_UP_PIECE else _WARM_UP_PIECE
        with self._scene._place.locating_run_errors(self._entries):
            self.world.advance(seconds)
        self.warm_up_left -= seconds

    def _copy_record(self, entry: Entry[Any]) -> Any:
        self._copies.append(entry.instance())
        return self._copies[-1].record

    def _choose_mode(self, values: Values) -> None:
        """A mode that the file leaves open depends on streaks and trails, and must be what a save would give."""
        look = cast(Look, copy.copy(self._scene._tables["render"].record))
        choose_mode(look, self.systems)
        cast(Look, self._originals["render",]).mode = look.mode
        self._look.mode = values.get(("render", "mode"), look.mode)

    def _parts(self, key: Key) -> tuple[Key, str, str | None]:
        """A setting's table, its name, and the name within it if it is one of the `parameters`."""
        table = self.table_of(key)
        name, *inner = map(str, key[len(table) :])
        return table, name, inner[0] if inner else None

    def _assign(self, entry: Entry[Any], key: Key, value: Any) -> None:
        _, name, inner = self._parts(key)
        entry._set(name, value if inner is None else getattr(entry.record, name) | {inner: value})

    def _has_transform(self, table: Key) -> bool:
        """Whether the file places the record by a matrix."""
        if self._document is None:
            self._document = tomllib.loads((self.scene._data or b"").decode("utf-8-sig"))
        return value_at(self._document, (*table, "transform")) is not None

    def _is_original(self, key: Key, value: Any) -> bool:
        """Whether the value is what the scene gives anyway. Raises an Error if the record would refuse it."""
        table, name, inner = self._parts(key)
        original = self._originals[table]
        trial = dataclasses.replace(self._by_key[table], record=copy.copy(original))
        self._assign(trial, key, value)
        new, old = (getattr(each, name) for each in (trial.record, original))
        if name == "transform":
            new, old = tidied_matrix(new), tidied_matrix(old)
        return not self.has_keyframes(key) and bool(new == old if inner is None else new[inner] == old[inner])
