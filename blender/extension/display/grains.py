"""The geometry nodes that show each particle of sand or snow as several finer grains."""

from __future__ import annotations

from typing import Any

from ..properties.catalog import is_granular
from . import nodes

_COUNT = "Clarion Grains"  # a node that is looked up by name
_SCATTER = 1.3  # in radii; neighbours' grains then mingle, so that no particle shows as a clump
_USUAL_COUNT, _USUAL_TOTAL = 27, 5_000_000


def count_for(own: Any) -> int:
    """The grains for each of a system's particles. It follows the capacity, as a changing count would flicker."""
    if not is_granular(own) or own.use_surface:
        return 1
    return int(own.grains or min(max(_USUAL_TOTAL // max(own.capacity, 1), 1), _USUAL_COUNT))


def show(tree: Any, count: int) -> None:
    """Only a count that differs is written, as each write makes Blender evaluate the tree."""
    if _COUNT not in tree.nodes:
        links = tree.nodes[nodes.SOURCE].outputs["Geometry"].links
        if count == 1 or not links or links[0].to_node.type != "MESH_TO_POINTS":
            return
        _insert(tree, links[0].to_node.outputs[0])
    if (socket := tree.nodes[_COUNT].outputs[0]).default_value != count:
        socket.default_value = count


def _insert(tree: Any, points: Any) -> None:
    """A copy's id follows from its particle's, so each grain keeps its place from frame to frame."""
    onward = [link.to_socket for link in points.links]
    for link in points.links:
        tree.links.remove(link)

    def add(kind: str, place: tuple[int, int], inputs: dict[Any, Any], **values: Any) -> Any:
        return nodes.add_node(tree, kind, (place[0] - 9, place[1]), inputs, **values).outputs[0]

    def math(operation: str, place: tuple[int, int], *operands: Any) -> Any:
        return add("ShaderNodeMath", place, dict(enumerate(operands)), operation=operation)

    count, radius = add("ShaderNodeValue", (0, 1), {}, name=_COUNT), add("GeometryNodeInputRadius", (0, 2), {})
    copies = add("GeometryNodeDuplicateElements", (1, 0), {"Geometry": points, "Amount": count})
    random = add("FunctionNodeRandomValue", (1, 2), {0: (-_SCATTER,) * 3, 1: (_SCATTER,) * 3}, data_type="FLOAT_VECTOR")
    offset = add("ShaderNodeVectorMath", (2, 2), {0: random, "Scale": radius}, operation="SCALE")
    scattered = add("GeometryNodeSetPosition", (3, 0), {"Geometry": copies, "Offset": offset})
    finer = math("MULTIPLY", (3, 1), radius, math("POWER", (2, 1), count, -1 / 3))
    grains = add("GeometryNodeSetPointRadius", (4, 0), {"Points": scattered, "Radius": finer})
    inputs = {"Switch": math("GREATER_THAN", (4, 1), count, 1), "False": points, "True": grains}
    chosen = add("GeometryNodeSwitch", (5, 0), inputs, input_type="GEOMETRY")
    for socket in onward:
        tree.links.new(chosen, socket)
