"""One state of a scene that is being edited, and the text that a save writes for it."""

from __future__ import annotations

import dataclasses
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from clarion.errors import SceneError
from clarion.scene._editor import toml_text
from clarion.scene._editor.entries import key_of
from clarion.scene._editor.preview_text import preview_text
from clarion.scene._editor.statements import Key, key_text, value_at
from clarion.scene._file.document import Table
from clarion.scene._file.scene import Scene
from clarion.scene._file.system_plan import SystemPlan, default_appearance

Values = Mapping[Key, Any]


@dataclasses.dataclass(frozen=True)
class Draft:
    """The file's text with any tables added or removed, and the values that replace those in it.

    Values are kept apart, so that changing one costs nothing, and taking it back leaves the text as it was.
    """

    text: str
    values: Values = dataclasses.field(default_factory=dict)

    def differences(self, other: Draft) -> list[Key]:
        """The keys of the values that are not the same in both."""
        return [key for key in {**self.values, **other.values} if self.values.get(key) != other.values.get(key)]

    def scene(self, path: Path) -> Scene:
        """The scene of its text alone."""
        return Scene._from_data(path, self.text.encode())

    def table(self) -> Table:
        """What its text alone holds."""
        return tomllib.loads(self.text)

    def unchecked(self, scene: Scene) -> str:
        """The text with the values in it, whether or not that would load. `scene` is that of the text."""
        text, document = self.text, self.table()
        for key, table in _implied_tables(scene).items():
            if value_at(document, key) is None and any(each[: len(key)] == key for each in self.values):
                text = toml_text.add_table(text, key, table)
        for key, value in self.values.items():
            text = toml_text.set_value(text, key, value)
        return text

    def written(self, scene: Scene, path: Path) -> str:
        """The text that a save writes. Raises a SceneError if it would not load."""
        text = self.unchecked(scene)
        # The default colours come and go with those of the emitters, so they are written out if that would happen.
        document = tomllib.loads(text)
        for before, after in zip(scene._systems, Draft(text).scene(path)._systems, strict=True):
            key = (*key_of(before.population.place), "appearance")
            if value_at(document, key) is None and ("appearance" in before.tables) != ("appearance" in after.tables):
                text = toml_text.add_table(text, key, _implied_tables(scene)[key])
        return text

    def adding(self, scene: Scene, system: int, family: str, table: Table) -> Draft:
        plan = scene._systems[system]
        key = (*key_of(plan.population.place), family, len(plan.lists[family]))
        draft = self._renumbering(scene, key, 1)
        return Draft(toml_text.add_table(draft.text, key, table), draft.values)

    def removing(self, scene: Scene, key: Key) -> Draft:
        draft, (*owner, index), depth = self._renumbering(scene, key, -1), key, len(key) - 1
        values = {}
        for each, value in draft.values.items():
            if list(each[:depth]) != owner or int(each[depth]) < int(index):
                values[each] = value
            elif each[depth] != index:
                values[*owner, int(each[depth]) - 1, *each[depth + 1 :]] = value
        return Draft(toml_text.remove_table(draft.text, key), values)

    def _renumbering(self, scene: Scene, key: Key, change: int) -> Draft:
        """Keeps event emitters on the colliders that they name by number, when the one at `key` comes or goes."""
        text, values = self.text, dict(self.values)
        for entry in (entry for plan in scene._systems for entry in plan.lists["emitters"]):
            if getattr(entry.record, "collider", None) is None:
                continue
            source, setting = scene._sources[entry.place], (*key_of(entry.place), "collider")
            owners = [scene._systems[each] for each in (source, scene._lenders.get(source)) if each is not None]
            if (index := _index_among(owners, key)) is None:
                continue
            if change < 0 and index == values.get(setting, entry.record.collider):
                raise SceneError(f"{key_text(key)} cannot be removed, as {key_text(setting)} names it")
            if index < entry.record.collider + (change > 0):
                text = toml_text.set_value(text, setting, entry.record.collider + change)
            if setting in values and index <= values[setting]:
                values[setting] += change
        return Draft(text, values)


def first_draft(scene: Scene) -> Draft:
    return Draft(preview_text(scene) if scene._data is None else scene._data.decode("utf-8-sig"))


def _index_among(owners: list[SystemPlan], key: Key) -> int | None:
    """The number of the collider at `key`, in a system that lists the colliders of these plans in turn."""
    earlier = 0
    for plan in owners:
        if key[:-1] == (*key_of(plan.population.place), "colliders"):
            return earlier + int(key[-1])
        earlier += len(plan.lists["colliders"])
    return None


def _implied_tables(scene: Scene) -> dict[Key, Mapping[str, Any]]:
    """What each system's model and appearance are, should the file leave their tables out."""
    tables: dict[Key, Mapping[str, Any]] = {}
    for plan in scene._systems:
        system = key_of(plan.population.place)
        tables[*system, "model"] = {"type": plan.model.kind}
        tables[*system, "appearance"] = default_appearance(plan.model) if "appearance" in plan.tables else {}
    return tables
