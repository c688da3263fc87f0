"""Finds the systems that events, whitewater, a gas or rigid bodies join. Those are simulated as one World."""

from __future__ import annotations

from typing import Any

import bpy

from clarion import ArgumentError
from clarion.particles.inspection import moves_bodies

from ..properties.catalog import LINKS, is_body, is_whitewater, model_of
from .members import marked

# Systems in the order of their steps. The first one's start frame and speed apply to them all.
Joined = tuple[Any, ...]


def is_system(obj: Any) -> bool:
    return obj is not None and obj.type == "MESH" and obj.clarion.role == "system"


def systems(owner: Any) -> list[Any]:
    """The particle systems of a scene, or of `bpy.data`."""
    return [obj for obj in owner.objects if is_system(obj)]


def joined(system: Any, scene: Any) -> Joined:
    """The system and all that it is joined to, directly or not. Sources come before their targets."""
    return joined_by_system([system], scene)[system]


def frame_range(system: Any, together: Joined) -> range:
    """The frames to bake or export: from the start that the joined systems share, to this one's end."""
    frames = range(together[0].clarion.frame_start, system.clarion.frame_end + 1)
    if not frames:
        raise ArgumentError(f"{system.name}: its end frame is before its start")
    return frames


def joined_by_system(wanted: list[Any], scene: Any) -> dict[Any, Joined]:
    found = {system: (system,) for system in wanted}
    everything = (obj.clarion for obj in systems(bpy.data))
    if not any(_links(own) or is_whitewater(own) or moves_bodies(model_of(own)) for own in everything):
        return found
    present = sorted(systems(scene), key=lambda obj: obj.name_full)
    sources = {obj: _sources(obj, present, scene) for obj in present}
    ordered: list[Any] = []
    for obj in present:
        _add_after_sources(obj, sources, ordered, set())
    groups = {obj: {obj} for obj in present}
    for target in present:
        merged = groups[target].union(*(groups[source] for source in sources[target]))
        groups |= dict.fromkeys(merged, merged)
    return found | {obj: tuple(each for each in ordered if each in groups[obj]) for obj in wanted if obj in groups}


def bodies_moved_by(system: Any, scene: Any) -> set[Any]:
    return set(filter(is_body, marked(scene, system))) if moves_bodies(model_of(system.clarion)) else set()


def _sources(system: Any, present: list[Any], scene: Any) -> list[Any]:
    """The systems that give it events, whitewater, smoke or drag, or that move a rigid body that it meets."""
    own = system.clarion
    found = [each.source for links in LINKS for each in links.items(own)]
    if is_whitewater(own):
        found.append(own.whitewater.source)
    elif len(present) > 1 and (met := marked(scene, system)):
        found += [each for each in present if each != system and not bodies_moved_by(each, scene).isdisjoint(met)]
    return [each for each in found if each in present]


def _add_after_sources(obj: Any, sources: dict[Any, list[Any]], ordered: list[Any], seen: set[Any]) -> None:
    """Sorts depth first. Unlike `graphlib`, it allows systems to feed each other."""
    if obj not in seen and obj not in ordered:
        seen.add(obj)
        for source in sources[obj]:
            _add_after_sources(source, sources, ordered, seen)
        ordered.append(obj)


def is_source(system: Any) -> bool:
    """Whether another system names it. It is then in the depsgraph even if disabled, but without its keyframes."""
    everything = (obj.clarion for obj in systems(bpy.data))
    return any(each.source == system for own in everything for each in (*_links(own), own.whitewater))


def _links(own: Any) -> list[Any]:
    return [item for links in LINKS for item in getattr(own, links.key)]


def is_disabled(obj: Any, view_layer: Any, *, in_renders: bool = False) -> bool:
    """Whether it or its collections are switched off. Hiding it with the eye does not count."""
    switch = "hide_render" if in_renders else "hide_viewport"

    def enables(layer: Any) -> bool:
        if layer.exclude or getattr(layer.collection, switch):
            return False
        return layer.collection.objects.get(obj.name) == obj or any(map(enables, layer.children))

    return getattr(obj, switch) or not enables(view_layer.layer_collection)
