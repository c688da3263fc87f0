"""Finds the systems that events join. Those are simulated together, as one `particles.World`."""

from __future__ import annotations

from typing import Any

import bpy

from ..properties.catalog import EVENTS

# Systems in the order of their steps. The first one's start frame and speed apply to them all.
Joined = tuple[Any, ...]


def is_system(obj: Any) -> bool:
    return obj is not None and obj.type == "MESH" and obj.clarion.role == "system"


def systems(owner: Any) -> list[Any]:
    """The particle systems of a scene, or of `bpy.data`."""
    return [obj for obj in owner.objects if is_system(obj)]


def joined(system: Any, scene: Any) -> Joined:
    """The system and all that its events join it to, directly or not. Sources come before their targets."""
    return joined_by_system([system], scene)[system]


def joined_by_system(wanted: list[Any], scene: Any) -> dict[Any, Joined]:
    found = {system: (system,) for system in wanted}
    if not any(obj.clarion.events for obj in systems(bpy.data)):
        return found
    present = sorted(systems(scene), key=lambda obj: obj.name_full)
    sources = {obj: [each.source for each in EVENTS.items(obj.clarion) if each.source in present] for obj in present}
    ordered: list[Any] = []
    for obj in present:
        _add_after_sources(obj, sources, ordered, set())
    groups = {obj: {obj} for obj in present}
    for target in present:
        merged = groups[target].union(*(groups[source] for source in sources[target]))
        groups |= dict.fromkeys(merged, merged)
    return found | {obj: tuple(each for each in ordered if each in groups[obj]) for obj in wanted if obj in groups}


def _add_after_sources(obj: Any, sources: dict[Any, list[Any]], ordered: list[Any], seen: set[Any]) -> None:
    """Sorts depth first. Unlike `graphlib`, it allows systems to feed each other."""
    if obj not in seen and obj not in ordered:
        seen.add(obj)
        for source in sources[obj]:
            _add_after_sources(source, sources, ordered, seen)
        ordered.append(obj)


def is_source(system: Any) -> bool:
    """Whether an event emitter names it. It is then in the depsgraph even if disabled, but without its keyframes."""
    return any(each.source == system for obj in systems(bpy.data) for each in obj.clarion.events)


def is_disabled(obj: Any, view_layer: Any, *, in_renders: bool = False) -> bool:
    """Whether it or its collections are switched off. Hiding it with the eye does not count."""
    switch = "hide_render" if in_renders else "hide_viewport"

    def enables(layer: Any) -> bool:
        if layer.exclude or getattr(layer.collection, switch):
            return False
        return layer.collection.objects.get(obj.name) == obj or any(map(enables, layer.children))

    return getattr(obj, switch) or not enables(view_layer.layer_collection)
