"""Finds the instances that concern a system: those that a member makes, and those of a member."""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import bpy
import numpy as np

from .shapes import Part, Placed, Use

# Geometry nodes whose output may hold instances, by a part of their names.
_INSTANCING_NODES = "Instance", "ObjectInfo", "CollectionInfo", "StringToCurves", "Import"
_NAMING_NODES = "GeometryNodeObjectInfo", "GeometryNodeCollectionInfo", "GeometryNodeGroup", "GeometryNodeSwitch"


@dataclasses.dataclass
class Instances:
    """`parts` has the meshes that each object instances, in world space. `copies` has the matrices of its instances."""

    parts: dict[Any, list[Placed]] = dataclasses.field(default_factory=lambda: defaultdict(list))
    copies: dict[Any, dict[str, Any]] = dataclasses.field(default_factory=lambda: defaultdict(dict))


def instancers(objects: Iterable[Any]) -> dict[Any, set[Any]]:
    """Maps each object that may make instances to the objects that it may instance.

    Listing a scene's instances is slow if there are many, so this tells first whether any of them can matter.
    """
    known: dict[Any, set[Any] | None] = {}
    return {obj: found for obj in objects if (found := _sources(obj, known)) is not None}


def _sources(owner: Any, known: dict[Any, set[Any] | None]) -> set[Any] | None:
    """The objects that an object, a collection or a node tree may instance; None if it makes no instances."""
    if isinstance(owner, bpy.types.Object):
        if not (owner.modifiers or owner.instance_type != "NONE"):
            return None
        read: Callable[[Any], tuple[bool, list[Any]]] = _of_object
    elif isinstance(owner, bpy.types.Collection):
        read = lambda collection: (True, list(collection.all_objects))  # noqa: E731
    elif isinstance(owner, bpy.types.GeometryNodeTree):
        read = _of_tree
    else:
        return None
    if owner not in known:
        known[owner] = None  # stops the recursion if this refers back to itself
        makes, named = read(owner)
        nested = [found for each in named if (found := _sources(each, known)) is not None]
        if makes or nested:
            known[owner] = {each for each in named if isinstance(each, bpy.types.Object)}.union(*nested)
    return known[owner]


def _of_object(obj: Any) -> tuple[bool, list[Any]]:
    if obj.clarion.role == "system":
        return False, []
    makes, named = False, []
    if obj.instance_type == "COLLECTION":
        named.append(obj.instance_collection)
    elif obj.instance_type != "NONE":
        makes, named = True, list(obj.children)
    for modifier in obj.modifiers:
        if modifier.type == "NODES" and modifier.show_viewport:
            named += [modifier.node_group, *_inputs(modifier)]
        elif modifier.type == "PARTICLE_SYSTEM" and modifier.show_viewport:
            settings = modifier.particle_system.settings
            if settings.render_type in ("OBJECT", "COLLECTION"):
                makes = True
                named.append(getattr(settings, f"instance_{settings.render_type.lower()}"))
    return makes, named


def _inputs(modifier: Any) -> list[Any]:
    if not hasattr(modifier, "properties"):  # before Blender 5.2
        return list(modifier.values())
    inputs = modifier.properties.inputs
    return [getattr(getattr(inputs, name), "value", None) for name in inputs.bl_rna.properties.keys()]  # noqa: SIM118


def _of_tree(tree: Any) -> tuple[bool, list[Any]]:
    makes, named = False, []
    for node in tree.nodes:
        kind = node.bl_idname
        makes = makes or any(word in kind for word in _INSTANCING_NODES)
        if kind in _NAMING_NODES:
            named += [getattr(node, "node_tree", None), *(getattr(each, "default_value", None) for each in node.inputs)]
        elif kind in ("GeometryNodeInputObject", "GeometryNodeInputCollection"):
            named.append(getattr(node, kind.removeprefix("GeometryNodeInput").lower()))
    return makes, named


def collect(depsgraph: Any, parents: set[Any], uses: dict[Any, Use], copied: set[Any]) -> Instances:
    """Lists what `parents` instance. Meshes are read only for the parents in `uses`."""
    found = Instances()
    meshes: dict[Any, Part | None] = {}
    for instance in depsgraph.object_instances:
        if not instance.is_instance or (parent := instance.parent.original) not in parents:
            continue
        obj = instance.object
        source = obj.original
        # An object's geometry may be listed too, under the same object.
        if source in copied and source != parent and obj.data == instance.instance_object.data:
            place = ".".join(str(index) for index in instance.persistent_id if index != 2**31 - 1)
            found.copies[source][f"{source.name_full} in {parent.name_full} ({place})"] = instance.matrix_world.copy()
        if parent in uses and obj.type == "MESH" and source.clarion.role != "system":
            if (key := (parent, source, obj.data.as_pointer())) not in meshes:
                meshes[key] = Part.read(obj, obj.data, uses[parent])
            if part := meshes[key]:
                found.parts[parent].append((part, np.array(instance.matrix_world)))
    return found
