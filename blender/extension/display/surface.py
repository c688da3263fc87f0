"""The geometry nodes that show a liquid's surface: the engine's mesh, or one made from points through a volume."""

from __future__ import annotations

import math
from typing import Any

from . import materials, nodes

MATERIAL = "Clarion Surface Material"  # like the next four, a node that is looked up by name
SOURCE = "Clarion Liquid Mesh"
_SWITCH, _VOLUME, _OWN_MESH = "Clarion Surface", "Clarion Volume", "Clarion Surface Mesh"
_WATER = 0.7, 0.9, 1, 1  # the colour of a surface that is made through a volume

_RADIUS, _VOXEL = 1.05, 0.5  # in spacings; smaller balls leave bubbles between particles at rest


def show(tree: Any, spacing: float | None, *, is_meshed: bool) -> None:
    """Shows a surface for particles of this spacing, or the points if it is None.

    Only values that differ are written, as each write makes Blender evaluate the tree.
    """
    if _SWITCH not in tree.nodes:
        if spacing is None or nodes.MATERIAL not in tree.nodes:
            return
        _insert(tree)
    if _OWN_MESH not in tree.nodes and tree.nodes[_SWITCH].inputs["True"].is_linked:
        _make_own_mesh(tree)
    if is_meshed and SOURCE not in tree.nodes and {_OWN_MESH, MATERIAL} <= set(tree.nodes.keys()):
        _add_engines_mesh(tree)
    switches = [name for name in (_SWITCH, _OWN_MESH) if name in tree.nodes]
    wanted: list[tuple[str, str, float]] = [(name, "Switch", spacing is not None) for name in switches]
    if spacing is not None and _VOLUME in tree.nodes:
        wanted += [(_VOLUME, "Radius", _RADIUS * spacing), (_VOLUME, "Voxel Size", _VOXEL * spacing)]
    for node, name, value in wanted:
        socket = tree.nodes[node].inputs[name]
        if not math.isclose(socket.default_value, value, rel_tol=1e-6):
            socket.default_value = value


def _insert(tree: Any) -> None:
    """Adds the surface's nodes after the points' material, where the points are still in world space."""
    points = tree.nodes[nodes.MATERIAL].outputs[0]
    onward = nodes.unlink(tree, points)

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
    inputs = {0: smooth, "Name": nodes.COLOR, "Value": _WATER}
    colored = add("StoreNamedAttribute", 3, inputs, row=-2, data_type="FLOAT_COLOR")
    painted = add("SetMaterial", 4, {"Geometry": colored, "Material": materials.liquid()}, name=MATERIAL)
    chosen = add("Switch", 5, {"False": points, "True": painted}, name=_SWITCH, input_type="GEOMETRY")
    for socket in onward:
        tree.links.new(chosen, socket)


def _make_own_mesh(tree: Any) -> None:
    """Moves the surface out of the points' instance, as Blender's Alembic and USD exporters skip a mesh in one.

    This is separate from `_insert`, so that it also upgrades the node trees in older files.
    """
    (link,) = tree.nodes[_SWITCH].inputs["True"].links
    liquid = link.from_socket
    tree.links.remove(link)
    output = next(node for node in tree.nodes if node.type == "GROUP_OUTPUT" and node.is_active_output).inputs[0]
    rest = output.links[0].from_socket

    add = nodes.adder(tree)
    own = add("GeometryNodeObjectInfo", (3, -3), {"Object": add("GeometryNodeSelfObject", (2, -3), {})[0]})
    inverse = add("FunctionNodeInvertMatrix", (4, -3), {0: own["Transform"]})[0]
    position = add("GeometryNodeInputPosition", (4, -2), {})[0]
    local = add("FunctionNodeTransformPoint", (5, -2), {0: position, 1: inverse})[0]
    placed = add("GeometryNodeSetPosition", (6, -1), {"Geometry": liquid, "Position": local})[0]
    x, y, z = add("ShaderNodeSeparateXYZ", (4, -4), {0: own["Scale"]})
    for column, (operation, operand) in enumerate([("MULTIPLY", y), ("MULTIPLY", z), ("LESS_THAN", 0)], 5):
        x = add("ShaderNodeMath", (column, -4), {0: x, 1: operand}, operation=operation)[0]
    outward = add("GeometryNodeFlipFaces", (8, -1), {0: placed, "Selection": x})[0]  # if the object is mirrored
    in_viewport = add("GeometryNodeIsViewport", (7, 1), {})[0]
    outline = add("GeometryNodeSwitch", (8, 1), {"Switch": in_viewport, "True": rest}, input_type="GEOMETRY")[0]
    joined = add("GeometryNodeJoinGeometry", (9, -1), {0: outline})[0]
    tree.links.new(outward, joined.node.inputs[0])
    inputs = {"False": rest, "True": joined}
    tree.links.new(add("GeometryNodeSwitch", (10, 0), inputs, name=_OWN_MESH, input_type="GEOMETRY")[0], output)
    output.node.location.x = 220 * 11


def _add_engines_mesh(tree: Any) -> None:
    """Shows the engine's mesh on each frame that has one. The volume's remains for older files and their bakes.

    The surface's material moves to after that choice.
    """
    flipped = tree.nodes[_OWN_MESH].inputs["True"].links[0].from_node.inputs[0].links
    outward = next(link.from_node for link in flipped if link.from_node.type == "FLIP_FACES")
    painted, of_volume = tree.nodes[MATERIAL], outward.inputs[0].links[0].from_socket
    for link in painted.outputs[0].links:
        tree.links.new(painted.inputs[0].links[0].from_socket, link.to_socket)

    add = nodes.adder(tree)
    stored = add("GeometryNodeObjectInfo", (4, -6), {}, name=SOURCE, transform_space="RELATIVE")
    velocity = add("GeometryNodeInputNamedAttribute", (4, -5), {"Name": "velocity"}, data_type="FLOAT_VECTOR")[0]
    local = add("FunctionNodeTransformDirection", (5, -5), {0: velocity, 1: stored["Transform"]})[0]
    inputs = {0: stored["Geometry"], "Name": "velocity", "Value": local}
    of_engine = add("GeometryNodeStoreNamedAttribute", (6, -6), inputs, data_type="FLOAT_VECTOR")[0]
    has_faces = add("GeometryNodeAttributeDomainSize", (5, -7), {0: stored["Geometry"]})["Face Count"]
    inputs = {"Switch": has_faces, "False": of_volume, "True": of_engine}
    tree.links.new(add("GeometryNodeSwitch", (7, -5), inputs, input_type="GEOMETRY")[0], painted.inputs[0])
    tree.links.new(painted.outputs[0], outward.inputs[0])
    painted.location = 220 * 7, 240 * 2
