"""The geometry nodes that show a fluid's points as one skin, and its ready material."""

from __future__ import annotations

import math
from typing import Any

import bpy

from . import nodes

MATERIAL = "Clarion Surface Material"  # like the next two, a node that is looked up by name
_SWITCH, _VOLUME = "Clarion Surface", "Clarion Volume"
_MATERIAL_NAME = "Clarion Water"

_RADIUS, _VOXEL = 1.05, 0.5  # in spacings; smaller balls leave bubbles between particles at rest


def show(tree: Any, spacing: float | None) -> None:
    """With no spacing, the points are shown. Only changes are written, as each makes Blender evaluate the tree."""
    if _SWITCH not in tree.nodes:
        if spacing is None or nodes.MATERIAL not in tree.nodes:
            return
        _insert(tree)
    wanted: list[tuple[str, str, float]] = [(_SWITCH, "Switch", spacing is not None)]
    if spacing is not None and _VOLUME in tree.nodes:
        wanted += [(_VOLUME, "Radius", _RADIUS * spacing), (_VOLUME, "Voxel Size", _VOXEL * spacing)]
    for node, name, value in wanted:
        socket = tree.nodes[node].inputs[name]
        if not math.isclose(socket.default_value, value, rel_tol=1e-6):
            socket.default_value = value


def _insert(tree: Any) -> None:
    """After the points' material, where they are still in world space."""
    points = tree.nodes[nodes.MATERIAL].outputs[0]
    onward = [link.to_socket for link in points.links]
    for link in points.links:
        tree.links.remove(link)

    def add(kind: str, column: int, inputs: dict[Any, Any], *, row: int = -1, **values: Any) -> Any:
        return nodes.add_node(tree, f"GeometryNode{kind}", (column, row), inputs, **values).outputs[0]

    volume = add("PointsToVolume", 0, {"Points": points}, name=_VOLUME)
    if hasattr(volume.node, "resolution_mode"):  # before Blender 5
        volume.node.resolution_mode = "VOXEL_SIZE"
    else:
        volume.node.inputs["Resolution Mode"].default_value = "Size"
    mesh = add("VolumeToMesh", 1, {"Volume": volume, "Threshold": 0.3})
    position = add("InputPosition", 0, {}, row=-2)
    blurred = add("BlurAttribute", 1, {"Value": position, "Iterations": 8}, row=-2, data_type="FLOAT_VECTOR")
    smooth = add("SetShadeSmooth", 3, {0: add("SetPosition", 2, {"Geometry": mesh, "Position": blurred})})
    painted = add("SetMaterial", 4, {"Geometry": smooth, "Material": _material()}, name=MATERIAL)
    chosen = add("Switch", 5, {"False": points, "True": painted}, name=_SWITCH, input_type="GEOMETRY")
    for socket in onward:
        tree.links.new(chosen, socket)


def _material() -> Any:
    if found := bpy.data.materials.get(_MATERIAL_NAME):
        return found
    made = nodes.blank_material(_MATERIAL_NAME)
    inputs = {"Base Color": (0.7, 0.9, 1, 1), "Roughness": 0.03, "IOR": 1.33, "Transmission Weight": 1.0}
    shader = nodes.add_node(made.node_tree, "ShaderNodeBsdfPrincipled", (0, 0), inputs)
    nodes.add_node(made.node_tree, "ShaderNodeOutputMaterial", (2, 0), {"Surface": shader.outputs[0]})
    return made
