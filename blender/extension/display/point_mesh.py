"""Writes particles to Blender as the vertices of a hidden mesh. Their streaks and trails, and a surface, have others.

Those meshes' objects are in no scene. Geometry nodes on the system instance them, so the system keeps its own mesh.
"""

from __future__ import annotations

from typing import Any

import bmesh
import bpy
import numpy as np

from ..points import NO_POINTS, Points
from ..properties.catalog import is_gas, is_meshed, surface_spacing
from ..properties.references import may_have_mesh
from . import gas, grains, instancing, lines, materials, nodes, surface

_MARK = "clarion_points"  # a custom property of the meshes that hold particles; its value is the name of their node
_SOURCES = nodes.SOURCE, lines.SOURCE, surface.SOURCE
_TRIANGLES = ".triangles"  # a column that is no attribute
_VECTORS = {2: "FLOAT2", 3: "FLOAT_VECTOR", 4: "FLOAT_COLOR"}
_KEYS = {"FLOAT2": "vector", "FLOAT_VECTOR": "vector", "FLOAT_COLOR": "color"}

_shown: dict[int, Points] = {}  # what each mesh holds, by its session_uid


def modifier(system: Any) -> Any:
    groups = (each for each in system.modifiers if each.type == "NODES" and each.node_group)
    return next((each for each in groups if nodes.SOURCE in each.node_group.nodes), None)


def set_up(system: Any, members: list[Any]) -> None:
    """Gives a system its modifier, node group and hidden meshes. A duplicated system gets its own copies."""
    if system.library:
        return  # A linked system was set up in its own file, and cannot refer to this file's objects.
    found = modifier(system)
    if found is None:
        found = system.modifiers.new("Clarion", "NODES")
        found.node_group = nodes.group()
    elif found.node_group.library or found.node_group.users - found.node_group.use_fake_user > 1:
        found.node_group = found.node_group.copy()
    tree, spacing, instanced = found.node_group, surface_spacing(system.clarion), system.clarion.appearance.mesh
    lines.insert(tree)
    nodes.depend_on(tree, members)
    instancing.show(tree, instanced if instanced and not spacing and may_have_mesh(None, instanced) else None)
    surface.show(tree, spacing, is_meshed=is_meshed(system.clarion))
    grains.show(tree, system.clarion)
    gas.set_up(tree, is_gas=is_gas(system.clarion))
    materials.choose(tree.nodes.get(nodes.MATERIAL), materials.OF_POINTS, system.clarion.model)
    materials.choose(tree.nodes.get(surface.MATERIAL), materials.OF_SURFACES, system.clarion.model)
    for node in filter(None, map(tree.nodes.get, _SOURCES)):
        _give_own_mesh(node)


def _give_own_mesh(node: Any) -> None:
    socket = node.inputs["Object"]
    source = socket.default_value
    if not nodes.has_own_object(socket):
        mesh = source.data.copy() if source else bpy.data.meshes.new(f".{node.name}")
        mesh[_MARK] = node.name
        if source and source.data.session_uid in _shown:
            _shown[mesh.session_uid] = _shown[source.data.session_uid]
        socket.default_value = bpy.data.objects.new(f".{node.name}", mesh)


def dependencies(system: Any) -> set[Any]:
    """The objects that Blender evaluates for this system's sake."""
    found = modifier(system)
    return nodes.dependencies(found.node_group) if found else set()


def remove(system: Any) -> None:
    if found := modifier(system):
        system.modifiers.remove(found)


def node_of(system: Any, name: str) -> Any:
    found = modifier(system)
    return found and found.node_group.nodes.get(name)


def gas_controls(system: Any) -> dict[str, Any]:
    """The sockets by which a gas's ready material is adjusted, by name. Another material may lack them."""
    node = node_of(system, gas.MATERIAL)
    material = node and node.inputs["Material"].default_value
    found = material.node_tree.nodes if material and material.node_tree else {}
    return {name: found[name].outputs[0] for name in materials.GAS_CONTROLS if name in found}


def mesh_of(system: Any, source: str = nodes.SOURCE) -> Any:
    """The hidden mesh that holds a system's particles, or None before `set_up`."""
    node = node_of(system, source)
    obj = node and node.inputs["Object"].default_value
    return obj and obj.data


def meshes_of(system: Any) -> list[Any]:
    return [mesh for source in _SOURCES if (mesh := mesh_of(system, source))]


def volume_of(system: Any) -> Any:
    """The hidden Volume of a system that is or was a gas, or None."""
    return mesh_of(system, gas.SOURCE)


def show(system: Any, points: Points) -> None:
    """Shows the frame's gas, and either its surface or its particles."""
    if volume := volume_of(system):
        gas.show(volume, points)
    as_surface = points.surface is not None and is_meshed(system.clarion)
    for mesh in meshes_of(system):
        wanted = points if (mesh.get(_MARK) == surface.SOURCE) == as_surface else NO_POINTS
        if _shown.get(mesh.session_uid) is not wanted:
            write(mesh, wanted)


def write(mesh: Any, points: Points) -> None:
    columns = {lines.SOURCE: lines.columns, surface.SOURCE: _surface_columns}.get(mesh.get(_MARK), _columns)(points)
    if columns or mesh.vertices:
        (_fill_linked if mesh.library else _fill)(mesh, columns)
        mesh.update_tag()
    _shown[mesh.session_uid] = points


def _fill_linked(mesh: Any, columns: dict[str, Any]) -> None:
    """Fills a linked mesh through a BMesh. That is much slower, but `foreach_set` silently leaves one unchanged."""
    local, carrier = bpy.data.meshes.new(""), bmesh.new()
    try:
        _fill(local, columns)
        carrier.from_mesh(local)
        carrier.to_mesh(mesh)
    finally:
        carrier.free()
        bpy.data.meshes.remove(local)


def _columns(points: Points) -> dict[str, Any]:
    columns = {
        "position": points.position,
        "velocity": points.playback_velocity,
        nodes.COLOR: points.color,
        "radius": points.size * np.float32(0.5),
        "age": points.age,
        "id": points.id.astype("u4").view("i4"),  # the slot, which a particle keeps for life
    }
    if points.orientation is not None:
        columns[instancing.ORIENTATION] = np.roll(points.orientation, 1, axis=1)  # Blender has w first.
    return columns | {nodes.PREFIX + name: values for name, values in points.attributes.items()}


def _surface_columns(points: Points) -> dict[str, Any]:
    if not (skin := points.surface) or not len(skin.triangles):
        return {}
    velocity = skin.velocity if points.time_scale == 1 else skin.velocity * np.float32(points.time_scale)
    columns = {_TRIANGLES: skin.triangles, "position": skin.position, "velocity": velocity, nodes.COLOR: skin.color}
    # Earlier versions of Blender take normals only in a way that is many times slower, so they compute their own.
    return columns | ({"custom_normal": skin.normal} if bpy.app.version >= (4, 5) else {})


def _fill(mesh: Any, columns: dict[str, Any]) -> None:
    count, triangles = len(columns.get("position", ())), columns.pop(_TRIANGLES, None)
    if len(mesh.vertices) != count or triangles is not None:
        mesh.clear_geometry()
        mesh.vertices.add(count)
    if triangles is not None:
        _add_faces(mesh, triangles)
    wanted = {key: each for name, values in columns.items() for key, each in _blender_attributes(name, values).items()}
    stale = [
        each.name
        for each in mesh.attributes
        if not (each.is_internal or each.is_required) and wanted.get(each.name, [None])[0] != each.data_type
    ]
    for name in stale:  # left by other settings
        mesh.attributes.remove(mesh.attributes[name])
    for name, (kind, values) in wanted.items() if count else ():
        attribute = mesh.attributes.get(name) or mesh.attributes.new(name, kind, "POINT")
        attribute.data.foreach_set(_KEYS.get(kind, "value"), values.ravel())


def _add_faces(mesh: Any, triangles: Any) -> None:
    mesh.loops.add(triangles.size)
    mesh.polygons.add(len(triangles))
    mesh.attributes[".corner_vert"].data.foreach_set("value", triangles.view("i4").ravel())
    mesh.polygons.foreach_set("loop_start", np.arange(0, triangles.size, 3, dtype="i4"))
    mesh.update(calc_edges=True)


def _blender_attributes(name: str, values: Any) -> dict[str, tuple[str, Any]]:
    """Blender's numbers have 32 bits. A vector of up to four floats stays one, and any other is split into scalars."""
    kind, dtype = ("FLOAT", "f4") if values.dtype.kind == "f" else ("INT", "i4")
    values = values.astype(dtype, copy=False)
    if values.ndim == 1:
        return {name: (kind, values)}
    if kind == "FLOAT" and values.shape[1] in _VECTORS:
        return {name: ("QUATERNION" if name == instancing.ORIENTATION else _VECTORS[values.shape[1]], values)}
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
    """Forgets what each mesh and Volume holds, except those in `keep`, after undo or a deletion."""
    gas.forget(keep)
    for uid in _shown.keys() - keep:
        del _shown[uid]


def _all_meshes() -> list[Any]:
    return [mesh for mesh in bpy.data.meshes if _MARK in mesh]
