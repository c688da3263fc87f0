"""Finds the key in the file of each of a scene's records."""

from __future__ import annotations

import copy
import dataclasses
import re
from collections.abc import Iterable
from typing import Any

from clarion.particles import Appearance
from clarion.scene._editor.statements import Key
from clarion.scene._file.entry import Entry, Place
from clarion.scene._file.scene import Scene


def key_of(place: Place) -> Key:
    return tuple(int(part) if part.isdigit() else part for part in re.findall(r"\w+", place.key))


def by_key(entries: Iterable[Entry[Any]]) -> dict[Key, Entry[Any]]:
    """These entries and those within them."""
    found: dict[Key, Entry[Any]] = {}
    for entry in entries:
        found |= {key_of(entry.place): entry} | by_key(entry.nested.values())
    return found


def completed(scene: Scene) -> Scene:
    """The same scene, with an entry and a key of its own for every record that a player of it will have."""
    scene = copy.copy(scene)
    plans = []
    for plan in scene._systems:
        place = plan.population.place
        usual: dict[str, Entry[Any]] = {"model": Entry(plan.model, place / "model")}
        usual["appearance"] = Entry(Appearance(), place / "appearance")
        plans.append(dataclasses.replace(plan, tables=usual | plan.tables))
    scene._systems = plans
    if scene._is_mesh_preview:
        scene._solids = [Entry(each.record, each.place / "solids" / index) for index, each in enumerate(scene._solids)]
    return scene


def outline(scene: Scene) -> set[tuple[Key, type]]:
    """The key and the class of each record, and of each of its parameters."""
    scene = completed(scene)
    systems = (entry for plan in scene._systems for entry in plan.entries())
    entries = by_key([scene._playback, *scene._tables.values(), *scene._solids, *systems])
    found = {(key, type(entry.record)) for key, entry in entries.items()}
    for key, entry in entries.items():
        found |= {((*key, name), type(each)) for name, each in getattr(entry.record, "parameters", {}).items()}
    return found
