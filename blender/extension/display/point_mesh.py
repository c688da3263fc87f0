"""Writes particles to Blender as the vertices of a hidden mesh.

The mesh's object is in no scene. Geometry nodes on the system instance it, so the system keeps its own mesh.
"""

from __future__ import annotations

from typing import Any

import bmesh
import bpy
import numpy as np

from ..points import Points
from ..properties.catalog import surface_spacing
from . import nodes, surface

_MARK = "clarion_points"  # a custom property of the meshes that hold particles
_PREFIX = "particle_"  # of a model's own attributes, so that none takes a name that Blender or Cycles has a use for
_KEYS = {"FLOAT_VECTOR": "vector", "FLOAT_COLOR": "color", "FLOAT": "value", "INT": "value"}

_shown: dict[int, Points] = {}  # what each mesh holds, by its session_uid


def modifier(system: Any) -> Any:
    groups = (each for each in system.modifiers if each.type == "NODES" and each.node_group)
    return next((each for each in groups if nodes.SOURCE in each.node_group.nodes), None)


def set_up(system: Any, members: list[Any]) -> None:
    """Gives a system its modifier, node group and hidden mesh. A duplicated system gets its own copies."""
    if system.library:
        return  # A linked system was set up in its own file, and cannot refer to this file's objects.
    found = modifier(system)
    if found is None:
        found = system.modifiers.new("Clarion", "NODES")
        found.node_group = nodes.group()
    elif found.node_group.library or found.node_group.users - found.node_group.use_fake_user > 1:
        found.node_group = found.node_group.copy()
    socket = found.node_group.nodes[nodes.SOURCE].inputs["Object"]
    source = socket.default_value
    if source is None or source.users - len(source.users_collection) > 1:
        mesh = source.data.copy() if source else bpy.data.meshes.new(".Clarion Points")
        mesh[_MARK] = True
        if source and source.data.session_uid in _shown:
            _shown[mesh.session_uid] = _shown[source.data.session_uid]
        socket.default_value = bpy.data.objects.new(".Clarion Points", mesh)
    nodes.depend_on(found.node_group, members)
    surface.show(found.node_group, surface_spacing(system.clarion))


def remove(system: Any) -> None:
    if found := modifier(system):
        system.modifiers.remove(found)


def mesh_of(system: Any) -> Any:
    """The hidden mesh that holds a system's particles, or None before `set_up`."""
    found = modifier(system)
    obj = found and found.node_group.nodes[nodes.SOURCE].inputs["Object"].default_value
    return obj and obj.data


def show(system: Any, points: Points) -> None:
    mesh = mesh_of(system)
    if mesh and _shown.get(mesh.session_uid) is not points:
        write(mesh, points)


def write(mesh: Any, points: Points) -> None:
    (_fill_linked if mesh.library else _fill)(mesh, points)
    mesh.update_tag()
    _shown[mesh.session_uid] = points


def _fill_linked(mesh: Any, points: Points) -> None:
    """Fills a linked mesh through a BMesh. That is much slower, but `foreach_set` silently leaves one unchanged."""
    local, carrier = bpy.data.meshes.new(""), bmesh.new()
    try:
        _fill(local, points)
        carrier.from_mesh(local)
        carrier.to_mesh(mesh)
    finally:
        carrier.free()
        bpy.data.meshes.remove(local)


def _fill(mesh: Any, points: Points) -> None:
    if len(mesh.vertices) != len(points):
        mesh.clear_geometry()
        mesh.vertices.add(len(points))
    columns = {
        "position": ("FLOAT_VECTOR", points.position),
        "velocity": (
            "FLOAT_VECTOR",
            points.velocity if points.time_scale == 1 else points.velocity * points.time_scale,
        ),
        nodes.COLOR: ("FLOAT_COLOR", points.color),
        "radius": ("FLOAT", points.size * np.float32(0.5)),
        "age": ("FLOAT", points.age),
        "id": ("INT", points.id.astype("u4").view("i4")),  # the slot, which a particle keeps for life
    }
    for name, values in points.attributes.items():
        columns |= _blender_attributes(_PREFIX + name, values)
    for name in {each.name for each in mesh.attributes if each.name.startswith(_PREFIX)} - columns.keys():
        mesh.attributes.remove(mesh.attributes[name])  # left by another model
    for name, (kind, values) in columns.items() if len(points) else ():
        attribute = mesh.attributes.get(name) or mesh.attributes.new(name, kind, "POINT")
        attribute.data.foreach_set(_KEYS[kind], values.ravel())


def _blender_attributes(name: str, values: Any) -> dict[str, tuple[str, Any]]:
    """Blender's numbers have 32 bits. A vector of three floats stays one, and any other is split into scalars."""
    kind, dtype = ("FLOAT", "f4") if values.dtype.kind == "f" else ("INT", "i4")
    values = values.astype(dtype, copy=False)
    if values.ndim == 1:
        return {name: (kind, values)}
    if (kind, values.shape[1]) == ("FLOAT", 3):
        return {name: ("FLOAT_VECTOR", values)}
    return {f"{name}_{index}": (kind, component) for index, component in enumerate(values.T)}


def empty_all() -> None:
    """Empties the hidden meshes, so that a saved file holds no particles."""
    for mesh in _all_meshes():
        mesh.clear_geometry()


def refill_all() -> None:
    for mesh in _all_meshes():
        if mesh.session_uid in _shown:
            write(mesh, _shown[mesh.session_uid])


def forget(keep: frozenset[int] = frozenset()) -> None:
    """Forgets what each mesh holds, except those in `keep`. Call it when undo or deletion may have changed them."""
    for uid in _shown.keys() - keep:
        del _shown[uid]


def _all_meshes() -> list[Any]:
    return [mesh for mesh in bpy.data.meshes if _MARK in mesh]
