"""Shows streaks and trails as tubes, along lines whose points are the vertices of a second hidden mesh.

Bare curves would be lighter, but Blender does not render those that a mesh object's nodes make.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ..points import Points
from . import nodes

SOURCE = "Clarion Lines"  # a node that is looked up by name
_LINE = "clarion_line"  # an attribute: the number of the curve that a vertex is in
_SIDES = 6
_STREAK_FADES = np.array([0, 0.5, 1], "f4")  # a streak's points, from its tail to its head

Columns = dict[str, Any]


def insert(tree: Any) -> None:
    """Joins the tubes to the points just before they get their material, unless the tree has them already."""
    if SOURCE in tree.nodes or nodes.MATERIAL not in tree.nodes:
        return
    painted = tree.nodes[nodes.MATERIAL].inputs["Geometry"]
    add = nodes.adder(tree, "GeometryNode")
    stored = add("ObjectInfo", (-3, 2), {}, name=SOURCE)["Geometry"]
    radius = add("InputRadius", (-3, 3), {})[0]
    points = add("MeshToPoints", (-2, 2), {"Mesh": stored, "Radius": radius})[0]
    line = add("InputNamedAttribute", (-2, 3), {"Name": _LINE}, data_type="INT")[0]
    curves = add("PointsToCurves", (-1, 2), {"Points": points, "Curve Group ID": line})[0]
    profile = add("CurvePrimitiveCircle", (-1, 3), {"Resolution": _SIDES})[0]
    tubes = add("CurveToMesh", (0, 3), {"Curve": curves, "Profile Curve": profile, "Fill Caps": True})[0]
    if "Scale" in tubes.node.inputs:  # Before Blender 4.5, it scales by the radius unasked.
        tree.links.new(radius, tubes.node.inputs["Scale"])
    joined = add("JoinGeometry", (1, 0), {0: tubes})[0]
    for link in painted.links:
        tree.links.new(link.from_socket, joined.node.inputs[0])
    tree.links.new(joined, painted)


def columns(points: Points) -> Columns:
    """The attributes of the curves' points. It is empty if there are none."""
    parts = [*([_streaks(points)] if points.streak else []), *([_trails(points)] if points.trails else [])]
    if not parts:
        return {}
    # Trails lack the particles' own attributes.
    joined = {name: np.concatenate([part[name] for part in parts]) for name in parts[-1]}
    counts, fade = joined.pop("counts"), joined.pop("fade")
    joined["radius"] = joined.pop("size") * fade * (1 - fade / 2)
    return joined | {_LINE: np.repeat(np.arange(len(counts), dtype="i4"), counts)}


def _streaks(points: Points) -> Columns:
    """A streak reaches no further back than its particle's birth."""
    behind = points.velocity * points.age.clip(0, np.float32(points.streak))[:, None]
    moving = behind.any(axis=1)
    position = points.position[moving, None] - behind[moving, None] * (1 - _STREAK_FADES)[:, None]
    repeated = {"velocity": points.playback_velocity, nodes.COLOR: points.color, "size": points.size, "age": points.age}
    repeated |= {nodes.PREFIX + name: values for name, values in points.attributes.items()}
    return {name: values[moving].repeat(len(_STREAK_FADES), axis=0) for name, values in repeated.items()} | {
        "counts": np.full(len(position), len(_STREAK_FADES)),
        "position": position.reshape(-1, 3),
        "fade": np.tile(_STREAK_FADES, len(position)),
    }


def _trails(points: Points) -> Columns:
    """A trail stays where it was laid, so it has no velocity to blur it."""
    assert points.trails
    trails: Columns = points.trails._asdict()
    return {nodes.COLOR: trails.pop("color"), "velocity": np.zeros_like(trails["position"])} | trails
