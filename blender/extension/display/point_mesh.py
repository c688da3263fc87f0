"""Hands particles to Blender. They are the vertices of an object in no scene, so a system keeps its own mesh."""

from __future__ import annotations

from typing import Any

import bmesh
import bpy
import numpy as np

from ..points import Points
from . import nodes, surface

_MARK = "clarion_points"  # a custom property of the meshes that hold particles
_KEYS = {"FLOAT_VECTOR": "vector", "FLOAT_COLOR": "color", "FLOAT": "value", "INT": "value"}

_shown: dict[int, Points] = {}  # by the mesh's session_uid


def modifier(system: Any) -> Any:
    groups = (each for each in system.modifiers if each.type == "NODES" and each.node_group)
    return next((each for each in groups if nodes.SOURCE in each.node_group.nodes), None)


def wire(system: Any, members: list[Any]) -> None:
    """Makes what is missing, and copies what a duplicate shares with its original."""
    if system.library:
        return  # its own file has done this, and Blender keeps this file's objects out of it
    found = modifier(system)
    if found is None:
        found = system.modifiers.new("Clarion", "NODES")
        found.node_group = nodes.group()
    elif found.node_group.library or found.node_group.users - found.node_group.use_fake_user > 1:
        found.node_group = found.node_group.copy()
    socket = found.node_group.nodes[nodes.SOURCE].inputs["Object"]
    holder = socket.default_value
    if holder is None or holder.users - len(holder.users_collection) > 1:
        mesh = holder.data.copy() if holder else bpy.data.meshes.new(".Clarion Points")
        mesh[_MARK] = True
        if holder and holder.data.session_uid in _shown:
            _shown[mesh.session_uid] = _shown[holder.data.session_uid]
        socket.default_value = bpy.data.objects.new(".Clarion Points", mesh)
    nodes.depend_on(found.node_group, members)
    own = system.clarion
    surface.show(found.node_group, own.fluid.spacing if own.model == "fluid" and own.use_surface else None)


def remove(system: Any) -> None:
    if found := modifier(system):
        system.modifiers.remove(found)


def holder(system: Any) -> Any:
    """The mesh that holds a system's particles, once it is wired."""
    found = modifier(system)
    obj = found and found.node_group.nodes[nodes.SOURCE].inputs["Object"].default_value
    return obj and obj.data


def show(system: Any, points: Points) -> None:
    mesh = holder(system)
    if mesh and _shown.get(mesh.session_uid) is not points:
        write(mesh, points)


def write(mesh: Any, points: Points) -> None:
    (_fill_linked if mesh.library else _fill)(mesh, points)
    mesh.update_tag()
    _shown[mesh.session_uid] = points


def _fill_linked(mesh: Any, points: Points) -> None:
    """`foreach_set` silently leaves a linked mesh as it is. A BMesh, though much slower, may be written to one."""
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
    for name, (kind, values) in columns.items() if len(points) else ():
        attribute = mesh.attributes.get(name) or mesh.attributes.new(name, kind, "POINT")
        attribute.data.foreach_set(_KEYS[kind], values.ravel())


def empty_all() -> None:
    """So that a saved file holds no particles."""
    for mesh in _holders():
        mesh.clear_geometry()


def refill_all() -> None:
    for mesh in _holders():
        if mesh.session_uid in _shown:
            write(mesh, _shown[mesh.session_uid])


def forget(keep: frozenset[int] = frozenset()) -> None:
    """For when the meshes may hold something else than what was last written, or are gone."""
    for uid in _shown.keys() - keep:
        del _shown[uid]


def _holders() -> list[Any]:
    return [mesh for mesh in bpy.data.meshes if _MARK in mesh]
