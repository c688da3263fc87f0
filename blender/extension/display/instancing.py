"""The geometry nodes that show each particle as an instance of an object, and the default material of those."""

from __future__ import annotations

from typing import Any

from . import nodes

ORIENTATION = "orientation"  # an attribute: each particle's rotation, as a quaternion
_OBJECT, _SWITCH, _MATERIAL = "Clarion Instanced Object", "Clarion Instances", "Clarion Instance Material"  # nodes


def show(tree: Any, obj: Any) -> None:
    """Shows this object at each particle, or the points if it is None.

    Only values that differ are written, as each write makes Blender evaluate the tree.
    """
    if _OBJECT not in tree.nodes:
        if obj is None or nodes.MATERIAL not in tree.nodes:
            return
        _insert(tree)
    is_bare = obj is not None and not any(slot.material for slot in obj.material_slots)
    wanted = (_OBJECT, "Object", obj), (_SWITCH, "Switch", obj is not None), (_MATERIAL, "Selection", is_bare)
    for name, key, value in wanted:
        if (node := tree.nodes.get(name)) and node.inputs[key].default_value != value:
            node.inputs[key].default_value = value


def _insert(tree: Any) -> None:
    """Adds the nodes after the points' material, as the object keeps its own materials."""
    painted = tree.nodes[nodes.MATERIAL].outputs[0]
    onward = nodes.unlink(tree, painted)
    add = nodes.adder(tree)

    def vector_math(operation: str, place: tuple[int, int], inputs: dict[Any, Any]) -> Any:
        return add("ShaderNodeVectorMath", place, inputs, operation=operation)[0]

    given = add("GeometryNodeObjectInfo", (-4, 6), {}, name=_OBJECT)["Geometry"]
    whole = add("GeometryNodeRealizeInstances", (-3, 6), {0: given})[0]
    box = add("GeometryNodeBoundBox", (-2, 7), {0: whole})
    both = vector_math("ADD", (-1, 7), {0: box["Min"], 1: box["Max"]})
    offset = vector_math("SCALE", (0, 7), {0: both, "Scale": -0.5})
    centred = add("GeometryNodeTransform", (1, 6), {0: whole, "Translation": offset})[0]
    inputs = {0: centred, "Material": nodes.material(on_instances=True)}
    shape = add("GeometryNodeSetMaterial", (2, 6), inputs, name=_MATERIAL)[0]

    # The longest side is as long as the particle's diameter.
    sides = vector_math("SUBTRACT", (-1, 8), {0: box["Max"], 1: box["Min"]})
    x, y, z = add("ShaderNodeSeparateXYZ", (0, 8), {0: sides})
    for column, (operation, operand) in enumerate([("MAXIMUM", y), ("MAXIMUM", z), ("MULTIPLY", 0.5)], 1):
        x = add("ShaderNodeMath", (column, 8), {0: x, 1: operand}, operation=operation)[0]
    radius = add("GeometryNodeInputRadius", (3, 7), {})[0]
    scale = add("ShaderNodeMath", (4, 8), {0: radius, 1: x}, operation="DIVIDE")[0]
    rotation = add("GeometryNodeInputNamedAttribute", (4, 7), {"Name": ORIENTATION}, data_type="QUATERNION")[0]

    parts = add("GeometryNodeSeparateComponents", (3, 5), {0: painted})
    inputs = {"Points": parts["Point Cloud"], "Instance": shape, "Rotation": rotation, "Scale": scale}
    joined = add("GeometryNodeJoinGeometry", (6, 5), {0: add("GeometryNodeInstanceOnPoints", (5, 6), inputs)[0]})[0]
    tree.links.new(parts["Mesh"], joined.node.inputs[0])
    inputs = {"False": painted, "True": joined}
    chosen = add("GeometryNodeSwitch", (7, 5), inputs, name=_SWITCH, input_type="GEOMETRY")[0]
    for socket in onward:
        tree.links.new(chosen, socket)
