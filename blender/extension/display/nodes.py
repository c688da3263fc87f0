"""The geometry nodes that turn the hidden mesh's vertices into points, and the points' default material."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import bpy

# Cycles renders an attribute named "color" black.
COLOR = "particle_color"
PREFIX = "particle_"  # of a system's own attributes, so that none takes a name that Blender or Cycles has a use for
PARTICLES = "Clarion Particles"  # the default material
SOURCE, MATERIAL = "Clarion Points", "Clarion Material"  # nodes that are looked up by name
_MEMBER, _ANIMATED_MEMBER = "Clarion Member", "Clarion Animated Member"  # labels of the nodes of `depend_on`


def add_node(tree: Any, kind: str, place: tuple[int, int], inputs: dict[Any, Any], **values: Any) -> Any:
    node = tree.nodes.new(kind)
    node.location = 220 * place[0], -240 * place[1]
    for name, value in values.items():
        setattr(node, name, value)
    for socket, value in inputs.items():
        if isinstance(value, bpy.types.NodeSocket):
            tree.links.new(value, node.inputs[socket])
        else:
            node.inputs[socket].default_value = value
    return node


def adder(tree: Any, prefix: str = "") -> Callable[..., Any]:
    """`add_node` for one tree. It puts `prefix` before each kind, and returns the node's outputs."""

    def add(kind: str, place: tuple[int, int], inputs: dict[Any, Any], **values: Any) -> Any:
        return add_node(tree, prefix + kind, place, inputs, **values).outputs

    return add


def unlink(tree: Any, output: Any) -> list[Any]:
    """Removes an output's links, and returns the inputs that they led to."""
    onward = [link.to_socket for link in output.links]
    for link in output.links:
        tree.links.remove(link)
    return onward


def has_own_object(socket: Any) -> bool:
    """Whether it names a hidden object that no other node group uses."""
    source = socket.default_value
    return source is not None and source.users - len(source.users_collection) <= 1


def blank_material(name: str) -> Any:
    made = bpy.data.materials.new(name)
    if made.node_tree is None:  # before Blender 5
        made.use_nodes = True
    made.node_tree.nodes.clear()
    return made


def material(*, on_instances: bool = False) -> Any:
    """The default material, which all systems share. An instance's attributes are not its mesh's, so it has another."""
    name, owner = ("Clarion Instances", "INSTANCER") if on_instances else (PARTICLES, "GEOMETRY")
    if found := bpy.data.materials.get(name):
        return found
    made = blank_material(name)
    made.diffuse_color = 1, 1, 1, 1  # for the Solid view, which shows no attribute of a point
    tree = made.node_tree
    color = add_node(tree, "ShaderNodeAttribute", (0, 0), {}, attribute_name=COLOR, attribute_type=owner).outputs
    inputs = {"Base Color": color["Color"], "Emission Color": color["Color"], "Alpha": color["Alpha"]}
    shader = add_node(tree, "ShaderNodeBsdfPrincipled", (1, 0), {**inputs, "Roughness": 0.35, "Emission Strength": 0.0})
    add_node(tree, "ShaderNodeOutputMaterial", (3, 0), {"Surface": shader.outputs[0]})
    return made


def group() -> Any:
    """Makes a system's node group.

    The points are an instance that cancels the object's transform, so they stay round and in world space.
    """
    tree = bpy.data.node_groups.new("Clarion", "GeometryNodeTree")
    for side in "INPUT", "OUTPUT":
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")

    add = adder(tree)
    stored = add("GeometryNodeObjectInfo", (0, 1), {}, name=SOURCE)["Geometry"]
    radius = add("GeometryNodeInputRadius", (0, 2), {})[0]
    points = add("GeometryNodeMeshToPoints", (1, 1), {"Mesh": stored, "Radius": radius})[0]
    painted = add("GeometryNodeSetMaterial", (2, 1), {"Geometry": points, "Material": material()}, name=MATERIAL)[0]
    instance = add("GeometryNodeGeometryToInstance", (3, 1), {0: painted})[0]
    own = add("GeometryNodeObjectInfo", (2, 2), {"Object": add("GeometryNodeSelfObject", (1, 2), {})[0]})["Transform"]
    inverse = add("FunctionNodeInvertMatrix", (3, 2), {0: own})[0]
    placed = add("GeometryNodeSetInstanceTransform", (4, 1), {"Instances": instance, "Transform": inverse})[0]

    mesh = add("NodeGroupInput", (3, 0), {})[0]
    outline = add("GeometryNodeDeleteGeometry", (4, 0), {0: mesh}, domain="FACE", mode="ONLY_FACE")[0]
    joined = add_node(tree, "GeometryNodeJoinGeometry", (5, 0), {0: placed})
    tree.links.new(outline, joined.inputs[0])
    add("NodeGroupOutput", (6, 0), {0: joined.outputs[0]})
    return tree


def depend_on(tree: Any, objects: list[Any]) -> None:
    """Adds a node that names each object. Blender then evaluates the object even if it is hidden."""
    wanted = {obj: _ANIMATED_MEMBER if obj.animation_data else _MEMBER for obj in objects}
    anchors = _anchors(tree)
    if {node.inputs["Object"].default_value: node.label for node in anchors} == wanted:
        return
    for node in anchors:
        tree.nodes.remove(node)
    for index, (obj, label) in enumerate(wanted.items()):
        node = add_node(tree, "GeometryNodeObjectInfo", (index, 4), {"Object": obj}, label=label, hide=True)
        if label == _ANIMATED_MEMBER:
            # The node asks only for the transform and the geometry. A driver that reads any other property makes
            # Blender apply the keyframes of the object's settings too.
            driver = node.inputs["As Instance"].driver_add("default_value").driver
            driver.type = "SUM"
            target = driver.variables.new().targets[0]
            target.id, target.data_path = obj, "pass_index"


def dependencies(tree: Any) -> set[Any]:
    return {node.inputs["Object"].default_value for node in _anchors(tree)}


def _anchors(tree: Any) -> list[Any]:
    return [node for node in tree.nodes if node.label in (_MEMBER, _ANIMATED_MEMBER)]
