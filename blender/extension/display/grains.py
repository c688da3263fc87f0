"""The geometry nodes that show each particle of sand or snow as several finer grains."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..properties.catalog import is_granular
from . import nodes

_COUNT, _DENSITY = "Clarion Grains", "Clarion Rest Density"  # nodes that are looked up by name
_SCATTER = 2.2  # in radii; neighbours' grains then mingle, so that no particle shows as a clump
_LOOSEST = 2.0  # how much further a lone particle's grains scatter, so that it is powder
_FINENESS = 0.42  # the power by which grains shrink with their count; a third keeps the volume, but looks like gravel
_USUAL_COUNT, _USUAL_TOTAL = 27, 5_000_000


def show(tree: Any, own: Any) -> None:
    """Only values that differ are written, as each write makes Blender evaluate the tree."""
    count = _count(own)
    if _COUNT not in tree.nodes:
        if count == 1:
            return
        links = tree.nodes[nodes.SOURCE].outputs["Geometry"].links
        if not links or links[0].to_node.type != "MESH_TO_POINTS":
            return
        _insert(tree, links[0].to_node.outputs[0])
    wanted = {_COUNT: count} | ({_DENSITY: getattr(own, own.model).density} if count > 1 else {})
    for name, value in wanted.items():
        if (node := tree.nodes.get(name)) and node.outputs[0].default_value != np.float32(value):
            node.outputs[0].default_value = value


def _count(own: Any) -> int:
    """Unless it is set, it follows the capacity, as one that followed the particles alive would flicker."""
    if not is_granular(own) or own.use_surface:
        return 1
    return int(own.grains or min(max(_USUAL_TOTAL // max(own.capacity, 1), 1), _USUAL_COUNT))


def _insert(tree: Any, points: Any) -> None:
    """A copy's id follows from its particle's, so each grain keeps its place from frame to frame."""
    onward = nodes.unlink(tree, points)

    def add(kind: str, place: tuple[int, int], inputs: dict[Any, Any], **values: Any) -> Any:
        node = nodes.add_node(tree, kind, (place[0] - 12, place[1]), inputs, **values)
        return next(socket for socket in node.outputs if socket.enabled)

    def math(operation: str, place: tuple[int, int], *operands: Any, kind: str = "ShaderNodeMath") -> Any:
        return add(kind, place, dict(enumerate(operands)), operation=operation)

    def vector_math(operation: str, place: tuple[int, int], *operands: Any) -> Any:
        return math(operation, place, *operands, kind="ShaderNodeVectorMath")

    count, radius = add("ShaderNodeValue", (0, 1), {}, name=_COUNT), add("GeometryNodeInputRadius", (0, 2), {})
    random = add("FunctionNodeRandomValue", (0, 3), {0: (-1, -1, -1), 1: (1, 1, 1)}, data_type="FLOAT_VECTOR")
    distance = math("SQRT", (1, 4), add("FunctionNodeRandomValue", (0, 4), {"Seed": 7}))
    distance = math("MULTIPLY", (2, 4), distance, math("MULTIPLY", (1, 2), radius, _SCATTER))
    offset = vector_math("MULTIPLY", (3, 3), vector_math("NORMALIZE", (1, 3), random), distance)

    # Loose grains scatter upward only while they move, or they would hover over the ground.
    density = add("GeometryNodeInputNamedAttribute", (0, 6), {"Name": f"{nodes.PREFIX}density"})
    packing = math("DIVIDE", (1, 5), density, add("ShaderNodeValue", (0, 5), {}, name=_DENSITY))
    across = add("ShaderNodeMapRange", (2, 5), {0: packing, 2: 0.4, 3: _LOOSEST, 4: 1})
    velocity = add("GeometryNodeInputNamedAttribute", (0, 7), {"Name": "velocity"}, data_type="FLOAT_VECTOR")
    upward = add("ShaderNodeMapRange", (3, 6), {0: vector_math("LENGTH", (1, 7), velocity), 3: 1, 4: across})
    spread = add("ShaderNodeCombineXYZ", (4, 5), {0: across, 1: across, 2: upward})
    offset = vector_math("MULTIPLY", (5, 3), offset, spread)

    copies = add("GeometryNodeDuplicateElements", (5, 0), {"Geometry": points, "Amount": count})
    scattered = add("GeometryNodeSetPosition", (6, 0), {"Geometry": copies, "Offset": offset})
    finer = math("MULTIPLY", (6, 1), radius, math("POWER", (5, 1), count, -_FINENESS))
    grains = add("GeometryNodeSetPointRadius", (7, 0), {"Points": scattered, "Radius": finer})
    inputs = {"Switch": math("GREATER_THAN", (7, 1), count, 1), "False": points, "True": grains}
    chosen = add("GeometryNodeSwitch", (8, 0), inputs, input_type="GEOMETRY")
    for socket in onward:
        tree.links.new(chosen, socket)
