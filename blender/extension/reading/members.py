"""Finds a system's members: the emitters, colliders and force fields that act on it, instanced ones included."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from ..properties.catalog import MEMBERS, used_groups
from . import fields, instances


class Members(NamedTuple):
    """A system's members.

    `own` are in the scene themselves. `copied` may be instanced in it. `instancers` may make instances that matter:
    either of a member, or as part of a member's mesh.
    """

    own: list[Any]
    copied: set[Any]
    instancers: set[Any]

    @property
    def all(self) -> list[Any]:
        """Every one of them, in a fixed order."""
        others = (self.copied | self.instancers).difference(self.own)
        return [*self.own, *sorted(others, key=lambda obj: obj.name_full)]


def acts(obj: Any) -> bool:
    return obj.clarion.role in MEMBERS or fields.is_field(obj)


def uses_mesh(obj: Any) -> bool:
    own = obj.clarion
    if own.role == "goal":
        return goal_image(obj) is None
    return bool(own.role in ("collider", "volume") or (own.role == "emitter" and own.shape == "mesh"))


def goal_image(obj: Any) -> Any:
    """The image that a goal forms: the one that was chosen for it, or an image Empty's own, or else None."""
    is_image = obj.type == "EMPTY" and obj.empty_display_type == "IMAGE"
    return obj.clarion.goal.image or (obj.data if is_image else None)


def referenced(objects: Iterable[Any]) -> list[Any]:
    """The regions, meshes and other objects that the settings of these objects name, apart from systems."""
    groups = (each for obj in objects for each in used_groups(obj.clarion))
    named = (obj for form, group in groups for obj in form.objects(group))
    return list(dict.fromkeys(obj for obj in named if obj.clarion.role != "system"))


def marked(scene: Any, system: Any) -> list[Any]:
    """The members that are in the scene themselves, in order of name."""
    return sorted((obj for obj in _scope(scene, system) if obj != system and acts(obj)), key=lambda obj: obj.name_full)


def members(scene: Any, system: Any) -> Members:
    copied, instancers = set(), set()
    for parent, sources in instances.instancers(_scope(scene, system)).items():
        acting = {source for source in sources if source != parent and acts(source)}
        copied |= acting
        if acting or uses_mesh(parent):
            instancers.add(parent)
    instancers.update(instances.instancers(filter(uses_mesh, copied)))
    return Members(marked(scene, system), copied, instancers)


def _scope(scene: Any, system: Any) -> Any:
    limit = system.clarion.collection
    return limit.all_objects if limit else scene.objects
